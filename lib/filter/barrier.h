/* Hard state limits, as rows of the QP: control barrier functions on a linear forecast. */
#ifndef LYAP_FILTER_BARRIER_H
#define LYAP_FILTER_BARRIER_H

#include "filter/filter.h"

/* The distance between a state's limits, or a typical one where it has only one. */
double lyap_limit_span(const struct lyap_variable *variable);

/* `typical` stands at the context at which the Kalman filter was planned. */
void lyap_barriers_plan(struct lyap_filter *filter, const struct lyap_evaluation *typical,
                        struct lyap_pool **pool);

/*
 * Writes the rows that some command in the box breaks to the start of work->rows, and counts them.
 * work->next_state is where `u` leads, and work->response its Jacobian.
 */
size_t lyap_barrier_rows(struct lyap_filter_work *work, const struct lyap_box *box, const double *u,
                         const double *lqr);

#endif
