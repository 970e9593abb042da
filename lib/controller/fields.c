/*
 * New state needs one line here, and an index its bound in `below`. Recordings hold these names, so
 * a field whose meaning changes gets a new one.
 */
#include "controller/fields.h"

#include "controller/gain_following.h"
#include "estimator/queue.h"
#include "estimator/stall.h"

#include <string.h>

#define PER_REASON(key, kind, array)                                                               \
    LYAP_MANY(key, kind, array, LYAP_REASONS), .fit = LYAP_FIT_ANY_COUNT
#define PER_SENSOR(key, kind, member)                                                              \
    LYAP_EACH(key, kind, estimator->sensor->member, estimator->kalman->plant->outputs,             \
              sizeof *estimator->sensor)
#define PER_HEALTH(key, kind, member)                                                              \
    LYAP_EACH(key, kind, estimator->health->member, estimator->kalman->plant->outputs,             \
              sizeof *estimator->health)
#define REASON(key, value) LYAP_ONE(key, CODE, value), .below = LYAP_REASONS
#define REASON_SET(key, value) LYAP_ONE(key, WHOLE, value), .below = UINT64_C(1) << LYAP_REASONS

static void list_run(const struct lyap_tick_parts *tick, struct lyap_fields *fields)
{
    const struct lyap_state *state = tick->state;
    const struct lyap_supervisor *supervisor = &state->supervisor;
    size_t setpoints = tick->controller->plant->setpoints;
    const struct lyap_field table[] = {
        {LYAP_ONE("tick", WHOLE, state->tick)},
        {LYAP_ONE("seq", WHOLE, state->seq)},
        {LYAP_ONE("epoch", WHOLE, state->epoch)},
        {LYAP_ONE("now", TIME, state->now)},
        {LYAP_ONE("frame_at", TIME, state->frame_at)},
        {LYAP_ONE("fed", FLAG, state->fed)},
        {LYAP_ONE("drive_off", FLAG, state->drive_off)},
        {LYAP_ONE("snapshot_id", WHOLE, state->snapshot_id)},
        {LYAP_ONE("setpoint.given", FLAG, state->setpoint_given)},
        {LYAP_MANY("setpoint.wanted", REAL, state->wanted, setpoints)},
        {LYAP_MANY("setpoint.tried", REAL, state->tried, setpoints)},
        {LYAP_MANY("setpoint.held", REAL, state->held, setpoints)},
        {LYAP_MANY("setpoint.of_gain", REAL, state->tracking.gain_setpoint, setpoints)},
        {LYAP_ONE("setpoint.derivatives", WHOLE, state->tracking.given), .below = 3},
        {LYAP_MANY("setpoint.rate", REAL, state->tracking.rates[0], setpoints)},
        {LYAP_MANY("setpoint.acceleration", REAL, state->tracking.rates[1], setpoints)},
        {PER_REASON("supervisor.since", TIME, supervisor->since)},
        {PER_REASON("supervisor.until", TIME, supervisor->until)},
        {REASON_SET("supervisor.in_force", supervisor->in_force)},
        {REASON_SET("supervisor.fallback", supervisor->fallback)},
        {REASON("supervisor.latch", supervisor->latch)},
        {LYAP_ONE("supervisor.shutting_down", FLAG, supervisor->shutting_down)},
    };
    lyap_fields_add(fields, table, LYAP_COUNT(table), LYAP_GROUP_RUN);
}

