/* Comparisons, logic and choices. A flag is 0 or 1. */
#include "design/onnx/operator.h"

#include <float.h>

static lyap_node is_positive(struct lyap_graph *g, lyap_node x)
{
    return lyap_graph_unary(g, LYAP_OP_STEP, x);
}

static lyap_node is_number(struct lyap_graph *g, lyap_node x)
{
    return is_positive(g, lyap_graph_shift(g, lyap_graph_unary(g, LYAP_OP_ABS, x), 1));
}

/* Clears the flags where `operand` is NaN, which is neither equal to anything nor beyond it. */
static int require_number(const struct onnx_step *step, struct onnx_value *flags,
                          struct onnx_value operand)
{
    operand.node = is_number(step->graph, operand.node);
    return onnx_combine(step, LYAP_OP_MUL, flags, &operand);
}

/* The step's operation makes the difference positive where a strict comparison holds. */
static int beyond(const struct onnx_step *step, struct onnx_value *out)
{
    struct lyap_graph *g = step->graph;
    if (onnx_combine(step, LYAP_OP_SUB, out, step->in[1]))
        return -1;
    bool as_is = step->op == LYAP_OP_STEP;
    out->node = is_positive(g, as_is ? out->node : lyap_graph_unary(g, step->op, out->node));
    out->whole = true;
    return 0;
}

static int not_beyond(const struct onnx_step *step, struct onnx_value *out)
{
    if (beyond(step, out))
        return -1;
    out->node = onnx_opposite(step->graph, out->node);
    return require_number(step, out, *step->in[0]) ? -1 : require_number(step, out, *step->in[1]);
}

static int is_nan(const struct onnx_step *step, struct onnx_value *out)
{
    out->node = onnx_opposite(step->graph, is_number(step->graph, out->node));
    out->whole = true;
    return 0;
}

static int is_infinite(const struct onnx_step *step, struct onnx_value *out)
{
    struct lyap_graph *g = step->graph;
    bool above = onnx_number(step, "detect_positive", 1) != 0;
    bool below = onnx_number(step, "detect_negative", 1) != 0;
    lyap_node size = above && below ? lyap_graph_unary(g, LYAP_OP_ABS, out->node)
                                    : lyap_graph_scale(g, out->node, above - below);
    out->node = is_positive(g, lyap_graph_shift(g, size, -DBL_MAX));
    out->whole = true;
    return 0;
}

static int negate(const struct onnx_step *step, struct onnx_value *out)
{
    out->node = onnx_opposite(step->graph, out->node);
    return 0;
}

static int connect(const struct onnx_step *step, struct onnx_value *out)
{
    return onnx_combine(step, step->op, out, step->in[1]);
}

static int where(const struct onnx_step *step, struct onnx_value *out)
{
    struct onnx_value otherwise = *out;
    otherwise.node = onnx_opposite(step->graph, out->node);
    out->whole = step->in[1]->whole;
    if (onnx_combine(step, LYAP_OP_GATE, out, step->in[1]) ||
        onnx_combine(step, LYAP_OP_GATE, &otherwise, step->in[2]))
        return -1;
    return onnx_combine(step, LYAP_OP_ADD, out, &otherwise);
}

static int cast(const struct onnx_step *step, struct onnx_value *out)
{
    double to = onnx_number(step, "to", 0);
    if (to == ONNX_TYPE(BOOL)) {
        out->node = is_positive(step->graph, lyap_graph_unary(step->graph, LYAP_OP_ABS, out->node));
        out->whole = true;
        return 0;
    }
    bool whole =
        step->in[1] ? step->in[1]->whole : to == ONNX_TYPE(INT64) || to == ONNX_TYPE(INT32);
    if (!step->in[1] && !whole && to != ONNX_TYPE(FLOAT) && to != ONNX_TYPE(DOUBLE))
        return lyap_fail(step->error, "it casts to data type %g; export the network in float32",
                         to);
    if (whole && !out->whole)
        out->node = onnx_truncated(step->graph, out->node);
    out->whole = whole;
    return 0;
}

const struct onnx_operator onnx_logic[] = {
    {"And", connect, 2, LYAP_OP_MUL},
    {"Cast", cast, .needs = 1},
    {"CastLike", cast, .needs = 2},
    {"Equal", not_beyond, 2, LYAP_OP_ABS},
    {"Greater", beyond, 2, LYAP_OP_STEP},
    {"GreaterOrEqual", not_beyond, 2, LYAP_OP_NEG},
    {"IsInf", is_infinite, .needs = 1},
    {"IsNaN", is_nan, .needs = 1},
    {"Less", beyond, 2, LYAP_OP_NEG},
    {"LessOrEqual", not_beyond, 2, LYAP_OP_STEP},
    {"Not", negate, .needs = 1},
    {"Or", connect, 2, LYAP_OP_MAX},
    {"Where", where, .needs = 3},
    {"Xor", beyond, 2, LYAP_OP_ABS},
    {0},
};
