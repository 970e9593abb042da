#include "controller/promise.h"

#include "base/number.h"
#include "controller/diagnosis.h"
#include "estimator/error_bound.h"
#include "math/normal.h"

#include <stdlib.h>

/* V is surely outside its envelope when this many sigmas of the estimate do not bring it back. */
#define SURE_SIGMAS 3.0
/* The error has grown threefold. */
#define GROSSLY_GROWN 9.0

static void find_weights(const struct lyap_evaluation *typical, double *weight)
{
    size_t states = typical->plant->states;
    double *unit = lyap_doubles(2 * states), *row = unit + states;
    lyap_clf_value(typical->model, typical->schedule, typical->work, unit, row);
    for (size_t i = 0; i < states; i++) {
        unit[i] = 1;
        lyap_clf_hessian_product(typical->model, typical->schedule, typical->work, unit, row);
        unit[i] = 0;
        weight[i] = row[i] / 2;
    }
    free(unit);
}

static bool is_setpoint(const struct lyap_plant *plant, size_t state)
{
    bool found = false;
    for (size_t s = 0; s < plant->setpoints; s++)
        found |= plant->setpoint_state[s] == state;
    return found;
}

int lyap_promise_plan(struct lyap_controller *controller, const struct lyap_evaluation *typical,
                      struct lyap_error *error)
{
    const struct lyap_plant *plant = controller->plant;
    struct lyap_plan *plan = controller->plan;
    struct lyap_promise *promise = &plan->promise;
    promise->bound = lyap_pool_doubles(&plan->pool, plant->states);
    promise->weight = lyap_pool_doubles(&plan->pool, plant->states);
    controller->bounded_state = lyap_pool_alloc(&plan->pool, plant->states, sizeof(size_t));
    if (lyap_model_wanted_bounds(plant, &controller->config->bound, promise->bound, error))
        return -1;
    for (size_t i = 0; i < plant->states; i++) {
        bool is_named = isfinite(promise->bound[i]);
        if (is_named || is_setpoint(plant, i))
            controller->bounded_state[controller->bounded++] = i;
        /*
         * V is scaled to the tightest bound. The others' tubes need be no tighter than was asked.
         */
        double least = is_named                ? promise->bound[i]
                       : is_setpoint(plant, i) ? lyap_model_noise_bound(plant, i)
                                               : 0;
        promise->bound[i] =
            lyap_max(least, lyap_model_extent(controller->model, i, plan->kalman.level));
    }
    /* Bonferroni's inequality, over both sides of each. */
    promise->sigmas = lyap_normal_quantile((1 - controller->config->confidence) /
                                           (2 * (double)controller->bounded));
    find_weights(typical, promise->weight);
    return 0;
}

static bool is_surely_outside(const struct lyap_tick_parts *tick)
{
    const double *weight = tick->controller->plan->promise.weight;
    double noise = 0;
    for (size_t i = 0; i < tick->controller->plant->states; i++)
        noise += weight[i] * lyap_predicted_variance(&tick->estimator, i);
    return sqrt(tick->evaluation.V) - SURE_SIGMAS * sqrt(noise) > sqrt(tick->record->envelope);
}

static void check_tubes(struct lyap_tick_parts *tick, double width)
{
    const struct lyap_controller *controller = tick->controller;
    const struct lyap_promise *promise = &controller->plan->promise;
    for (size_t k = 0; k < controller->bounded; k++) {
        size_t i = controller->bounded_state[k];
        double own = lyap_error_bound(&tick->estimator, i, promise->sigmas);
        double most = fabs(tick->evaluation.z[i]) + own, tube = width * promise->bound[i];
        if (!(most <= tube))
            lyap_raise(tick, LYAP_CAUSE_UNSURE, i, most, own, tube);
    }
}

/*
 * V also rises while a new load is being learnt. That is no runaway as long as the promised states
 * are near, or nothing else is amiss. Braking for a constraint is nothing amiss: the machine falls
 * behind its reference, and a stop would let it coast through.
 */
static bool may_be_learning(const struct lyap_tick_parts *tick)
{
    const struct lyap_controller *controller = tick->controller;
    uint32_t alarms = tick->state->supervisor.in_force;
    bool is_far = false;
    for (size_t k = 0; k < controller->bounded; k++) {
        size_t i = controller->bounded_state[k];
        is_far |= lyap_square(tick->evaluation.z[i] / controller->plan->promise.bound[i]) >
                  LYAP_FAR_LEVELS;
    }
    bool is_amiss =
        tick->is_gross || alarms & (LYAP_BIT(LYAP_REASON_MODEL) | LYAP_BIT(LYAP_REASON_INFEASIBLE));
    return !(is_far && is_amiss) && !(alarms & LYAP_BIT(LYAP_REASON_STATE_RANGE));
}

