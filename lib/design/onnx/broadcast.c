/* Operations on each element, for tensors whose shapes differ by NumPy's rules. */
#include "design/onnx/operator.h"

#include "base/memory.h"

#include <stdlib.h>

size_t *onnx_spread_index(const struct onnx_value *value, const struct onnx_value *shape)
{
    size_t count = onnx_count(shape), *index = lyap_alloc(count, sizeof *index);
    size_t inner = 1, stride = 1;
    for (size_t back = 1; back <= value->rank; back++) {
        size_t size = value->size[value->rank - back];
        for (size_t i = 0; i < count; i++)
            index[i] += i / inner % size * stride;
        inner *= shape->size[shape->rank - back];
        stride *= size;
    }
    return index;
}

int onnx_widen(const struct onnx_step *step, const struct onnx_value *value,
               struct onnx_value *shape)
{
    struct onnx_value old = *shape;
    shape->rank = old.rank > value->rank ? old.rank : value->rank;
    for (size_t back = 1; back <= shape->rank; back++) {
        size_t a = back <= old.rank ? old.size[old.rank - back] : 1;
        size_t b = back <= value->rank ? value->size[value->rank - back] : 1;
        if ((a != b && a != 1 && b != 1) || !a || !b)
            return lyap_fail(step->error, "sizes %zu and %zu do not broadcast", a, b);
        shape->size[shape->rank - back] = a == 1 ? b : a;
    }
    return onnx_check_size(shape, step->error);
}

lyap_node onnx_spread(struct lyap_graph *graph, const struct onnx_value *value,
                      const struct onnx_value *shape)
{
    size_t *index = onnx_spread_index(value, shape);
    lyap_node node = lyap_graph_gather(graph, value->node, onnx_count(shape), index);
    free(index);
    return node;
}

lyap_node onnx_truncated(struct lyap_graph *graph, lyap_node x)
{
    lyap_node size =
        lyap_graph_unary(graph, LYAP_OP_FLOOR, lyap_graph_unary(graph, LYAP_OP_ABS, x));
    return lyap_graph_mul(graph, lyap_graph_unary(graph, LYAP_OP_SIGN, x), size);
}

lyap_node onnx_opposite(struct lyap_graph *graph, lyap_node x)
{
    return lyap_graph_sub(graph, lyap_graph_scalar(graph, 1), x);
}

int onnx_combine(const struct onnx_step *step, enum lyap_op op, struct onnx_value *out,
                 const struct onnx_value *other)
{
    const struct onnx_value first = *out;
    if (onnx_widen(step, other, out))
        return -1;
    lyap_node b = onnx_count(other) == 1 ? other->node : onnx_spread(step->graph, other, out);
    out->node = lyap_graph_binary(step->graph, op, onnx_spread(step->graph, &first, out), b);
    if (op == LYAP_OP_DIV && out->whole)
        out->node = onnx_truncated(step->graph, out->node);
    return 0;
}
