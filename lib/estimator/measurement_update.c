#include "estimator/measurement_update.h"

#include "base/number.h"
#include "estimator/confinement.h"
#include "estimator/covariance.h"
#include "estimator/disturbances.h"
#include "estimator/frozen.h"
#include "estimator/model_check.h"
#include "estimator/output.h"
#include "estimator/stall.h"
#include "estimator/time_update.h"
#include "estimator/validation.h"
#include "math/kernels.h"

#include <string.h>

/* A sound machine may miss this share of its model's motion. */
#define MODEL_SHARE 0.5
/* The share of each innovation in the bias, and the variance that 4 sigmas of noise give that. */
#define BIAS_SHARE 0.1
#define BIAS_CHANCE (16 * BIAS_SHARE / (2 - BIAS_SHARE))
/* Coloured noise hardly averages out, so two of its sigmas are chance as well. */
#define COLOURED_CHANCE 4.0
/* Noise gets there too, but does not stay. The diagonal block has most sensors, so the most such
 * chances. */
#define FULL_BIAS_SAMPLES 2
#define DIAGONAL_BIAS_SAMPLES 8
/* The share of each innovation in the excess, and the most that one may count for. */
#define EXCESS_SHARE 0.02
#define EXCESS_CAP 50.0

/* What a reading says of the output's error: that, with the noise, it lies from low to high. */
struct reading {
    double innovation, low, high;
    double shift; /* of the prediction, by the frame's other readings */
    bool in_deadband;
    double ceiling, usual; /* variances of the noise: the greatest, and with the usual jitter */
};

static struct reading read_output(const struct lyap_kalman *kalman, size_t o, double y,
                                  double expected, double shift, double pace)
{
    const struct lyap_output *output = &kalman->plant->output[o];
    struct reading reading = {.innovation = y - expected - shift, .shift = shift};
    if (output->wrap > 0)
        reading.innovation = remainder(reading.innovation, output->wrap);
    reading.in_deadband = y == 0 && output->deadband > output->resolution / 2;
    double width = reading.in_deadband ? output->deadband : output->resolution / 2;
    reading.low = reading.innovation - width;
    reading.high = reading.innovation + width;
    double own = lyap_max(lyap_square(output->noise), kalman->least_noise[o]),
           jitter = LYAP_JITTER * pace;
    reading.ceiling = own + lyap_square(jitter);
    reading.usual = own + lyap_square(kalman->exact ? jitter : LYAP_USUAL_JITTER * jitter);
    return reading;
}

/* What the sample does to an error whose variance, with the noise's, is `total`. */
struct gain {
    double mean;     /* times the covariance with the output: the correction */
    double variance; /* times its square: the variance removed */
    double left;     /* the share of `total` that remains unknown */
};

static struct gain weigh(const struct reading *reading, double total)
{
    double inverse = 1 / total;
    if (reading->low == reading->high)
        return (struct gain){reading->innovation * inverse, inverse, 0};
    struct lyap_moments given = lyap_truncated_normal(total, reading->low, reading->high);
    double left = given.variance * inverse;
    /* A dead-band that keeps agreeing is no fresh sign that the truth is nearer to its middle. */
    if (reading->in_deadband && reading->low < 0 && reading->high > 0)
        given.mean = 0;
    return (struct gain){given.mean * inverse, (1 - left) * inverse, left};
}

/* The variance to add to a prediction's, so that it follows the sensor where the model does not. */
struct inflation {
    double jump; /* of the output alone */
    double bias; /* of all the states that err with it */
};

static void follow_misfit(double *mean, double surprise)
{
    *mean += EXCESS_SHARE * (lyap_min(surprise, EXCESS_CAP) - *mean);
}

