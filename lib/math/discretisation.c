/*
 * The matrix exponential by scaling and squaring. With phi1(Z) = (e^Z - 1) / Z and phi2(Z) =
 * (phi1(Z) - 1) / Z, a held input w changes the states by h phi1(h A) w, and a ramp by h phi2(h A)
 * w. Both come from a Taylor series over a short span, which is then doubled. Working on changes,
 * not on e^(h A), keeps the digits of slow modes.
 */
#include "math/discretisation.h"

#include "base/memory.h"
#include "math/kernels.h"
#include "math/solve.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define SERIES_NORM 2.0
#define SERIES_TERMS 30
#define MAX_DOUBLINGS 100
/* Effects below this share of a scale are dropped, so that a sparse system stays sparse. */
#define NEGLIGIBLE 1e-22

/* Rows: the variables, the offset and the forced rows (`held` in all), then the ramps. */
struct responses {
    const struct lyap_linear_system *system;
    size_t held, rows;
    double *change, *term, *product;
};

static double norm(const struct lyap_linear_system *system)
{
    size_t n = system->states;
    double most = 0;
    for (size_t v = 0; v < n; v++) {
        double sum = 0;
        for (size_t r = 0; r < n; r++)
            sum += fabs(system->jacobian[v * n + r]) / system->scale[r];
        most = fmax(most, sum * system->scale[v]);
    }
    return most;
}

static double largest(size_t count, const double *values)
{
    double most = 0;
    for (size_t k = 0; k < count; k++)
        most = fabs(values[k]) > most ? fabs(values[k]) : most;
    return most;
}

/* product = each of the rows, as a change of the states, carried through a transposed matrix. */
static void carry(struct responses *all, size_t rows, const double *from,
                  const struct lyap_sparse *matrix)
{
    size_t n = all->system->states;
    if (matrix->count == n * n) {
        lyap_matmul(rows, n, n, from, matrix->value, all->product);
        return;
    }
    memset(all->product, 0, rows * n * sizeof *all->product);
    for (size_t row = 0; row < rows; row++)
        lyap_sparse_add_nonzero_rows(matrix, from + row * n, all->product + row * n);
}

static void sum_series(struct responses *all, double span)
{
    const struct lyap_linear_system *system = all->system;
    size_t n = system->states, forced = system->forced_rows * n, held = all->held * n;
    struct lyap_sparse a = lyap_sparse_from_dense(n, n, system->jacobian);
    lyap_axpy(system->variables * n, span, system->jacobian, all->term);
    lyap_axpy(n, span, system->offset, all->term + system->variables * n);
    for (size_t k = 0; k < system->forced_rows; k++)
        all->term[(system->variables + 1 + k) * n + system->forced_row[k]] = span;
    for (int order = 2; order <= SERIES_TERMS; order++) {
        lyap_axpy(held, 1, all->term, all->change);
        lyap_axpy(forced, 1.0 / order, all->term + held - forced, all->change + held);
        bool done = true;
        for (size_t at = 0; at < held && done; at += n)
            done = largest(n, all->term + at) <= DBL_EPSILON * largest(n, all->change + at);
        if (done)
            break;
        carry(all, all->held, all->term, &a);
        for (size_t k = 0; k < held; k++)
            all->term[k] = all->product[k] * (span / order);
    }
    lyap_sparse_clear(&a);
}

static void drop_negligible(struct responses *all)
{
    size_t n = all->system->states;
    const double *scale = all->system->scale;
    for (double *row = all->change; row < all->change + all->rows * n; row += n) {
        double most = 0;
        for (size_t r = 0; r < n; r++)
            most = fabs(row[r]) > most * scale[r] ? fabs(row[r]) / scale[r] : most;
        for (size_t r = 0; r < n; r++)
            if (fabs(row[r]) < NEGLIGIBLE * most * scale[r])
                row[r] = 0;
    }
}

/* With F = e^(h A) - 1: held(2h) = (2 + F) held(h), and ramp(2h) = (held + (2 + F) ramp) / 2. */
static void double_span(struct responses *all)
{
    size_t n = all->system->states, forced = all->system->forced_rows * n, held = all->held * n;
    struct lyap_sparse f = lyap_sparse_from_dense(n, n, all->change);
    carry(all, all->rows, all->change, &f);
    lyap_sparse_clear(&f);
    for (size_t k = held; k < held + forced; k++)
        all->change[k] += (all->change[k - forced] + all->product[k]) / 2;
    for (size_t k = 0; k < held; k++)
        all->change[k] = 2 * all->change[k] + all->product[k];
}

void lyap_discretise(struct lyap_discretisation *discrete, const struct lyap_linear_system *system,
                     double span)
{
    size_t n = system->states, variables = system->variables, forced = system->forced_rows;
    size_t held = variables + 1 + forced, size = (held + forced) * n;
    struct responses all = {
        system, held, held + forced, lyap_doubles(size), lyap_doubles(size), lyap_doubles(size)};
    int doublings = 0;
    double reach = norm(system) * span;
    while (ldexp(reach, -doublings) > SERIES_NORM && doublings < MAX_DOUBLINGS)
        doublings++;
    sum_series(&all, ldexp(span, -doublings));
    drop_negligible(&all);
    while (doublings--) {
        double_span(&all);
        drop_negligible(&all);
    }
    *discrete = (struct lyap_discretisation){
        .linear = lyap_sparse_from_dense(variables, n, all.change),
        .drift = memcpy(lyap_doubles(n), all.change + variables * n, n * sizeof(double)),
        .force = lyap_sparse_from_dense(forced, n, all.change + (variables + 1) * n),
        .ramp = lyap_sparse_from_dense(forced, n, all.change + held * n)};
    free(all.change);
    free(all.term);
    free(all.product);
}

void lyap_discretisation_clear(struct lyap_discretisation *discrete)
{
    lyap_sparse_clear(&discrete->linear);
    lyap_sparse_clear(&discrete->force);
    lyap_sparse_clear(&discrete->ramp);
    free(discrete->drift);
    discrete->drift = NULL;
}
