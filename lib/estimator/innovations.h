/* What one sensor's innovations (reading less prediction) tell of its noise and of the model. */
#ifndef LYAP_ESTIMATOR_INNOVATIONS_H
#define LYAP_ESTIMATOR_INNOVATIONS_H

#include <math.h>
#include <stdbool.h>
#include <stdint.h>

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

/* `whole` is the innovation before the frame's other readings have corrected the prediction. */
void lyap_innovations_learn(struct lyap_innovations *sensor, double innovation, double whole);
/* For a reading that says only that the value is within `width` of zero, as was predicted. */
void lyap_innovations_learn_quiet(struct lyap_innovations *sensor, double width);

/* Upper bounds on the variance of its noise and of its innovations. */
static inline double lyap_innovations_noise(const struct lyap_innovations *sensor)
{
    return sensor->samples ? sensor->caution * sensor->roughness : INFINITY;
}

static inline double lyap_innovations_power(const struct lyap_innovations *sensor)
{
    return sensor->samples ? sensor->caution * sensor->power : INFINITY;
}

/* The variance of the declared noise that does not show from sample to sample, and may be coloured.
 */
double lyap_innovations_coloured(const struct lyap_innovations *sensor, double declared);

struct lyap_moments {
    double mean, variance;
};

/* Of a normal variable with mean 0, given that it lies between low and high. */
struct lyap_moments lyap_truncated_normal(double variance, double low, double high);

#endif
