/* How far from the equilibrium episodes start. */
#ifndef LYAP_TRAIN_STARTS_H
#define LYAP_TRAIN_STARTS_H

#include "train/problem.h"

/* For a list of the user's, such as train.start.max: a size for each state that it names. */
int lyap_starts_read_sizes(const struct lyap_plant *plant, const struct lyap_named_list *list,
                           double *sizes, struct lyap_error *error);
/* Of a default start: the state's scale, or less where an edge of its range is near. */
double lyap_starts_full_size(const struct lyap_plant *plant, size_t index);
/* Sets start_min and start_max: the user's, or else a cautious reach. */
int lyap_starts_read(struct lyap_problem *problem, struct lyap_error *error);
/* Where the user gives none, widens or narrows them to what the LQR copes with in the real loop. */
void lyap_starts_fit(struct lyap_problem *problem, size_t threads);

#endif
