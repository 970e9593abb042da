/*
 * The Kalman update: corrects the estimate with a frame's readings, one sensor at a time. Rounded
 * readings count as intervals, and the covariance is inflated where the innovations demand it.
 */
#ifndef LYAP_ESTIMATOR_MEASUREMENT_UPDATE_H
#define LYAP_ESTIMATOR_MEASUREMENT_UPDATE_H

#include "estimator/memory.h"

/* Takes each sensor's first reading as it is. */
void lyap_measurement_adopt(struct lyap_estimator *estimator, const double *y);
/* `fraction` is the part of a period by which the sample is later than the filtered estimate. */
void lyap_measurement_update(struct lyap_estimator *estimator, double fraction, const double *y);

#endif
