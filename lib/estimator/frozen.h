/*
 * The watch on frozen sensors. A noisy sensor is frozen when it repeats one reading for improbably
 * long. A quiet or coarse one is frozen, or its machine stalled, when it stops dead, or repeats one
 * reading while a large change of the command should have moved it.
 */
#ifndef LYAP_ESTIMATOR_FROZEN_H
#define LYAP_ESTIMATOR_FROZEN_H

#include "estimator/estimator.h"

/* The doubles of an estimator's `stall`. */
size_t lyap_frozen_size(const struct lyap_kalman *filter);
/* Before the measurement update: compares each reading with its sensor's last one. */
void lyap_frozen_compare(struct lyap_estimator *estimator, const double *y);
/* Whether the reading repeats the last from a noisy or moving sensor, and so confirms nothing. */
bool lyap_repeat_is_stale(const struct lyap_estimator *estimator, size_t output);
/* With each time update of the filtered estimate. */
void lyap_frozen_advance(struct lyap_estimator *estimator, int64_t time);
/* After the measurement update: gives a frozen sensor its fault. */
void lyap_frozen_judge(struct lyap_estimator *estimator, const double *y);

#endif
