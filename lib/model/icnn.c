#include "model/icnn.h"

#include "base/memory.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A layer's "settings", which depend on context: its bias, and its input and output gates. */
enum {
    BIAS,
    ENTRY,
    EXIT,
    SETTINGS
};

/* What each layer keeps of a pass. BACK is dg/d(its gated output), DELTA is dg/d(its sum). */
enum {
    MIXED,
    OUTPUT,
    DERIVATIVE,
    SECOND_DERIVATIVE,
    BACK,
    DELTA,
    SUM_TANGENT,
    KEPT
};

/* Scratch after those, shared by the layers. */
enum {
    SUM,
    GATED,
    TERM,
    SHARED
};

struct icnn_layer {
    double *input;  /* core x width, on z itself; NULL without a skip */
    double *hidden; /* width x width, not negative; NULL in the first layer */
};

struct lyap_icnn {
    enum lyap_rectifier rectifier;
    size_t core, contexts, layers;
    size_t width, padded_core; /* both whole cache lines; padding has zero weights */
    size_t *state;
    struct icnn_layer layer[LYAP_MAX_LAYERS];
    double *out;
    double *settings; /* a row for each entry of the unit context, before the gates' sigmoid */
    size_t part_size; /* a schedule has one part for the value, and one for each context's
                         derivative */
};

enum lyap_rectifier lyap_icnn_rectifier(const struct lyap_weights *weights)
{
    const char *name = lyap_weights_note(weights, "icnn.rectifier");
    return name && !strcmp(name, "ramp") ? LYAP_RAMP : LYAP_SOFTPLUS;
}

static size_t settings_size(const struct lyap_icnn *icnn)
{
    return icnn->layers * SETTINGS * icnn->width;
}

/* A part holds the settings, then grad g(0), then g(0); or the derivatives of all three. */
static size_t origin_value_at(const struct lyap_icnn *icnn)
{
    return settings_size(icnn) + icnn->core;
}

static bool read_setting(struct lyap_icnn *icnn, size_t layer, size_t which,
                         const struct lyap_tensor *tensor)
{
    for (size_t j = 0; tensor && j < tensor->rows; j++)
        memcpy(icnn->settings + j * settings_size(icnn) + (layer * SETTINGS + which) * icnn->width,
               tensor->values + j * tensor->columns, tensor->columns * sizeof(double));
    return tensor;
}

static double *clamped(const struct lyap_tensor *tensor, size_t rows, size_t columns)
{
    double *values = tensor ? lyap_tensor_padded(tensor, rows, columns) : NULL;
    for (size_t i = 0; tensor && i < rows * columns; i++)
        values[i] = fmax(values[i], 0);
    return values;
}

static bool read_layer(struct lyap_icnn *icnn, const struct lyap_weights *weights, size_t k,
                       size_t width, const double *scale, struct lyap_error *error)
{
    struct icnn_layer *layer = &icnn->layer[k];
    size_t units = icnn->contexts + 1;
    if (k == 0 || lyap_weights_find(weights, "icnn.%zu.input", k)) {
        const struct lyap_tensor *input =
            lyap_weights_need(weights, error, icnn->core, width, "icnn.%zu.input", k);
        if (!input)
            return false;
        layer->input = lyap_tensor_padded(input, icnn->core, icnn->width);
        for (size_t i = 0; i < icnn->core * icnn->width; i++)
            layer->input[i] /= scale[icnn->state[i / icnn->width]];
    }
    if (!read_setting(icnn, k, BIAS,
                      lyap_weights_need(weights, error, units, width, "icnn.%zu.bias", k)))
        return false;
    if (k == 0)
        return true;
    layer->hidden = clamped(lyap_weights_need(weights, error, width, width, "icnn.%zu.hidden", k),
                            icnn->width, icnn->width);
    return layer->hidden &&
           read_setting(icnn, k - 1, EXIT,
                        lyap_weights_need(weights, error, units, width, "icnn.%zu.gate_in", k)) &&
           read_setting(icnn, k, ENTRY,
                        lyap_weights_need(weights, error, units, width, "icnn.%zu.gate_out", k));
}

