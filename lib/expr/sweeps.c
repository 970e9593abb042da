/*
 * Each vertex in turn pushes its tangent along its edges. A vertex adds up what it gets two terms
 * at a time, as they come, so that few blocks are alive at once and they stay in the cache.
 */
#include "expr/sweeps.h"

#include "base/memory.h"
#include "expr/circuit.h"

#include <stdlib.h>

#define LANES LYAP_TANGENT_LANES
#define ZEROS 0U
#define WORD_BITS 64

const double lyap_seed_blocks[1 + LANES][LANES] = {
    {0}, {[0] = 1}, {[1] = 1}, {[2] = 1}, {[3] = 1}, {[4] = 1}, {[5] = 1}, {[6] = 1}, {[7] = 1}};

/* Its tangent so far is the block `sum`, plus a term that waits for a second if it has a block. */
struct vertex {
    struct lyap_tangent waiting;
    uint32_t sum;
    unsigned lanes; /* a bit for each seed that has reached it */
};

struct sweep_planner {
    struct lyap_sweeps *sweeps;
    bool reverse;
    size_t vertices, seeds, sinks;
    size_t *start; /* of each vertex's edges */
    struct lyap_edge *edge;
    struct vertex *vertex;
    uint64_t *reached; /* a bit for each vertex that has yet to take its turn */
    uint32_t *holders; /* by block */
    uint32_t *spare;
    size_t blocks, spares;
};

/* Reverse mode is forward mode on the graph turned round. */
static void sort_edges(struct sweep_planner *planner, const struct lyap_linear_graph *graph)
{
    uint32_t last = (uint32_t)graph->vertices - 1;
    size_t *start = planner->start = lyap_alloc(graph->vertices + 2, sizeof *start);
    planner->edge = lyap_alloc(graph->edges, sizeof *planner->edge);
    for (size_t e = 0; e < graph->edges; e++)
        start[(planner->reverse ? last - graph->edge[e].to : graph->edge[e].from) + 2]++;
    for (size_t v = 0; v < graph->vertices; v++)
        start[v + 2] += start[v + 1];
    for (size_t e = 0; e < graph->edges; e++) {
        struct lyap_edge edge = graph->edge[e];
        if (planner->reverse)
            edge = (struct lyap_edge){last - edge.to, last - edge.from, edge.partial, edge.weight};
        planner->edge[start[edge.from + 1]++] = edge;
    }
}

static uint32_t take_block(struct sweep_planner *planner)
{
    size_t block = planner->spares ? planner->spare[--planner->spares] : planner->blocks++ * LANES;
    planner->holders[block / LANES] = 1;
    return (uint32_t)block;
}

static void release(struct sweep_planner *planner, uint32_t block)
{
    if (block / LANES >= LYAP_COUNT(lyap_seed_blocks) && !--planner->holders[block / LANES])
        planner->spare[planner->spares++] = block;
}

static void add_step(struct sweep_planner *planner, struct vertex *vertex,
                     struct lyap_tangent second)
{
    release(planner, vertex->waiting.block);
    release(planner, second.block);
    struct lyap_tangent_step step = {
        {vertex->waiting, second}, vertex->sum, vertex->sum ? vertex->sum : take_block(planner)};
    LYAP_APPEND(planner->sweeps->step, planner->sweeps->steps, step);
    vertex->sum = step.result;
    vertex->waiting.block = ZEROS;
}

static void push(struct sweep_planner *planner, size_t to, struct lyap_tangent term, unsigned lanes)
{
    struct vertex *vertex = &planner->vertex[to];
    planner->reached[to / WORD_BITS] |= UINT64_C(1) << to % WORD_BITS;
    planner->holders[term.block / LANES]++;
    vertex->lanes |= lanes;
    if (vertex->waiting.block)
        add_step(planner, vertex, term);
    else
        vertex->waiting = term;
}

/* Whether a vertex's one term can go on as it is, with no block of its own. */
static bool passes_on(const struct sweep_planner *planner, size_t v, struct lyap_tangent term)
{
    if (v >= planner->vertices - planner->sinks)
        return term.partial == LYAP_ONE && term.weight == 1;
    for (size_t e = planner->start[v]; e < planner->start[v + 1] && term.partial != LYAP_ONE; e++)
        if (planner->edge[e].partial != LYAP_ONE)
            return false;
    return true;
}

