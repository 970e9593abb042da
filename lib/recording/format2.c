/* These layouts are frozen. Of today's program they use only a plant's counts. */
#include "recording/format2.h"

#include "base/memory.h"

#include <math.h>

enum {
    INPUTS = 8,
    CONTEXTS = 8,
    SIGMAS = 24,
    REASONS = 23,
    HISTORY = 256,
    LINE = 64
};

struct v2_state {
    uint64_t tick, seq, epoch;
    int64_t now, frame_at;
    uint8_t fed, drive_off, estimated, setpoint_given;
    double sent[INPUTS], wanted[INPUTS], tried[INPUTS], held[INPUTS];
    uint8_t own_goal;
    uint64_t snapshot_id, snapshot_epoch;
    double proposal[INPUTS];
    int64_t proposal_at;
    uint8_t proposal_given;
    int64_t since[REASONS], until[REASONS];
    uint32_t in_force, fallback, latch;
    uint8_t shutting_down;
    double mean_square[INPUTS];
    double proposed_slow[INPUTS], proposed_power[INPUTS], sent_slow[INPUTS], sent_power[INPUTS];
    uint8_t started, unmet;
    double bound, tight, onset, peak, breach, expected, credit;
};

struct v2_head {
    uint8_t running, has_run;
    size_t unheard;
    int64_t filtered_at, predicted_at, coasting_until;
    double pace[CONTEXTS], trend[CONTEXTS], correction[CONTEXTS], mismatch;
};

struct v2_sensor {
    int64_t heard;
    uint8_t ever_heard;
    uint32_t samples;
    double caution, last, power, roughness, bias, biased, excess;
};

struct v2_goal {
    double context[CONTEXTS], setpoint[INPUTS];
    uint8_t reachable;
};

struct v2_snapshot {
    uint64_t id, epoch;
    double context[CONTEXTS];
};

struct v2_outlook {
    uint64_t tick, epoch;
    double context[CONTEXTS], context_rate[CONTEXTS], setpoint[INPUTS], sigma[SIGMAS];
};

/* Then u, and as many of applied, proposal, setpoint and y as are present. */
struct v2_tick {
    uint64_t tick, seq;
    int64_t t_ns, age_ns;
    double V, decay, drift;
    uint32_t missed;
    uint8_t command, stop_reason, verdict, reason, latch;
    uint8_t has_y, has_applied, has_proposal, has_setpoint, has_snapshot, restarted, drive_off;
    uint8_t enable, certified, audit, unused[5];
};

/* Walks through a payload. What lies past its end is not listed, but still adds to `used`. */
struct v2_walk {
    const struct lyap_chunks *payload;
    const struct lyap_plant *plant;
    struct lyap_fields *fields;
    size_t used;
};

static size_t in_lines(size_t size)
{
    return (size + LINE - 1) / LINE * LINE;
}

static const void *step(struct v2_walk *walk, size_t size)
{
    walk->used += size;
    return walk->used <= walk->payload->size ? walk->payload->bytes + walk->used - size : NULL;
}

static const double *reals(struct v2_walk *walk, const char *name, size_t count)
{
    const double *values = step(walk, count * sizeof *values);
    if (values)
        lyap_fields_add(walk->fields, &(struct lyap_field){LYAP_MANY(name, REAL, values, count)}, 1,
                        0);
    return values;
}

/* The estimator's arrays each began on a cache line. */
static const double *lined_reals(struct v2_walk *walk, const char *name, size_t count)
{
    const double *values = reals(walk, name, count);
    walk->used = in_lines(walk->used);
    return values;
}

