/*
 * A discrete LQR as a differentiable function of its weights. Whatever they are, the gain K makes
 * z' P z fall at the given rate, and every quadratic control Lyapunov function has some such
 * weights. So a search over them needs no constraint to stay among those functions.
 */
#ifndef LYAP_TRAIN_KEEP_REGULATOR_H
#define LYAP_TRAIN_KEEP_REGULATOR_H

#include "base/memory.h"
#include "design/linear.h"

/* All is in the balanced units of the linearised plant. */
struct lyap_tuned_lqr {
    size_t states, inputs;
    double *a, *b; /* of the held step, times the root of the decay that is due in it */
    double *p, *k;
    double *closed, *stiffness; /* A - B K, and the inverse of R + B' P B */
};

/* The plant is sampled. False if no gain makes it decay at that rate. */
bool lyap_tuned_lqr_open(struct lyap_tuned_lqr *lqr, const struct lyap_linear *linear, double rate,
                         struct lyap_pool **pool);
/* Q is whole, and R a diagonal. Starts from the last gain, which stays if this fails. */
bool lyap_tuned_lqr_solve(struct lyap_tuned_lqr *lqr, const double *q, const double *r);
/* After that: adds to the gradients in Q and R, from those in P and K. Destroys that in P. */
void lyap_tuned_lqr_adjoint(const struct lyap_tuned_lqr *lqr, double *in_p, const double *in_k,
                            double *in_q, double *in_r);

#endif
