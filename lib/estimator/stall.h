/*
 * Stall detection: a reading that stands still, within its noise, while the command should have
 * moved it. A stuck sensor and a blocked machine look the same.
 */
#ifndef LYAP_ESTIMATOR_STALL_H
#define LYAP_ESTIMATOR_STALL_H

#include "estimator/memory.h"

/* The doubles of an estimator's `stall`. */
size_t lyap_stall_size(const struct lyap_kalman *kalman);
/* What it needs of the estimator's `product`. */
size_t lyap_stall_work_size(const struct lyap_kalman *kalman);
/* With each time update of the filtered estimate. */
void lyap_stall_advance(struct lyap_estimator *estimator, int64_t time);
/* After the measurement update: gives a stalled sensor its fault. */
void lyap_stall_judge(struct lyap_estimator *estimator, const double *y);

#endif
