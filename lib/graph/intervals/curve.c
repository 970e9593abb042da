#include "graph/intervals/curve.h"

#include <stdlib.h>

#define RAMP_ROUNDING (32 * DBL_EPSILON)

typedef struct lyap_interval interval;
typedef struct lyap_curve_bounds bounds;

static const interval zero = {0, 0}, one = {1, 1};

static interval monotone(double (*function)(double), interval x)
{
    return lyap_interval_monotone(function, x, -INFINITY, INFINITY);
}

static interval positive_part(interval x)
{
    return (interval){lyap_max(x.lo, 0), lyap_max(x.hi, 0)};
}

static double sigmoid(double x)
{
    return 1 / (1 + exp(-x));
}

static double softplus(double x)
{
    return lyap_max(x, 0) + log1p(exp(-fabs(x)));
}

static bounds staircase(double first, double last)
{
    interval derivative = first == last ? zero : LYAP_WHOLE_LINE;
    return (bounds){{first, last}, derivative, derivative};
}

/* Zero at the origin, with slope 1 to its right. */
static bounds kink(interval x, interval value, double left_derivative)
{
    interval derivative = {x.lo < 0 ? left_derivative : 1,
                           x.hi > 0 || x.lo == 0 ? 1 : left_derivative};
    return (bounds){value, derivative, derivative.lo == derivative.hi ? zero : LYAP_WHOLE_LINE};
}

/* Each derivative of a power is the one before it, over x, times a falling exponent. */
static bounds power(interval x, interval value, double exponent)
{
    interval inverse = lyap_interval_reciprocal(x);
    interval derivative = lyap_interval_scale(lyap_interval_mul(value, inverse), exponent);
    interval less = lyap_interval_sub(lyap_interval_point(exponent), one);
    return (bounds){value, derivative,
                    lyap_interval_mul(lyap_interval_mul(derivative, inverse), less)};
}

/* For a function whose slope is 1 + factor value^2. */
static bounds tangent(interval value, double factor)
{
    interval derivative =
        lyap_interval_add(one, lyap_interval_scale(lyap_interval_square(value), factor));
    return (bounds){value, derivative,
                    lyap_interval_scale(lyap_interval_mul(value, derivative), 2 * factor)};
}

static bounds arcsine(interval x, interval value, double direction)
{
    interval root = lyap_interval_sqrt(lyap_interval_sub(one, lyap_interval_square(x)));
    interval derivative = lyap_interval_scale(lyap_interval_reciprocal(root), direction);
    return (bounds){
        value, derivative,
        lyap_interval_mul(lyap_interval_mul(x, derivative), lyap_interval_square(derivative))};
}

static bounds arctangent(interval x)
{
    interval derivative = lyap_interval_reciprocal(lyap_interval_add(one, lyap_interval_square(x)));
    return (bounds){
        monotone(atan, x), derivative,
        lyap_interval_scale(lyap_interval_mul(x, lyap_interval_square(derivative)), -2)};
}

/* s (1 - s) is written as 1/4 - (s - 1/2)^2, where s stands once. */
static bounds logistic(interval x)
{
    interval value = lyap_interval_monotone(sigmoid, x, 0, 1);
    interval offset = lyap_interval_sub(value, lyap_interval_point(0.5));
    interval derivative =
        lyap_interval_sub(lyap_interval_point(0.25), lyap_interval_square(offset));
    return (bounds){value, derivative,
                    lyap_interval_scale(lyap_interval_mul(derivative, offset), -2)};
}

/* The ramp x^3 / (1 + x)^2, and its first three derivatives, for x >= 0. */
static double ramp_derivative(int order, double x)
{
    double rest = 1 / (1 + x), t = x * rest, cube = rest * rest * rest;
    return order == 0   ? x * t * t
           : order == 1 ? t * t * (1 + 2 * rest)
           : order == 2 ? 6 * t * cube
                        : 6 * cube * rest * (1 - 4 * t);
}

/* Over the positive part of x. Each is monotone on either side of `turn`. */
static interval ramp_range(int order, interval x, double turn)
{
    if (!lyap_interval_is_finite(x))
        return LYAP_WHOLE_LINE;
    x = positive_part(x);
    double first = ramp_derivative(order, x.lo), last = ramp_derivative(order, x.hi);
    interval range = {lyap_min(first, last), lyap_max(first, last)};
    if (x.lo < turn && turn < x.hi)
        range = lyap_interval_hull(range, lyap_interval_point(ramp_derivative(order, turn)));
    double size = order == 3 ? 6 : lyap_interval_magnitude(range);
    return lyap_interval_widen(range, RAMP_ROUNDING * size + LYAP_UNDERFLOW);
}

static interval ramp(interval x)
{
    return x.hi <= 0 ? zero : ramp_range(0, x, 0);
}

/* Its second derivative jumps at 0, so it is enclosed on both sides. */
static bounds ramp_slope(interval x)
{
    if (x.hi <= 0)
        return (bounds){zero, zero, zero};
    interval third = ramp_range(3, x, 2.0 / 3);
    return (bounds){ramp_range(1, x, 0), ramp_range(2, x, 1.0 / 3),
                    x.lo < 0 ? lyap_interval_hull(third, zero) : third};
}

static bounds wave(interval value, interval derivative)
{
    return (bounds){value, derivative, lyap_interval_neg(value)};
}

static bounds exponential(interval value)
{
    return (bounds){value, value, value};
}

static bounds integral(interval value, bounds integrand)
{
    return (bounds){value, integrand.value, integrand.derivative};
}

/* For the operations that a tape holds as sums and products alone. */
static bounds no_curve(void)
{
    abort();
}

#define ENCLOSURE(name, function, operands, simd, value, adjoint, lanes, tape, enclosure)          \
    case LYAP_OP_##name:                                                                           \
        return enclosure;

struct lyap_curve_bounds lyap_curve_enclose(struct lyap_curve curve, struct lyap_interval x)
{
    const double exponent = curve.exponent;
    switch (curve.op) {
        LYAP_ELEMENTWISE_OPERATIONS(ENCLOSURE) /* NOLINT(bugprone-branch-clone) */
    default:
        return no_curve();
    }
}
