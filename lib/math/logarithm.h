/* The matrix logarithm, which undoes sampling. For set-up: these allocate. Row-major. */
#ifndef LYAP_MATH_LOGARITHM_H
#define LYAP_MATH_LOGARITHM_H

#include <stdbool.h>
#include <stddef.h>

/*
 * Overwrites the n x n A and the n x m B of a zero-order hold with those of continuous time. False
 * if A has a real eigenvalue that is not positive.
 */
bool lyap_undo_sampling(size_t n, size_t m, double *a, double *b, double period);

/* From above, and to a few percent, by Gelfand's formula. */
double lyap_spectral_radius(size_t n, const double *a);

#endif
