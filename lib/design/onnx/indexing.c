/* Operators that choose, replace or repeat elements by their places. */
#include "design/onnx/operator.h"

#include "base/memory.h"
#include "base/number.h"

#include <stdlib.h>

int onnx_pick(const struct onnx_step *step, struct onnx_value *value, size_t axis, size_t count,
              const size_t *places)
{
    size_t inner = onnx_span(value, axis + 1, value->rank), size = value->size[axis];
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
    start = lyap_clamp(onnx_from_end(start, value->size[axis]), 0, stride > 0 ? size : size - 1);
    end = lyap_clamp(onnx_from_end(end, value->size[axis]), stride > 0 ? 0 : -1, size);
    size_t count = size > 0 ? (size_t)fmax(ceil((end - start) / stride), 0) : 0;
    size_t *places = lyap_alloc(count, sizeof *places);
    for (size_t k = 0; k < count; k++)
        places[k] = (size_t)(start + (double)k * stride);
    int status = onnx_pick(step, value, axis, count, places);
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
    status = status ? status : onnx_pick(step, out, axis, count, places);
    free(places);
    out->rank = axis;
    for (size_t k = 0; k < chosen->rank; k++)
        out->size[out->rank++] = chosen->size[k];
    for (size_t k = axis + 1; k < x->rank; k++)
        out->size[out->rank++] = x->size[k];
    return status;
}

/* The sizes that padding adds may be negative, which cuts. */
static int check_padding(const struct onnx_step *step, double length)
{
    if (length >= 1 && length <= ONNX_MAX_ELEMENTS)
        return 0;
    return lyap_fail(step->error, "its padding leaves nothing, or more than %zu elements",
                     ONNX_MAX_ELEMENTS);
}

int onnx_pad(const struct onnx_step *step, struct onnx_value *value, size_t axis, double before,
             double after, lyap_node fill)
{
    const struct onnx_value x = *value;
    double size = (double)x.size[axis];
    if (before == 0 && after == 0)
        return 0;
    if (check_padding(step, before + size + after))
        return -1;
    value->size[axis] = (size_t)(before + size + after);
    if (onnx_check_size(value, step->error))
        return -1;
    size_t count = onnx_count(value), inner = onnx_span(&x, axis + 1, x.rank);
    size_t *index = lyap_alloc(count, sizeof *index);
    for (size_t i = 0; i < count; i++) {
        size_t outer = i / inner / value->size[axis], padded = i / inner % value->size[axis];
        double place = (double)padded - before;
        index[i] = place >= 0 && place < size
                       ? (outer * x.size[axis] + (size_t)place) * inner + i % inner
                       : onnx_count(&x);
    }
    value->node =
        lyap_graph_gather(step->graph, lyap_graph_concat(step->graph, x.node, fill), count, index);
    free(index);
    return 0;
}

enum extension {
    EDGE,
    REFLECT,
    WRAP
};

/* Pads one axis with its own elements. */
static int extend(const struct onnx_step *step, struct onnx_value *value, size_t axis,
                  double before, double after, enum extension how)
{
    double size = (double)value->size[axis];
    if (check_padding(step, before + size + after))
        return -1;
    size_t count = (size_t)(before + size + after), *places = lyap_alloc(count, sizeof *places);
    for (size_t k = 0; k < count; k++) {
        double place = (double)k - before;
        if (how == REFLECT && size > 1)
            place = fabs(remainder(place, 2 * (size - 1)));
        else if (how == WRAP)
            place -= size * floor(place / size);
        places[k] = (size_t)lyap_clamp(place, 0, size - 1);
    }
    int status = onnx_pick(step, value, axis, count, places);
    free(places);
    return status;
}

static int pad(const struct onnx_step *step, struct onnx_value *out)
{
    static const char *const modes[] = {[EDGE] = "edge", [REFLECT] = "reflect", [WRAP] = "wrap"};
    const struct onnx_value *given = step->in[2];
    struct onnx_list pads, axes;
    if (onnx_list(step, "pads", 1, &pads) || onnx_list(step, "axes", 3, &axes))
        return -1;
    size_t count = axes.count ? axes.count : out->rank, mode = 0;
    if (pads.count != 2 * count || (given && onnx_count(given) > 1))
        return lyap_fail(step->error, "it needs two sizes for each axis, and one value at most");
    while (mode < LYAP_COUNT(modes) && !onnx_text_is(step, "mode", modes[mode]))
        mode++;
    lyap_node fill = given && onnx_count(given)
                         ? given->node
                         : lyap_graph_scalar(step->graph, onnx_number(step, "value", 0));
    for (size_t k = 0, axis; k < count; k++) {
        double before = pads.entry[k], after = pads.entry[count + k];
        if (onnx_axis(step, axes.count ? axes.entry[k] : (double)k, out->rank, &axis) ||
            (mode < LYAP_COUNT(modes) ? extend(step, out, axis, before, after, mode)
                                      : onnx_pad(step, out, axis, before, after, fill)))
            return -1;
    }
    return 0;
}

static int tile(const struct onnx_step *step, struct onnx_value *out)
{
    struct onnx_list repeats;
    if (onnx_list(step, "repeats", 1, &repeats))
        return -1;
    if (repeats.count != out->rank)
        return lyap_fail(step->error, "it needs a count for each axis");
    for (size_t k = 0; k < out->rank; k++)
        if (extend(step, out, k, 0, (repeats.entry[k] - 1) * (double)out->size[k], WRAP))
            return -1;
    return 0;
}

