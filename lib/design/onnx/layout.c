/* Operators that make constants, change shapes, or join and transpose. */
#include "design/onnx/operator.h"

#include "base/memory.h"

#include <math.h>
#include <stdlib.h>

static int same(const struct onnx_step *step, struct onnx_value *out)
{
    (void)out;
    return step->output ? lyap_fail(step->error, "only its first output is supported") : 0;
}

static bool is_zero(const struct onnx_step *step, size_t operand)
{
    const double *known = step->in[operand] ? onnx_known(step->graph, step->in[operand]) : NULL;
    return known && *known == 0;
}

/* Its operands are the data, the share to drop, and whether it is in training mode. */
static int dropout(const struct onnx_step *step, struct onnx_value *out)
{
    if (step->in[2] && !is_zero(step, 2) && !is_zero(step, 1))
        return lyap_fail(step->error, "it is in training mode, and so drops at random; call "
                                      "eval() before exporting");
    return same(step, out);
}

static int constant(const struct onnx_step *step, struct onnx_value *out)
{
    const Onnx__AttributeProto *given = step->proto->n_attribute ? step->proto->attribute[0] : NULL;
    if (given && given->t)
        return onnx_read_tensor(step->graph, step->path, given->t, out, step->error);
    if (!given || !(given->has_f || given->has_i || given->n_floats || given->n_ints))
        return lyap_fail(step->error, "its value is not numbers");
    size_t count = given->n_floats ? given->n_floats : given->n_ints;
    *out = (struct onnx_value){
        .rank = count > 0, .size = {count}, .whole = !given->has_f && !given->n_floats};
    if (onnx_check_size(out, step->error))
        return -1;
    double *numbers = lyap_doubles(count + 1);
    numbers[0] = given->has_f ? given->f : (double)given->i;
    for (size_t k = 0; k < count; k++)
        numbers[k] = given->n_floats ? given->floats[k] : (double)given->ints[k];
    onnx_set_constant(step->graph, out, numbers);
    free(numbers);
    return 0;
}

static int range(const struct onnx_step *step, struct onnx_value *out)
{
    const double *given[3];
    for (size_t k = 0; k < LYAP_COUNT(given); k++)
        if (!(given[k] = onnx_known(step->graph, step->in[k])))
            return lyap_fail(step->error, "its ends and its step must be constant");
    double count = fmax(ceil((*given[1] - *given[0]) / *given[2]), 0);
    out->rank = 1;
    out->size[0] = (size_t)fmin(count, ONNX_MAX_ELEMENTS + 1);
    if (onnx_check_size(out, step->error))
        return -1;
    double *numbers = lyap_doubles(out->size[0]);
    for (size_t k = 0; k < out->size[0]; k++)
        numbers[k] = *given[0] + (double)k * *given[2];
    onnx_set_constant(step->graph, out, numbers);
    free(numbers);
    return 0;
}

static int size_of(const struct onnx_step *step, struct onnx_value *out)
{
    *out =
        (struct onnx_value){lyap_graph_scalar(step->graph, (double)onnx_count(out)), .whole = true};
    return 0;
}

static int shape_of(const struct onnx_step *step, struct onnx_value *out)
{
    const struct onnx_value *x = step->in[0];
    double sizes[ONNX_MAX_RANK];
    double start = onnx_from_end(onnx_number(step, "start", 0), x->rank);
    double end = onnx_from_end(onnx_number(step, "end", ONNX_MAX_RANK), x->rank);
    *out = (struct onnx_value){.rank = 1, .whole = true};
    for (size_t k = 0; k < x->rank; k++)
        if ((double)k >= start && (double)k < end)
            sizes[out->size[0]++] = (double)x->size[k];
    onnx_set_constant(step->graph, out, sizes);
    return 0;
}

