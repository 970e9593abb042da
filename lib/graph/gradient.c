/* Reverse-mode automatic differentiation. Adjoints are built as more nodes of the same graph. */
#include "graph/graph.h"

#include "base/memory.h"
#include "graph/operation.h"

#include <stdlib.h>

/* The notation of the table's adjoint column. */
#define OF(name, a) lyap_graph_unary(graph, LYAP_OP_##name, a)
#define NUMBER(value) lyap_graph_scalar(graph, value)
#define ADD(a, b) lyap_graph_add(graph, a, b)
#define SUB(a, b) lyap_graph_sub(graph, a, b)
#define MUL(a, b) lyap_graph_mul(graph, a, b)
#define DIV(a, b) lyap_graph_div(graph, a, b)

/* Lowering an exponent of 0 too would make the derivative of x^0 at 0 not a number. */
static lyap_node power_derivative(struct lyap_graph *graph, lyap_node x, lyap_node y)
{
    lyap_node lowered = SUB(y, OF(STEP, OF(ABS, y)));
    return MUL(y, lyap_graph_binary(graph, LYAP_OP_POW, x, lowered));
}

static lyap_node angle_derivative(struct lyap_graph *graph, lyap_node x, lyap_node y, bool first)
{
    lyap_node x_squared = OF(SQUARE, x), radius_squared = ADD(x_squared, OF(SQUARE, y));
    return DIV(first ? y : OF(NEG, x), radius_squared);
}

/* 6 x / (1 + x)^4 for a positive x, and else 0. */
static lyap_node ramp_curvature(struct lyap_graph *graph, lyap_node x)
{
    lyap_node above = lyap_graph_hinge(graph, x);
    return DIV(MUL(NUMBER(6), above), OF(SQUARE, OF(SQUARE, ADD(above, NUMBER(1)))));
}

/* 1 where this operand of MIN or MAX is the result. The first is, where a > b. */
static lyap_node wins(struct lyap_graph *graph, lyap_node a, lyap_node b, bool first)
{
    lyap_node first_wins = OF(STEP, SUB(a, b));
    return first ? first_wins : SUB(NUMBER(1), first_wins);
}

static lyap_node matmul_adjoint(struct lyap_graph *graph, const struct lyap_graph_node *node,
                                bool first, lyap_node seed)
{
    if (first && node->transpose_a)
        return lyap_graph_matmul(graph, node->b, node->transpose_b, seed, true);
    if (first)
        return lyap_graph_matmul(graph, seed, false, node->b, !node->transpose_b);
    if (node->transpose_b)
        return lyap_graph_matmul(graph, seed, true, node->a, node->transpose_a);
    return lyap_graph_matmul(graph, node->a, !node->transpose_a, seed, false);
}

#define ADJOINT(name, function, operands, simd, value, adjoint, ...)                               \
    case LYAP_OP_##name:                                                                           \
        return adjoint;

/* The adjoint of one operand of z, not yet summed over the copies that broadcasting made. */
static lyap_node adjoint_of(struct lyap_graph *graph, lyap_node z, bool first, lyap_node seed)
{
    struct lyap_graph_node node = lyap_graph_at(graph, z), a = lyap_graph_at(graph, node.a);
    lyap_node x = node.a, y = node.b;
    switch (node.op) {
        LYAP_ELEMENTWISE_OPERATIONS(ADJOINT) /* NOLINT(bugprone-branch-clone) */
    case LYAP_OP_MATMUL:
        return matmul_adjoint(graph, &node, first, seed);
    case LYAP_OP_SUM:
        return lyap_graph_broadcast(graph, seed, a.rows, a.columns);
    case LYAP_OP_BROADCAST:
        return seed;
    case LYAP_OP_RESHAPE:
        return lyap_graph_reshape(graph, seed, a.rows, a.columns);
    case LYAP_OP_TRANSPOSE:
        return lyap_graph_transpose(graph, seed);
    case LYAP_OP_GATHER:
        return lyap_graph_scatter(graph, seed, a.columns, node.index);
    case LYAP_OP_SCATTER:
        return lyap_graph_gather(graph, seed, a.columns, node.index);
    case LYAP_OP_CONCAT:
        return first ? lyap_graph_columns(graph, seed, 0, a.columns)
                     : lyap_graph_columns(graph, seed, a.columns, node.columns - a.columns);
    default:
        abort();
    }
}

