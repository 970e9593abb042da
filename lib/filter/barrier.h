/* Hard state limits, as rows for the projection. */
#ifndef LYAP_FILTER_BARRIER_H
#define LYAP_FILTER_BARRIER_H

#include "base/memory.h"
#include "controller/controller.h"
#include "filter/protection.h"
#include "math/qp.h"

/* A limited state, or the LQR's command, some periods ahead, as weights on a vector of states. */
struct lyap_forecast {
    size_t state; /* or the input's place in a point */
    bool steered; /* under the scheduled LQR; else with the command held */
    size_t periods;
    double *weights;
};

struct lyap_barriers {
    size_t count, row_count; /* two rows for each forecast of a state, and those come first */
    size_t first_steered;    /* periods to the nearest forecast under the LQR */
    struct lyap_forecast *forecast;
};

struct lyap_tick_work;

/* The distance between a state's limits, or a typical one where it has only one. */
double lyap_limit_span(const struct lyap_variable *variable);

/* `snapshot` is at the typical context, at which the filter was planned. */
void lyap_barriers_plan(struct lyap_barriers *barriers, const struct lyap_controller *controller,
                        const struct lyap_snapshot *snapshot, struct lyap_pool **pool);

/*
 * Writes the rows that some command in the box breaks to the start of tick->rows, and counts them.
 * tick->next is the state that `u` leads to, and tick->response its slope.
 */
size_t lyap_barrier_rows(struct lyap_tick_work *tick, const struct lyap_box *box, const double *u,
                         const double *lqr);

#endif
