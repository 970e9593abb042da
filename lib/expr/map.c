/* Evaluating a map and its derivatives. */
#include "expr/map.h"

#include "base/number.h"
#include "expr/lowering.h"
#include "math/kernels.h"

#include <math.h>
#include <string.h>

#define SWITCH_SWEEPS 4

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
    double *switches = work + map->at.switches;
    for (size_t k = 0; k < map->terms.surfaces.rows; k++)
        switches[k] = lyap_sign(lyap_map_surface(map, point, k));
}

static double *arguments_in(const struct lyap_map *map, double *work)
{
    return work + map->at.registers + LYAP_FIRST_INPUT;
}

/* From the arguments in `work`. False if a term is not finite. */
static bool run_terms(const struct lyap_map *map, double *work, double *values)
{
    double *registers = work + map->at.registers;
    bool finite = true;
    lyap_value_tape_run(&map->values, registers);
    for (size_t k = 0; k < map->nonlinear_rows + map->shared; k++) {
        values[k] = registers[map->value_register[k]];
        finite &= isfinite(values[k]) != 0;
    }
    return finite;
}

static void run_confined(const struct lyap_map *map, double *work, const double *point,
                         double *values)
{
    if (run_terms(map, work, values) || !map->low)
        return;
    double *confined = work + map->at.confined;
    for (size_t v = 0; v < map->linear.columns; v++)
        confined[v] = isnan(point[v]) ? NAN : lyap_clamp(point[v], map->low[v], map->high[v]);
    lyap_sparse_apply(&map->terms.arguments, confined, arguments_in(map, work));
    run_terms(map, work, values);
}

void lyap_map_terms(const struct lyap_map *map, double *work, const double *point)
{
    if (!map->terms.count)
        return;
    lyap_sparse_apply(&map->terms.arguments, point, arguments_in(map, work));
    run_confined(map, work, point, work + map->at.values);
}

void lyap_map_linearise(const struct lyap_map *map, double *work, const double *point)
{
    if (!map->terms.count)
        return;
    double *arguments = arguments_in(map, work);
    work[map->at.mark] = 0;
    lyap_map_set_switches(map, work, point);
    lyap_sparse_apply(&map->terms.arguments, point, arguments);
    for (size_t a = 0; a < map->terms.arguments.rows; a++)
        work[map->at.linearised_arguments + a] = arguments[a];
    run_confined(map, work, point, work + map->at.linearised_values);
    lyap_jacobian_tape_run(&map->jacobian, work + map->at.registers, work + map->at.partials);
}

static void add_values(const struct lyap_map *map, const double *values, double *out)
{
    for (size_t k = 0; k < map->nonlinear_rows; k++)
        out[map->nonlinear_row[k]] += values[k];
    if (map->shared)
        lyap_sparse_apply_add(&map->mix, values + map->nonlinear_rows, out);
}

void lyap_map_terms_add(const struct lyap_map *map, const double *work, double *out)
{
    add_values(map, work + map->at.values, out);
}

static void affine_part(const struct lyap_map *map, const double *point, double *out)
{
    lyap_sparse_apply(&map->linear, point, out);
    if (map->has_offset)
        lyap_axpy(map->rows, 1, map->offset, out);
}

void lyap_map_assemble(const struct lyap_map *map, const double *work, const double *point,
                       double *out)
{
    affine_part(map, point, out);
    lyap_map_terms_add(map, work, out);
}

void lyap_map_evaluate(const struct lyap_map *map, double *work, const double *point, double *out)
{
    lyap_map_set_switches(map, work, point);
    lyap_map_terms(map, work, point);
    lyap_map_assemble(map, work, point, out);
}

/* Moves the rows and the hubs by an amount of an argument or a hub. */
static inline void spread(const struct lyap_map *map, const double *work, size_t source,
                          double amount, double *hub, double *out)
{
    const struct lyap_sparse *pattern = &map->jacobian.pattern;
    const double *partials = work + map->at.partials;
    size_t k = pattern->start[source], end = pattern->start[source + 1], rows = map->rows;
    for (; k < end && pattern->index[k] < rows; k++)
        out[pattern->index[k]] += amount * partials[k];
    for (; k < end && pattern->index[k] < rows + map->shared; k++)
        lyap_sparse_row_add(&map->mix_columns, pattern->index[k] - rows, amount * partials[k], out);
    for (; k < end; k++)
        hub[pattern->index[k] - rows - map->shared] += amount * partials[k];
}

/* For `count` arguments: those of `index`, or the first if that is NULL. */
static inline void spread_arguments(const struct lyap_map *map, const double *work, size_t count,
                                    const uint32_t *index, const double *amount, double *out)
{
    double hub[LYAP_MAX_HUBS];
    for (size_t h = 0; h < map->hubs; h++)
        hub[h] = 0;
    for (size_t k = 0; k < count; k++)
        if (amount[k] != 0)
            spread(map, work, index ? index[k] : k, amount[k], hub, out);
    /* A hub moves only later ones. */
    for (size_t h = 0; h < map->hubs; h++)
        if (hub[h] != 0)
            spread(map, work, map->terms.arguments.rows + h, hub[h], hub, out);
}

void lyap_map_tangent_add(const struct lyap_map *map, double *work, const double *direction,
                          double *out)
{
    lyap_sparse_apply(&map->terms.arguments, direction, arguments_in(map, work));
    spread_arguments(map, work, map->terms.arguments.rows, NULL, arguments_in(map, work), out);
}

