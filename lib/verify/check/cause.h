/* Why a trial failed, found by running it again with one hardship taken away. */
#ifndef LYAP_VERIFY_CHECK_CAUSE_H
#define LYAP_VERIFY_CHECK_CAUSE_H

#include "verify/check/trial.h"

/* In percent. */
#define LYAP_LEAST_CERTIFIED 99
#define LYAP_MOST_FALSELY 1

struct lyap_shortfall {
    struct lyap_error limit, change; /* in words */
    double widening;                 /* of the bounds, with which every episode passes; or 0 */
};

bool lyap_trial_is_lost(const struct lyap_trial_result *result);
bool lyap_trial_passes(const struct lyap_trial_result *result);
/* `result` is that of this episode, which failed. */
int lyap_shortfall_find(struct lyap_shortfall *shortfall, const struct lyap_trial_plan *plan,
                        size_t episode, const struct lyap_trial_result *result,
                        struct lyap_error *error);

#endif
