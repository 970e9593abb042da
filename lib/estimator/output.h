/* The measurement function h, as the filter sees it. */
#ifndef LYAP_ESTIMATOR_OUTPUT_H
#define LYAP_ESTIMATOR_OUTPUT_H

#include "estimator/memory.h"

/*
 * Sets `expected` for a sample at mean + fraction motion, under the command of the period `time`.
 */
void lyap_outputs_expect(struct lyap_estimator *estimator, const double *mean, const double *motion,
                         double fraction, int64_t time);
/* Puts an output's gradient at the last sample into `gradient`. The rest is about that output. */
void lyap_output_gradient(struct lyap_estimator *estimator, size_t output);
/* A change that is too small to matter. */
double lyap_output_floor(const struct lyap_estimator *estimator);
/* How far the model, and the command alone, moved it in the last period. */
double lyap_output_motion(const struct lyap_estimator *estimator);

#endif
