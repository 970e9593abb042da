/*
 * Constraints as rows of the QP: backup control barrier functions. Each is a constraint's least
 * margin along the brake's course, which the brake itself would keep. A command may use up a share
 * of it in each tick.
 */
#ifndef LYAP_FILTER_BARRIER_H
#define LYAP_FILTER_BARRIER_H

#include "filter/filter.h"

/* The most that lyap_barrier_rows() writes. */
size_t lyap_barrier_most_rows(const struct lyap_filter *filter);
void lyap_barrier_bind(struct lyap_filter_work *work, struct lyap_flat *flat);

/*
 * Writes the rows that some command in the box breaks to the start of work->rows, and counts them.
 * work->next_state is where `u` leads. Rows for the states' ranges let `lqr` through, unless NULL.
 */
size_t lyap_barrier_rows(struct lyap_filter_work *work, const struct lyap_box *box, const double *u,
                         const double *lqr);

/*
 * Rows are tangents, and a fast state may move far along one in a tick. If `u`, which leads to
 * work->next_state, takes too much of a curved constraint, gives a command nearer to the brake's.
 */
bool lyap_barrier_backtrack(struct lyap_filter_work *work, const double *u, double *nearer);

/* After that: the hard constraint that is left with the least room by a command. */
struct lyap_tightest lyap_barrier_tightest(const struct lyap_filter_work *work, const double *u);

/* Last of all: improves the brake for later ticks. */
void lyap_barrier_prepare(struct lyap_filter_work *work);

#endif