/* Learns from a reading and sets its noise. */
static struct inflation assess(struct lyap_estimator *estimator, size_t o,
                               const struct reading *reading, double prior, double patience,
                               double *noise)
{
    const struct lyap_kalman *kalman = estimator->kalman;
    const struct lyap_output *output = &kalman->plant->output[o];
    struct lyap_innovations *sensor = &estimator->sensor[o];
    double outside = lyap_clamp(0, reading->low, reading->high);
    double inverse = 1 / (prior + reading->ceiling), surprise = outside * outside * inverse;
    bool jumped = surprise > LYAP_GATE_SIGMAS * LYAP_GATE_SIGMAS;
    double innovation = reading->in_deadband ? outside : reading->innovation;
    double change = lyap_max(fabs(innovation - sensor->last) - (reading->high - reading->low), 0);
    follow_misfit(&sensor->excess, surprise);
    follow_misfit(&sensor->scatter, kalman->exact ? surprise : change * change / 2 * inverse);
    if (reading->in_deadband && outside == 0)
        lyap_innovations_learn_quiet(sensor, output->deadband);
    else if (sensor->ever_heard)
        lyap_innovations_learn(sensor, innovation, innovation + reading->shift);
    *noise = lyap_clamp(lyap_innovations_noise(sensor), kalman->least_noise[o], reading->usual);

    sensor->bias = jumped ? 0 : sensor->bias + BIAS_SHARE * (outside - sensor->bias);
    double beyond =
        lyap_square(sensor->bias) - lyap_square(output->bias) - BIAS_CHANCE * (prior + *noise);
    if (!kalman->exact)
        beyond -= COLOURED_CHANCE * lyap_innovations_coloured(sensor, output->noise);
    sensor->missed = beyond > 0 ? sqrt(beyond) : 0;
    if (jumped)
        return (struct inflation){.jump = outside * outside};
    sensor->biased = beyond > 0 ? lyap_min(sensor->biased + 1, patience) : 0;
    if (sensor->biased < patience)
        return (struct inflation){0};
    estimator->biased |= output->variable < (long)kalman->plant->states;
    return (struct inflation){.bias = BIAS_SHARE * beyond};
}

/* Variance that a misfit added must not excuse that misfit in the model check. */
static void inflate(struct lyap_estimator *estimator, size_t variable, double variance)
{
    *lyap_filtered_variance(estimator, variable) += variance;
    if (variable < estimator->kalman->plant->states)
        estimator->explained[variable] -= variance;
}

/*
 * Raises an output's variance from `prior` by `added`, and with it that of the states which err
 * with it. Else a speed would stay wrong for as long as its position kept being corrected.
 */
static void fade(struct lyap_estimator *estimator, const double *link, double prior, double added)
{
    const struct lyap_kalman *kalman = estimator->kalman;
    if (!(prior > 0))
        return;
    double factor = added / prior / prior;
    lyap_covariance_widen(estimator, factor, link);
    for (size_t r = 0; r < kalman->full_states; r++)
        estimator->explained[kalman->full[r]] -= factor * link[r] * link[r];
}

/* `link` is the full block's covariance with the output. */
static void update_full(struct lyap_estimator *estimator, const double *link, struct gain gain)
{
    const struct lyap_kalman *kalman = estimator->kalman;
    const bool coasts = lyap_estimator_coasts(estimator);
    lyap_covariance_narrow(estimator, gain.variance, link);
    for (size_t r = 0; r < kalman->full_size; r++)
        if (!coasts || lyap_learns(estimator, r))
            estimator->correction[kalman->full[r]] += gain.mean * link[r];
    for (size_t r = 0; r < kalman->full_states; r++)
        estimator->explained[kalman->full[r]] += gain.variance * link[r] * link[r];
}

static void update_diagonal(struct lyap_estimator *estimator, size_t variable, double slope,
                            double total, struct gain gain)
{
    double variance = estimator->variance[variable], link = variance * slope;
    estimator->correction[variable] += gain.mean * link;
    /* Written so that a much finer sensor leaves its own variance, not a rounding error. */
    double others = lyap_max(total - link * slope, 1e-13 * total);
    estimator->variance[variable] *= (others + link * slope * gain.left) / total;
    if (variable < estimator->kalman->plant->states)
        estimator->explained[variable] += gain.variance * link * link;
}

