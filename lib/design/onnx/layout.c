/* Operators that make constants, or move elements about. */
#include "design/onnx/operator.h"

#include "base/memory.h"
#include "base/number.h"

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

static double from_end(double index, size_t size)
{
    return index < 0 ? index + (double)size : index;
}

static int shape_of(const struct onnx_step *step, struct onnx_value *out)
{
    const struct onnx_value *x = step->in[0];
    double sizes[ONNX_MAX_RANK];
    double start = from_end(onnx_number(step, "start", 0), x->rank);
    double end = from_end(onnx_number(step, "end", ONNX_MAX_RANK), x->rank);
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

static size_t product(const struct onnx_value *value, size_t first, size_t end)
{
    size_t count = 1;
    for (size_t k = first; k < end; k++)
        count *= value->size[k];
    return count;
}

static int flatten(const struct onnx_step *step, struct onnx_value *out)
{
    const struct onnx_value *x = step->in[0];
    size_t axis;
    if (onnx_axis(step, from_end(onnx_number(step, "axis", 1), x->rank), x->rank + 1, &axis))
        return -1;
    out->rank = 2;
    out->size[0] = product(x, 0, axis);
    out->size[1] = product(x, axis, x->rank);
    return 0;
}

int onnx_axes(const struct onnx_step *step, const struct onnx_list *axes, size_t rank, bool *chosen)
{
    for (size_t k = 0, axis; k < axes->count; k++) {
        if (onnx_axis(step, axes->entry[k], rank, &axis))
            return -1;
        if (chosen[axis])
            return lyap_fail(step->error, "it names an axis twice");
        chosen[axis] = true;
    }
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

/* Keeps the listed places along one axis. */
static int pick(const struct onnx_step *step, struct onnx_value *value, size_t axis, size_t count,
                const size_t *places)
{
    size_t inner = product(value, axis + 1, value->rank), size = value->size[axis];
    value->size[axis] = count;
    if (onnx_check_size(value, step->error))
        return -1;
    size_t total = onnx_count(value), *index = lyap_alloc(total, sizeof *index);
    for (size_t i = 0, outer = 0; i < total; outer++)
        for (size_t k = 0; k < count * inner; k++)
            index[i++] = (outer * size + places[k / inner]) * inner + k % inner;
    value->node = total ? lyap_graph_gather(step->graph, value->node, total, index) : LYAP_NO_NODE;
    free(index);
    return 0;
}

static int pick_range(const struct onnx_step *step, struct onnx_value *value, size_t axis,
                      double start, double end, double stride)
{
    double size = (double)value->size[axis];
    if (!(fabs(stride) >= 1) || isnan(start + end))
        return lyap_fail(step->error, "its range is not one");
    start = lyap_clamp(from_end(start, value->size[axis]), 0, stride > 0 ? size : size - 1);
    end = lyap_clamp(from_end(end, value->size[axis]), stride > 0 ? 0 : -1, size);
    size_t count = size > 0 ? (size_t)fmax(ceil((end - start) / stride), 0) : 0;
    size_t *places = lyap_alloc(count, sizeof *places);
    for (size_t k = 0; k < count; k++)
        places[k] = (size_t)(start + (double)k * stride);
    int status = pick(step, value, axis, count, places);
    free(places);
    return status;
}

static int slice(const struct onnx_step *step, struct onnx_value *out)
{
    struct onnx_list starts, ends, axes, steps;
    if (onnx_list(step, "starts", 1, &starts) || onnx_list(step, "ends", 2, &ends) ||
        onnx_list(step, "axes", 3, &axes) || onnx_list(step, "steps", 4, &steps))
        return -1;
    for (size_t k = 0, axis; k < starts.count && k < ends.count; k++)
        if (onnx_axis(step, k < axes.count ? axes.entry[k] : (double)k, out->rank, &axis) ||
            pick_range(step, out, axis, starts.entry[k], ends.entry[k],
                       k < steps.count ? steps.entry[k] : 1))
            return -1;
    return 0;
}

static int split(const struct onnx_step *step, struct onnx_value *out)
{
    struct onnx_list parts;
    size_t axis;
    if (onnx_list(step, "split", 1, &parts) ||
        onnx_axis(step, onnx_number(step, "axis", 0), out->rank, &axis))
        return -1;
    double start = 0, end = 0, even = ceil((double)out->size[axis] / (double)step->proto->n_output);
    for (size_t k = 0; k <= step->output; k++) {
        start = end;
        end += k < parts.count ? parts.entry[k] : even;
    }
    return pick_range(step, out, axis, start, end, 1);
}

static int gather(const struct onnx_step *step, struct onnx_value *out)
{
    const struct onnx_value *x = step->in[0], *chosen = step->in[1];
    const double *known = onnx_known(step->graph, chosen);
    size_t axis, count = onnx_count(chosen);
    if (onnx_axis(step, onnx_number(step, "axis", 0), x->rank, &axis))
        return -1;
    if (!known || x->rank + chosen->rank - 1 > ONNX_MAX_RANK)
        return lyap_fail(step->error, "its indices must be constant, and of few dimensions");
    size_t *places = lyap_alloc(count, sizeof *places);
    int status = 0;
    for (size_t k = 0; k < count && !status; k++)
        status = onnx_axis(step, known[k], x->size[axis], &places[k]);
    status = status ? status : pick(step, out, axis, count, places);
    free(places);
    out->rank = axis;
    for (size_t k = 0; k < chosen->rank; k++)
        out->size[out->rank++] = chosen->size[k];
    for (size_t k = axis + 1; k < x->rank; k++)
        out->size[out->rank++] = x->size[k];
    return status;
}

static int append(const struct onnx_step *step, struct onnx_value *out,
                  const struct onnx_value *next, size_t axis)
{
    size_t first = onnx_count(out), outer = product(out, 0, axis);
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
        size_t stride = product(&x, axis + 1, x.rank);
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
    {"Gather", gather, .needs = 2},
    {"Identity", same, .needs = 1},
    {"Reshape", reshape, .needs = 1},
    {"Shape", shape_of, .needs = 1},
    {"Slice", slice, .needs = 1},
    {"Split", split, .needs = 1},
    {"Squeeze", squeeze, .needs = 1},
    {"Transpose", transpose, .needs = 1},
    {"Unsqueeze", unsqueeze, .needs = 1},
    {0},
};