/* A runaway that the model cannot explain, as under a reversed sensor, must not be waited out. */
static bool is_beyond_doubt(const struct lyap_tick_parts *tick, double V)
{
    bool out_of_range = tick->record->symptoms.causes & LYAP_CAUSE_BIT(LYAP_CAUSE_STATE_RANGE);
    return tick->is_gross && tick->controller->plan->rules.rule[LYAP_REASON_GROWTH].is_default &&
           (out_of_range ||
            V > GROSSLY_GROWN * lyap_max(tick->state->envelope.onset, LYAP_FAR_LEVELS));
}

static bool has_envelope(struct lyap_tick_parts *tick)
{
    int decay = tick->controller->config->decay;
    return decay == LYAP_DECAY_ALWAYS ||
           (decay == LYAP_DECAY_CAPTURED &&
            (tick->state->envelope.anchored || lyap_filter_can_capture(&tick->filter)));
}

/* A wrong model is no reason to take control from a policy that keeps the promise. */
static void excuse_model(struct lyap_tick_parts *tick, bool is_broken)
{
    if (!(is_broken && tick->is_gross) &&
        tick->controller->plan->rules.rule[LYAP_REASON_MODEL].is_default)
        tick->findings.excused |= LYAP_BIT(LYAP_REASON_MODEL);
}

void lyap_promise_check_inside(struct lyap_tick_parts *tick)
{
    const struct lyap_plant *plant = tick->controller->plant;
    const struct lyap_plan *plan = tick->controller->plan;
    struct lyap_envelope *envelope = &tick->state->envelope;
    if (!has_envelope(tick)) {
        *envelope = (struct lyap_envelope){0};
        tick->estimator.head->tube_width = 1;
        excuse_model(tick, tick->state->supervisor.in_force & LYAP_BIT(LYAP_REASON_BARRIER));
        return;
    }
    double level = plan->kalman.level, V = tick->evaluation.V / level,
           shrink = plan->filter.conditions.shrink;
    lyap_envelope_advance(envelope, tick->passed != 1 ? pow(shrink, tick->passed) : shrink, V,
                          tick->step_V / level);
    double width = lyap_envelope_width(envelope->inner);
    tick->estimator.head->tube_width = width;
    tick->record->envelope = level * width * width;
    for (size_t s = 0; s < plant->setpoints; s++)
        tick->record->tube[s] =
            width * plan->promise.bound[plant->setpoint_state[s]] + lyap_tracking_lead(tick, s);
    bool surely = V > width * width && is_surely_outside(tick);
    if (surely)
        lyap_diagnose_envelope(tick, LYAP_CAUSE_GROWTH);
    else
        check_tubes(tick, width);
    if (!lyap_envelope_watch(envelope, V, surely) || may_be_learning(tick))
        tick->findings.minor |= LYAP_BIT(LYAP_REASON_GROWTH);
    else if (is_beyond_doubt(tick, V))
        tick->findings.urgent |= LYAP_BIT(LYAP_REASON_GROWTH);
    excuse_model(tick, surely);
}

void lyap_promise_check_staying(struct lyap_tick_parts *tick, const struct lyap_filtered *filtered,
                                const struct lyap_box *box)
{
    const struct lyap_plan *plan = tick->controller->plan;
    const struct lyap_trial *sent = &filtered->sent;
    double inner =
        lyap_envelope_decayed(tick->state->envelope.inner, plan->filter.conditions.shrink);
    const struct lyap_tightest *tightest = &filtered->tightest;
    if (tightest->unstoppable)
        lyap_raise(tick, LYAP_CAUSE_UNSTOPPABLE, 0, 0, 0, 0);
    else if (!(tightest->room >= 0))
        lyap_raise(tick,
                   tightest->room + tightest->doubt >= 0 ? LYAP_CAUSE_NEAR_CONSTRAINT
                                                         : LYAP_CAUSE_CONSTRAINT,
                   tightest->constraint, tightest->margin, tightest->room + tightest->doubt,
                   tightest->doubt);
    if (!isfinite(sent->decay + sent->drift + sent->next_V))
        lyap_diagnose_undefined(tick);
    else if (!tick->state->envelope.anchored ||
             sent->next_V <= plan->kalman.level * lyap_square(lyap_envelope_width(inner)))
        return;
    else if (filtered->standing == LYAP_OVERRULED)
        lyap_raise(tick, LYAP_CAUSE_LIMIT, tightest->constraint, tightest->margin, 0, 0);
    else if (filtered->standing == LYAP_UNMET)
        lyap_diagnose_saturation(tick, box, sent->u);
    else if (!(tick->record->symptoms.causes & LYAP_CAUSE_BIT(LYAP_CAUSE_GROWTH)))
        lyap_diagnose_envelope(tick, LYAP_CAUSE_EDGE);
}
