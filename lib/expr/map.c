#include "expr/map.h"

#include "base/memory.h"
#include "base/number.h"
#include "math/kernels.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define SWITCH_SWEEPS 4

static void split_rows(struct lyap_map *map, const struct lyap_algebra *algebra,
                       const struct lyap_form *const *row, const size_t *place)
{
    struct lyap_sparse unordered = lyap_sparse_open(map->terms.count);
    map->linear = lyap_sparse_open(algebra->variables);
    for (size_t r = 0; r < map->rows; r++) {
        const struct lyap_form *form = row[r];
        map->offset[r] = form->constant;
        map->has_offset |= form->constant != 0;
        for (size_t k = 0; k < form->linear; k++)
            lyap_sparse_put(&map->linear, form->part[k].atom, form->part[k].factor);
        for (size_t k = form->linear; k < form->count; k++) {
            size_t term = form->part[k].atom - algebra->variables;
            lyap_sparse_put(&unordered, place[term], form->part[k].factor);
            map->terms_hold_state |= algebra->term[term]->traits.has_state;
        }
        map->place_of_row[r] = map->nonlinear_rows;
        if (form->count > form->linear)
            map->nonlinear_row[map->nonlinear_rows++] = r;
        lyap_sparse_end_row(&map->linear);
        lyap_sparse_end_row(&unordered);
    }
    /* Transposing twice puts each row in order. */
    map->mix_columns = lyap_sparse_transpose(&unordered);
    map->mix = lyap_sparse_transpose(&map->mix_columns);
    lyap_sparse_clear(&unordered);
    lyap_sparse_finish_unfilled(&map->mix);
    lyap_sparse_finish(&map->linear);
    map->linear_columns = lyap_sparse_transpose(&map->linear);
}

static void prepare_programs(struct lyap_map *map, size_t *work_size)
{
    const struct lyap_terms *terms = &map->terms;
    lyap_node outputs[] = {terms->value, terms->partial};
    map->values = lyap_program_new(terms->graph, 1, &terms->input, 1, outputs);
    map->values_and_partials = lyap_program_new(terms->graph, 1, &terms->input, 2, outputs);
    size_t first = lyap_program_work_size(map->values);
    size_t second = lyap_program_work_size(map->values_and_partials);
    map->arguments_at = lyap_reserve(work_size, lyap_terms_input_width(terms));
    map->values_at = lyap_reserve(work_size, terms->count);
    map->partials_at = lyap_reserve(work_size, terms->partials + 1);
    map->program_at = lyap_reserve(work_size, first > second ? first : second);
}

int lyap_map_build(struct lyap_map *map, struct lyap_algebra *algebra, size_t rows,
                   const struct lyap_form *const *row, size_t *work_size, struct lyap_error *error)
{
    *map = (struct lyap_map){.rows = rows,
                             .offset = lyap_doubles(rows),
                             .nonlinear_row = lyap_alloc(rows, sizeof *map->nonlinear_row),
                             .place_of_row = lyap_alloc(rows, sizeof *map->place_of_row)};
    size_t *place = lyap_alloc(algebra->terms, sizeof *place);
    int status = lyap_terms_build(&map->terms, algebra, rows, row, place, error);
    if (!status) {
        split_rows(map, algebra, row, place);
        map->argument_columns = lyap_sparse_transpose(&map->terms.arguments);
    }
    if (!status && map->terms.count)
        prepare_programs(map, work_size);
    free(place);
    return status;
}

void lyap_map_confine(struct lyap_map *map, size_t *work_size)
{
    map->low = lyap_doubles(2 * map->linear.columns);
    map->high = map->low + map->linear.columns;
    map->confined_at = lyap_reserve(work_size, map->linear.columns);
}

void lyap_map_clear(struct lyap_map *map)
{
    struct lyap_sparse *matrices[] = {&map->linear, &map->mix, &map->linear_columns,
                                      &map->mix_columns, &map->argument_columns};
    for (size_t k = 0; k < LYAP_COUNT(matrices); k++)
        lyap_sparse_clear(matrices[k]);
    lyap_terms_clear(&map->terms);
    lyap_program_free(map->values);
    lyap_program_free(map->values_and_partials);
    free(map->nonlinear_row);
    free(map->place_of_row);
    free(map->offset);
    free(map->low);
}

