#include "verify/bounder.h"

/* Bounds the relative rounding error of a sum over all of an enclosure's coefficients. */
#define ROUNDING (4 * LYAP_BOX_DIMENSIONS * LYAP_BOX_DIMENSIONS * DBL_EPSILON)

struct lyap_affine lyap_affine_flat(struct lyap_interval range)
{
    return (struct lyap_affine){lyap_interval_middle(range), lyap_interval_radius(range),
                                .range = range};
}

struct lyap_affine lyap_affine_along(struct lyap_interval range, size_t coordinate)
{
    struct lyap_affine line = {lyap_interval_middle(range), .range = range};
    line.slope[coordinate] = lyap_interval_radius(range);
    return line;
}

static double combine(double base, double weight, double term, double *size)
{
    *size += fabs(base) + fabs(weight * term);
    return base + weight * term;
}

void lyap_enclosure_add(size_t dimensions, const struct lyap_enclosure *base, double weight,
                        const struct lyap_enclosure *term, struct lyap_enclosure *total)
{
    double size = 0;
    total->centre = combine(base->centre, weight, term->centre, &size);
    total->radius = combine(base->radius, fabs(weight), term->radius, &size);
    for (size_t i = 0; i < dimensions; i++) {
        total->slope[i] = combine(base->slope[i], weight, term->slope[i], &size);
        total->attribution[i] = base->attribution[i] + fabs(weight) * term->attribution[i];
        for (size_t j = 0; j <= i; j++)
            total->quadratic[i][j] =
                combine(base->quadratic[i][j], weight, term->quadratic[i][j], &size);
    }
    total->radius += ROUNDING * size + LYAP_UNDERFLOW;
}

/* The greatest slope t + quadratic t^2 for t in [-1, 1]. */
static double parabola_peak(double slope, double quadratic)
{
    return fabs(slope) < -2 * quadratic ? slope * (slope / (-4 * quadratic))
                                        : fabs(slope) + quadratic;
}

double lyap_enclosure_ceiling(size_t dimensions, const struct lyap_enclosure *base, double weight,
                              const struct lyap_enclosure *term)
{
    double size = 0, quadratic[LYAP_BOX_DIMENSIONS];
    double ceiling = combine(base->centre, weight, term->centre, &size) +
                     combine(base->radius, fabs(weight), term->radius, &size);
    /* A product of two coordinates is at most the mean of their squares. */
    for (size_t i = 0; i < dimensions; i++) {
        quadratic[i] = combine(base->quadratic[i][i], weight, term->quadratic[i][i], &size);
        for (size_t j = 0; j < i; j++) {
            double half =
                0.5 * fabs(combine(base->quadratic[i][j], weight, term->quadratic[i][j], &size));
            quadratic[i] += half;
            quadratic[j] += half;
        }
    }
    for (size_t i = 0; i < dimensions; i++)
        ceiling +=
            parabola_peak(combine(base->slope[i], weight, term->slope[i], &size), quadratic[i]);
    return isfinite(size) ? ceiling + ROUNDING * size + LYAP_UNDERFLOW : NAN;
}
