#include "expr/jacobian_tape.h"

#include "base/memory.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define MAX_STEPS 4000000
#define NO_VERTEX UINT32_MAX

/* Vertices are the sources, then the registers of the values, then the targets. */
struct lineariser {
    struct lyap_circuit *circuit;
    size_t nodes;     /* before any slope was added */
    uint32_t *vertex; /* by node: the one that its users read, if anything moves it */
    struct lyap_linear_graph graph;
};

static void add_edge(struct lineariser *lineariser, uint32_t operand, uint32_t to,
                     struct lyap_scaled partial)
{
    struct lyap_linear_graph *graph = &lineariser->graph;
    if (lineariser->vertex[operand] != NO_VERTEX && partial.weight != 0)
        LYAP_APPEND(
            graph->edge, graph->edges,
            (struct lyap_edge){lineariser->vertex[operand], to, partial.node, partial.weight});
}

static void linearise_node(struct lineariser *lineariser, uint32_t k, uint32_t to)
{
    struct lyap_circuit *circuit = lineariser->circuit;
    struct lyap_circuit_node node = circuit->node[k];
    for (size_t j = node.first; j < node.first + node.count; j++) {
        struct lyap_summand s = circuit->summand[j];
        add_edge(lineariser, s.a, to, (struct lyap_scaled){s.weight * (s.a == s.b ? 2 : 1), s.b});
        if (s.a != s.b)
            add_edge(lineariser, s.b, to, (struct lyap_scaled){s.weight, s.a});
    }
    for (size_t side = 0; side < 2; side++)
        if (lineariser->vertex[node.operand[side]] != NO_VERTEX)
            add_edge(lineariser, node.operand[side], to, lyap_circuit_partial(circuit, k, side));
}

static void linearise(struct lineariser *lineariser, const uint32_t *register_of,
                      struct lyap_jacobian_ends ends)
{
    struct lyap_linear_graph *graph = &lineariser->graph;
    memset(lineariser->vertex, 0xff, lineariser->nodes * sizeof *lineariser->vertex);
    for (size_t s = 0; s < ends.sources; s++)
        lineariser->vertex[ends.source[s]] = (uint32_t)s;
    for (uint32_t k = 0; k < lineariser->nodes; k++) {
        size_t before = graph->edges;
        uint32_t own = (uint32_t)ends.sources + register_of[k];
        if (register_of[k] != LYAP_NO_REGISTER)
            linearise_node(lineariser, k, own);
        if (graph->edges > before && lineariser->vertex[k] == NO_VERTEX)
            lineariser->vertex[k] = own;
    }
    for (size_t s = 0; s < ends.sources; s++)
        if (lineariser->circuit->node[ends.source[s]].op != LYAP_OP_INPUT)
            lineariser->vertex[ends.source[s]] =
                (uint32_t)ends.sources + register_of[ends.source[s]];
    for (size_t t = 0; t < ends.targets; t++)
        add_edge(lineariser, ends.target[t], (uint32_t)(graph->vertices - ends.targets + t),
                 (struct lyap_scaled){1, LYAP_ONE});
}

/* Keeps the edges that lead to a target. Each comes after all that lead to its start. */
static void prune(struct lyap_linear_graph *graph)
{
    bool *leads = lyap_alloc(graph->vertices, sizeof *leads);
    size_t kept = 0;
    memset(leads + graph->vertices - graph->sinks, true, graph->sinks);
    for (size_t e = graph->edges; e--;)
        leads[graph->edge[e].from] |= leads[graph->edge[e].to];
    for (size_t e = 0; e < graph->edges; e++)
        if (leads[graph->edge[e].to])
            graph->edge[kept++] = graph->edge[e];
    graph->edges = kept;
    free(leads);
}

/* Turns each edge's partial from a node into a register. */
static void compile_slopes(struct lyap_jacobian_tape *tape, struct lineariser *lineariser,
                           size_t first, const uint32_t *value_register)
{
    struct lyap_linear_graph *graph = &lineariser->graph;
    size_t nodes = lineariser->circuit->nodes, count = 0;
    uint32_t *register_of = lyap_alloc(nodes, sizeof *register_of);
    uint32_t *wanted = lyap_alloc(graph->edges, sizeof *wanted);
    memset(register_of, 0xff, nodes * sizeof *register_of);
    memcpy(register_of, value_register, lineariser->nodes * sizeof *register_of);
    for (size_t e = 0; e < graph->edges; e++)
        if (register_of[graph->edge[e].partial] == LYAP_NO_REGISTER)
            wanted[count++] = graph->edge[e].partial;
    lyap_value_tape_build(&tape->slopes, lineariser->circuit, count, wanted, first, register_of);
    for (size_t e = 0; e < graph->edges; e++)
        graph->edge[e].partial = register_of[graph->edge[e].partial];
    free(register_of);
    free(wanted);
}

