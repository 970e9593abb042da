/*
 * Interval arithmetic, rounded outward: a result holds the exact one for all operands in range.
 * Where a function may be undefined, the result is the whole line.
 */
#ifndef LYAP_MATH_INTERVAL_H
#define LYAP_MATH_INTERVAL_H

#include "base/number.h"

#include <float.h>
#include <math.h>
#include <stdbool.h>

struct lyap_interval {
    double lo, hi;
};

#define LYAP_WHOLE_LINE ((struct lyap_interval){-INFINITY, INFINITY})
/* Covers underflow, and is large enough that its own square is a normal number. */
#define LYAP_UNDERFLOW 1e-150

/* The next number or two beyond a result that was rounded to nearest. */
static inline double lyap_round_down(double x)
{
    return x * (1 - copysign(DBL_EPSILON, x));
}

static inline double lyap_round_up(double x)
{
    return x * (1 + copysign(DBL_EPSILON, x));
}

static inline struct lyap_interval lyap_interval_point(double x)
{
    return (struct lyap_interval){x, x};
}

static inline bool lyap_interval_is_finite(struct lyap_interval a)
{
    return isfinite(a.hi - a.lo);
}

static inline double lyap_interval_middle(struct lyap_interval a)
{
    return 0.5 * a.lo + 0.5 * a.hi;
}

/* No less than the distance from the middle to either end. */
static inline double lyap_interval_radius(struct lyap_interval a)
{
    double middle = lyap_interval_middle(a);
    return lyap_round_up(lyap_max(a.hi - middle, middle - a.lo));
}

static inline double lyap_interval_magnitude(struct lyap_interval a)
{
    return lyap_max(-a.lo, a.hi);
}

static inline struct lyap_interval lyap_interval_hull(struct lyap_interval a,
                                                      struct lyap_interval b)
{
    return (struct lyap_interval){lyap_min(a.lo, b.lo), lyap_max(a.hi, b.hi)};
}

/* Of two enclosures of one value. A NaN in `a` gives way to `b`. */
static inline struct lyap_interval lyap_interval_meet(struct lyap_interval a,
                                                      struct lyap_interval b)
{
    return (struct lyap_interval){lyap_max(a.lo, b.lo), lyap_min(a.hi, b.hi)};
}

static inline struct lyap_interval lyap_interval_neg(struct lyap_interval a)
{
    return (struct lyap_interval){-a.hi, -a.lo};
}

static inline struct lyap_interval lyap_interval_add(struct lyap_interval a, struct lyap_interval b)
{
    return (struct lyap_interval){lyap_round_down(a.lo + b.lo), lyap_round_up(a.hi + b.hi)};
}

static inline struct lyap_interval lyap_interval_sub(struct lyap_interval a, struct lyap_interval b)
{
    return lyap_interval_add(a, lyap_interval_neg(b));
}

static inline struct lyap_interval lyap_interval_widen(struct lyap_interval a, double radius)
{
    return lyap_interval_add(a, (struct lyap_interval){-radius, radius});
}

/* The factor is finite. An end that is exactly zero stays so. */
static inline struct lyap_interval lyap_interval_scale(struct lyap_interval a, double factor)
{
    if (factor == 0)
        return lyap_interval_point(0);
    if (factor < 0)
        a = lyap_interval_neg(a);
    return (struct lyap_interval){
        lyap_round_down(a.lo * fabs(factor)) - (a.lo != 0 ? LYAP_UNDERFLOW : 0),
        lyap_round_up(a.hi * fabs(factor)) + (a.hi != 0 ? LYAP_UNDERFLOW : 0)};
}

static inline struct lyap_interval lyap_interval_mul(struct lyap_interval a, struct lyap_interval b)
{
    if (!lyap_interval_is_finite(a) || !lyap_interval_is_finite(b))
        return LYAP_WHOLE_LINE;
    return lyap_interval_hull(lyap_interval_scale(a, b.lo), lyap_interval_scale(a, b.hi));
}

struct lyap_interval lyap_interval_square(struct lyap_interval a);
struct lyap_interval lyap_interval_reciprocal(struct lyap_interval a);
struct lyap_interval lyap_interval_abs(struct lyap_interval a);

/* These trust the C library to within 8 units in the last place. */
/* `least` and `most` bound the function everywhere. */
struct lyap_interval lyap_interval_monotone(double (*function)(double), struct lyap_interval a,
                                            double least, double most);
struct lyap_interval lyap_interval_sqrt(struct lyap_interval a);
/* For a base that is not negative. */
struct lyap_interval lyap_interval_pow(struct lyap_interval a, double exponent);
struct lyap_interval lyap_interval_sin(struct lyap_interval a);
struct lyap_interval lyap_interval_cos(struct lyap_interval a);
struct lyap_interval lyap_interval_tan(struct lyap_interval a);

#endif
