/* Operators that run along axes: sums, extremes, softmax and normalisations. */
#include "design/onnx/operator.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

/* Combines the halves of a row, until `count` columns are left. */
static lyap_node fold(struct lyap_graph *g, enum lyap_op op, lyap_node row, size_t count)
{
    for (size_t width; (width = lyap_graph_width(g, row)) > count;) {
        size_t half = width / count / 2 * count;
        lyap_node paired = lyap_graph_binary(g, op, lyap_graph_columns(g, row, 0, half),
                                             lyap_graph_columns(g, row, half, half));
        row = width == 2 * half
                  ? paired
                  : lyap_graph_concat(g, paired, lyap_graph_columns(g, row, 2 * half, count));
    }
    return row;
}

int onnx_reduce(const struct onnx_step *step, enum lyap_op op, struct onnx_value *value,
                const bool *chosen)
{
    struct onnx_value x = *value;
    for (size_t k = 0; k < x.rank; k++)
        value->size[k] = chosen[k] ? 1 : x.size[k];
    if (op == LYAP_OP_ADD) {
        size_t *index = onnx_spread_index(value, &x);
        value->node = lyap_graph_scatter(step->graph, x.node, onnx_count(value), index);
        free(index);
        return 0;
    }
    struct onnx_list chosen_first = {0};
    for (size_t k = 0; k < 2 * x.rank; k++)
        if (chosen[k % x.rank] == (k < x.rank))
            chosen_first.entry[chosen_first.count++] = (double)(k % x.rank);
    if (onnx_permute(step, &chosen_first, &x))
        return -1;
    value->node = fold(step->graph, op, x.node, onnx_count(value));
    return 0;
}

static int average(const struct onnx_step *step, struct onnx_value *value, const bool *chosen)
{
    double before = (double)onnx_count(value);
    int status = onnx_reduce(step, LYAP_OP_ADD, value, chosen);
    value->node = lyap_graph_scale(step->graph, value->node, (double)onnx_count(value) / before);
    return status;
}

/* The sum of `op` of each element. */
static int total_of(const struct onnx_step *step, enum lyap_op op, struct onnx_value *value,
                    const bool *chosen)
{
    value->node = lyap_graph_unary(step->graph, op, value->node);
    return onnx_reduce(step, LYAP_OP_ADD, value, chosen);
}

/* Lowers `value` by its greatest element, `top`, so that no exponential overflows in `sum`. */
static int sum_exponentials(const struct onnx_step *step, struct onnx_value *value,
                            const bool *chosen, struct onnx_value *top, struct onnx_value *sum)
{
    *top = *value;
    if (onnx_reduce(step, LYAP_OP_MAX, top, chosen) || onnx_combine(step, LYAP_OP_SUB, value, top))
        return -1;
    *sum = *value;
    return total_of(step, LYAP_OP_EXP, sum, chosen);
}

static int log_sum_exp(const struct onnx_step *step, struct onnx_value *value, const bool *chosen)
{
    struct onnx_value lowered = *value, top;
    if (sum_exponentials(step, &lowered, chosen, &top, value))
        return -1;
    value->node = lyap_graph_unary(step->graph, LYAP_OP_LOG, value->node);
    return onnx_combine(step, LYAP_OP_ADD, value, &top);
}

/* The step's operation stands for its kind of reduction, as in the table below. */
static int reduce_along(const struct onnx_step *step, struct onnx_value *value, const bool *chosen)
{
    switch (step->op) {
    case LYAP_OP_DIV:
        return average(step, value, chosen);
    case LYAP_OP_LOG:
        return log_sum_exp(step, value, chosen);
    case LYAP_OP_ABS:
    case LYAP_OP_SQUARE:
        return total_of(step, step->op, value, chosen);
    case LYAP_OP_SQRT:
        if (total_of(step, LYAP_OP_SQUARE, value, chosen))
            return -1;
        value->node = lyap_graph_unary(step->graph, LYAP_OP_SQRT, value->node);
        return 0;
    default:
        return onnx_reduce(step, step->op, value, chosen);
    }
}

