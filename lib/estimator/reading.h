/* One reading: what it says of the output's error, of its sensor's noise, and of the model. */
#ifndef LYAP_ESTIMATOR_READING_H
#define LYAP_ESTIMATOR_READING_H

#include "estimator/memory.h"

/* The share of each innovation in the bias, and the variance that 4 sigmas of noise give that. */
#define LYAP_BIAS_SHARE 0.1
#define LYAP_BIAS_CHANCE (16 * LYAP_BIAS_SHARE / (2 - LYAP_BIAS_SHARE))
/* Coloured noise hardly averages out, so two of its sigmas are chance as well. */
#define LYAP_COLOURED_CHANCE 4.0
/* The share of each innovation in the excess, and the most that one may count for. */
#define LYAP_EXCESS_SHARE 0.02
#define LYAP_EXCESS_CAP 50.0

/* What a reading says of the output's error: that, with the noise, it lies from low to high. */
struct lyap_reading {
    double innovation, low, high;
    double outside; /* the least of those in size */
    bool is_rounded;
    double shift; /* of the prediction, by the frame's other readings */
    bool in_deadband;
    double ceiling, usual; /* variances of the noise: the greatest, and with the usual jitter */
};

/* As if the sensor neither rounded nor wrapped. */
static inline struct lyap_reading lyap_read_plain(const struct lyap_kalman *kalman, size_t o,
                                                  double y, double expected, double shift,
                                                  double pace)
{
    double innovation = y - expected - shift, jitter = LYAP_JITTER * pace;
    double own = lyap_max(lyap_square(kalman->plant->output[o].noise), kalman->least_noise[o]);
    return (struct lyap_reading){
        .innovation = innovation,
        .low = innovation,
        .high = innovation,
        .outside = innovation,
        .shift = shift,
        .ceiling = own + lyap_square(jitter),
        .usual = own + lyap_square(kalman->exact ? jitter : LYAP_USUAL_JITTER * jitter)};
}

static inline struct lyap_reading lyap_read_output(const struct lyap_kalman *kalman, size_t o,
                                                   double y, double expected, double shift,
                                                   double pace)
{
    const struct lyap_output *output = &kalman->plant->output[o];
    struct lyap_reading reading = lyap_read_plain(kalman, o, y, expected, shift, pace);
    if (output->wrap > 0)
        reading.innovation = remainder(reading.innovation, output->wrap);
    reading.in_deadband = y == 0 && output->deadband > output->resolution / 2;
    double width = reading.in_deadband ? output->deadband : output->resolution / 2;
    reading.low = reading.innovation - width;
    reading.high = reading.innovation + width;
    reading.outside = lyap_clamp(0, reading.low, reading.high);
    reading.is_rounded = reading.low != reading.high;
    return reading;
}

static inline void lyap_widen_reading(struct lyap_reading *reading, double variance)
{
    reading->ceiling += variance;
    reading->usual += variance;
}

static inline bool lyap_is_in_gate(const struct lyap_reading *reading, double prior)
{
    return lyap_square(reading->outside) <=
           LYAP_GATE_SIGMAS * LYAP_GATE_SIGMAS * (prior + reading->ceiling);
}

/* What the sample does to an error whose variance, with the noise's, is `total`. */
struct lyap_gain {
    double mean;     /* times the covariance with the output: the correction */
    double variance; /* times its square: the variance removed */
    double left;     /* the share of `total` that remains unknown */
};

static inline struct lyap_gain lyap_weigh_reading(const struct lyap_reading *reading, double total)
{
    double inverse = 1 / total;
    if (!reading->is_rounded)
        return (struct lyap_gain){reading->innovation * inverse, inverse, 0};
    struct lyap_moments given = lyap_truncated_normal(total, reading->low, reading->high);
    double left = given.variance * inverse;
    /* A dead-band that keeps agreeing is no fresh sign that the truth is nearer to its middle. */
    if (reading->in_deadband && reading->low < 0 && reading->high > 0)
        given.mean = 0;
    return (struct lyap_gain){given.mean * inverse, (1 - left) * inverse, left};
}

/* The variance to add to a prediction's, so that it follows the sensor where the model does not. */
struct lyap_inflation {
    double jump; /* of the output alone */
    double bias; /* of all the states that err with it */
};

static inline void lyap_follow_misfit(double *mean, double surprise)
{
    *mean += LYAP_EXCESS_SHARE * (lyap_min(surprise, LYAP_EXCESS_CAP) - *mean);
}

/* Learns from a reading and sets its noise. */
static inline struct lyap_inflation lyap_assess_reading(struct lyap_estimator *estimator, size_t o,
                                                        const struct lyap_reading *reading,
                                                        double prior, double patience,
                                                        double *noise)
{
    const struct lyap_kalman *kalman = estimator->kalman;
    const struct lyap_output *output = &kalman->plant->output[o];
    struct lyap_innovations *sensor = &estimator->sensor[o];
    double outside = reading->outside;
    double inverse = 1 / (prior + reading->ceiling), surprise = outside * outside * inverse;
    bool jumped = surprise > LYAP_GATE_SIGMAS * LYAP_GATE_SIGMAS;
    double innovation = reading->in_deadband ? outside : reading->innovation;
    double change = innovation - sensor->last;
    if (reading->is_rounded)
        change = lyap_max(fabs(change) - (reading->high - reading->low), 0);
    lyap_follow_misfit(&sensor->excess, surprise);
    lyap_follow_misfit(&sensor->scatter, kalman->exact ? surprise : change * change / 2 * inverse);
    if (reading->in_deadband && outside == 0)
        lyap_innovations_learn_quiet(sensor, output->deadband);
    else if (sensor->ever_heard)
        lyap_innovations_learn(sensor, innovation, innovation + reading->shift);
    *noise = lyap_clamp(lyap_innovations_noise(sensor), kalman->least_noise[o], reading->usual);

    sensor->bias = jumped ? 0 : sensor->bias + LYAP_BIAS_SHARE * (outside - sensor->bias);
    double beyond =
        lyap_square(sensor->bias) - lyap_square(output->bias) - LYAP_BIAS_CHANCE * (prior + *noise);
    if (!kalman->exact)
        beyond -= LYAP_COLOURED_CHANCE * lyap_innovations_coloured(sensor, output->noise);
    sensor->missed = beyond > 0 ? sqrt(beyond) : 0;
    if (jumped)
        return (struct lyap_inflation){.jump = outside * outside};
    sensor->biased = beyond > 0 ? lyap_min(sensor->biased + 1, patience) : 0;
    if (sensor->biased < patience)
        return (struct lyap_inflation){0};
    estimator->biased |= output->variable < (long)kalman->plant->states;
    return (struct lyap_inflation){.bias = LYAP_BIAS_SHARE * beyond};
}

#endif
