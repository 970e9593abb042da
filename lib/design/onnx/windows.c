/* Convolution and pooling, along one axis or two. */
#include "design/onnx/operator.h"

#include "base/memory.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

#define MAX_AXES 2

/* The axes of a tensor that is cut into windows. */
enum {
    BATCH,
    CHANNEL,
    PLACE,
    TAP,
    SECOND_PLACE,
    SECOND_TAP,
    WINDOW_RANK
};

struct window {
    double size, stride, dilation, before, after;
};

static double entry_or(const struct onnx_list *list, size_t k, double fallback)
{
    return k < list->count ? list->entry[k] : fallback;
}

/* `weights` give its size, unless they are NULL. */
static int read_window(const struct onnx_step *step, const struct onnx_value *weights, size_t axis,
                       struct window *window)
{
    const size_t none = ONNX_MAX_OPERANDS - 1; /* these lists are never operands */
    struct onnx_list sizes, strides, dilations, pads;
    if (onnx_list(step, "kernel_shape", none, &sizes) ||
        onnx_list(step, "strides", none, &strides) ||
        onnx_list(step, "dilations", none, &dilations) || onnx_list(step, "pads", none, &pads))
        return -1;
    *window = (struct window){weights ? (double)weights->size[2 + axis] : entry_or(&sizes, axis, 0),
                              entry_or(&strides, axis, 1), entry_or(&dilations, axis, 1),
                              entry_or(&pads, axis, 0), entry_or(&pads, pads.count / 2 + axis, 0)};
    if (window->size < 1 || window->stride < 1 || window->dilation < 1)
        return lyap_fail(step->error, "its size, stride and dilation must be 1 or more");
    bool upper = onnx_text_is(step, "auto_pad", "SAME_UPPER");
    if (upper || onnx_text_is(step, "auto_pad", "SAME_LOWER")) {
        double length = (double)step->in[0]->size[2 + axis];
        double last = (ceil(length / window->stride) - 1) * window->stride;
        double missing = fmax(last + (window->size - 1) * window->dilation + 1 - length, 0);
        window->before = upper ? floor(missing / 2) : ceil(missing / 2);
        window->after = missing - window->before;
    }
    return 0;
}

/* Lays the windows along one axis end to end, and gives their count and their size. */
static int slide(const struct onnx_step *step, const struct window *window, size_t axis,
                 struct onnx_value *x, size_t *sizes)
{
    double spare = (double)x->size[axis] - (window->size - 1) * window->dilation - 1;
    double count = floor(spare / window->stride) + 1;
    if (spare < 0 || count * window->size > ONNX_MAX_ELEMENTS)
        return lyap_fail(step->error,
                         "its window is longer than its input, or has too many places");
    if (onnx_number(step, "ceil_mode", 0) != 0 && fmod(spare, window->stride) != 0)
        return lyap_fail(step->error, "ceil_mode is not supported");
    sizes[0] = (size_t)count;
    sizes[1] = (size_t)window->size;
    size_t *places = lyap_alloc(sizes[0] * sizes[1], sizeof *places);
    for (size_t place = 0, k = 0; place < sizes[0]; place++)
        for (size_t tap = 0; tap < sizes[1]; tap++)
            places[k++] = (size_t)((double)place * window->stride + (double)tap * window->dilation);
    int status = onnx_pick(step, x, axis, sizes[0] * sizes[1], places);
    free(places);
    return status;
}

static int cut(const struct onnx_step *step, const struct onnx_value *weights, double fill,
               struct onnx_value *x)
{
    size_t sizes[2 * MAX_AXES] = {1, 1, 1, 1};
    if (x->rank < 3 || x->rank > 2 + MAX_AXES)
        return lyap_fail(step->error, "it is supported along one axis or two");
    for (size_t axis = 0; 2 + axis < x->rank; axis++) {
        struct window window;
        if (read_window(step, weights, axis, &window) ||
            onnx_pad(step, x, 2 + axis, window.before, window.after,
                     lyap_graph_scalar(step->graph, fill)) ||
            slide(step, &window, 2 + axis, x, sizes + 2 * axis))
            return -1;
    }
    for (x->rank = PLACE; x->rank < WINDOW_RANK; x->rank++)
        x->size[x->rank] = sizes[x->rank - PLACE];
    return 0;
}

