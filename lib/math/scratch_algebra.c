#include "math/scratch_algebra.h"

#include "math/kernels.h"
#include "math/solve.h"

#include <assert.h>
#include <float.h>
#include <math.h>
#include <string.h>

static double *take(struct lyap_scratch *scratch, size_t count)
{
    assert(count <= (size_t)(scratch->end - scratch->next));
    scratch->next += count;
    return scratch->next - count;
}

double *lyap_scratch_zeros(struct lyap_scratch *scratch, size_t count)
{
    return memset(take(scratch, count), 0, count * sizeof(double));
}

double *lyap_scratch_copy(struct lyap_scratch *scratch, size_t count, const double *a)
{
    return memcpy(take(scratch, count), a, count * sizeof *a);
}

double *lyap_scratch_block(struct lyap_scratch *scratch, size_t rows, size_t columns,
                           const double *a, size_t stride)
{
    double *block = take(scratch, rows * columns);
    for (size_t i = 0; i < rows; i++)
        memcpy(block + i * columns, a + i * stride, columns * sizeof *a);
    return block;
}

double *lyap_scratch_product(struct lyap_scratch *scratch, const char *form, size_t rows,
                             size_t inner, size_t columns, const double *a, const double *b)
{
    if (!rows || !inner || !columns)
        return lyap_scratch_zeros(scratch, rows * columns);
    double *c = take(scratch, rows * columns);
    if (scratch->products) {
        scratch->products->gemm(form, rows, inner, columns, 1, a, b, 0, c);
        return c;
    }
    if (form[1] == 'T') {
        struct lyap_scratch rest = *scratch;
        double *turned = take(&rest, inner * columns);
        for (size_t k = 0; k < inner; k++)
            for (size_t j = 0; j < columns; j++)
                turned[k * columns + j] = b[j * inner + k];
        b = turned;
    }
    bool turn_a = form[0] == 'T';
    lyap_block_matmul(&(struct lyap_block_matmul){rows, inner, columns, a, turn_a ? rows : inner, b,
                                                  columns, c, columns, .transposed = turn_a});
    return c;
}

void lyap_scratch_add_product(struct lyap_scratch scratch, const char *form, size_t rows,
                              size_t inner, size_t columns, double factor, const double *a,
                              const double *b, double *c)
{
    if (scratch.products)
        scratch.products->gemm(form, rows, inner, columns, factor, a, b, 1, c);
    else
        lyap_axpy(rows * columns, factor,
                  lyap_scratch_product(&scratch, form, rows, inner, columns, a, b), c);
}

void lyap_scratch_add_congruent(struct lyap_scratch scratch, size_t n, double factor,
                                const double *a, const double *p, double *c)
{
    if (scratch.products) {
        scratch.products->add_congruent(n, factor, a, p, c);
        return;
    }
    const double *p_a = lyap_scratch_product(&scratch, "NN", n, n, n, p, a);
    lyap_scratch_add_product(scratch, "TN", n, n, n, factor, a, p_a, c);
    lyap_mirror_lower(n, c, n);
}

/* row -= so many rows from `first` on, each times its factor */
static void eliminate(size_t count, size_t width, const double *factors, const double *first,
                      double *negated, double *row)
{
    for (size_t k = 0; k < count; k++)
        negated[k] = -factors[k];
    lyap_matvec_transposed_add(count, width, first, negated, row);
}

/* It solves A X = B' a whole row of X at a time, since the rows of B may be many and short. */
bool lyap_scratch_divide(struct lyap_scratch scratch, size_t rows, size_t n, double *b, double *a)
{
    size_t *pivot = (size_t *)(void *)take(&scratch, n);
    double *x = take(&scratch, n * rows), *negated = take(&scratch, n);
    if (!lyap_lu(n, a, pivot))
        return false;
    for (size_t i = 0; i < n; i++) {
        for (size_t r = 0; r < rows; r++) {
            x[i * rows + r] = b[r * n + pivot[i]];
            b[r * n + pivot[i]] = b[r * n + i];
        }
        eliminate(i, rows, a + i * n, x, negated, x + i * rows);
    }
    for (size_t i = n; i--;) {
        double *row = x + i * rows;
        eliminate(n - i - 1, rows, a + i * n + i + 1, row + rows, negated, row);
        for (size_t r = 0; r < rows; r++)
            b[r * n + i] = row[r] /= a[i * n + i];
    }
    return true;
}

/* Pivoted Cholesky, with each pivot measured by its own diagonal so that it keeps its digits. */
double *lyap_scratch_root(struct lyap_scratch *scratch, size_t n, const double *a, size_t *rank)
{
    struct lyap_scratch rest = *scratch;
    double *root = take(&rest, n * n), *left = take(&rest, n), *column = take(&rest, n);
    for (size_t i = 0; i < n; i++)
        left[i] = a[i * n + i] >= DBL_MIN;
    for (*rank = 0; *rank < n; ++*rank) {
        size_t pivot = 0;
        for (size_t i = 1; i < n; i++)
            pivot = left[i] > left[pivot] ? i : pivot;
        if (!(left[pivot] > (double)n * DBL_EPSILON))
            break;
        double *row = memcpy(root + *rank * n, a + pivot * n, n * sizeof *a);
        double per_size = 1 / sqrt(left[pivot] * a[pivot * n + pivot]);
        for (size_t k = 0; k < *rank; k++)
            column[k] = -root[k * n + pivot];
        lyap_matvec_transposed_add(*rank, n, root, column, row);
        for (size_t i = 0; i < n; i++) {
            row[i] = left[i] != 0 ? row[i] * per_size : 0;
            left[i] -= left[i] != 0 ? row[i] * row[i] / a[i * n + i] : 0;
        }
        left[pivot] = 0;
    }
    return take(scratch, *rank * n);
}

bool lyap_scratch_is_definite(struct lyap_scratch scratch, size_t n, const double *a, double least)
{
    double *lowered = lyap_scratch_copy(&scratch, n * n, a);
    for (size_t i = 0; i < n; i++)
        lowered[i * n + i] *= 1 - least;
    return lyap_cholesky(n, lowered);
}

void lyap_dense_symmetrise(size_t n, double factor, double *a)
{
    for (size_t i = 0; i < n; i++)
        for (size_t j = 0; j <= i; j++)
            a[i * n + j] = a[j * n + i] = factor * (a[i * n + j] + a[j * n + i]);
}

double lyap_dense_norm(size_t rows, size_t columns, const double *a)
{
    double norm = 0;
    for (size_t i = 0; i < rows && !isnan(norm); i++) {
        double sum = 0;
#pragma omp simd reduction(+ : sum)
        for (size_t j = 0; j < columns; j++)
            sum += fabs(a[i * columns + j]);
        norm = sum <= norm ? norm : sum;
    }
    return norm;
}