/*
 * Innovations that grow by `slope` in a period show an error in what has no sensor, such as a
 * speed. Each state or load that could be the cause gets the variance that would explain them.
 */
static void reopen_hidden(struct lyap_estimator *estimator, double slope)
{
    const struct lyap_kalman *kalman = estimator->kalman;
    const struct lyap_plant *plant = kalman->plant;
    for (size_t c = 0; c < kalman->full_size; c++) {
        size_t v = kalman->full[c];
        double most = v < plant->states ? plant->variable[v].spread : 0,
               effect = v < plant->states ? -estimator->gradient[v] : 0;
        if (v >= kalman->first_load && lyap_wander(estimator, v) > 0)
            most = lyap_disturbance_at(kalman, v)->bound;
        if (v - kalman->first_load < plant->inputs && estimator->head->held)
            most = lyap_variable_span(&plant->variable[v]) / 2;
        for (size_t r = 0; r < kalman->full_states; r++)
            effect += estimator->gradient[kalman->full[r]] *
                      estimator->transition[c * kalman->full_states + r];
        if (kalman->sensor[v] < 0 && effect != 0)
            inflate(estimator, v, lyap_square(lyap_min(most, fabs(slope / effect))));
    }
}

/* Decides on a reading that noise does not explain. Rare, so it stays out of the sensors' loop. */
__attribute__((noinline)) static bool admit_surprise(struct lyap_estimator *estimator, size_t o,
                                                     double y, const struct reading *reading,
                                                     double variance)
{
    const struct lyap_health *health = &estimator->health[o];
    double periods = lyap_max((double)(estimator->head->filtered_at - health->used_at), 1);
    double last = estimator->sensor[o].last, innovation = reading->innovation;
    lyap_output_gradient(estimator, o);
    double reach =
        MODEL_SHARE * periods * lyap_output_motion(estimator) + lyap_output_floor(estimator);
    enum lyap_validity validity =
        lyap_validate(estimator, o,
                      (struct lyap_candidate_reading){y, innovation, sqrt(variance),
                                                      reading->high - innovation, reach, last});
    if (validity == LYAP_KNOCKED)
        reopen_hidden(estimator, (innovation - health->dropped[1]) * 1.5 / periods);
    else if (validity == LYAP_VALID && last / innovation > 0.5)
        reopen_hidden(estimator, innovation / periods);
    return validity != LYAP_DROPPED;
}

static bool admit(struct lyap_estimator *estimator, size_t o, double y,
                  const struct reading *reading, double prior)
{
    double outside = lyap_clamp(0, reading->low, reading->high);
    double variance = prior + reading->ceiling;
    return outside * outside <= LYAP_GATE_SIGMAS * LYAP_GATE_SIGMAS * variance ||
           !estimator->sensor[o].ever_heard || admit_surprise(estimator, o, y, reading, variance);
}

