/* One tick: estimate, propose, project, audit, judge. */
#include "base/number.h"
#include "controller/diagnosis.h"
#include "controller/intake.h"
#include "filter/margin.h"
#include "filter/safety_filter.h"
#include "math/kernels.h"

#include <string.h>

/* What the tick has found so far. */
struct progress {
    bool jump_covered; /* the audit accepts V's change by a new snapshot or setpoint */
    bool fell_back, changed;
};

static double V_at(struct lyap_tick_work *tick, const double *x)
{
    for (size_t i = 0; i < tick->controller->plant->states; i++)
        tick->z[i] = x[i] - tick->equilibrium[i];
    return lyap_clf_value(tick->controller->model, tick->view, tick->model_work, tick->z,
                          tick->gradient);
}

static void evaluate_certificate(struct lyap_tick_work *tick)
{
    const struct lyap_plant *plant = tick->controller->plant;
    tick->V = V_at(tick, tick->estimator.predicted.mean);
    for (size_t j = 0; j < plant->contexts; j++) {
        tick->slope_c[j] =
            lyap_clf_context_gradient(tick->controller->model, tick->view, tick->model_work, j,
                                      tick->gradient_slopes + j * plant->states);
        tick->grad_c[j] =
            tick->slope_c[j] -
            lyap_dot(plant->states, tick->gradient, lyap_reference_jacobian(tick->goal, plant, j));
    }
}

static void watch_growth(struct lyap_tick_work *tick, uint32_t missed)
{
    const struct lyap_controller *controller = tick->controller;
    struct lyap_state *state = tick->state;
    double shrink = controller->guard->shrink, promised = state->envelope.tight;
    enum lyap_growth growth = lyap_envelope_check(
        &state->envelope, (struct lyap_envelope_sample){
                              .V = tick->V,
                              .error = lyap_margin_of_size(tick),
                              .level = controller->tolerance / controller->config->alpha,
                              .shrink = missed ? pow(shrink, 1.0 + missed) : shrink,
                              .alarmed = state->supervisor.in_force & LYAP_BIT(LYAP_REASON_GROWTH),
                          });
    if (growth != LYAP_WITHIN)
        lyap_diagnose_growth(tick, lyap_min(promised, state->envelope.bound));
    if (growth != LYAP_GROWING)
        tick->findings.minor |= LYAP_BIT(LYAP_REASON_GROWTH);
}

/* A proof covers the declared contexts, and the configured setpoint alone. */
static bool is_proved(const struct lyap_tick_work *tick, uint32_t causes)
{
    const struct lyap_controller *controller = tick->controller;
    bool inside = controller->proved_level > 0 && tick->V <= controller->proved_level;
    for (size_t s = 0; s < controller->plant->setpoints; s++)
        inside &= tick->goal->setpoint[s] == controller->setpoint[s];
    return inside && !(causes & LYAP_BIT(LYAP_REASON_CONTEXT_RANGE));
}

static void measure_energy(struct lyap_tick_work *tick, uint32_t missed, struct progress *progress,
                           struct lyap_record *record)
{
    struct lyap_envelope *envelope = &tick->state->envelope;
    /* The same state as the last tick predicted, so that only the snapshot and the goal differ. */
    if (envelope->started && (tick->renewed || tick->goal_moved))
        progress->jump_covered = lyap_envelope_renew(envelope, V_at(tick, tick->next));
    evaluate_certificate(tick);
    if (!isfinite(tick->V)) {
        lyap_diagnose_undefined(tick);
        return;
    }
    watch_growth(tick, missed);
    record->snapshot = tick->snapshot->id;
    record->V = tick->V;
    record->proved = is_proved(tick, tick->findings.causes);
    record->envelope = envelope->bound;
    record->mismatch = tick->estimator.head->mismatch;
}

/* The built-in policies cancel the estimated load, and saturate by themselves. */
static void finish_built_in(const struct lyap_tick_work *tick, double *u)
{
    const struct lyap_plant *plant = tick->controller->plant;
    const double *load = LYAP_INPUTS(plant, tick->estimator.predicted.mean);
    lyap_axpy(plant->inputs, -1, load, u);
    if (lyap_usable(plant->inputs, u))
        lyap_box_clamp(&tick->controller->guard->limits.box, plant->inputs, u, u);
}

