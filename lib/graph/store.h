/* How builders add to a graph. */
#ifndef LYAP_GRAPH_STORE_H
#define LYAP_GRAPH_STORE_H

#include "graph/graph.h"

/* Returns an equal node if there is one, or a constant if the operands are; else a new node. */
lyap_node lyap_graph_store(struct lyap_graph *graph, struct lyap_graph_node node);

#endif
