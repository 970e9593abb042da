/* How far from the equilibrium episodes start. */
#ifndef LYAP_TRAIN_STARTS_H
#define LYAP_TRAIN_STARTS_H

#include "train/problem.h"

/* For a list of the user's, such as train.start.max: a size for each state that it names. */
int lyap_starts_read_sizes(const struct lyap_plant *plant, const struct lyap_named_list *list,
                           double *sizes, struct lyap_error *error);
/* Sets start_min and start_max: the user's, or else a cautious reach. */
int lyap_starts_read(struct lyap_problem *problem, struct lyap_error *error);
/* Of default starts. Sets start_max to match. */
void lyap_starts_set_reach(struct lyap_problem *problem, struct lyap_reach reach);

#endif
