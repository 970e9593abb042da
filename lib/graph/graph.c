/* The builders: shapes, and the identities that spare a node. */
#include "graph/graph.h"

#include "base/memory.h"
#include "graph/operation.h"

#include <assert.h>
#include <stdlib.h>

static struct lyap_graph_node shaped(enum lyap_op op, size_t rows, size_t columns, lyap_node a,
                                     lyap_node b)
{
    return (struct lyap_graph_node){.op = op, .rows = rows, .columns = columns, .a = a, .b = b};
}

static bool has_shape(const struct lyap_graph_node *node, size_t rows, size_t columns)
{
    return node->rows == rows && node->columns == columns;
}

static size_t common_size(size_t a, size_t b)
{
    assert(a == b || a == 1 || b == 1);
    return a == 1 ? b : a;
}

static bool is_all(const struct lyap_graph *graph, lyap_node a, double value)
{
    struct lyap_graph_node node = lyap_graph_at(graph, a);
    if (node.op == LYAP_OP_BROADCAST)
        node = lyap_graph_at(graph, node.a);
    for (size_t k = 0; node.values && k < node.rows * node.columns; k++)
        if (node.values[k] != value)
            return false;
    return node.values != NULL;
}

lyap_node lyap_graph_input(struct lyap_graph *graph, size_t rows, size_t columns)
{
    return lyap_graph_store(graph,
                            shaped(LYAP_OP_INPUT, rows, columns, LYAP_NO_NODE, LYAP_NO_NODE));
}

lyap_node lyap_graph_scalar(struct lyap_graph *graph, double value)
{
    return lyap_graph_constant(graph, 1, 1, &value);
}

lyap_node lyap_graph_unary(struct lyap_graph *graph, enum lyap_op op, lyap_node a)
{
    assert(lyap_operation(op)->single && lyap_operation(op)->operands == 1);
    struct lyap_graph_node x = lyap_graph_at(graph, a);
    if (op == LYAP_OP_NEG && x.op == LYAP_OP_NEG)
        return x.a;
    return lyap_graph_store(graph, shaped(op, x.rows, x.columns, a, LYAP_NO_NODE));
}

/* The operation's result without it, up to repetition, or LYAP_NO_NODE. */
static lyap_node identity(struct lyap_graph *graph, enum lyap_op op, lyap_node a, lyap_node b)
{
    if ((op == LYAP_OP_ADD || op == LYAP_OP_SUB) && is_all(graph, b, 0))
        return a;
    if ((op == LYAP_OP_MUL || op == LYAP_OP_DIV || op == LYAP_OP_POW) && is_all(graph, b, 1))
        return a;
    if ((op == LYAP_OP_ADD && is_all(graph, a, 0)) || (op == LYAP_OP_MUL && is_all(graph, a, 1)))
        return b;
    if (op == LYAP_OP_GATE && (is_all(graph, a, 1) || is_all(graph, b, 1)))
        return is_all(graph, a, 1) ? b : a;
    if (op == LYAP_OP_POW && is_all(graph, b, 2))
        return lyap_graph_unary(graph, LYAP_OP_SQUARE, a);
    return LYAP_NO_NODE;
}

/* Binary operations repeat their operands by themselves. */
static lyap_node unbroadcast(const struct lyap_graph *graph, lyap_node a)
{
    struct lyap_graph_node x = lyap_graph_at(graph, a);
    return x.op == LYAP_OP_BROADCAST ? x.a : a;
}

lyap_node lyap_graph_binary(struct lyap_graph *graph, enum lyap_op op, lyap_node a, lyap_node b)
{
    assert(lyap_operation(op)->single && lyap_operation(op)->operands == 2);
    struct lyap_graph_node x = lyap_graph_at(graph, a), y = lyap_graph_at(graph, b);
    size_t rows = common_size(x.rows, y.rows), columns = common_size(x.columns, y.columns);
    lyap_node result = identity(graph, op, a, b);
    if (result == LYAP_NO_NODE) {
        a = unbroadcast(graph, a);
        b = unbroadcast(graph, b);
        x = lyap_graph_at(graph, a);
        y = lyap_graph_at(graph, b);
        result = lyap_graph_store(graph, shaped(op, common_size(x.rows, y.rows),
                                                common_size(x.columns, y.columns), a, b));
    }
    return lyap_graph_broadcast(graph, result, rows, columns);
}

