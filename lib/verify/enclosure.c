#include "verify/bounder.h"

#include <string.h>

#define C LYAP_BOX_COORDINATES
/* Bounds the relative rounding error of a sum over all of an enclosure's coefficients. */
#define ROUNDING (4 * C * C * DBL_EPSILON)
#define SWEEPS 4
/* One step may take a pivot down to this share of itself, and the first keep this much room. */
#define LEAST_SHARE 0.1
#define ROOM 1e-9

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

void lyap_enclosure_set(size_t dimensions, double value, struct lyap_enclosure *enclosure)
{
    enclosure->centre = value;
    enclosure->radius = 0;
    for (size_t i = 0; i < dimensions; i++) {
        enclosure->slope[i] = enclosure->attribution[i] = 0;
        for (size_t j = 0; j <= i; j++)
            enclosure->quadratic[i][j] = 0;
    }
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

double lyap_enclosure_at(size_t dimensions, const struct lyap_enclosure *enclosure, const double *e)
{
    double value = enclosure->centre;
    for (size_t i = 0; i < dimensions; i++) {
        double factor = enclosure->slope[i];
        for (size_t j = 0; j <= i; j++)
            factor += enclosure->quadratic[i][j] * e[j];
        value += factor * e[i];
    }
    return value;
}

/*
 * The Lagrangian dual of the greatest g . e + e' Q e in the cube. For any diagonal D >= 0 with
 * D - Q = L L', that is at most trace D + |inverse(L) g / 2|^2.
 */
struct lagrangian {
    size_t size;
    const struct lyap_enclosure *enclosure;
    double diagonal[C], factor[C][C], solved[C];
};

/* Infinite unless D - Q is positive definite. Cholesky's backward error is counted in. */
static double dual_value(struct lagrangian *dual)
{
    double value = 0, size = 0;
    for (size_t i = 0; i < dual->size; i++) {
        double *row = dual->factor[i], solved = dual->enclosure->slope[i] / 2;
        double pivot = dual->diagonal[i] - dual->enclosure->quadratic[i][i];
        size += pivot;
        for (size_t j = 0; j < i; j++) {
            double sum = -dual->enclosure->quadratic[i][j] / 2;
            for (size_t k = 0; k < j; k++)
                sum -= row[k] * dual->factor[j][k];
            row[j] = sum / dual->factor[j][j];
            pivot -= row[j] * row[j];
            solved -= row[j] * dual->solved[j];
        }
        if (!(pivot > 0))
            return INFINITY;
        row[i] = sqrt(pivot);
        dual->solved[i] = solved / row[i];
        value += dual->diagonal[i] + dual->solved[i] * dual->solved[i];
    }
    return value + ROUNDING * (value + size);
}

/* From the factor: the inverse of D - Q, and the e at which the Lagrangian is greatest. */
static void invert(const struct lagrangian *dual, double inverse[C][C], double *e)
{
    size_t d = dual->size;
    double lower[C][C];
    for (size_t i = 0; i < d; i++) {
        double reciprocal = lower[i][i] = 1 / dual->factor[i][i];
        for (size_t j = 0; j < i; j++) {
            double sum = 0;
            for (size_t k = j; k < i; k++)
                sum -= dual->factor[i][k] * lower[k][j];
            lower[i][j] = sum * reciprocal;
        }
    }
    for (size_t i = 0; i < d; i++) {
        e[i] = 0;
        for (size_t k = i; k < d; k++)
            e[i] += lower[k][i] * dual->solved[k];
        for (size_t j = 0; j <= i; j++) {
            double sum = 0;
            for (size_t k = i; k < d; k++)
                sum += lower[k][i] * lower[k][j];
            inverse[i][j] = inverse[j][i] = sum;
        }
    }
}

/* Coordinate descent: each entry of D in turn brings its e to the cube's face, or goes to 0. */
static void descend(struct lagrangian *dual, double *e)
{
    size_t d = dual->size;
    double inverse[C][C], column[C];
    invert(dual, inverse, e);
    for (int sweep = 0; sweep < SWEEPS; sweep++)
        for (size_t i = 0; i < d; i++) {
            double change = lyap_max((lyap_max(fabs(e[i]), LEAST_SHARE) - 1) / inverse[i][i],
                                     -dual->diagonal[i]);
            if (change == 0)
                continue;
            double weight = change / (1 + change * inverse[i][i]), moved = weight * e[i];
            dual->diagonal[i] += change;
            memcpy(column, inverse[i], d * sizeof *column);
            for (size_t j = 0; j < d; j++) {
                e[j] -= moved * column[j];
                for (size_t k = 0; k < d; k++)
                    inverse[j][k] -= weight * column[j] * column[k];
            }
        }
}

/* Sets a D that makes D - Q diagonally dominant. Returns the size of all the coefficients. */
static double start(struct lagrangian *dual)
{
    const struct lyap_enclosure *enclosure = dual->enclosure;
    double size = LYAP_UNDERFLOW;
    for (size_t i = 0; i < dual->size; i++) {
        dual->diagonal[i] = enclosure->quadratic[i][i] + fabs(enclosure->slope[i]) / 2;
        size += fabs(enclosure->quadratic[i][i]) + fabs(enclosure->slope[i]);
        for (size_t j = 0; j < i; j++) {
            dual->diagonal[i] += fabs(enclosure->quadratic[i][j]) / 2;
            dual->diagonal[j] += fabs(enclosure->quadratic[i][j]) / 2;
            size += fabs(enclosure->quadratic[i][j]);
        }
    }
    for (size_t i = 0; i < dual->size; i++) {
        dual->diagonal[i] = lyap_max(dual->diagonal[i], 0) + ROOM * size;
        dual->solved[i] = 0;
        memset(dual->factor[i], 0, (i + 1) * sizeof(double));
    }
    return size;
}

double lyap_enclosure_ceiling(size_t dimensions, const struct lyap_enclosure *enclosure,
                              double enough, double *worst)
{
    struct lagrangian dual;
    double e[C];
    dual.size = dimensions;
    dual.enclosure = enclosure;
    double size = start(&dual) + fabs(enclosure->centre) + enclosure->radius;
    double base = enclosure->centre + enclosure->radius + ROUNDING * size + LYAP_UNDERFLOW;
    double peak = isfinite(size) ? dual_value(&dual) : INFINITY;
    if (worst)
        memset(worst, 0, dimensions * sizeof *worst);
    if (!isfinite(peak))
        return INFINITY;
    if (base + peak <= enough)
        return base + peak;
    descend(&dual, e);
    for (size_t i = 0; i < dimensions; i++) {
        dual.diagonal[i] = fmax(dual.diagonal[i], 0);
        if (worst && isfinite(e[i]))
            worst[i] = lyap_clamp(e[i], -1, 1);
    }
    return base + fmin(peak, dual_value(&dual));
}
