/* A network's weights in the form that one sample at a time reads fastest. */
#ifndef LYAP_GRAPH_PACKED_WEIGHTS_H
#define LYAP_GRAPH_PACKED_WEIGHTS_H

#include "base/memory.h"
#include "graph/graph.h"

/* Whether the node is one row times a constant matrix that is wide enough. */
bool lyap_takes_strips(const struct lyap_graph *graph, const struct lyap_graph_node *node);
/*
 * A list by node, to free(): each such matrix of the `needed` nodes for lyap_strips_product(), in
 * the pool. Other entries are NULL, as is that of a matrix that needs double precision.
 */
const float **lyap_pack_weights(struct lyap_pool **pool, const struct lyap_graph *graph,
                                const bool *needed);

#endif
