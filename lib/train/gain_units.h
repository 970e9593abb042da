/*
 * The units in which the operator's gains are learned. They follow the LQR, so that one learning
 * rate changes every closed loop about as much, whatever the plant's scales and limits are.
 */
#ifndef LYAP_TRAIN_GAIN_UNITS_H
#define LYAP_TRAIN_GAIN_UNITS_H

#include "train/problem.h"

/* One for each column of operator.gains in `model`; to free(). */
double *lyap_gain_units(const struct lyap_problem *problem, const struct lyap_weights *model);

#endif
