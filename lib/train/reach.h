/* How wide the default starts may be, by trials of the LQR in the real loop. */
#ifndef LYAP_TRAIN_REACH_H
#define LYAP_TRAIN_REACH_H

#include "train/problem.h"

/* Where the user gives no starts, widens or narrows them to what the LQR copes with. */
void lyap_reach_fit(struct lyap_problem *problem, size_t threads);

#endif
