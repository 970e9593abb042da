/*
 * While the drive is off, a hand or a brake may hold or move the machine. The filter takes that
 * force for an unknown load on the inputs, which ends when the drive takes over.
 */
#ifndef LYAP_ESTIMATOR_COASTING_H
#define LYAP_ESTIMATOR_COASTING_H

#include "estimator/memory.h"

/* Before a belief's time update from `time`: lets the loads go free, or puts them back. */
void lyap_coasting_prepare(struct lyap_estimator *estimator, struct lyap_belief belief,
                           int64_t time);
/* After the filtered belief's: adds the variance that a period of coasting brings. */
void lyap_coasting_spread(struct lyap_estimator *estimator);
/* Gives a belief the loads that were known before the drive went off. */
void lyap_coasting_release(const struct lyap_estimator *estimator, struct lyap_belief belief);

#endif
