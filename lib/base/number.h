/* Scalar helpers that inline, as fmin and fmax do not. Test for NaN before using them. */
#ifndef LYAP_BASE_NUMBER_H
#define LYAP_BASE_NUMBER_H

#include <math.h>

static inline double lyap_square(double x)
{
    return x * x;
}

static inline double lyap_sign(double x)
{
    return (x > 0) - (x < 0);
}

static inline double lyap_min(double a, double b)
{
    return a < b ? a : b;
}

static inline double lyap_max(double a, double b)
{
    return a > b ? a : b;
}

static inline double lyap_clamp(double x, double low, double high)
{
    return lyap_min(lyap_max(x, low), high);
}

#endif
