/* How much training a plant gets by default. Work is counted, not timed, so any machine agrees. */
#ifndef LYAP_TRAIN_BUDGET_H
#define LYAP_TRAIN_BUDGET_H

#include "train/problem.h"

/* Sets the problem's `cadence` and `checks`, and train.iterations and train.episodes if unset. */
void lyap_budget_fill(struct lyap_problem *problem);

#endif
