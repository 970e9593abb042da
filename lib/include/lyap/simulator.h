/* The simulated machine of lyapctl eval, one tick at a time. In liblyapsim(3). */
#ifndef LYAP_SIMULATOR_H
#define LYAP_SIMULATOR_H

#include <lyap/error.h>
#include <lyap/step.h>

/* For one thread at a time. Only creating and resetting it allocate. */
struct lyap_simulator;

/*
 * Borrows the controller, for its plant and its tick, and starts episode 0 of the scenario file at
 * `path`. Given `text`, it reads that instead, and `path` only names it and anchors its paths.
 */
struct lyap_simulator *lyap_simulator_new(const struct lyap_controller *controller,
                                          const char *path, const char *text,
                                          struct lyap_error *error);
void lyap_simulator_free(struct lyap_simulator *simulator);

/* What the scenario says. */
struct lyap_simulator_plan {
    uint64_t ticks; /* of an episode; the machine may be run for longer */
    uint64_t episodes, seed;
};

struct lyap_simulator_plan lyap_simulator_plan(const struct lyap_simulator *simulator);

/*
 * Starts an episode. Equal arguments and commands give equal runs. `start`, unless NULL, holds
 * states and context in place of the scenario's. On failure the old episode goes on.
 */
int lyap_simulator_reset(struct lyap_simulator *simulator, uint64_t episode, uint64_t seed,
                         const double *start, struct lyap_error *error);
/* What a bridge would send in this tick; `y` is NULL if that is lost. It lasts until the next. */
const struct lyap_input *lyap_simulator_frame(const struct lyap_simulator *simulator);
/* Holds a command, saturated, until the next tick. NULL or NaN is the safe one. */
void lyap_simulator_step(struct lyap_simulator *simulator, const double *u);

/* What no controller sees. The arrays last until the next call on the simulator. */
struct lyap_simulator_truth {
    uint64_t tick;
    const double *x;        /* states, then context, in the variables of the controller's plant */
    const double *readings; /* each sensor's latest that was delivered */
    const double *setpoint; /* in force */
    const double *error;    /* of each setpoint's state; the short way round where that wraps */
    const double *margins;  /* in the order of LYAP_LIST_CONSTRAINTS; negative where broken */
    size_t constraints;     /* their count */
    const char *broken;     /* the first that is broken by more than rounding, or NULL */
};

struct lyap_simulator_truth lyap_simulator_truth(struct lyap_simulator *simulator);

#endif
