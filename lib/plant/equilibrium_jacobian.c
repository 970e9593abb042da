#include "plant/equilibrium_jacobian.h"

#include "math/balancing.h"
#include "math/kernels.h"
#include "math/solve.h"
#include "plant/dynamics.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A column that elimination leaves below this share of its size depends on the earlier ones. */
#define DEPENDENT 1e-11

void lyap_equilibrium_jacobian_clear(struct lyap_equilibrium_jacobian *factors)
{
    lyap_sparse_clear(&factors->lower);
    lyap_sparse_clear(&factors->upper);
    lyap_pool_free(factors->pool);
    *factors = (struct lyap_equilibrium_jacobian){0};
}

static bool is_among(size_t index, size_t count, const size_t *list)
{
    while (count && list[count - 1] != index)
        count--;
    return count;
}

static size_t largest_at(size_t count, const double *values)
{
    size_t best = 0;
    for (size_t k = 1; k < count; k++)
        if (fabs(values[k]) > fabs(values[best]))
            best = k;
    return best;
}

/* The Jacobian with a row for each variable, in scaled variables and rates. */
static double *scaled_jacobian(struct lyap_equilibrium_jacobian *factors,
                               const struct lyap_plant *plant, const double *work)
{
    size_t n = plant->states, variables = lyap_plant_point_size(plant);
    double *jacobian = lyap_doubles(variables * n), *scale = factors->row_scale;
    for (size_t v = 0; v < variables; v++) {
        lyap_map_column(&plant->dynamics->state_rates, work, v, jacobian + v * n);
        factors->unit[v] = plant->variable[v].scale;
    }
    lyap_balancing_units(n, variables, jacobian, factors->unit);
    for (size_t v = 0; v < variables; v++) {
        factors->weight[v] = 1 / factors->unit[v];
        for (size_t r = 0; r < n; r++) {
            jacobian[v * n + r] *= factors->unit[v];
            scale[r] = fmax(scale[r], fabs(jacobian[v * n + r]));
        }
    }
    for (size_t r = 0; r < n; r++)
        scale[r] = isnormal(scale[r]) ? 1 / scale[r] : 1;
    for (size_t v = 0; v < variables; v++)
        for (size_t r = 0; r < n; r++)
            jacobian[v * n + r] *= scale[r];
    return jacobian;
}

/* Eliminates column by column, states before inputs, and notes the pivots that count. */
static void choose_basis(struct lyap_equilibrium_jacobian *factors, const struct lyap_plant *plant,
                         const double *jacobian)
{
    size_t n = plant->states;
    double *reduced = lyap_doubles(n * n);
    for (size_t v = 0; v < lyap_plant_point_size(plant) && factors->rank < n; v++) {
        bool is_context = v >= n && v < lyap_plant_order(plant);
        if (is_context || is_among(v, plant->setpoints, plant->setpoint_state))
            continue;
        double *column = memcpy(reduced + factors->rank * n, jacobian + v * n, n * sizeof *column);
        double size = fabs(column[largest_at(n, column)]);
        for (size_t k = 0; k < factors->rank; k++)
            if (column[factors->row[k]] != 0)
                lyap_axpy(n, -column[factors->row[k]], reduced + k * n, column);
        size_t row = largest_at(n, column);
        double pivot = column[row];
        if (!(fabs(pivot) > DEPENDENT * size && fabs(pivot) > DEPENDENT * DEPENDENT))
            continue;
        for (size_t r = 0; r < n; r++)
            column[r] /= pivot;
        factors->row[factors->rank] = row;
        factors->column[factors->rank++] = v;
    }
    free(reduced);
}

/* The factors are kept sparse, so that a chain of states solves in time linear in its length. */
static void factor_basis(struct lyap_equilibrium_jacobian *factors, size_t states,
                         const double *jacobian)
{
    size_t rank = factors->rank, *pivot = lyap_alloc(rank, sizeof *pivot);
    double *lu = lyap_doubles(rank * rank);
    for (size_t c = 0; c < rank; c++)
        for (size_t r = 0; r < rank; r++)
            lu[r * rank + c] = jacobian[factors->column[c] * states + factors->row[r]];
    if (!lyap_lu(rank, lu, pivot))
        factors->rank = 0;
    factors->lower = lyap_sparse_open(rank);
    factors->upper = lyap_sparse_open(rank);
    factors->diagonal = lyap_pool_doubles(&factors->pool, rank);
    for (size_t r = 0; r < factors->rank; r++) {
        size_t swapped = factors->row[r];
        factors->row[r] = factors->row[pivot[r]];
        factors->row[pivot[r]] = swapped;
        factors->diagonal[r] = lu[r * rank + r];
        for (size_t c = 0; c < rank; c++)
            if (c != r)
                lyap_sparse_put(c < r ? &factors->lower : &factors->upper, c, lu[r * rank + c]);
        lyap_sparse_end_row(&factors->lower);
        lyap_sparse_end_row(&factors->upper);
    }
    free(lu);
    free(pivot);
}

