/* An imported network as a model file holds it: a graph from one row to another, as text. */
#ifndef LYAP_MODEL_STORED_GRAPH_H
#define LYAP_MODEL_STORED_GRAPH_H

#include "graph/graph.h"
#include "model/weights.h"

#define LYAP_WIDEST_STEP (1 << 16)

bool lyap_stored_graph_is_present(const struct lyap_weights *weights);
/* Stores the row `result` as a function of the graph's only input. */
int lyap_stored_graph_write(struct lyap_weights *weights, const struct lyap_graph *graph,
                            lyap_node result, struct lyap_error *error);
/* Its result for each row of `input`; LYAP_NO_NODE unless it is sound, and of that width. */
lyap_node lyap_stored_graph_read(struct lyap_graph *graph, const struct lyap_weights *weights,
                                 lyap_node input, size_t width, struct lyap_error *error);

#endif
