/* The checks of a certificate that was fitted to a policy, and the words for what they find. */
#ifndef LYAP_TRAIN_KEEP_VERDICT_H
#define LYAP_TRAIN_KEEP_VERDICT_H

#include "train/keep/episodes.h"

#include <stdio.h>

/* The checks' episodes are numbered from 0, and are the same before the fit and after it. */
#define LYAP_KEEP_CHECKS 28

/* What the policy does under the certificate that it came with, and when no envelope holds it. */
struct lyap_keep_survey {
    const struct lyap_kept_episode *before, *alone;
    size_t alone_count;
    bool unsettled; /* the longest episodes that can be afforded did not bring it to rest */
    /* What it keeps where nothing is asked of it. The second is by state. */
    double own_alpha;
    const double *own_bound;
};

bool lyap_keep_needs_fit(const struct lyap_keep_survey *survey);
/* Fails, with the cause, if its episodes alone hold too little to fit anything to. */
int lyap_keep_check_alone(const struct lyap_keep_survey *survey,
                          const struct lyap_keep_batch *batch, struct lyap_error *error);
/*
 * Runs the checks' batch, under its policy and under hostile ones, and
 * reports. Fails if it is not sound. A policy that is often altered is no flaw, but gets advice.
 */
int lyap_keep_judge(const struct lyap_keep_survey *survey, const struct lyap_keep_batch *batch,
                    FILE *out, struct lyap_error *flaw);

#endif
