#include "model/quadratic.h"

#include "base/memory.h"
#include "math/kernels.h"
#include "math/solve.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* With fewer entries than one in so many, a vector is quicker to multiply row by row. */
#define SPARSE_SHARE 20

/* Arrays of `stride` doubles in the work. The rank is at most the number of states. */
enum {
    PADDED,    /* the argument */
    SUM,       /* P times it */
    REDUCED_Z, /* U' z, kept for the slopes */
    REDUCED,
    MIXED,
    WORK_ARRAYS
};

static void copy_symmetric(size_t n, const double *from, double *to)
{
    for (size_t i = 0; i < n; i++)
        for (size_t j = 0; j < n; j++)
            to[i * n + j] = from[i * n + j] / 2 + from[j * n + i] / 2;
}

/* Where the tiles keep an entry of the base, with i <= j unless both are in one tile. */
static size_t tile_place(size_t stride, size_t i, size_t j)
{
    size_t row = i / LYAP_TILE, column = j / LYAP_TILE;
    size_t tile = row * (stride / LYAP_TILE) - row * (row + 1) / 2 + column;
    return (tile * LYAP_TILE + i % LYAP_TILE) * LYAP_TILE + j % LYAP_TILE;
}

static double *tiled(size_t n, size_t stride, const double *matrix)
{
    double *tiles = lyap_doubles(stride * (stride + LYAP_TILE) / 2);
    for (size_t i = 0; i < n; i++)
        for (size_t j = i - i % LYAP_TILE; j < n; j++)
            tiles[tile_place(stride, i, j)] = (matrix[i * n + j] / 2 + matrix[j * n + i] / 2) /
                                              (i / LYAP_TILE == j / LYAP_TILE ? 2 : 1);
    return tiles;
}

/* sum += factor times a row of the base */
static void add_base_row(const struct lyap_quadratic *form, size_t i, double factor, double *sum)
{
    const size_t own = i - i % LYAP_TILE;
    if (form->diagonal) {
        sum[i] += factor * form->base[i];
        return;
    }
    for (size_t first = 0; first < form->stride; first += LYAP_TILE) {
        const double *entry = form->base + (first < own ? tile_place(form->stride, first, i)
                                                        : tile_place(form->stride, i, first));
        const size_t step = first < own ? LYAP_TILE : 1;
        for (size_t j = 0; j < LYAP_TILE; j++)
            sum[first + j] += (first == own ? 2 : 1) * factor * entry[j * step];
    }
}

void lyap_quadratic_node_matrix(const struct lyap_quadratic *form, size_t node, double *p)
{
    size_t n = form->states, r = form->rank, stride = form->stride;
    double *mixed = lyap_doubles(r * stride), *row = lyap_doubles(stride), *u = lyap_doubles(r);
    lyap_matmul(r, r, stride, form->core + node * r * r, form->basis, mixed);
    for (size_t i = 0; i < n; i++) {
        memset(row, 0, stride * sizeof *row);
        add_base_row(form, i, 1, row);
        for (size_t k = 0; k < r; k++)
            u[k] = form->basis[k * stride + i];
        lyap_matvec_transposed_add(r, stride, mixed, u, row);
        memcpy(p + i * n, row, n * sizeof *p);
    }
    free(mixed), free(row), free(u);
}

/* Overwrites P with the Cholesky factor of P - eps I, in scaled units. */
static bool factor_above_floor(size_t n, const double *scale, double *p)
{
    double largest = 0;
    for (size_t i = 0; i < n; i++) {
        for (size_t j = 0; j < n; j++)
            p[i * n + j] *= scale[i] * scale[j];
        largest = fmax(largest, p[i * n + i]);
    }
    for (size_t i = 0; i < n; i++)
        p[i * n + i] -= LYAP_QUADRATIC_FLOOR * largest;
    return lyap_cholesky(n, p);
}

/*
 * Inversion is convex, so no blend of the nodes has a larger (P^-1)ii than they have. The floor
 * that was taken off P keeps the figure an upper bound in spite of rounding.
 */
static void widen_reach(struct lyap_quadratic *form, const double *scale, const double *l)
{
    size_t n = form->states;
    double *column = lyap_doubles(n);
    for (size_t i = 0; i < n; i++) {
        for (size_t k = i; k < n; k++)
            column[k] = ((k == i) - lyap_dot(k - i, l + k * n + i, column + i)) / l[k * n + k];
        double entry = lyap_dot(n - i, column + i, column + i) * scale[i] * scale[i];
        form->reach[i] = entry <= form->reach[i] ? form->reach[i] : entry;
    }
    free(column);
}

static int check_nodes(struct lyap_quadratic *form, size_t nodes, const double *scale,
                       struct lyap_error *error)
{
    double *p = lyap_doubles(form->states * form->states);
    int status = 0;
    for (size_t node = 0; node < (form->rank ? nodes : 1) && !status; node++) {
        lyap_quadratic_node_matrix(form, node, p);
        if (factor_above_floor(form->states, scale, p))
            widen_reach(form, scale, p);
        else
            status = lyap_fail(error,
                               "P is not positive definite at grid node %zu, so V would "
                               "certify nothing",
                               node);
    }
    free(p);
    for (size_t i = 0; i < form->states && !status; i++)
        if (!isnormal(form->reach[i]))
            status = lyap_fail(error, "P is too large or too small to invert");
    return status;
}

