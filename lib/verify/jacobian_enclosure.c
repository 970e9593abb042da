#include "verify/jacobian_enclosure.h"

#include "plant/constraints.h"

#define D LYAP_BOX_DIMENSIONS

static lyap_node build(const struct lyap_theorem *theorem, enum lyap_point_function function,
                       struct lyap_graph *graph, lyap_node point)
{
    const struct lyap_plant *plant = theorem->plant;
    if (function == LYAP_FUNCTION_RATES)
        return lyap_graph_columns(graph, lyap_plant_graph_rates(plant, graph, point), 0,
                                  plant->states);
    if (function == LYAP_FUNCTION_MEAN_RATE) {
        lyap_node move = lyap_graph_sub(graph, lyap_stepper_graph(theorem->stepper, graph, point),
                                        lyap_graph_columns(graph, point, 0, plant->states));
        return lyap_graph_scale(graph, move, 1 / theorem->premises.period);
    }
    lyap_node margins = lyap_constraint_graph(plant, graph, point, 0);
    for (size_t k = 1; k < lyap_plant_constraints(plant)->expressions; k++)
        margins = lyap_graph_concat(graph, margins, lyap_constraint_graph(plant, graph, point, k));
    return margins;
}

struct lyap_jacobian_enclosure lyap_jacobian_enclosure_open(struct lyap_pool **pool,
                                                            const struct lyap_theorem *theorem,
                                                            enum lyap_point_function function)
{
    size_t width = lyap_plant_point_size(theorem->plant);
    struct lyap_graph *graph = lyap_graph_new();
    lyap_node point = lyap_graph_input(graph, 1, width);
    lyap_node value = build(theorem, function, graph, point);
    const struct lyap_tape *tape = lyap_tape_new(pool, graph, 1, &point, 1, &value);
    lyap_graph_free(graph);
    return (struct lyap_jacobian_enclosure){
        tape->outputs, width, lyap_pool_adopt(pool, lyap_slope_bounder.open(tape, D)),
        lyap_pool_alloc(pool, width, sizeof(struct lyap_affine)),
        lyap_pool_alloc(pool, tape->outputs * width, sizeof(struct lyap_interval))};
}

void *lyap_jacobian_lines_open(struct lyap_pool **pool, const struct lyap_theorem *theorem,
                               enum lyap_point_function function, size_t count,
                               const size_t *variable, size_t dimensions)
{
    struct lyap_graph *graph = lyap_graph_new();
    lyap_node point = lyap_graph_input(graph, 1, lyap_plant_point_size(theorem->plant));
    lyap_node value = build(theorem, function, graph, point);
    size_t rows = lyap_graph_width(graph, value);
    lyap_node *row = lyap_pool_alloc(pool, rows, sizeof *row);
    for (size_t i = 0; i < rows; i++) {
        lyap_node gradient = lyap_graph_derivative(graph, lyap_graph_columns(graph, value, i, 1),
                                                   LYAP_NO_NODE, point);
        row[i] = lyap_graph_gather(graph, gradient, count, variable);
    }
    const struct lyap_tape *tape = lyap_tape_new(pool, graph, 1, &point, rows, row);
    lyap_graph_free(graph);
    return lyap_pool_adopt(pool, lyap_linear_bounder.open(tape, dimensions));
}

/* A few columns at a time. */
const struct lyap_interval *lyap_enclose_jacobian(struct lyap_jacobian_enclosure *enclosure,
                                                  const struct lyap_interval *box, size_t count,
                                                  const size_t *variable)
{
    bool bounded = true;
    for (size_t v = 0; v < enclosure->width; v++)
        enclosure->line[v] = lyap_affine_flat(box[v]);
    for (size_t first = 0; first < count && bounded; first += D) {
        size_t last = first + D < count ? first + D : count;
        for (size_t k = first; k < last; k++)
            enclosure->line[variable[k]].slope[k - first] = 1;
        bounded = lyap_slope_bounder.run(enclosure->bounds, enclosure->line);
        for (size_t k = first; k < last; k++) {
            enclosure->line[variable[k]].slope[k - first] = 0;
            for (size_t i = 0; i < enclosure->rows && bounded; i++) {
                struct lyap_interval *entry = &enclosure->jacobian[i * count + k];
                *entry = lyap_slope_bounder_slope(enclosure->bounds, i, k - first);
                bounded = lyap_interval_is_finite(*entry);
            }
        }
    }
    return bounded ? enclosure->jacobian : NULL;
}
