/*
 * How far an estimate may be from the truth. The filter's own variance is right only for an exact
 * model with white noise, so it is checked against the innovations, and widened by what they cannot
 * show: declared bias, coloured noise and rounding.
 */
#ifndef LYAP_ESTIMATOR_ERROR_BOUND_H
#define LYAP_ESTIMATOR_ERROR_BOUND_H

#include "estimator/memory.h"

/* Of a state's predicted mean, with its random part at so many sigmas. */
double lyap_error_bound(const struct lyap_estimator *estimator, size_t state, double sigmas);

#endif