static void list_commands(const struct lyap_tick_parts *tick, struct lyap_fields *fields)
{
    const struct lyap_state *state = tick->state;
    const struct lyap_protection *protection = &state->protection;
    const struct lyap_kalman *kalman = tick->estimator.kalman;
    size_t inputs = tick->controller->plant->inputs;
    const struct lyap_field table[] = {
        {LYAP_MANY("sent", REAL, state->sent, inputs)},
        {LYAP_MANY("history", REAL, tick->estimator.history, kalman->history * inputs),
         .fit = LYAP_FIT_RING, .row = (uint32_t)inputs},
        {LYAP_MANY("stretch", REAL, tick->estimator.stretch,
                   kalman->is_timed ? kalman->history : 0),
         .fit = LYAP_FIT_RING, .row = 1},
        {LYAP_MANY("proposal.u", REAL, state->proposal.u, inputs)},
        {LYAP_ONE("proposal.at", TIME, state->proposal.at)},
        {LYAP_ONE("proposal.given", FLAG, state->proposal.given)},
        {LYAP_MANY("proposal.own", REAL, state->proposal.own, inputs)},
        {LYAP_ONE("proposal.author", WHOLE, state->proposal.author)},
        /* Another author's is cleared before use, so it need not fit. */
        {LYAP_MANY("proposal.memory", REAL, tick->policy_memory,
                   lyap_model_memory_size(tick->controller->model)),
         .fit = LYAP_FIT_ANY_COUNT},
        {LYAP_ONE("filter.driving", FLAG, state->filter.driving)},
        {LYAP_MANY("filter.usual", REAL, state->filter.usual, inputs)},
        {LYAP_MANY("protection.mean_square", REAL, protection->mean_square, inputs)},
        {LYAP_MANY("protection.proposed.slow", REAL, protection->proposed.slow, inputs)},
        {LYAP_MANY("protection.proposed.power", REAL, protection->proposed.power, inputs)},
        {LYAP_MANY("protection.sent.slow", REAL, protection->sent.slow, inputs)},
        {LYAP_MANY("protection.sent.power", REAL, protection->sent.power, inputs)},
    };
    lyap_fields_add(fields, table, LYAP_COUNT(table), LYAP_GROUP_RUN);
}

/* What a fresh start of the estimator begins from. */
static void list_guesses(const struct lyap_estimator *estimator, struct lyap_fields *fields)
{
    const struct lyap_kalman *kalman = estimator->kalman;
    const struct lyap_plant *plant = kalman->plant;
    const double *mean = estimator->filtered.mean, *context = LYAP_CONTEXT(plant, mean);
    const struct lyap_field table[] = {
        {LYAP_ONE("estimator.has_run", FLAG, estimator->head->has_run)},
        {LYAP_ONE("estimator.distrusts_applied", FLAG, estimator->head->distrusts_applied)},
        {LYAP_MANY("estimator.inside", TIME, estimator->head->inside, plant->contexts)},
        {LYAP_ONE("coasting.held", FLAG, estimator->head->held)},
        {LYAP_MANY("coasting.load", REAL, estimator->head->load, plant->inputs)},
        {LYAP_MANY("coasting.load_variance", REAL, estimator->head->load_variance, plant->inputs)},
        {LYAP_MANY("filtered.state", REAL, mean, plant->states)},
        {LYAP_MANY("filtered.context", REAL, context, plant->contexts)},
        {LYAP_MANY("filtered.load", REAL, context + plant->contexts, plant->inputs)},
        {LYAP_MANY("filtered.gain", REAL, mean + kalman->first_gain,
                   kalman->first_rate - kalman->first_gain)},
        {LYAP_MANY("filtered.kept_variance", REAL, estimator->head->kept_variance,
                   2 * plant->inputs)},
    };
    lyap_fields_add(fields, table, LYAP_COUNT(table), LYAP_GROUP_RUN);
}

