#include "model/quadratic.h"

#include "base/memory.h"
#include "math/kernels.h"
#include "math/solve.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* With fewer entries than one in so many, a vector is quicker to multiply row by row. */
#define SPARSE_SHARE 20

/* Arrays of `stride` doubles in the work. The first two are kept for the derivatives. */
enum {
    Z,
    REDUCED_Z, /* U' z */
    DIRECTION,
    REDUCED_DIRECTION,
    MIXED, /* S U' x */
    SUM,   /* P x */
    WORK_ARRAYS
};

static size_t tiles_size(size_t stride)
{
    return stride * (stride + LYAP_TILE) / 2;
}

/* Where the tiles keep an entry, with i <= j unless both are in one tile. */
static size_t tile_place(size_t stride, size_t i, size_t j)
{
    size_t row = i / LYAP_TILE, column = j / LYAP_TILE;
    size_t tile = row * (stride / LYAP_TILE) - row * (row + 1) / 2 + column;
    return (tile * LYAP_TILE + i % LYAP_TILE) * LYAP_TILE + j % LYAP_TILE;
}

static double symmetric_entry(size_t n, const double *matrix, size_t i, size_t j)
{
    return matrix[i * n + j] / 2 + matrix[j * n + i] / 2;
}

static void fill_tiles(size_t n, size_t stride, const double *matrix, double *tiles)
{
    for (size_t i = 0; i < n; i++)
        for (size_t j = i - i % LYAP_TILE; j < n; j++)
            tiles[tile_place(stride, i, j)] =
                symmetric_entry(n, matrix, i, j) / (i / LYAP_TILE == j / LYAP_TILE ? 2 : 1);
}

/* sum += factor times row i */
static void add_tiles_row(size_t stride, const double *tiles, size_t i, double factor, double *sum)
{
    const size_t own = i - i % LYAP_TILE;
    for (size_t first = 0; first < stride; first += LYAP_TILE) {
        const double *entry =
            tiles + (first < own ? tile_place(stride, first, i) : tile_place(stride, i, first));
        const size_t step = first < own ? LYAP_TILE : 1;
        for (size_t j = 0; j < LYAP_TILE; j++)
            sum[first + j] += (first == own ? 2 : 1) * factor * entry[j * step];
    }
}

/* U S U' at a node, to free(), with rows `stride` apart. */
static double *low_rank_part(const struct lyap_quadratic *form, size_t node)
{
    size_t n = form->states, r = form->rank, stride = form->stride;
    double *part = lyap_doubles(n * stride), *mixed = lyap_doubles(r * stride),
           *u = lyap_doubles(n * r);
    for (size_t i = 0; i < n * r; i++)
        u[i] = form->basis[i % r * stride + i / r];
    lyap_matmul(r, r, stride, form->core + node * form->core_size, form->basis, mixed);
    lyap_matmul(n, r, stride, u, mixed, part);
    free(mixed), free(u);
    return part;
}

