#include "estimator/time_update.h"

#include "base/number.h"
#include "estimator/coasting.h"
#include "estimator/covariance.h"
#include "estimator/disturbances.h"
#include "estimator/model_check.h"
#include "estimator/stall.h"
#include "math/kernels.h"

#include <string.h>
#include <sys/param.h>

/* A context with no sensor wanders by this share of its range in a second of patience. */
#define WANDER 1e-3
/*
 * A model's errors grow with the effort. So each period adds noise of this share of the gain's
 * bound, on the command's distance from its holding value; and a change of the command may change
 * the load by the second share. These and the next two were chosen on random plants.
 */
#define EFFORT_NOISE 0.4
#define EFFORT_LOAD 0.02
/* However much noise an input has, its load is learnt at this share of the loop's rate. */
#define LEAST_LEARNING 0.5
/* A wide tube has room for more noise, so disturbances are learnt up to this much faster. */
#define MOST_HASTE 10.0
/*
 * A large correction of a context shows that its linearisation was off: keep this share of it.
 */
#define RELINEARISED 0.2

static void command_point(const struct lyap_estimator *estimator, const double *mean, int64_t time)
{
    const struct lyap_kalman *kalman = estimator->kalman;
    memcpy(estimator->point, mean, kalman->first_load * sizeof *mean);
    lyap_acting_inputs(kalman, mean, lyap_command_at(estimator, time),
                       estimator->point + kalman->first_load);
}

/*
 * Across a delay, the prediction's first step is the one that the next tick's filter will take. So
 * it is kept with the point that it started from. The answer is the same, to the bit, without it.
 */
static void step_states(struct lyap_estimator *estimator, int64_t time, double *next)
{
    const struct lyap_kalman *kalman = estimator->kalman;
    const size_t size = lyap_plant_point_size(kalman->plant), states = kalman->plant->states;
    const double *point = estimator->point;
    double *is_kept = estimator->kept_step, *from = is_kept + 1, *to = from + size;
    if (kalman->delay < 1 || time != estimator->head->filtered_at) {
        (estimator->at_linearisation ? lyap_stepper_advance_linearised : lyap_stepper_advance)(
            kalman->stepper, estimator->plant_work, point, next);
        return;
    }
    if (*is_kept != 1 || memcmp(from, point, size * sizeof *point) != 0) {
        lyap_stepper_advance(kalman->stepper, estimator->plant_work, point, to);
        memcpy(from, point, size * sizeof *point);
        *is_kept = 1;
    }
    memcpy(next, to, states * sizeof *next);
}

/* A period of another length ends on the parabola through two ordinary steps. */
static void stretch_step(struct lyap_estimator *estimator, const double *mean, double stretch,
                         double *next)
{
    const struct lyap_kalman *kalman = estimator->kalman;
    double *after = memcpy(estimator->point, next, kalman->plant->states * sizeof *next);
    lyap_stepper_advance(kalman->stepper, estimator->plant_work, after, after);
    lyap_disturb_step(kalman, mean, after);
    for (size_t v = 0; v < kalman->first_load; v++) {
        double bend = v < kalman->plant->states ? after[v] - 2 * next[v] + mean[v] : 0;
        next[v] += stretch * (next[v] - mean[v] + (1 + stretch) / 2 * bend);
    }
}

void lyap_time_update_mean(struct lyap_estimator *estimator, const double *mean, int64_t time,
                           double *next)
{
    const struct lyap_kalman *kalman = estimator->kalman;
    const struct lyap_plant *plant = kalman->plant;
    double rates[LYAP_MAX_CONTEXTS], *inputs = estimator->point + kalman->first_load;
    command_point(estimator, mean, time);
    step_states(estimator, time, next);
    estimator->at_linearisation = false;
    if (plant->contexts) { /* heat and wear follow the command, not the load */
        memcpy(inputs, lyap_command_at(estimator, time), plant->inputs * sizeof *mean);
        lyap_plant_context_rates(plant, estimator->plant_work, estimator->point, rates);
        lyap_acting_inputs(kalman, mean, inputs, inputs);
    }
    lyap_disturb_step(kalman, mean, next);
    for (size_t v = plant->states; v < kalman->size; v++)
        next[v] = mean[v];
    for (size_t j = 0; j < plant->contexts; j++)
        next[plant->states + j] += kalman->period * rates[j];
    if (kalman->is_timed && *lyap_stretch_at(estimator, time) != 0)
        stretch_step(estimator, mean, *lyap_stretch_at(estimator, time), next);
}

