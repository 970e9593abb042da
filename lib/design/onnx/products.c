/* Products of matrices. */
#include "design/onnx/operator.h"

#include <string.h>

lyap_node onnx_weights(struct lyap_graph *graph, size_t outputs, size_t inputs,
                       const double *values)
{
    return lyap_graph_transpose(graph, lyap_graph_constant(graph, outputs, inputs, values));
}

/* The rows of a graph are samples, so each row of a tensor takes a product of its own. */
int onnx_times(const struct onnx_step *step, lyap_node *rows, lyap_node matrix)
{
    struct lyap_graph *g = step->graph;
    size_t inner = lyap_graph_rows(g, matrix), columns = lyap_graph_width(g, matrix);
    size_t count = lyap_graph_width(g, *rows) / inner;
    if (onnx_check_size(&(struct onnx_value){.rank = 2, .size = {count, columns}}, step->error) ||
        onnx_spend(step->spent, (double)count * (double)inner * (double)columns, step->error))
        return -1;
    if (lyap_graph_at(g, *rows).values) {
        lyap_node whole = lyap_graph_reshape(g, *rows, count, inner);
        whole = lyap_graph_matmul(g, whole, false, matrix, false);
        *rows = lyap_graph_reshape(g, whole, 1, count * columns);
        return 0;
    }
    if (count > ONNX_MAX_ROWS)
        return lyap_fail(step->error, "it multiplies more than %d rows", ONNX_MAX_ROWS);
    lyap_node part[ONNX_MAX_ROWS];
    for (size_t k = 0; k < count; k++)
        part[k] = lyap_graph_matmul(g, lyap_graph_columns(g, *rows, k * inner, inner), false,
                                    matrix, false);
    *rows = onnx_join(g, count, part);
    return 0;
}

static void insert_axis(struct onnx_value *value, size_t axis)
{
    memmove(value->size + axis + 1, value->size + axis, (value->rank++ - axis) * sizeof(size_t));
    value->size[axis] = 1;
}

static void remove_axis(struct onnx_value *value, size_t axis)
{
    memmove(value->size + axis, value->size + axis + 1, (--value->rank - axis) * sizeof(size_t));
}

static int swap_last_axes(const struct onnx_step *step, struct onnx_value *value)
{
    struct onnx_list order = {.count = value->rank};
    for (size_t k = 0; k < value->rank; k++)
        order.entry[k] = (double)(k + 2 == value->rank ? k + 1 : k + 1 == value->rank ? k - 1 : k);
    return onnx_permute(step, &order, value);
}

static bool is_weights(const struct onnx_step *step, const struct onnx_value *value)
{
    return onnx_known(step->graph, value) && onnx_span(value, 0, value->rank - 2) == 1;
}

static int by_weights(const struct onnx_step *step, struct onnx_value *a,
                      const struct onnx_value *b)
{
    size_t last = a->rank - 1;
    a->size[last] = b->size[last];
    return onnx_times(step, &a->node,
                      lyap_graph_reshape(step->graph, b->node, b->size[last - 1], b->size[last]));
}

/* a = a b, for stacks of matrices of one rank. */
static int multiply_stacks(const struct onnx_step *step, struct onnx_value *a, struct onnx_value b)
{
    size_t last = a->rank - 1;
    if (is_weights(step, &b))
        return by_weights(step, a, &b);
    if (is_weights(step, a)) {
        if (swap_last_axes(step, a) || swap_last_axes(step, &b) || by_weights(step, &b, a))
            return -1;
        *a = b;
        return swap_last_axes(step, a);
    }
    bool summed[ONNX_MAX_RANK] = {0};
    summed[last] = true;
    insert_axis(a, last + 1);
    insert_axis(&b, last - 1);
    if (onnx_combine(step, LYAP_OP_MUL, a, &b) || onnx_reduce(step, LYAP_OP_ADD, a, summed))
        return -1;
    remove_axis(a, last);
    return 0;
}

/* As NumPy's matmul: a vector is a row on the left and a column on the right. */
static int multiply(const struct onnx_step *step, struct onnx_value *a, struct onnx_value b)
{
    bool is_row = a->rank == 1, is_column = b.rank == 1;
    if (!a->rank || !b.rank || a->rank == ONNX_MAX_RANK || b.rank == ONNX_MAX_RANK)
        return lyap_fail(step->error, "its operands need 1 to %d dimensions", ONNX_MAX_RANK - 1);
    if (is_column)
        insert_axis(&b, 1);
    while (a->rank != b.rank)
        insert_axis(a->rank < b.rank ? a : &b, 0);
    size_t last = a->rank - 1;
    if (a->size[last] != b.size[last - 1])
        return lyap_fail(step->error, "it multiplies %zu columns by %zu rows", a->size[last],
                         b.size[last - 1]);
    if (multiply_stacks(step, a, b))
        return -1;
    if (is_column)
        remove_axis(a, last);
    if (is_row)
        remove_axis(a, last - 1);
    return 0;
}

static int matmul(const struct onnx_step *step, struct onnx_value *out)
{
    return multiply(step, out, *step->in[1]);
}

static int gemm(const struct onnx_step *step, struct onnx_value *out)
{
    const struct onnx_list swapped = {2, {1, 0}};
    struct onnx_value weights = *step->in[1];
    if ((onnx_number(step, "transA", 0) != 0 && onnx_permute(step, &swapped, out)) ||
        (onnx_number(step, "transB", 0) != 0 && onnx_permute(step, &swapped, &weights)) ||
        multiply(step, out, weights))
        return -1;
    out->node = lyap_graph_scale(step->graph, out->node, onnx_number(step, "alpha", 1));
    if (!step->in[2] || !onnx_count(step->in[2]))
        return 0;
    struct onnx_value bias = *step->in[2];
    bias.node = lyap_graph_scale(step->graph, bias.node, onnx_number(step, "beta", 1));
    return onnx_combine(step, LYAP_OP_ADD, out, &bias);
}

const struct onnx_operator onnx_products[] = {
    {"Gemm", gemm, .needs = 2},
    {"MatMul", matmul, .needs = 2},
    {0},
};