static void drop_axes(const struct onnx_step *step, struct onnx_value *value, const bool *chosen)
{
    size_t rank = value->rank;
    value->rank = 0;
    for (size_t k = 0; k < rank; k++)
        if (!chosen[k] || onnx_number(step, "keepdims", 1) != 0)
            value->size[value->rank++] = value->size[k];
}

static int reduce(const struct onnx_step *step, struct onnx_value *out)
{
    struct onnx_list axes;
    bool chosen[ONNX_MAX_RANK] = {0};
    if (onnx_list(step, "axes", 1, &axes) || onnx_axes(step, &axes, out->rank, chosen))
        return -1;
    if (!axes.count && onnx_number(step, "noop_with_empty_axes", 0) == 0)
        memset(chosen, true, sizeof chosen);
    if (reduce_along(step, out, chosen))
        return -1;
    drop_axes(step, out, chosen);
    return 0;
}

static int global_pool(const struct onnx_step *step, struct onnx_value *out)
{
    bool chosen[ONNX_MAX_RANK] = {0};
    memset(chosen + 2, true, sizeof chosen - 2);
    return reduce_along(step, out, chosen);
}

/* The one that the attribute `axis` names, with all that follow it if `onwards`. */
static int choose_axes(const struct onnx_step *step, double fallback, bool onwards, bool *chosen,
                       size_t *axis)
{
    size_t rank = step->in[0]->rank;
    if (onnx_axis(step, onnx_number(step, "axis", fallback), rank, axis))
        return -1;
    memset(chosen + *axis, true, onwards ? rank - *axis : 1);
    return 0;
}

/* The least place, once all but those of the extreme are moved past the end; or the greatest. */
static int place_of_extreme(const struct onnx_step *step, struct onnx_value *out)
{
    struct lyap_graph *g = step->graph;
    bool chosen[ONNX_MAX_RANK] = {0}, last = onnx_number(step, "select_last_index", 0) != 0;
    struct onnx_value extreme = *out, places = *out;
    size_t axis;
    if (choose_axes(step, 0, false, chosen, &axis) ||
        onnx_reduce(step, step->op, &extreme, chosen) ||
        onnx_combine(step, LYAP_OP_SUB, out, &extreme))
        return -1;
    size_t size = out->size[axis];
    double *numbers = lyap_doubles(size);
    for (size_t k = 0; k < size; k++)
        numbers[k] = (double)k;
    for (size_t k = 0; k < places.rank; k++)
        places.size[k] = k == axis ? size : 1;
    onnx_set_constant(g, &places, numbers);
    free(numbers);
    lyap_node others =
        lyap_graph_unary(g, LYAP_OP_STEP, lyap_graph_unary(g, LYAP_OP_ABS, out->node));
    out->node = lyap_graph_scale(g, others, last ? -(double)size : (double)size);
    out->whole = true;
    if (onnx_combine(step, LYAP_OP_ADD, out, &places) ||
        onnx_reduce(step, last ? LYAP_OP_MAX : LYAP_OP_MIN, out, chosen))
        return -1;
    drop_axes(step, out, chosen);
    return 0;
}

/* Before operator set 13 it ran over all the axes from the one named. */
static int softmax(const struct onnx_step *step, struct onnx_value *out)
{
    bool chosen[ONNX_MAX_RANK] = {0}, is_old = step->operator_set < 13;
    struct onnx_value top, sum;
    if (choose_axes(step, is_old ? 1 : -1, is_old, chosen, &(size_t){0}) ||
        sum_exponentials(step, out, chosen, &top, &sum))
        return -1;
    struct onnx_value *changed = step->op == LYAP_OP_LOG ? &sum : out;
    changed->node = lyap_graph_unary(step->graph, step->op, changed->node);
    return onnx_combine(step, step->op == LYAP_OP_LOG ? LYAP_OP_SUB : LYAP_OP_DIV, out, &sum);
}

