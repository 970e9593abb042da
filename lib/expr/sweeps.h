/* The sums over all paths of a linear graph, planned as steps of math/tangent_kernel.h. */
#ifndef LYAP_EXPR_SWEEPS_H
#define LYAP_EXPR_SWEEPS_H

#include "math/tangent_kernel.h"

#include <stdbool.h>

/* to += weight registers[partial] from */
struct lyap_edge {
    uint32_t from, to, partial;
    double weight;
};

/* Edges lead to later vertices. The first vertices are the seeds, and the last are the sinks. */
struct lyap_linear_graph {
    size_t vertices, seeds, sinks, edges;
    struct lyap_edge *edge;
};

/* The derivative of a sink in a seed is tangents[lane] when its sweep ends. */
struct lyap_sweep_result {
    uint32_t lane, seed, sink;
    uint32_t place; /* the caller's */
};

struct lyap_sweeps {
    size_t count, steps, results;
    size_t room; /* doubles of tangents */
    struct lyap_sweep_end {
        size_t step, result;
    } * end;
    struct lyap_tangent_step *step;
    struct lyap_sweep_result *result;
};

/* What the tangents must begin with: a block of zeros, and one for each lane with a 1 in it. */
extern const double lyap_seed_blocks[1 + LYAP_TANGENT_LANES][LYAP_TANGENT_LANES];

/* False unless it takes fewer steps than `limit`. To be cleared either way. */
bool lyap_sweeps_plan(struct lyap_sweeps *sweeps, const struct lyap_linear_graph *graph,
                      bool reverse, size_t limit);
void lyap_sweeps_clear(struct lyap_sweeps *sweeps);

#endif
