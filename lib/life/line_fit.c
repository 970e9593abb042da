#include "life/line_fit.h"

#include "base/number.h"

#define LEAST_POINTS 4

static double mean_of(size_t count, const double *values)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += values[i];
    return sum / (double)count;
}

struct lyap_line_fit lyap_line_fit(size_t count, const double *x, const double *y, double drift,
                                   struct lyap_gaussian prior)
{
    if (count < LEAST_POINTS)
        return (struct lyap_line_fit){.slope = prior};
    double n = (double)count, x_mean = mean_of(count, x), y_mean = mean_of(count, y);
    double xx = 0, xy = 0, squares = 0, lagged = 0, previous = 0;
    for (size_t i = 0; i < count; i++) {
        xx += lyap_square(x[i] - x_mean);
        xy += (x[i] - x_mean) * (y[i] - y_mean);
    }
    double slope = xx > 0 ? xy / xx : 0;
    for (size_t i = 0; i < count; i++) {
        double residual = y[i] - y_mean - slope * (x[i] - x_mean);
        squares += residual * residual;
        lagged += residual * previous;
        previous = residual;
    }
    if (!isfinite(squares))
        return (struct lyap_line_fit){.slope = prior};
    /* Under first-order autocorrelation, so many points are worth one. */
    double correlation = squares > 0 ? lyap_max(lagged / squares, 0) : 0;
    double redundancy = lyap_min((1 + correlation) / (1 - correlation), n);
    double noise = redundancy * squares / (n - 2);
    struct lyap_line_fit fit = {prior, sqrt(squares / (n - 2)), sqrt(noise / n)};
    /* Evenly spread points have xx = n width^2 / 12. */
    double variance = (noise + drift * drift * n / 12) / xx;
    if (!isfinite(variance))
        return fit;
    double gain = lyap_square(prior.sigma) / (lyap_square(prior.sigma) + variance);
    fit.slope =
        (struct lyap_gaussian){prior.mean + gain * (slope - prior.mean), sqrt(gain * variance)};
    return fit;
}
