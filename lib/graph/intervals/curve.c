#include "graph/intervals/curve.h"

#include <stdlib.h>

typedef struct lyap_interval interval;
typedef struct lyap_curve_bounds bounds;

static const interval zero = {0, 0}, one = {1, 1};

static double sign(double x)
{
    return (x > 0) - (x < 0);
}

static bounds staircase(double first, double last)
{
    interval slope = first == last ? zero : LYAP_WHOLE_LINE;
    return (bounds){{first, last}, slope, slope};
}

/* Zero at the origin, with slope 1 to its right. */
static bounds kink(interval x, interval value, double left_slope)
{
    interval slope = {x.lo < 0 ? left_slope : 1, x.hi > 0 || x.lo == 0 ? 1 : left_slope};
    return (bounds){value, slope, slope.lo == slope.hi ? zero : LYAP_WHOLE_LINE};
}

/* Each derivative of a power is the one before it, over x, times a falling exponent. */
static bounds power(interval x, interval value, double exponent)
{
    interval inverse = lyap_interval_reciprocal(x);
    interval slope = lyap_interval_scale(lyap_interval_mul(value, inverse), exponent);
    interval less = lyap_interval_sub(lyap_interval_point(exponent), one);
    return (bounds){value, slope, lyap_interval_mul(lyap_interval_mul(slope, inverse), less)};
}

/* For a function whose slope is 1 + factor value^2. */
static bounds tangent(interval value, double factor)
{
    interval slope =
        lyap_interval_add(one, lyap_interval_scale(lyap_interval_square(value), factor));
    return (bounds){value, slope, lyap_interval_scale(lyap_interval_mul(value, slope), 2 * factor)};
}

static bounds arcsine(interval x, interval value, double direction)
{
    interval root = lyap_interval_sqrt(lyap_interval_sub(one, lyap_interval_square(x)));
    interval slope = lyap_interval_scale(lyap_interval_reciprocal(root), direction);
    return (bounds){value, slope,
                    lyap_interval_mul(lyap_interval_mul(x, slope), lyap_interval_square(slope))};
}

static bounds arctangent(interval x)
{
    interval slope = lyap_interval_reciprocal(lyap_interval_add(one, lyap_interval_square(x)));
    return (bounds){lyap_interval_atan(x), slope,
                    lyap_interval_scale(lyap_interval_mul(x, lyap_interval_square(slope)), -2)};
}

/* s (1 - s) is written as 1/4 - (s - 1/2)^2, where s stands once. */
static bounds logistic(interval x)
{
    interval value = lyap_interval_sigmoid(x);
    interval offset = lyap_interval_sub(value, lyap_interval_point(0.5));
    interval slope = lyap_interval_sub(lyap_interval_point(0.25), lyap_interval_square(offset));
    return (bounds){value, slope, lyap_interval_scale(lyap_interval_mul(slope, offset), -2)};
}

static bounds wave(interval value, interval slope)
{
    return (bounds){value, slope, lyap_interval_neg(value)};
}

static bounds exponential(interval value)
{
    return (bounds){value, value, value};
}

static bounds integral(interval value, bounds derivative)
{
    return (bounds){value, derivative.value, derivative.slope};
}

struct lyap_curve_bounds lyap_curve_enclose(struct lyap_curve curve, struct lyap_interval x)
{
    switch (curve.op) {
    case LYAP_OP_ABS:
        return kink(x, lyap_interval_abs(x), -1);
    case LYAP_OP_MAX:
        return kink(x, (interval){lyap_max(x.lo, 0), lyap_max(x.hi, 0)}, 0);
    case LYAP_OP_SIGN:
        return staircase(sign(x.lo), sign(x.hi));
    case LYAP_OP_STEP:
        return staircase(x.lo > 0, x.hi > 0);
    case LYAP_OP_FLOOR:
        return staircase(floor(x.lo), floor(x.hi));
    case LYAP_OP_DIV:
        return power(x, lyap_interval_reciprocal(x), -1);
    case LYAP_OP_SQRT:
        return power(x, lyap_interval_sqrt(x), 0.5);
    case LYAP_OP_POW:
        return power(x, lyap_interval_pow(x, curve.exponent), curve.exponent);
    case LYAP_OP_EXP:
        return exponential(lyap_interval_exp(x));
    case LYAP_OP_LOG:
        return integral(lyap_interval_log(x), power(x, lyap_interval_reciprocal(x), -1));
    case LYAP_OP_SIN:
        return wave(lyap_interval_sin(x), lyap_interval_cos(x));
    case LYAP_OP_COS:
        return wave(lyap_interval_cos(x), lyap_interval_neg(lyap_interval_sin(x)));
    case LYAP_OP_TAN:
        return tangent(lyap_interval_tan(x), 1);
    case LYAP_OP_TANH:
        return tangent(lyap_interval_tanh(x), -1);
    case LYAP_OP_ASIN:
        return arcsine(x, lyap_interval_asin(x), 1);
    case LYAP_OP_ACOS:
        return arcsine(x, lyap_interval_acos(x), -1);
    case LYAP_OP_ATAN:
        return arctangent(x);
    case LYAP_OP_SIGMOID:
        return logistic(x);
    case LYAP_OP_SOFTPLUS:
        return integral(lyap_interval_softplus(x), logistic(x));
    default:
        abort();
    }
}
