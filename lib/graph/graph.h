/*
 * Computation graphs over matrices of doubles, with automatic differentiation. A row is one sample
 * of a batch. The back ends that evaluate them are program.h, lanes/ and intervals/.
 */
#ifndef LYAP_GRAPH_GRAPH_H
#define LYAP_GRAPH_GRAPH_H

#include "graph/operation_table.h"

#include <stdbool.h>
#include <stddef.h>

/* An index into its graph. Operands come before the nodes that use them. */
typedef int lyap_node;
#define LYAP_NO_NODE (-1)

enum lyap_op {
    LYAP_OP_INPUT,
    LYAP_OP_CONSTANT,
#define LYAP_OP_ROW(name, ...) LYAP_OP_##name,
    LYAP_ELEMENTWISE_OPERATIONS(LYAP_OP_ROW)
#undef LYAP_OP_ROW
    /* Linear algebra and layout. */
    LYAP_OP_MATMUL,
    LYAP_OP_SUM,
    LYAP_OP_BROADCAST,
    LYAP_OP_RESHAPE,
    LYAP_OP_TRANSPOSE,
    LYAP_OP_GATHER,
    LYAP_OP_SCATTER,
    LYAP_OP_CONCAT,
    LYAP_OPS
};

struct lyap_graph_node {
    enum lyap_op op;
    size_t rows, columns;
    lyap_node a, b;
    bool transpose_a, transpose_b; /* MATMUL */
    const double *values;          /* CONSTANT, row-major */
    const size_t *index;           /* GATHER and SCATTER */
};

struct lyap_graph;

struct lyap_graph *lyap_graph_new(void);
void lyap_graph_free(struct lyap_graph *graph);
size_t lyap_graph_size(const struct lyap_graph *graph);
struct lyap_graph_node lyap_graph_at(const struct lyap_graph *graph, lyap_node node);
size_t lyap_graph_rows(const struct lyap_graph *graph, lyap_node node);
size_t lyap_graph_width(const struct lyap_graph *graph, lyap_node node);
size_t lyap_graph_entries(const struct lyap_graph *graph, lyap_node node);
/* Marks all that marked nodes need. Nodes with an `image`, if that is given, end unmarked. */
void lyap_graph_mark_operands(const struct lyap_graph *graph, bool *marked, const lyap_node *image);
/* One flag for each node, to free(): whether any of `outputs` needs its value. */
bool *lyap_graph_needed(const struct lyap_graph *graph, size_t count, const lyap_node *outputs);

/* Builders copy their arrays, fold constants, share equal nodes, and assert that shapes fit. */
lyap_node lyap_graph_input(struct lyap_graph *graph, size_t rows, size_t columns);
lyap_node lyap_graph_constant(struct lyap_graph *graph, size_t rows, size_t columns,
                              const double *values);
lyap_node lyap_graph_scalar(struct lyap_graph *graph, double value);
lyap_node lyap_graph_unary(struct lyap_graph *graph, enum lyap_op op, lyap_node a);
lyap_node lyap_graph_binary(struct lyap_graph *graph, enum lyap_op op, lyap_node a, lyap_node b);
lyap_node lyap_graph_matmul(struct lyap_graph *graph, lyap_node a, bool transpose_a, lyap_node b,
                            bool transpose_b);
/* Sums down to, or repeats up to, a shape; each dimension is kept or is 1 on the small side. */
lyap_node lyap_graph_sum(struct lyap_graph *graph, lyap_node a, size_t rows, size_t columns);
lyap_node lyap_graph_broadcast(struct lyap_graph *graph, lyap_node a, size_t rows, size_t columns);
lyap_node lyap_graph_reshape(struct lyap_graph *graph, lyap_node a, size_t rows, size_t columns);
lyap_node lyap_graph_transpose(struct lyap_graph *graph, lyap_node a);
/* Column k of the result is column index[k] of a. */
lyap_node lyap_graph_gather(struct lyap_graph *graph, lyap_node a, size_t count,
                            const size_t *index);
lyap_node lyap_graph_columns(struct lyap_graph *graph, lyap_node a, size_t first, size_t count);
/* Adds column k of a into column index[k] of a zero matrix with `columns` columns. */
lyap_node lyap_graph_scatter(struct lyap_graph *graph, lyap_node a, size_t columns,
                             const size_t *index);
/* Side by side; a single row is repeated to fit. */
lyap_node lyap_graph_concat(struct lyap_graph *graph, lyap_node a, lyap_node b);
/* M x for each row x of the node. */
struct lyap_sparse;
lyap_node lyap_sparse_graph(const struct lyap_sparse *matrix, struct lyap_graph *graph,
                            lyap_node x);

/* Shorthands. */
lyap_node lyap_graph_add(struct lyap_graph *graph, lyap_node a, lyap_node b);
lyap_node lyap_graph_sub(struct lyap_graph *graph, lyap_node a, lyap_node b);
lyap_node lyap_graph_mul(struct lyap_graph *graph, lyap_node a, lyap_node b);
lyap_node lyap_graph_div(struct lyap_graph *graph, lyap_node a, lyap_node b);
lyap_node lyap_graph_scale(struct lyap_graph *graph, lyap_node a, double factor);
lyap_node lyap_graph_shift(struct lyap_graph *graph, lyap_node a, double offset);
lyap_node lyap_graph_zeros_like(struct lyap_graph *graph, lyap_node a);
/* max(a, 0) */
lyap_node lyap_graph_hinge(struct lyap_graph *graph, lyap_node a);
/* One column: the dot product of each row of a with the same row of b. */
lyap_node lyap_graph_row_dot(struct lyap_graph *graph, lyap_node a, lyap_node b);
/* 1 x 1: the mean of all entries. */
lyap_node lyap_graph_mean(struct lyap_graph *graph, lyap_node a);

/*
 * Derivatives are nodes like any other, so they can be differentiated again.
 * gradients[k] = d sum(seed o output) / d wrt[k], or LYAP_NO_NODE where that is identically zero.
 * A seed of LYAP_NO_NODE is all ones. At a kink, ABS has derivative 0 and MIN and MAX follow their
 * second operand. SIGN, STEP and FLOOR have derivative 0. What a GATE shuts out adds nothing, even
 * where its own derivative is not finite.
 */
void lyap_graph_gradient(struct lyap_graph *graph, lyap_node output, lyap_node seed, size_t count,
                         const lyap_node *wrt, lyap_node *gradients);
/* The same for one node, with zeros of its shape in place of LYAP_NO_NODE. */
lyap_node lyap_graph_derivative(struct lyap_graph *graph, lyap_node output, lyap_node seed,
                                lyap_node wrt);

/* Adds a node like `node` of `source`, on operands that may have more rows than its own. */
lyap_node lyap_graph_rebuild(struct lyap_graph *graph, const struct lyap_graph *source,
                             const struct lyap_graph_node *node, lyap_node a, lyap_node b);
/*
 * Rebuilds `outputs` of `source` inside `graph`, with inputs[k] replaced by bound[k], which may
 * have more rows where the source has only row-wise operations. A result that is then the same
 * for every row is repeated. `inputs` may name any node. Every INPUT in use must be replaced,
 * unless `source` is `graph` itself.
 */
void lyap_graph_inline(struct lyap_graph *graph, const struct lyap_graph *source,
                       size_t input_count, const lyap_node *inputs, const lyap_node *bound,
                       size_t output_count, const lyap_node *outputs, lyap_node *results);

#endif
