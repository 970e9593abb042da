/* Frozen sensors: one that has shown noise, and then repeats one reading for improbably long. */
#ifndef LYAP_ESTIMATOR_FROZEN_H
#define LYAP_ESTIMATOR_FROZEN_H

#include "estimator/memory.h"

/* Before the measurement update: compares each reading with its sensor's last one. */
void lyap_frozen_compare(struct lyap_estimator *estimator, const double *y);
/* Whether the reading repeats the last from a noisy or moving sensor, and so confirms nothing. */
bool lyap_repeat_is_stale(const struct lyap_estimator *estimator, size_t output);
/* Whether the reading was moving fast and not slowing, and has not changed at all since. */
bool lyap_stopped_dead(const struct lyap_estimator *estimator, size_t output);
/* After the measurement update: gives a frozen sensor its fault. */
void lyap_frozen_judge(struct lyap_estimator *estimator, const double *y);

#endif
