/* RNN, GRU and LSTM, for a batch of one, unrolled over their sequence. */
#include "design/onnx/operator.h"

#include <string.h>
#include <strings.h>

enum operand {
    SEQUENCE,
    INPUT_WEIGHTS,
    STATE_WEIGHTS,
    BIASES,
    LENGTHS,
    FIRST_STATE,
    FIRST_CELL,
    PEEPHOLES
};

/* The number of gates. */
enum kind {
    RNN = 1,
    GRU = 3,
    LSTM = 4
};

struct layer {
    const struct onnx_step *step;
    enum kind kind;
    size_t length, inputs, width, directions;
    bool rectifies, batch_first;
};

/* One direction of a layer. */
struct recurrence {
    const struct layer *layer;
    lyap_node weights, bias; /* of the state */
    lyap_node state, cell;
};

static lyap_node gates(const struct recurrence *pass, lyap_node row, size_t first, size_t count)
{
    size_t width = pass->layer->width;
    return lyap_graph_columns(pass->layer->step->graph, row, first * width, count * width);
}

/* The share of `state` in some of the gates. */
static lyap_node fed_back(const struct recurrence *pass, lyap_node state, size_t first,
                          size_t count)
{
    struct lyap_graph *g = pass->layer->step->graph;
    lyap_node sum =
        lyap_graph_matmul(g, state, false, gates(pass, pass->weights, first, count), false);
    return lyap_graph_add(g, sum, gates(pass, pass->bias, first, count));
}

/* The gates are input, output, forget and candidate. */
static void advance_lstm(struct recurrence *pass, lyap_node driven)
{
    struct lyap_graph *g = pass->layer->step->graph;
    lyap_node sum = lyap_graph_add(g, driven, fed_back(pass, pass->state, 0, LSTM));
    lyap_node open = lyap_graph_unary(g, LYAP_OP_SIGMOID, gates(pass, sum, 0, 3));
    lyap_node candidate = lyap_graph_unary(g, LYAP_OP_TANH, gates(pass, sum, 3, 1));
    pass->cell = lyap_graph_add(g, lyap_graph_mul(g, gates(pass, open, 2, 1), pass->cell),
                                lyap_graph_mul(g, gates(pass, open, 0, 1), candidate));
    pass->state =
        lyap_graph_mul(g, gates(pass, open, 1, 1), lyap_graph_unary(g, LYAP_OP_TANH, pass->cell));
}

/* The gates are update, reset and candidate. */
static void advance_gru(struct recurrence *pass, lyap_node driven)
{
    const struct onnx_step *step = pass->layer->step;
    struct lyap_graph *g = step->graph;
    lyap_node sum = lyap_graph_add(g, gates(pass, driven, 0, 2), fed_back(pass, pass->state, 0, 2));
    lyap_node open = lyap_graph_unary(g, LYAP_OP_SIGMOID, sum), reset = gates(pass, open, 1, 1);
    sum = onnx_number(step, "linear_before_reset", 0) != 0
              ? lyap_graph_mul(g, reset, fed_back(pass, pass->state, 2, 1))
              : fed_back(pass, lyap_graph_mul(g, reset, pass->state), 2, 1);
    lyap_node candidate =
        lyap_graph_unary(g, LYAP_OP_TANH, lyap_graph_add(g, gates(pass, driven, 2, 1), sum));
    lyap_node change = lyap_graph_sub(g, pass->state, candidate);
    pass->state = lyap_graph_add(g, candidate, lyap_graph_mul(g, gates(pass, open, 0, 1), change));
}

static void advance_rnn(struct recurrence *pass, lyap_node driven)
{
    struct lyap_graph *g = pass->layer->step->graph;
    lyap_node sum = lyap_graph_add(g, driven, fed_back(pass, pass->state, 0, RNN));
    pass->state =
        pass->layer->rectifies ? lyap_graph_hinge(g, sum) : lyap_graph_unary(g, LYAP_OP_TANH, sum);
}

/* Part k of an operand, or zeros if that was left out. */
static lyap_node part_of(const struct onnx_step *step, enum operand operand, size_t k, size_t size)
{
    struct lyap_graph *g = step->graph;
    return step->in[operand] ? lyap_graph_columns(g, step->in[operand]->node, k * size, size)
                             : lyap_graph_broadcast(g, lyap_graph_scalar(g, 0), 1, size);
}

static lyap_node weights_of(const struct layer *layer, enum operand operand, size_t direction,
                            size_t inputs)
{
    const struct onnx_step *step = layer->step;
    size_t outputs = layer->kind * layer->width;
    return onnx_weights(step->graph, outputs, inputs,
                        onnx_known(step->graph, step->in[operand]) + direction * outputs * inputs);
}

/* Writes this direction's state at each time to `states`, which are by time and then direction. */
static struct recurrence run(const struct layer *layer, size_t direction, lyap_node *states)
{
    const struct onnx_step *step = layer->step;
    struct lyap_graph *g = step->graph;
    size_t all = layer->kind * layer->width;
    bool backwards = direction || onnx_text_is(step, "direction", "reverse");
    lyap_node weights = weights_of(layer, INPUT_WEIGHTS, direction, layer->inputs);
    lyap_node bias = part_of(step, BIASES, 2 * direction, all);
    struct recurrence pass = {layer, weights_of(layer, STATE_WEIGHTS, direction, layer->width),
                              part_of(step, BIASES, 2 * direction + 1, all),
                              part_of(step, FIRST_STATE, direction, layer->width),
                              part_of(step, FIRST_CELL, direction, layer->width)};
    for (size_t k = 0; k < layer->length; k++) {
        size_t time = backwards ? layer->length - 1 - k : k;
        lyap_node x = part_of(step, SEQUENCE, time, layer->inputs);
        lyap_node driven = lyap_graph_add(g, lyap_graph_matmul(g, x, false, weights, false), bias);
        (layer->kind == LSTM  ? advance_lstm
         : layer->kind == GRU ? advance_gru
                              : advance_rnn)(&pass, driven);
        states[time * layer->directions + direction] = pass.state;
    }
    return pass;
}

