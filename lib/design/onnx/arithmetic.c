/* Operators that compute: activations, products, sums and normalisations. */
#include "design/onnx/operator.h"

#include "base/memory.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static lyap_node limit(struct lyap_graph *g, enum lyap_op op, lyap_node x, double bound)
{
    return lyap_graph_binary(g, op, x, lyap_graph_scalar(g, bound));
}

static lyap_node inverse(struct lyap_graph *g, lyap_node x)
{
    return lyap_graph_div(g, lyap_graph_scalar(g, 1), x);
}

static lyap_node truncated(struct lyap_graph *g, lyap_node x)
{
    lyap_node size = lyap_graph_unary(g, LYAP_OP_FLOOR, lyap_graph_unary(g, LYAP_OP_ABS, x));
    return lyap_graph_mul(g, lyap_graph_unary(g, LYAP_OP_SIGN, x), size);
}

static int unary(const struct onnx_step *step, struct onnx_value *out)
{
    out->node = lyap_graph_unary(step->graph, step->op, out->node);
    return 0;
}

/* out = out op other */
static int combine(const struct onnx_step *step, enum lyap_op op, struct onnx_value *out,
                   const struct onnx_value *other)
{
    const struct onnx_value first = *out;
    if (onnx_widen(step, other, out))
        return -1;
    lyap_node b = onnx_count(other) == 1 ? other->node : onnx_spread(step->graph, other, out);
    out->node = lyap_graph_binary(step->graph, op, onnx_spread(step->graph, &first, out), b);
    if (op == LYAP_OP_DIV && out->whole)
        out->node = truncated(step->graph, out->node);
    return 0;
}

static int binary(const struct onnx_step *step, struct onnx_value *out)
{
    for (size_t k = 1; k < step->operands; k++)
        if (step->in[k] && combine(step, step->op, out, step->in[k]))
            return -1;
    return 0;
}

static lyap_node opposite(struct lyap_graph *g, lyap_node flags)
{
    return lyap_graph_sub(g, lyap_graph_scalar(g, 1), flags);
}

/* Clears the flags where `operand` is NaN, which is neither equal to anything nor beyond it. */
static int require_number(const struct onnx_step *step, struct onnx_value *flags,
                          struct onnx_value operand)
{
    struct lyap_graph *g = step->graph;
    lyap_node size = lyap_graph_unary(g, LYAP_OP_ABS, operand.node);
    operand.node = lyap_graph_unary(g, LYAP_OP_STEP, lyap_graph_shift(g, size, 1));
    return combine(step, LYAP_OP_MUL, flags, &operand);
}

/* Greater and Less, with or without OrEqual. A flag is 0 or 1. */
static int compare(const struct onnx_step *step, struct onnx_value *out)
{
    bool or_equal = strstr(step->proto->op_type, "OrEqual"), less = *step->proto->op_type == 'L';
    if (combine(step, LYAP_OP_SUB, out, step->in[1]))
        return -1;
    lyap_node excess = lyap_graph_scale(step->graph, out->node, less == or_equal ? 1 : -1);
    lyap_node strict = lyap_graph_unary(step->graph, LYAP_OP_STEP, excess);
    out->node = or_equal ? opposite(step->graph, strict) : strict;
    out->whole = true;
    if (or_equal && require_number(step, out, *step->in[0]))
        return -1;
    return or_equal ? require_number(step, out, *step->in[1]) : 0;
}

static int where(const struct onnx_step *step, struct onnx_value *out)
{
    struct onnx_value otherwise = *out;
    otherwise.node = opposite(step->graph, out->node);
    out->whole = step->in[1]->whole;
    if (combine(step, LYAP_OP_GATE, out, step->in[1]) ||
        combine(step, LYAP_OP_GATE, &otherwise, step->in[2]))
        return -1;
    return combine(step, LYAP_OP_ADD, out, &otherwise);
}

static int cast(const struct onnx_step *step, struct onnx_value *out)
{
    double to = onnx_number(step, "to", 0);
    bool whole =
        step->in[1] ? step->in[1]->whole : to == ONNX_TYPE(INT64) || to == ONNX_TYPE(INT32);
    if (!step->in[1] && !whole && to != ONNX_TYPE(FLOAT) && to != ONNX_TYPE(DOUBLE))
        return lyap_fail(step->error, "it casts to data type %g; export the network in float32",
                         to);
    if (whole && !out->whole)
        out->node = truncated(step->graph, out->node);
    out->whole = whole;
    return 0;
}