static void find_lqr(const struct lyap_tick_work *tick, double *u)
{
    const struct lyap_plant *plant = tick->controller->plant;
    lyap_model_lqr(tick->controller->model, tick->view, tick->z, u);
    lyap_axpy(plant->inputs, 1, LYAP_INPUTS(plant, tick->equilibrium), u);
    finish_built_in(tick, u);
}

static void ask_model(struct lyap_tick_work *tick)
{
    const struct lyap_plant *plant = tick->controller->plant;
    struct lyap_state *state = tick->state;
    size_t first_input = lyap_plant_order(plant);
    double previous[LYAP_MAX_INPUTS];
    /* After the safe command the policy starts anew. The load's share was not its own doing. */
    bool has_previous = state->proposal.given && lyap_usable(plant->inputs, state->proposal.u) &&
                        tick->estimator.head->coasting_until <= state->proposal.at;
    for (size_t j = 0; j < plant->inputs; j++)
        previous[j] = state->proposal.u[j] + tick->estimator.predicted.mean[first_input + j];
    memcpy(tick->point, tick->estimator.predicted.mean, first_input * sizeof(double));
    memcpy(tick->point + first_input, state->sent, plant->inputs * sizeof(double));
    struct lyap_policy_query query = {tick->z, tick->point, tick->equilibrium,
                                      has_previous ? previous : NULL};
    state->proposal = (struct lyap_last_proposal){.at = state->now, .given = true};
    lyap_model_policy(tick->controller->model, tick->view, tick->next_work, &query,
                      state->proposal.u, NULL);
    finish_built_in(tick, state->proposal.u);
}

static void check_proposal(struct lyap_tick_work *tick, const double *proposal)
{
    const struct lyap_limits *limits = &tick->controller->guard->limits;
    struct lyap_state *state = tick->state;
    struct lyap_symptoms *symptoms = &tick->record->symptoms;
    for (size_t j = 0; j < limits->inputs; j++)
        if (!lyap_usable(1, &proposal[j])) {
            lyap_raise(tick, LYAP_CAUSE_BAD_PROPOSAL, j, proposal[j], 0, LYAP_MAX_MAGNITUDE);
            return;
        }
    double saturated[LYAP_MAX_INPUTS];
    lyap_box_clamp(&limits->box, limits->inputs, proposal, saturated);
    tick->findings.causes |=
        lyap_chatter_watch(&state->protection.proposed, limits, saturated, symptoms);
    tick->findings.causes |=
        lyap_chatter_watch(&state->protection.sent, limits, state->sent, symptoms);
}

/* Writes the policy's proposal to the record. */
static void propose(struct lyap_tick_work *tick, const double *lqr, struct lyap_record *record)
{
    const struct lyap_guard *guard = tick->controller->guard;
    struct lyap_state *state = tick->state;
    size_t inputs = guard->limits.inputs;
    int kind = tick->controller->config->policy_kind;
    int64_t age = state->now - state->proposal.at;
    if (kind == LYAP_POLICY_LQR) {
        memcpy(record->proposal, lqr, inputs * sizeof *lqr);
        return;
    }
    if (kind == LYAP_POLICY_MODEL && (!state->proposal.given || age >= guard->policy_period))
        ask_model(tick);
    if (kind == LYAP_POLICY_EXTERNAL && (!state->proposal.given || age > guard->deadline)) {
        lyap_raise(tick, LYAP_CAUSE_NO_PROPOSAL, 0, (double)age * tick->controller->period, 0,
                   tick->controller->config->policy_deadline);
        return;
    }
    memcpy(record->proposal, state->proposal.u, inputs * sizeof(double));
    check_proposal(tick, record->proposal);
}

static void check_command(struct lyap_tick_work *tick, const struct lyap_repair *repair,
                          const struct lyap_box *box)
{
    const struct lyap_trial *sent = &repair->sent;
    if (!isfinite(sent->decay + sent->held + sent->drift + sent->margin))
        lyap_diagnose_undefined(tick);
    else if (repair->standing == LYAP_LIKELY)
        lyap_raise(tick, LYAP_CAUSE_NO_MARGIN, 0, sent->margin, 0,
                   tick->controller->tolerance - lyap_max(sent->decay, sent->held));
    else if (repair->standing == LYAP_OVERRULED)
        lyap_diagnose_limit(tick);
    else if (repair->standing == LYAP_UNMET)
        lyap_diagnose_saturation(tick, box, sent->u);
    tick->findings.causes |=
        lyap_protection_check_rms(&tick->state->protection, &tick->controller->guard->limits,
                                  sent->u, &tick->record->symptoms);
}

