/*
 * What `certified` promises, checked at each tick: the true error of each bounded state is inside
 * its tube, and the command keeps V under the envelope. See lyap-certificate(7).
 */
#ifndef LYAP_CONTROLLER_PROMISE_H
#define LYAP_CONTROLLER_PROMISE_H

#include "controller/controller.h"
#include "filter/safety_filter.h"

struct lyap_promise {
    double sigmas;  /* of each estimate's error, for the confidence to hold of all together */
    double *bound;  /* of each state */
    double *weight; /* of each state's square in V, near the reference */
};

struct lyap_tick_parts;

/* Also lists the controller's bounded states. `typical` stands at the working point. */
int lyap_promise_plan(struct lyap_controller *controller, const struct lyap_evaluation *typical,
                      struct lyap_error *error);

/*
 * Once V is known: moves the envelope on, reports the tubes, and checks that the machine is inside.
 */
void lyap_promise_check_inside(struct lyap_tick_parts *tick);
/* Once the command is: checks that it stays. */
void lyap_promise_check_staying(struct lyap_tick_parts *tick, const struct lyap_filtered *filtered,
                                const struct lyap_box *box);

#endif
