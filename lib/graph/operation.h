/* The scalar kernel of each operation. Kernels are real-time safe. */
#ifndef LYAP_GRAPH_OPERATION_H
#define LYAP_GRAPH_OPERATION_H

#include "graph/program.h"

/* A node with its operands' shapes: all that a kernel needs but the numbers. */
struct lyap_kernel_shapes {
    size_t rows, columns;
    size_t a_rows, a_columns, b_rows, b_columns;
    bool transpose_a, transpose_b;
    const size_t *index;
    bool consecutive;             /* index[k] = index[0] + k */
    lyap_matmul_function *matmul; /* or NULL for the built-in one */
    const float *strips;          /* b for lyap_strips_product(), or NULL */
};

/* An element-wise kernel may write over an operand of the result's shape. */
typedef void lyap_kernel(const struct lyap_kernel_shapes *shapes, const double *a, const double *b,
                         double *out);

struct lyap_operation {
    const char *name;
    int operands;
    lyap_kernel *kernel;
    lyap_kernel *single; /* the same for a 1 x 1 result; only element-wise operations have it */
};

const struct lyap_operation *lyap_operation(enum lyap_op op);
/* The node need not be in the graph, but its operands are. Borrows the node's index. */
struct lyap_kernel_shapes lyap_kernel_shapes_of(const struct lyap_graph *graph,
                                                const struct lyap_graph_node *node);
/* Entries in the index of a GATHER or SCATTER; else 0. */
size_t lyap_index_count(const struct lyap_graph *graph, const struct lyap_graph_node *node);
/* For builders: an equal node if there is one, a constant if the operands are, else a new node. */
lyap_node lyap_graph_store(struct lyap_graph *graph, struct lyap_graph_node node);

#endif
