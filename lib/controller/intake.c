#include "controller/intake.h"

#include "base/number.h"
#include "controller/diagnosis.h"
#include "controller/gain_following.h"
#include "estimator/disturbances.h"
#include "estimator/model_check.h"
#include "estimator/timeline.h"

#include <string.h>

/* A snapshot is stale after this many slow periods, and of no use at this share of the range. */
#define SNAPSHOT_PERIODS 5
#define SNAPSHOT_DISTANCE 0.05
/* Motion contradicts the model grossly at this many times the alarm's level. */
#define GROSS 5.0
/* Of a period whose length is measured, as a share of the usual one. */
#define SHORTEST_PERIOD 0.01

static bool is_usable_setpoint(struct lyap_tick_parts *tick, const double *values)
{
    for (size_t s = 0; s < tick->controller->plant->setpoints; s++)
        if (!lyap_usable(1, &values[s])) {
            lyap_raise(tick, LYAP_CAUSE_ABSURD_SETPOINT, s, values[s], 0, LYAP_MAX_MAGNITUDE);
            return false;
        }
    return true;
}

static bool acceptable(struct lyap_tick_parts *tick, const struct lyap_input *input)
{
    const struct lyap_plant *plant = tick->controller->plant;
    for (size_t o = 0; input->y && o < plant->outputs; o++)
        if (fabs(input->y[o]) > LYAP_MAX_MAGNITUDE) {
            lyap_raise(tick, LYAP_CAUSE_ABSURD_READING, o, input->y[o], 0, LYAP_MAX_MAGNITUDE);
            return false;
        }
    return !input->has_setpoint ||
           (is_usable_setpoint(tick, input->setpoint) &&
            (!input->has_setpoint_rate || is_usable_setpoint(tick, input->setpoint_rate)) &&
            (!input->has_setpoint_acceleration ||
             is_usable_setpoint(tick, input->setpoint_acceleration)));
}

static double seconds(const struct lyap_tick_parts *tick, int64_t periods)
{
    return (double)periods * tick->controller->period;
}

/* Through periods with no step, the bridge held the last command until that ran out. */
static void pass_time(struct lyap_tick_parts *tick, uint32_t missed, int64_t stretch_ns)
{
    const struct lyap_plan *plan = tick->controller->plan;
    struct lyap_state *state = tick->state;
    uint32_t history = (uint32_t)plan->kalman.history;
    for (uint32_t k = missed > history ? missed - history : 0; k < missed; k++)
        lyap_estimator_command(&tick->estimator, state->now + 1 + k,
                               k < plan->timeout ? state->sent : plan->filter.limits.safe);
    if (missed)
        lyap_protection_spend(&state->protection, &plan->filter.limits, state->sent, missed);
    state->now += 1 + (int64_t)missed;
    tick->stretch = 0;
    if (plan->kalman.is_timed) {
        tick->stretch = lyap_clamp((double)stretch_ns * 1e-9 / tick->controller->period,
                                   SHORTEST_PERIOD - 1, 1);
        lyap_timeline_pass(&tick->estimator, state->now, 1 + (uint64_t)missed, tick->stretch);
    }
    tick->passed = 1.0 + missed + tick->stretch;
    if (missed <= plan->timeout || !state->fed)
        return;
    /* To the bridge that was a silence, even if a frame is waiting now. */
    struct lyap_findings silence = {.now = state->frame_at + plan->timeout + 1,
                                    .causes = LYAP_BIT(LYAP_REASON_SILENCE)};
    lyap_supervisor_observe(&state->supervisor, &plan->rules, silence);
    silence.now = state->now;
    lyap_supervisor_observe(&state->supervisor, &plan->rules, silence);
    lyap_note(&tick->record->symptoms, LYAP_CAUSE_NO_FRAME, 0,
              seconds(tick, state->now - state->frame_at), 0, seconds(tick, plan->timeout));
    tick->record->symptoms.causes = 0; /* it is over, unless this tick finds it again */
    lyap_estimator_restart(&tick->estimator, false);
    memcpy(state->sent, plan->filter.limits.safe, sizeof state->sent);
}

