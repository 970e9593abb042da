/*
 * The thin QR factors of a changing list of unit vectors, kept by Gram-Schmidt and by Givens
 * rotations. Each call costs O(size * count). Real-time safe.
 */
#ifndef LYAP_MATH_UPDATED_QR_H
#define LYAP_MATH_UPDATED_QR_H

#include <stddef.h>

/* Vector k is the sum over i <= k of r[k * size + i] times row i of q. Both are size x size. */
struct lyap_qr {
    size_t size, count;
    double *q, *r;
};

/* Writes Q v to `parts`, leaves in v what is orthogonal to the list, and returns its square. */
double lyap_qr_split(const struct lyap_qr *qr, double *v, double *parts);
/* Appends the vector that was just split. */
void lyap_qr_append(struct lyap_qr *qr, const double *rest, double square, const double *parts);
/* The later vectors move up. */
void lyap_qr_remove(struct lyap_qr *qr, size_t k);

/* The weights on the list's vectors that sum to Q' parts. */
void lyap_qr_weights(const struct lyap_qr *qr, const double *parts, double *weights);
/* In place: from a vector's products with the list's vectors, to its parts. */
void lyap_qr_parts(const struct lyap_qr *qr, double *products);

#endif
