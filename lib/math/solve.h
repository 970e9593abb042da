/*
 * Dense linear algebra without BLAS: products, Cholesky, LU with partial pivoting, and Jacobi's
 * eigenvalue method. Row-major, in the caller's memory. Real-time safe.
 */
#ifndef LYAP_MATH_SOLVE_H
#define LYAP_MATH_SOLVE_H

#include <stdbool.h>
#include <stddef.h>

/* C = A B, with A rows x inner and B inner x columns. */
void lyap_matmul(size_t rows, size_t inner, size_t columns, const double *a, const double *b,
                 double *c);
/* C += A B, where the rows of A and of C are so far apart. Sums run in the order of B's rows. */
void lyap_matmul_add(size_t rows, size_t inner, size_t columns, const double *a, size_t a_stride,
                     const double *b, double *c, size_t c_stride);

/* Makes A symmetric, from its lower triangle. */
void lyap_mirror_lower(size_t n, double *a, size_t stride);

/* Overwrites A with L, where A = L L' and L is lower triangular. False unless A > 0. */
bool lyap_cholesky(size_t n, double *a);

/* Overwrites A with its LU factors, with row pivoting. False if A is singular. */
bool lyap_lu(size_t n, double *a, size_t *pivot);
void lyap_lu_solve(size_t n, const double *lu, const size_t *pivot, double *b);

/* For small symmetric A, which is destroyed: eigenvalues, and eigenvectors as rows, unsorted. */
void lyap_symmetric_eigen(size_t n, double *a, double *values, double *vectors);

#endif