/* Noise on an input cannot be greater than what the sensors that it reaches have shown. */
static double shown_variance(const struct lyap_estimator *estimator, const double *response)
{
    const struct lyap_kalman *kalman = estimator->kalman;
    double variance = INFINITY;
    for (size_t r = 0; r < kalman->full_states; r++) {
        size_t state = kalman->full[r];
        if (kalman->sensor[state] < 0)
            continue;
        double power = lyap_innovations_power(&estimator->sensor[kalman->sensor[state]]);
        if (power < variance * lyap_square(response[state]))
            variance = power / lyap_square(response[state]);
    }
    return variance;
}

/* Writes a multiple of the full states' part of a vector of states. */
static void take_full(const struct lyap_kalman *kalman, const double *vector, double factor,
                      double *part)
{
    if (kalman->full_states < kalman->plant->states) {
        for (size_t r = 0; r < kalman->full_states; r++)
            part[r] = factor * vector[kalman->full[r]];
        return;
    }
#pragma omp simd
    for (size_t r = 0; r < kalman->full_states; r++)
        part[r] = factor * vector[r];
}

/* An error of this variance along `response` reaches the diagonal block's states, if any. */
static void spill(struct lyap_estimator *estimator, const double *response, double variance)
{
    const struct lyap_kalman *kalman = estimator->kalman;
    if (kalman->full_states == kalman->plant->states)
        return;
#pragma omp simd
    for (size_t i = 0; i < kalman->plant->states; i++)
        estimator->diagonal_noise[i] += variance * response[i] * response[i];
}

/* Each period, an independent error of this variance moves the states along `response`. */
static void add_source(struct lyap_estimator *estimator, const double *response, double variance)
{
    const struct lyap_kalman *kalman = estimator->kalman;
    take_full(kalman, response, sqrt(variance),
              estimator->sources + estimator->source_count++ * kalman->full_states);
    spill(estimator, response, variance);
}

/*
 * At rest the command is made of past noise, from which a gain would be learnt with a bias, as
 * always in closed loop. So it then keeps its last column of F, and does not wander.
 */
static bool is_hidden(const struct lyap_estimator *estimator, size_t v)
{
    return estimator->kalman->needs_effort[v] &&
           estimator->head->filtered_at > estimator->head->excited_until;
}

static double *own_noise(const struct lyap_estimator *estimator, size_t v)
{
    return &estimator->own_noise[estimator->kalman->slot[v]];
}

/* Returns the variance of the white noise that the filter expects on an input. */
static double input_noise(struct lyap_estimator *estimator, size_t j, double change, double effort)
{
    const struct lyap_variable *input =
        &estimator->kalman->plant->variable[estimator->kalman->first_load + j];
    double own = lyap_square(input->noise), jitter = lyap_square(LYAP_JITTER * change);
    double modelling = lyap_square(EFFORT_NOISE * lyap_gain_bound(estimator->kalman, j) * effort);
    estimator->input_noise[j] = own + jitter + modelling;
    if (estimator->kalman->exact)
        return estimator->input_noise[j];
    return (input->has_noise ? 1 : LYAP_USUAL_NOISE * LYAP_USUAL_NOISE) * own +
           LYAP_USUAL_JITTER * LYAP_USUAL_JITTER * jitter + modelling;
}

static void add_input(struct lyap_estimator *estimator, size_t j, int64_t time)
{
    const struct lyap_kalman *kalman = estimator->kalman;
    size_t v = kalman->first_load + j;
    const double *response = estimator->response + j * kalman->plant->states;
    double change = lyap_command_at(estimator, time)[j] - lyap_command_at(estimator, time - 1)[j];
    double effort = estimator->point[v] - estimator->reference[v], *load = own_noise(estimator, v);
    double shown = shown_variance(estimator, response),
           noise = input_noise(estimator, j, change, effort);
    add_source(estimator, response, lyap_min(noise, shown));
    if (fabs(effort) > kalman->plain_effort[j])
        estimator->head->excited_until = time + 1 + (int64_t)(kalman->loop_time / kalman->period);
    if (*load > 0)
        *load = lyap_min(
            *load + noise * lyap_square(LEAST_LEARNING * kalman->period / kalman->loop_time) +
                lyap_square(EFFORT_LOAD * lyap_gain_bound(kalman, j) * change),
            shown);
}