/* The direction with fewer seeds goes first, and caps the effort on the other. */
static bool choose_sweeps(struct lyap_sweeps *best, const struct lyap_linear_graph *graph)
{
    bool reverse = graph->sinks < graph->seeds;
    bool found = lyap_sweeps_plan(best, graph, reverse, MAX_STEPS);
    struct lyap_sweeps other;
    if (lyap_sweeps_plan(&other, graph, !reverse, found ? best->steps : MAX_STEPS)) {
        lyap_sweeps_clear(best);
        *best = other;
        return true;
    }
    lyap_sweeps_clear(&other);
    return found;
}

static int compare_places(const void *first, const void *second, void *results)
{
    const struct lyap_sweep_result *all = results;
    const struct lyap_sweep_result *a = all + *(const uint32_t *)first;
    const struct lyap_sweep_result *b = all + *(const uint32_t *)second;
    return a->seed != b->seed ? (int)a->seed - (int)b->seed : (int)a->sink - (int)b->sink;
}

static void find_pattern(struct lyap_jacobian_tape *tape, struct lyap_jacobian_ends ends)
{
    struct lyap_sweeps *sweeps = &tape->sweeps;
    uint32_t *order = lyap_alloc(sweeps->results, sizeof *order);
    for (uint32_t k = 0; k < sweeps->results; k++)
        order[k] = k;
    qsort_r(order, sweeps->results, sizeof *order, compare_places, sweeps->result);
    tape->pattern = lyap_sparse_open(ends.targets);
    for (uint32_t source = 0, k = 0; source < ends.sources; source++) {
        for (; k < sweeps->results && sweeps->result[order[k]].seed == source; k++) {
            lyap_sparse_put(&tape->pattern, sweeps->result[order[k]].sink, 1);
            sweeps->result[order[k]].place = k;
        }
        lyap_sparse_end_row(&tape->pattern);
    }
    free(order);
}

bool lyap_jacobian_tape_build(struct lyap_jacobian_tape *tape, struct lyap_circuit *circuit,
                              const struct lyap_value_tape *values, const uint32_t *register_of,
                              struct lyap_jacobian_ends ends)
{
    size_t nodes = values->nodes;
    struct lineariser lineariser = {
        .circuit = circuit,
        .nodes = nodes,
        .vertex = lyap_alloc(nodes, sizeof(uint32_t)),
        .graph = {.seeds = ends.sources,
                  .sinks = ends.targets,
                  .vertices = ends.sources + values->end + ends.targets}};
    *tape = (struct lyap_jacobian_tape){0};
    linearise(&lineariser, register_of, ends);
    prune(&lineariser.graph);
    compile_slopes(tape, &lineariser, values->end, register_of);
    bool fits = choose_sweeps(&tape->sweeps, &lineariser.graph);
    if (fits)
        find_pattern(tape, ends);
    lyap_reserve(&tape->room, tape->slopes.room);
    tape->tangents_at = lyap_reserve(&tape->room, tape->sweeps.room);
    free(lineariser.vertex);
    free(lineariser.graph.edge);
    return fits;
}

void lyap_jacobian_tape_clear(struct lyap_jacobian_tape *tape)
{
    lyap_sparse_clear(&tape->pattern);
    lyap_value_tape_clear(&tape->slopes);
    lyap_sweeps_clear(&tape->sweeps);
}

static double finite_or_zero(double x)
{
    return isfinite(x) ? x : 0;
}

void lyap_jacobian_tape_run(const struct lyap_jacobian_tape *tape, double *registers,
                            double *partials)
{
    const struct lyap_sweeps *sweeps = &tape->sweeps;
    double *tangents = registers + tape->tangents_at;
    if (!sweeps->results)
        return;
    lyap_value_tape_run(&tape->slopes, registers);
    /* One such slope would spoil every lane that passes it, those that hold 0 too. */
    for (size_t k = tape->slopes.first; k < tape->slopes.end; k++)
        registers[k] = finite_or_zero(registers[k]);
    memcpy(tangents, lyap_seed_blocks, sizeof lyap_seed_blocks);
    for (size_t s = 0, step = 0, k = 0; s < sweeps->count; step = sweeps->end[s++].step) {
        lyap_run_tangents(sweeps->end[s].step - step, sweeps->step + step, registers, tangents);
        for (; k < sweeps->end[s].result; k++)
            partials[sweeps->result[k].place] = finite_or_zero(tangents[sweeps->result[k].lane]);
    }
}
