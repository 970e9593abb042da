#include "math/solve.h"

#include "math/kernels.h"

#include <float.h>
#include <math.h>
#include <string.h>

#define JACOBI_SWEEPS 30
/* Rows of B that stay in the second-level cache while every row of A passes over them. */
#define MATMUL_BLOCK 48

void lyap_matmul(size_t rows, size_t inner, size_t columns, const double *a, const double *b,
                 double *c)
{
    memset(c, 0, rows * columns * sizeof *c);
    for (size_t k = 0; k < inner; k += MATMUL_BLOCK) {
        size_t block = inner - k < MATMUL_BLOCK ? inner - k : MATMUL_BLOCK;
        for (size_t i = 0; i < rows; i++)
            lyap_matvec_transposed_add(block, columns, b + k * columns, a + i * inner + k,
                                       c + i * columns);
    }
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

void lyap_cholesky_solve(size_t n, const double *l, double *b)
{
    for (size_t i = 0; i < n; i++)
        b[i] = (b[i] - lyap_dot(i, l + i * n, b)) / l[i * n + i];
    for (size_t i = n; i--;) {
        b[i] /= l[i * n + i];
        lyap_axpy(i, -b[i], l + i * n, b);
    }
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