static int clip(const struct onnx_step *step, struct onnx_value *out)
{
    for (size_t side = 1; side <= 2; side++) {
        const char *name = side == 1 ? "min" : "max";
        enum lyap_op op = side == 1 ? LYAP_OP_MAX : LYAP_OP_MIN;
        if (onnx_attribute(step, name))
            out->node = limit(step->graph, op, out->node, onnx_number(step, name, 0));
        else if (step->in[side] && combine(step, op, out, step->in[side]))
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
    if (combine(step, LYAP_OP_MUL, out, step->in[1] ? step->in[1] : &slope))
        return -1;
    return combine(step, LYAP_OP_ADD, out, &above);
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
    const Onnx__AttributeProto *form = onnx_attribute(step, "approximate");
    lyap_node sign = error_function(g, lyap_graph_scale(g, x, M_SQRT1_2));
    if (form && form->s.len == strlen("tanh") && !memcmp(form->s.data, "tanh", form->s.len)) {
        lyap_node cubic = lyap_graph_shift(
            g, lyap_graph_scale(g, lyap_graph_unary(g, LYAP_OP_SQUARE, x), 0.044715), 1);
        sign = lyap_graph_unary(g, LYAP_OP_TANH,
                                lyap_graph_scale(g, lyap_graph_mul(g, x, cubic), sqrt(M_2_PI)));
    }
    return lyap_graph_mul(g, x, lyap_graph_shift(g, lyap_graph_scale(g, sign, 0.5), 0.5));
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
    if (!strcmp(name, "Erf"))
        return error_function(g, x);
    return strcmp(name, "Gelu") ? inverse(g, x) : gelu(step, x);
}

static int activation(const struct onnx_step *step, struct onnx_value *out)
{
    out->node = activated(step, step->proto->op_type, out->node);
    return 0;
}

/* The product of one row and constant weights. */
static int multiply(const struct onnx_step *step, struct onnx_value *row,
                    const struct onnx_value *weights)
{
    const double *known = onnx_known(step->graph, weights);
    size_t inner = onnx_count(row), columns = weights->rank == 2 ? weights->size[1] : 1;
    if (!known || weights->rank - 1 > 1 || !row->rank || row->size[row->rank - 1] != inner ||
        weights->size[0] != inner)
        return lyap_fail(step->error,
                         "only a row times a constant matrix that fits it is supported");
    lyap_node matrix = lyap_graph_constant(step->graph, inner, columns, known);
    row->node = lyap_graph_matmul(step->graph, row->node, false, matrix, false);
    row->size[row->rank - 1] = columns;
    row->rank -= weights->rank == 1;
    return 0;
}

static int matmul(const struct onnx_step *step, struct onnx_value *out)
{
    return multiply(step, out, step->in[1]);
}

static int gemm(const struct onnx_step *step, struct onnx_value *out)
{
    const struct onnx_list swapped = {2, {1, 0}};
    struct onnx_value weights = *step->in[1];
    if ((onnx_number(step, "transA", 0) != 0 && onnx_permute(step, &swapped, out)) ||
        (onnx_number(step, "transB", 0) != 0 && onnx_permute(step, &swapped, &weights)) ||
        multiply(step, out, &weights))
        return -1;
    out->node = lyap_graph_scale(step->graph, out->node, onnx_number(step, "alpha", 1));
    if (!step->in[2] || !onnx_count(step->in[2]))
        return 0;
    struct onnx_value bias = *step->in[2];
    bias.node = lyap_graph_scale(step->graph, bias.node, onnx_number(step, "beta", 1));
    return combine(step, LYAP_OP_ADD, out, &bias);
}

/* Keeps the summed axes, with a size of 1. */
static struct onnx_value total(struct lyap_graph *g, const struct onnx_value *x, const bool *summed,
                               bool mean)
{
    struct onnx_value sum = *x;
    for (size_t k = 0; k < x->rank; k++)
        sum.size[k] = summed[k] ? 1 : x->size[k];
    size_t *index = onnx_spread_index(&sum, x), count = onnx_count(&sum);
    sum.node = lyap_graph_scatter(g, x->node, count, index);
    sum.node = lyap_graph_scale(g, sum.node, mean ? (double)count / (double)onnx_count(x) : 1);
    free(index);
    return sum;
}

static int reduce(const struct onnx_step *step, struct onnx_value *out)
{
    struct onnx_list axes;
    bool summed[ONNX_MAX_RANK] = {0};
    size_t rank = out->rank;
    if (onnx_list(step, "axes", 1, &axes) || onnx_axes(step, &axes, rank, summed))
        return -1;
    if (!axes.count && onnx_number(step, "noop_with_empty_axes", 0) == 0)
        memset(summed, true, sizeof summed);
    *out = total(step->graph, out, summed, step->op == LYAP_OP_DIV);
    out->rank = 0;
    for (size_t k = 0; k < rank; k++)
        if (!summed[k] || onnx_number(step, "keepdims", 1) != 0)
            out->size[out->rank++] = out->size[k];
    return 0;
}

/* (x - mean) / sqrt(variance + epsilon), then the operator's gain and bias. */
static int standardise(const struct onnx_step *step, struct onnx_value *out,
                       struct onnx_value variance)
{
    struct lyap_graph *g = step->graph;
    if (step->output)
        return lyap_fail(step->error, "it is in training mode; call eval() before exporting");
    variance.node = lyap_graph_shift(g, variance.node, onnx_number(step, "epsilon", 1e-5));
    variance.node = lyap_graph_unary(g, LYAP_OP_SQRT, variance.node);
    if (combine(step, LYAP_OP_DIV, out, &variance) || combine(step, LYAP_OP_MUL, out, step->in[1]))
        return -1;
    return step->in[2] ? combine(step, LYAP_OP_ADD, out, step->in[2]) : 0;
}

static int layer_norm(const struct onnx_step *step, struct onnx_value *out)
{
    bool summed[ONNX_MAX_RANK] = {0};
    size_t axis;
    if (onnx_axis(step, onnx_number(step, "axis", -1), out->rank, &axis))
        return -1;
    memset(summed + axis, true, out->rank - axis);
    const struct onnx_value mean = total(step->graph, out, summed, true);
    if (combine(step, LYAP_OP_SUB, out, &mean))
        return -1;
    struct onnx_value square = *out;
    square.node = lyap_graph_unary(step->graph, LYAP_OP_SQUARE, out->node);
    return standardise(step, out, total(step->graph, &square, summed, true));
}

static int batch_norm(const struct onnx_step *step, struct onnx_value *out)
{
    /* Before operator set 14, only the further outputs tell of training. */
    bool updates = step->proto->n_output > 1 && *step->proto->output[1];
    if (out->rank != 2 || updates || onnx_number(step, "training_mode", 0) != 0)
        return lyap_fail(step->error, "it is supported on rows, and after eval() only");
    return combine(step, LYAP_OP_SUB, out, step->in[3]) ? -1 : standardise(step, out, *step->in[4]);
}

const struct onnx_operator onnx_arithmetic[] = {
    {"Abs", unary, 1, LYAP_OP_ABS},
    {"Add", binary, 2, LYAP_OP_ADD},
    {"Atan", unary, 1, LYAP_OP_ATAN},
    {"BatchNormalization", batch_norm, .needs = 5},
    {"Cast", cast, .needs = 1},
    {"CastLike", cast, .needs = 2},
    {"Celu", activation, .needs = 1},
    {"Clip", clip, .needs = 1},
    {"Cos", unary, 1, LYAP_OP_COS},
    {"Div", binary, 2, LYAP_OP_DIV},
    {"Elu", activation, .needs = 1},
    {"Erf", activation, .needs = 1},
    {"Exp", unary, 1, LYAP_OP_EXP},
    {"Floor", unary, 1, LYAP_OP_FLOOR},
    {"Gelu", activation, .needs = 1},
    {"Gemm", gemm, .needs = 2},
    {"Greater", compare, .needs = 2},
    {"GreaterOrEqual", compare, .needs = 2},
    {"HardSigmoid", activation, .needs = 1},
    {"HardSwish", activation, .needs = 1},
    {"LayerNormalization", layer_norm, .needs = 2},
    {"LeakyRelu", leaky, .needs = 1},
    {"Less", compare, .needs = 2},
    {"LessOrEqual", compare, .needs = 2},
    {"Log", unary, 1, LYAP_OP_LOG},
    {"MatMul", matmul, .needs = 2},
    {"Max", binary, 1, LYAP_OP_MAX},
    {"Min", binary, 1, LYAP_OP_MIN},
    {"Mish", activation, .needs = 1},
    {"Mul", binary, 2, LYAP_OP_MUL},
    {"Neg", unary, 1, LYAP_OP_NEG},
    {"Pow", binary, 2, LYAP_OP_POW},
    {"PRelu", leaky, .needs = 2},
    {"Reciprocal", activation, .needs = 1},
    {"ReduceMean", reduce, 1, LYAP_OP_DIV},
    {"ReduceSum", reduce, 1, LYAP_OP_ADD},
    {"Relu", activation, .needs = 1},
    {"Selu", activation, .needs = 1},
    {"Sigmoid", unary, 1, LYAP_OP_SIGMOID},
    {"Sign", unary, 1, LYAP_OP_SIGN},
    {"Sin", unary, 1, LYAP_OP_SIN},
    {"Softplus", unary, 1, LYAP_OP_SOFTPLUS},
    {"Softsign", activation, .needs = 1},
    {"Sqrt", unary, 1, LYAP_OP_SQRT},
    {"Sub", binary, 2, LYAP_OP_SUB},
    {"Sum", binary, 1, LYAP_OP_ADD},
    {"Tanh", unary, 1, LYAP_OP_TANH},
    {"Where", where, .needs = 3},
    {0},
};