/* Negative entries become 1, and `free_axis` the last of them. */
static int read_shape(const struct onnx_step *step, size_t operand, struct onnx_value *shape,
                      size_t *free_axis)
{
    struct onnx_list list;
    if (onnx_list(step, "shape", operand, &list))
        return -1;
    shape->rank = list.count;
    for (size_t k = 0; k < list.count && k < ONNX_MAX_RANK; k++) {
        shape->size[k] =
            list.entry[k] >= 0 ? (size_t)fmin(list.entry[k], ONNX_MAX_ELEMENTS + 1) : 1;
        *free_axis = list.entry[k] < 0 ? k : *free_axis;
    }
    return onnx_check_size(shape, step->error);
}

static int reshape(const struct onnx_step *step, struct onnx_value *out)
{
    const struct onnx_value *x = step->in[0];
    size_t free_axis = ONNX_MAX_RANK;
    if (read_shape(step, 1, out, &free_axis))
        return -1;
    for (size_t k = 0; k < out->rank && k < x->rank; k++)
        out->size[k] = out->size[k] ? out->size[k] : x->size[k];
    if (free_axis < out->rank && onnx_count(out))
        out->size[free_axis] = onnx_count(x) / onnx_count(out);
    if (onnx_count(out) != onnx_count(x))
        return lyap_fail(step->error,
                         "the new shape does not hold %zu elements; export the network "
                         "with a batch of one",
                         onnx_count(x));
    return 0;
}

static int expand(const struct onnx_step *step, struct onnx_value *out)
{
    if (read_shape(step, 1, out, &(size_t){0}) || onnx_widen(step, step->in[0], out))
        return -1;
    out->node = onnx_spread(step->graph, step->in[0], out);
    return 0;
}

static int constant_of_shape(const struct onnx_step *step, struct onnx_value *out)
{
    const Onnx__AttributeProto *given = onnx_attribute(step, "value");
    struct onnx_value fill = {.node = lyap_graph_scalar(step->graph, 0)};
    if (given && given->t &&
        onnx_read_tensor(step->graph, step->path, given->t, &fill, step->error))
        return -1;
    if (read_shape(step, 0, out, &(size_t){0}) || onnx_widen(step, &fill, out))
        return -1;
    out->node = onnx_spread(step->graph, &fill, out);
    out->whole = fill.whole;
    return 0;
}

static int flatten(const struct onnx_step *step, struct onnx_value *out)
{
    const struct onnx_value *x = step->in[0];
    size_t axis;
    if (onnx_axis(step, onnx_from_end(onnx_number(step, "axis", 1), x->rank), x->rank + 1, &axis))
        return -1;
    out->rank = 2;
    out->size[0] = onnx_span(x, 0, axis);
    out->size[1] = onnx_span(x, axis, x->rank);
    return 0;
}

static int squeeze(const struct onnx_step *step, struct onnx_value *out)
{
    const struct onnx_value *x = step->in[0];
    struct onnx_list axes;
    bool chosen[ONNX_MAX_RANK] = {0};
    if (onnx_list(step, "axes", 1, &axes) || onnx_axes(step, &axes, x->rank, chosen))
        return -1;
    out->rank = 0;
    for (size_t k = 0; k < x->rank; k++)
        if (x->size[k] != 1 || (axes.count && !chosen[k]))
            out->size[out->rank++] = x->size[k];
    return 0;
}

static int unsqueeze(const struct onnx_step *step, struct onnx_value *out)
{
    struct onnx_list axes;
    bool chosen[ONNX_MAX_RANK] = {0};
    if (onnx_list(step, "axes", 1, &axes))
        return -1;
    out->rank += axes.count;
    if (out->rank > ONNX_MAX_RANK)
        return onnx_check_size(out, step->error);
    if (onnx_axes(step, &axes, out->rank, chosen))
        return -1;
    for (size_t k = 0, next = 0; k < out->rank; k++)
        out->size[k] = chosen[k] ? 1 : step->in[0]->size[next++];
    return 0;
}

