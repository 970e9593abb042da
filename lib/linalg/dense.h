/*
 * Dense linear algebra on row-major matrices: the wrappers of BLAS and LAPACK, which no other
 * folder calls. A matrix that is returned is new, to free(). Not for real-time threads.
 */
#ifndef LYAP_LINALG_DENSE_H
#define LYAP_LINALG_DENSE_H

#include "math/scratch_algebra.h"

/* C = factor op(A) op(B) + keep C. `form` has an N or a T for each; C is rows x columns. */
void lyap_gemm(const char *form, size_t rows, size_t inner, size_t columns, double factor,
               const double *a, const double *b, double keep, double *c);
/* C += A' A, in the upper triangle alone. A is inner x n. */
void lyap_syrk(size_t n, size_t inner, const double *a, double *c);
/*
 * Overwrites B, which is rows x columns, with inverse(op(T)) B or B inverse(op(T)). `form` gives
 * T's side (L or R), its triangle (L or U) and op (N or T).
 */
void lyap_trsm(const char *form, size_t rows, size_t columns, const double *t, double *b);
/* C += factor A' P A, for square matrices, with P and C symmetric. P may be C. */
void lyap_dense_add_congruent(size_t n, double factor, const double *a, const double *p, double *c);
double *lyap_dense_product(const char *form, size_t rows, size_t inner, size_t columns,
                           const double *a, const double *b);
double *lyap_dense_identity(size_t n);
double *lyap_dense_copy(size_t count, const double *a);
/* The part of A, whose rows are `stride` apart, that starts at `a`. */
double *lyap_dense_block(size_t rows, size_t columns, const double *a, size_t stride);
double *lyap_dense_transpose(size_t rows, size_t columns, const double *a);
/* Overwrites B, which is rows x n, with B inverse(A). Destroys A. False if A is singular. */
bool lyap_dense_divide(size_t rows, size_t n, double *b, double *a);
/* Whether A + factor B is positive definite; B may be NULL for the identity. */
bool lyap_dense_is_positive(size_t n, const double *a, double factor, const double *b);

/* Overwrites A's upper triangle, which alone is read, with U: A = U' U. False unless A > 0. */
bool lyap_dense_cholesky(size_t n, double *a);
/* Overwrites a symmetric A with its inverse. False unless A > 0. */
bool lyap_dense_invert_definite(size_t n, double *a);
/* Overwrites a symmetric A with its eigenvectors as rows. The eigenvalues ascend. */
bool lyap_dense_symmetric_eigen(size_t n, double *a, double *values);
/*
 * The eigenvalues and, unless `vectors` is NULL, the left eigenvectors as rows. A complex pair has
 * the real part in its first row and the imaginary part in its second.
 */
bool lyap_dense_eigen(size_t n, const double *a, double *real, double *imaginary, double *vectors);
/* The greatest magnitude of an eigenvalue; infinite if it cannot be found. */
double lyap_dense_spectral_radius(size_t n, const double *a);
/* A = U diag(values) V', with U and V' square and the values descending. Destroys A. */
bool lyap_dense_svd(size_t rows, size_t columns, double *a, double *u, double *values, double *vt);

/* Scratch for the Riccati solver, with products by BLAS. Release `next` with free(). */
struct lyap_scratch lyap_dense_scratch(size_t states, size_t inputs);

/* Keeps BLAS on the calling thread, so that results do not depend on the number of cores. */
void lyap_dense_serial(void);
/* For a library, which must give a program its own count back. */
int lyap_dense_threads(void);
void lyap_dense_use_threads(int count);

#endif
