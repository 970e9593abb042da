/*
 * Plans the integrating disturbances that make the loop offset-free: which there are
 * (disturbance_choice.c), and how fast each is estimated (disturbance_tuning.c). `work` holds the
 * plant's linearisation at the working point.
 */
#ifndef LYAP_ESTIMATOR_DISTURBANCE_PLAN_H
#define LYAP_ESTIMATOR_DISTURBANCE_PLAN_H

#include "estimator/kalman.h"

#include <math.h>

/* Adds them to the variables and to the full block. A constant's wander is 0, and any other's 1. */
void lyap_disturbances_choose(struct lyap_kalman *kalman, double *work, const double *point,
                              struct lyap_pool **pool);
/* Sets their wander, and all else that follows from the bound and the closed loop. */
void lyap_disturbances_tune(struct lyap_kalman *kalman, double *work,
                            const struct lyap_evaluation *typical, struct lyap_pool **pool);

/* An input that states both its load and its gain's tolerance, as a fit does, gets no default. */
static inline bool lyap_is_input_described(const struct lyap_kalman *kalman, size_t j)
{
    const struct lyap_variable *input = &kalman->plant->variable[kalman->first_load + j];
    return kalman->exact || (input->disturbance > 0 && !isnan(input->tolerance));
}

#endif