static void list_estimate(const struct lyap_tick_parts *tick, struct lyap_fields *fields)
{
    const struct lyap_estimator *estimator = &tick->estimator;
    const struct lyap_estimator_head *head = estimator->head;
    const struct lyap_kalman *kalman = estimator->kalman;
    const struct lyap_plant *plant = kalman->plant;
    const struct lyap_envelope *envelope = &tick->state->envelope;
    size_t square = kalman->full_size * kalman->full_size;
    const struct lyap_field table[] = {
        {LYAP_ONE("filter.period", REAL, kalman->period), .fit = LYAP_FIT_SAME_VALUES},
        {LYAP_MANY("filter.core", WHOLE, kalman->full, kalman->full_size),
         .fit = LYAP_FIT_SAME_VALUES},
        {LYAP_MANY("filter.sensor", WHOLE, kalman->sensor, kalman->size),
         .fit = LYAP_FIT_SAME_VALUES},
        {LYAP_EACH("filter.disturbed", WHOLE, kalman->disturbance->index,
                   kalman->size - kalman->first_load, sizeof *kalman->disturbance),
         .fit = LYAP_FIT_SAME_VALUES},
        {LYAP_ONE("estimated", FLAG, tick->state->estimated)},
        {LYAP_ONE("estimator.running", FLAG, head->running)},
        {LYAP_ONE("estimator.unheard", WHOLE, head->unheard), .below = plant->outputs + 1},
        {LYAP_ONE("estimator.filtered_at", TIME, head->filtered_at)},
        {LYAP_ONE("estimator.predicted_at", TIME, head->predicted_at)},
        {LYAP_ONE("estimator.coasting_until", TIME, head->coasting_until)},
        {LYAP_ONE("estimator.excited_until", TIME, head->excited_until)},
        {LYAP_ONE("estimator.tube_width", REAL, head->tube_width)},
        {LYAP_ONE("estimator.wear_is_pinned", FLAG, head->wear_is_pinned)},
        {LYAP_MANY("estimator.pace", REAL, head->peak_rate, plant->contexts)},
        {LYAP_MANY("estimator.trend", REAL, head->trend, plant->contexts)},
        {LYAP_MANY("estimator.correction", REAL, head->correction, plant->contexts)},
        {LYAP_MANY("estimator.variance", REAL, estimator->variance, kalman->size)},
        {LYAP_MANY("estimator.queue", REAL, estimator->queue, lyap_queue_size(kalman))},
        {LYAP_MANY("estimator.motion", REAL, estimator->motion, kalman->size)},
        {LYAP_MANY("estimator.columns", REAL, estimator->transition,
                   kalman->full_size * kalman->full_states)},
        {LYAP_MANY("filtered.covariance", REAL, estimator->filtered.covariance, square)},
        {LYAP_MANY("predicted.mean", REAL, estimator->predicted.mean, kalman->size)},
        {LYAP_MANY("predicted.covariance", REAL, estimator->predicted.covariance, square)},
        {LYAP_MANY("filtered.rate", REAL, estimator->filtered.mean + kalman->first_rate,
                   kalman->size - kalman->first_rate)},
        {LYAP_MANY("estimator.pressed", REAL, estimator->pressed,
                   kalman->size - kalman->first_load)},
        {LYAP_ONE("envelope.anchored", FLAG, envelope->anchored)},
        {LYAP_ONE("envelope.inner", REAL, envelope->inner)},
        {LYAP_ONE("envelope.left_at", REAL, envelope->onset)},
        {LYAP_ONE("envelope.greatest", REAL, envelope->peak)},
        {LYAP_ONE("mismatch.score", REAL, head->mismatch)},
        {LYAP_MANY("mismatch.corrected", REAL, estimator->corrected, plant->states)},
        {LYAP_MANY("mismatch.explained", REAL, estimator->explained, plant->states)},
        {LYAP_MANY("mismatch.allowed", REAL, estimator->allowed, plant->states)},
        {LYAP_MANY("mismatch.moved", REAL, estimator->moved, plant->states)},
    };
    lyap_fields_add(fields, table, LYAP_COUNT(table), LYAP_GROUP_ESTIMATE);
}

static void list_sensors(const struct lyap_estimator *estimator, struct lyap_fields *fields)
{
    const struct lyap_field table[] = {
        {PER_SENSOR("sensor.heard", TIME, heard)},
        {PER_SENSOR("sensor.ever_heard", FLAG, ever_heard)},
        {PER_SENSOR("sensor.samples", WHOLE, samples)},
        {PER_SENSOR("sensor.caution", REAL, caution)},
        {PER_SENSOR("sensor.last", REAL, last)},
        {PER_SENSOR("sensor.power", REAL, power)},
        {PER_SENSOR("sensor.roughness", REAL, roughness)},
        {PER_SENSOR("sensor.bias", REAL, bias)},
        {PER_SENSOR("sensor.biased", REAL, biased)},
        {PER_SENSOR("sensor.missed", REAL, missed)},
        {PER_SENSOR("sensor.scatter", REAL, scatter)},
        {PER_SENSOR("sensor.excess", REAL, excess)},
    };
    lyap_fields_add(fields, table, LYAP_COUNT(table), LYAP_GROUP_ESTIMATE);
}

