#include "estimator/time_update.h"

#include "base/number.h"
#include "estimator/coasting.h"
#include "estimator/model_check.h"
#include "estimator/stall.h"
#include "math/kernels.h"

#include <string.h>

/* A context with no sensor wanders by this share of its range in a second. */
#define WANDER 1e-3
/* A load wanders through its bound in this many seconds. */
#define LOAD_SECONDS 4.0
/* A large correction of a context shows that its linearisation was off: keep this much doubt. */
#define RELINEARISED 0.2

static void command_point(const struct lyap_estimator *estimator, const double *mean, int64_t time)
{
    const struct lyap_plant *plant = estimator->filter->plant;
    memcpy(estimator->point, mean, estimator->filter->size * sizeof *mean);
    const double *command = lyap_command_at(estimator, time);
    for (size_t j = 0; j < plant->inputs; j++)
        estimator->point[lyap_plant_order(plant) + j] += command[j];
}

void lyap_time_update_mean(struct lyap_estimator *estimator, const double *mean, int64_t time,
                           double *next)
{
    const struct lyap_kalman *filter = estimator->filter;
    const struct lyap_plant *plant = filter->plant;
    double rates[LYAP_MAX_CONTEXTS];
    size_t first_input = lyap_plant_order(plant);
    /* Heat and wear follow the command, not the load. */
    memcpy(estimator->point, mean, first_input * sizeof *mean);
    memcpy(estimator->point + first_input, lyap_command_at(estimator, time),
           plant->inputs * sizeof *mean);
    if (plant->contexts)
        lyap_plant_context_rates(plant, estimator->plant_work, estimator->point, rates);
    lyap_axpy(plant->inputs, 1, mean + first_input, estimator->point + first_input);
    lyap_stepper_advance(filter->stepper, estimator->plant_work, estimator->point, next);
    for (size_t v = plant->states; v < filter->size; v++)
        next[v] = mean[v];
    for (size_t j = 0; j < plant->contexts; j++)
        next[plant->states + j] += filter->period * rates[j];
}

/* Noise on an input cannot be greater than what the sensors that it reaches have shown. */
static double shown_variance(const struct lyap_estimator *estimator, const double *response)
{
    const struct lyap_kalman *filter = estimator->filter;
    double variance = INFINITY;
    for (size_t r = 0; r < filter->core_states; r++) {
        size_t state = filter->core[r];
        if (filter->sensor[state] < 0 || response[state] == 0)
            continue;
        double power = lyap_innovations_power(&estimator->sensor[filter->sensor[state]]);
        variance = lyap_min(variance, power / lyap_square(response[state]));
    }
    return variance;
}

/* Each period, an independent error of this variance moves the states along `response`. */
static void add_source(struct lyap_estimator *estimator, const double *response, double variance)
{
    const struct lyap_kalman *filter = estimator->filter;
    for (size_t r = 0; r < filter->core_states; r++)
        for (size_t c = 0; c < filter->core_states; c++)
            estimator->process_noise[r * filter->core_size + c] +=
                variance * response[filter->core[r]] * response[filter->core[c]];
#pragma omp simd
    for (size_t i = 0; i < filter->plant->states; i++)
        estimator->tail_noise[i] += variance * response[i] * response[i];
}

static void add_inputs(struct lyap_estimator *estimator, int64_t time)
{
    const struct lyap_kalman *filter = estimator->filter;
    const struct lyap_plant *plant = filter->plant;
    const double *command = lyap_command_at(estimator, time);
    const double *before = lyap_command_at(estimator, time - 1);
    lyap_stepper_responses(filter->stepper, estimator->plant_work, estimator->response);
    for (size_t j = 0; j < plant->inputs; j++) {
        size_t v = lyap_plant_order(plant) + j;
        const double *response = estimator->response + j * plant->states;
        double shown = shown_variance(estimator, response);
        estimator->input_noise[j] = lyap_square(plant->variable[v].noise) +
                                    lyap_square(LYAP_JITTER * (command[j] - before[j]));
        add_source(estimator, response, lyap_min(estimator->input_noise[j], shown));
        estimator->process_noise[filter->slot[v] * (filter->core_size + 1)] = lyap_min(
            lyap_square(plant->variable[v].disturbance) * filter->period / LOAD_SECONDS, shown);
    }
}

static void add_contexts(struct lyap_estimator *estimator)
{
    const struct lyap_kalman *filter = estimator->filter;
    const struct lyap_plant *plant = filter->plant;
    for (size_t j = 0; j < plant->contexts; j++) {
        size_t v = plant->states + j;
        double reach = lyap_context_lag(estimator, j);
        double wander = lyap_square(WANDER * lyap_variable_span(&plant->variable[v]));
        double own = wander * filter->period + reach * reach / filter->slow_ticks;
        if (filter->slot[v] != LYAP_IN_TAIL) {
            estimator->process_noise[filter->slot[v] * (filter->core_size + 1)] =
                own + RELINEARISED * lyap_square(estimator->head->correction[j]);
            continue;
        }
        estimator->tail_noise[v] = own;
        lyap_stepper_column(filter->stepper, estimator->plant_work, v, estimator->column);
        add_source(estimator, estimator->column, estimator->variance[v] + reach * reach);
    }
}

