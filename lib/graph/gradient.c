/* Reverse-mode derivatives, built as more nodes of the same graph. */
#include "graph/graph.h"

#include "base/memory.h"
#include "graph/operation.h"

#include <stdlib.h>

static lyap_node square(struct lyap_graph *graph, lyap_node a)
{
    return lyap_graph_unary(graph, LYAP_OP_SQUARE, a);
}

static lyap_node negated(struct lyap_graph *graph, lyap_node a)
{
    return lyap_graph_unary(graph, LYAP_OP_NEG, a);
}

static lyap_node one_minus(struct lyap_graph *graph, lyap_node a)
{
    return lyap_graph_sub(graph, lyap_graph_scalar(graph, 1), a);
}

/* Each rule takes the adjoint `seed` of y = op(x), and gives that of x. */
static lyap_node through_unary(struct lyap_graph *graph, enum lyap_op op, lyap_node x, lyap_node y,
                               lyap_node seed)
{
    switch (op) {
    case LYAP_OP_NEG:
        return negated(graph, seed);
    case LYAP_OP_ABS:
        return lyap_graph_mul(graph, seed, lyap_graph_unary(graph, LYAP_OP_SIGN, x));
    case LYAP_OP_SQUARE:
        return lyap_graph_mul(graph, lyap_graph_scale(graph, seed, 2), x);
    case LYAP_OP_SQRT:
        return lyap_graph_div(graph, lyap_graph_scale(graph, seed, 0.5), y);
    case LYAP_OP_EXP:
        return lyap_graph_mul(graph, seed, y);
    case LYAP_OP_LOG:
        return lyap_graph_div(graph, seed, x);
    case LYAP_OP_SIN:
        return lyap_graph_mul(graph, seed, lyap_graph_unary(graph, LYAP_OP_COS, x));
    case LYAP_OP_COS:
        return lyap_graph_mul(graph, negated(graph, seed), lyap_graph_unary(graph, LYAP_OP_SIN, x));
    case LYAP_OP_TAN:
        return lyap_graph_mul(graph, seed, lyap_graph_shift(graph, square(graph, y), 1));
    case LYAP_OP_ASIN:
    case LYAP_OP_ACOS: {
        lyap_node root = lyap_graph_unary(graph, LYAP_OP_SQRT, one_minus(graph, square(graph, x)));
        return lyap_graph_div(graph, op == LYAP_OP_ASIN ? seed : negated(graph, seed), root);
    }
    case LYAP_OP_ATAN:
        return lyap_graph_div(graph, seed, lyap_graph_shift(graph, square(graph, x), 1));
    case LYAP_OP_TANH:
        return lyap_graph_mul(graph, seed, one_minus(graph, square(graph, y)));
    case LYAP_OP_SIGMOID:
        return lyap_graph_mul(graph, seed, lyap_graph_mul(graph, y, one_minus(graph, y)));
    case LYAP_OP_SOFTPLUS:
        return lyap_graph_mul(graph, seed, lyap_graph_unary(graph, LYAP_OP_SIGMOID, x));
    default:
        return LYAP_NO_NODE;
    }
}

/* d y / d (first or second operand), for the binary operations that need more than a product. */
static lyap_node binary_slope(struct lyap_graph *graph, const struct lyap_graph_node *node,
                              lyap_node y, bool first)
{
    lyap_node a = node->a, b = node->b;
    if (node->op == LYAP_OP_POW && !first)
        return lyap_graph_mul(graph, y, lyap_graph_unary(graph, LYAP_OP_LOG, a));
    if (node->op == LYAP_OP_POW) {
        /* Lowering an exponent of 0 too would make the slope of x^0 at 0 not a number. */
        lyap_node drop =
            lyap_graph_unary(graph, LYAP_OP_STEP, lyap_graph_unary(graph, LYAP_OP_ABS, b));
        lyap_node lower = lyap_graph_binary(graph, LYAP_OP_POW, a, lyap_graph_sub(graph, b, drop));
        return lyap_graph_mul(graph, b, lower);
    }
    if (node->op == LYAP_OP_ATAN2) {
        lyap_node a_squared = square(graph, a);
        lyap_node radius_squared = lyap_graph_add(graph, a_squared, square(graph, b));
        return lyap_graph_div(graph, first ? b : negated(graph, a), radius_squared);
    }
    lyap_node lead =
        node->op == LYAP_OP_MAX ? lyap_graph_sub(graph, a, b) : lyap_graph_sub(graph, b, a);
    lyap_node first_wins = lyap_graph_unary(graph, LYAP_OP_STEP, lead);
    return first ? first_wins : one_minus(graph, first_wins);
}

static lyap_node through_binary(struct lyap_graph *graph, const struct lyap_graph_node *node,
                                lyap_node y, bool first, lyap_node seed)
{
    switch (node->op) {
    case LYAP_OP_ADD:
        return seed;
    case LYAP_OP_SUB:
        return first ? seed : negated(graph, seed);
    case LYAP_OP_MUL:
    case LYAP_OP_GATE:
        return lyap_graph_mul(graph, seed, first ? node->b : node->a);
    case LYAP_OP_DIV: {
        lyap_node quotient = lyap_graph_div(graph, seed, node->b);
        return first ? quotient : negated(graph, lyap_graph_mul(graph, quotient, y));
    }
    default:
        return lyap_graph_mul(graph, seed, binary_slope(graph, node, y, first));
    }
}

static lyap_node through_matmul(struct lyap_graph *graph, const struct lyap_graph_node *node,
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

/* The adjoint of one operand of y, not yet summed over the copies that repetition made. */
static lyap_node through(struct lyap_graph *graph, lyap_node y, bool first, lyap_node seed)
{
    struct lyap_graph_node node = lyap_graph_at(graph, y), a = lyap_graph_at(graph, node.a);
    switch (node.op) {
    case LYAP_OP_MATMUL:
        return through_matmul(graph, &node, first, seed);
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
        return node.b == LYAP_NO_NODE ? through_unary(graph, node.op, node.a, y, seed)
                                      : through_binary(graph, &node, y, first, seed);
    }
}

/* The same behind a GATE, where a seed of 0 must stay 0 whatever the operation's slope. */
static lyap_node through_gated(struct lyap_graph *graph, lyap_node y, bool first, lyap_node seed)
{
    if (!lyap_operation(lyap_graph_at(graph, y).op)->single)
        return through(graph, y, first, seed);
    lyap_node slope = through(graph, y, first, lyap_graph_scalar(graph, 1));
    return slope == LYAP_NO_NODE ? slope : lyap_graph_binary(graph, LYAP_OP_GATE, seed, slope);
}

/* One flag for each node: whether it is a GATE that `output` needs, or feeds one. */
static bool *find_gated(const struct lyap_graph *graph, lyap_node output)
{
    bool *needed = lyap_graph_needed(graph, 1, &output);
    lyap_node *gates = lyap_alloc((size_t)output + 1, sizeof *gates);
    size_t count = 0;
    for (lyap_node k = 0; k <= output; k++)
        if (needed[k] && lyap_graph_at(graph, k).op == LYAP_OP_GATE)
            gates[count++] = k;
    bool *gated = lyap_graph_needed(graph, count, gates);
    free(needed), free(gates);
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
                           (gated[y] ? through_gated : through)(graph, y, !k, adjoint[y]));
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