static void list_run(struct v2_walk *walk, const struct v2_state *state)
{
    size_t inputs = walk->plant->inputs, setpoints = walk->plant->setpoints;
    const struct lyap_field table[] = {
        {LYAP_ONE("tick", WHOLE, state->tick)},
        {LYAP_ONE("seq", WHOLE, state->seq)},
        {LYAP_ONE("epoch", WHOLE, state->epoch)},
        {LYAP_ONE("now", TIME, state->now)},
        {LYAP_ONE("frame_at", TIME, state->frame_at)},
        {LYAP_ONE("fed", FLAG, state->fed)},
        {LYAP_ONE("drive_off", FLAG, state->drive_off)},
        {LYAP_ONE("estimated", FLAG, state->estimated)},
        {LYAP_ONE("setpoint.given", FLAG, state->setpoint_given)},
        {LYAP_MANY("sent", REAL, state->sent, inputs)},
        {LYAP_MANY("setpoint.wanted", REAL, state->wanted, setpoints)},
        {LYAP_MANY("setpoint.tried", REAL, state->tried, setpoints)},
        {LYAP_MANY("setpoint.held", REAL, state->held, setpoints)},
        {LYAP_ONE("goal.is_own", FLAG, state->own_goal)},
        {LYAP_ONE("snapshot_id", WHOLE, state->snapshot_id)},
        {LYAP_ONE("snapshot_epoch", WHOLE, state->snapshot_epoch)},
        {LYAP_MANY("proposal.u", REAL, state->proposal, inputs)},
        {LYAP_ONE("proposal.at", TIME, state->proposal_at)},
        {LYAP_ONE("proposal.given", FLAG, state->proposal_given)},
    };
    lyap_fields_add(walk->fields, table, LYAP_COUNT(table), 0);
}

static void list_watches(struct v2_walk *walk, const struct v2_state *state)
{
    size_t inputs = walk->plant->inputs;
    const struct lyap_field table[] = {
        {LYAP_MANY("supervisor.since", TIME, state->since, REASONS)},
        {LYAP_MANY("supervisor.until", TIME, state->until, REASONS)},
        {LYAP_ONE("supervisor.in_force", WHOLE, state->in_force)},
        {LYAP_ONE("supervisor.fallback", WHOLE, state->fallback)},
        {LYAP_ONE("supervisor.latch", CODE, state->latch)},
        {LYAP_ONE("supervisor.shutting_down", FLAG, state->shutting_down)},
        {LYAP_MANY("protection.mean_square", REAL, state->mean_square, inputs)},
        {LYAP_MANY("protection.proposed.slow", REAL, state->proposed_slow, inputs)},
        {LYAP_MANY("protection.proposed.power", REAL, state->proposed_power, inputs)},
        {LYAP_MANY("protection.sent.slow", REAL, state->sent_slow, inputs)},
        {LYAP_MANY("protection.sent.power", REAL, state->sent_power, inputs)},
        {LYAP_ONE("envelope.started", FLAG, state->started)},
        {LYAP_ONE("envelope.unmet", FLAG, state->unmet)},
        {LYAP_ONE("envelope.bound", REAL, state->bound)},
        {LYAP_ONE("envelope.tight", REAL, state->tight)},
        {LYAP_ONE("envelope.onset", REAL, state->onset)},
        {LYAP_ONE("envelope.peak", REAL, state->peak)},
        {LYAP_ONE("envelope.breach", REAL, state->breach)},
        {LYAP_ONE("envelope.expected", REAL, state->expected)},
        {LYAP_ONE("envelope.credit", REAL, state->credit)},
    };
    lyap_fields_add(walk->fields, table, LYAP_COUNT(table), 0);
}

#define PER_SENSOR(key, kind, member)                                                              \
    LYAP_EACH(key, kind, sensor->member, walk->plant->outputs, sizeof *sensor)

static void list_estimator(struct v2_walk *walk, const struct v2_head *head,
                           const struct v2_sensor *sensor)
{
    size_t contexts = walk->plant->contexts;
    const struct lyap_field table[] = {
        {LYAP_ONE("estimator.running", FLAG, head->running)},
        {LYAP_ONE("estimator.has_run", FLAG, head->has_run)},
        {LYAP_ONE("estimator.unheard", WHOLE, head->unheard)},
        {LYAP_ONE("estimator.filtered_at", TIME, head->filtered_at)},
        {LYAP_ONE("estimator.predicted_at", TIME, head->predicted_at)},
        {LYAP_ONE("estimator.coasting_until", TIME, head->coasting_until)},
        {LYAP_MANY("estimator.pace", REAL, head->pace, contexts)},
        {LYAP_MANY("estimator.trend", REAL, head->trend, contexts)},
        {LYAP_MANY("estimator.correction", REAL, head->correction, contexts)},
        {LYAP_ONE("mismatch.score", REAL, head->mismatch)},
        {PER_SENSOR("sensor.heard", TIME, heard)},
        {PER_SENSOR("sensor.ever_heard", FLAG, ever_heard)},
        {PER_SENSOR("sensor.samples", WHOLE, samples)},
        {PER_SENSOR("sensor.caution", REAL, caution)},
        {PER_SENSOR("sensor.last", REAL, last)},
        {PER_SENSOR("sensor.power", REAL, power)},
        {PER_SENSOR("sensor.roughness", REAL, roughness)},
        {PER_SENSOR("sensor.bias", REAL, bias)},
        {PER_SENSOR("sensor.biased", REAL, biased)},
        {PER_SENSOR("sensor.excess", REAL, excess)},
    };
    lyap_fields_add(walk->fields, table, LYAP_COUNT(table), 0);
}