/* In pairs, so that each number is copied only a few times. */
lyap_node onnx_join(struct lyap_graph *graph, size_t count, lyap_node *rows)
{
    for (size_t apart = 1; apart < count; apart *= 2)
        for (size_t k = 0; k + apart < count; k += 2 * apart)
            rows[k] = lyap_graph_concat(graph, rows[k], rows[k + apart]);
    return rows[0];
}

static int append(const struct onnx_step *step, struct onnx_value *out,
                  const struct onnx_value *next, size_t axis)
{
    size_t first = onnx_count(out), outer = onnx_span(out, 0, axis);
    for (size_t k = 0; k < out->rank; k++)
        if (next->rank != out->rank || (k != axis && next->size[k] != out->size[k]))
            return lyap_fail(step->error, "its operands' shapes differ");
    out->size[axis] += next->size[axis];
    if (onnx_check_size(out, step->error))
        return -1;
    if (!first || !onnx_count(next)) {
        out->node = first ? out->node : next->node;
        return 0;
    }
    size_t total = onnx_count(out), run = total / outer, left = first / outer;
    size_t *index = lyap_alloc(total, sizeof *index);
    for (size_t i = 0; i < total; i++)
        index[i] = i % run < left ? i / run * left + i % run
                                  : first + i / run * (run - left) + i % run - left;
    out->node = lyap_graph_gather(
        step->graph, lyap_graph_concat(step->graph, out->node, next->node), total, index);
    free(index);
    return 0;
}

static int concat(const struct onnx_step *step, struct onnx_value *out)
{
    size_t axis;
    int status = onnx_axis(step, onnx_number(step, "axis", 0), out->rank, &axis);
    for (size_t k = 1; k < step->operands && !status; k++)
        status = step->in[k] ? append(step, out, step->in[k], axis) : 0;
    return status;
}

int onnx_permute(const struct onnx_step *step, const struct onnx_list *order,
                 struct onnx_value *value)
{
    const struct onnx_value x = *value;
    size_t count = onnx_count(&x), inner = 1;
    if (order->count != x.rank || onnx_axes(step, order, x.rank, (bool[ONNX_MAX_RANK]){0}))
        return lyap_fail(step->error, "it does not name each axis of its operand once");
    size_t *index = lyap_alloc(count, sizeof *index);
    for (size_t k = x.rank, axis; k--; inner *= value->size[k]) {
        onnx_axis(step, order->entry[k], x.rank, &axis);
        size_t stride = onnx_span(&x, axis + 1, x.rank);
        value->size[k] = x.size[axis];
        for (size_t i = 0; i < count; i++)
            index[i] += i / inner % value->size[k] * stride;
    }
    value->node = lyap_graph_gather(step->graph, x.node, count, index);
    free(index);
    return 0;
}

static int transpose(const struct onnx_step *step, struct onnx_value *out)
{
    struct onnx_list order;
    if (onnx_list(step, "perm", 1, &order))
        return -1;
    for (bool reversed = !order.count; reversed && order.count < out->rank; order.count++)
        order.entry[order.count] = (double)(out->rank - 1 - order.count);
    return onnx_permute(step, &order, out);
}

const struct onnx_operator onnx_layout[] = {
    {"Concat", concat, .needs = 0},
    {"Constant", constant, .needs = 0},
    {"ConstantOfShape", constant_of_shape, .needs = 0},
    {"Dropout", dropout, .needs = 1},
    {"Expand", expand, .needs = 1},
    {"Flatten", flatten, .needs = 1},
    {"Identity", same, .needs = 1},
    {"Range", range, .needs = 3},
    {"Reshape", reshape, .needs = 1},
    {"Shape", shape_of, .needs = 1},
    {"Size", size_of, .needs = 1},
    {"Squeeze", squeeze, .needs = 1},
    {"Transpose", transpose, .needs = 1},
    {"Unsqueeze", unsqueeze, .needs = 1},
    {0},
};
