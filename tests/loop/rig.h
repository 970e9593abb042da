/* A controller and a simulated machine in one process, with every tick kept for inspection. */
#ifndef LYAP_TESTS_LOOP_RIG_H
#define LYAP_TESTS_LOOP_RIG_H

#include "design/setup.h"
#include "sim/episode.h"
#include "suites.h"

#define RIG_HZ 200
#define RIG_BIT(reason) (UINT32_C(1) << (reason))
/* The benchmark's feedback path, and its starts, as parts of a scenario. */
#define RIG_QUIET "sensors: {delay: 0.01, deadband: {theta: 2e-3, omega: 4e-3}}, " RIG_STEPS
#define RIG_NOISY                                                                                  \
    "sensors: {delay: 0.01, deadband: {theta: 2e-3, omega: 4e-3}, noise: {theta: 0.03, "           \
    "omega: 0.06, x: 0.03}}, actuators: {noise: {u: 0.5}}, " RIG_STEPS
#define RIG_STEPS "integration: {substeps: 1, context_period: 0.1}"
#define RIG_A "start: {theta: 0.9, T: 25, W: 0}, " RIG_QUIET
#define RIG_B "start: {theta: -0.9, T: 95, W: 0.55}, " RIG_QUIET
#define RIG_C "start: {theta: 0.8, T: 55, W: 0.25}, " RIG_NOISY

struct rig_tick {
    struct lyap_record record;
    double V, decay, drift, error; /* true */
    double x[2];                   /* the first true states */
    double estimate[2];
    double context, estimated_context; /* the first */
};

struct rig {
    struct lyap_setup setup;
    struct lyap_score score;
    struct rig_tick *tick;
    size_t ticks;
    uint64_t episode;
    /* May change each input; `tick` counts from 0. */
    void (*edit)(uint64_t tick, struct lyap_input *input);
};

/* `settings` are as for --set, with spaces between them. Failure ends the test. */
struct rig rig_open(const char *controller_path, const char *settings);
struct rig rig_open_actuator(const char *settings);
struct rig rig_open_plant(const char *plant_text, const char *settings);
/* Both paths are in the source tree; `changes` overrides keys of the plant file `base`. */
struct rig rig_open_changed(const char *controller, const char *base, const char *changes,
                            const char *settings);
/* Why a plant, under default settings, is refused; the test ends if it is not. */
struct lyap_error rig_refusal(const char *plant_text);
void rig_close(struct rig *rig);

/* Runs one episode of the scenario whose text the format gives. */
void rig_run(struct rig *rig, const char *format, ...) LYAP_PRINTF(2, 3);

/* The last run met the targets of an inexact machine, whose first setpoint has such a sensor. */
void rig_expect_targets(const struct rig *rig, double scale, double sigma);

/* The first tick from `from` on at which the alarm is in force, or rig->ticks. */
size_t rig_first_alarm(const struct rig *rig, enum lyap_reason reason, size_t from);
size_t rig_count(const struct rig *rig, enum lyap_verdict verdict);

#endif
