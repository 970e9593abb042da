/* One tick: estimate, propose, project, audit, judge. */
#include "base/number.h"
#include "controller/diagnosis.h"
#include "controller/intake.h"
#include "estimator/disturbances.h"
#include "plant/curves.h"

#include <string.h>

/* What the tick has found so far. */
struct tick_progress {
    bool fell_back, changed;
};

static void evaluate_certificate(struct lyap_tick_parts *tick, struct lyap_record *record)
{
    lyap_evaluate(&tick->evaluation, tick->estimator.predicted.mean);
    lyap_evaluate_context(&tick->evaluation);
    if (!isfinite(tick->evaluation.V + tick->step_V)) {
        lyap_diagnose_undefined(tick);
        return;
    }
    lyap_promise_check_inside(tick);
    record->snapshot = tick->snapshot->id;
    record->V = tick->evaluation.V;
    record->proved = tick->controller->proved_level > 0 && lyap_enter_region(tick);
    record->mismatch = tick->estimator.head->mismatch;
}

/* The built-in policies cancel the estimated disturbances, and saturate by themselves. */
static void finish_built_in(const struct lyap_tick_parts *tick, double *u)
{
    const struct lyap_plant *plant = tick->controller->plant;
    lyap_commands_for(tick->estimator.kalman, tick->estimator.predicted.mean, u, u);
    if (lyap_usable(plant->inputs, u))
        lyap_box_clamp(&tick->controller->plan->filter.limits.box, plant->inputs, u, u);
}

/* The drive has been off since the last proposal, so the policy's next step is a first one. */
static bool was_interrupted(const struct lyap_tick_parts *tick)
{
    return !tick->state->proposal.given ||
           tick->estimator.head->coasting_until > tick->state->proposal.at;
}

static void ask_model(struct lyap_tick_parts *tick)
{
    const struct lyap_plant *plant = tick->controller->plant;
    const struct lyap_model *model = tick->controller->model;
    struct lyap_last_proposal *proposal = &tick->state->proposal;
    size_t first_input = lyap_plant_order(plant), m = plant->inputs;
    uint64_t author = lyap_model_policy_identity(model);
    bool continues =
        !was_interrupted(tick) && proposal->author == author && lyap_usable(m, proposal->own);
    if (!continues)
        memset(tick->policy_memory, 0, lyap_model_memory_size(model) * sizeof(double));
    memcpy(tick->filter.point, tick->estimator.predicted.mean, first_input * sizeof(double));
    memcpy(tick->filter.point + first_input, tick->filter.sent, m * sizeof(double));
    proposal->at = tick->state->now;
    proposal->given = true;
    proposal->author = author;
    /* In the work of the next state's V, since that of this one is still needed. */
    lyap_evaluate_policy(&tick->evaluation, tick->filter.next.work, tick->filter.point,
                         continues ? proposal->own : NULL, tick->policy_memory, proposal->u, NULL);
    memcpy(proposal->own, proposal->u, m * sizeof(double));
    if (lyap_usable(m, proposal->own))
        lyap_box_clamp(&tick->controller->plan->filter.limits.box, m, proposal->own, proposal->own);
    finish_built_in(tick, proposal->u);
}

static void check_proposal(struct lyap_tick_parts *tick, const double *proposal)
{
    const struct lyap_input_limits *limits = &tick->controller->plan->filter.limits;
    struct lyap_state *state = tick->state;
    struct lyap_symptoms *symptoms = &tick->record->symptoms;
    for (size_t j = 0; j < limits->inputs; j++)
        if (!lyap_usable(1, &proposal[j])) {
            lyap_raise(tick, LYAP_CAUSE_BAD_PROPOSAL, j, proposal[j], 0, LYAP_MAX_MAGNITUDE);
            return;
        }
    double saturated[LYAP_MAX_INPUTS];
    lyap_box_clamp(&limits->box, limits->inputs, proposal, saturated);
    lyap_chatter_watch(&state->protection.proposed, limits, saturated, symptoms);
    lyap_chatter_watch(&state->protection.sent, limits, state->sent, symptoms);
}