static void list_own(struct v2_walk *walk, const struct v2_goal *goal,
                     const struct v2_snapshot *own, const struct v2_goal *its)
{
    size_t contexts = walk->plant->contexts, setpoints = walk->plant->setpoints;
    const struct lyap_field table[] = {
        {LYAP_MANY("goal.context", REAL, goal->context, contexts)},
        {LYAP_MANY("goal.setpoint", REAL, goal->setpoint, setpoints)},
        {LYAP_ONE("goal.reachable", FLAG, goal->reachable)},
        {LYAP_ONE("snapshot.id", WHOLE, own->id)},
        {LYAP_ONE("snapshot.epoch", WHOLE, own->epoch)},
        {LYAP_MANY("snapshot.context", REAL, own->context, contexts)},
        {LYAP_MANY("snapshot.goal.context", REAL, its->context, contexts)},
        {LYAP_MANY("snapshot.goal.setpoint", REAL, its->setpoint, setpoints)},
        {LYAP_ONE("snapshot.goal.reachable", FLAG, its->reachable)},
    };
    lyap_fields_add(walk->fields, table, LYAP_COUNT(table), 0);
}

/* Returns the filtered covariance. */
static const double *walk_arrays(struct v2_walk *walk, size_t full_size)
{
    const struct lyap_plant *plant = walk->plant;
    size_t point = plant->states + plant->contexts + plant->inputs;
    reals(walk, "filtered.state", plant->states);
    reals(walk, "filtered.context", plant->contexts);
    lined_reals(walk, "filtered.load", plant->inputs);
    const double *covariance = lined_reals(walk, "filtered.covariance", full_size * full_size);
    lined_reals(walk, "predicted.mean", point);
    lined_reals(walk, "predicted.covariance", full_size * full_size);
    lined_reals(walk, "estimator.variance", point);
    lined_reals(walk, "estimator.motion", point);
    lined_reals(walk, "history", HISTORY * plant->inputs);
    lined_reals(walk, "mismatch.corrected", plant->states);
    lined_reals(walk, "mismatch.explained", plant->states);
    lined_reals(walk, "mismatch.allowed", plant->states);
    lined_reals(walk, "mismatch.moved", plant->states);
    reals(walk, "envelope.next", plant->states);
    return covariance;
}

/* Returns the filtered covariance, or NULL if a checkpoint with those sizes has another size. */
static const double *walk_checkpoint(struct v2_walk *walk, size_t full_states, size_t full_size)
{
    const struct lyap_plant *plant = walk->plant;
    size_t points = (1 + plant->contexts) * (plant->states + plant->contexts + plant->inputs);
    walk->used = walk->fields->count = 0;
    const struct v2_state *state = step(walk, in_lines(sizeof *state));
    const struct v2_head *head = step(walk, in_lines(sizeof *head));
    const struct v2_sensor *sensor = step(walk, in_lines(plant->outputs * sizeof *sensor));
    const double *covariance = walk_arrays(walk, full_size);
    const struct v2_goal *goal = step(walk, in_lines(sizeof *goal));
    reals(walk, "goal.point", points);
    const struct v2_snapshot *own = step(walk, in_lines(sizeof *own));
    const struct v2_goal *its = step(walk, in_lines(sizeof *its));
    reals(walk, "snapshot.goal.point", points);
    reals(walk, "snapshot.energy", full_states * full_states);
    reals(walk, "snapshot.bend", full_states * full_states);
    if (walk->used != walk->payload->size)
        return NULL;
    list_run(walk, state);
    list_watches(walk, state);
    list_estimator(walk, head, sensor);
    list_own(walk, goal, own, its);
    return covariance;
}

/* Symmetric, with only zeros after it on its last cache line. */
static bool is_covariance(const double *matrix, size_t size)
{
    for (size_t k = size * size; k < in_lines(size * size * sizeof *matrix) / sizeof *matrix; k++)
        if (matrix[k] != 0)
            return false;
    for (size_t r = 0; r < size; r++)
        for (size_t c = 0; c < r; c++)
            if (fabs(matrix[r * size + c] - matrix[c * size + r]) >
                1e-3 * sqrt(fabs(matrix[r * size + r] * matrix[c * size + c])))
                return false;
    return true;
}

