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

/* For each state: what that bound has beyond the filter's own sigmas. */
void lyap_error_excess(const struct lyap_estimator *estimator, double sigmas, double *excess);
/*
 * The bound on gradient . error, where errors of the model go on adding to it for so many periods
 * before feedback undoes them. `excess` is from the call above.
 */
double lyap_error_along(const struct lyap_estimator *estimator, const double *excess,
                        const double *gradient, double periods, double sigmas);

#endif
