/* Row-major matrices on BLAS and LAPACK. Results are new, to free(). */
#ifndef LYAP_LINALG_DENSE_H
#define LYAP_LINALG_DENSE_H

#include <stdbool.h>
#include <stddef.h>

/* C = factor op(A) op(B) + keep C. `form` has an N or a T for each; C is rows x columns. */
void lyap_gemm(const char *form, size_t rows, size_t inner, size_t columns, double factor,
               const double *a, const double *b, double keep, double *c);
/* C += factor A' B, where that and C are symmetric, at half the cost. A and B are inner x n. */
void lyap_dense_add_symmetric(size_t n, size_t inner, double factor, const double *a,
                              const double *b, double *c);
/* C += factor A' P A, for square matrices, with P and C symmetric. P may be C. */
void lyap_dense_add_congruent(size_t n, double factor, const double *a, const double *p, double *c);
double *lyap_dense_product(const char *form, size_t rows, size_t inner, size_t columns,
                           const double *a, const double *b);
double *lyap_dense_identity(size_t n);
double *lyap_dense_copy(size_t count, const double *a);
/* The part of A, whose rows are `stride` apart, that starts at `a`. */
double *lyap_dense_block(size_t rows, size_t columns, const double *a, size_t stride);
double *lyap_dense_transpose(size_t rows, size_t columns, const double *a);
/* A = factor (A + A') */
void lyap_dense_symmetrise(size_t n, double factor, double *a);
/* The largest sum of a row's magnitudes; NaN if A holds one. */
double lyap_dense_norm(size_t rows, size_t columns, const double *a);
/* Overwrites B, which is rows x n, with B inverse(A). Destroys A. False if A is singular. */
bool lyap_dense_divide(size_t rows, size_t n, double *b, double *a);
/* For A >= 0: the fewest rows F, `rank` of them, for which F' F is A but for rounding. */
double *lyap_dense_root(size_t n, const double *a, size_t *rank);
/* Whether A + factor B is positive definite; B may be NULL for the identity. */
bool lyap_dense_is_positive(size_t n, const double *a, double factor, const double *b);
/* Whether A, in the units that make its diagonal 1, has no eigenvalue as low as `least`. */
bool lyap_dense_is_definite(size_t n, const double *a, double least);

/* Keeps BLAS on the calling thread, so that results do not depend on the number of cores. */
void lyap_dense_serial(void);

#endif
