/* Operators on each element: arithmetic and activations. */
#include "design/onnx/operator.h"

#include "base/memory.h"

#include <math.h>
#include <string.h>

static lyap_node limit(struct lyap_graph *g, enum lyap_op op, lyap_node x, double bound)
{
    return lyap_graph_binary(g, op, x, lyap_graph_scalar(g, bound));
}

static lyap_node inverse(struct lyap_graph *g, lyap_node x)
{
    return lyap_graph_div(g, lyap_graph_scalar(g, 1), x);
}

static int unary(const struct onnx_step *step, struct onnx_value *out)
{
    out->node = lyap_graph_unary(step->graph, step->op, out->node);
    return 0;
}

static int binary(const struct onnx_step *step, struct onnx_value *out)
{
    for (size_t k = 1; k < step->operands; k++)
        if (step->in[k] && onnx_combine(step, step->op, out, step->in[k]))
            return -1;
    return 0;
}

static int modulo(const struct onnx_step *step, struct onnx_value *out)
{
    struct onnx_value turns = *out;
    turns.whole = false;
    if (onnx_combine(step, LYAP_OP_DIV, &turns, step->in[1]))
        return -1;
    turns.node = onnx_number(step, "fmod", 0) != 0
                     ? onnx_truncated(step->graph, turns.node)
                     : lyap_graph_unary(step->graph, LYAP_OP_FLOOR, turns.node);
    return onnx_combine(step, LYAP_OP_MUL, &turns, step->in[1])
               ? -1
               : onnx_combine(step, LYAP_OP_SUB, out, &turns);
}

static int clip(const struct onnx_step *step, struct onnx_value *out)
{
    for (size_t side = 1; side <= 2; side++) {
        const char *name = side == 1 ? "min" : "max";
        enum lyap_op op = side == 1 ? LYAP_OP_MAX : LYAP_OP_MIN;
        if (onnx_attribute(step, name))
            out->node = limit(step->graph, op, out->node, onnx_number(step, name, 0));
        else if (step->in[side] && onnx_combine(step, op, out, step->in[side]))
            return -1;
    }
    return 0;
}

static int leaky(const struct onnx_step *step, struct onnx_value *out)
{
    struct lyap_graph *g = step->graph;
    struct onnx_value above = *out;
    const struct onnx_value slope = {.node =
                                         lyap_graph_scalar(g, onnx_number(step, "alpha", 0.01))};
    above.node = lyap_graph_hinge(g, out->node);
    out->node = limit(g, LYAP_OP_MIN, out->node, 0);
    if (onnx_combine(step, LYAP_OP_MUL, out, step->in[1] ? step->in[1] : &slope))
        return -1;
    return onnx_combine(step, LYAP_OP_ADD, out, &above);
}

/* max(x, 0) + alpha (exp(min(x, 0) / width) - 1) */
static lyap_node exponential_unit(struct lyap_graph *g, lyap_node x, double alpha, double width)
{
    lyap_node below = lyap_graph_scale(g, limit(g, LYAP_OP_MIN, x, 0), 1 / width);
    below = lyap_graph_shift(g, lyap_graph_unary(g, LYAP_OP_EXP, below), -1);
    return lyap_graph_add(g, lyap_graph_hinge(g, x), lyap_graph_scale(g, below, alpha));
}

static lyap_node hard_sigmoid(struct lyap_graph *g, lyap_node x, double alpha, double beta)
{
    lyap_node line = lyap_graph_shift(g, lyap_graph_scale(g, x, alpha), beta);
    return limit(g, LYAP_OP_MIN, lyap_graph_hinge(g, line), 1);
}

/* Abramowitz and Stegun 7.1.26, good to 1.5e-7. */
static lyap_node error_function(struct lyap_graph *g, lyap_node x)
{
    static const double terms[] = {1.061405429, -1.453152027, 1.421413741, -0.284496736,
                                   0.254829592};
    lyap_node size = lyap_graph_unary(g, LYAP_OP_ABS, x), sum = lyap_graph_scalar(g, 0);
    lyap_node t = inverse(g, lyap_graph_shift(g, lyap_graph_scale(g, size, 0.3275911), 1));
    for (size_t k = 0; k < LYAP_COUNT(terms); k++)
        sum = lyap_graph_mul(g, lyap_graph_shift(g, sum, terms[k]), t);
    lyap_node bell = lyap_graph_unary(
        g, LYAP_OP_EXP, lyap_graph_scale(g, lyap_graph_unary(g, LYAP_OP_SQUARE, x), -1));
    lyap_node rest = lyap_graph_sub(g, lyap_graph_scalar(g, 1), lyap_graph_mul(g, sum, bell));
    return lyap_graph_mul(g, lyap_graph_unary(g, LYAP_OP_SIGN, x), rest);
}

static lyap_node gelu(const struct onnx_step *step, lyap_node x)
{
    struct lyap_graph *g = step->graph;
    lyap_node sign = error_function(g, lyap_graph_scale(g, x, M_SQRT1_2));
    if (onnx_text_is(step, "approximate", "tanh")) {
        lyap_node cubic = lyap_graph_shift(
            g, lyap_graph_scale(g, lyap_graph_unary(g, LYAP_OP_SQUARE, x), 0.044715), 1);
        sign = lyap_graph_unary(g, LYAP_OP_TANH,
                                lyap_graph_scale(g, lyap_graph_mul(g, x, cubic), sqrt(M_2_PI)));
    }
    return lyap_graph_mul(g, x, lyap_graph_shift(g, lyap_graph_scale(g, sign, 0.5), 0.5));
}