static int read_shape(struct lyap_icnn *icnn, const struct lyap_weights *weights, size_t states,
                      struct lyap_error *error)
{
    const struct lyap_tensor *state =
        lyap_weights_need(weights, error, 1, LYAP_ANY_SIZE, "icnn.fixed.states");
    const char *rectifier = lyap_weights_note(weights, "icnn.rectifier");
    size_t width = lyap_weights_find(weights, "icnn.0.bias")->columns;
    if (!state)
        return -1;
    if (!rectifier || (strcmp(rectifier, "softplus") != 0 && strcmp(rectifier, "ramp") != 0))
        return lyap_fail(error, "the note icnn.rectifier must be softplus or ramp");
    if (icnn->layers > LYAP_MAX_LAYERS || !width || width > LYAP_MAX_WIDTH)
        return lyap_fail(error, "an ICNN has 1 to %d layers of 1 to %d units", LYAP_MAX_LAYERS,
                         LYAP_MAX_WIDTH);
    icnn->core = state->columns;
    icnn->state = lyap_alloc(icnn->core, sizeof *icnn->state);
    size_t valid = 0;
    for (; valid < icnn->core && lyap_is_index(state->values[valid], states); valid++)
        icnn->state[valid] = (size_t)state->values[valid];
    if (!valid || valid < icnn->core || valid > states)
        return lyap_fail(error, "icnn.fixed.states is not a list of the plant's states");
    lyap_reserve(&icnn->width, width);
    lyap_reserve(&icnn->padded_core, icnn->core);
    lyap_reserve(&icnn->part_size, origin_value_at(icnn) + 1);
    return 0;
}

static bool read_weights(struct lyap_icnn *icnn, const struct lyap_weights *weights,
                         const double *scale, struct lyap_error *error)
{
    size_t width = lyap_weights_find(weights, "icnn.0.bias")->columns, units = icnn->contexts + 1;
    icnn->settings = lyap_doubles(units * settings_size(icnn));
    for (size_t k = 0; k < icnn->layers; k++)
        if (!read_layer(icnn, weights, k, width, scale, error))
            return false;
    icnn->out =
        clamped(lyap_weights_need(weights, error, width, 1, "icnn.out.hidden"), icnn->width, 1);
    return icnn->out &&
           read_setting(icnn, icnn->layers - 1, EXIT,
                        lyap_weights_need(weights, error, units, width, "icnn.out.gate_in"));
}

struct lyap_icnn *lyap_icnn_new(const struct lyap_weights *weights, size_t states, size_t contexts,
                                const double *scale, struct lyap_error *error)
{
    struct lyap_icnn *icnn = lyap_alloc(1, sizeof *icnn);
    icnn->contexts = contexts;
    icnn->layers = lyap_weights_layers(weights, "icnn.");
    icnn->rectifier = lyap_icnn_rectifier(weights);
    if (!read_shape(icnn, weights, states, error) && read_weights(icnn, weights, scale, error))
        return icnn;
    lyap_icnn_free(icnn);
    return NULL;
}

void lyap_icnn_free(struct lyap_icnn *icnn)
{
    if (!icnn)
        return;
    for (size_t k = 0; k < LYAP_MAX_LAYERS; k++)
        free(icnn->layer[k].input), free(icnn->layer[k].hidden);
    free(icnn->state), free(icnn->out), free(icnn->settings), free(icnn);
}

/* The work, taken apart: the core states, a direction among them, and a gradient along them. */
struct pass {
    const struct lyap_icnn *icnn;
    const double *settings;
    double *x, *direction, *gradient, *shared, *kept;
};

size_t lyap_icnn_work_size(const struct lyap_icnn *icnn)
{
    return 3 * icnn->padded_core + (SHARED + icnn->layers * KEPT) * icnn->width;
}

static struct pass open_pass(const struct lyap_icnn *icnn, const double *schedule, double *work)
{
    double *direction = work + icnn->padded_core, *gradient = direction + icnn->padded_core;
    double *shared = gradient + icnn->padded_core, *kept = shared + SHARED * icnn->width;
    return (struct pass){icnn, schedule, work, direction, gradient, shared, kept};
}

/* gradient += this layer's input weights times `delta` */
static void add_input_gradient(const struct pass *pass, const struct icnn_layer *layer,
                               const double *delta)
{
    if (!layer->input)
        return;
    lyap_matvec(pass->icnn->core, pass->icnn->width, layer->input, delta, pass->direction);
    lyap_axpy(pass->icnn->core, 1, pass->direction, pass->gradient);
}

static double forward(const struct pass *pass)
{
    const struct lyap_icnn *icnn = pass->icnn;
    const size_t w = icnn->width;
    double *sum = pass->shared + SUM * w, *gated = pass->shared + GATED * w;
    for (size_t k = 0; k < icnn->layers; k++) {
        const struct icnn_layer *layer = &icnn->layer[k];
        const double *set = pass->settings + k * SETTINGS * w;
        double *kept = pass->kept + k * KEPT * w;
        memset(kept + MIXED * w, 0, w * sizeof *kept);
        if (layer->hidden)
            lyap_matvec_transposed_add(w, w, layer->hidden, gated, kept + MIXED * w);
#pragma omp simd
        for (size_t i = 0; i < w; i++)
            sum[i] = set[BIAS * w + i] + set[ENTRY * w + i] * kept[MIXED * w + i];
        if (layer->input)
            lyap_matvec_transposed_add(icnn->core, w, layer->input, pass->x, sum);
        lyap_rectify(icnn->rectifier, w, sum, kept + OUTPUT * w, kept + DERIVATIVE * w,
                     kept + SECOND_DERIVATIVE * w);
#pragma omp simd
        for (size_t i = 0; i < w; i++)
            gated[i] = kept[OUTPUT * w + i] * set[EXIT * w + i];
    }
    return lyap_dot(w, gated, icnn->out);
}

