#include "math/updated_qr.h"

#include "math/kernels.h"

#include <math.h>

/* A second pass mends the rounding of one that cancelled more than this share of the square. */
#define CANCELLED 0.9

/* Takes from v its parts along Q, and writes them with the opposite sign. */
static double project(const struct lyap_qr *qr, double *v, double *taken)
{
    lyap_matvec(qr->count, qr->size, qr->q, v, taken);
    for (size_t i = 0; i < qr->count; i++)
        taken[i] = -taken[i];
    lyap_matvec_transposed_add(qr->count, qr->size, qr->q, taken, v);
    return lyap_dot(qr->size, v, v);
}

double lyap_qr_split(const struct lyap_qr *qr, double *v, double *parts)
{
    if (!qr->count)
        return 1;
    if (qr->count == qr->size) {
        lyap_matvec(qr->count, qr->size, qr->q, v, parts);
        return 0;
    }
    double square = project(qr, v, parts), *again = qr->r + qr->count * qr->size;
    bool twice = square < 1 - CANCELLED;
    if (twice)
        square = project(qr, v, again);
    for (size_t i = 0; i < qr->count; i++)
        parts[i] = -parts[i] - (twice ? again[i] : 0);
    return square;
}

void lyap_qr_append(struct lyap_qr *qr, const double *rest, double square, const double *parts)
{
    double *q = qr->q + qr->count * qr->size, *r = qr->r + qr->count * qr->size;
    double length = sqrt(square), inverse = 1 / length;
    for (size_t j = 0; j < qr->size; j++) {
        q[j] = rest[j] * inverse;
        r[j] = j < qr->count ? parts[j] : length;
    }
    qr->count++;
}

static inline void rotate(double cosine, double sine, double *first, double *second)
{
    double a = *first, b = *second;
    *first = cosine * a + sine * b;
    *second = cosine * b - sine * a;
}

void lyap_qr_remove(struct lyap_qr *qr, size_t k)
{
    const size_t size = qr->size, last = --qr->count;
    for (size_t i = k; i < last; i++) {
        double *moved = qr->r + (i + 1) * size, *q = qr->q + i * size;
        double length = sqrt(moved[i] * moved[i] + moved[i + 1] * moved[i + 1]);
        double cosine = moved[i] / length, sine = moved[i + 1] / length;
        for (size_t later = i + 1; later <= last; later++)
            rotate(cosine, sine, &qr->r[later * size + i], &qr->r[later * size + i + 1]);
#pragma omp simd
        for (size_t j = 0; j < size; j++) {
            rotate(cosine, sine, &q[j], &q[size + j]);
            qr->r[i * size + j] = moved[j];
        }
    }
}

void lyap_qr_weights(const struct lyap_qr *qr, const double *parts, double *weights)
{
    for (size_t k = qr->count; k--;) {
        const double *r = qr->r + k * qr->size;
        double weight = parts[k] * (1 / r[k]);
#pragma omp simd
        for (size_t i = 0; i < k; i++)
            weights[i] = parts[i] - weight * r[i];
        weights[k] = weight;
        parts = weights;
    }
}

void lyap_qr_parts(const struct lyap_qr *qr, double *products)
{
    for (size_t k = 0; k < qr->count; k++) {
        const double *r = qr->r + k * qr->size;
        products[k] = (products[k] - lyap_short_dot(k, r, products)) * (1 / r[k]);
    }
}