/*
 * The order of the full covariance is not stored. It follows from the chunk's size, but padding to
 * cache lines lets a few orders fit. Of those, only the true one shows a symmetric matrix.
 */
static bool read_checkpoint(struct v2_walk *walk)
{
    const struct lyap_plant *plant = walk->plant;
    size_t likely_states = 0, likely_size = 0;
    for (size_t states = plant->states + 1; states--;)
        for (size_t size = states; size <= states + plant->contexts + plant->inputs; size++) {
            const double *covariance = walk_checkpoint(walk, states, size);
            if (covariance && is_covariance(covariance, size))
                return true;
            if (covariance && !likely_size) {
                likely_states = states;
                likely_size = size;
            }
        }
    return walk_checkpoint(walk, likely_states, likely_size);
}

static bool read_outlook(struct v2_walk *walk)
{
    const struct v2_outlook *outlook = step(walk, sizeof *outlook);
    if (!outlook)
        return false;
    const struct lyap_field table[] = {
        {LYAP_ONE("tick", WHOLE, outlook->tick)},
        {LYAP_ONE("epoch", WHOLE, outlook->epoch)},
        {LYAP_MANY("context", REAL, outlook->context, walk->plant->contexts)},
        {LYAP_MANY("context_rate", REAL, outlook->context_rate, walk->plant->contexts)},
        {LYAP_MANY("setpoint", REAL, outlook->setpoint, walk->plant->setpoints)},
    };
    lyap_fields_add(walk->fields, table, LYAP_COUNT(table), 0);
    return true;
}

static bool read_tick(struct v2_walk *walk)
{
    const struct v2_tick *tick = step(walk, sizeof *tick);
    if (!tick)
        return false;
    const struct lyap_field table[] = {
        {LYAP_ONE("tick", WHOLE, tick->tick)},
        {LYAP_ONE("t_ns", WHOLE, tick->t_ns)},
        {LYAP_ONE("has_snapshot", FLAG, tick->has_snapshot)},
        {LYAP_ONE("V", REAL, tick->V)},
        {LYAP_ONE("decay", REAL, tick->decay)},
        {LYAP_ONE("drift", REAL, tick->drift)},
        {LYAP_ONE("verdict", CODE, tick->verdict)},
        {LYAP_ONE("reason", CODE, tick->reason)},
        {LYAP_ONE("latch", CODE, tick->latch)},
        {LYAP_ONE("enable", FLAG, tick->enable)},
        {LYAP_ONE("certified", FLAG, tick->certified)},
        {LYAP_ONE("audit", FLAG, tick->audit)},
        {LYAP_ONE("input.seq", WHOLE, tick->seq)},
        {LYAP_ONE("input.age_ns", WHOLE, tick->age_ns)},
        {LYAP_ONE("input.missed", WHOLE, tick->missed)},
        {LYAP_ONE("input.restarted", FLAG, tick->restarted)},
        {LYAP_ONE("input.drive_off", FLAG, tick->drive_off)},
        {LYAP_ONE("input.command", CODE, tick->command)},
        {LYAP_ONE("input.stop_reason", CODE, tick->stop_reason)},
    };
    lyap_fields_add(walk->fields, table, LYAP_COUNT(table), 0);
    reals(walk, "u", walk->plant->inputs);
    if (tick->has_applied)
        reals(walk, "input.applied", walk->plant->inputs);
    if (tick->has_proposal)
        reals(walk, "input.proposal", walk->plant->inputs);
    if (tick->has_setpoint)
        reals(walk, "input.setpoint", walk->plant->setpoints);
    if (tick->has_y)
        reals(walk, "input.y", walk->plant->outputs);
    return true;
}

bool lyap_format2_fields(enum lyap_chunk_kind kind, const struct lyap_chunks *payload,
                         const struct lyap_plant *plant, struct lyap_fields *fields)
{
    struct v2_walk walk = {payload, plant, fields, 0};
    fields->count = 0;
    if (plant->inputs > INPUTS || plant->setpoints > INPUTS || plant->contexts > CONTEXTS)
        return false;
    if (kind == LYAP_CHUNK_STATE)
        return read_checkpoint(&walk);
    return (kind == LYAP_CHUNK_TICK ? read_tick(&walk) : read_outlook(&walk)) &&
           walk.used == payload->size;
}