int lyap_quadratic_open(struct lyap_quadratic *form, const struct lyap_weights *weights,
                        size_t states, size_t nodes, const double *scale, struct lyap_error *error)
{
    const struct lyap_tensor *base = lyap_weights_find(weights, "quadratic.base");
    const struct lyap_tensor *basis =
        lyap_weights_need(weights, error, LYAP_ANY_SIZE, states, "quadratic.basis");
    *form = (struct lyap_quadratic){.states = states, .diagonal = base && base->rows == 1};
    if (!basis)
        return -1;
    size_t r = form->rank = basis->rows;
    if (r > states)
        return lyap_fail(error, "quadratic.basis has more rows than there are states");
    const struct lyap_tensor *core =
        lyap_weights_need(weights, error, nodes, r * r, "quadratic.core");
    base = lyap_weights_need(weights, error, form->diagonal ? 1 : states, states, "quadratic.base");
    if (!core || !base)
        return -1;

    lyap_reserve(&form->stride, states);
    form->work_size = WORK_ARRAYS * form->stride;
    form->base = form->diagonal ? lyap_tensor_padded(base, 1, form->stride)
                                : tiled(states, form->stride, base->values);
    form->basis = lyap_tensor_padded(basis, r, form->stride);
    form->core = lyap_doubles(nodes * r * r);
    form->reach = lyap_doubles(states);
    for (size_t node = 0; node < nodes; node++)
        copy_symmetric(r, core->values + node * r * r, form->core + node * r * r);
    return check_nodes(form, nodes, scale, error);
}

void lyap_quadratic_close(struct lyap_quadratic *form)
{
    free(form->base), free(form->basis), free(form->core), free(form->reach);
}

size_t lyap_quadratic_view_size(const struct lyap_quadratic *form, const struct lyap_grid *grid)
{
    return (1 + grid->axes) * form->rank * form->rank;
}

/* S(c), then its slope along each axis. */
void lyap_quadratic_view(const struct lyap_quadratic *form, const struct lyap_grid *grid,
                         const struct lyap_blend *blend, double *view)
{
    size_t size = form->rank * form->rank;
    lyap_grid_mix(grid, blend, LYAP_NO_AXIS, size, form->core, view);
    for (size_t j = 0; j < grid->axes; j++)
        lyap_grid_mix(grid, blend, j, size, form->core, view + (1 + j) * size);
}

static void double_sum(const struct lyap_quadratic *form, const double *work, double *out)
{
    const double *sum = work + SUM * form->stride;
#pragma omp simd
    for (size_t i = 0; i < form->states; i++)
        out[i] = 2 * sum[i];
}

static void multiply_base(const struct lyap_quadratic *form, const double *x, double *sum)
{
    const size_t stride = form->stride;
    if (form->diagonal) {
#pragma omp simd
        for (size_t i = 0; i < stride; i++)
            sum[i] = form->base[i] * x[i];
        return;
    }
    size_t entries = 0, few = stride / SPARSE_SHARE;
    for (size_t i = 0; i < stride && entries <= few; i++)
        entries += x[i] != 0;
    memset(sum, 0, stride * sizeof *sum);
    if (entries > few)
        lyap_symmetric_add(stride, form->base, x, sum);
    for (size_t i = 0; entries <= few && i < form->states; i++)
        if (x[i] != 0)
            add_base_row(form, i, x[i], sum);
}

/* product = 2 P x */
static void multiply(const struct lyap_quadratic *form, const double *core, double *work,
                     const double *x, double *reduced, double *product)
{
    size_t n = form->states, r = form->rank, stride = form->stride;
    double *padded = work + PADDED * stride, *sum = work + SUM * stride;
    memset(mempcpy(padded, x, n * sizeof *x), 0, (stride - n) * sizeof *x);
    multiply_base(form, padded, sum);
    lyap_matvec(r, stride, form->basis, padded, reduced);
    lyap_matvec(r, r, core, reduced, work + MIXED * stride);
    lyap_matvec_transposed_add(r, stride, form->basis, work + MIXED * stride, sum);
    double_sum(form, work, product);
}

double lyap_quadratic_value(const struct lyap_quadratic *form, const double *view, double *work,
                            const double *z, double *gradient)
{
    multiply(form, view, work, z, work + REDUCED_Z * form->stride, gradient);
    return lyap_dot(form->stride, work + PADDED * form->stride, work + SUM * form->stride);
}

void lyap_quadratic_curvature(const struct lyap_quadratic *form, const double *view, double *work,
                              const double *direction, double *product)
{
    multiply(form, view, work, direction, work + REDUCED * form->stride, product);
}

double lyap_quadratic_slope(const struct lyap_quadratic *form, const double *view, double *work,
                            size_t context, double *gradient_slope)
{
    size_t r = form->rank, stride = form->stride;
    double *reduced = work + REDUCED_Z * stride, *mixed = work + MIXED * stride;
    lyap_matvec(r, r, view + (1 + context) * r * r, reduced, mixed);
    if (gradient_slope) {
        memset(work + SUM * stride, 0, stride * sizeof *work);
        lyap_matvec_transposed_add(r, stride, form->basis, mixed, work + SUM * stride);
        double_sum(form, work, gradient_slope);
    }
    return lyap_dot(r, reduced, mixed);
}
