/* The plant simulator: the true plant with its sensors, link and actuators, tick by tick. */
#ifndef LYAP_SIM_MACHINE_H
#define LYAP_SIM_MACHINE_H

#include "sim/scenario.h"

/*
 *     struct lyap_machine *machine = lyap_machine_new(scenario, episode, NULL);
 *     while (machine->tick < scenario->ticks) {
 *         lyap_machine_sense(machine, &input);
 *         lyap_loop_tick(&loop, &input, &record);
 *         lyap_machine_step(machine, record.u);
 *     }
 */
struct lyap_machine {
    const struct lyap_scenario *scenario;
    uint64_t episode, tick;
    double *point;                   /* of the true plant, with the drives of `command` */
    double command[LYAP_MAX_INPUTS]; /* in force, saturated */
    const double *start;             /* the point at release, in the model's variables */
    double setpoint[LYAP_MAX_INPUTS];
    double setpoint_rate[LYAP_MAX_INPUTS],
        setpoint_acceleration[LYAP_MAX_INPUTS]; /* 0 if unknown */
    double noise[LYAP_MAX_INPUTS];              /* what the actuators add during this tick */
    const struct lyap_event *policy_event;      /* whose source of proposals is in force, or NULL */
    struct lyap_machine_state *state;
};

/* Each use of random numbers has its own stream, so adding one leaves the others unchanged. */
enum lyap_stream {
    LYAP_STREAM_START,
    LYAP_STREAM_SENSORS,
    LYAP_STREAM_ACTUATORS,
    LYAP_STREAM_LINK,
    LYAP_STREAM_PROPOSALS,
    LYAP_STREAMS
};
struct lyap_random lyap_machine_random(const struct lyap_machine *machine, enum lyap_stream stream);

/*
 * Starts an episode, and runs it up to tick 0. `start`, unless NULL, holds the true plant's states
 * and context, and replaces the scenario's. Equal arguments give equal runs, in any thread.
 */
struct lyap_machine *lyap_machine_new(const struct lyap_scenario *scenario, uint64_t episode,
                                      const double *start);
void lyap_machine_free(struct lyap_machine *machine);

/* This tick's frame, with no proposal. `y` is NULL if it is lost, and lasts until the step. */
void lyap_machine_sense(const struct lyap_machine *machine, struct lyap_input *input);
/* Puts a command in force from this instant; NULL is the safe one. */
void lyap_machine_drive(struct lyap_machine *machine, const double *command);
/* Runs on until `share` of this tick has passed. At 1 the next tick begins. */
void lyap_machine_run(struct lyap_machine *machine, double share);
/* Drives, and runs to the next tick. */
void lyap_machine_step(struct lyap_machine *machine, const double *command);

/* These three are in the variables of the controller's model, and last until their next call. */
const double *lyap_machine_point(struct lyap_machine *machine);
/* The true rates of states and context under a command, with faults and loads but no noise. */
const double *lyap_machine_rates(struct lyap_machine *machine, const double *command);
/* What a simple controller sees: readings in place of the variables that have a sensor. */
struct lyap_formula_scope lyap_machine_measured(struct lyap_machine *machine);
/* The same in the true plant's variables, for the scenario's own formulas. */
struct lyap_formula_scope lyap_machine_measured_truth(struct lyap_machine *machine);

#endif