double lyap_map_surface(const struct lyap_map *map, const double *point, size_t which)
{
    return lyap_sparse_row_dot(&map->terms.surfaces, which, point) +
           map->terms.surface_offset[which];
}

void lyap_map_clear_for_surface(const struct lyap_map *map, size_t which, double *array)
{
    const struct lyap_sparse *surfaces = &map->terms.surfaces;
    for (size_t k = surfaces->start[which]; k < surfaces->start[which + 1]; k++)
        array[surfaces->index[k]] = 0;
}

size_t lyap_map_switch_turns(const struct lyap_map *map)
{
    size_t switches = map->terms.surfaces.rows;
    return switches > 1 ? SWITCH_SWEEPS * switches : switches;
}

void lyap_map_set_switches(const struct lyap_map *map, double *work, const double *point)
{
    double *switches = work + map->arguments_at + map->terms.arguments.rows;
    for (size_t k = 0; k < map->terms.surfaces.rows; k++)
        switches[k] = lyap_sign(lyap_map_surface(map, point, k));
}

/* False if a term is not finite. */
static bool run_terms(const struct lyap_map *map, double *work, const double *point,
                      double *partials)
{
    const double *arguments = work + map->arguments_at;
    double *outputs[] = {work + map->values_at, partials};
    lyap_sparse_apply(&map->terms.arguments, point, work + map->arguments_at);
    lyap_program_run(partials ? map->values_and_partials : map->values, work + map->program_at,
                     &arguments, outputs);
    return isfinite(lyap_dot(map->terms.count, outputs[0], outputs[0]));
}

void lyap_map_terms(const struct lyap_map *map, double *work, const double *point, double *partials)
{
    if (!map->terms.count)
        return;
    if (!run_terms(map, work, point, partials) && map->low) {
        double *confined = work + map->confined_at;
        for (size_t v = 0; v < map->linear.columns; v++)
            confined[v] = isnan(point[v]) ? NAN : lyap_clamp(point[v], map->low[v], map->high[v]);
        run_terms(map, work, confined, partials);
    }
    /* Such as that of v sqrt(v^2) at 0, where the chain rule gives 0/0. */
    for (size_t k = 0; partials && k < map->terms.partials; k++)
        if (!isfinite(partials[k]))
            partials[k] = 0;
}

void lyap_map_assemble(const struct lyap_map *map, const double *work, const double *point,
                       double *out)
{
    lyap_sparse_apply(&map->linear, point, out);
    if (map->has_offset)
        lyap_axpy(map->rows, 1, map->offset, out);
    if (map->terms.count)
        lyap_sparse_apply_add(&map->mix, work + map->values_at, out);
}

void lyap_map_evaluate(const struct lyap_map *map, double *work, const double *point, double *out)
{
    lyap_map_set_switches(map, work, point);
    lyap_map_terms(map, work, point, NULL);
    lyap_map_assemble(map, work, point, out);
}

void lyap_map_linearise(const struct lyap_map *map, double *work, const double *point)
{
    lyap_map_set_switches(map, work, point);
    lyap_map_terms(map, work, point, work + map->partials_at);
}

static double partial_of(const struct lyap_map *map, const double *partials, size_t entry)
{
    return partials[(long)map->terms.pattern.value[entry] - 1];
}

void lyap_map_partial_add(const struct lyap_map *map, const double *partials, size_t argument,
                          double amount, double *out)
{
    const struct lyap_sparse *pattern = &map->terms.pattern;
    for (size_t k = pattern->start[argument]; k < pattern->start[argument + 1]; k++)
        lyap_sparse_row_add(&map->mix_columns, pattern->index[k],
                            amount * partial_of(map, partials, k), out);
}

void lyap_map_partial_times(const struct lyap_map *map, const double *partials, size_t argument,
                            double amount, const struct lyap_sparse *matrix, double *out)
{
    const struct lyap_sparse *pattern = &map->terms.pattern, *mix = &map->mix_columns;
    for (size_t k = pattern->start[argument]; k < pattern->start[argument + 1]; k++) {
        double derivative = amount * partial_of(map, partials, k);
        for (size_t e = mix->start[pattern->index[k]]; e < mix->start[pattern->index[k] + 1]; e++)
            lyap_sparse_row_add(matrix, map->place_of_row[mix->index[e]],
                                derivative * mix->value[e], out);
    }
}