static void list_health(const struct lyap_estimator *estimator, struct lyap_fields *fields)
{
    const struct lyap_field table[] = {
        {PER_HEALTH("health.fault", CODE, fault), .below = LYAP_FAULTS},
        {PER_HEALTH("health.low", REAL, low)},
        {PER_HEALTH("health.high", REAL, high)},
        {PER_HEALTH("health.used_at", TIME, used_at)},
        {PER_HEALTH("health.suspect_from", TIME, suspect_from)},
        {PER_HEALTH("health.score", REAL, score)},
        {PER_HEALTH("health.dropped_last", REAL, dropped[0])},
        {PER_HEALTH("health.dropped_before", REAL, dropped[1])},
        {PER_HEALTH("health.agreed", WHOLE, agreed)},
        {PER_HEALTH("health.has_reading", FLAG, has_reading)},
        {PER_HEALTH("health.repeats", WHOLE, repeats)},
        {PER_HEALTH("health.changes", WHOLE, changes)},
        {PER_HEALTH("health.under_way", FLAG, under_way)},
        {PER_HEALTH("health.bend", REAL, bend)},
        {PER_HEALTH("health.anchor", REAL, anchor)},
        {PER_HEALTH("health.approach", REAL, approach)},
        {PER_HEALTH("health.anchored", WHOLE, anchored)},
        {PER_HEALTH("health.stillness", WHOLE, stillness)},
        {PER_HEALTH("health.changed_at", TIME, changed_at)},
        {PER_HEALTH("health.pushed", TIME, pushed)},
        {PER_HEALTH("health.reading", REAL, reading)},
        {PER_HEALTH("health.change", REAL, change)},
        {PER_HEALTH("health.quantum", REAL, quantum)},
        {PER_HEALTH("health.reversing", REAL, reversing)},
        {PER_HEALTH("health.repeating", REAL, repeating)},
        {LYAP_MANY("reference.last", REAL, estimator->reference,
                   lyap_plant_point_size(estimator->kalman->plant))},
        {LYAP_MANY("health.stall", REAL, estimator->stall, lyap_stall_size(estimator->kalman))},
    };
    lyap_fields_add(fields, table, LYAP_COUNT(table), LYAP_GROUP_ESTIMATE);
}

static void list_tracking(const struct lyap_tick_parts *tick, struct lyap_fields *fields)
{
    const struct lyap_plant *plant = tick->controller->plant;
    const struct lyap_tracking *tracking = &tick->state->tracking;
    const struct lyap_tracking_work *work = &tick->tracking;
    const struct lyap_field table[] = {
        {LYAP_ONE("tracking.moves", FLAG, tracking->moves)},
        {LYAP_MANY("tracking.rate", REAL, tracking->rate, plant->setpoints)},
        {LYAP_ONE("tracking.at", TIME, tracking->at)},
        {LYAP_ONE("tracking.solved_at", WHOLE, tracking->solved_at)},
        {LYAP_MANY("tracking.streams", REAL, (double *)work->streams,
                   plant->setpoints * sizeof *work->streams / sizeof(double))},
        {LYAP_MANY("tracking.path", REAL, work->motion.path,
                   LYAP_PATH * lyap_plant_point_size(plant))},
        {LYAP_MANY("tracking.offset", REAL, work->motion.offset, lyap_plant_point_size(plant))},
        {LYAP_MANY("tracking.jet", REAL, work->motion.jet, LYAP_JET * plant->setpoints)},
    };
    lyap_fields_add(fields, table, LYAP_COUNT(table), LYAP_GROUP_ESTIMATE);
}

/*
 * The step's own reference and snapshot. The model's schedule follows from the snapshot's context.
 */
static void list_own(const struct lyap_tick_parts *tick, struct lyap_fields *fields)
{
    const struct lyap_plant *plant = tick->controller->plant;
    const struct lyap_snapshot *own = tick->own_snapshot;
    const struct lyap_reference *reference = tick->own_reference,
                                *its = lyap_snapshot_reference(tick->controller, own);
    size_t points = (1 + plant->contexts) * lyap_plant_point_size(plant);
    const struct lyap_field table[] = {
        {LYAP_ONE("snapshot_epoch", WHOLE, tick->state->snapshot_epoch)},
        {LYAP_ONE("goal.is_own", FLAG, tick->state->own_reference)},
        {LYAP_MANY("goal.context", REAL, reference->context, plant->contexts)},
        {LYAP_MANY("goal.setpoint", REAL, reference->setpoint, plant->setpoints)},
        {LYAP_ONE("goal.reachable", FLAG, reference->reachable)},
        {LYAP_ONE("goal.has_tangent", FLAG, reference->has_tangent)},
        {LYAP_MANY("goal.point", REAL, reference->point, points)},
        {LYAP_ONE("snapshot.id", WHOLE, own->id)},
        {LYAP_ONE("snapshot.epoch", WHOLE, own->epoch)},
        {LYAP_MANY("snapshot.context", REAL, own->context, plant->contexts)},
        {LYAP_MANY("snapshot.gain_setpoint", REAL, own->gain_setpoint, plant->setpoints)},
        {LYAP_ONE("snapshot.was_redesigned", FLAG, tick->state->tracking.redesigned)},
        {LYAP_MANY("snapshot.last_schedule", REAL, tick->last_schedule,
                   lyap_last_schedule_size(tick->controller))},
        {LYAP_MANY("snapshot.goal.context", REAL, its->context, plant->contexts)},
        {LYAP_MANY("snapshot.goal.setpoint", REAL, its->setpoint, plant->setpoints)},
        {LYAP_ONE("snapshot.goal.reachable", FLAG, its->reachable)},
        {LYAP_ONE("snapshot.goal.has_tangent", FLAG, its->has_tangent)},
        {LYAP_MANY("snapshot.goal.point", REAL, its->point, points)},
    };
    lyap_fields_add(fields, table, LYAP_COUNT(table), LYAP_GROUP_CERTIFICATE);
}

