/* The step of stepper.c as graph nodes, for training to differentiate. */
#include "plant/stepper_scheme.h"

#include <stdlib.h>

/* Keeps 0 / 0 out of the share of a substep before a crossing, in single precision too. */
#define LEAST_TRAVEL 1e-18

/* One substep under way. `now` is a point; `next` and `first` are by state. */
struct step_nodes {
    const struct lyap_stepper *stepper;
    const struct lyap_map *map;
    const struct lyap_discretisation *discrete;
    struct lyap_graph *graph;
    lyap_node held, now, next, first, switches;
    lyap_node *push; /* the slope of the rates in each switch */
};

static lyap_node through(const struct step_nodes *step, const struct lyap_sparse *causes,
                         lyap_node x)
{
    struct lyap_sparse matrix = lyap_sparse_transpose(causes);
    lyap_node result = lyap_sparse_graph(&matrix, step->graph, x);
    lyap_sparse_clear(&matrix);
    return result;
}

static lyap_node response(const struct step_nodes *step, const struct lyap_sparse *causes,
                          lyap_node r)
{
    const struct lyap_map *map = step->map;
    return through(step, causes,
                   lyap_graph_gather(step->graph, r, map->nonlinear_rows, map->nonlinear_row));
}

static lyap_node as_point(const struct step_nodes *step, lyap_node states)
{
    return lyap_graph_concat(step->graph, states, step->held);
}

static lyap_node residual(const struct step_nodes *step, lyap_node point)
{

    lyap_node r = lyap_map_graph_terms(step->map, step->graph, point, step->switches);
    return lyap_graph_add(step->graph, r,
                          lyap_sparse_graph(&step->stepper->minus_lifted, step->graph, point));
}

static lyap_node surface_at(const struct step_nodes *step, lyap_node point, size_t which)
{
    lyap_node all = lyap_map_graph_surfaces(step->map, step->graph, point);
    return lyap_graph_columns(step->graph, all, which, 1);
}

/* The switch's settled value, given that `gain` is negative. */
static lyap_node settled_value(const struct step_nodes *step, size_t which, lyap_node value,
                               lyap_node gain)
{
    struct lyap_graph *graph = step->graph;
    lyap_node start = surface_at(step, step->now, which);
    lyap_node end = surface_at(step, as_point(step, step->next), which);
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

static void settle_switch(struct step_nodes *step, size_t which)
{
    struct lyap_graph *graph = step->graph;
    const struct lyap_sparse *surfaces = &step->map->terms.surfaces;
    size_t states = step->map->rows;
    lyap_node push = step->push[which], shift = response(step, &step->discrete->force, push);
    double *normal = lyap_doubles(surfaces->columns);
    lyap_sparse_row_add(surfaces, which, 1, normal);
    lyap_node gain =
        lyap_graph_row_dot(graph, shift, lyap_graph_constant(graph, 1, states, normal));
    free(normal);
    /* Where the switch does not oppose its surface, the gain becomes -1 and the change 0. */
    lyap_node opposes = lyap_graph_unary(graph, LYAP_OP_STEP, lyap_graph_scale(graph, gain, -1));
    gain = lyap_graph_add(graph, lyap_graph_mul(graph, gain, opposes),
                          lyap_graph_shift(graph, opposes, -1));
    lyap_node value = lyap_graph_columns(graph, step->switches, which, 1);
    lyap_node change = lyap_graph_sub(graph, settled_value(step, which, value, gain), value);
    change = lyap_graph_mul(graph, change, opposes);
    step->next = lyap_graph_add(graph, step->next, lyap_graph_mul(graph, change, shift));
    step->first = lyap_graph_add(graph, step->first, lyap_graph_mul(graph, change, push));
    step->switches = lyap_graph_add(graph, step->switches,
                                    lyap_graph_scatter(graph, change, surfaces->rows, &which));
}

static void settle_switches(struct step_nodes *step)
{
    size_t switches = step->map->terms.surfaces.rows;
    for (size_t k = 0; k < lyap_map_switch_turns(step->map); k++)
        settle_switch(step, k % switches);
}

static void substep(struct step_nodes *step)
{
    struct lyap_graph *graph = step->graph;
    const struct lyap_map *map = step->map;
    const struct lyap_discretisation *discrete = step->discrete;
    step->next = lyap_graph_add(graph, step->next, through(step, &discrete->linear, step->now));
    step->next = lyap_graph_add(graph, step->next,
                                lyap_graph_constant(graph, 1, map->rows, discrete->drift));
    if (!map->terms.count)
        return;
    step->switches = lyap_map_graph_switches(map, graph, step->now);
    step->first = residual(step, step->now);
    step->next = lyap_graph_add(graph, step->next, response(step, &discrete->force, step->first));
    if (!map->terms_hold_state)
        return;
    if (step->switches != LYAP_NO_NODE)
        lyap_map_graph_switch_slopes(map, graph, step->now, step->switches, step->push);
    settle_switches(step);
    lyap_node rise = lyap_graph_sub(graph, residual(step, as_point(step, step->next)), step->first);
    step->next = lyap_graph_add(graph, step->next, response(step, &discrete->ramp, rise));
    settle_switches(step);
}

lyap_node lyap_stepper_graph(const struct lyap_stepper *stepper, struct lyap_graph *graph,
                             lyap_node point)
{
    size_t states = stepper->map->rows;
    struct step_nodes step = {
        .stepper = stepper,
        .map = stepper->map,
        .graph = graph,
        .held = lyap_graph_columns(graph, point, states, stepper->minus_lifted.columns - states),
        .next = lyap_graph_columns(graph, point, 0, states),
        .push = lyap_alloc(stepper->map->terms.surfaces.rows, sizeof(lyap_node))};
    for (size_t k = 0; k < lyap_stepper_substeps(stepper); k++) {
        step.discrete = &stepper->discrete[lyap_substep_level(stepper->substeps, k)];
        step.now = k ? as_point(&step, step.next) : point;
        substep(&step);
    }
    free(step.push);
    return step.next;
}
