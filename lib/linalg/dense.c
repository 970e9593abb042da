#include "linalg/dense.h"

#include "base/memory.h"
#include "math/riccati.h"

#include <cblas.h>
#include <float.h>
#include <lapacke.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Rows of a symmetric product that one call computes, up to their end of the diagonal. */
#define PANEL 96

void lyap_gemm(const char *form, size_t rows, size_t inner, size_t columns, double factor,
               const double *a, const double *b, double keep, double *c)
{
    bool turn_a = form[0] == 'T', turn_b = form[1] == 'T';
    if (!rows || !columns || !inner)
        return;
    cblas_dgemm(CblasRowMajor, turn_a ? CblasTrans : CblasNoTrans,
                turn_b ? CblasTrans : CblasNoTrans, (int)rows, (int)columns, (int)inner, factor, a,
                (int)(turn_a ? rows : inner), b, (int)(turn_b ? inner : columns), keep, c,
                (int)columns);
}

void lyap_syrk(size_t n, size_t inner, const double *a, double *c)
{
    cblas_dsyrk(CblasRowMajor, CblasUpper, CblasTrans, (int)n, (int)inner, 1, a, (int)n, 1, c,
                (int)n);
}

void lyap_trsm(const char *form, size_t rows, size_t columns, const double *t, double *b)
{
    bool left = form[0] == 'L';
    cblas_dtrsm(CblasRowMajor, left ? CblasLeft : CblasRight,
                form[1] == 'L' ? CblasLower : CblasUpper,
                form[2] == 'T' ? CblasTrans : CblasNoTrans, CblasNonUnit, (int)rows, (int)columns,
                1, t, (int)(left ? rows : columns), b, (int)columns);
}

/* The result is symmetric, so only its lower half is computed. */
void lyap_dense_add_congruent(size_t n, double factor, const double *a, const double *p, double *c)
{
    double *b = lyap_dense_product("NN", n, n, n, p, a);
    for (size_t first = 0; first < n; first += PANEL) {
        size_t end = first + PANEL < n ? first + PANEL : n;
        cblas_dgemm(CblasRowMajor, CblasTrans, CblasNoTrans, (int)(end - first), (int)end, (int)n,
                    factor, a + first, (int)n, b, (int)n, 1, c + first * n, (int)n);
        for (size_t j = 0; j < end; j++)
            for (size_t i = j < first ? first : j + 1; i < end; i++)
                c[j * n + i] = c[i * n + j];
    }
    free(b);
}

double *lyap_dense_product(const char *form, size_t rows, size_t inner, size_t columns,
                           const double *a, const double *b)
{
    double *c = lyap_doubles(rows * columns);
    lyap_gemm(form, rows, inner, columns, 1, a, b, 0, c);
    return c;
}

double *lyap_dense_identity(size_t n)
{
    double *matrix = lyap_doubles(n * n);
    for (size_t i = 0; i < n; i++)
        matrix[i * n + i] = 1;
    return matrix;
}

double *lyap_dense_copy(size_t count, const double *a)
{
    return memcpy(lyap_doubles(count), a, count * sizeof *a);
}

double *lyap_dense_block(size_t rows, size_t columns, const double *a, size_t stride)
{
    double *block = lyap_doubles(rows * columns);
    for (size_t i = 0; i < rows; i++)
        memcpy(block + i * columns, a + i * stride, columns * sizeof *a);
    return block;
}

double *lyap_dense_transpose(size_t rows, size_t columns, const double *a)
{
    double *turned = lyap_doubles(rows * columns);
    for (size_t i = 0; i < rows; i++)
        for (size_t j = 0; j < columns; j++)
            turned[j * rows + i] = a[i * columns + j];
    return turned;
}

/* Read by columns, the same arrays are A' and B', and X' = inverse(A') B' needs no copies. */
bool lyap_dense_divide(size_t rows, size_t n, double *b, double *a)
{
    lapack_int *pivot = lyap_alloc(n, sizeof *pivot), size = (lapack_int)n;
    lapack_int status =
        LAPACKE_dgesv_work(LAPACK_COL_MAJOR, size, (lapack_int)rows, a, size, pivot, b, size);
    free(pivot);
    return status == 0;
}

bool lyap_dense_is_positive(size_t n, const double *a, double factor, const double *b)
{
    double *sum = lyap_dense_copy(n * n, a);
    for (size_t i = 0; i < n * n; i += b ? 1 : n + 1)
        sum[i] += factor * (b ? b[i] : 1);
    bool positive = isfinite(lyap_dense_norm(n, n, sum)) && lyap_dense_cholesky(n, sum);
    free(sum);
    return positive;
}

bool lyap_dense_cholesky(size_t n, double *a)
{
    return !LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'L', (int)n, a, (int)n);
}

bool lyap_dense_invert_definite(size_t n, double *a)
{
    if (LAPACKE_dpotrf(LAPACK_COL_MAJOR, 'U', (int)n, a, (int)n) ||
        LAPACKE_dpotri(LAPACK_COL_MAJOR, 'U', (int)n, a, (int)n))
        return false;
    for (size_t i = 0; i < n; i++)
        for (size_t j = 0; j < i; j++)
            a[j * n + i] = a[i * n + j];
    return true;
}

bool lyap_dense_symmetric_eigen(size_t n, double *a, double *values)
{
    return !LAPACKE_dsyevd(LAPACK_COL_MAJOR, 'V', 'L', (int)n, a, (int)n, values);
}

bool lyap_dense_eigen(size_t n, const double *a, double *real, double *imaginary, double *vectors)
{
    double *copy = lyap_dense_copy(n * n, a);
    bool found = !LAPACKE_dgeev(LAPACK_COL_MAJOR, 'N', vectors ? 'V' : 'N', (int)n, copy, (int)n,
                                real, imaginary, NULL, 1, vectors, (int)n);
    free(copy);
    return found;
}

double lyap_dense_spectral_radius(size_t n, const double *a)
{
    double *real = lyap_doubles(n), *imaginary = lyap_doubles(n);
    double radius = lyap_dense_eigen(n, a, real, imaginary, NULL) ? 0 : INFINITY;
    for (size_t i = 0; i < n; i++)
        radius = fmax(radius, hypot(real[i], imaginary[i]));
    free(real), free(imaginary);
    return radius;
}

bool lyap_dense_svd(size_t rows, size_t columns, double *a, double *u, double *values, double *vt)
{
    double *unconverged = lyap_doubles(columns);
    bool found = !LAPACKE_dgesvd(LAPACK_ROW_MAJOR, 'A', 'A', (int)rows, (int)columns, a,
                                 (int)columns, values, u, (int)rows, vt, (int)columns, unconverged);
    free(unconverged);
    return found;
}

struct lyap_scratch lyap_dense_scratch(size_t states, size_t inputs)
{
    static const struct lyap_products products = {lyap_gemm, lyap_dense_add_congruent};
    size_t count = lyap_regulator_scratch_size(states, inputs);
    double *memory = lyap_resize(NULL, count, sizeof *memory);
    lyap_dense_serial();
    return (struct lyap_scratch){memory, memory + count, &products};
}

int lyap_dense_threads(void)
{
    return openblas_get_num_threads();
}

void lyap_dense_use_threads(int count)
{
    if (lyap_dense_threads() != count)
        openblas_set_num_threads(count);
}

void lyap_dense_serial(void)
{
    lyap_dense_use_threads(1);
}
