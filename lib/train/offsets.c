#include "train/offsets.h"

#include "base/memory.h"

#include <stdlib.h>

/* A node is the sum of these. One of them may be LYAP_NO_NODE, for zero. */
struct split_node {
    lyap_node offset, moving;
};

static bool keeps_sums(enum lyap_op op)
{
    switch (op) {
    case LYAP_OP_NEG:
    case LYAP_OP_DETACH:
    case LYAP_OP_ADD:
    case LYAP_OP_SUB:
    case LYAP_OP_SUM:
    case LYAP_OP_BROADCAST:
    case LYAP_OP_RESHAPE:
    case LYAP_OP_TRANSPOSE:
    case LYAP_OP_GATHER:
    case LYAP_OP_SCATTER:
    case LYAP_OP_CONCAT:
        return true;
    default:
        return false;
    }
}

static lyap_node whole(struct lyap_graph *graph, struct split_node parts)
{
    if (parts.offset == LYAP_NO_NODE)
        return parts.moving;
    if (parts.moving == LYAP_NO_NODE)
        return parts.offset;
    return lyap_graph_add(graph, parts.offset, parts.moving);
}

static lyap_node or_zeros(struct lyap_graph *graph, lyap_node part, lyap_node operand)
{
    bool is_zero = part == LYAP_NO_NODE && operand != LYAP_NO_NODE;
    return is_zero ? lyap_graph_zeros_like(graph, operand) : part;
}

/* The node's operation on one part of each operand. */
static lyap_node apply(struct lyap_graph *graph, const struct lyap_graph_node *node, lyap_node a,
                       lyap_node b)
{
    bool a_is_zero = a == LYAP_NO_NODE, b_is_zero = b == LYAP_NO_NODE && node->b != LYAP_NO_NODE;
    if (keeps_sums(node->op) ? a_is_zero && b == LYAP_NO_NODE : a_is_zero || b_is_zero)
        return LYAP_NO_NODE;
    a = or_zeros(graph, a, node->a);
    return lyap_graph_rebuild(graph, graph, node, a, or_zeros(graph, b, node->b));
}

static struct split_node separate(struct lyap_graph *graph, const struct lyap_graph_node *node,
                                  struct split_node a, struct split_node b)
{
    bool a_stays = a.moving == LYAP_NO_NODE, b_stays = b.moving == LYAP_NO_NODE;
    bool is_product = node->op == LYAP_OP_MUL || node->op == LYAP_OP_MATMUL;
    struct split_node parts = {LYAP_NO_NODE, LYAP_NO_NODE};
    if (keeps_sums(node->op) || (a_stays && b_stays)) {
        parts.moving = apply(graph, node, a.moving, b.moving);
    } else if (is_product && a_stays) {
        parts.moving = apply(graph, node, a.offset, b.moving);
    } else if ((is_product || node->op == LYAP_OP_DIV) && b_stays) {
        parts.moving = apply(graph, node, a.moving, b.offset);
    } else {
        lyap_node first = whole(graph, a);
        return (struct split_node){LYAP_NO_NODE, apply(graph, node, first, whole(graph, b))};
    }
    parts.offset = apply(graph, node, a.offset, b.offset);
    /* Such as the context's columns of a point. */
    if (parts.moving != LYAP_NO_NODE && lyap_graph_at(graph, parts.moving).values)
        return (struct split_node){whole(graph, parts), LYAP_NO_NODE};
    return parts;
}

lyap_node lyap_separate_offsets(struct lyap_graph *graph, lyap_node fixed, lyap_node output)
{
    const struct split_node none = {LYAP_NO_NODE, LYAP_NO_NODE};
    bool *needed = lyap_graph_needed(graph, 1, &output);
    struct split_node *parts = lyap_alloc((size_t)output + 1, sizeof *parts);
    for (lyap_node k = 0; k <= output; k++) {
        struct lyap_graph_node node = lyap_graph_at(graph, k);
        if (k == fixed || node.op == LYAP_OP_CONSTANT)
            parts[k] = (struct split_node){k, LYAP_NO_NODE};
        else if (node.op == LYAP_OP_INPUT)
            parts[k] = (struct split_node){LYAP_NO_NODE, k};
        else if (needed[k])
            parts[k] = separate(graph, &node, parts[node.a],
                                node.b == LYAP_NO_NODE ? none : parts[node.b]);
    }
    lyap_node result = whole(graph, parts[output]);
    free(parts);
    free(needed);
    return result;
}