static lyap_node ceiling(struct lyap_graph *g, lyap_node x)
{
    lyap_node below = lyap_graph_unary(g, LYAP_OP_FLOOR, lyap_graph_unary(g, LYAP_OP_NEG, x));
    return lyap_graph_unary(g, LYAP_OP_NEG, below);
}

/* Each term takes every other step, so that halves go to the even number. */
static lyap_node rounded(struct lyap_graph *g, lyap_node x)
{
    lyap_node half = lyap_graph_scale(g, x, 0.5);
    return lyap_graph_add(g, lyap_graph_unary(g, LYAP_OP_FLOOR, lyap_graph_shift(g, half, 0.25)),
                          ceiling(g, lyap_graph_shift(g, half, -0.25)));
}

static lyap_node activated(const struct onnx_step *step, const char *name, lyap_node x)
{
    struct lyap_graph *g = step->graph;
    double alpha = onnx_number(step, "alpha", 1);
    if (!strcmp(name, "Relu"))
        return lyap_graph_hinge(g, x);
    if (!strcmp(name, "Elu") || !strcmp(name, "Celu"))
        return exponential_unit(g, x, alpha, *name == 'C' ? alpha : 1);
    if (!strcmp(name, "Selu"))
        return lyap_graph_scale(g,
                                exponential_unit(g, x, onnx_number(step, "alpha", 1.67326324), 1),
                                onnx_number(step, "gamma", 1.05070099));
    if (!strcmp(name, "Softsign"))
        return lyap_graph_div(g, x, lyap_graph_shift(g, lyap_graph_unary(g, LYAP_OP_ABS, x), 1));
    if (!strcmp(name, "HardSigmoid"))
        return hard_sigmoid(g, x, onnx_number(step, "alpha", 0.2), onnx_number(step, "beta", 0.5));
    if (!strcmp(name, "HardSwish"))
        return lyap_graph_mul(g, x, hard_sigmoid(g, x, 1.0 / 6, 0.5));
    if (!strcmp(name, "Mish"))
        return lyap_graph_mul(
            g, x, lyap_graph_unary(g, LYAP_OP_TANH, lyap_graph_unary(g, LYAP_OP_SOFTPLUS, x)));
    if (!strcmp(name, "Ceil"))
        return ceiling(g, x);
    if (!strcmp(name, "Round"))
        return rounded(g, x);
    if (!strcmp(name, "Erf"))
        return error_function(g, x);
    return strcmp(name, "Gelu") ? inverse(g, x) : gelu(step, x);
}

static int activation(const struct onnx_step *step, struct onnx_value *out)
{
    out->node = activated(step, step->proto->op_type, out->node);
    return 0;
}

const struct onnx_operator onnx_arithmetic[] = {
    {"Abs", unary, 1, LYAP_OP_ABS},
    {"Acos", unary, 1, LYAP_OP_ACOS},
    {"Add", binary, 2, LYAP_OP_ADD},
    {"Asin", unary, 1, LYAP_OP_ASIN},
    {"Atan", unary, 1, LYAP_OP_ATAN},
    {"Ceil", activation, .needs = 1},
    {"Celu", activation, .needs = 1},
    {"Clip", clip, .needs = 1},
    {"Cos", unary, 1, LYAP_OP_COS},
    {"Div", binary, 2, LYAP_OP_DIV},
    {"Elu", activation, .needs = 1},
    {"Erf", activation, .needs = 1},
    {"Exp", unary, 1, LYAP_OP_EXP},
    {"Floor", unary, 1, LYAP_OP_FLOOR},
    {"Gelu", activation, .needs = 1},
    {"HardSigmoid", activation, .needs = 1},
    {"HardSwish", activation, .needs = 1},
    {"LeakyRelu", leaky, .needs = 1},
    {"Log", unary, 1, LYAP_OP_LOG},
    {"Max", binary, 1, LYAP_OP_MAX},
    {"Min", binary, 1, LYAP_OP_MIN},
    {"Mish", activation, .needs = 1},
    {"Mod", modulo, .needs = 2},
    {"Mul", binary, 2, LYAP_OP_MUL},
    {"Neg", unary, 1, LYAP_OP_NEG},
    {"Pow", binary, 2, LYAP_OP_POW},
    {"PRelu", leaky, .needs = 2},
    {"Reciprocal", activation, .needs = 1},
    {"Relu", activation, .needs = 1},
    {"Round", activation, .needs = 1},
    {"Selu", activation, .needs = 1},
    {"Sigmoid", unary, 1, LYAP_OP_SIGMOID},
    {"Sign", unary, 1, LYAP_OP_SIGN},
    {"Sin", unary, 1, LYAP_OP_SIN},
    {"Softplus", unary, 1, LYAP_OP_SOFTPLUS},
    {"Softsign", activation, .needs = 1},
    {"Sqrt", unary, 1, LYAP_OP_SQRT},
    {"Sub", binary, 2, LYAP_OP_SUB},
    {"Sum", binary, 1, LYAP_OP_ADD},
    {"Tan", unary, 1, LYAP_OP_TAN},
    {"Tanh", unary, 1, LYAP_OP_TANH},
    {0},
};
