/*
 * Keeping the machine in a proved region, which is `work->region`: after the held step V is under
 * its level, and no range or constraint is broken. The proof shows that some command does that.
 */
#ifndef LYAP_FILTER_REGION_SEARCH_H
#define LYAP_FILTER_REGION_SEARCH_H

#include "filter/command_search.h"

/* Rows of the QP that it may take, beyond the barriers'. */
#define LYAP_REGION_ROWS 64

/* Whether the estimate is in the region. */
bool lyap_region_holds_estimate(struct lyap_filter_work *work);
/* Whether the trial's next state is. */
bool lyap_region_holds_trial(const struct lyap_command_search *search);
/* Moves the trial to the nearest command that keeps the region. Only the barriers rank higher. */
void lyap_region_search_run(struct lyap_command_search *search, const double *lqr);

#endif