/* Writes the policy's proposal to the record. */
static void propose(struct lyap_tick_parts *tick, const double *lqr, struct lyap_record *record)
{
    const struct lyap_plan *plan = tick->controller->plan;
    struct lyap_state *state = tick->state;
    const struct lyap_plant *plant = tick->controller->plant;
    int kind = tick->controller->config->policy_kind;
    int64_t age = state->now - state->proposal.at;
    if (kind != LYAP_POLICY_MODEL) /* so that no later reload finds a stale memory */
        state->proposal.author = 0;
    if (kind == LYAP_POLICY_LQR) {
        lyap_commands_of(plant, lqr, record->proposal);
        return;
    }
    if (kind == LYAP_POLICY_MODEL && (was_interrupted(tick) || age >= plan->policy_period))
        ask_model(tick);
    if (kind == LYAP_POLICY_EXTERNAL && (!state->proposal.given || age > plan->deadline)) {
        lyap_raise(tick, LYAP_CAUSE_NO_PROPOSAL, 0, (double)age * tick->controller->period, 0,
                   tick->controller->config->policy_deadline);
        return;
    }
    if (kind == LYAP_POLICY_MODEL) /* which works in drives */
        lyap_commands_of(plant, state->proposal.u, record->proposal);
    else
        memcpy(record->proposal, state->proposal.u, plant->inputs * sizeof(double));
    check_proposal(tick, record->proposal);
}

/* Back from drives to commands. One that the filter left alone goes out as it was proposed. */
static void undo_curves(const struct lyap_plant *plant, const struct lyap_box *allowed,
                        const double *proposed, struct tick_progress *progress,
                        struct lyap_record *record)
{
    double u[LYAP_MAX_INPUTS];
    lyap_commands_of(plant, record->u, u);
    for (size_t j = 0; j < plant->inputs; j++) {
        double wanted =
            !progress->fell_back && record->u[j] == proposed[j] ? record->proposal[j] : u[j];
        record->u[j] = lyap_clamp(wanted, allowed->low[j], allowed->high[j]);
        progress->changed |= record->u[j] != wanted;
    }
}

static void command(struct lyap_tick_parts *tick, const double *lqr, struct tick_progress *progress,
                    struct lyap_record *record)
{
    const struct lyap_controller *controller = tick->controller;
    const struct lyap_input_limits *limits = &controller->plan->filter.limits;
    struct lyap_state *state = tick->state;
    progress->fell_back =
        state->supervisor.fallback || !lyap_usable(limits->inputs, record->proposal);
    double drives[LYAP_MAX_INPUTS];
    const double *proposal = progress->fell_back ? lqr : drives;
    struct lyap_box allowed, box;
    lyap_protection_box(&state->protection, limits, state->sent, &allowed);
    lyap_drives_of(controller->plant, record->proposal, drives);
    lyap_drives_of(controller->plant, allowed.low, box.low);
    lyap_drives_of(controller->plant, allowed.high, box.high);
    struct lyap_filtered filtered;
    lyap_filter_command(&tick->filter, state->envelope.anchored ? state->envelope.inner : INFINITY,
                        &box, proposal, lqr, &filtered);
    record->proved &= filtered.keeps_region;
    const struct lyap_trial *sent = &filtered.sent;
    lyap_promise_check_staying(tick, &filtered, &box);
    for (size_t j = 0; j < limits->inputs; j++) {
        record->u[j] = sent->u[j];
        progress->changed |= sent->u[j] != proposal[j];
    }
    if (controller->plant->has_curves)
        undo_curves(controller->plant, &allowed, proposal, progress, record);
    lyap_protection_check_rms(&state->protection, limits, record->u, &record->symptoms);
    record->decay = sent->decay;
    record->drift = sent->drift + tick->gain_drift;
    record->audit = record->decay + record->drift <= controller->tolerance && !tick->setpoint_moved;
    record->barrier = filtered.barrier;
}