/* out / sqrt(variance + epsilon), then the gain, and the bias unless it is NULL. */
static int standardise(const struct onnx_step *step, struct onnx_value *out,
                       struct onnx_value variance, const struct onnx_value *gain,
                       const struct onnx_value *bias)
{
    struct lyap_graph *g = step->graph;
    if (step->output)
        return lyap_fail(step->error, "it is in training mode; call eval() before exporting");
    variance.node = lyap_graph_shift(g, variance.node, onnx_number(step, "epsilon", 1e-5));
    variance.node = lyap_graph_unary(g, LYAP_OP_SQRT, variance.node);
    if (onnx_combine(step, LYAP_OP_DIV, out, &variance) ||
        onnx_combine(step, LYAP_OP_MUL, out, gain))
        return -1;
    return bias ? onnx_combine(step, LYAP_OP_ADD, out, bias) : 0;
}

/* RMSNormalization is the same with no centring. */
static int layer_norm(const struct onnx_step *step, struct onnx_value *out)
{
    bool chosen[ONNX_MAX_RANK] = {0};
    struct onnx_value mean = *out;
    if (choose_axes(step, -1, true, chosen, &(size_t){0}))
        return -1;
    if (step->op == LYAP_OP_SUB &&
        (average(step, &mean, chosen) || onnx_combine(step, LYAP_OP_SUB, out, &mean)))
        return -1;
    struct onnx_value variance = *out;
    variance.node = lyap_graph_unary(step->graph, LYAP_OP_SQUARE, out->node);
    return average(step, &variance, chosen)
               ? -1
               : standardise(step, out, variance, step->in[1], step->in[2]);
}

/* Its operands after the data are the gain, bias, mean and variance of each channel. */
static int batch_norm(const struct onnx_step *step, struct onnx_value *out)
{
    /* Before operator set 14, only the further outputs tell of training. */
    bool updates = step->proto->n_output > 1 && *step->proto->output[1];
    if (out->rank < 2 || updates || onnx_number(step, "training_mode", 0) != 0)
        return lyap_fail(step->error, "it is supported on a batch, and after eval() only");
    struct onnx_value given[4];
    for (size_t k = 0; k < LYAP_COUNT(given); k++) {
        given[k] = (struct onnx_value){step->in[k + 1]->node, .rank = out->rank - 1};
        for (size_t axis = 0; axis < given[k].rank; axis++)
            given[k].size[axis] = axis ? 1 : onnx_count(step->in[k + 1]);
    }
    return onnx_combine(step, LYAP_OP_SUB, out, &given[2])
               ? -1
               : standardise(step, out, given[3], &given[0], &given[1]);
}

const struct onnx_operator onnx_reductions[] = {
    {"ArgMax", place_of_extreme, 1, LYAP_OP_MAX},
    {"ArgMin", place_of_extreme, 1, LYAP_OP_MIN},
    {"BatchNormalization", batch_norm, .needs = 5},
    {"GlobalAveragePool", global_pool, 1, LYAP_OP_DIV},
    {"GlobalMaxPool", global_pool, 1, LYAP_OP_MAX},
    {"LayerNormalization", layer_norm, 2, LYAP_OP_SUB},
    {"LogSoftmax", softmax, 1, LYAP_OP_LOG},
    {"ReduceL1", reduce, 1, LYAP_OP_ABS},
    {"ReduceL2", reduce, 1, LYAP_OP_SQRT},
    {"ReduceLogSumExp", reduce, 1, LYAP_OP_LOG},
    {"ReduceMax", reduce, 1, LYAP_OP_MAX},
    {"ReduceMean", reduce, 1, LYAP_OP_DIV},
    {"ReduceMin", reduce, 1, LYAP_OP_MIN},
    {"ReduceProd", reduce, 1, LYAP_OP_MUL},
    {"ReduceSum", reduce, 1, LYAP_OP_ADD},
    {"ReduceSumSquare", reduce, 1, LYAP_OP_SQUARE},
    {"RMSNormalization", layer_norm, .needs = 2},
    {"Softmax", softmax, 1, LYAP_OP_EXP},
    {0},
};
