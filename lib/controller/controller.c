#include "base/number.h"
#include "controller/tick.h"
#include "estimator/timeline.h"

#include <stdlib.h>
#include <string.h>

/*
 * By default gamma is this many times the LQR's rate. At 1, sound policies have up to two thirds of
 * their commands altered. It never closes more than half of the gap to the envelope in a tick.
 */
#define APPROACH 20.0

static int check_settings(const struct lyap_config *config, const struct lyap_model *model,
                          struct lyap_error *error)
{
    if (config->approach > 0 && config->approach < config->alpha)
        return lyap_fail_at(error, lyap_config_place(config, "certificate.approach"),
                            "certificate.approach must be at least certificate.alpha, %g",
                            config->alpha);
    if (config->decay != LYAP_DECAY_NEVER && !lyap_model_has_lqr(model))
        return lyap_fail_at(error, lyap_config_place(config, "certificate.decay"),
                            "the model has no LQR, so certificate.decay must be never");
    if (config->policy_kind == LYAP_POLICY_MODEL && !lyap_model_has_policy(model))
        return lyap_fail_at(error, lyap_config_place(config, "policy.kind"),
                            "the model holds no policy: set policy.kind to lqr or external");
    return 0;
}

static int read_setpoint(struct lyap_controller *controller, struct lyap_error *error)
{
    const struct lyap_plant *plant = controller->plant;
    const struct lyap_named_list *list = &controller->config->setpoint;
    memcpy(controller->setpoint, plant->setpoint_default, sizeof controller->setpoint);
    for (size_t e = 0; e < list->count; e++) {
        const struct lyap_named *entry = &list->entry[e];
        size_t first, count, found = 0;
        if (lyap_plant_find(plant, entry->name, entry->place, &first, &count, error))
            return -1;
        for (size_t s = 0; s < plant->setpoints; s++)
            if (plant->setpoint_state[s] - first < count) {
                controller->setpoint[s] = entry->value;
                found++;
            }
        if (!found)
            return lyap_fail_at(error, entry->place,
                                "'%s' takes no setpoint: mark it with 'setpoint' in the plant file",
                                entry->name);
    }
    return 0;
}

/* `share` of the way through each context's range. */
static void context_at(const struct lyap_plant *plant, double share, double *context)
{
    for (size_t j = 0; j < plant->contexts; j++) {
        const struct lyap_variable *variable = &plant->variable[plant->states + j];
        double span = variable->max - variable->min;
        context[j] = isfinite(span) ? variable->min + share * span : variable->initial;
    }
}

/*
 * Puts an evaluator in the middle of the context's range. False if no context holds the setpoint.
 */
static bool find_working_point(const struct lyap_controller *controller,
                               struct lyap_evaluator *typical)
{
    static const double shares[] = {0, 1, 0.5};
    double context[LYAP_MAX_CONTEXTS];
    bool reachable = false;
    for (size_t s = 0; s < LYAP_COUNT(shares); s++) {
        context_at(controller->plant, shares[s], context);
        reachable |= lyap_evaluator_move(typical, context, controller->setpoint, false);
    }
    if (!typical->reference->reachable)
        lyap_evaluator_move(typical, context, controller->plant->setpoint_default, false);
    return reachable;
}

static void plan_redesign(struct lyap_controller *controller, const double *context)
{
    struct lyap_plan *plan = controller->plan;
    plan->redesign = (struct lyap_redesign){controller->plant,           controller->model,
                                            controller->period,          plan->kalman.level,
                                            controller->bounded,         controller->bounded_state,
                                            .bound = plan->promise.bound};
    /* A proof is of the model as it is stored, at the controller's setpoint. */
    lyap_redesign_plan(&plan->redesign, context, controller->setpoint, controller->config->proof);
    plan->redesign.below = plan->coverage.below;
    plan->redesign.above = plan->coverage.above;
    controller->redesign = &plan->redesign;
}

/* The published method asks for decay at each tick, and for nothing else. */
static bool recovers(const struct lyap_controller *controller)
{
    int decay = controller->config->decay;
    return decay == LYAP_DECAY_CAPTURED ||
           (decay == LYAP_DECAY_ALWAYS && !controller->plan->filter.conditions.pointwise);
}

static int plan_parts(struct lyap_controller *controller, struct lyap_error *error)
{
    struct lyap_plan *plan = controller->plan;
    struct lyap_evaluator *typical = lyap_evaluator_new(controller->plant, controller->model, NULL);
    int status = find_working_point(controller, typical)
                     ? 0
                     : lyap_fail_at(error, lyap_config_place(controller->config, "setpoint"),
                                    "no equilibrium within the limits holds this setpoint");
    if (!status) {
        lyap_kalman_plan(&plan->kalman, controller->config, &typical->at, &plan->pool);
        lyap_filter_open(&plan->filter, typical->at.equilibrium, controller->config->barrier_rate,
                         recovers(controller));
        status = lyap_promise_plan(controller, &typical->at, error);
    }
    if (!status)
        plan_redesign(controller, typical->reference->context);
    free(typical);
    return status;
}

