#include "estimator/disturbances.h"

#include "base/number.h"
#include "base/symptoms.h"
#include "math/kernels.h"

#include <string.h>

/* Each sample with biased innovations adds this share to a disturbance's variance. */
#define REOPENING 0.5
/* A parameter is at its bound from this share of its tolerance. */
#define SPENT 0.98

void lyap_acting_inputs(const struct lyap_kalman *kalman, const double *mean, const double *u,
                        double *acting)
{
    for (size_t j = 0; j < kalman->plant->inputs; j++)
        acting[j] = u[j] + mean[kalman->first_load + j] +
                    (lyap_input_gain(kalman, mean, j) - 1) * (u[j] - kalman->pivot[j]);
}

void lyap_commands_for(const struct lyap_kalman *kalman, const double *mean, const double *acting,
                       double *u)
{
    for (size_t j = 0; j < kalman->plant->inputs; j++) {
        double gain = lyap_input_gain(kalman, mean, j);
        u[j] = (acting[j] - mean[kalman->first_load + j] + (gain - 1) * kalman->pivot[j]) / gain;
    }
}

void lyap_disturb_rates(const struct lyap_kalman *kalman, const double *mean, double *rates)
{
    for (size_t v = kalman->first_rate; v < kalman->size; v++)
        rates[lyap_disturbance_at(kalman, v)->index] += mean[v];
}

void lyap_disturb_step(const struct lyap_kalman *kalman, const double *mean, double *next)
{
    size_t states = kalman->plant->states;
    for (size_t v = kalman->first_rate; v < kalman->size; v++)
        lyap_axpy(states, mean[v], kalman->forced + (v - kalman->first_rate) * states, next);
}

double *lyap_rate_terms(struct lyap_estimator *estimator)
{
    const struct lyap_kalman *kalman = estimator->kalman;
    if (kalman->first_rate == kalman->size)
        return NULL;
    double *terms = memset(estimator->column, 0, kalman->plant->states * sizeof(double));
    lyap_disturb_rates(kalman, estimator->predicted.mean, terms);
    return terms;
}

void lyap_disturb_reference(struct lyap_estimator *estimator, double *point)
{
    const double *terms = lyap_rate_terms(estimator);
    if (terms)
        lyap_reference_disturb(estimator->kalman->plant, estimator->plant_work, terms, point);
}

static bool has_spent_context(const struct lyap_estimator *estimator)
{
    const struct lyap_plant *plant = estimator->kalman->plant;
    bool spent = estimator->head->wear_is_pinned;
    for (size_t v = plant->states; v < lyap_plant_order(plant); v++)
        spent |= lyap_is_parameter(plant, v) &&
                 fabs(estimator->filtered.mean[v] - plant->variable[v].initial) >
                     SPENT * plant->variable[v].tolerance;
    return spent;
}

double lyap_wander(const struct lyap_estimator *estimator, size_t variable)
{
    const struct lyap_disturbance *disturbance = lyap_disturbance_at(estimator->kalman, variable);
    return disturbance->is_reserve && !has_spent_context(estimator) ? 0 : disturbance->wander;
}

/* The sigma up to which a variable may be reopened. */
static double widest_sigma(const struct lyap_estimator *estimator, size_t v)
{
    const struct lyap_kalman *kalman = estimator->kalman;
    if (v < kalman->first_load)
        return lyap_is_parameter(kalman->plant, v) ? kalman->plant->variable[v].spread : 0;
    return lyap_wander(estimator, v) > 0 ? lyap_disturbance_at(kalman, v)->bound / 2 : 0;
}

void lyap_disturbances_reopen(struct lyap_estimator *estimator)
{
    for (size_t v = estimator->kalman->plant->states; v < estimator->kalman->size; v++) {
        double *variance = lyap_filtered_variance(estimator, v);
        double room = lyap_square(widest_sigma(estimator, v)) - *variance;
        *variance += lyap_clamp(room, 0, REOPENING * *variance);
    }
}

bool lyap_disturbances_check(const struct lyap_estimator *estimator)
{
    const struct lyap_kalman *kalman = estimator->kalman;
    for (size_t v = kalman->first_load; v < kalman->size && !estimator->head->held; v++) {
        const struct lyap_disturbance *disturbance = lyap_disturbance_at(kalman, v);
        double value = estimator->filtered.mean[v], bound = disturbance->bound;
        if (lyap_is_gain(kalman, v) ||
            estimator->pressed[v - kalman->first_load] < kalman->loop_time)
            continue;
        lyap_note(&estimator->record->symptoms,
                  v < kalman->first_gain ? LYAP_CAUSE_LOAD : LYAP_CAUSE_RATE, disturbance->index,
                  value, -bound, bound);
        return true;
    }
    return false;
}
