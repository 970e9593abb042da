/* A map as graph nodes, for training and proofs. */
#include "expr/map.h"

#include "base/memory.h"

#include <stdlib.h>

lyap_node lyap_map_graph_surfaces(const struct lyap_map *map, struct lyap_graph *graph,
                                  lyap_node point)
{
    const struct lyap_terms *terms = &map->terms;
    if (!terms->surfaces.rows)
        return LYAP_NO_NODE;
    lyap_node offset = lyap_graph_constant(graph, 1, terms->surfaces.rows, terms->surface_offset);
    return lyap_graph_add(graph, lyap_sparse_graph(&terms->surfaces, graph, point), offset);
}

lyap_node lyap_map_graph_switches(const struct lyap_map *map, struct lyap_graph *graph,
                                  lyap_node point)
{
    lyap_node surfaces = lyap_map_graph_surfaces(map, graph, point);
    return surfaces == LYAP_NO_NODE ? surfaces : lyap_graph_unary(graph, LYAP_OP_SIGN, surfaces);
}

lyap_node lyap_map_graph_terms(const struct lyap_map *map, struct lyap_graph *graph,
                               lyap_node point, lyap_node switches)
{
    const struct lyap_terms *terms = &map->terms;
    lyap_node input = lyap_graph_scalar(graph, 0), value;
    if (switches != LYAP_NO_NODE)
        input = lyap_graph_concat(graph, switches, input);
    if (terms->arguments.rows)
        input = lyap_graph_concat(graph, lyap_sparse_graph(&terms->arguments, graph, point), input);
    lyap_graph_inline(graph, terms->graph, 1, &terms->input, &input, 1, &terms->value, &value);
    return lyap_sparse_graph(&terms->mix, graph, value);
}

/* Forward mode from reverse: the gradient of weights . rows is linear in the weights. */
void lyap_map_graph_switch_slopes(const struct lyap_map *map, struct lyap_graph *graph,
                                  lyap_node point, lyap_node switches, lyap_node *slope)
{
    size_t count = map->terms.surfaces.rows;
    struct lyap_graph *own = lyap_graph_new();
    lyap_node own_point = lyap_graph_input(own, 1, map->linear.columns);
    lyap_node own_switches = lyap_graph_input(own, 1, count);
    lyap_node weights = lyap_graph_input(own, 1, map->rows);
    lyap_node rows = lyap_map_graph_terms(map, own, own_point, own_switches);
    lyap_node gradient = lyap_graph_derivative(own, rows, weights, own_switches);
    lyap_node *column = lyap_alloc(count, sizeof *column);
    for (size_t k = 0; k < count; k++)
        column[k] = lyap_graph_derivative(own, lyap_graph_columns(own, gradient, k, 1),
                                          LYAP_NO_NODE, weights);
    lyap_graph_inline(graph, own, 2, (lyap_node[]){own_point, own_switches},
                      (lyap_node[]){point, switches}, count, column, slope);
    free(column);
    lyap_graph_free(own);
}

lyap_node lyap_map_graph(const struct lyap_map *map, struct lyap_graph *graph, lyap_node point)
{
    lyap_node result = lyap_sparse_graph(&map->linear, graph, point);
    result = lyap_graph_add(graph, result, lyap_graph_constant(graph, 1, map->rows, map->offset));
    if (!map->terms.count)
        return result;
    lyap_node switches = lyap_map_graph_switches(map, graph, point);
    return lyap_graph_add(graph, result, lyap_map_graph_terms(map, graph, point, switches));
}
