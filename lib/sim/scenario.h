/* A scenario file: the true machine, and what happens to it. See lyap-scenario(5). */
#ifndef LYAP_SIM_SCENARIO_H
#define LYAP_SIM_SCENARIO_H

#include "controller/controller.h"
#include "sim/draw.h"
#include "sim/event.h"
#include "sim/truth.h"

struct lyap_sensor {
    double noise, drift, deadband, resolution, wrap, period;
    double correlation; /* the time constant of the noise; 0 for white */
    double bias;        /* NaN where it is drawn with the tolerances */
};

struct lyap_actuator {
    double noise, deadband, saturation;
};

struct lyap_scenario {
    const char *name, *path;
    const struct lyap_plant *plant; /* the controller's */
    const struct lyap_plant *truth; /* the machine's, which may have more states */
    const long *place;              /* of the controller's variables among the machine's */
    enum lyap_tolerance_draw tolerances;
    double period, delay; /* seconds */
    uint64_t ticks, episodes, seed;
    uint64_t context_ticks; /* the context moves after each so many */
    uint64_t substeps;      /* of RK4 in a tick; 0 for as many as it takes */
    size_t scored;          /* the state whose error is scored */
    double diverged;        /* an error that ends the episode; 0 for the default */
    double loss;            /* the chance that a frame is lost */
    double noise_level;     /* 1; multiplies the noise of sensors and actuators */
    bool has_duration;      /* the file gives it */
    bool reports_applied;
    bool reports_rates; /* frames give the setpoint's rate and acceleration */
    bool proposes;      /* some event has a source of proposals */
    double setpoint[LYAP_MAX_INPUTS];
    struct lyap_sensor *sensor; /* by output */
    struct lyap_actuator actuator[LYAP_MAX_INPUTS];
    struct lyap_draw *draw;
    size_t draws;
    struct lyap_event *event; /* the first lasts throughout, and holds the top-level keys */
    size_t events;
    size_t work_size; /* doubles, enough for any of its plants and formulas */
    struct lyap_plant *own_truth;
    const char *baselines; /* a path, or NULL */
    struct lyap_yaml_file *file;
};

/* Borrows the plant. A caller may change `ticks`, `seed` or `noise_level`, also in a copy. */
struct lyap_scenario *lyap_scenario_load(const char *path, const struct lyap_config *config,
                                         const struct lyap_plant *plant, struct lyap_error *error);
/* `path` names the text in messages, and anchors the paths in it. */
struct lyap_scenario *lyap_scenario_parse(const char *path, const char *text,
                                          const struct lyap_config *config,
                                          const struct lyap_plant *plant, struct lyap_error *error);
/* Where the file gives no duration: long enough for this loop to settle after the last event. */
void lyap_scenario_fit(struct lyap_scenario *scenario, const struct lyap_controller *controller);
void lyap_scenario_free(struct lyap_scenario *scenario);

#endif