static struct lyap_tangent finish(struct sweep_planner *planner, size_t v)
{
    struct vertex *vertex = &planner->vertex[v];
    if (!vertex->sum && passes_on(planner, v, vertex->waiting))
        return vertex->waiting;
    if (vertex->waiting.block)
        add_step(planner, vertex, (struct lyap_tangent){0, LYAP_ONE, ZEROS});
    return (struct lyap_tangent){1, LYAP_ONE, vertex->sum};
}

static void add_results(struct sweep_planner *planner, size_t v, uint32_t block, size_t first_seed)
{
    size_t sink = v - (planner->vertices - planner->sinks);
    for (uint32_t lane = 0; lane < LANES; lane++) {
        struct lyap_sweep_result result = {block + lane, (uint32_t)first_seed + lane,
                                           (uint32_t)sink, 0};
        if (planner->reverse)
            result = (struct lyap_sweep_result){result.lane, (uint32_t)(planner->sinks - 1 - sink),
                                                (uint32_t)planner->seeds - 1 - result.seed, 0};
        if (planner->vertex[v].lanes >> lane & 1)
            LYAP_APPEND(planner->sweeps->result, planner->sweeps->results, result);
    }
}

/* A sink keeps its block until the sweep ends. */
static void take_turn(struct sweep_planner *planner, size_t v, size_t first_seed)
{
    struct lyap_tangent own = finish(planner, v);
    for (size_t e = planner->start[v]; e < planner->start[v + 1]; e++) {
        const struct lyap_edge *edge = &planner->edge[e];
        uint32_t partial = own.partial == LYAP_ONE ? edge->partial : own.partial;
        push(planner, edge->to,
             (struct lyap_tangent){own.weight * edge->weight, partial, own.block},
             planner->vertex[v].lanes);
    }
    if (v >= planner->vertices - planner->sinks)
        add_results(planner, v, own.block, first_seed);
    else
        release(planner, own.block);
    planner->vertex[v] = (struct vertex){0};
}

static void sweep(struct sweep_planner *planner, size_t first_seed)
{
    struct lyap_sweeps *sweeps = planner->sweeps;
    size_t known_results = sweeps->results;
    planner->blocks = LYAP_COUNT(lyap_seed_blocks);
    planner->spares = 0;
    for (uint32_t lane = 0; lane < LANES && first_seed + lane < planner->seeds; lane++)
        push(planner, first_seed + lane, (struct lyap_tangent){1, LYAP_ONE, (1 + lane) * LANES},
             1U << lane);
    for (size_t word = 0; word * WORD_BITS < planner->vertices; word++)
        while (planner->reached[word]) {
            size_t v = word * WORD_BITS + (size_t)__builtin_ctzll(planner->reached[word]);
            planner->reached[word] &= planner->reached[word] - 1;
            take_turn(planner, v, first_seed);
        }
    if (planner->blocks * LANES > sweeps->room)
        sweeps->room = planner->blocks * LANES;
    if (sweeps->results > known_results)
        LYAP_APPEND(sweeps->end, sweeps->count,
                    (struct lyap_sweep_end){sweeps->steps, sweeps->results});
}

bool lyap_sweeps_plan(struct lyap_sweeps *sweeps, const struct lyap_linear_graph *graph,
                      bool reverse, size_t limit)
{
    size_t most_blocks = graph->vertices + LYAP_COUNT(lyap_seed_blocks);
    struct sweep_planner planner = {
        .sweeps = sweeps,
        .reverse = reverse,
        .vertices = graph->vertices,
        .seeds = reverse ? graph->sinks : graph->seeds,
        .sinks = reverse ? graph->seeds : graph->sinks,
        .vertex = lyap_alloc(graph->vertices, sizeof(struct vertex)),
        .reached = lyap_alloc(graph->vertices / WORD_BITS + 1, sizeof(uint64_t)),
        .holders = lyap_alloc(most_blocks, sizeof(uint32_t)),
        .spare = lyap_alloc(most_blocks, sizeof(uint32_t))};
    *sweeps = (struct lyap_sweeps){0};
    sort_edges(&planner, graph);
    for (size_t first = 0; first < planner.seeds && sweeps->steps < limit; first += LANES)
        sweep(&planner, first);
    free(planner.start), free(planner.edge), free(planner.vertex);
    free(planner.reached), free(planner.holders), free(planner.spare);
    return sweeps->steps < limit;
}

void lyap_sweeps_clear(struct lyap_sweeps *sweeps)
{
    free(sweeps->end);
    free(sweeps->step);
    free(sweeps->result);
}
