#include "estimator/measurement_update.h"

#include "base/number.h"
#include "estimator/confinement.h"
#include "estimator/covariance.h"
#include "estimator/disturbances.h"
#include "estimator/frozen.h"
#include "estimator/model_check.h"
#include "estimator/output.h"
#include "estimator/reading.h"
#include "estimator/stall.h"
#include "estimator/time_update.h"
#include "estimator/validation.h"
#include "math/kernels.h"

#include <string.h>

/* A sound machine may miss this share of its model's motion. */
#define MODEL_SHARE 0.5
/* Noise gets there too, but does not stay. The diagonal block has most sensors, so the most such
 * chances. */
#define FULL_BIAS_SAMPLES 2
#define DIAGONAL_BIAS_SAMPLES 8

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
static void update_full(struct lyap_estimator *estimator, const double *link, struct lyap_gain gain)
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
                            double total, struct lyap_gain gain)
{
    double variance = estimator->variance[variable], link = variance * slope;
    estimator->correction[variable] += gain.mean * link;
    /* Written so that a much finer sensor leaves its own variance, not a rounding error. */
    double others = lyap_max(total - link * slope, 1e-13 * total);
    estimator->variance[variable] *= (others + link * slope * gain.left) * (1 / total);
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
                                                     double y, const struct lyap_reading *reading,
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
                  const struct lyap_reading *reading, double prior)
{
    return lyap_is_in_gate(reading, prior) || !estimator->sensor[o].ever_heard ||
           admit_surprise(estimator, o, y, reading, prior + reading->ceiling);
}

/* Both return false if the reading was dropped. */
static bool update_direct(struct lyap_estimator *estimator, size_t o, double y, double pace)
{
    const struct lyap_kalman *kalman = estimator->kalman;
    const struct lyap_output *output = &kalman->plant->output[o];
    size_t v = (size_t)output->variable, slot = kalman->slot[v];
    struct lyap_reading reading =
        lyap_read_output(kalman, o, y, estimator->expected[o], estimator->correction[v], pace);
    if (!admit(estimator, o, y, &reading, *lyap_filtered_variance(estimator, v)))
        return false;
    double noise;
    struct lyap_inflation inflation = lyap_assess_reading(
        estimator, o, &reading, *lyap_filtered_variance(estimator, v),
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
        update_diagonal(estimator, v, 1, total, lyap_weigh_reading(&reading, total));
        return true;
    }
    update_full(estimator, lyap_covariance_row(estimator, slot),
                lyap_weigh_reading(&reading, total));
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
    struct lyap_reading reading =
        lyap_read_output(kalman, o, y, estimator->expected[o], shift, pace);
    lyap_widen_reading(&reading, estimator->output_noise);
    double noise, prior = output_variance(estimator);
    if (!admit(estimator, o, y, &reading, prior))
        return false;
    struct lyap_inflation inflation =
        lyap_assess_reading(estimator, o, &reading, prior, FULL_BIAS_SAMPLES, &noise);
    if (inflation.jump + inflation.bias > 0) {
        /* Half of a bias is shared out by scale, since it may lie in the diagonal block or the
         * context. */
        fade(estimator, estimator->column, prior, inflation.bias / 2);
        share_inflation(estimator, inflation.jump + inflation.bias / 2);
        prior = output_variance(estimator);
    }
    struct lyap_gain gain = lyap_weigh_reading(&reading, prior + noise);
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
    struct lyap_reading reading = lyap_read_output(kalman, o, y, estimator->filtered.mean[v], 0, 0);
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

/*
 * What take_reading() does with the usual readings of a run of plain sensors, in a loop with no
 * call, for a large plant has little else. Returns the first output that it leaves.
 */
__attribute__((flatten, noinline)) static size_t take_plain(struct lyap_estimator *shared, size_t o,
                                                            const double *y)
{
    const struct lyap_kalman kalman = *shared->kalman;
    struct lyap_estimator own = *shared, *estimator = &own;
    own.kalman = &kalman;
    const int64_t now = estimator->head->filtered_at;
    const double *earlier = estimator->expected + kalman.plant->outputs;
    for (size_t end = o + kalman.plain_run[o]; o < end; o++) {
        size_t v = (size_t)kalman.plant->output[o].variable;
        double expected = estimator->expected[o], noise;
        struct lyap_reading reading = lyap_read_plain(
            &kalman, o, y[o], expected, estimator->correction[v], expected - earlier[o]);
        if (!lyap_is_in_gate(&reading, estimator->variance[v]) || !estimator->sensor[o].ever_heard)
            break;
        struct lyap_inflation inflation = lyap_assess_reading(
            estimator, o, &reading, estimator->variance[v], DIAGONAL_BIAS_SAMPLES, &noise);
        if (inflation.jump + inflation.bias > 0)
            inflate(estimator, v, inflation.jump + inflation.bias);
        double total = estimator->variance[v] + noise;
        update_diagonal(estimator, v, 1, total, lyap_weigh_reading(&reading, total));
        lyap_health_pass(&estimator->health[o], now);
    }
    shared->biased = own.biased;
    return o;
}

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
    /* A sample at a period's start comes before that period's command. */
    lyap_outputs_expect(estimator, mean, estimator->motion, fraction,
                        estimator->head->filtered_at - (fraction <= 0));

    memset(estimator->correction, 0, kalman->size * sizeof(double));
    bool was_complete = !estimator->head->unheard;
    estimator->biased = false;
    lyap_frozen_compare(estimator, y);
    for (size_t o = 0; o < plant->outputs; o++) {
        if (kalman->plain_run[o] && !isnan(y[o]))
            o = take_plain(estimator, o, y);
        if (o < plant->outputs && !isnan(y[o]))
            take_reading(estimator, o, y[o], estimator->expected[o] - earlier[o], fraction);
    }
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
