/* A state's memory: its layout, its start, and what others may read from it or carry into it. */
#include "base/flat.h"
#include "base/number.h"
#include "controller/gain_following.h"
#include "plant/setpoints.h"

#include <math.h>
#include <string.h>

size_t lyap_tick_bind(struct lyap_tick_parts *tick, const struct lyap_controller *controller,
                      struct lyap_state *state)
{
    const struct lyap_plan *plan = controller->plan;
    struct lyap_flat flat = {state ? state->memory : NULL, 0};
    tick->controller = controller;
    tick->state = state;
    flat.used = lyap_estimator_bind(&tick->estimator, &plan->kalman, flat.base);
    lyap_evaluation_bind(&tick->evaluation, controller->plant, controller->model, &flat);
    lyap_filter_bind(&tick->filter, &plan->filter, &flat);
    tick->filter.estimator = &tick->estimator;
    tick->filter.memory = state ? &state->filter : NULL;
    tick->filter.now = &tick->evaluation;
    tick->filter.plant_work = tick->estimator.plant_work;
    lyap_tracking_bind(&tick->tracking, controller->plant, &flat);
    tick->last_schedule = lyap_flat_doubles(&flat, lyap_last_schedule_size(controller));
    tick->policy_memory = lyap_flat_doubles(&flat, lyap_model_memory_size(controller->model));
    tick->own_reference = lyap_flat_objects(&flat, 1, lyap_reference_size(controller->plant));
    tick->own_snapshot = lyap_flat_objects(&flat, 1, lyap_snapshot_size(controller));
    return flat.used;
}

size_t lyap_state_size(const struct lyap_controller *controller)
{
    return controller->plan->state_size;
}

/* The estimator of a state that is only read. */
static struct lyap_estimator estimator_of(const struct lyap_controller *controller,
                                          const struct lyap_state *state)
{
    struct lyap_estimator estimator;
    lyap_estimator_bind(&estimator, &controller->plan->kalman, (double *)state->memory);
    return estimator;
}

struct lyap_state *lyap_state_new(const struct lyap_controller *controller)
{
    struct lyap_state *state = lyap_alloc(1, lyap_state_size(controller));
    struct lyap_estimator estimator = estimator_of(controller, state);
    lyap_estimator_init(&estimator);
    memcpy(estimator.reference, lyap_plant_nominal(controller->plant),
           lyap_plant_point_size(controller->plant) * sizeof(double));
    memcpy(state->sent, controller->plan->filter.limits.safe, sizeof state->sent);
    memcpy(state->wanted, controller->setpoint, sizeof state->wanted);
    memcpy(state->held, controller->setpoint, sizeof state->held);
    memcpy(state->tracking.gain_setpoint, controller->setpoint, sizeof state->held);
    state->now = -1;
    return state;
}

const double *lyap_state_estimate(const struct lyap_controller *controller,
                                  const struct lyap_state *state)
{
    return state->estimated ? estimator_of(controller, state).predicted.mean : NULL;
}

bool lyap_state_outlook(const struct lyap_controller *controller, const struct lyap_state *state,
                        struct lyap_outlook *outlook)
{
    if (!state->estimated)
        return false;
    const struct lyap_plant *plant = controller->plant;
    struct lyap_estimator estimator = estimator_of(controller, state);
    outlook->tick = state->tick;
    outlook->epoch = state->epoch;
    for (size_t j = 0; j < plant->contexts; j++) {
        outlook->context[j] = estimator.predicted.mean[plant->states + j];
        outlook->context_rate[j] = estimator.head->trend[j];
    }
    memcpy(outlook->setpoint, state->held, plant->setpoints * sizeof *outlook->setpoint);
    lyap_gain_outlook(controller, state, outlook->gain_setpoint);
    outlook->moves = state->tracking.moves;
    return true;
}

void lyap_state_recall_context(const struct lyap_controller *controller, struct lyap_state *state,
                               const double *context)
{
    const struct lyap_plant *plant = controller->plant;
    struct lyap_estimator estimator = estimator_of(controller, state);
    memcpy(LYAP_CONTEXT(plant, estimator.filtered.mean), context,
           plant->contexts * sizeof *context);
    estimator.head->has_run = true;
}

const double *lyap_state_reference(const struct lyap_controller *controller,
                                   const struct lyap_state *state)
{
    return state->estimated ? estimator_of(controller, state).reference : NULL;
}

void lyap_state_errors(const struct lyap_controller *controller, const struct lyap_state *state,
                       double *now, double *next)
{
    struct lyap_tick_parts tick;
    lyap_tick_bind(&tick, controller, (struct lyap_state *)state);
    for (size_t i = 0; i < controller->plant->states; i++) {
        now[i] = tick.evaluation.z[i];
        next[i] = lyap_short_way(controller->plant, i,
                                 tick.filter.next_state[i] - tick.evaluation.equilibrium[i]);
    }
}

void lyap_state_constants(const struct lyap_controller *controller, const struct lyap_state *state,
                          struct lyap_constants *constants)
{
    const struct lyap_kalman *kalman = &controller->plan->kalman;
    struct lyap_estimator estimator = estimator_of(controller, state);
    *constants = (struct lyap_constants){0};
    for (size_t v = kalman->first_load; v < kalman->first_rate; v++) {
        size_t j = lyap_disturbance_at(kalman, v)->index;
        bool is_load = v < kalman->first_gain;
        (is_load ? constants->load : constants->gain)[j] =
            is_load && estimator.head->held ? estimator.head->load[j] : estimator.filtered.mean[v];
        (is_load ? constants->load_variance : constants->gain_variance)[j] =
            estimator.head->kept_variance[v - kalman->first_load];
    }
}

void lyap_state_recall_constants(const struct lyap_controller *controller, struct lyap_state *state,
                                 const struct lyap_constants *constants)
{
    const struct lyap_kalman *kalman = &controller->plan->kalman;
    struct lyap_estimator estimator = estimator_of(controller, state);
    for (size_t v = kalman->first_load; v < kalman->first_rate; v++) {
        const struct lyap_disturbance *disturbance = lyap_disturbance_at(kalman, v);
        bool is_load = v < kalman->first_gain;
        double value = (is_load ? constants->load : constants->gain)[disturbance->index];
        double variance =
            (is_load ? constants->load_variance : constants->gain_variance)[disturbance->index];
        if (!disturbance->is_constant || !(variance > 0) ||
            !(fabs(value) <= 2 * disturbance->bound))
            continue;
        estimator.filtered.mean[v] = value;
        estimator.head->kept_variance[v - kalman->first_load] =
            lyap_min(variance, lyap_square(disturbance->bound / 2));
    }
}

void lyap_state_overrule(const struct lyap_controller *controller, struct lyap_state *state,
                         const double *u, bool enable)
{
    struct lyap_estimator estimator = estimator_of(controller, state);
    memcpy(state->sent, u, controller->plant->inputs * sizeof *u);
    lyap_estimator_command(&estimator, state->now, u);
    if (!enable)
        estimator.head->coasting_until = state->now + 1;
}
