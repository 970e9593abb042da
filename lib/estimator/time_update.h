/* The Kalman filter's time update, or prediction: x = f(x, u), and P = F P F' + Q. */
#ifndef LYAP_ESTIMATOR_TIME_UPDATE_H
#define LYAP_ESTIMATOR_TIME_UPDATE_H

#include "estimator/memory.h"

/* Finds F and Q at a mean, under the command of a period. They serve until the next call. */
void lyap_time_update_linearise(struct lyap_estimator *estimator, const double *mean, int64_t time);
void lyap_time_update_mean(struct lyap_estimator *estimator, const double *mean, int64_t time,
                           double *next);
/* Moves a belief on from one time to another, if that is later. */
void lyap_time_update_span(struct lyap_estimator *estimator, struct lyap_belief belief,
                           int64_t from, int64_t to);

#endif
