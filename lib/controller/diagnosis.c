#include "controller/diagnosis.h"

#include "base/number.h"
#include "plant/curves.h"

/*
 * A context is outside its range only by more than a share of that range, and by more than noise
 * explains. With a sensor, a greater share is outside whatever the noise.
 */
#define RANGE_SLACK 1e-3
#define SURELY_OUTSIDE 0.05
#define SURE_SIGMAS 6.0
#define LIKELY_SIGMAS 3.0
/* A first estimate may pass through the range on its way out, but not for this long. */
#define SETTLING_SECONDS 5.0

void lyap_check_sensors(struct lyap_tick_parts *tick)
{
    static const enum lyap_cause cause_of[LYAP_FAULTS] = {
        [LYAP_FAULT_WRONG] = LYAP_CAUSE_WRONG_SENSOR,
        [LYAP_FAULT_NO_NOISE] = LYAP_CAUSE_NO_NOISE,
        [LYAP_FAULT_NO_RESPONSE] = LYAP_CAUSE_NO_RESPONSE};
    const struct lyap_estimator *estimator = &tick->estimator;
    double period = tick->controller->period;
    for (size_t o = 0; o < tick->controller->plant->outputs; o++) {
        const struct lyap_health *health = &estimator->health[o];
        /* Up to the last frame: the time since then is silence, which has its own limit. */
        int64_t age = tick->state->frame_at - estimator->sensor[o].heard;
        if (age > estimator->kalman->max_age[o]) {
            lyap_raise(tick, LYAP_CAUSE_NO_SAMPLE, o, (double)age * period, 0,
                       (double)estimator->kalman->max_age[o] * period);
        } else if (health->fault) {
            lyap_raise(tick, cause_of[health->fault], o, health->reading, health->low,
                       health->high);
            /* A sensor may read anything while its drive powers up. */
            tick->findings.urgent |= tick->state->drive_off ? 0 : LYAP_BIT(LYAP_REASON_SENSOR);
        }
    }
    if (lyap_symptom_of(&tick->record->symptoms, LYAP_REASON_SENSOR))
        tick->findings.causes &= ~LYAP_BIT(LYAP_REASON_WAITING);
}

/* Negative inside the range. */
static double beyond_range(const struct lyap_variable *variable, double value)
{
    return variable->unranged ? -INFINITY : lyap_max(variable->min - value, value - variable->max);
}

/*
 * True if it must stop the loop. Context with no sensor does so only if it has been inside its
 * range: an estimate that is outside from the start shows a wrong model, not a worn machine.
 */
static bool check_context(struct lyap_tick_parts *tick, size_t context)
{
    const struct lyap_estimator *estimator = &tick->estimator;
    size_t v = tick->controller->plant->states + context;
    const struct lyap_variable *variable = &tick->controller->plant->variable[v];
    double value = estimator->predicted.mean[v], beyond = beyond_range(variable, value);
    double sigma = sqrt(lyap_predicted_variance(estimator, v)), span = lyap_variable_span(variable);
    bool is_sensed = estimator->kalman->sensor[v] >= 0 || estimator->kalman->read_indirectly[v];
    estimator->head->inside[context] += -beyond > SURE_SIGMAS * sigma;
    double slack =
        is_sensed ? lyap_min(SURE_SIGMAS * sigma, SURELY_OUTSIDE * span) : LIKELY_SIGMAS * sigma;
    if (!(beyond > lyap_max(slack, RANGE_SLACK * span)))
        return false;
    lyap_raise(tick, LYAP_CAUSE_CONTEXT_RANGE, v, value, variable->min, variable->max);
    return is_sensed || (double)estimator->head->inside[context] * tick->controller->period >
                            SETTLING_SECONDS * lyap_max(estimator->kalman->patience, 1);
}

void lyap_check_ranges(struct lyap_tick_parts *tick)
{
    const struct lyap_plant *plant = tick->controller->plant;
    const double *estimate = tick->estimator.predicted.mean;
    for (size_t i = 0; i < plant->states; i++)
        if (beyond_range(&plant->variable[i], estimate[i]) > 0)
            lyap_raise(tick, LYAP_CAUSE_STATE_RANGE, i, estimate[i], plant->variable[i].min,
                       plant->variable[i].max);
    bool must_stop = false;
    for (size_t j = 0; j < plant->contexts; j++)
        must_stop |= !lyap_is_parameter(plant, plant->states + j) && check_context(tick, j);
    if (!must_stop)
        tick->findings.minor |= LYAP_BIT(LYAP_REASON_CONTEXT_RANGE);
}

/* The first variable that is lost; else the one that is furthest from where the plant rests. */
void lyap_diagnose_undefined(struct lyap_tick_parts *tick)
{
    const struct lyap_plant *plant = tick->controller->plant;
    const struct lyap_estimator *estimator = &tick->estimator;
    const double *mean = estimator->filtered.mean;
    size_t worst = 0;
    double furthest = -1;
    for (size_t v = 0; v < lyap_plant_order(plant); v++) {
        double distance = fabs(mean[v] - lyap_plant_nominal(plant)[v]) / plant->variable[v].scale;
        distance = isnan(distance) ? INFINITY : distance;
        worst = distance > furthest ? v : worst;
        furthest = lyap_max(distance, furthest);
    }
    long sensor = estimator->kalman->sensor[worst];
    bool is_read = !isfinite(mean[worst]) && sensor >= 0;
    lyap_raise(tick, LYAP_CAUSE_UNDEFINED, worst,
               is_read ? estimator->health[sensor].reading : mean[worst], 0, 0);
}

void lyap_diagnose_setpoint(struct lyap_tick_parts *tick)
{
    const struct lyap_state *state = tick->state;
    size_t s = 0;
    while (s + 1 < tick->controller->plant->setpoints && state->wanted[s] == state->held[s])
        s++;
    lyap_raise(tick, LYAP_CAUSE_SETPOINT, s, state->wanted[s], 0, state->held[s]);
}

/* The state that is furthest from its reference for the size of its tube. */
void lyap_diagnose_envelope(struct lyap_tick_parts *tick, enum lyap_cause cause)
{
    const struct lyap_plan *plan = tick->controller->plan;
    const double *z = tick->evaluation.z, *bound = plan->promise.bound;
    size_t worst = 0;
    for (size_t i = 1; i < tick->controller->plant->states; i++)
        if (fabs(z[i]) / bound[i] > fabs(z[worst]) / bound[worst])
            worst = i;
    double tube = bound[worst] * sqrt(tick->record->envelope / plan->kalman.level),
           reference = tick->evaluation.equilibrium[worst];
    lyap_raise(tick, cause, worst, reference + z[worst], reference - tube, reference + tube);
}

/* The first input that is at an end of what it may be. */
void lyap_diagnose_saturation(struct lyap_tick_parts *tick, const struct lyap_box *box,
                              const double *u)
{
    size_t j = 0;
    while (j + 1 < tick->controller->plant->inputs && u[j] > box->low[j] && u[j] < box->high[j])
        j++;
    double value[LYAP_MAX_INPUTS], low[LYAP_MAX_INPUTS], high[LYAP_MAX_INPUTS];
    lyap_commands_of(tick->controller->plant, u, value);
    lyap_commands_of(tick->controller->plant, box->low, low);
    lyap_commands_of(tick->controller->plant, box->high, high);
    lyap_raise(tick, LYAP_CAUSE_NO_DECAY, j, value[j], low[j], high[j]);
}
