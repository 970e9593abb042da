/* A scenario file: the true machine, and what happens to it. See lyap-scenario(5). */
#ifndef LYAP_SIM_SCENARIO_H
#define LYAP_SIM_SCENARIO_H

#include "plant/plant.h"
#include "sim/formula.h"

#include <stdint.h>

/* How one variable's starting value follows from the episode's number. */
struct lyap_draw {
    size_t first, count; /* the variables */
    enum {
        LYAP_DRAW_EACH,
        LYAP_DRAW_SPREAD,
        LYAP_DRAW_UNIFORM
    } kind;
    enum {
        LYAP_SIGN_KEEP,
        LYAP_SIGN_ALTERNATE,
        LYAP_SIGN_RANDOM
    } sign;
    size_t cycle; /* episodes before EACH or SPREAD repeats */
    const double *values;
    double low, high;
};

struct lyap_sensor {
    double noise, drift, deadband, resolution, wrap, period;
};

struct lyap_actuator {
    double noise, deadband, saturation;
};

enum lyap_source {
    LYAP_SOURCE_UNCHANGED,
    LYAP_SOURCE_SILENT,
    LYAP_SOURCE_MIN,
    LYAP_SOURCE_MAX,
    LYAP_SOURCE_RANDOM,
    LYAP_SOURCE_FLIP,
    LYAP_SOURCE_REVERSED,
    LYAP_SOURCE_WORST,
    LYAP_SOURCE_NAN,
    LYAP_SOURCE_LAW
};

enum lyap_effect {
    LYAP_EFFECT_GAIN,        /* multiplies inputs */
    LYAP_EFFECT_LOAD,        /* adds to inputs */
    LYAP_EFFECT_DISTURBANCE, /* adds to rates */
    LYAP_EFFECT_KICK,        /* adds to variables, once */
    LYAP_EFFECT_BIAS,        /* adds to readings */
    LYAP_EFFECT_SETPOINT,
    LYAP_EFFECTS
};

struct lyap_incident {
    uint64_t from, until; /* ticks; `until` is the first without it */
    struct lyap_formula *effect[LYAP_EFFECTS];
    struct lyap_plant *truth; /* where parameters change */
    const bool *stuck, *dead; /* by output, or NULL */
    bool gap, drive_off;
    enum lyap_source source;
    struct lyap_formula *law;
};

struct lyap_scenario {
    const char *name, *path;
    const struct lyap_plant *plant; /* the controller's */
    const struct lyap_plant *truth; /* the machine's, with the same variables and outputs */
    double period, delay;           /* seconds */
    uint64_t ticks, episodes, seed;
    uint64_t context_ticks; /* the context moves after each so many */
    size_t substeps;        /* of RK4 in a tick; 0 for as many as it takes */
    size_t scored;          /* the state whose error is scored */
    double diverged;        /* an error that ends the episode; 0 for the default */
    double loss;            /* the chance that a frame is lost */
    bool reports_applied;
    bool proposes; /* some incident has a source of proposals */
    double setpoint[LYAP_MAX_INPUTS];
    struct lyap_sensor *sensor; /* by output */
    struct lyap_actuator actuator[LYAP_MAX_INPUTS];
    struct lyap_draw *draw;
    size_t draws;
    struct lyap_incident *incident; /* the first lasts throughout, and holds the top-level keys */
    size_t incidents;
    const char *baselines; /* a path, or NULL */
    struct lyap_yaml_file *file;
};

/* Borrows the plant. Overrides are not needed: a caller may change the plain fields afterwards. */
struct lyap_scenario *lyap_scenario_load(const char *path, const struct lyap_config *config,
                                         const struct lyap_plant *plant, struct lyap_error *error);
/* `path` names the text in messages, and anchors the paths in it. */
struct lyap_scenario *lyap_scenario_parse(const char *path, const char *text,
                                          const struct lyap_config *config,
                                          const struct lyap_plant *plant, struct lyap_error *error);
void lyap_scenario_free(struct lyap_scenario *scenario);

#endif