static void add_inputs(struct lyap_estimator *estimator, int64_t time)
{
    const struct lyap_kalman *kalman = estimator->kalman;
    double haste = lyap_square(lyap_clamp(estimator->head->tube_width, 1, MOST_HASTE));
    for (size_t v = kalman->first_load; v < kalman->size; v++)
        *own_noise(estimator, v) = lyap_wander(estimator, v) *
                                   (lyap_is_gain(kalman, v) ? !is_hidden(estimator, v) : haste);
    for (size_t j = 0; j < kalman->plant->inputs; j++)
        add_input(estimator, j, time);
}

static void add_contexts(struct lyap_estimator *estimator, struct lyap_columns *columns)
{
    const struct lyap_kalman *kalman = estimator->kalman;
    const struct lyap_plant *plant = kalman->plant;
    for (size_t j = 0; j < plant->contexts; j++) {
        size_t v = plant->states + j;
        double reach = lyap_context_lag(estimator, j);
        double wander = lyap_square(WANDER * lyap_variable_span(&plant->variable[v])) *
                        kalman->period / lyap_max(kalman->patience, 1);
        double own = lyap_is_parameter(plant, v)
                         ? !is_hidden(estimator, v) * kalman->parameter_wander[j]
                         : wander + reach * reach / kalman->slow_ticks;
        if (kalman->slot[v] != LYAP_DIAGONAL) {
            *own_noise(estimator, v) =
                own + RELINEARISED * lyap_square(estimator->head->correction[j]);
            continue;
        }
        estimator->diagonal_noise[v] = own;
        add_source(estimator, lyap_columns_next(columns), estimator->variance[v] + reach * reach);
    }
}

/* Fills the transition's column for a variable of the full block, and passes its error on to the
 * diagonal block. */
static void add_transition_column(struct lyap_estimator *estimator, size_t c, const double *column,
                                  double factor)
{
    const struct lyap_kalman *kalman = estimator->kalman;
    size_t size = kalman->full_size;
    if (!is_hidden(estimator, kalman->full[c]))
        take_full(kalman, column, factor, estimator->transition + c * kalman->full_states);
    spill(estimator, column,
          LYAP_LASTING * factor * factor * estimator->filtered.covariance[c * (size + 1)]);
}

static void add_disturbance_columns(struct lyap_estimator *estimator, int64_t time)
{
    const struct lyap_kalman *kalman = estimator->kalman;
    size_t states = kalman->plant->states;
    for (size_t v = kalman->first_load; v < kalman->first_rate; v++) {
        size_t j = lyap_disturbance_at(kalman, v)->index;
        add_transition_column(
            estimator, kalman->slot[v], estimator->response + j * states,
            v < kalman->first_gain ? 1 : lyap_command_at(estimator, time)[j] - kalman->pivot[j]);
    }
    for (size_t v = kalman->first_rate; v < kalman->size; v++)
        add_transition_column(estimator, kalman->slot[v],
                              kalman->forced + (v - kalman->first_rate) * states, 1);
}

