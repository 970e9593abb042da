/*
 * Dense linear algebra on row-major matrices that are carved from one block of scratch memory.
 * The block is passed by value, so all that a function takes from it is free again on its return.
 * Real-time safe, unless the products are handed to BLAS.
 */
#ifndef LYAP_MATH_SCRATCH_ALGEBRA_H
#define LYAP_MATH_SCRATCH_ALGEBRA_H

#include <stdbool.h>
#include <stddef.h>

/* As lyap_gemm() and lyap_dense_add_congruent(), which are quicker for hundreds of rows. */
struct lyap_products {
    void (*gemm)(const char *form, size_t rows, size_t inner, size_t columns, double factor,
                 const double *a, const double *b, double keep, double *c);
    void (*add_congruent)(size_t n, double factor, const double *a, const double *p, double *c);
};

struct lyap_scratch {
    double *next, *end;
    const struct lyap_products *products; /* NULL for the built-in ones */
};

/* These take their results from the block: zeros, a copy, and a part of rows `stride` apart. */
double *lyap_scratch_zeros(struct lyap_scratch *scratch, size_t count);
double *lyap_scratch_copy(struct lyap_scratch *scratch, size_t count, const double *a);
double *lyap_scratch_block(struct lyap_scratch *scratch, size_t rows, size_t columns,
                           const double *a, size_t stride);
double *lyap_scratch_product(struct lyap_scratch *scratch, const char *form, size_t rows,
                             size_t inner, size_t columns, const double *a, const double *b);
/* For A >= 0: the fewest rows F, `rank` of them, for which F' F is A but for rounding. */
double *lyap_scratch_root(struct lyap_scratch *scratch, size_t n, const double *a, size_t *rank);

/* C += factor op(A) op(B). `form` has an N or a T for each; C is rows x columns. */
void lyap_scratch_add_product(struct lyap_scratch scratch, const char *form, size_t rows,
                              size_t inner, size_t columns, double factor, const double *a,
                              const double *b, double *c);
/* C += factor A' P A, for square matrices, with P and C symmetric. P may be C. */
void lyap_scratch_add_congruent(struct lyap_scratch scratch, size_t n, double factor,
                                const double *a, const double *p, double *c);
/* Overwrites B, which is rows x n, with B inverse(A). Destroys A, which is symmetric. */
bool lyap_scratch_divide(struct lyap_scratch scratch, size_t rows, size_t n, double *b, double *a);
/* Whether A, in the units that make its diagonal 1, has no eigenvalue as low as `least`. */
bool lyap_scratch_is_definite(struct lyap_scratch scratch, size_t n, const double *a, double least);

/* A = factor (A + A') */
void lyap_dense_symmetrise(size_t n, double factor, double *a);
/* The largest sum of a row's magnitudes; NaN if A holds one. */
double lyap_dense_norm(size_t rows, size_t columns, const double *a);

#endif
