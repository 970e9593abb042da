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

void lyap_balance_clear(struct lyap_balance *balance)
{
    lyap_sparse_clear(&balance->lower);
    lyap_sparse_clear(&balance->upper);
    lyap_pool_free(balance->pool);
    *balance = (struct lyap_balance){0};
}

static bool is_unknown(const struct lyap_plant *plant, size_t variable)
{
    for (size_t k = 0; k < plant->setpoints; k++)
        if (plant->setpoint_state[k] == variable)
            return false;
    return variable < plant->states || variable >= lyap_plant_order(plant);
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
static double *scaled_slopes(struct lyap_balance *balance, const struct lyap_plant *plant,
                             const double *work)
{
    size_t n = plant->states, variables = lyap_plant_point_size(plant);
    double *slopes = lyap_doubles(variables * n), *scale = balance->row_scale;
    for (size_t v = 0; v < variables; v++) {
        lyap_map_column(&plant->dynamics->state_rates, work, v, slopes + v * n);
        balance->unit[v] = plant->variable[v].scale;
    }
    lyap_balancing_units(n, variables, slopes, balance->unit);
    for (size_t v = 0; v < variables; v++) {
        balance->weight[v] = 1 / balance->unit[v];
        for (size_t r = 0; r < n; r++) {
            slopes[v * n + r] *= balance->unit[v];
            scale[r] = fmax(scale[r], fabs(slopes[v * n + r]));
        }
    }
    for (size_t r = 0; r < n; r++)
        scale[r] = isnormal(scale[r]) ? 1 / scale[r] : 1;
    for (size_t v = 0; v < variables; v++)
        for (size_t r = 0; r < n; r++)
            slopes[v * n + r] *= scale[r];
    return slopes;
}

/* Eliminates column by column, states before inputs, and notes the pivots that count. */
static void choose_basis(struct lyap_balance *balance, const struct lyap_plant *plant,
                         const double *slopes)
{
    size_t n = plant->states;
    double *reduced = lyap_doubles(n * n);
    for (size_t v = 0; v < lyap_plant_point_size(plant) && balance->rank < n; v++) {
        if (!is_unknown(plant, v))
            continue;
        double *column = memcpy(reduced + balance->rank * n, slopes + v * n, n * sizeof *column);
        double size = fabs(column[largest_at(n, column)]);
        for (size_t k = 0; k < balance->rank; k++)
            if (column[balance->row[k]] != 0)
                lyap_axpy(n, -column[balance->row[k]], reduced + k * n, column);
        size_t row = largest_at(n, column);
        double pivot = column[row];
        if (!(fabs(pivot) > DEPENDENT * size && fabs(pivot) > DEPENDENT * DEPENDENT))
            continue;
        for (size_t r = 0; r < n; r++)
            column[r] /= pivot;
        balance->row[balance->rank] = row;
        balance->column[balance->rank++] = v;
    }
    free(reduced);
}

/* The factors are kept sparse, so that a chain of states solves in time linear in its length. */
static void factor_basis(struct lyap_balance *balance, size_t states, const double *slopes)
{
    size_t rank = balance->rank, *pivot = lyap_alloc(rank, sizeof *pivot);
    double *lu = lyap_doubles(rank * rank);
    for (size_t c = 0; c < rank; c++)
        for (size_t r = 0; r < rank; r++)
            lu[r * rank + c] = slopes[balance->column[c] * states + balance->row[r]];
    if (!lyap_lu(rank, lu, pivot))
        balance->rank = 0;
    balance->lower = lyap_sparse_open(rank);
    balance->upper = lyap_sparse_open(rank);
    balance->diagonal = lyap_pool_doubles(&balance->pool, rank);
    for (size_t r = 0; r < balance->rank; r++) {
        size_t swapped = balance->row[r];
        balance->row[r] = balance->row[pivot[r]];
        balance->row[pivot[r]] = swapped;
        balance->diagonal[r] = lu[r * rank + r];
        for (size_t c = 0; c < rank; c++)
            if (c != r)
                lyap_sparse_put(c < r ? &balance->lower : &balance->upper, c, lu[r * rank + c]);
        lyap_sparse_end_row(&balance->lower);
        lyap_sparse_end_row(&balance->upper);
    }
    free(lu);
    free(pivot);
}

static double input_product(const struct lyap_balance *balance, const struct lyap_plant *plant,
                            const double *a, const double *b)
{
    double sum = 0;
    for (size_t v = lyap_plant_order(plant); v < lyap_plant_point_size(plant); v++)
        sum += a[v] * b[v] * balance->weight[v] * balance->weight[v];
    return sum;
}

/* Of all moves with the same effect, the one that changes the inputs least. */
static void share_load(const struct lyap_balance *balance, const struct lyap_plant *plant,
                       double *move)
{
    size_t variables = lyap_plant_point_size(plant);
    for (size_t k = 0; k < balance->spares; k++) {
        const double *spare = balance->spare + k * variables;
        lyap_axpy(variables, -input_product(balance, plant, spare, move), spare, move);
    }
}

static void solve_basis(const struct lyap_balance *balance, const struct lyap_plant *plant,
                        const double *change, double *scratch, double *move)
{
    for (size_t k = 0; k < balance->rank; k++)
        scratch[k] = change[balance->row[k]] * balance->row_scale[balance->row[k]] -
                     lyap_sparse_row_dot(&balance->lower, k, scratch);
    for (size_t k = balance->rank; k--;)
        scratch[k] =
            (scratch[k] - lyap_sparse_row_dot(&balance->upper, k, scratch)) / balance->diagonal[k];
    memset(move, 0, lyap_plant_point_size(plant) * sizeof *move);
    for (size_t k = 0; k < balance->rank; k++)
        move[balance->column[k]] = scratch[k] / balance->weight[balance->column[k]];
}

void lyap_balance_solve(const struct lyap_balance *balance, const struct lyap_plant *plant,
                        const double *change, double *scratch, double *move)
{
    solve_basis(balance, plant, change, scratch, move);
    share_load(balance, plant, move);
}

static void find_spares(struct lyap_balance *balance, const struct lyap_plant *plant,
                        const double *work)
{
    size_t n = plant->states, variables = lyap_plant_point_size(plant);
    double *change = lyap_doubles(2 * n);
    balance->spare = lyap_pool_doubles(&balance->pool, plant->inputs * variables);
    for (size_t v = lyap_plant_order(plant); v < variables; v++) {
        bool in_basis = false;
        for (size_t k = 0; k < balance->rank; k++)
            in_basis |= balance->column[k] == v;
        if (in_basis)
            continue;
        double *spare = balance->spare + balance->spares * variables;
        lyap_map_column(&plant->dynamics->state_rates, work, v, change);
        solve_basis(balance, plant, change, change + n, spare);
        spare[v] = -1;
        share_load(balance, plant, spare);
        double length = sqrt(input_product(balance, plant, spare, spare));
        for (size_t k = 0; k < variables; k++)
            spare[k] /= length;
        balance->spares++;
    }
    free(change);
}

void lyap_balance_factor(struct lyap_balance *balance, const struct lyap_plant *plant,
                         const double *work)
{
    size_t n = plant->states;
    lyap_balance_clear(balance);
    balance->row_scale = lyap_pool_doubles(&balance->pool, n);
    balance->unit = lyap_pool_doubles(&balance->pool, lyap_plant_point_size(plant));
    balance->weight = lyap_pool_doubles(&balance->pool, lyap_plant_point_size(plant));
    balance->row = lyap_pool_alloc(&balance->pool, 2 * n, sizeof *balance->row);
    balance->column = balance->row + n;
    double *slopes = scaled_slopes(balance, plant, work);
    choose_basis(balance, plant, slopes);
    factor_basis(balance, n, slopes);
    free(slopes);
    find_spares(balance, plant, work);
}
