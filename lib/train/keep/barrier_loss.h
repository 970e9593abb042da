/* How many of an episode's commands the envelope of V = z' P z would alter, counted smoothly. */
#ifndef LYAP_TRAIN_KEEP_BARRIER_LOSS_H
#define LYAP_TRAIN_KEEP_BARRIER_LOSS_H

#include "certificate/conditions.h"
#include "train/keep/episodes.h"

/*
 * Returns the count, and writes its gradient in P. V is 1 on the bound's level. The inner envelope
 * may not pass `reach`, by state, so ticks out there are past helping, and are left out.
 */
double lyap_barrier_loss(const struct lyap_conditions *conditions,
                         const struct lyap_kept_episode *episode, size_t states,
                         const double *reach, const double *p, double *gradient);

#endif