/* The same behind a GATE, where a seed of 0 must stay 0 whatever the operation's derivative. */
static lyap_node gated_adjoint(struct lyap_graph *graph, lyap_node y, bool first, lyap_node seed)
{
    if (!lyap_operation(lyap_graph_at(graph, y).op)->single)
        return adjoint_of(graph, y, first, seed);
    lyap_node derivative = adjoint_of(graph, y, first, lyap_graph_scalar(graph, 1));
    return derivative == LYAP_NO_NODE ? derivative
                                      : lyap_graph_binary(graph, LYAP_OP_GATE, seed, derivative);
}

/* One flag for each node: whether it is a GATE that `output` needs, or feeds one. */
static bool *find_gated(const struct lyap_graph *graph, lyap_node output)
{
    bool *gated = lyap_graph_needed(graph, 1, &output);
    for (lyap_node k = 0; k <= output; k++)
        gated[k] &= lyap_graph_at(graph, k).op == LYAP_OP_GATE;
    lyap_graph_mark_operands(graph, gated, NULL);
    return gated;
}

/* One flag for each node: whether it moves with any of `wrt`. */
static bool *find_moving(const struct lyap_graph *graph, size_t count, const lyap_node *wrt)
{
    bool *moving = lyap_alloc(lyap_graph_size(graph), sizeof *moving);
    for (size_t k = 0; k < count; k++)
        moving[wrt[k]] = true;
    for (lyap_node k = 0; (size_t)k < lyap_graph_size(graph); k++) {
        struct lyap_graph_node node = lyap_graph_at(graph, k);
        moving[k] |= node.a != LYAP_NO_NODE && moving[node.a];
        moving[k] |= node.b != LYAP_NO_NODE && moving[node.b];
    }
    return moving;
}

static void accumulate(struct lyap_graph *graph, lyap_node *adjoint, lyap_node x, lyap_node part)
{
    if (part == LYAP_NO_NODE)
        return;
    part = lyap_graph_sum(graph, part, lyap_graph_rows(graph, x), lyap_graph_width(graph, x));
    adjoint[x] = adjoint[x] == LYAP_NO_NODE ? part : lyap_graph_add(graph, adjoint[x], part);
}

void lyap_graph_gradient(struct lyap_graph *graph, lyap_node output, lyap_node seed, size_t count,
                         const lyap_node *wrt, lyap_node *gradients)
{
    size_t size = lyap_graph_size(graph);
    bool *moving = find_moving(graph, count, wrt), *gated = find_gated(graph, output);
    lyap_node *adjoint = lyap_alloc(size, sizeof *adjoint);
    for (size_t k = 0; k < size; k++)
        adjoint[k] = LYAP_NO_NODE;
    adjoint[output] =
        lyap_graph_broadcast(graph, seed == LYAP_NO_NODE ? lyap_graph_scalar(graph, 1) : seed,
                             lyap_graph_rows(graph, output), lyap_graph_width(graph, output));

    for (lyap_node y = output; y >= 0; y--) {
        if (adjoint[y] == LYAP_NO_NODE)
            continue;
        struct lyap_graph_node node = lyap_graph_at(graph, y);
        for (int k = 0; k < 2; k++) {
            lyap_node x = k ? node.b : node.a;
            if (x != LYAP_NO_NODE && moving[x])
                accumulate(graph, adjoint, x,
                           (gated[y] ? gated_adjoint : adjoint_of)(graph, y, !k, adjoint[y]));
        }
    }
    for (size_t k = 0; k < count; k++)
        gradients[k] = adjoint[wrt[k]];
    free(adjoint);
    free(moving);
    free(gated);
}

lyap_node lyap_graph_derivative(struct lyap_graph *graph, lyap_node output, lyap_node seed,
                                lyap_node wrt)
{
    lyap_node gradient;
    lyap_graph_gradient(graph, output, seed, 1, &wrt, &gradient);
    return gradient == LYAP_NO_NODE ? lyap_graph_zeros_like(graph, wrt) : gradient;
}
