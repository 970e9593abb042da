#include "graph/packed_weights.h"

#include "math/kernels.h"

#include <linux/mman.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define HUGE_PAGE ((size_t)2 << 20)
#define WORTH_A_HUGE_PAGE (HUGE_PAGE / 8)

bool lyap_takes_strips(const struct lyap_graph *graph, const struct lyap_graph_node *node)
{
    return node->op == LYAP_OP_MATMUL && node->rows == 1 && !node->transpose_b &&
           node->columns >= LYAP_STRIP / 2 && lyap_graph_at(graph, node->b).values;
}

/*
 * With cold caches, small pages cost a large network a third of its time. The pages are joined now,
 * where the kernel can: left to its own time, that would stall a tick.
 */
static float *zeros(size_t count)
{
    size_t bytes = (count * sizeof(float) + HUGE_PAGE - 1) / HUGE_PAGE * HUGE_PAGE;
    float *memory =
        count * sizeof(float) < WORTH_A_HUGE_PAGE ? NULL : aligned_alloc(HUGE_PAGE, bytes);
    if (!memory)
        return lyap_alloc(count, sizeof(float));
    memset(memory, 0, bytes);
#ifdef MADV_COLLAPSE
    madvise(memory, bytes, MADV_COLLAPSE);
#endif
    return memory;
}

const float **lyap_pack_weights(struct lyap_pool **pool, const struct lyap_graph *graph,
                                const bool *needed)
{
    size_t nodes = lyap_graph_size(graph), *size = lyap_alloc(nodes, sizeof *size), total = 0;
    const float **strips = lyap_alloc(nodes, sizeof *strips);
    for (size_t k = 0; k < nodes; k++) {
        struct lyap_graph_node product = lyap_graph_at(graph, (lyap_node)k);
        if (!needed[k] || !lyap_takes_strips(graph, &product) || size[product.b])
            continue;
        struct lyap_graph_node b = lyap_graph_at(graph, product.b);
        total += size[product.b] = lyap_strips_size(b.rows, b.columns, b.values);
    }
    float *next = total ? lyap_pool_adopt(pool, zeros(total)) : NULL;
    for (size_t k = 0; k < nodes; k++) {
        if (!size[k])
            continue;
        struct lyap_graph_node b = lyap_graph_at(graph, (lyap_node)k);
        lyap_strips_pack(b.rows, b.columns, b.values, next);
        strips[k] = next;
        next += size[k];
    }
    free(size);
    return strips;
}
