/*
 * The closed-loop map over one slow period and its vector-Jacobian products, by the adjoint method.
 * It has no delay and no safety filter, which would hide the policy's faults. The saturated policy
 * is the model's where that is in control, and else the LQR.
 */
#ifndef LYAP_PROBE_CLOSED_LOOP_H
#define LYAP_PROBE_CLOSED_LOOP_H

#include "base/memory.h"
#include "controller/controller.h"

#define LYAP_CLOSED_LOOP_TICKS 100 /* a longer slow period is cut to this */

/* Pulls `rows` directions back through the map at once. For one thread at a time. */
struct lyap_closed_loop;
struct lyap_closed_loop *lyap_closed_loop_new(struct lyap_pool **pool,
                                              const struct lyap_controller *controller,
                                              size_t rows);

/* The rest is real-time safe. z and the directions are in units of the states' scales. */
void lyap_closed_loop_begin(struct lyap_closed_loop *loop, const double *equilibrium,
                            const double *z, const double *directions);
/*
 * Works a tick at a time while `budget`, in arithmetic operations, is positive, and charges it.
 * Returns J' v for each direction v once they are ready, and NULL before.
 */
const double *lyap_closed_loop_advance(struct lyap_closed_loop *loop, double *budget);
/* Once ready: d command / d state at the start, before saturation, as inputs x states. */
const double *lyap_closed_loop_gain(const struct lyap_closed_loop *loop);

#endif
