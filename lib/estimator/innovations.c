#include "estimator/innovations.h"

#include "base/number.h"

#define WINDOW 100U
/* One sample of this many sigmas raises the estimate at once: noise may come on suddenly. */
#define SURPRISE 4.0
/* White noise may by chance show as little as one part in so many of its variance. */
#define WHITE_DOUBT 2.0
/* In samples. Noise that is slower than this cannot be told from motion, and counts as bias. */
#define LONGEST_COLOUR 50.0
/* Beyond this many sigmas the error function has no digits left. */
#define FAR 6.0

static double blend(double mean, double sample, double share)
{
    return lyap_max(mean + share * (sample - mean), sample / (SURPRISE * SURPRISE));
}

static inline void learn(struct lyap_innovations *sensor, double power, double roughness)
{
    if (sensor->samples < WINDOW) {
        /* A fit to n over the one-in-a-million quantile of chi-square with n degrees of freedom. */
        double root = sqrt(++sensor->samples);
        sensor->caution = exp(7.6 / root + 23 / (root * root * root));
    }
    double share = sensor->samples < WINDOW ? 1.0 / sensor->samples : 1.0 / WINDOW;
    sensor->power = blend(sensor->power, power, share);
    sensor->roughness = blend(sensor->roughness, roughness, share);
}

void lyap_innovations_learn(struct lyap_innovations *sensor, double innovation, double whole)
{
    learn(sensor, lyap_square(whole), lyap_square(innovation - sensor->last) / 2);
    sensor->last = innovation;
}

void lyap_innovations_learn_quiet(struct lyap_innovations *sensor, double width)
{
    double most = width * width / 3;
    learn(sensor, sensor->samples ? lyap_min(sensor->power, most) : most,
          sensor->samples ? lyap_min(sensor->roughness, most) : most);
    sensor->last = 0;
}

double lyap_innovations_coloured(const struct lyap_innovations *sensor, double declared)
{
    return lyap_clamp(declared * declared - WHITE_DOUBT * sensor->roughness, 0,
                      LONGEST_COLOUR * sensor->roughness);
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
