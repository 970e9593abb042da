/* Copying part of one graph into another. */
#include "graph/graph.h"

#include "base/memory.h"

#include <assert.h>
#include <stdlib.h>

lyap_node lyap_graph_rebuild(struct lyap_graph *graph, const struct lyap_graph *source,
                             const struct lyap_graph_node *node, lyap_node a, lyap_node b)
{
    bool keeps_rows = node->rows == lyap_graph_rows(source, node->a);
    size_t rows = keeps_rows ? lyap_graph_rows(graph, a) : node->rows;
    switch (node->op) {
    case LYAP_OP_MATMUL:
        return lyap_graph_matmul(graph, a, node->transpose_a, b, node->transpose_b);
    case LYAP_OP_SUM:
        return lyap_graph_sum(graph, a, rows, node->columns);
    case LYAP_OP_BROADCAST:
        return lyap_graph_broadcast(graph, a, rows, node->columns);
    case LYAP_OP_RESHAPE:
        return lyap_graph_reshape(graph, a, rows, node->columns);
    case LYAP_OP_TRANSPOSE:
        return lyap_graph_transpose(graph, a);
    case LYAP_OP_GATHER:
        return lyap_graph_gather(graph, a, node->columns, node->index);
    case LYAP_OP_SCATTER:
        return lyap_graph_scatter(graph, a, node->columns, node->index);
    case LYAP_OP_CONCAT:
        return lyap_graph_concat(graph, a, b);
    default:
        return b == LYAP_NO_NODE ? lyap_graph_unary(graph, node->op, a)
                                 : lyap_graph_binary(graph, node->op, a, b);
    }
}

/* Fills in `image` for the outputs and all that they need, stopping where it is filled already. */
static void copy_nodes(struct lyap_graph *graph, const struct lyap_graph *source, size_t count,
                       const lyap_node *outputs, lyap_node *image)
{
    lyap_node size = (lyap_node)lyap_graph_size(source);
    bool *wanted = lyap_alloc((size_t)size, sizeof *wanted);
    for (size_t k = 0; k < count; k++)
        wanted[outputs[k]] = true;
    lyap_graph_mark_operands(source, wanted, image);
    for (lyap_node k = 0; k < size; k++) {
        if (!wanted[k])
            continue;
        struct lyap_graph_node node = lyap_graph_at(source, k);
        assert(node.op != LYAP_OP_INPUT || graph == source);
        if (node.op == LYAP_OP_INPUT)
            image[k] = k;
        else if (node.op == LYAP_OP_CONSTANT)
            image[k] = lyap_graph_constant(graph, node.rows, node.columns, node.values);
        else
            image[k] = lyap_graph_rebuild(graph, source, &node, image[node.a],
                                          node.b == LYAP_NO_NODE ? LYAP_NO_NODE : image[node.b]);
    }
    free(wanted);
}

void lyap_graph_inline(struct lyap_graph *graph, const struct lyap_graph *source,
                       size_t input_count, const lyap_node *inputs, const lyap_node *bound,
                       size_t output_count, const lyap_node *outputs, lyap_node *results)
{
    size_t size = lyap_graph_size(source), batch = 1;
    lyap_node *image = lyap_alloc(size, sizeof *image);
    for (size_t k = 0; k < size; k++)
        image[k] = LYAP_NO_NODE;
    for (size_t k = 0; k < input_count; k++) {
        assert(lyap_graph_width(graph, bound[k]) == lyap_graph_width(source, inputs[k]));
        image[inputs[k]] = bound[k];
        if (lyap_graph_rows(graph, bound[k]) > lyap_graph_rows(source, inputs[k]))
            batch = lyap_graph_rows(graph, bound[k]);
    }
    copy_nodes(graph, source, output_count, outputs, image);
    for (size_t k = 0; k < output_count; k++) {
        lyap_node result = image[outputs[k]];
        if (lyap_graph_rows(graph, result) == 1)
            result = lyap_graph_broadcast(graph, result, batch, lyap_graph_width(graph, result));
        results[k] = result;
    }
    free(image);
}
