#include "base/number.h"
#include "controller/tick.h"
#include "filter/barrier.h"

#include <stdlib.h>
#include <string.h>

/* Solves P(normal < sigmas) = confidence. */
static double sigmas_for(double confidence)
{
    double low = 0, high = 10;
    for (int halving = 0; halving < 50; halving++) {
        double middle = (low + high) / 2;
        if (erfc(middle * M_SQRT1_2) / 2 > 1 - confidence)
            low = middle;
        else
            high = middle;
    }
    return high;
}

static int check_settings(const struct lyap_config *config, const struct lyap_model *model,
                          struct lyap_error *error)
{
    if (config->sensor_delay * config->fast_hz > LYAP_MAX_DELAY_TICKS)
        return lyap_fail_at(error, lyap_config_place(config, "sensors.delay"),
                            "sensors.delay is more than %d ticks", LYAP_MAX_DELAY_TICKS);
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

static int plan_estimator(struct lyap_controller *controller, struct lyap_error *error)
{
    const struct lyap_plant *plant = controller->plant;
    const struct lyap_config *config = controller->config;
    struct lyap_plan *plan = controller->plan;
    struct lyap_reference *reference = lyap_alloc(1, lyap_reference_size(plant));
    double *work = lyap_doubles(lyap_plant_work_size(plant));
    double context[LYAP_MAX_CONTEXTS];
    bool reachable = false;
    for (int end = 0; end <= 1; end++) {
        context_at(plant, end, context);
        lyap_reference_solve(reference, plant, work, context, controller->setpoint);
        reachable |= reference->reachable;
    }
    context_at(plant, 0.5, context);
    lyap_reference_solve(reference, plant, work, context, controller->setpoint);
    reachable |= reference->reachable;
    if (!reference->reachable)
        lyap_reference_solve(reference, plant, work, context, plant->setpoint_default);
    plan->kalman = (struct lyap_kalman){.plant = plant,
                                        .stepper = controller->stepper,
                                        .period = controller->period,
                                        .delay = config->sensor_delay * config->fast_hz,
                                        .slow_ticks = controller->slow_ticks};
    lyap_kalman_plan(&plan->kalman, config, reference->point, &plan->pool);
    free(work);
    free(reference);
    return reachable ? 0
                     : lyap_fail_at(error, lyap_config_place(config, "setpoint"),
                                    "no equilibrium within the limits holds this setpoint");
}

/* Raises each state's weight to its weight in V near this snapshot's reference. */
static void find_weights(struct lyap_controller *controller, const struct lyap_snapshot *snapshot)
{
    const struct lyap_model *model = controller->model;
    const double *schedule = lyap_snapshot_schedule(controller, snapshot);
    size_t states = controller->plant->states;
    double *weight = controller->plan->filter.weight;
    double *work = lyap_doubles(lyap_model_work_size(model));
    double *unit = lyap_doubles(2 * states), *row = unit + states;
    lyap_clf_value(model, schedule, work, unit, row);
    for (size_t i = 0; i < states; i++) {
        unit[i] = 1;
        lyap_clf_hessian_product(model, schedule, work, unit, row);
        unit[i] = 0;
        weight[i] = lyap_max(row[i] / 2, weight[i]);
    }
    free(unit);
    free(work);
}

/*
 * Disturbances add at most 2 delta sqrt(V) to the rate of V. A command that has alpha V to spare
 * absorbs all but delta^2 / alpha of that, so the tolerance widens by as much.
 */
static void widen_tolerance(struct lyap_controller *controller)
{
    const struct lyap_plant *plant = controller->plant;
    struct lyap_plan *plan = controller->plan;
    double delta = 0;
    for (size_t i = 0; i < plant->states; i++)
        delta += plan->kalman.disturbance[i] * sqrt(plan->filter.weight[i]);
    plan->filter.disturbance = delta > 0 ? plan->kalman.disturbance : NULL;
    controller->tolerance = plan->filter.conditions.tolerance =
        controller->config->tolerance + delta * delta / controller->config->alpha;
}

static void plan_certificate(struct lyap_controller *controller)
{
    static const double shares[] = {0, 1, 0.5};
    struct lyap_plan *plan = controller->plan;
    plan->filter.weight = lyap_pool_doubles(&plan->pool, controller->plant->states);
    plan->snapshot = lyap_snapshot_lay_out(controller);
    struct lyap_snapshot *snapshot = lyap_snapshot_new(controller);
    struct lyap_outlook outlook = {.epoch = 1};
    memcpy(outlook.setpoint, controller->setpoint, sizeof outlook.setpoint);
    for (size_t s = 0; s < LYAP_COUNT(shares); s++) {
        context_at(controller->plant, shares[s], outlook.context);
        lyap_snapshot_build(controller, &outlook, snapshot);
        find_weights(controller, snapshot);
    }
    widen_tolerance(controller);
    struct lyap_evaluator *typical = lyap_evaluator_new(controller->plant, controller->model);
    lyap_evaluator_move(typical, snapshot->context, controller->setpoint, false);
    lyap_barriers_plan(&plan->filter, &typical->at, &plan->pool);
    free(typical);
    free(snapshot);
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
        .slow_ticks = (unsigned)lyap_max(round(config->fast_hz / config->slow_hz), 1),
        .plan = plan,
    };
    plan->filter = (struct lyap_filter){
        .kalman = &plan->kalman,
        .model = model,
        .barrier_rate = config->barrier_rate,
        .sigmas = sigmas_for(config->confidence),
        .conditions = {.alpha = config->alpha, .shrink = exp(-config->alpha * controller->period)}};
    if (read_setpoint(controller, error) || lyap_rules_read(&plan->rules, config, error) ||
        lyap_input_limits_read(&plan->filter.limits, config, plant, error) ||
        plan_estimator(controller, error)) {
        lyap_controller_free(controller);
        return NULL;
    }
    plan_times(controller);
    plan_certificate(controller);
    struct lyap_tick_parts tick;
    plan->state_size =
        sizeof(struct lyap_state) + lyap_tick_bind(&tick, controller, NULL) * sizeof(double);
    return controller;
}

void lyap_controller_free(struct lyap_controller *controller)
{
    if (!controller)
        return;
    lyap_pool_free(controller->plan->pool);
    lyap_stepper_free(controller->stepper);
    free(controller->plan);
    free(controller);
}

double lyap_controller_bound(const struct lyap_controller *controller, size_t state)
{
    return lyap_model_extent(controller->model, state,
                             controller->tolerance / controller->config->alpha);
}

char *lyap_symptom_text(const struct lyap_controller *controller,
                        const struct lyap_symptom *symptom, char *text, size_t room)
{
    return lyap_symptom_describe(controller->plant, symptom, text, room);
}
