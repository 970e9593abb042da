/*
 * The model with its estimated disturbances. A command u acts as u + load + gain (u - pivot), and
 * some states' rates have a term added. `mean` is one of the Kalman filter's.
 */
#ifndef LYAP_ESTIMATOR_DISTURBANCES_H
#define LYAP_ESTIMATOR_DISTURBANCES_H

#include "estimator/memory.h"

/* d (the input that acts) / d command. */
static inline double lyap_input_gain(const struct lyap_kalman *kalman, const double *mean, size_t j)
{
    return kalman->first_rate > kalman->first_gain ? 1 + mean[kalman->first_gain + j] : 1;
}

/* From commands to the inputs that act, and back. Either may work in place. */
void lyap_acting_inputs(const struct lyap_kalman *kalman, const double *mean, const double *u,
                        double *acting);
void lyap_commands_for(const struct lyap_kalman *kalman, const double *mean, const double *acting,
                       double *u);

/* Add the rates' terms to the states' rates, and their effect over a period to the next state. */
void lyap_disturb_rates(const struct lyap_kalman *kalman, const double *mean, double *rates);
void lyap_disturb_step(const struct lyap_kalman *kalman, const double *mean, double *next);
/*
 * The predicted term of each state's rate, in the estimator's scratch. NULL if none can have one.
 */
double *lyap_rate_terms(struct lyap_estimator *estimator);
/* Moves an equilibrium of the model to where it is under those. */
void lyap_disturb_reference(struct lyap_estimator *estimator, double *point);

/* The variance that a period now adds to a disturbance. */
double lyap_wander(const struct lyap_estimator *estimator, size_t variable);
/* When innovations stay biased: a disturbance has changed, so the filter must learn it anew. */
void lyap_disturbances_reopen(struct lyap_estimator *estimator);
/* Notes a load or a rate's term that has stayed at its bound. True if there is one. */
bool lyap_disturbances_check(const struct lyap_estimator *estimator);

#endif
