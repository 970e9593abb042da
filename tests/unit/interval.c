/* Intervals and curves hold values that are computed in long double. */
#include "suites.h"

#include "base/memory.h"
#include "base/random.h"
#include "graph/intervals/curve.h"

#define TRIALS 4000

static const enum lyap_op curves[] = {
    LYAP_OP_ABS,  LYAP_OP_MAX,  LYAP_OP_SIGN,    LYAP_OP_STEP,     LYAP_OP_FLOOR,
    LYAP_OP_DIV,  LYAP_OP_SQRT, LYAP_OP_POW,     LYAP_OP_EXP,      LYAP_OP_LOG,
    LYAP_OP_SIN,  LYAP_OP_COS,  LYAP_OP_TAN,     LYAP_OP_TANH,     LYAP_OP_ASIN,
    LYAP_OP_ACOS, LYAP_OP_ATAN, LYAP_OP_SIGMOID, LYAP_OP_SOFTPLUS,
};

static long double precise(struct lyap_curve curve, long double x)
{
    static long double (*const function[LYAP_OPS])(long double) = {
        [LYAP_OP_ABS] = fabsl,  [LYAP_OP_FLOOR] = floorl, [LYAP_OP_SQRT] = sqrtl,
        [LYAP_OP_EXP] = expl,   [LYAP_OP_LOG] = logl,     [LYAP_OP_SIN] = sinl,
        [LYAP_OP_COS] = cosl,   [LYAP_OP_TAN] = tanl,     [LYAP_OP_TANH] = tanhl,
        [LYAP_OP_ASIN] = asinl, [LYAP_OP_ACOS] = acosl,   [LYAP_OP_ATAN] = atanl};
    switch (curve.op) {
    case LYAP_OP_MAX:
        return fmaxl(x, 0);
    case LYAP_OP_SIGN:
        return (x > 0) - (x < 0);
    case LYAP_OP_STEP:
        return x > 0;
    case LYAP_OP_DIV:
        return 1 / x;
    case LYAP_OP_POW:
        return powl(x, curve.exponent);
    case LYAP_OP_SIGMOID:
        return 1 / (1 + expl(-x));
    case LYAP_OP_SOFTPLUS:
        return log1pl(expl(x));
    default:
        return function[curve.op](x);
    }
}

/* Of many sizes and widths, single points and ends at zero among them. */
static struct lyap_interval random_interval(struct lyap_random *random)
{
    double lo = lyap_random_normal(random) * exp(lyap_random_uniform(random, -6, 3));
    double width = exp(lyap_random_uniform(random, -8, 2));
    switch (lyap_random_bits(random) % 8) {
    case 0:
        return (struct lyap_interval){0, width};
    case 1:
        return (struct lyap_interval){-width, 0};
    case 2:
    case 3:
        return lyap_interval_point(lo);
    default:
        return (struct lyap_interval){lo, lo + width};
    }
}

static long double random_member(struct lyap_random *random, struct lyap_interval a)
{
    return lyap_clamp(a.lo + (a.hi - a.lo) * lyap_random_uniform(random, -0.2, 1.2), a.lo, a.hi);
}

/* What is undefined must be given as the whole line. */
static void expect_within(long double value, struct lyap_interval bounds, long double slack)
{
    if (lyap_interval_is_finite(bounds) &&
        !(value >= bounds.lo - slack && value <= bounds.hi + slack))
        ck_abort_msg("%.21Lg is outside [%.17g, %.17g]", value, bounds.lo, bounds.hi);
}

START_TEST(arithmetic_rounds_outward)
{
    struct lyap_random random = lyap_random_seed(1, 0);
    for (int trial = 0; trial < 10 * TRIALS; trial++) {
        struct lyap_interval a = random_interval(&random), b = random_interval(&random);
        long double x = random_member(&random, a), y = random_member(&random, b);
        expect_within(x + y, lyap_interval_add(a, b), 0);
        expect_within(x - y, lyap_interval_sub(a, b), 0);
        expect_within(x * y, lyap_interval_mul(a, b), 0);
        expect_within(x * x, lyap_interval_square(a), 0);
        expect_within(x * b.lo, lyap_interval_scale(a, b.lo), 0);
    }
    struct lyap_interval third = lyap_interval_reciprocal(lyap_interval_point(3));
    ck_assert(third.lo < third.hi && third.hi - third.lo < 1e-14);
    ck_assert(lyap_interval_mul(lyap_interval_point(1e-200), lyap_interval_point(1e-200)).hi > 0);
}
END_TEST

START_TEST(curves_hold_values_and_difference_quotients)
{
    struct lyap_random random = lyap_random_seed(2, (uint64_t)_i);
    int bounded = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        struct lyap_curve curve = {curves[_i], lyap_random_uniform(&random, -2, 3)};
        struct lyap_interval x = random_interval(&random);
        struct lyap_curve_bounds bounds = lyap_curve_enclose(curve, x);
        long double a = random_member(&random, x), b = random_member(&random, x), run = b - a;
        long double at_a = precise(curve, a), at_b = precise(curve, b);
        expect_within(at_a, bounds.value, 0);
        if (run == 0 || !lyap_interval_is_finite(bounds.value))
            continue;
        long double noise = 64 * LDBL_EPSILON * (1 + fabsl(at_a) + fabsl(at_b)) * (1 + fabsl(a));
        expect_within((at_b - at_a) / run, bounds.derivative, noise / fabsl(run));
        expect_within(4 * (at_a - 2 * precise(curve, (a + b) / 2) + at_b) / (run * run),
                      bounds.second_derivative, 4 * noise / (run * run));
        bounded += lyap_interval_is_finite(bounds.second_derivative);
    }
    ck_assert_int_gt(bounded, TRIALS / 10);
}
END_TEST

SUITE(interval)
{
    tcase_add_test(tests, arithmetic_rounds_outward);
    tcase_add_loop_test(tests, curves_hold_values_and_difference_quotients, 0, LYAP_COUNT(curves));
}