static void backward(const struct pass *pass)
{
    const struct lyap_icnn *icnn = pass->icnn;
    const size_t w = icnn->width;
    double *term = pass->shared + TERM * w;
    memset(pass->gradient, 0, icnn->core * sizeof *term);
    memcpy(pass->kept + ((icnn->layers - 1) * KEPT + BACK) * w, icnn->out, w * sizeof *term);
    for (size_t k = icnn->layers; k--;) {
        const double *set = pass->settings + k * SETTINGS * w;
        double *kept = pass->kept + k * KEPT * w;
#pragma omp simd
        for (size_t i = 0; i < w; i++) {
            kept[DELTA * w + i] = kept[BACK * w + i] * set[EXIT * w + i] * kept[DERIVATIVE * w + i];
            term[i] = kept[DELTA * w + i] * set[ENTRY * w + i];
        }
        add_input_gradient(pass, &icnn->layer[k], kept + DELTA * w);
        if (k > 0)
            lyap_matvec(w, w, icnn->layer[k].hidden, term, kept - KEPT * w + BACK * w);
    }
}

/* The change in g for a change in the settings. */
static double value_tangent(const struct pass *pass, const double *change)
{
    const size_t w = pass->icnn->width;
    double total = 0;
    for (size_t k = 0; k < pass->icnn->layers; k++) {
        const double *moved = change + k * SETTINGS * w, *kept = pass->kept + k * KEPT * w;
#pragma omp simd reduction(+ : total)
        for (size_t i = 0; i < w; i++)
            total += kept[DELTA * w + i] *
                         (moved[BIAS * w + i] + moved[ENTRY * w + i] * kept[MIXED * w + i]) +
                     kept[BACK * w + i] * kept[OUTPUT * w + i] * moved[EXIT * w + i];
    }
    return total;
}

/* With `moves` 1 the settings move by `change`; with 0 the states do, along pass->direction. */
static void forward_tangent(const struct pass *pass, const double *change, double moves)
{
    const struct lyap_icnn *icnn = pass->icnn;
    const size_t w = icnn->width;
    double *gated = pass->shared + GATED * w;
    for (size_t k = 0; k < icnn->layers; k++) {
        const struct icnn_layer *layer = &icnn->layer[k];
        const double *set = pass->settings + k * SETTINGS * w;
        const double *moved = change + k * SETTINGS * w;
        double *kept = pass->kept + k * KEPT * w, *sum = kept + SUM_TANGENT * w;
        memset(sum, 0, w * sizeof *sum);
        if (layer->hidden)
            lyap_matvec_transposed_add(w, w, layer->hidden, gated, sum);
#pragma omp simd
        for (size_t i = 0; i < w; i++)
            sum[i] = set[ENTRY * w + i] * sum[i] +
                     moves * (moved[BIAS * w + i] + moved[ENTRY * w + i] * kept[MIXED * w + i]);
        if (layer->input && moves == 0)
            lyap_sparse_transposed_add(icnn->core, w, layer->input, pass->direction, sum);
#pragma omp simd
        for (size_t i = 0; i < w; i++)
            gated[i] = kept[DERIVATIVE * w + i] * sum[i] * set[EXIT * w + i] +
                       moves * kept[OUTPUT * w + i] * moved[EXIT * w + i];
    }
}

/* Leaves the change in grad g in pass->gradient. */
static void gradient_tangent(const struct pass *pass, const double *change, double moves)
{
    const struct lyap_icnn *icnn = pass->icnn;
    const size_t w = icnn->width;
    double *back = pass->shared + GATED * w, *delta = pass->shared + SUM * w;
    double *term = pass->shared + TERM * w;
    forward_tangent(pass, change, moves);
    memset(pass->gradient, 0, icnn->core * sizeof *back);
    memset(back, 0, w * sizeof *back);
    for (size_t k = icnn->layers; k--;) {
        const double *set = pass->settings + k * SETTINGS * w, *kept = pass->kept + k * KEPT * w;
        const double *moved = change + k * SETTINGS * w;
#pragma omp simd
        for (size_t i = 0; i < w; i++) {
            double exit = set[EXIT * w + i], weight = kept[BACK * w + i];
            delta[i] =
                (back[i] * exit + moves * weight * moved[EXIT * w + i]) * kept[DERIVATIVE * w + i] +
                weight * exit * kept[SECOND_DERIVATIVE * w + i] * kept[SUM_TANGENT * w + i];
            term[i] =
                set[ENTRY * w + i] * delta[i] + moves * moved[ENTRY * w + i] * kept[DELTA * w + i];
        }
        add_input_gradient(pass, &icnn->layer[k], delta);
        if (k > 0)
            lyap_matvec(w, w, icnn->layer[k].hidden, term, back);
    }
}

