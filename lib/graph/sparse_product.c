/* The product with a constant sparse matrix, as graph nodes. */
#include "graph/graph.h"

#include "base/memory.h"
#include "math/sparse.h"

#include <stdlib.h>

#define GRAPH_DENSE_ADVANTAGE 32

static lyap_node indexed_graph(const struct lyap_sparse *matrix, struct lyap_graph *graph,
                               lyap_node x)
{
    size_t count = matrix->count, *from = lyap_alloc(2 * count, sizeof *from), *to = from + count;
    for (size_t row = 0; row < matrix->rows; row++)
        for (size_t k = matrix->start[row]; k < matrix->start[row + 1]; k++) {
            from[k] = matrix->index[k];
            to[k] = row;
        }
    lyap_node picked = lyap_graph_gather(graph, x, count, from);
    lyap_node weights = lyap_graph_constant(graph, 1, count, matrix->value);
    lyap_node result =
        lyap_graph_scatter(graph, lyap_graph_mul(graph, picked, weights), matrix->rows, to);
    free(from);
    return result;
}

lyap_node lyap_sparse_graph(const struct lyap_sparse *matrix, struct lyap_graph *graph, lyap_node x)
{
    if (!matrix->count)
        return lyap_graph_broadcast(graph, lyap_graph_scalar(graph, 0), lyap_graph_rows(graph, x),
                                    matrix->rows);
    if (matrix->count <= matrix->rows ||
        matrix->count * GRAPH_DENSE_ADVANTAGE < matrix->rows * matrix->columns)
        return indexed_graph(matrix, graph, x);
    double *dense = lyap_sparse_to_dense(matrix);
    lyap_node weights = lyap_graph_constant(graph, matrix->rows, matrix->columns, dense);
    free(dense);
    return lyap_graph_matmul(graph, x, false, weights, true);
}