void lyap_map_column(const struct lyap_map *map, const double *work, size_t variable, double *out)
{
    const struct lyap_sparse *uses = &map->argument_columns;
    memset(out, 0, map->rows * sizeof *out);
    lyap_sparse_row_add(&map->linear_columns, variable, 1, out);
    for (size_t k = uses->start[variable]; k < uses->start[variable + 1]; k++)
        lyap_map_partial_add(map, work + map->partials_at, uses->index[k], uses->value[k], out);
}

void lyap_map_tangent_add(const struct lyap_map *map, double *work, const double *direction,
                          double *out)
{
    double *amount = work + map->arguments_at;
    lyap_sparse_apply(&map->terms.arguments, direction, amount);
    for (size_t a = 0; a < map->terms.arguments.rows; a++)
        if (amount[a] != 0)
            lyap_map_partial_add(map, work + map->partials_at, a, amount[a], out);
}

/* The derivative of (weights . the nonlinear part) in one argument. */
static double weighted_partial(const struct lyap_map *map, const double *work, size_t argument,
                               const double *weights)
{
    const struct lyap_sparse *pattern = &map->terms.pattern;
    double derivative = 0;
    for (size_t k = pattern->start[argument]; k < pattern->start[argument + 1]; k++)
        derivative += partial_of(map, work + map->partials_at, k) *
                      lyap_sparse_row_dot(&map->mix_columns, pattern->index[k], weights);
    return derivative;
}

void lyap_map_adjoint_add(const struct lyap_map *map, const double *work, const double *weights,
                          double *gradient)
{
    lyap_sparse_add_rows(&map->linear, weights, gradient);
    for (size_t a = 0; a < map->terms.arguments.rows; a++)
        lyap_sparse_row_add(&map->terms.arguments, a, weighted_partial(map, work, a, weights),
                            gradient);
}

void lyap_map_row_gradient_add(const struct lyap_map *map, double *work, const double *point,
                               size_t row, double *gradient)
{
    lyap_sparse_row_add(&map->linear, row, 1, gradient);
    if (map->mix.start[row] == map->mix.start[row + 1])
        return;
    const struct lyap_sparse *pattern = &map->terms.pattern;
    double *weight = work + map->values_at;
    lyap_map_linearise(map, work, point);
    memset(weight, 0, map->terms.count * sizeof *weight);
    lyap_sparse_row_add(&map->mix, row, 1, weight);
    for (size_t a = 0; a < map->terms.arguments.rows; a++)
        for (size_t k = pattern->start[a]; k < pattern->start[a + 1]; k++)
            if (weight[pattern->index[k]] != 0)
                lyap_sparse_row_add(&map->terms.arguments, a,
                                    weight[pattern->index[k]] *
                                        partial_of(map, work + map->partials_at, k),
                                    gradient);
}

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
                               lyap_node point, lyap_node switches, lyap_node *partials)
{
    const struct lyap_terms *terms = &map->terms;
    lyap_node input = lyap_graph_scalar(graph, 0);
    if (switches != LYAP_NO_NODE)
        input = lyap_graph_concat(graph, switches, input);
    if (terms->arguments.rows)
        input = lyap_graph_concat(graph, lyap_sparse_graph(&terms->arguments, graph, point), input);
    lyap_node outputs[] = {terms->value, terms->partial}, results[2];
    lyap_graph_inline(graph, terms->graph, 1, &terms->input, &input, partials ? 2 : 1, outputs,
                      results);
    if (partials)
        *partials = results[1];
    return lyap_sparse_graph(&map->mix, graph, results[0]);
}

lyap_node lyap_map_graph(const struct lyap_map *map, struct lyap_graph *graph, lyap_node point)
{
    lyap_node result = lyap_sparse_graph(&map->linear, graph, point);
    result = lyap_graph_add(graph, result, lyap_graph_constant(graph, 1, map->rows, map->offset));
    if (!map->terms.count)
        return result;
    lyap_node switches = lyap_map_graph_switches(map, graph, point);
    return lyap_graph_add(graph, result, lyap_map_graph_terms(map, graph, point, switches, NULL));
}
