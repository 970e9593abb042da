#include "controller/gain_following.h"

#include "base/number.h"
#include "plant/setpoints.h"

#include <string.h>

/* The gain's setpoint leads the machine by at most these shares of its scale, and of its reach. */
#define LEAD 0.25
#define LEAD_OF_REACH 0.5

static double lead_of(const struct lyap_controller *controller, size_t s)
{
    const struct lyap_plant *plant = controller->plant;
    return lyap_min(LEAD * plant->variable[plant->setpoint_state[s]].scale,
                    LEAD_OF_REACH * controller->redesign->reach[s]);
}

/* From the gain's setpoint to a value. */
static double way_to(const struct lyap_tick_parts *tick, size_t s, double value)
{
    const struct lyap_plant *plant = tick->controller->plant;
    return lyap_short_way(plant, plant->setpoint_state[s],
                          value - tick->state->tracking.gain_setpoint[s]);
}

bool lyap_gain_is_near(const struct lyap_tick_parts *tick, const struct lyap_snapshot *snapshot)
{
    const struct lyap_redesign *redesign = tick->controller->redesign;
    for (size_t s = 0; redesign->follows && s < redesign->plant->setpoints; s++)
        if (fabs(way_to(tick, s, snapshot->gain_setpoint[s])) > redesign->reach[s])
            return false;
    return true;
}

bool lyap_gain_rescue(struct lyap_tick_parts *tick)
{
    const struct lyap_controller *controller = tick->controller;
    const struct lyap_plant *plant = controller->plant;
    double here[LYAP_MAX_INPUTS];
    bool is_far = false;
    if (!controller->plan->redesign.follows || tick->state->envelope.anchored)
        return false;
    for (size_t s = 0; s < plant->setpoints; s++) {
        here[s] = tick->estimator.predicted.mean[plant->setpoint_state[s]];
        is_far |= fabs(way_to(tick, s, here[s])) > controller->redesign->reach[s];
    }
    if (!is_far ||
        !lyap_redesign_is_needed(&controller->plan->redesign,
                                 lyap_snapshot_redesign_work(controller, tick->own_snapshot),
                                 tick->snapshot->context, here,
                                 lyap_snapshot_schedule(controller, tick->snapshot)))
        return false;
    memcpy(tick->state->tracking.gain_setpoint, here, plant->setpoints * sizeof *here);
    return true;
}

static void lead_machine(struct lyap_tick_parts *tick)
{
    const struct lyap_plant *plant = tick->controller->plant;
    struct lyap_state *state = tick->state;
    double *setpoint = state->tracking.gain_setpoint;
    for (size_t s = 0; s < plant->setpoints; s++) {
        state->tracking.rate[s] = tick->evaluation.rate ? tick->evaluation.setpoint_rates[s] : 0;
        if (setpoint[s] == state->held[s])
            continue;
        double way = way_to(tick, s, state->held[s]);
        double machine = way_to(tick, s, tick->estimator.predicted.mean[plant->setpoint_state[s]]);
        double most = lyap_sign(way) * machine + lead_of(tick->controller, s);
        setpoint[s] =
            most >= fabs(way) ? state->held[s] : setpoint[s] + lyap_sign(way) * lyap_max(most, 0);
    }
}

/* What the new P adds to the root of V is a step for the envelope, and drift for the audit. */
static void count_change(struct lyap_tick_parts *tick)
{
    struct lyap_evaluation *evaluation = &tick->evaluation;
    const double *estimate = tick->estimator.predicted.mean, *schedule = evaluation->schedule;
    if (!tick->state->tracking.redesigned)
        lyap_model_schedule(evaluation->model, tick->snapshot->context, tick->last_schedule);
    evaluation->schedule = tick->last_schedule;
    double before = lyap_evaluate(evaluation, estimate);
    evaluation->schedule = schedule;
    double after = lyap_evaluate(evaluation, estimate);
    double level = tick->controller->plan->kalman.level;
    double step =
        level * lyap_envelope_shift(&tick->state->envelope, before / level, after / level);
    tick->step_V = lyap_square(sqrt(tick->step_V) + sqrt(step));
    tick->gain_drift = (after - before) / tick->controller->period;
}

void lyap_gain_follow(struct lyap_tick_parts *tick)
{
    struct lyap_tracking *tracking = &tick->state->tracking;
    bool redesigned = tick->snapshot->redesigned;
    tick->gain_drift = 0;
    if (!tick->controller->plan->redesign.follows)
        return;
    lead_machine(tick);
    if (!tick->renewed || !(redesigned || tracking->redesigned))
        return;
    if (tick->state->envelope.anchored)
        count_change(tick);
    tracking->redesigned = redesigned;
    memcpy(tick->last_schedule, tick->evaluation.schedule,
           lyap_model_schedule_size(tick->controller->model) * sizeof(double));
}

void lyap_gain_outlook(const struct lyap_controller *controller, const struct lyap_state *state,
                       double *setpoint)
{
    const struct lyap_tracking *tracking = &state->tracking;
    double ahead = controller->slow_ticks * controller->period / 2;
    for (size_t s = 0; s < controller->plant->setpoints; s++) {
        double lead = lead_of(controller, s);
        setpoint[s] =
            controller->redesign->follows
                ? tracking->gain_setpoint[s] + lyap_clamp(ahead * tracking->rate[s], -lead, lead)
                : state->held[s];
    }
}
