/* The Riccati equation that a design solved, in the plant's own units, as a model file holds it. */
#ifndef LYAP_MODEL_LQR_PROBLEM_H
#define LYAP_MODEL_LQR_PROBLEM_H

#include "model/weights.h"
#include "plant/plant.h"

struct lyap_lqr_problem {
    const double *weight; /* of the squares of the states, then the inputs */
    const double *states; /* at its equilibrium */
    double rate, period;  /* as in struct lyap_regulator */
};

void lyap_lqr_problem_store(const struct lyap_lqr_problem *problem, const struct lyap_plant *plant,
                            struct lyap_weights *weights);
/* It borrows the weights, and has no `weight` if they hold none. */
int lyap_lqr_problem_read(struct lyap_lqr_problem *problem, const struct lyap_plant *plant,
                          const struct lyap_weights *weights, struct lyap_error *error);
/* For a V that is no longer the design's. */
void lyap_lqr_problem_remove(struct lyap_weights *weights);

#endif