static void command(struct lyap_tick_work *tick, const double *lqr, struct progress *progress,
                    struct lyap_record *record)
{
    const struct lyap_controller *controller = tick->controller;
    const struct lyap_limits *limits = &controller->guard->limits;
    struct lyap_state *state = tick->state;
    progress->fell_back =
        state->supervisor.fallback || !lyap_usable(limits->inputs, record->proposal);
    const double *proposal = progress->fell_back ? lqr : record->proposal;
    struct lyap_box box = lyap_protection_box(&state->protection, limits, state->sent);
    struct lyap_repair repair = lyap_repair(tick, &box, proposal, lqr);
    const struct lyap_trial *sent = &repair.sent;
    check_command(tick, &repair, &box);
    for (size_t j = 0; j < limits->inputs; j++) {
        record->u[j] = sent->u[j];
        progress->changed |= sent->u[j] != proposal[j];
    }
    record->decay = sent->decay;
    record->drift = sent->drift;
    record->margin = sent->margin;
    record->audit = repair.audit && progress->jump_covered;
    record->barrier = repair.barrier;
    state->envelope.unmet = repair.standing >= LYAP_OVERRULED;
    state->envelope.expected = sent->next_V;
    state->envelope.credit += lyap_max(controller->tolerance - sent->held, 0) * controller->period;
}

static bool is_vetoed(struct lyap_tick_work *tick)
{
    struct lyap_supervisor *supervisor = &tick->state->supervisor;
    lyap_supervisor_observe(supervisor, &tick->controller->guard->rules, tick->findings);
    return lyap_supervisor_veto(supervisor, tick->findings.causes) != LYAP_REASON_NONE;
}

static void go_safe(struct lyap_tick_work *tick, struct lyap_record *record)
{
    struct lyap_state *state = tick->state;
    memcpy(record->u, tick->controller->guard->limits.safe, sizeof record->u);
    record->decay = record->drift = record->margin = NAN;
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
    *record = (struct lyap_record){.tick = state->tick,
                                   .snapshot = state->snapshot_id,
                                   .valid_for = controller->guard->valid_for,
                                   .V = NAN,
                                   .envelope = NAN,
                                   .mismatch = NAN};
    for (size_t j = 0; j < controller->plant->inputs; j++)
        record->proposal[j] = NAN;
}

void lyap_step(const struct lyap_controller *controller, const struct lyap_snapshot *snapshot,
               struct lyap_state *state, const struct lyap_input *input, struct lyap_record *record)
{
    struct lyap_tick_work tick;
    struct progress progress = {.jump_covered = true};
    double lqr[LYAP_MAX_INPUTS] = {0};
    lyap_tick_bind(&tick, controller, state);
    open_record(controller, state, record);
    tick.record = tick.estimator.record = record;
    tick.findings = (struct lyap_findings){0};

    lyap_supervisor_command(&state->supervisor, input->command, input->stop_reason);
    lyap_take_input(&tick, input);
    if (state->estimated) {
        lyap_take_snapshot(&tick, snapshot);
        measure_energy(&tick, input->missed, &progress, record);
        find_lqr(&tick, lqr);
        propose(&tick, lqr, record);
    }
    if (!is_vetoed(&tick))
        command(&tick, lqr, &progress, record);
    if (is_vetoed(&tick))
        go_safe(&tick, record);
    lyap_supervisor_judge(&state->supervisor, tick.findings.causes, progress.fell_back,
                          progress.changed, record);

    record->proved &= record->verdict < LYAP_INFEASIBLE;
    record->seq = state->seq;
    memcpy(state->sent, record->u, sizeof state->sent);
    lyap_estimator_command(&tick.estimator, state->now, record->u);
    lyap_protection_spend(&state->protection, &controller->guard->limits, record->u, 1);
    state->tick++;
}
