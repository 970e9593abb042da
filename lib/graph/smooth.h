/*
 * The exponential family without branches or calls, so that loops over them vectorise. Each is
 * within a few units in the last place, passes NaN on, and gives the same bits on every target.
 */
#ifndef LYAP_GRAPH_SMOOTH_H
#define LYAP_GRAPH_SMOOTH_H

#include <math.h>
#include <stdint.h>
#include <string.h>

#define LYAP_INLINE static inline __attribute__((always_inline))

/* Adding this rounds a small number to a whole one, and leaves it in the low bits. */
#define LYAP_ROUNDER 0x1.8p52

LYAP_INLINE double lyap_two_to(double whole)
{
    double biased = whole + (LYAP_ROUNDER + 1023), power;
    uint64_t bits;
    memcpy(&bits, &biased, sizeof bits);
    bits <<= 52;
    memcpy(&power, &bits, sizeof power);
    return power;
}

/* Splits x into whole ln 2 + r, and returns exp(r) - 1 by its series. */
LYAP_INLINE double lyap_exp_split(double x, double *whole)
{
    const double ln2_high = 0x1.62e42feep-1, ln2_low = 0x1.a39ef35793c76p-33;
    *whole = (x * M_LOG2E + LYAP_ROUNDER) - LYAP_ROUNDER;
    double r = (x - *whole * ln2_high) - *whole * ln2_low;
    double r2 = r * r, r4 = r2 * r2;
    double low = (1. / 2 + r * (1. / 6)) + r2 * (1. / 24 + r * (1. / 120));
    double middle = (1. / 720 + r * (1. / 5040)) + r2 * (1. / 40320 + r * (1. / 362880));
    double high =
        (1. / 3628800 + r * (1. / 39916800)) + r2 * (1. / 479001600 + r * (1. / 6227020800));
    return r + r2 * (low + r4 * (middle + r4 * high));
}

LYAP_INLINE double lyap_smooth_exp(double x)
{
    x = x > 710 ? 710 : x;
    x = x < -746 ? -746 : x;
    double whole, fraction = lyap_exp_split(x, &whole);
    /* Two factors, since one power of two cannot reach overflow or the subnormal numbers. */
    double half = (0.5 * whole + LYAP_ROUNDER) - LYAP_ROUNDER;
    return (1 + fraction) * lyap_two_to(half) * lyap_two_to(whole - half);
}

LYAP_INLINE double lyap_smooth_tanh(double x)
{
    double twice = 2 * fabs(x);
    twice = twice > 40 ? 40 : twice;
    double whole, fraction = lyap_exp_split(twice, &whole), power = lyap_two_to(whole);
    double less_one = power * fraction + (power - 1);
    return copysign(less_one / (less_one + 2), x);
}

LYAP_INLINE double lyap_smooth_sigmoid(double x)
{
    return 1 / (1 + lyap_smooth_exp(-x));
}

/* max(x, 0) + log(1 + t), with t = exp(-|x|) and the logarithm as 2 atanh(t / (2 + t)). */
LYAP_INLINE double lyap_smooth_softplus(double x)
{
    double t = lyap_smooth_exp(-fabs(x)), s = t / (2 + t), s2 = s * s, series = 0;
#pragma GCC unroll 17
    for (int odd = 33; odd > 0; odd -= 2)
        series = series * s2 + 2. / odd;
    return (x > 0 ? x : 0) + s * series;
}

#endif
