/* The nodes of a graph, with hash consing and constant folding. */
#include "graph/graph.h"

#include "base/memory.h"
#include "graph/operation.h"

#include <assert.h>
#include <limits.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* Repeating a constant beyond this many entries is cheaper at run time than reading the copy. */
#define LARGEST_FOLDED_BROADCAST 2048

struct stored_node {
    struct lyap_graph_node node;
    uint64_t hash;
    lyap_node next; /* in the same bucket */
};

struct lyap_graph {
    struct stored_node *entries;
    lyap_node *buckets; /* `capacity` of them, a power of two */
    size_t count, capacity;
    struct lyap_pool *arrays;
};

struct lyap_graph *lyap_graph_new(void)
{
    return lyap_alloc(1, sizeof(struct lyap_graph));
}

void lyap_graph_free(struct lyap_graph *graph)
{
    if (!graph)
        return;
    lyap_pool_free(graph->arrays);
    free(graph->entries);
    free(graph->buckets);
    free(graph);
}

size_t lyap_graph_size(const struct lyap_graph *graph)
{
    return graph->count;
}

struct lyap_graph_node lyap_graph_at(const struct lyap_graph *graph, lyap_node node)
{
    assert(node >= 0 && (size_t)node < graph->count);
    return graph->entries[node].node;
}

size_t lyap_graph_rows(const struct lyap_graph *graph, lyap_node node)
{
    return lyap_graph_at(graph, node).rows;
}

size_t lyap_graph_width(const struct lyap_graph *graph, lyap_node node)
{
    return lyap_graph_at(graph, node).columns;
}

size_t lyap_graph_entries(const struct lyap_graph *graph, lyap_node node)
{
    return lyap_graph_rows(graph, node) * lyap_graph_width(graph, node);
}

void lyap_graph_mark_operands(const struct lyap_graph *graph, bool *marked, const lyap_node *image)
{
    for (size_t k = graph->count; k-- > 0;) {
        const struct lyap_graph_node *node = &graph->entries[k].node;
        marked[k] &= !image || image[k] == LYAP_NO_NODE;
        if (marked[k] && node->a != LYAP_NO_NODE)
            marked[node->a] = true;
        if (marked[k] && node->b != LYAP_NO_NODE)
            marked[node->b] = true;
    }
}

bool *lyap_graph_needed(const struct lyap_graph *graph, size_t count, const lyap_node *outputs)
{
    bool *needed = lyap_alloc(graph->count, sizeof *needed);
    for (size_t k = 0; k < count; k++) {
        assert(outputs[k] >= 0 && (size_t)outputs[k] < graph->count);
        needed[outputs[k]] = true;
    }
    lyap_graph_mark_operands(graph, needed, NULL);
    return needed;
}

size_t lyap_index_count(const struct lyap_graph *graph, const struct lyap_graph_node *node)
{
    if (node->op == LYAP_OP_SCATTER)
        return lyap_graph_width(graph, node->a);
    return node->op == LYAP_OP_GATHER ? node->columns : 0;
}

struct lyap_kernel_shapes lyap_kernel_shapes_of(const struct lyap_graph *graph,
                                                const struct lyap_graph_node *node)
{
    lyap_node b = node->b == LYAP_NO_NODE ? node->a : node->b;
    struct lyap_kernel_shapes shapes = {.rows = node->rows,
                                        .columns = node->columns,
                                        .a_rows = lyap_graph_rows(graph, node->a),
                                        .a_columns = lyap_graph_width(graph, node->a),
                                        .b_rows = lyap_graph_rows(graph, b),
                                        .b_columns = lyap_graph_width(graph, b),
                                        .transpose_a = node->transpose_a,
                                        .transpose_b = node->transpose_b,
                                        .index = node->index,
                                        .consecutive = true};
    for (size_t k = 1, count = lyap_index_count(graph, node); k < count; k++)
        shapes.consecutive &= node->index[k] == node->index[0] + k;
    return shapes;
}

/* A node's values or index: no node has both. */
static const void *array_of(const struct lyap_graph_node *node)
{
    return node->values ? (const void *)node->values : (const void *)node->index;
}

static size_t array_bytes(const struct lyap_graph *graph, const struct lyap_graph_node *node)
{
    if (node->values)
        return node->rows * node->columns * sizeof *node->values;
    return lyap_index_count(graph, node) * sizeof *node->index;
}

