#include "plant/constraints.h"

#include "plant/dynamics.h"

#define ROUNDING 1e-9

const struct lyap_constraints *lyap_plant_constraints(const struct lyap_plant *plant)
{
    return &plant->dynamics->constraints;
}

void lyap_constraint_margins(const struct lyap_plant *plant, double *work, const double *point,
                             double *margin)
{
    const struct lyap_constraints *all = &plant->dynamics->constraints;
    if (all->expressions)
        lyap_map_evaluate(&plant->dynamics->margins, work, point, margin);
    for (size_t k = all->expressions; k < all->count; k++) {
        const struct lyap_constraint *limit = &all->constraint[k];
        margin[k] = limit->side * (point[limit->state] - limit->edge);
    }
}

const struct lyap_constraint *lyap_constraint_broken(const struct lyap_plant *plant, double *work,
                                                     const double *point)
{
    const struct lyap_constraints *all = &plant->dynamics->constraints;
    double *margin = work + plant->dynamics->at.margins;
    if (all->hard)
        lyap_constraint_margins(plant, work, point, margin);
    for (size_t k = 0; k < all->hard; k++) {
        long state = all->constraint[k].state;
        if (!(margin[k] >= -ROUNDING * (state < 0 ? 1 : plant->variable[state].scale)))
            return &all->constraint[k];
    }
    return NULL;
}

lyap_node lyap_constraint_graph(const struct lyap_plant *plant, struct lyap_graph *graph,
                                lyap_node point, size_t index)
{
    const struct lyap_constraint *limit = &plant->dynamics->constraints.constraint[index];
    if (limit->state < 0)
        return lyap_graph_columns(graph, lyap_map_graph(&plant->dynamics->margins, graph, point),
                                  index, 1);
    lyap_node state = lyap_graph_columns(graph, point, (size_t)limit->state, 1);
    return lyap_graph_scale(graph, lyap_graph_shift(graph, state, -limit->edge), limit->side);
}

void lyap_constraints_linearise(const struct lyap_plant *plant, double *work, const double *point)
{
    lyap_map_linearise(&plant->dynamics->margins, work, point);
}

void lyap_constraints_column(const struct lyap_plant *plant, const double *work, size_t state,
                             double *column)
{
    lyap_map_column(&plant->dynamics->margins, work, state, column);
}