/* Fills the transition's column for a core variable, and passes its error on to the tail. */
static void add_core_column(struct lyap_estimator *estimator, size_t c, const double *column)
{
    const struct lyap_kalman *filter = estimator->filter;
    size_t size = filter->core_size;
    for (size_t r = 0; r < size; r++)
        estimator->transition[r * size + c] =
            r < filter->core_states ? column[filter->core[r]] : r == c;
    double variance = LYAP_LASTING * estimator->filtered.covariance[c * (size + 1)];
#pragma omp simd
    for (size_t i = 0; i < filter->plant->states; i++)
        estimator->tail_noise[i] += variance * column[i] * column[i];
}

void lyap_time_update_linearise(struct lyap_estimator *estimator, const double *mean, int64_t time)
{
    const struct lyap_kalman *filter = estimator->filter;
    size_t states = filter->plant->states, size = filter->core_size;
    command_point(estimator, mean, time);
    lyap_plant_linearise(filter->plant, estimator->plant_work, estimator->point);
    memset(estimator->process_noise, 0, size * size * sizeof(double));
    memset(estimator->tail_noise, 0, filter->size * sizeof(double));
    memcpy(estimator->tail_noise, filter->own_variance, states * sizeof(double));
    add_inputs(estimator, time);
    add_contexts(estimator);
    size_t first_load = size - filter->plant->inputs;
    struct lyap_columns columns =
        lyap_stepper_columns(filter->stepper, estimator->plant_work, first_load, filter->core);
    for (size_t c = 0; c < size; c++)
        add_core_column(estimator, c,
                        c < first_load ? lyap_columns_next(&columns)
                                       : estimator->response + (c - first_load) * states);
    for (size_t r = 0; r < filter->core_states; r++)
        estimator->process_noise[r * (size + 1)] +=
            filter->own_variance[filter->core[r]] +
            LYAP_LASTING * lyap_dot(states, filter->leak + r * states, estimator->variance);
}

/* covariance = F covariance F' + Q */
static void spread_core(struct lyap_estimator *estimator, double *covariance)
{
    size_t size = estimator->filter->core_size;
    for (size_t r = 0; r < size; r++)
        lyap_matvec(size, size, covariance, estimator->transition + r * size,
                    estimator->product + r * size);
    for (size_t r = 0; r < size; r++) {
        double *row = covariance + r * size;
        lyap_matvec(r + 1, size, estimator->transition, estimator->product + r * size, row);
        for (size_t c = 0; c <= r; c++)
            covariance[c * size + r] = row[c] += estimator->process_noise[r * size + c];
    }
}

static void spread_tail(struct lyap_estimator *estimator)
{
    const struct lyap_kalman *filter = estimator->filter;
    size_t states = filter->plant->states;
#pragma omp simd
    for (size_t i = 0; i < states; i++)
        estimator->variance[i] *= filter->persistence[i];
    lyap_axpy(filter->size, 1, estimator->tail_noise, estimator->variance);
    for (size_t c = 0; c < filter->core_size; c++)
        estimator->variance[filter->core[c]] = 0;
}

static void follow_context(struct lyap_estimator *estimator, const double *mean)
{
    const struct lyap_kalman *filter = estimator->filter;
    struct lyap_estimator_head *head = estimator->head;
    double share = 1.0 / filter->slow_ticks;
    for (size_t j = 0; j < filter->plant->contexts; j++) {
        size_t v = filter->plant->states + j;
        double rate = (estimator->next[v] - mean[v]) / filter->period;
        head->pace[j] = lyap_max(fabs(rate), head->pace[j] * (1 - share / 16));
        head->trend[j] += share * (rate - head->trend[j]) / 4;
    }
}

void lyap_time_update_advance(struct lyap_estimator *estimator, struct lyap_belief belief,
                              int64_t time)
{
    lyap_coasting_prepare(estimator, belief, time);
    lyap_time_update_mean(estimator, belief.mean, time, estimator->next);
    spread_core(estimator, belief.covariance);
    follow_context(estimator, belief.mean);
    if (belief.mean == estimator->filtered.mean) {
#pragma omp simd
        for (size_t v = 0; v < estimator->filter->size; v++)
            estimator->motion[v] = estimator->next[v] - belief.mean[v];
        spread_tail(estimator);
        if (estimator->head->held)
            lyap_coasting_spread(estimator);
        lyap_model_check_advance(estimator);
        lyap_stall_advance(estimator, time);
    }
    memcpy(belief.mean, estimator->next, estimator->filter->size * sizeof(double));
}
