/* The step of stepper.c as graph nodes, for training to differentiate. */
#include "plant/scheme.h"

#include <stdlib.h>

/* Keeps 0 / 0 out of the share of a substep before a crossing, in single precision too. */
#define LEAST_TRAVEL 1e-18

/* One substep under way. `now` is a point; `next` and `first` are by state. */
struct step_nodes {
    const struct lyap_stepper *stepper;
    const struct lyap_map *map;
    const struct lyap_discretisation *discrete;
    struct lyap_graph *graph;
    lyap_node held, now, next, first, switches, partials;
};

static lyap_node through(const struct step_nodes *march, const struct lyap_sparse *causes,
                         lyap_node x)
{
    struct lyap_sparse matrix = lyap_sparse_transpose(causes);
    lyap_node result = lyap_sparse_graph(&matrix, march->graph, x);
    lyap_sparse_clear(&matrix);
    return result;
}

static lyap_node response(const struct step_nodes *march, const struct lyap_sparse *causes,
                          lyap_node r)
{
    const struct lyap_map *map = march->map;
    return through(march, causes,
                   lyap_graph_gather(march->graph, r, map->nonlinear_rows, map->nonlinear_row));
}

static lyap_node as_point(const struct step_nodes *march, lyap_node states)
{
    return lyap_graph_concat(march->graph, states, march->held);
}

static lyap_node residual(struct step_nodes *march, lyap_node point)
{
    lyap_node *partials = march->switches == LYAP_NO_NODE ? NULL : &march->partials;
    lyap_node r = lyap_map_graph_terms(march->map, march->graph, point, march->switches, partials);
    return lyap_graph_add(march->graph, r,
                          lyap_sparse_graph(&march->stepper->minus_lifted, march->graph, point));
}

/* The slope of the rates in one switch. */
static lyap_node push_of(const struct step_nodes *march, size_t which)
{
    const struct lyap_terms *terms = &march->map->terms;
    const struct lyap_sparse *pattern = &terms->pattern;
    size_t first = pattern->start[terms->arguments.rows + which];
    size_t count = pattern->start[terms->arguments.rows + which + 1] - first;
    size_t *from = lyap_alloc(2 * count, sizeof *from), *to = from + count;
    for (size_t k = 0; k < count; k++) {
        from[k] = (size_t)pattern->value[first + k] - 1;
        to[k] = pattern->index[first + k];
    }
    lyap_node slopes = lyap_graph_gather(march->graph, march->partials, count, from);
    slopes = lyap_graph_scatter(march->graph, slopes, terms->count, to);
    free(from);
    return lyap_sparse_graph(&march->map->mix, march->graph, slopes);
}

static lyap_node surface_at(const struct step_nodes *march, lyap_node point, size_t which)
{
    lyap_node all = lyap_map_graph_surfaces(march->map, march->graph, point);
    return lyap_graph_columns(march->graph, all, which, 1);
}

/* The switch's settled value, given that `gain` is negative. */
static lyap_node settled_value(const struct step_nodes *march, size_t which, lyap_node value,
                               lyap_node gain)
{
    struct lyap_graph *graph = march->graph;
    lyap_node start = surface_at(march, march->now, which);
    lyap_node end = surface_at(march, as_point(march, march->next), which);
    lyap_node sign = lyap_graph_unary(graph, LYAP_OP_SIGN, start);
    lyap_node distance = lyap_graph_unary(graph, LYAP_OP_ABS, start);
    lyap_node undone = lyap_graph_mul(graph, lyap_graph_sub(graph, sign, value), gain);
    lyap_node travel = lyap_graph_sub(graph, lyap_graph_sub(graph, start, end), undone);
    travel = lyap_graph_shift(graph, lyap_graph_unary(graph, LYAP_OP_ABS, travel), LEAST_TRAVEL);
    lyap_node share =
        lyap_graph_div(graph, distance, lyap_graph_binary(graph, LYAP_OP_MAX, travel, distance));
    lyap_node low = lyap_graph_mul(graph, share, lyap_graph_shift(graph, sign, 1));
    lyap_node high = lyap_graph_mul(graph, share, lyap_graph_shift(graph, sign, -1));
    lyap_node landing = lyap_graph_sub(graph, value, lyap_graph_div(graph, end, gain));
    landing = lyap_graph_binary(graph, LYAP_OP_MAX, landing, lyap_graph_shift(graph, low, -1));
    return lyap_graph_binary(graph, LYAP_OP_MIN, landing, lyap_graph_shift(graph, high, 1));
}