/* The schedule's tail is the work of its own pass at the origin. */
size_t lyap_icnn_schedule_size(const struct lyap_icnn *icnn)
{
    return (1 + icnn->contexts) * icnn->part_size + lyap_icnn_work_size(icnn);
}

static void schedule_settings(const struct pass *pass, const struct lyap_blend *blend,
                              double *schedule)
{
    const struct lyap_icnn *icnn = pass->icnn;
    const size_t w = icnn->width, size = settings_size(icnn);
    double *sigmoid = pass->shared + GATED * w, *second_derivative = pass->shared + TERM * w;
    lyap_matvec_transposed_add(icnn->contexts + 1, size, icnn->settings, blend->unit, schedule);
    for (size_t row = 0, at = 0; row < icnn->layers * SETTINGS; row++, at += w) {
        bool gate = row % SETTINGS != BIAS;
        lyap_rectify(LYAP_SOFTPLUS, w, schedule + at, pass->shared + SUM * w, sigmoid,
                     second_derivative);
        for (size_t i = 0; i < w; i++) {
            schedule[at + i] = gate ? 2 * sigmoid[i] : schedule[at + i];
            for (size_t j = 0; j < icnn->contexts; j++)
                schedule[(1 + j) * icnn->part_size + at + i] =
                    icnn->settings[j * size + at + i] * blend->unit_derivative[j] *
                    (gate ? 2 * second_derivative[i] : 1);
        }
    }
}

void lyap_icnn_schedule(const struct lyap_icnn *icnn, const struct lyap_blend *blend,
                        double *schedule)
{
    struct pass pass = open_pass(icnn, schedule, schedule + (1 + icnn->contexts) * icnn->part_size);
    memset(schedule, 0, lyap_icnn_schedule_size(icnn) * sizeof *schedule);
    schedule_settings(&pass, blend, schedule);
    schedule[origin_value_at(icnn)] = forward(&pass);
    backward(&pass);
    memcpy(schedule + settings_size(icnn), pass.gradient, icnn->core * sizeof *schedule);
    for (size_t j = 0; j < icnn->contexts; j++) {
        double *part = schedule + (1 + j) * icnn->part_size;
        part[origin_value_at(icnn)] = value_tangent(&pass, part);
        gradient_tangent(&pass, part, 1);
        memcpy(part + settings_size(icnn), pass.gradient, icnn->core * sizeof *schedule);
    }
}

/* Takes off the tangent plane at the origin, which `part` holds. */
static double less_origin(const struct pass *pass, const double *part, double value)
{
    const struct lyap_icnn *icnn = pass->icnn;
    return value - part[origin_value_at(icnn)] -
           lyap_dot(icnn->core, part + settings_size(icnn), pass->x);
}

double lyap_icnn_value(const struct lyap_icnn *icnn, const double *schedule, double *work,
                       const double *z)
{
    struct pass pass = open_pass(icnn, schedule, work);
    for (size_t i = 0; i < icnn->core; i++)
        pass.x[i] = z[icnn->state[i]];
    double value = less_origin(&pass, schedule, forward(&pass));
    /* Convexity keeps it from going below zero; rounding near the origin does not. */
    return value < 0 ? 0 : value;
}

void lyap_icnn_gradient(const struct lyap_icnn *icnn, const double *schedule, double *work,
                        double *gradient)
{
    struct pass pass = open_pass(icnn, schedule, work);
    const double *origin = schedule + settings_size(icnn);
    backward(&pass);
    for (size_t i = 0; i < icnn->core; i++)
        gradient[icnn->state[i]] += pass.gradient[i] - origin[i];
}

void lyap_icnn_hessian_product(const struct lyap_icnn *icnn, const double *schedule, double *work,
                               const double *direction, double *product)
{
    struct pass pass = open_pass(icnn, schedule, work);
    for (size_t i = 0; i < icnn->core; i++)
        pass.direction[i] = direction[icnn->state[i]];
    gradient_tangent(&pass, schedule, 0);
    for (size_t i = 0; i < icnn->core; i++)
        product[icnn->state[i]] += pass.gradient[i];
}

double lyap_icnn_context_gradient(const struct lyap_icnn *icnn, const double *schedule,
                                  double *work, size_t context)
{
    struct pass pass = open_pass(icnn, schedule, work);
    const double *part = schedule + (1 + context) * icnn->part_size;
    return less_origin(&pass, part, value_tangent(&pass, part));
}
