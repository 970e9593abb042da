#include "math/interval.h"

/* Twice the trusted error, for the functions that take two calls. */
#define LIBRARY_ERROR (16 * DBL_EPSILON)
/* How near to a turning point counts as reaching it, in periods, and up to what angle. */
#define PERIOD_SLACK 1e-9
#define LARGEST_ANGLE 1e6

static const struct lyap_interval unit = {-1, 1};
static const struct lyap_interval not_negative = {0, INFINITY};

/* The exact values lie between two results of the C library, in either order. */
static struct lyap_interval between(double first, double second)
{
    if (!isfinite(first) || !isfinite(second))
        return LYAP_WHOLE_LINE;
    double lo = lyap_min(first, second), hi = lyap_max(first, second);
    return (struct lyap_interval){lo - fabs(lo) * LIBRARY_ERROR - LYAP_UNDERFLOW,
                                  hi + fabs(hi) * LIBRARY_ERROR + LYAP_UNDERFLOW};
}

/* Keeps the whole line, which may stand for "undefined". */
static struct lyap_interval within(struct lyap_interval a, struct lyap_interval range)
{
    return lyap_interval_is_finite(a) ? lyap_interval_meet(a, range) : LYAP_WHOLE_LINE;
}

struct lyap_interval lyap_interval_monotone(double (*function)(double), struct lyap_interval a,
                                            double least, double most)
{
    return within(between(function(a.lo), function(a.hi)), (struct lyap_interval){least, most});
}

struct lyap_interval lyap_interval_abs(struct lyap_interval a)
{
    return (struct lyap_interval){lyap_max(lyap_max(a.lo, -a.hi), 0), lyap_interval_magnitude(a)};
}

struct lyap_interval lyap_interval_square(struct lyap_interval a)
{
    a = lyap_interval_abs(a);
    return within(lyap_interval_mul(a, a), not_negative);
}

struct lyap_interval lyap_interval_reciprocal(struct lyap_interval a)
{
    return a.lo > 0 || a.hi < 0 ? between(1 / a.lo, 1 / a.hi) : LYAP_WHOLE_LINE;
}

struct lyap_interval lyap_interval_sqrt(struct lyap_interval a)
{
    return lyap_interval_monotone(sqrt, a, 0, INFINITY);
}

struct lyap_interval lyap_interval_pow(struct lyap_interval a, double exponent)
{
    if (!(a.lo >= 0))
        return LYAP_WHOLE_LINE;
    return within(between(pow(a.lo, exponent), pow(a.hi, exponent)), not_negative);
}

/* Whether `a` may hold phase + k period for some whole k. */
static bool may_reach(struct lyap_interval a, double phase, double period)
{
    if (!(lyap_interval_magnitude(a) < LARGEST_ANGLE))
        return true;
    return ceil((a.lo - phase) / period - PERIOD_SLACK) <= (a.hi - phase) / period + PERIOD_SLACK;
}

static struct lyap_interval wave(double (*function)(double), struct lyap_interval a, double crest)
{
    struct lyap_interval result = lyap_interval_meet(between(function(a.lo), function(a.hi)), unit);
    if (may_reach(a, crest, 2 * M_PI))
        result.hi = 1;
    if (may_reach(a, crest + M_PI, 2 * M_PI))
        result.lo = -1;
    return result;
}

struct lyap_interval lyap_interval_sin(struct lyap_interval a)
{
    return wave(sin, a, M_PI_2);
}

struct lyap_interval lyap_interval_cos(struct lyap_interval a)
{
    return wave(cos, a, 0);
}

struct lyap_interval lyap_interval_tan(struct lyap_interval a)
{
    return may_reach(a, M_PI_2, M_PI) ? LYAP_WHOLE_LINE : between(tan(a.lo), tan(a.hi));
}