/* Both return false if the reading was dropped. */
static bool update_direct(struct lyap_estimator *estimator, size_t o, double y, double pace)
{
    const struct lyap_kalman *kalman = estimator->kalman;
    const struct lyap_output *output = &kalman->plant->output[o];
    size_t v = (size_t)output->variable, slot = kalman->slot[v];
    struct reading reading =
        read_output(kalman, o, y, estimator->expected[o], estimator->correction[v], pace);
    if (!admit(estimator, o, y, &reading, *lyap_filtered_variance(estimator, v)))
        return false;
    double noise;
    struct inflation inflation =
        assess(estimator, o, &reading, *lyap_filtered_variance(estimator, v),
               slot == LYAP_DIAGONAL ? DIAGONAL_BIAS_SAMPLES : FULL_BIAS_SAMPLES, &noise);
    if (inflation.bias > 0 && slot != LYAP_DIAGONAL)
        fade(estimator, lyap_covariance_row(estimator, slot), *lyap_filtered_variance(estimator, v),
             inflation.bias);
    else if (inflation.jump + inflation.bias > 0)
        inflate(estimator, v, inflation.jump + inflation.bias);
    /* A context's sensor may do as it likes: its rate need not be modelled at all. */
    if (v >= kalman->plant->states)
        estimator->sensor[o].scatter = 0;

    double total = *lyap_filtered_variance(estimator, v) + noise;
    if (slot == LYAP_DIAGONAL) {
        update_diagonal(estimator, v, 1, total, weigh(&reading, total));
        return true;
    }
    update_full(estimator, lyap_covariance_row(estimator, slot), weigh(&reading, total));
    return true;
}

/* The variance of the output whose gradient is at hand; its link with the full block goes to
 * `column`. */
static double output_variance(struct lyap_estimator *estimator)
{
    const struct lyap_kalman *kalman = estimator->kalman;
    const double *gradient = estimator->gradient;
    const double *link = lyap_covariance_times(estimator, gradient);
    double variance = 0;
    for (size_t c = 0; c < kalman->full_size; c++)
        variance += gradient[kalman->full[c]] * link[c];
    for (size_t v = 0; v < kalman->size; v++)
        variance += gradient[v] * gradient[v] * estimator->variance[v];
    return lyap_max(variance, 0);
}

/* Shares an output's added variance among the variables that it depends on, by their scales. */
static void share_inflation(struct lyap_estimator *estimator, double inflation)
{
    const struct lyap_kalman *kalman = estimator->kalman;
    const struct lyap_variable *variable = kalman->plant->variable;
    double whole = 0;
    for (size_t v = 0; v < kalman->size; v++)
        whole += lyap_square(estimator->gradient[v] * variable[v].scale);
    for (size_t v = 0; v < kalman->size; v++)
        if (estimator->gradient[v] != 0)
            inflate(estimator, v,
                    inflation * lyap_square(estimator->gradient[v] * variable[v].scale / whole) *
                        lyap_square(variable[v].scale));
}

static bool update_indirect(struct lyap_estimator *estimator, size_t o, double y, double pace)
{
    const struct lyap_kalman *kalman = estimator->kalman;
    const double *gradient = estimator->gradient;
    lyap_output_gradient(estimator, o);
    double shift = lyap_dot(kalman->size, gradient, estimator->correction);
    struct reading reading = read_output(kalman, o, y, estimator->expected[o], shift, pace);
    double noise, prior = output_variance(estimator);
    if (!admit(estimator, o, y, &reading, prior))
        return false;
    struct inflation inflation = assess(estimator, o, &reading, prior, FULL_BIAS_SAMPLES, &noise);
    if (inflation.jump + inflation.bias > 0) {
        /* Half of a bias is shared out by scale, since it may lie in the diagonal block or the
         * context. */
        fade(estimator, estimator->column, prior, inflation.bias / 2);
        share_inflation(estimator, inflation.jump + inflation.bias / 2);
        prior = output_variance(estimator);
    }
    struct gain gain = weigh(&reading, prior + noise);
    update_full(estimator, estimator->column, gain);
    for (size_t v = 0; v < kalman->size; v++)
        if (gradient[v] != 0 && kalman->slot[v] == LYAP_DIAGONAL)
            update_diagonal(estimator, v, gradient[v], prior + noise, gain);
    return true;
}