static void settle_switch(struct step_nodes *march, size_t which)
{
    struct lyap_graph *graph = march->graph;
    const struct lyap_sparse *surfaces = &march->map->terms.surfaces;
    size_t states = march->map->rows;
    lyap_node push = push_of(march, which), shift = response(march, &march->discrete->force, push);
    double *normal = lyap_doubles(surfaces->columns);
    lyap_sparse_row_add(surfaces, which, 1, normal);
    lyap_node gain =
        lyap_graph_row_dot(graph, shift, lyap_graph_constant(graph, 1, states, normal));
    free(normal);
    /* Where the switch does not oppose its surface, the gain becomes -1 and the change 0. */
    lyap_node opposes = lyap_graph_unary(graph, LYAP_OP_STEP, lyap_graph_scale(graph, gain, -1));
    gain = lyap_graph_add(graph, lyap_graph_mul(graph, gain, opposes),
                          lyap_graph_shift(graph, opposes, -1));
    lyap_node value = lyap_graph_columns(graph, march->switches, which, 1);
    lyap_node change = lyap_graph_sub(graph, settled_value(march, which, value, gain), value);
    change = lyap_graph_mul(graph, change, opposes);
    march->next = lyap_graph_add(graph, march->next, lyap_graph_mul(graph, change, shift));
    march->first = lyap_graph_add(graph, march->first, lyap_graph_mul(graph, change, push));
    march->switches = lyap_graph_add(graph, march->switches,
                                     lyap_graph_scatter(graph, change, surfaces->rows, &which));
}

static void settle_switches(struct step_nodes *march)
{
    size_t switches = march->map->terms.surfaces.rows;
    for (size_t k = 0; k < lyap_map_switch_turns(march->map); k++)
        settle_switch(march, k % switches);
}

static void substep(struct step_nodes *march)
{
    struct lyap_graph *graph = march->graph;
    const struct lyap_map *map = march->map;
    const struct lyap_discretisation *discrete = march->discrete;
    march->next = lyap_graph_add(graph, march->next, through(march, &discrete->linear, march->now));
    march->next = lyap_graph_add(graph, march->next,
                                 lyap_graph_constant(graph, 1, map->rows, discrete->drift));
    if (!map->terms.count)
        return;
    march->switches = lyap_map_graph_switches(map, graph, march->now);
    march->first = residual(march, march->now);
    march->next =
        lyap_graph_add(graph, march->next, response(march, &discrete->force, march->first));
    if (!map->terms_hold_state)
        return;
    settle_switches(march);
    lyap_node rise =
        lyap_graph_sub(graph, residual(march, as_point(march, march->next)), march->first);
    march->next = lyap_graph_add(graph, march->next, response(march, &discrete->ramp, rise));
    settle_switches(march);
}

lyap_node lyap_stepper_graph(const struct lyap_stepper *stepper, struct lyap_graph *graph,
                             lyap_node point)
{
    size_t states = stepper->map->rows;
    struct step_nodes march = {
        .stepper = stepper,
        .map = stepper->map,
        .graph = graph,
        .held = lyap_graph_columns(graph, point, states, stepper->minus_lifted.columns - states),
        .next = lyap_graph_columns(graph, point, 0, states)};
    for (size_t k = 0; k < lyap_stepper_substeps(stepper); k++) {
        march.discrete = &stepper->discrete[lyap_substep_level(stepper->schedule, k)];
        march.now = k ? as_point(&march, march.next) : point;
        substep(&march);
    }
    return march.next;
}