static bool is_vetoed(struct lyap_tick_parts *tick)
{
    struct lyap_supervisor *supervisor = &tick->state->supervisor;
    tick->findings.causes |= lyap_symptom_reasons(&tick->record->symptoms);
    lyap_supervisor_observe(supervisor, &tick->controller->plan->rules, tick->findings);
    return lyap_supervisor_veto(supervisor, tick->findings.causes) != LYAP_REASON_NONE;
}

static void go_safe(struct lyap_tick_parts *tick, struct lyap_record *record)
{
    struct lyap_state *state = tick->state;
    const struct lyap_input_limits *limits = &tick->controller->plan->filter.limits;
    memcpy(record->u, limits->safe, limits->inputs * sizeof *record->u);
    record->decay = record->drift = NAN;
    for (size_t s = 0; s < tick->controller->plant->setpoints; s++)
        record->tube[s] = NAN;
    record->audit = record->barrier = false;
    state->envelope = (struct lyap_envelope){0};
    tick->estimator.head->coasting_until = state->now + 1;
    if (tick->findings.causes & LYAP_BIT(LYAP_REASON_NUMERIC)) {
        lyap_estimator_abandon(&tick->estimator);
        state->estimated = false;
    }
}

static void open_record(const struct lyap_controller *controller, const struct lyap_state *state,
                        struct lyap_record *record)
{
    /* The arrays come last, and most plants use little of them. */
    memset(record, 0, offsetof(struct lyap_record, symptoms.symptom));
    record->tick = state->tick;
    record->snapshot = state->snapshot_id;
    record->valid_for = controller->plan->valid_for;
    record->V = record->margin = record->envelope = record->mismatch = NAN;
    for (size_t j = 0; j < controller->plant->inputs; j++)
        record->proposal[j] = record->tube[j] = NAN;
}

void lyap_step(const struct lyap_controller *controller, const struct lyap_snapshot *snapshot,
               struct lyap_state *state, const struct lyap_input *input, struct lyap_record *record)
{
    struct lyap_tick_parts tick;
    struct tick_progress progress = {0};
    double lqr[LYAP_MAX_INPUTS];
    lyap_tick_bind(&tick, controller, state);
    open_record(controller, state, record);
    tick.record = tick.estimator.record = record;
    tick.findings = (struct lyap_findings){0};

    lyap_supervisor_command(&state->supervisor, input->command, input->stop_reason);
    lyap_take_input(&tick, input);
    lyap_drives_of(controller->plant, state->sent, tick.filter.sent);
    bool is_estimated = state->estimated;
    if (is_estimated) {
        lyap_take_snapshot(&tick, snapshot);
        evaluate_certificate(&tick, record);
        lyap_evaluate_lqr(&tick.evaluation, lqr);
        finish_built_in(&tick, lqr);
        propose(&tick, lqr, record);
    }
    if (!is_vetoed(&tick) && is_estimated)
        command(&tick, lqr, &progress, record);
    if (is_vetoed(&tick))
        go_safe(&tick, record);
    lyap_supervisor_judge(&state->supervisor, tick.findings.causes, progress.fell_back,
                          progress.changed, record);

    record->proved &= record->verdict < LYAP_INFEASIBLE;
    record->seq = state->seq;
    memcpy(state->sent, record->u, controller->plant->inputs * sizeof *state->sent);
    lyap_estimator_command(&tick.estimator, state->now, record->u);
    lyap_protection_spend(&state->protection, &controller->plan->filter.limits, record->u, 1);
    lyap_filter_remember(&tick.filter, lyap_command_at(&tick.estimator, state->now),
                         record->enable);
    state->tick++;
}