static void forget_sender(struct lyap_tick_parts *tick)
{
    tick->state->proposal = (struct lyap_last_proposal){0};
    lyap_tracking_forget(tick);
    lyap_estimator_init(&tick->estimator);
}

static void take_frame(struct lyap_tick_parts *tick, const struct lyap_input *input)
{
    const struct lyap_controller *controller = tick->controller;
    struct lyap_state *state = tick->state;
    struct lyap_estimator *estimator = &tick->estimator;
    double age = lyap_max((double)input->age_ns * 1e-9 / controller->period, 0);
    if (input->restarted || input->new_sender) {
        lyap_estimator_restart(estimator, true);
        memcpy(state->sent, controller->plan->filter.limits.safe, sizeof state->sent);
    }
    state->fed = true;
    state->seq = input->seq;
    state->frame_at = state->now - (int64_t)lyap_min(age, (double)controller->plan->timeout + 1);
    state->drive_off = input->drive_off;
    if (input->drive_off)
        estimator->head->coasting_until = state->now;
    lyap_estimator_applied(estimator, state->now, age, input->has_applied ? input->applied : NULL,
                           input->drive_off ? controller->plan->filter.limits.safe : NULL);
    if (!estimator->head->running ||
        state->now - estimator->head->filtered_at >= (int64_t)estimator->kalman->history - 1) {
        lyap_estimator_restart(estimator, false);
        state->epoch++;
        state->envelope = (struct lyap_envelope){0};
    }
    lyap_estimator_sample(estimator, state->now, age, input->y);
}

static void estimate(struct lyap_tick_parts *tick)
{
    const struct lyap_plan *plan = tick->controller->plan;
    struct lyap_state *state = tick->state;
    struct lyap_estimator *estimator = &tick->estimator;
    int64_t quiet = state->now - state->frame_at;
    if (state->fed && quiet > plan->timeout) {
        lyap_estimator_restart(estimator, false);
        lyap_raise(tick, LYAP_CAUSE_NO_FRAME, 0, seconds(tick, quiet), 0,
                   seconds(tick, plan->timeout));
        return;
    }
    if (estimator->head->running)
        lyap_estimator_predict(estimator, state->now);
    if (!estimator->head->running || estimator->head->unheard)
        tick->findings.causes |= LYAP_BIT(LYAP_REASON_WAITING);
    if (!estimator->head->running)
        return;
    if (!lyap_usable(plan->kalman.size, estimator->predicted.mean) ||
        !isfinite(estimator->head->mismatch)) {
        lyap_diagnose_undefined(tick);
        return;
    }
    lyap_check_sensors(tick);
    if (estimator->head->unheard)
        return;
    state->estimated = true;
    if (state->drive_off)
        lyap_raise(tick, LYAP_CAUSE_DRIVE_OFF, 0, 0, 0, 0);
    if (quiet > plan->stale_after)
        lyap_raise(tick, LYAP_CAUSE_OLD_FRAME, 0, seconds(tick, quiet), 0,
                   seconds(tick, plan->stale_after));
    if (estimator->head->mismatch > 1)
        lyap_model_check_explain(estimator);
    tick->is_gross = lyap_disturbances_check(estimator) || estimator->head->mismatch > GROSS;
    lyap_check_ranges(tick);
}

static void take_contents(struct lyap_tick_parts *tick, const struct lyap_input *input)
{
    const struct lyap_plant *plant = tick->controller->plant;
    struct lyap_state *state = tick->state;
    if (input->y && input->new_sender)
        forget_sender(tick);
    lyap_tracking_ask(tick, input);
    if (input->has_proposal && tick->controller->config->policy_kind == LYAP_POLICY_EXTERNAL) {
        state->proposal.at = state->now;
        state->proposal.given = true;
        memcpy(state->proposal.u, input->proposal, plant->inputs * sizeof(double));
    }
    if (input->y)
        take_frame(tick, input);
}