lyap_node lyap_graph_matmul(struct lyap_graph *graph, lyap_node a, bool transpose_a, lyap_node b,
                            bool transpose_b)
{
    struct lyap_graph_node x = lyap_graph_at(graph, a), y = lyap_graph_at(graph, b);
    assert((transpose_a ? x.rows : x.columns) == (transpose_b ? y.columns : y.rows));
    struct lyap_graph_node node = shaped(LYAP_OP_MATMUL, transpose_a ? x.columns : x.rows,
                                         transpose_b ? y.rows : y.columns, a, b);
    node.transpose_a = transpose_a;
    node.transpose_b = transpose_b;
    return lyap_graph_store(graph, node);
}

lyap_node lyap_graph_sum(struct lyap_graph *graph, lyap_node a, size_t rows, size_t columns)
{
    struct lyap_graph_node x = lyap_graph_at(graph, a);
    assert((rows == x.rows || rows == 1) && (columns == x.columns || columns == 1));
    if (has_shape(&x, rows, columns))
        return a;
    return lyap_graph_store(graph, shaped(LYAP_OP_SUM, rows, columns, a, LYAP_NO_NODE));
}

lyap_node lyap_graph_broadcast(struct lyap_graph *graph, lyap_node a, size_t rows, size_t columns)
{
    struct lyap_graph_node x = lyap_graph_at(graph, a);
    assert((rows == x.rows || x.rows == 1) && (columns == x.columns || x.columns == 1));
    if (has_shape(&x, rows, columns))
        return a;
    return lyap_graph_store(
        graph, shaped(LYAP_OP_BROADCAST, rows, columns, unbroadcast(graph, a), LYAP_NO_NODE));
}

lyap_node lyap_graph_reshape(struct lyap_graph *graph, lyap_node a, size_t rows, size_t columns)
{
    struct lyap_graph_node x = lyap_graph_at(graph, a);
    assert(rows * columns == x.rows * x.columns);
    if (x.op == LYAP_OP_RESHAPE) {
        a = x.a;
        x = lyap_graph_at(graph, a);
    }
    if (has_shape(&x, rows, columns))
        return a;
    return lyap_graph_store(graph, shaped(LYAP_OP_RESHAPE, rows, columns, a, LYAP_NO_NODE));
}

lyap_node lyap_graph_transpose(struct lyap_graph *graph, lyap_node a)
{
    struct lyap_graph_node x = lyap_graph_at(graph, a);
    if (x.op == LYAP_OP_TRANSPOSE)
        return x.a;
    if (x.rows == 1 || x.columns == 1)
        return lyap_graph_reshape(graph, a, x.columns, x.rows);
    return lyap_graph_store(graph, shaped(LYAP_OP_TRANSPOSE, x.columns, x.rows, a, LYAP_NO_NODE));
}

static bool takes_all(size_t columns, size_t count, const size_t *index)
{
    bool all = count == columns;
    for (size_t k = 0; k < count; k++) {
        assert(index[k] < columns);
        all &= index[k] == k;
    }
    return all;
}

/* Moves a choice of columns from a GATHER or CONCAT to the operand that holds them all. */
static bool look_through(const struct lyap_graph *graph, lyap_node *a, size_t count, size_t *index)
{
    struct lyap_graph_node x = lyap_graph_at(graph, *a);
    if (x.op == LYAP_OP_GATHER) {
        for (size_t k = 0; k < count; k++)
            index[k] = x.index[index[k]];
        *a = x.a;
        return true;
    }
    if (x.op != LYAP_OP_CONCAT)
        return false;
    size_t left = lyap_graph_width(graph, x.a), on_left = 0;
    for (size_t k = 0; k < count; k++)
        on_left += index[k] < left;
    if (on_left > 0 && on_left < count)
        return false;
    for (size_t k = 0; k < count && !on_left; k++)
        index[k] -= left;
    *a = on_left ? x.a : x.b;
    return true;
}

