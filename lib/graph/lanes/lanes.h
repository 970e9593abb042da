/* The SIMD back end: a graph of one sample, run on LYAP_LANES at once in single precision. */
#ifndef LYAP_GRAPH_LANES_LANES_H
#define LYAP_GRAPH_LANES_LANES_H

#include "base/memory.h"
#include "graph/graph.h"
#include "math/lane_kernels.h"

/* The first `shared` inputs are the same for all samples. */
struct lyap_lane_ports {
    size_t shared, input_count, output_count;
    const lyap_node *inputs, *outputs;
};

/* It has memory of its own, so it serves one thread. */
struct lyap_lanes;

/* The graph may be freed afterwards. */
struct lyap_lanes *lyap_lanes_new(struct lyap_pool **pool, const struct lyap_graph *graph,
                                  const struct lyap_lane_ports *ports);
/* Multiplications and additions in the matrix products of one sample's run. */
double lyap_lanes_flops(const struct lyap_lanes *lanes);

/* Copies the shared inputs, which lie end to end. */
void lyap_lanes_share(struct lyap_lanes *lanes, const double *values);
/*
 * `arrays` are the other inputs, then the outputs, each with LYAP_LANES floats for an entry. An
 * output of the form input + x may lie on that input, if nothing else reads it.
 */
void lyap_lanes_run(struct lyap_lanes *lanes, float *const *arrays);

/* Between one sample's row of doubles and its lane of `count` entries. */
void lyap_lane_write(float *entries, size_t lane, size_t count, const double *row);
void lyap_lane_read(const float *entries, size_t lane, size_t count, double *row);

#endif
