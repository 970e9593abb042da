/* A constant sparse matrix in a graph. */
#ifndef LYAP_GRAPH_SPARSE_PRODUCT_H
#define LYAP_GRAPH_SPARSE_PRODUCT_H

#include "graph/graph.h"
#include "math/sparse.h"

/* M x for each row x of the node. */
lyap_node lyap_sparse_graph(const struct lyap_sparse *matrix, struct lyap_graph *graph,
                            lyap_node x);

#endif
