#include "math/solve.h"

#include "base/memory.h"
#include "math/kernels.h"

#include <float.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>

#define JACOBI_SWEEPS 30
/* A tile of B, which stays in the first-level cache while a band of A's rows passes over it. */
#define TILE_ROWS 48
#define TILE_COLUMNS 64
#define BAND_ROWS 64
/* A B of up to this many entries is read where it lies. */
#define UNTILED 10000

/* By lines: one memcpy() of a short row becomes a string instruction, which is slow to start. */
static void copy_row(size_t width, const double *from, double *to)
{
    const size_t line = LYAP_CACHE_LINE / sizeof *from;
    size_t j = 0;
    for (; j + line <= width; j += line)
        memcpy(to + j, from + j, LYAP_CACHE_LINE);
    for (; j < width; j++)
        to[j] = from[j];
}

void lyap_matmul_add(size_t rows, size_t inner, size_t columns, const double *a, size_t a_stride,
                     const double *b, double *c, size_t c_stride)
{
    _Alignas(LYAP_CACHE_LINE) double tile[TILE_ROWS * TILE_COLUMNS];
    for (size_t first = 0; first < rows; first += BAND_ROWS)
        for (size_t k = 0; k < inner; k += TILE_ROWS)
            for (size_t j = 0; j < columns; j += TILE_COLUMNS) {
                size_t height = MIN(inner - k, TILE_ROWS), width = MIN(columns - j, TILE_COLUMNS);
                for (size_t t = 0; t < height; t++)
                    copy_row(width, b + (k + t) * columns + j, tile + t * width);
                lyap_block_matmul(&(struct lyap_block_matmul){
                    MIN(BAND_ROWS, rows - first), height, width, a + first * a_stride + k, a_stride,
                    tile, width, c + first * c_stride + j, c_stride, .add = true});
            }
}

void lyap_matmul(size_t rows, size_t inner, size_t columns, const double *a, const double *b,
                 double *c)
{
    if (inner * columns <= UNTILED) {
        lyap_block_matmul(&(struct lyap_block_matmul){rows, inner, columns, a, inner, b, columns, c,
                                                      columns, .add = false});
        return;
    }
    memset(c, 0, rows * columns * sizeof *c);
    lyap_matmul_add(rows, inner, columns, a, inner, b, c, columns);
}

void lyap_mirror_lower(size_t n, double *a, size_t stride)
{
    for (size_t i = 0; i < n; i++)
        for (size_t j = i + 1; j < n; j++)
            a[i * stride + j] = a[j * stride + i];
}

bool lyap_cholesky(size_t n, double *a)
{
    for (size_t i = 0; i < n; i++) {
        double *row = a + i * n;
        for (size_t j = 0; j < i; j++)
            row[j] = (row[j] - lyap_dot(j, row, a + j * n)) / a[j * n + j];
        double pivot = row[i] - lyap_dot(i, row, row);
        if (!(pivot > 0 && isfinite(pivot)))
            return false;
        row[i] = sqrt(pivot);
        memset(row + i + 1, 0, (n - i - 1) * sizeof *a);
    }
    return true;
}

static void swap(double *a, double *b)
{
    double kept = *a;
    *a = *b;
    *b = kept;
}

bool lyap_lu(size_t n, double *a, size_t *pivot)
{
    for (size_t k = 0; k < n; k++) {
        size_t best = k;
        for (size_t i = k + 1; i < n; i++)
            if (fabs(a[i * n + k]) > fabs(a[best * n + k]))
                best = i;
        if (!isnormal(a[best * n + k]))
            return false;
        pivot[k] = best;
        for (size_t j = 0; j < n && best != k; j++)
            swap(&a[k * n + j], &a[best * n + j]);
        for (size_t i = k + 1; i < n; i++) {
            double factor = a[i * n + k] /= a[k * n + k];
            if (factor != 0)
                lyap_axpy(n - k - 1, -factor, a + k * n + k + 1, a + i * n + k + 1);
        }
    }
    return true;
}

void lyap_lu_solve(size_t n, const double *lu, const size_t *pivot, double *b)
{
    for (size_t i = 0; i < n; i++) {
        swap(&b[i], &b[pivot[i]]);
        b[i] -= lyap_dot(i, lu + i * n, b);
    }
    for (size_t i = n; i--;)
        b[i] = (b[i] - lyap_dot(n - i - 1, lu + i * n + i + 1, b + i + 1)) / lu[i * n + i];
}

static void rotate(size_t count, size_t stride, double cosine, double sine, double *p, double *q)
{
    for (size_t k = 0; k < count * stride; k += stride) {
        double first = p[k], second = q[k];
        p[k] = cosine * first - sine * second;
        q[k] = sine * first + cosine * second;
    }
}

/* Zeroes a[p][q]. False if it was negligible already. */
static bool jacobi_rotation(size_t n, double *a, double *vectors, size_t p, size_t q)
{
    double off = a[p * n + q], first = a[p * n + p], second = a[q * n + q];
    if (!(fabs(off) > DBL_EPSILON * sqrt(fabs(first * second)) + DBL_MIN))
        return false;
    double ratio = (second - first) / (2 * off);
    double tangent = copysign(1, ratio) / (fabs(ratio) + sqrt(ratio * ratio + 1));
    double cosine = 1 / sqrt(tangent * tangent + 1), sine = tangent * cosine;
    rotate(n, 1, cosine, sine, a + p * n, a + q * n);
    rotate(n, n, cosine, sine, a + p, a + q);
    rotate(n, 1, cosine, sine, vectors + p * n, vectors + q * n);
    a[p * n + q] = a[q * n + p] = 0;
    return true;
}

void lyap_symmetric_eigen(size_t n, double *a, double *values, double *vectors)
{
    for (size_t i = 0; i < n * n; i++)
        vectors[i] = i % (n + 1) == 0;
    bool moved = true;
    for (int sweep = 0; sweep < JACOBI_SWEEPS && moved; sweep++) {
        moved = false;
        for (size_t p = 0; p < n; p++)
            for (size_t q = p + 1; q < n; q++)
                moved |= jacobi_rotation(n, a, vectors, p, q);
    }
    for (size_t i = 0; i < n; i++)
        values[i] = a[i * n + i];
}