/* Elements of the first operand that the second addresses, as a tensor of their places. */
struct addressed {
    struct onnx_value shape;
    size_t *places; /* to free() */
};

/* Each row of the indices gives the first coordinates of a slice. */
static int select_slices(const struct onnx_step *step, const double *given,
                         struct addressed *chosen)
{
    const struct onnx_value *x = step->in[0], *indices = step->in[1];
    size_t depth = indices->rank ? indices->size[indices->rank - 1] : 0;
    if (!depth || depth > x->rank || indices->rank - 1 + x->rank - depth > ONNX_MAX_RANK ||
        onnx_number(step, "batch_dims", 0) != 0)
        return lyap_fail(step->error, "its indices do not fit its data, or it has batch_dims");
    chosen->shape.rank--;
    for (size_t k = depth; k < x->rank; k++)
        chosen->shape.size[chosen->shape.rank++] = x->size[k];
    if (onnx_check_size(&chosen->shape, step->error))
        return -1;
    size_t count = onnx_count(&chosen->shape), inner = onnx_span(x, depth, x->rank);
    chosen->places = lyap_alloc(count, sizeof *chosen->places);
    for (size_t i = 0; i < count; i++) {
        size_t slice = 0, coordinate;
        for (size_t k = 0; k < depth; k++) {
            if (onnx_axis(step, given[i / inner * depth + k], x->size[k], &coordinate))
                return -1;
            slice = slice * x->size[k] + coordinate;
        }
        chosen->places[i] = slice * inner + i % inner;
    }
    return 0;
}

/* Each index gives the coordinate along one axis, and its own place the others. */
static int select_elements(const struct onnx_step *step, const double *given,
                           struct addressed *chosen)
{
    const struct onnx_value *x = step->in[0], *indices = step->in[1];
    size_t axis, count = onnx_count(indices);
    if (onnx_axis(step, onnx_number(step, "axis", 0), x->rank, &axis))
        return -1;
    if (indices->rank != x->rank)
        return lyap_fail(step->error, "its indices do not fit its data");
    chosen->places = lyap_alloc(count, sizeof *chosen->places);
    for (size_t k = 0; k < x->rank; k++) {
        size_t inner = onnx_span(indices, k + 1, x->rank), coordinate;
        for (size_t i = 0; i < count; i++) {
            size_t own = i / inner % indices->size[k];
            if (onnx_axis(step, k == axis ? given[i] : (double)own, x->size[k], &coordinate))
                return -1;
            chosen->places[i] = chosen->places[i] * x->size[k] + coordinate;
        }
    }
    return 0;
}

static int assign(const struct onnx_step *step, const struct addressed *chosen, lyap_node *data)
{
    struct lyap_graph *g = step->graph;
    size_t count = lyap_graph_width(g, *data), changes = onnx_count(step->in[2]);
    lyap_node updates = step->in[2]->node;
    if (changes != onnx_count(&chosen->shape))
        return lyap_fail(step->error, "its updates do not fit its indices");
    if (onnx_text_is(step, "reduction", "add")) {
        *data = lyap_graph_add(g, *data, lyap_graph_scatter(g, updates, count, chosen->places));
        return 0;
    }
    if (onnx_attribute(step, "reduction") && !onnx_text_is(step, "reduction", "none"))
        return lyap_fail(step->error, "its reduction must be none or add");
    size_t *index = lyap_alloc(count, sizeof *index);
    for (size_t i = 0; i < count; i++)
        index[i] = i;
    for (size_t i = 0; i < changes; i++)
        index[chosen->places[i]] = count + i;
    *data = lyap_graph_gather(g, lyap_graph_concat(g, *data, updates), count, index);
    free(index);
    return 0;
}

/* Gathers or scatters, by the step's operation, what `select` finds. */
static int address(const struct onnx_step *step, struct onnx_value *out,
                   __typeof__(select_slices) *select)
{
    const double *given = onnx_known(step->graph, step->in[1]);
    struct addressed chosen = {*step->in[1], NULL};
    if (!given)
        return lyap_fail(step->error, "its indices must be constant");
    int status = select(step, given, &chosen) || !chosen.places ? -1 : 0;
    if (!status && step->op == LYAP_OP_SCATTER) {
        status = assign(step, &chosen, &out->node);
    } else if (!status) {
        chosen.shape.node =
            lyap_graph_gather(step->graph, out->node, onnx_count(&chosen.shape), chosen.places);
        chosen.shape.whole = out->whole;
        *out = chosen.shape;
    }
    free(chosen.places);
    return status;
}

static int by_slices(const struct onnx_step *step, struct onnx_value *out)
{
    return address(step, out, select_slices);
}

static int by_elements(const struct onnx_step *step, struct onnx_value *out)
{
    return address(step, out, select_elements);
}

const struct onnx_operator onnx_indexing[] = {
    {"Gather", gather, .needs = 2},
    {"GatherElements", by_elements, 2, LYAP_OP_GATHER},
    {"GatherND", by_slices, 2, LYAP_OP_GATHER},
    {"Pad", pad, .needs = 1},
    {"ScatterElements", by_elements, 3, LYAP_OP_SCATTER},
    {"ScatterND", by_slices, 3, LYAP_OP_SCATTER},
    {"Slice", slice, .needs = 1},
    {"Split", split, .needs = 1},
    {"Tile", tile, .needs = 2},
    {0},
};