static void list_filter(const struct lyap_tick_parts *tick, struct lyap_fields *fields)
{
    const struct lyap_plant *plant = tick->controller->plant;
    const struct lyap_filter_memory *memory = &tick->state->filter;
    const double *gain = tick->filter.barriers.gain;
    const struct lyap_field table[] = {
        {LYAP_MANY("filter.active", WHOLE, memory->active, plant->inputs)},
        {LYAP_ONE("brake.age", WHOLE, memory->brake_age)},
        {LYAP_MANY("brake.gain", REAL, gain ? gain : memory->usual,
                   gain ? lyap_brake_schedule_size(&tick->filter.filter->brake) : 0)},
    };
    lyap_fields_add(fields, table, LYAP_COUNT(table), LYAP_GROUP_CERTIFICATE);
}

void lyap_state_fields(const struct lyap_controller *controller, const struct lyap_state *state,
                       struct lyap_fields *fields)
{
    struct lyap_tick_parts tick;
    lyap_tick_bind(&tick, controller, (struct lyap_state *)state);
    fields->count = 0;
    list_run(&tick, fields); /* first, since rings go by `now` */
    list_commands(&tick, fields);
    list_guesses(&tick.estimator, fields);
    list_estimate(&tick, fields);
    list_sensors(&tick.estimator, fields);
    list_health(&tick.estimator, fields);
    list_tracking(&tick, fields);
    list_own(&tick, fields);
    list_filter(&tick, fields);
}

/* Makes anew what follows from the fields, and is too large to be one. */
static void restore_derived(const struct lyap_controller *controller, struct lyap_state *state)
{
    struct lyap_tick_parts tick;
    lyap_tick_bind(&tick, controller, state);
    lyap_snapshot_restore(controller, tick.own_snapshot);
    if (tick.own_reference->has_tangent)
        lyap_reference_add_tangent(tick.own_reference, controller->plant, tick.filter.plant_work);
}

bool lyap_state_take(const struct lyap_controller *controller, struct lyap_state *state,
                     const struct lyap_fields *from, enum lyap_state_group end)
{
    struct lyap_fields to;
    const struct lyap_field *source[LYAP_MAX_FIELDS];
    lyap_state_fields(controller, state, &to);
    for (size_t k = 0, cursor = 0; k < to.count; k++) {
        const struct lyap_field *field = &to.field[k];
        source[k] = lyap_fields_find(from, field->name, &cursor);
        if (!source[k] || lyap_field_fits(field, source[k]))
            continue;
        source[k] = NULL;
        if (field->group < end)
            end = field->group == LYAP_GROUP_RUN ? LYAP_GROUP_ESTIMATE : field->group;
    }
    for (size_t k = 0; k < to.count; k++)
        if (source[k] && to.field[k].group < end &&
            !lyap_field_take(&to.field[k], source[k], state->now))
            return false;
    if (end > LYAP_GROUP_CERTIFICATE)
        restore_derived(controller, state);
    return true;
}

void lyap_state_carry(const struct lyap_controller *from_controller, const struct lyap_state *from,
                      const struct lyap_controller *controller, struct lyap_state *state)
{
    struct lyap_fields fields;
    lyap_state_fields(from_controller, from, &fields);
    lyap_state_take(controller, state, &fields, LYAP_GROUP_CERTIFICATE);
    if (!state->setpoint_given)
        memcpy(state->wanted, controller->setpoint, sizeof state->wanted);
}
