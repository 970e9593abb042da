/* What one sensor's innovations (reading less prediction) tell of its noise and of the model. */
#ifndef LYAP_ESTIMATOR_INNOVATIONS_H
#define LYAP_ESTIMATOR_INNOVATIONS_H

#include "base/number.h"

#include <stdbool.h>
#include <stdint.h>

#define LYAP_NOISE_WINDOW 100U
/* One sample of this many sigmas raises the estimate at once: noise may come on suddenly. */
#define LYAP_SUDDEN_NOISE 4.0
/* White noise may by chance show as little as one part in so many of its variance. */
#define LYAP_WHITE_DOUBT 2.0
/* In samples. Noise that is slower than this cannot be told from motion, and counts as bias. */
#define LYAP_LONGEST_COLOUR 50.0

/* All zeros is a sensor that has not been heard. */
struct lyap_innovations {
    int64_t heard; /* when its last sample arrived, in periods */
    bool ever_heard;
    unsigned samples;
    double caution;   /* turns a mean square of so few samples into an upper bound */
    double last;      /* innovation */
    double power;     /* mean square: noise and all that the model misses */
    double roughness; /* half the mean square of differences: noise, without a steady error */
    double bias;      /* recent mean */
    double biased;    /* for how many samples that has been beyond chance */
    double missed;    /* the part of the bias that is beyond chance */
    double scatter;   /* as `excess`, but of differences, which a model's errors hardly reach */
    double excess;    /* mean square, over what the declared noise explains */
};

/* `caution` for each number of samples. Constant once the program has started. */
extern double lyap_cautions[LYAP_NOISE_WINDOW + 1];

static inline double lyap_blend_square(double mean, double sample, double share)
{
    return lyap_max(mean + share * (sample - mean),
                    sample / (LYAP_SUDDEN_NOISE * LYAP_SUDDEN_NOISE));
}

static inline void lyap_innovations_add(struct lyap_innovations *sensor, double power,
                                        double roughness)
{
    double share = 1.0 / LYAP_NOISE_WINDOW;
    if (sensor->samples < LYAP_NOISE_WINDOW) {
        sensor->caution = lyap_cautions[++sensor->samples];
        share = 1.0 / sensor->samples;
    }
    sensor->power = lyap_blend_square(sensor->power, power, share);
    sensor->roughness = lyap_blend_square(sensor->roughness, roughness, share);
}

/* `whole` is the innovation before the frame's other readings have corrected the prediction. */
static inline void lyap_innovations_learn(struct lyap_innovations *sensor, double innovation,
                                          double whole)
{
    lyap_innovations_add(sensor, lyap_square(whole), lyap_square(innovation - sensor->last) / 2);
    sensor->last = innovation;
}

/* For a reading that says only that the value is within `width` of zero, as was predicted. */
static inline void lyap_innovations_learn_quiet(struct lyap_innovations *sensor, double width)
{
    double most = width * width / 3;
    lyap_innovations_add(sensor, sensor->samples ? lyap_min(sensor->power, most) : most,
                         sensor->samples ? lyap_min(sensor->roughness, most) : most);
    sensor->last = 0;
}

/* Upper bounds on the variance of its noise and of its innovations. */
static inline double lyap_innovations_noise(const struct lyap_innovations *sensor)
{
    return sensor->samples ? sensor->caution * sensor->roughness : INFINITY;
}

static inline double lyap_innovations_power(const struct lyap_innovations *sensor)
{
    return sensor->samples ? sensor->caution * sensor->power : INFINITY;
}

/*
 * The variance of the declared noise that does not show from sample to sample, and may be coloured.
 */
static inline double lyap_innovations_coloured(const struct lyap_innovations *sensor,
                                               double declared)
{
    return lyap_clamp(declared * declared - LYAP_WHITE_DOUBT * sensor->roughness, 0,
                      LYAP_LONGEST_COLOUR * sensor->roughness);
}

struct lyap_moments {
    double mean, variance;
};

/* Of a normal variable with mean 0, given that it lies between low and high. */
struct lyap_moments lyap_truncated_normal(double variance, double low, double high);

#endif