static bool is_named(ProtobufCBinaryData text, const char *name)
{
    return text.len == strlen(name) && !strncasecmp((const char *)text.data, name, text.len);
}

static int check_options(struct layer *layer)
{
    const struct onnx_step *step = layer->step;
    const Onnx__AttributeProto *given = onnx_attribute(step, "activations");
    size_t count = given ? given->n_strings : 0, each = layer->kind == RNN ? 1 : layer->kind - 1;
    layer->rectifies = layer->kind == RNN && count && is_named(given->strings[0], "Relu");
    for (size_t k = 0; k < count; k++) {
        bool is_gate = layer->kind != RNN && k % each == 0;
        if (!is_named(given->strings[k], is_gate ? "Sigmoid" : layer->rectifies ? "Relu" : "Tanh"))
            return lyap_fail(step->error, "only its usual activations are supported");
    }
    if (step->in[PEEPHOLES] || onnx_attribute(step, "clip") ||
        onnx_number(step, "input_forget", 0) != 0)
        return lyap_fail(step->error, "peepholes, clip and input_forget are not supported");
    const double *length = step->in[LENGTHS] ? onnx_known(step->graph, step->in[LENGTHS]) : NULL;
    if (step->in[LENGTHS] && (!length || *length != (double)layer->length))
        return lyap_fail(step->error, "it must run over its whole sequence");
    return 0;
}

static int read_layer(const struct onnx_step *step, struct layer *layer)
{
    const struct onnx_value *x = step->in[SEQUENCE], *weights = step->in[STATE_WEIGHTS];
    char initial = *step->proto->op_type;
    *layer = (struct layer){step,
                            initial == 'L'   ? LSTM
                            : initial == 'G' ? GRU
                                             : RNN,
                            .directions = onnx_text_is(step, "direction", "bidirectional") ? 2 : 1,
                            .batch_first = onnx_number(step, "layout", 0) != 0};
    if (x->rank != 3 || weights->rank != 3 || x->size[!layer->batch_first] != 1)
        return lyap_fail(step->error, "it needs three dimensions, and a batch of one");
    layer->length = x->size[layer->batch_first];
    layer->inputs = x->size[2];
    layer->width = weights->size[2];
    double state = (double)(layer->directions * layer->width), all = layer->kind * state;
    const double count[] = {[INPUT_WEIGHTS] = all * (double)layer->inputs,
                            [STATE_WEIGHTS] = all * (double)layer->width,
                            [BIASES] = 2 * all,
                            [LENGTHS] = 1,
                            [FIRST_STATE] = state,
                            [FIRST_CELL] = state};
    for (size_t k = INPUT_WEIGHTS; k < PEEPHOLES; k++)
        if (step->in[k] && (double)onnx_count(step->in[k]) != count[k])
            return lyap_fail(step->error, "its operand %zu should have %.0f elements", k + 1,
                             count[k]);
    if (!onnx_known(step->graph, step->in[INPUT_WEIGHTS]) || !onnx_known(step->graph, weights))
        return lyap_fail(step->error, "its weights must be constant");
    if (layer->length * layer->directions > ONNX_MAX_ROWS)
        return lyap_fail(step->error, "it runs for more than %d steps", ONNX_MAX_ROWS);
    return onnx_spend(step->spent,
                      (double)layer->length * (count[INPUT_WEIGHTS] + count[STATE_WEIGHTS]),
                      step->error);
}

/* Its outputs are the state at each time, the last state, and the last cell. */
static int recur(const struct onnx_step *step, struct onnx_value *out)
{
    struct layer layer;
    lyap_node states[ONNX_MAX_ROWS], last[2];
    if (read_layer(step, &layer) || check_options(&layer))
        return -1;
    if (step->output > 1U + (layer.kind == LSTM))
        return lyap_fail(step->error, "it has no such output");
    for (size_t direction = 0; direction < layer.directions; direction++) {
        struct recurrence pass = run(&layer, direction, states);
        last[direction] = step->output == 1 ? pass.state : pass.cell;
    }
    *out = (struct onnx_value){
        .node = step->output ? onnx_join(step->graph, layer.directions, last)
                             : onnx_join(step->graph, layer.length * layer.directions, states)};
    if (layer.batch_first)
        out->size[out->rank++] = 1;
    if (!step->output)
        out->size[out->rank++] = layer.length;
    out->size[out->rank++] = layer.directions;
    if (!layer.batch_first)
        out->size[out->rank++] = 1;
    out->size[out->rank++] = layer.width;
    return onnx_check_size(out, step->error);
}

const struct onnx_operator onnx_recurrent[] = {
    {"GRU", recur, .needs = 3},
    {"LSTM", recur, .needs = 3},
    {"RNN", recur, .needs = 3},
    {0},
};