/* A variable's first reading is all that is known of it. */
static void adopt(struct lyap_estimator *estimator, size_t o, double y)
{
    const struct lyap_kalman *kalman = estimator->kalman;
    const struct lyap_output *output = &kalman->plant->output[o];
    size_t v = (size_t)output->variable, slot = kalman->slot[v], size = kalman->full_size;
    struct reading reading = read_output(kalman, o, y, estimator->filtered.mean[v], 0, 0);
    estimator->filtered.mean[v] =
        output->wrap > 0 ? estimator->filtered.mean[v] + reading.innovation : y;
    for (size_t c = 0; slot != LYAP_DIAGONAL && c < size; c++)
        estimator->filtered.covariance[slot * size + c] =
            estimator->filtered.covariance[c * size + slot] = 0;
    *lyap_filtered_variance(estimator, v) =
        reading.ceiling + lyap_square(reading.high - reading.low) / 12;
}

static bool is_first(const struct lyap_estimator *estimator, size_t o)
{
    return !estimator->sensor[o].ever_heard && estimator->kalman->plant->output[o].variable >= 0;
}

void lyap_measurement_adopt(struct lyap_estimator *estimator, const double *y)
{
    const struct lyap_plant *plant = estimator->kalman->plant;
    for (size_t o = 0; o < plant->outputs; o++)
        if (is_first(estimator, o) && lyap_is_plausible(estimator->kalman, o, y[o]))
            adopt(estimator, o, y[o]);
}

static void take_reading(struct lyap_estimator *estimator, size_t o, double y, double pace,
                         double fraction)
{
    struct lyap_innovations *sensor = &estimator->sensor[o];
    long variable = estimator->kalman->plant->output[o].variable;
    if (!sensor->ever_heard && !lyap_validate_first(estimator, o, y))
        return;
    if (is_first(estimator, o)) /* adopted as if it were from the period's start */
        estimator->correction[variable] -= fraction * pace;
    else if (variable >= 0 ? !update_direct(estimator, o, y, pace)
                           : !update_indirect(estimator, o, y, pace))
        return;
    estimator->head->unheard -= !sensor->ever_heard;
    sensor->ever_heard = true;
    lyap_health_pass(&estimator->health[o], estimator->head->filtered_at);
}

/* Flattened: with a hundred sensors, calls were a third of its cost. */
__attribute__((flatten)) void lyap_measurement_update(struct lyap_estimator *estimator,
                                                      double fraction, const double *y)
{
    const struct lyap_kalman *kalman = estimator->kalman;
    const struct lyap_plant *plant = kalman->plant;
    const double *mean = estimator->filtered.mean;
    double *earlier = estimator->expected + plant->outputs;

    if (fraction != 0) {
        lyap_time_update_mean(estimator, mean, estimator->head->filtered_at, estimator->next);
        for (size_t v = 0; v < kalman->size; v++)
            estimator->motion[v] = estimator->next[v] - mean[v];
    }
#pragma omp simd
    for (size_t v = 0; v < kalman->size; v++) {
        estimator->point[v] = mean[v] + fraction * estimator->motion[v];
        estimator->next[v] = estimator->point[v] - estimator->motion[v];
    }
    lyap_outputs_at(estimator, estimator->point, estimator->expected);
    lyap_outputs_at(estimator, estimator->next, earlier);

    memset(estimator->correction, 0, kalman->size * sizeof(double));
    bool was_complete = !estimator->head->unheard;
    estimator->biased = false;
    lyap_frozen_compare(estimator, y);
    for (size_t o = 0; o < plant->outputs; o++)
        if (!isnan(y[o]))
            take_reading(estimator, o, y[o], estimator->expected[o] - earlier[o], fraction);
    lyap_covariance_settle(estimator);
    if (estimator->biased)
        lyap_disturbances_reopen(estimator);
    lyap_confine_correction(estimator);
    lyap_axpy(kalman->size, 1, estimator->correction, estimator->filtered.mean);
    lyap_frozen_judge(estimator, y);
    lyap_stall_judge(estimator, y);
    if (lyap_estimator_coasts(estimator) || !was_complete)
        lyap_model_check_clear(estimator);
    else
        lyap_model_check_judge(estimator);
}
