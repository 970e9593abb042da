/* Vector kernels: one source, compiled for each target and chosen at start-up. Real-time safe. */
#ifndef LYAP_MATH_KERNELS_H
#define LYAP_MATH_KERNELS_H

#include <stddef.h>

/* Matrices are row-major and dense. No argument needs alignment or padding. */
double lyap_dot(size_t count, const double *a, const double *b);
/* y += factor x */
void lyap_axpy(size_t count, double factor, const double *x, double *y);
/* y = A x */
void lyap_matvec(size_t rows, size_t columns, const double *a, const double *x, double *y);
/* y += A' x */
void lyap_matvec_transposed_add(size_t rows, size_t columns, const double *a, const double *x,
                                double *y);

/* "avx512", "avx2" or "baseline": the best that the CPU has, unless LYAP_VECTOR names a lesser. */
const char *lyap_vector_target(void);

/* Flushes subnormal numbers to zero in the calling thread. Every thread that steps calls it. */
void lyap_flush_subnormals(void);

#endif