static int over_windows(const struct onnx_step *step, double fill, struct onnx_value *x)
{
    const bool taps[ONNX_MAX_RANK] = {[TAP] = true, [SECOND_TAP] = true};
    size_t rank = x->rank;
    if (cut(step, NULL, fill, x) || onnx_reduce(step, step->op, x, taps))
        return -1;
    x->size[PLACE + 1] = x->size[SECOND_PLACE];
    x->rank = rank;
    return 0;
}

static int max_pool(const struct onnx_step *step, struct onnx_value *out)
{
    if (step->output)
        return lyap_fail(step->error, "only its first output is supported");
    return over_windows(step, -DBL_MAX, out);
}

static int average_pool(const struct onnx_step *step, struct onnx_value *out)
{
    struct onnx_value counts = *out;
    counts.node = lyap_graph_shift(step->graph, lyap_graph_zeros_like(step->graph, out->node), 1);
    if (over_windows(step, 0, out) ||
        over_windows(step, onnx_number(step, "count_include_pad", 0) != 0, &counts))
        return -1;
    return onnx_combine(step, LYAP_OP_DIV, out, &counts);
}

/* `x` has a matrix for each group, with a row for each window. Those become their outputs. */
static int multiply_groups(const struct onnx_step *step, size_t groups, lyap_node *x)
{
    struct lyap_graph *g = step->graph;
    const struct onnx_value *weights = step->in[1];
    size_t outputs = weights->size[0] / groups, inner = onnx_span(weights, 1, weights->rank);
    size_t each = lyap_graph_width(g, *x) / groups;
    if (groups * (each / inner) > ONNX_MAX_ROWS)
        return lyap_fail(step->error, "it has more than %d windows, over all groups",
                         ONNX_MAX_ROWS);
    lyap_node part[ONNX_MAX_ROWS];
    for (size_t k = 0; k < groups; k++) {
        const double *own = onnx_known(g, weights) + k * outputs * inner;
        part[k] = lyap_graph_columns(g, *x, k * each, each);
        if (onnx_times(step, &part[k], onnx_weights(g, outputs, inner, own)))
            return -1;
    }
    *x = onnx_join(g, groups, part);
    return 0;
}

static int convolve(const struct onnx_step *step, struct onnx_value *out)
{
    const struct onnx_value *weights = step->in[1];
    double given = onnx_number(step, "group", 1);
    size_t groups = given >= 1 && given <= ONNX_MAX_ROWS ? (size_t)given : 0, rank = out->rank;
    if (!groups || !onnx_known(step->graph, weights) || rank < 3 || weights->rank != rank ||
        weights->size[0] % groups || weights->size[1] * groups != out->size[CHANNEL] ||
        out->size[BATCH] != 1)
        return lyap_fail(step->error, "it needs a batch of one, and constant weights that fit");
    struct onnx_value x = *out;
    if (cut(step, weights, 0, &x))
        return -1;
    out->size[CHANNEL] = weights->size[0];
    out->size[PLACE] = x.size[PLACE];
    out->size[PLACE + 1] = x.size[SECOND_PLACE];
    x.size[BATCH] = groups;
    x.size[CHANNEL] /= groups;
    const struct onnx_list by_window = {WINDOW_RANK,
                                        {BATCH, PLACE, SECOND_PLACE, CHANNEL, TAP, SECOND_TAP}};
    if (onnx_check_size(out, step->error) || onnx_permute(step, &by_window, &x) ||
        multiply_groups(step, groups, &x.node))
        return -1;
    x = (struct onnx_value){
        x.node, 3, .size = {groups, onnx_span(out, PLACE, rank), weights->size[0] / groups}};
    if (onnx_permute(step, &(struct onnx_list){3, {0, 2, 1}}, &x))
        return -1;
    out->node = x.node;
    if (!step->in[2])
        return 0;
    const struct onnx_value bias = {step->in[2]->node, rank - 1,
                                    .size = {onnx_count(step->in[2]), 1, 1}};
    return onnx_combine(step, LYAP_OP_ADD, out, &bias);
}

const struct onnx_operator onnx_windows[] = {
    {"AveragePool", average_pool, 1, LYAP_OP_ADD},
    {"Conv", convolve, .needs = 2},
    {"MaxPool", max_pool, 1, LYAP_OP_MAX},
    {0},
};