static void plan_rates(struct lyap_controller *controller)
{
    const struct lyap_config *config = controller->config;
    struct lyap_plan *plan = controller->plan;
    double period = controller->period,
           rate = lyap_max(lyap_model_rate(controller->model), config->alpha);
    controller->loop_time = 1 / rate;
    controller->approach =
        config->approach > 0
            ? config->approach
            : lyap_max(lyap_min(APPROACH * rate, M_LN2 / period), 2 * config->alpha);
    plan->kalman = (struct lyap_kalman){.plant = controller->plant,
                                        .stepper = controller->stepper,
                                        .period = period,
                                        .slow_ticks = controller->slow_ticks,
                                        .loop_time = controller->loop_time,
                                        .patience = lyap_patience(controller->loop_time),
                                        .level = config->tolerance / config->alpha,
                                        .exact = config->exact};
    plan->filter =
        (struct lyap_filter){.kalman = &plan->kalman,
                             .model = controller->model,
                             .conditions = {.alpha = config->alpha,
                                            .tolerance = config->tolerance,
                                            .shrink = exp(-config->alpha * period),
                                            .approach = exp(-controller->approach * period),
                                            .pointwise = controller->approach == config->alpha}};
}

static void plan_times(struct lyap_controller *controller)
{
    const struct lyap_config *config = controller->config;
    struct lyap_plan *plan = controller->plan;
    /* A timeout shorter than a tick would make every gap between two frames a silence. */
    plan->timeout = (int64_t)lyap_max(floor(config->sensor_timeout * config->fast_hz + 1e-9), 1);
    plan->valid_for = lyap_max(config->sensor_timeout, 2 * controller->period);
    plan->stale_after = (plan->timeout + 1) / 2;
    plan->deadline = (int64_t)floor(config->policy_deadline * config->fast_hz + 1e-9);
    plan->policy_period = llround(lyap_model_policy_period(controller->model) * config->fast_hz);
}

struct lyap_controller *lyap_controller_new(const struct lyap_config *config,
                                            const struct lyap_plant *plant,
                                            const struct lyap_model *model,
                                            struct lyap_error *error)
{
    if (check_settings(config, model, error))
        return NULL;
    struct lyap_controller *controller = lyap_alloc(1, sizeof *controller);
    struct lyap_plan *plan = lyap_alloc(1, sizeof *plan);
    *controller = (struct lyap_controller){
        .config = config,
        .plant = plant,
        .model = model,
        .stepper = lyap_stepper_new(plant, 1 / config->fast_hz),
        .period = 1 / config->fast_hz,
        .tolerance = config->tolerance,
        .slow_ticks = (unsigned)lyap_max(round(config->fast_hz / config->slow_hz), 1),
        .plan = plan,
    };
    plan_rates(controller);
    if (lyap_timeline_plan(&plan->kalman, config, &plan->pool, error) ||
        read_setpoint(controller, error) ||
        lyap_rules_read(&plan->rules, config, plan->kalman.patience, error) ||
        lyap_input_limits_read(&plan->filter.limits, config, plant, error) ||
        plan_parts(controller, error)) {
        lyap_controller_free(controller);
        return NULL;
    }
    plan_times(controller);
    plan->stream = lyap_tracking_plan(controller);
    plan->snapshot = lyap_snapshot_lay_out(controller);
    struct lyap_tick_parts tick;
    plan->state_size =
        sizeof(struct lyap_state) + lyap_tick_bind(&tick, controller, NULL) * sizeof(double);
    return controller;
}

void lyap_controller_free(struct lyap_controller *controller)
{
    if (!controller)
        return;
    lyap_filter_close(&controller->plan->filter);
    lyap_pool_free(controller->plan->pool);
    lyap_stepper_free(controller->stepper);
    free(controller->plan);
    free(controller);
}

bool lyap_controller_accepts(const struct lyap_controller *controller, const double *context,
                             const double *setpoint)
{
    const struct lyap_plant *plant = controller->plant;
    const struct lyap_redesign *redesign = controller->redesign;
    double *plant_work = lyap_doubles(lyap_plant_work_size(plant));
    double *point = lyap_doubles(lyap_plant_point_size(plant));
    double *work = lyap_doubles(redesign->work_size);
    bool accepts = lyap_reference_point(plant, plant_work, context, setpoint, point, NULL) &&
                   (lyap_redesign_is_home(redesign, setpoint) ||
                    lyap_redesign_solve(redesign, work, context, setpoint));
    free(plant_work), free(point), free(work);
    return accepts;
}

double lyap_controller_bound(const struct lyap_controller *controller, size_t state)
{
    return controller->config->decay == LYAP_DECAY_NEVER ? NAN
                                                         : controller->plan->promise.bound[state];
}

char *lyap_symptom_text(const struct lyap_controller *controller,
                        const struct lyap_symptom *symptom, char *text, size_t room)
{
    return lyap_symptom_describe(controller->plant, symptom, text, room);
}