void lyap_map_extrapolate_add(const struct lyap_map *map, double *work, const double *point,
                              double *out)
{
    double *amount = arguments_in(map, work);
    lyap_sparse_apply(&map->terms.arguments, point, amount);
    for (size_t a = 0; a < map->terms.arguments.rows; a++)
        amount[a] -= work[map->at.linearised_arguments + a];
    add_values(map, work + map->at.linearised_values, out);
    spread_arguments(map, work, map->terms.arguments.rows, NULL, amount, out);
}

void lyap_map_extrapolate(const struct lyap_map *map, double *work, const double *point,
                          double *out)
{
    affine_part(map, point, out);
    lyap_map_extrapolate_add(map, work, point, out);
}

void lyap_map_column_add(const struct lyap_map *map, const double *work, size_t variable,
                         double *out)
{
    const struct lyap_sparse *uses = &map->argument_columns;
    size_t first = uses->start[variable];
    spread_arguments(map, work, uses->start[variable + 1] - first, uses->index + first,
                     uses->value + first, out);
}

void lyap_map_column(const struct lyap_map *map, const double *work, size_t variable, double *out)
{
    memset(out, 0, map->rows * sizeof *out);
    lyap_sparse_row_add(&map->linear_columns, variable, 1, out);
    lyap_map_column_add(map, work, variable, out);
}

void lyap_map_jacobian(const struct lyap_map *map, const double *work, size_t variables,
                       size_t stride, double *out)
{
    for (size_t v = 0; v < variables; v++)
        lyap_map_column(map, work, v, out + v * stride);
}

/* The derivative of (weights . the rows) in an argument or a hub, given that in the later hubs. */
static double weighted_partial(const struct lyap_map *map, const double *work, size_t source,
                               const double *weights, const double *hub)
{
    const struct lyap_sparse *pattern = &map->jacobian.pattern;
    const double *partials = work + map->at.partials;
    size_t k = pattern->start[source], end = pattern->start[source + 1], rows = map->rows;
    double derivative = 0;
    for (; k < end && pattern->index[k] < rows; k++)
        derivative += partials[k] * weights[pattern->index[k]];
    for (; k < end && pattern->index[k] < rows + map->shared; k++)
        derivative +=
            partials[k] * lyap_sparse_row_dot(&map->mix_columns, pattern->index[k] - rows, weights);
    for (; k < end; k++)
        derivative += partials[k] * hub[pattern->index[k] - rows - map->shared];
    return derivative;
}

static void add_nonlinear_adjoint(const struct lyap_map *map, const double *work,
                                  const double *weights, double *gradient)
{
    const struct lyap_sparse *arguments = &map->terms.arguments;
    double hub[LYAP_MAX_HUBS];
    for (size_t h = map->hubs; h--;)
        hub[h] = weighted_partial(map, work, arguments->rows + h, weights, hub);
    for (size_t a = 0; a < arguments->rows; a++)
        lyap_sparse_row_add(arguments, a, weighted_partial(map, work, a, weights, hub), gradient);
}

void lyap_map_adjoint_add(const struct lyap_map *map, const double *work, const double *weights,
                          double *gradient)
{
    lyap_sparse_add_rows(&map->linear, weights, gradient);
    add_nonlinear_adjoint(map, work, weights, gradient);
}

void lyap_map_row_gradient_add(const struct lyap_map *map, double *work, const double *point,
                               size_t row, double *gradient)
{
    lyap_sparse_row_add(&map->linear, row, 1, gradient);
    if (map->place_of_row[row] == map->nonlinear_rows ||
        map->nonlinear_row[map->place_of_row[row]] != row)
        return;
    double *weights = memset(work + map->at.weights, 0, map->rows * sizeof *weights);
    weights[row] = 1;
    lyap_map_linearise(map, work, point);
    add_nonlinear_adjoint(map, work, weights, gradient);
}

void lyap_map_find_switch_slopes(const struct lyap_map *map, double *work)
{
    lyap_jacobian_tape_run(&map->switch_jacobian, work + map->at.registers,
                           work + map->at.switch_slopes);
}

static inline void add_to_row(const struct lyap_map *map, size_t row, double amount,
                              const struct lyap_sparse *matrix, double *out)
{
    if (matrix)
        lyap_sparse_row_add(matrix, map->place_of_row[row], amount, out);
    else
        out[row] += amount;
}

/* A matrix of NULL leaves the slope as it is. */
void lyap_map_switch_slope_times(const struct lyap_map *map, const double *work, size_t which,
                                 double amount, const struct lyap_sparse *matrix, double *out)
{
    const struct lyap_sparse *pattern = &map->switch_jacobian.pattern, *mix = &map->mix_columns;
    for (size_t k = pattern->start[which]; k < pattern->start[which + 1]; k++) {
        double change = amount * work[map->at.switch_slopes + k];
        if (pattern->index[k] < map->rows) {
            add_to_row(map, pattern->index[k], change, matrix, out);
            continue;
        }
        size_t shared = pattern->index[k] - map->rows;
        for (size_t e = mix->start[shared]; e < mix->start[shared + 1]; e++)
            add_to_row(map, mix->index[e], change * mix->value[e], matrix, out);
    }
}

void lyap_map_switch_slope_add(const struct lyap_map *map, const double *work, size_t which,
                               double amount, double *out)
{
    lyap_map_switch_slope_times(map, work, which, amount, NULL, out);
}
