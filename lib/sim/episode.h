/* One whole, scored episode in this process, through lyap_loop_tick(). */
#ifndef LYAP_SIM_EPISODE_H
#define LYAP_SIM_EPISODE_H

#include "sim/score.h"

struct lyap_baseline;

/*
 *     struct lyap_scenario *scenario = lyap_scenario_parse(
 *         "test", "{duration: 40, start: {theta: 0.8, T: 95, W: 0.55}, proposal: max}",
 *         setup.config, setup.plant, &error);
 *     struct lyap_score score = lyap_episode_run(&(struct lyap_episode){
 *         .scenario = scenario, .controller = setup.controller, .watch = check_tick});
 *
 * A scenario's proposals count only where policy.kind is external.
 */
struct lyap_episode {
    const struct lyap_scenario *scenario;
    const struct lyap_controller *controller;
    uint64_t number;
    const double *start; /* states and context in place of the scenario's, or NULL */
    bool raw;            /* apply the policy's proposal, saturated but not projected */
    bool bare;           /* the same, and computed from the readings, with no estimator */
    const struct lyap_baseline *baseline; /* a classical law in the policy's place, or NULL */
    /* Either hook may be NULL. The first may change the input, and the machine's point. */
    void (*edit)(void *user, struct lyap_machine *machine, struct lyap_input *input);
    void (*watch)(void *user, const struct lyap_sim_sample *sample, const struct lyap_state *state);
    void *user;
};

/* Any number of threads may run episodes of one scenario and controller. */
struct lyap_score lyap_episode_run(const struct lyap_episode *episode);

#endif