void lyap_quadratic_node_matrix(const struct lyap_quadratic *form, size_t node, double *p)
{
    size_t n = form->states, stride = form->stride;
    double *rows = form->whole ? lyap_doubles(n * stride) : low_rank_part(form, node);
    for (size_t i = 0; i < n; i++) {
        double *row = rows + i * stride;
        if (form->whole)
            add_tiles_row(stride, form->core + node * form->core_size, i, 1, row);
        else if (form->diagonal)
            row[i] += form->base[i];
        else
            add_tiles_row(stride, form->base, i, 1, row);
        memcpy(p + i * n, row, n * sizeof *p);
    }
    free(rows);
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
static void bound_inverse_diagonal(struct lyap_quadratic *form, const double *scale,
                                   const double *l)
{
    size_t n = form->states;
    double *column = lyap_doubles(n);
    for (size_t i = 0; i < n; i++) {
        for (size_t k = i; k < n; k++)
            column[k] = ((k == i) - lyap_dot(k - i, l + k * n + i, column + i)) / l[k * n + k];
        double entry = lyap_dot(n - i, column + i, column + i) * scale[i] * scale[i];
        form->inverse_diagonal[i] =
            entry <= form->inverse_diagonal[i] ? form->inverse_diagonal[i] : entry;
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
            bound_inverse_diagonal(form, scale, p);
        else
            status = lyap_fail(
                error, "P is not positive definite at grid node %zu, so V would certify nothing",
                node);
    }
    free(p);
    for (size_t i = 0; i < form->states && !status; i++)
        if (!isnormal(form->inverse_diagonal[i]))
            status = lyap_fail(error, "P is too large or too small to invert");
    return status;
}

void lyap_quadratic_make_whole(struct lyap_quadratic *form, size_t nodes)
{
    size_t n = form->states, size = tiles_size(form->stride);
    double *p = lyap_doubles(n * n), *cores = lyap_doubles(nodes * size);
    for (size_t node = 0; node < nodes; node++) {
        lyap_quadratic_node_matrix(form, node, p);
        fill_tiles(n, form->stride, p, cores + node * size);
    }
    free(p), free(form->base), free(form->basis), free(form->core);
    form->base = form->basis = NULL;
    form->core = cores;
    form->core_size = size;
    form->whole = true;
}

static void copy_tensors(struct lyap_quadratic *form, const struct lyap_tensor *base,
                         const struct lyap_tensor *basis, const struct lyap_tensor *core)
{
    size_t r = form->rank;
    form->basis = lyap_tensor_padded(basis, r, form->stride);
    form->core_size = r * r;
    form->core = lyap_doubles(core->rows * r * r);
    for (size_t i = 0; i < core->rows * r * r; i++)
        form->core[i] = symmetric_entry(r, core->values + i - i % (r * r), i / r % r, i % r);
    if (form->diagonal) {
        form->base = lyap_tensor_padded(base, 1, form->stride);
    } else {
        form->base = lyap_doubles(tiles_size(form->stride));
        fill_tiles(form->states, form->stride, base->values, form->base);
    }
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
    form->inverse_diagonal = lyap_doubles(states);
    copy_tensors(form, base, basis, core);
    if (3 * r > states)
        lyap_quadratic_make_whole(form, nodes);
    return check_nodes(form, nodes, scale, error);
}

void lyap_quadratic_close(struct lyap_quadratic *form)
{
    free(form->base), free(form->basis), free(form->core), free(form->inverse_diagonal);
}

size_t lyap_quadratic_schedule_size(const struct lyap_quadratic *form, const struct lyap_grid *grid)
{
    return (1 + grid->axes) * form->core_size;
}

/* The blended core, then its derivative along each axis. */
void lyap_quadratic_schedule(const struct lyap_quadratic *form, const struct lyap_grid *grid,
                             const struct lyap_blend *blend, double *schedule)
{
    size_t size = form->core_size;
    lyap_grid_mix(grid, blend, LYAP_NO_AXIS, size, form->core, schedule);
    for (size_t j = 0; j < grid->axes; j++)
        lyap_grid_mix(grid, blend, j, size, form->core, schedule + (1 + j) * size);
}

void lyap_quadratic_replace(const struct lyap_quadratic *form, const struct lyap_grid *grid,
                            double factor, const double *p, double *schedule)
{
    memset(schedule, 0, lyap_quadratic_schedule_size(form, grid) * sizeof *schedule);
    fill_tiles(form->states, form->stride, p, schedule);
    for (size_t i = 0; i < form->core_size; i++)
        schedule[i] *= factor;
}

static void multiply_tiles(size_t stride, const double *tiles, const double *x, double *sum)
{
    size_t entries = 0, few = stride / SPARSE_SHARE;
    for (size_t i = 0; i < stride && entries <= few; i++)
        entries += x[i] != 0;
    memset(sum, 0, stride * sizeof *sum);
    if (entries > few)
        lyap_symmetric_add(stride, tiles, x, sum);
    for (size_t i = 0; entries <= few && i < stride; i++)
        if (x[i] != 0)
            add_tiles_row(stride, tiles, i, x[i], sum);
}

/* Leaves x in the work's array `at`, U' x in the next, and P x in SUM. */
static void multiply(const struct lyap_quadratic *form, const double *core, double *work, size_t at,
                     const double *x)
{
    const size_t n = form->states, r = form->rank, stride = form->stride;
    double *padded = work + at * stride, *reduced = padded + stride, *sum = work + SUM * stride;
    memset(mempcpy(padded, x, n * sizeof *x), 0, (stride - n) * sizeof *x);
    if (form->diagonal && !form->whole) {
#pragma omp simd
        for (size_t i = 0; i < stride; i++)
            sum[i] = form->base[i] * padded[i];
    } else {
        multiply_tiles(stride, form->whole ? core : form->base, padded, sum);
    }
    if (form->whole || !r)
        return;
    lyap_matvec(r, stride, form->basis, padded, reduced);
    lyap_matvec(r, r, core, reduced, work + MIXED * stride);
    lyap_matvec_transposed_add(r, stride, form->basis, work + MIXED * stride, sum);
}

void lyap_quadratic_gradient(const struct lyap_quadratic *form, const double *work, double *out)
{
    const double *sum = work + SUM * form->stride;
#pragma omp simd
    for (size_t i = 0; i < form->states; i++)
        out[i] = 2 * sum[i];
}

double lyap_quadratic_value(const struct lyap_quadratic *form, const double *schedule, double *work,
                            const double *z)
{
    multiply(form, schedule, work, Z, z);
    return lyap_dot(form->stride, work + Z * form->stride, work + SUM * form->stride);
}

void lyap_quadratic_hessian_product(const struct lyap_quadratic *form, const double *schedule,
                                    double *work, const double *direction, double *product)
{
    multiply(form, schedule, work, DIRECTION, direction);
    lyap_quadratic_gradient(form, work, product);
}

double lyap_quadratic_context_gradient(const struct lyap_quadratic *form, const double *schedule,
                                       double *work, size_t context)
{
    const size_t r = form->rank, stride = form->stride;
    const double *derivative = schedule + (1 + context) * form->core_size;
    const double *z = work + Z * stride, *reduced = work + REDUCED_Z * stride;
    double *mixed = work + MIXED * stride, *sum = work + SUM * stride;
    if (form->whole)
        multiply_tiles(stride, derivative, z, sum);
    else
        lyap_matvec(r, r, derivative, reduced, mixed);
    return form->whole ? lyap_dot(stride, z, sum) : lyap_dot(r, reduced, mixed);
}

double lyap_quadratic_unblended(const struct lyap_quadratic *form, const struct lyap_grid *grid,
                                const double *context, double *work, const double *z,
                                double *gradient, double *context_gradient)
{
    struct lyap_blend blend;
    double share[LYAP_MAX_GRID_NODES], value[LYAP_MAX_GRID_NODES], total = 0;
    const double *sum = work + SUM * form->stride;
    lyap_grid_locate(grid, context, &blend);
    size_t nodes = lyap_grid_nodes(grid);
    for (size_t node = 0; node < nodes; node++)
        value[node] = NAN; /* until some share needs it */
    memset(gradient, 0, form->states * sizeof *gradient);
    for (size_t part = 0; part <= grid->axes; part++) {
        double *result = part ? &context_gradient[part - 1] : &total;
        lyap_grid_shares(grid, &blend, part ? part - 1 : LYAP_NO_AXIS, share);
        *result = 0;
        for (size_t node = 0; node < nodes; node++) {
            if (share[node] == 0)
                continue;
            if (isnan(value[node])) {
                multiply(form, form->core + node * form->core_size, work, Z, z);
                value[node] = lyap_dot(form->states, z, sum);
            }
            if (!part)
                lyap_axpy(form->states, 2 * share[node], sum, gradient);
            *result += share[node] * value[node];
        }
    }
    return total;
}
