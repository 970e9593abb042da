/* The LQR's weights for a controller file that gives none. See lyap-model(5). */
#ifndef LYAP_DESIGN_TUNING_H
#define LYAP_DESIGN_TUNING_H

#include "design/linear.h"

/* By default, alpha is this share of the rate at which the LQR brings V down. */
#define LYAP_ALPHA_SHARE 0.25
/* A shift of the rate may multiply the cost from any state by this much. */
#define LYAP_SHIFT_PRICE 4

/*
 * Writes the weights of the states, then the inputs, in balanced units, and returns the rate shift
 * that goes with them. The plant is sampled. `lag` is the hold and the delay, in ticks.
 */
double lyap_tune(const struct lyap_linear *linear, const double *setpoint, double lag,
                 double *weight);

/* False if there is no LQR for these weights and this shift. `softness` multiplies the inputs'. */
bool lyap_solve_lqr(const struct lyap_linear *linear, const double *weight, double softness,
                    double shift, double *p, double *k);

#endif