void lyap_time_update_linearise(struct lyap_estimator *estimator, const double *mean, int64_t time)
{
    const struct lyap_kalman *kalman = estimator->kalman;
    size_t states = kalman->plant->states;
    command_point(estimator, mean, time);
    lyap_plant_linearise(kalman->plant, estimator->plant_work, estimator->point);
    estimator->at_linearisation = true;
    estimator->source_count = 0;
    memset(estimator->diagonal_noise, 0, kalman->size * sizeof(double));
    memcpy(estimator->diagonal_noise, kalman->own_variance, states * sizeof(double));
    struct lyap_columns columns = lyap_stepper_columns(kalman->stepper, estimator->plant_work,
                                                       kalman->varied_count, kalman->varied);
    for (size_t j = 0; j < kalman->plant->inputs; j++)
        memcpy(estimator->response + j * states, lyap_columns_next(&columns),
               states * sizeof(double));
    add_inputs(estimator, time);
    add_contexts(estimator, &columns);
    for (size_t c = 0; c < kalman->slot[kalman->first_load]; c++)
        add_transition_column(estimator, c, lyap_columns_next(&columns), 1);
    add_disturbance_columns(estimator, time);
    for (size_t r = 0; r < kalman->full_states; r++)
        estimator->own_noise[r] =
            kalman->own_variance[kalman->full[r]] +
            (kalman->full_states < states
                 ? LYAP_LASTING * lyap_dot(states, kalman->leak + r * states, estimator->variance)
                 : 0);
}

static void predict_diagonal(struct lyap_estimator *estimator)
{
    const struct lyap_kalman *kalman = estimator->kalman;
    size_t states = kalman->plant->states;
#pragma omp simd
    for (size_t i = 0; i < states; i++)
        estimator->variance[i] *= kalman->persistence[i];
    lyap_axpy(kalman->size, 1, estimator->diagonal_noise, estimator->variance);
    for (size_t c = 0; c < kalman->full_size; c++)
        estimator->variance[kalman->full[c]] = 0;
}

static void follow_context(struct lyap_estimator *estimator, const double *mean)
{
    const struct lyap_kalman *kalman = estimator->kalman;
    struct lyap_estimator_head *head = estimator->head;
    double share = 1.0 / kalman->slow_ticks;
    for (size_t j = 0; j < kalman->plant->contexts; j++) {
        size_t v = kalman->plant->states + j;
        double rate = (estimator->next[v] - mean[v]) / kalman->period;
        head->peak_rate[j] = lyap_max(fabs(rate), head->peak_rate[j] * (1 - share / 16));
        head->trend[j] += share * (rate - head->trend[j]) / 4;
    }
}

static void advance(struct lyap_estimator *estimator, struct lyap_belief belief, int64_t time)
{
    lyap_coasting_prepare(estimator, belief, time);
    lyap_time_update_mean(estimator, belief.mean, time, estimator->next);
    lyap_covariance_predict(estimator, belief.covariance);
    follow_context(estimator, belief.mean);
    if (belief.mean == estimator->filtered.mean) {
#pragma omp simd
        for (size_t v = 0; v < estimator->kalman->size; v++)
            estimator->motion[v] = estimator->next[v] - belief.mean[v];
        predict_diagonal(estimator);
        if (estimator->head->held)
            lyap_coasting_spread(estimator);
        lyap_model_check_advance(estimator);
        lyap_stall_advance(estimator, time);
    }
    memcpy(belief.mean, estimator->next, estimator->kalman->size * sizeof(double));
}

/* F and Q are the same throughout, so only the mean need take every step. */
static void leap(struct lyap_estimator *estimator, int64_t from, int64_t to)
{
    struct lyap_belief belief = estimator->predicted;
    lyap_coasting_prepare(estimator, belief, from);
    lyap_covariance_leap(estimator, belief.covariance, (uint64_t)(to - from));
    for (int64_t time = from; time < to; time++) {
        lyap_time_update_mean(estimator, belief.mean, time, estimator->next);
        if (time + 1 == to)
            follow_context(estimator, belief.mean);
        memcpy(belief.mean, estimator->next, estimator->kalman->first_load * sizeof(double));
    }
}

void lyap_time_update_span(struct lyap_estimator *estimator, struct lyap_belief belief,
                           int64_t from, int64_t to)
{
    if (to - from >= LYAP_LEAST_LEAP && estimator->kalman->delay >= LYAP_LEAST_LEAP &&
        belief.mean == estimator->predicted.mean) {
        int64_t driven = MIN(MAX(estimator->head->coasting_until, from), to);
        if (from < driven)
            leap(estimator, from, driven);
        if (driven < to)
            leap(estimator, driven, to);
    } else {
        for (int64_t time = from; time < to; time++)
            advance(estimator, belief, time);
    }
    estimator->at_linearisation = false;
}
