#include "estimator/innovations.h"

#include "base/number.h"

/* Beyond this many sigmas the error function has no digits left. */
#define FAR 6.0

double lyap_cautions[LYAP_NOISE_WINDOW + 1];

/* A fit to n over the one-in-a-million quantile of chi-square with n degrees of freedom. */
__attribute__((constructor)) static void tabulate_cautions(void)
{
    for (unsigned samples = 1; samples <= LYAP_NOISE_WINDOW; samples++) {
        double root = sqrt(samples);
        lyap_cautions[samples] = exp(7.6 / root + 23 / (root * root * root));
    }
}

struct lyap_moments lyap_truncated_normal(double variance, double low, double high)
{
    double sigma = sqrt(variance);
    double side = low + high < 0 ? -1 : 1;
    double near = (side > 0 ? low : -high) / sigma, far = (side > 0 ? high : -low) / sigma;
    double uniform = lyap_square(high - low) / 12;

    if (near < -FAR)
        return (struct lyap_moments){0, variance};
    if (far - near < 0.01)
        return (struct lyap_moments){(low + high) / 2, uniform};
    if (near > FAR) {
        double depth = lyap_min(1 / near, (far - near) / 2);
        return (struct lyap_moments){side * sigma * (near + depth),
                                     lyap_min(variance * depth * depth, uniform)};
    }
    double mass = (erfc(near * M_SQRT1_2) - erfc(far * M_SQRT1_2)) * sqrt(M_PI_2);
    double at_near = exp(-near * near / 2) / mass, at_far = exp(-far * far / 2) / mass;
    double mean = at_near - at_far;
    double spread = 1 + near * at_near - far * at_far - mean * mean;
    return (struct lyap_moments){side * sigma * mean, variance * lyap_clamp(spread, 0, 1)};
}