void lyap_take_input(struct lyap_tick_parts *tick, const struct lyap_input *input)
{
    struct lyap_state *state = tick->state;
    pass_time(tick, input->missed, input->stretch_ns);
    tick->findings.now = state->now;
    /* After a resume, a bridge that is still away is waited for, and latches nothing. */
    if (input->command == LYAP_COMMAND_RESUME && !tick->estimator.head->running)
        state->fed = false;
    state->estimated = false;
    tick->record->refused = !acceptable(tick, input);
    if (!tick->record->refused)
        take_contents(tick, input);
    estimate(tick);
}

/* Whether a snapshot is of this run, and near the present in its gain and so many contexts. */
static bool fits(const struct lyap_tick_parts *tick, const struct lyap_snapshot *snapshot,
                 size_t contexts)
{
    const struct lyap_plant *plant = tick->controller->plant;
    bool fits = snapshot->epoch == tick->state->epoch && lyap_gain_is_near(tick, snapshot);
    for (size_t j = 0; j < contexts; j++) {
        const struct lyap_variable *variable = &plant->variable[plant->states + j];
        double context =
            lyap_variable_clamp(variable, tick->estimator.predicted.mean[plant->states + j]);
        fits &= fabs(context - snapshot->context[j]) <=
                SNAPSHOT_DISTANCE * lyap_variable_span(variable);
    }
    return fits;
}

/* With the P and gain of `old`, unless that is NULL. */
static void build_own_snapshot(struct lyap_tick_parts *tick, const struct lyap_snapshot *old)
{
    struct lyap_outlook outlook;
    lyap_state_outlook(tick->controller, tick->state, &outlook);
    if (old)
        lyap_snapshot_revise(tick->controller, &outlook, old, tick->own_snapshot);
    else
        lyap_snapshot_build(tick->controller, &outlook, tick->own_snapshot);
}

static const struct lyap_snapshot *choose_snapshot(struct lyap_tick_parts *tick,
                                                   const struct lyap_snapshot *offered)
{
    const struct lyap_controller *controller = tick->controller;
    const struct lyap_state *state = tick->state;
    struct lyap_snapshot *own = tick->own_snapshot;
    bool newer = offered && offered->epoch == state->epoch &&
                 (own->epoch != state->epoch || offered->id > own->id);
    const struct lyap_snapshot *newest = newer ? offered : own;
    bool is_due = !offered && state->tick - own->id >= controller->slow_ticks;
    if (!is_due && fits(tick, newest, controller->plant->contexts))
        return newest;
    bool gain_serves = !is_due && newest->is_led &&
                       fits(tick, newest, lyap_plant_declared_contexts(controller->plant));
    build_own_snapshot(tick, gain_serves ? newest : NULL);
    return own;
}

void lyap_take_snapshot(struct lyap_tick_parts *tick, const struct lyap_snapshot *snapshot)
{
    struct lyap_state *state = tick->state;
    tick->snapshot = choose_snapshot(tick, snapshot);
    tick->renewed =
        tick->snapshot->id != state->snapshot_id || tick->snapshot->epoch != state->snapshot_epoch;
    if (tick->renewed && lyap_gain_rescue(tick)) {
        build_own_snapshot(tick, NULL);
        tick->snapshot = tick->own_snapshot;
    }
    state->snapshot_id = tick->snapshot->id;
    state->snapshot_epoch = tick->snapshot->epoch;
    lyap_tracking_follow(tick);
    lyap_gain_follow(tick);
    int64_t age = (int64_t)(state->tick - tick->snapshot->id);
    int64_t oldest = (int64_t)SNAPSHOT_PERIODS * tick->controller->slow_ticks;
    if (age > oldest || age < 0)
        lyap_raise(tick, LYAP_CAUSE_OLD_SNAPSHOT, 0, seconds(tick, age), 0, seconds(tick, oldest));
}