lyap_node lyap_graph_gather(struct lyap_graph *graph, lyap_node a, size_t count,
                            const size_t *index)
{
    size_t rows = lyap_graph_rows(graph, a), *chosen = lyap_alloc(count, sizeof *chosen);
    for (size_t k = 0; k < count; k++)
        chosen[k] = index[k];
    while (!takes_all(lyap_graph_width(graph, a), count, chosen)) {
        if (look_through(graph, &a, count, chosen))
            continue;
        struct lyap_graph_node node =
            shaped(LYAP_OP_GATHER, lyap_graph_rows(graph, a), count, a, LYAP_NO_NODE);
        node.index = chosen;
        a = lyap_graph_store(graph, node);
        break;
    }
    free(chosen);
    return lyap_graph_broadcast(graph, a, rows, count);
}

lyap_node lyap_graph_columns(struct lyap_graph *graph, lyap_node a, size_t first, size_t count)
{
    size_t *index = lyap_alloc(count, sizeof *index);
    for (size_t k = 0; k < count; k++)
        index[k] = first + k;
    lyap_node result = lyap_graph_gather(graph, a, count, index);
    free(index);
    return result;
}

lyap_node lyap_graph_scatter(struct lyap_graph *graph, lyap_node a, size_t columns,
                             const size_t *index)
{
    struct lyap_graph_node x = lyap_graph_at(graph, a);
    if (takes_all(columns, x.columns, index))
        return a;
    struct lyap_graph_node node = shaped(LYAP_OP_SCATTER, x.rows, columns, a, LYAP_NO_NODE);
    node.index = index;
    return lyap_graph_store(graph, node);
}

lyap_node lyap_graph_concat(struct lyap_graph *graph, lyap_node a, lyap_node b)
{
    struct lyap_graph_node x = lyap_graph_at(graph, a), y = lyap_graph_at(graph, b);
    return lyap_graph_store(
        graph, shaped(LYAP_OP_CONCAT, common_size(x.rows, y.rows), x.columns + y.columns, a, b));
}

lyap_node lyap_graph_add(struct lyap_graph *graph, lyap_node a, lyap_node b)
{
    return lyap_graph_binary(graph, LYAP_OP_ADD, a, b);
}

lyap_node lyap_graph_sub(struct lyap_graph *graph, lyap_node a, lyap_node b)
{
    return lyap_graph_binary(graph, LYAP_OP_SUB, a, b);
}

lyap_node lyap_graph_mul(struct lyap_graph *graph, lyap_node a, lyap_node b)
{
    return lyap_graph_binary(graph, LYAP_OP_MUL, a, b);
}

lyap_node lyap_graph_div(struct lyap_graph *graph, lyap_node a, lyap_node b)
{
    return lyap_graph_binary(graph, LYAP_OP_DIV, a, b);
}

lyap_node lyap_graph_scale(struct lyap_graph *graph, lyap_node a, double factor)
{
    return lyap_graph_mul(graph, a, lyap_graph_scalar(graph, factor));
}

lyap_node lyap_graph_shift(struct lyap_graph *graph, lyap_node a, double offset)
{
    return lyap_graph_add(graph, a, lyap_graph_scalar(graph, offset));
}

lyap_node lyap_graph_zeros_like(struct lyap_graph *graph, lyap_node a)
{
    struct lyap_graph_node x = lyap_graph_at(graph, a);
    return lyap_graph_broadcast(graph, lyap_graph_scalar(graph, 0), x.rows, x.columns);
}

lyap_node lyap_graph_hinge(struct lyap_graph *graph, lyap_node a)
{
    return lyap_graph_binary(graph, LYAP_OP_MAX, a, lyap_graph_scalar(graph, 0));
}

lyap_node lyap_graph_row_dot(struct lyap_graph *graph, lyap_node a, lyap_node b)
{
    lyap_node product = lyap_graph_mul(graph, a, b);
    return lyap_graph_sum(graph, product, lyap_graph_rows(graph, product), 1);
}

lyap_node lyap_graph_mean(struct lyap_graph *graph, lyap_node a)
{
    struct lyap_graph_node x = lyap_graph_at(graph, a);
    return lyap_graph_scale(graph, lyap_graph_sum(graph, a, 1, 1),
                            1 / (double)(x.rows * x.columns));
}