static uint64_t mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 32;
}

static uint64_t hash_of(const struct lyap_graph_node *node, size_t bytes)
{
    uint64_t hash = mix(mix(mix(1, node->op), node->rows), node->columns), word;
    hash = mix(mix(hash, (uint64_t)node->a), (uint64_t)node->b);
    for (size_t at = 0; at + sizeof word <= bytes; at += sizeof word) {
        memcpy(&word, (const char *)array_of(node) + at, sizeof word);
        hash = mix(hash, word);
    }
    return mix(hash, 0);
}

static bool same(const struct lyap_graph_node *x, const struct lyap_graph_node *y, size_t bytes)
{
    return x->op == y->op && x->rows == y->rows && x->columns == y->columns && x->a == y->a &&
           x->b == y->b && x->transpose_a == y->transpose_a && x->transpose_b == y->transpose_b &&
           (bytes == 0 || memcmp(array_of(x), array_of(y), bytes) == 0);
}

/* Inputs stay out of the buckets: no two are the same. */
static void file_entry(struct lyap_graph *graph, size_t k)
{
    if (graph->entries[k].node.op == LYAP_OP_INPUT)
        return;
    lyap_node *bucket = &graph->buckets[graph->entries[k].hash & (graph->capacity - 1)];
    graph->entries[k].next = *bucket;
    *bucket = (lyap_node)k;
}

static void grow(struct lyap_graph *graph)
{
    graph->capacity = graph->capacity ? 2 * graph->capacity : 64;
    assert(graph->capacity < INT_MAX);
    graph->entries = lyap_resize(graph->entries, graph->capacity, sizeof *graph->entries);
    graph->buckets = lyap_resize(graph->buckets, graph->capacity, sizeof *graph->buckets);
    for (size_t k = 0; k < graph->capacity; k++)
        graph->buckets[k] = LYAP_NO_NODE;
    for (size_t k = 0; k < graph->count; k++)
        file_entry(graph, k);
}

static lyap_node intern(struct lyap_graph *graph, struct lyap_graph_node node)
{
    if (graph->count == graph->capacity)
        grow(graph);
    size_t bytes = array_bytes(graph, &node);
    uint64_t hash = hash_of(&node, bytes);
    lyap_node found = graph->buckets[hash & (graph->capacity - 1)];
    for (; found != LYAP_NO_NODE; found = graph->entries[found].next)
        if (graph->entries[found].hash == hash && same(&graph->entries[found].node, &node, bytes))
            return found;

    if (bytes) {
        void *copy = memcpy(lyap_pool_alloc(&graph->arrays, bytes, 1), array_of(&node), bytes);
        if (node.values)
            node.values = copy;
        else
            node.index = copy;
    }
    graph->entries[graph->count] = (struct stored_node){node, hash, LYAP_NO_NODE};
    file_entry(graph, graph->count);
    return (lyap_node)graph->count++;
}

lyap_node lyap_graph_store(struct lyap_graph *graph, struct lyap_graph_node node)
{
    size_t count = node.rows * node.columns;
    assert(count > 0);
    if (node.a == LYAP_NO_NODE ||
        (node.op == LYAP_OP_BROADCAST && count > LARGEST_FOLDED_BROADCAST))
        return intern(graph, node);
    const double *a = lyap_graph_at(graph, node.a).values;
    const double *b = node.b == LYAP_NO_NODE ? a : lyap_graph_at(graph, node.b).values;
    if (!a || !b)
        return intern(graph, node);

    double *values = lyap_doubles(count);
    struct lyap_kernel_shapes shapes = lyap_kernel_shapes_of(graph, &node);
    lyap_operation(node.op)->kernel(&shapes, a, b, values);
    lyap_node folded = lyap_graph_constant(graph, node.rows, node.columns, values);
    free(values);
    return folded;
}

lyap_node lyap_graph_constant(struct lyap_graph *graph, size_t rows, size_t columns,
                              const double *values)
{
    assert(rows > 0 && columns > 0);
    return intern(graph, (struct lyap_graph_node){.op = LYAP_OP_CONSTANT,
                                                  .rows = rows,
                                                  .columns = columns,
                                                  .a = LYAP_NO_NODE,
                                                  .b = LYAP_NO_NODE,
                                                  .values = values});
}
