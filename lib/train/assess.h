/* Compares a model's policy with the best scheduled LQR, tuned by coordinate descent. */
#ifndef LYAP_TRAIN_ASSESS_H
#define LYAP_TRAIN_ASSESS_H

#include "design/setup.h"
#include "train/validation.h"

#include <stdio.h>

/*
 * Tunes the LQR's weights on the first episodes of a scenario, runs both controllers on all of
 * them, and writes one JSON object.
 */
int lyap_assess(const struct lyap_setup *setup, const char *scenario_path, size_t threads,
                FILE *out, struct lyap_error *error);

/*
 * The default design is hastened, and so pays more than it must by its own weights. This is the
 * mean cost of the textbook LQR for them, which need not keep alpha. Infinite for a user's cost,
 * or where that LQR loses an episode.
 */
double lyap_assess_plain_lqr(const struct lyap_validation *validation);

#endif