static double input_product(const struct lyap_equilibrium_jacobian *factors,
                            const struct lyap_plant *plant, const double *a, const double *b)
{
    double sum = 0;
    for (size_t v = lyap_plant_order(plant); v < lyap_plant_point_size(plant); v++)
        sum += a[v] * b[v] * factors->weight[v] * factors->weight[v];
    return sum;
}

/* Of all moves with the same effect, the one that changes the inputs least. */
static void least_input_norm(const struct lyap_equilibrium_jacobian *factors,
                             const struct lyap_plant *plant, double *move)
{
    size_t variables = lyap_plant_point_size(plant);
    for (size_t k = 0; k < factors->nullity; k++) {
        const double *null_vector = factors->null_vector + k * variables;
        lyap_axpy(variables, -input_product(factors, plant, null_vector, move), null_vector, move);
    }
}

static void solve_basis(const struct lyap_equilibrium_jacobian *factors,
                        const struct lyap_plant *plant, const double *change, double *forward,
                        double *move)
{
    for (size_t k = 0; k < factors->rank; k++)
        forward[k] = change[factors->row[k]] * factors->row_scale[factors->row[k]] -
                     lyap_sparse_row_dot(&factors->lower, k, forward);
    for (size_t k = factors->rank; k--;)
        forward[k] =
            (forward[k] - lyap_sparse_row_dot(&factors->upper, k, forward)) / factors->diagonal[k];
    memset(move, 0, lyap_plant_point_size(plant) * sizeof *move);
    for (size_t k = 0; k < factors->rank; k++)
        move[factors->column[k]] = forward[k] / factors->weight[factors->column[k]];
}

void lyap_equilibrium_jacobian_solve(const struct lyap_equilibrium_jacobian *factors,
                                     const struct lyap_plant *plant, const double *change,
                                     double *forward, double *move)
{
    solve_basis(factors, plant, change, forward, move);
    least_input_norm(factors, plant, move);
}

static void find_null_space(struct lyap_equilibrium_jacobian *factors,
                            const struct lyap_plant *plant, const double *work)
{
    size_t n = plant->states, variables = lyap_plant_point_size(plant);
    double *change = lyap_doubles(2 * n);
    factors->null_vector = lyap_pool_doubles(&factors->pool, plant->inputs * variables);
    for (size_t v = lyap_plant_order(plant); v < variables; v++) {
        if (is_among(v, factors->rank, factors->column))
            continue;
        double *null_vector = factors->null_vector + factors->nullity * variables;
        lyap_map_column(&plant->dynamics->state_rates, work, v, change);
        solve_basis(factors, plant, change, change + n, null_vector);
        null_vector[v] = -1;
        least_input_norm(factors, plant, null_vector);
        double length = sqrt(input_product(factors, plant, null_vector, null_vector));
        for (size_t k = 0; k < variables; k++)
            null_vector[k] /= length;
        factors->nullity++;
    }
    free(change);
}

void lyap_equilibrium_jacobian_factor(struct lyap_equilibrium_jacobian *factors,
                                      const struct lyap_plant *plant, const double *work)
{
    size_t n = plant->states;
    lyap_equilibrium_jacobian_clear(factors);
    factors->row_scale = lyap_pool_doubles(&factors->pool, n);
    factors->unit = lyap_pool_doubles(&factors->pool, lyap_plant_point_size(plant));
    factors->weight = lyap_pool_doubles(&factors->pool, lyap_plant_point_size(plant));
    factors->row = lyap_pool_alloc(&factors->pool, 2 * n, sizeof *factors->row);
    factors->column = factors->row + n;
    double *jacobian = scaled_jacobian(factors, plant, work);
    choose_basis(factors, plant, jacobian);
    factor_basis(factors, n, jacobian);
    free(jacobian);
    find_null_space(factors, plant, work);
}

bool lyap_equilibrium_jacobian_refactor(const struct lyap_equilibrium_jacobian *factors,
                                        const struct lyap_plant *plant, const double *work,
                                        double *scratch, struct lyap_dense_factors *dense)
{
    size_t rank = factors->rank;
    for (size_t c = 0; c < rank; c++) {
        double unit = factors->unit[factors->column[c]];
        lyap_map_column(&plant->dynamics->state_rates, work, factors->column[c], scratch);
        for (size_t r = 0; r < rank; r++)
            dense->lu[r * rank + c] =
                scratch[factors->row[r]] * unit * factors->row_scale[factors->row[r]];
    }
    return lyap_lu(rank, dense->lu, dense->pivot);
}

void lyap_equilibrium_jacobian_cancel(const struct lyap_equilibrium_jacobian *factors,
                                      const struct lyap_plant *plant,
                                      const struct lyap_dense_factors *dense, const double *rates,
                                      double *scratch, double *move)
{
    for (size_t k = 0; k < factors->rank; k++)
        scratch[k] = -rates[factors->row[k]] * factors->row_scale[factors->row[k]];
    lyap_lu_solve(factors->rank, dense->lu, dense->pivot, scratch);
    memset(move, 0, lyap_plant_point_size(plant) * sizeof *move);
    for (size_t k = 0; k < factors->rank; k++)
        move[factors->column[k]] = scratch[k] * factors->unit[factors->column[k]];
}
