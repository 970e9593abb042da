#include "lyapd/fast.h"

#include "base/clock.h"
#include "lyapd/slow.h"
#include "wire/json.h"

#include <math.h>
#include <string.h>

/* Lockstep's periods take no wall time, so it waits no hours for a peer that has died. */
#define LOCKSTEP_PATIENCE_SECONDS 2

static void adopt(struct fast *fast, struct loaded_controller *loaded)
{
    const struct lyap_config *config = loaded->setup.config;
    fast->loaded = loaded;
    double timeout = fmax(config->sensor_timeout, 2 * fast->shared->shape.period); /* valid_for */
    double most = fast->shared->mode == LYAP_CLOCK_LOCKSTEP ? LOCKSTEP_PATIENCE_SECONDS : INFINITY;
    double patience = lyap_config_given(config, "policy.deadline")
                          ? config->policy_deadline
                          : fmin(config->policy_deadline, most);
    fast->policy.patience_ns = llround(patience * LYAP_NS_PER_SECOND);
    fast->receiver.arbiter.timeout_ns = llround(fmin(timeout, most) * LYAP_NS_PER_SECOND);
    fast->policy.deadline_ns = llround(config->policy_deadline * LYAP_NS_PER_SECOND);
}

int fast_open(struct fast *fast, struct shared *shared, struct lyap_error *error)
{
    fast->shared = shared;
    fast->receiver.reply = &fast->reply;
    adopt(fast, shared->wanted);
    memcpy(fast->tick.setpoint, fast->loaded->setup.controller->setpoint,
           sizeof fast->tick.setpoint);
    for (size_t i = 0; i < shared->shape.outputs; i++)
        fast->sample[i] = NAN;
    if (receiver_open(&fast->receiver, shared, &fast->counters, error))
        return -1;
    return policy_link_open(&fast->policy, shared, &fast->counters, error);
}

void fast_close(struct fast *fast)
{
    lyap_link_close(&fast->receiver.link);
    lyap_link_close(&fast->policy.link);
}

static void take_request(struct fast *fast, const struct operator_request *request,
                         struct lyap_input *input)
{
    input->command = request->command;
    input->stop_reason = request->stop_reason;
    if (request->given) {
        setpoint_source_follow_request(&fast->setpoint_source, fast->loaded->setup.plant, request,
                                       fast->tick.setpoint, input);
        fast->receiver.arbiter.newcomer.has_setpoint = false; /* that one is older */
    }
}

/* A step takes one command, so any request after that waits for the next. Returns how many. */
static uint64_t take_requests(struct fast *fast, struct lyap_input *input)
{
    struct shared *shared = fast->shared;
    uint64_t taken = 0;
    if (!input->command)
        take_request(fast, &fast->held, input);
    fast->held.command = LYAP_COMMAND_NONE;
    fast->held.stop_reason = LYAP_REASON_NONE;
    fast->held.given = 0;
    for (const struct operator_request *request;
         !input->command && (request = lyap_ring_peek(shared->requests));) {
        take_request(fast, request, input);
        lyap_ring_pop(shared->requests);
        taken++;
    }
    return taken;
}

static void count(struct fast *fast)
{
    const struct lyap_tick *tick = &fast->tick;
    uint64_t *counter = fast->counters.count;
    if (tick->sent)
        lyap_count_record(&fast->counters, &tick->record);
    counter[LYAP_COUNT_REFUSED] += tick->record.refused;
    for (size_t k = 0; k < tick->record.symptoms.count; k++)
        counter[LYAP_COUNT_REFUSED] += tick->record.symptoms.symptom[k].cause == LYAP_CAUSE_APPLIED;
    counter[LYAP_COUNT_DROPPED] += tick->record.dropped;
    counter[LYAP_COUNT_SEND_ERRORS] = fast->send_failures + fast->receiver.link.channel->bounces;
    bool is_bad = false;
    for (size_t i = 0; tick->input.has_proposal && i < fast->shared->shape.inputs; i++)
        is_bad |= !(fabs(tick->input.proposal[i]) <= LYAP_MAX_MAGNITUDE);
    counter[LYAP_COUNT_BAD_PROPOSALS] += is_bad;
    const double *y = tick->record.refused ? NULL : tick->input.y;
    for (size_t i = 0; y && i < fast->shared->shape.outputs; i++)
        fast->sample[i] = isnan(y[i]) ? fast->sample[i] : y[i];
}

static void copy_values(double *to, const double *from, size_t count)
{
    if (from)
        memcpy(to, from, count * sizeof *to);
}

static void report_tick(struct fast *fast)
{
    const struct lyap_shape *shape = &fast->shared->shape;
    struct ring_entry *entry = shared_claim(fast->shared, ENTRY_TICK);
    if (!entry) {
        fast->counters.count[LYAP_COUNT_LOST_RECORDS] += fast->tick.sent;
        return;
    }
    entry->loaded = fast->loaded;
    copy_values(entry->values, fast->tick.input.y, shape->outputs);
    copy_values(entry->values + shape->outputs, fast->tick.estimate, fast->shared->estimate_size);
    tick_pack(&fast->shared->packing, &fast->tick,
              entry->values + shared_tick_values(fast->shared));
    shared_push(fast->shared);
}

static void call_slow(struct fast *fast, const struct lyap_outlook *outlook)
{
    struct shared *shared = fast->shared;
    struct slow_entry *work = lyap_triple_draft(&shared->slow_work);
    work->loaded = fast->loaded;
    work->period = (struct lyap_slow_period){.outlook = *outlook,
                                             .counters = fast->counters,
                                             .after_tick = fast->tick.record.tick,
                                             .enable = fast->tick.record.enable,
                                             .t_ns = fast->tick.t_ns};
    lyap_state_constants(fast->loaded->setup.controller, fast->loaded->state,
                         &work->period.constants);
    work->must_settle = fast->tick.record.enable && !isnan(fast->tick.record.envelope);
    copy_values(work->values, fast->sample, shared->shape.outputs);
    lyap_probes_read_error(fast->loaded->setup.controller, fast->loaded->state,
                           work->values + shared->shape.outputs);
    lyap_triple_publish(&shared->slow_work);
    slow_call(shared);
}

static void record_tick(struct fast *fast, const struct published_snapshot *published)
{
    const struct lyap_controller *controller = fast->loaded->setup.controller;
    struct lyap_tick *tick = &fast->tick;
    struct lyap_outlook outlook;
    bool has_outlook = lyap_state_outlook(controller, fast->loaded->state, &outlook);
    if (tick->input.new_sender)
        memcpy(tick->setpoint, controller->setpoint, sizeof tick->setpoint);
    if (has_outlook || tick->input.has_setpoint)
        memcpy(tick->setpoint, has_outlook ? outlook.setpoint : tick->input.setpoint,
               controller->plant->setpoints * sizeof *tick->setpoint);
    tick->estimate = lyap_state_estimate(controller, fast->loaded->state);
    policy_link_ask(&fast->policy, tick);
    if (!tick->has_snapshot || tick->outlook.tick != published->outlook.tick)
        tick->outlook = published->outlook;
    tick->has_snapshot = published->is_built;
    count(fast);
    report_tick(fast);
    if (++fast->steps % controller->slow_ticks == 0 && has_outlook)
        call_slow(fast, &outlook);
}

static const struct published_snapshot *step(struct loaded_controller *loaded,
                                             struct lyap_state *state,
                                             const struct lyap_input *input,
                                             struct lyap_record *record)
{
    lyap_triple_update(&loaded->snapshots);
    const struct published_snapshot *published = lyap_triple_latest(&loaded->snapshots);
    lyap_step(loaded->setup.controller,
              published->is_built ? (const struct lyap_snapshot *)published->snapshot : NULL, state,
              input, record);
    return published;
}

void fast_warm_up(struct fast *fast)
{
    struct loaded_controller *loaded = fast->loaded;
    struct lyap_input input = fast->tick.input;
    struct lyap_record record;
    input.restarted = input.new_sender = false;
    input.missed = 0;
    memcpy(loaded->spare, loaded->state, lyap_state_size(loaded->setup.controller));
    step(loaded, loaded->spare, &input, &record);
}

static void send_reply(struct fast *fast)
{
    const struct lyap_shape *shape = &fast->shared->shape;
    struct lyap_tick *tick = &fast->tick;
    fast->reply.kind = LYAP_REPLY;
    lyap_reply_fill(&fast->reply.reply, &tick->record, shape->inputs, shape->setpoints);
    fast->reply.reply.setpoints = fast->receiver.wants_tube ? shape->setpoints : 0;
    /* A request that is taken at the very end must not start the machine. */
    bool is_too_late = fast->shared->fast_must_end && tick->record.enable;
    tick->sent = fast->receiver.link.has_peer && !is_too_late;
    if (tick->sent && !lyap_link_send(&fast->receiver.link, &fast->reply))
        fast->send_failures++;
}

static void confirm_requests(struct shared *shared, uint64_t count)
{
    if (!count)
        return;
    shared->requests_done += count;
    shared_wake(shared);
}

/* In lockstep. It stands still after a century and more, where the count would overflow. */
static int64_t plant_time(const struct fast *fast)
{
    int64_t period = fast->shared->period_ns;
    return lyap_earlier((int64_t)fast->periods, INT64_MAX / 2 / period) * period;
}

void fast_tick(struct fast *fast, int64_t due_ns, int64_t start_ns, uint64_t missed)
{
    struct shared *shared = fast->shared;
    struct loaded_controller *loaded = fast->loaded;
    struct lyap_tick *tick = &fast->tick;
    struct lyap_input *input = &tick->input;
    receiver_hand_over(&fast->receiver, input);
    input->missed = missed < UINT32_MAX ? (uint32_t)missed : UINT32_MAX;
    setpoint_source_follow_frame(&fast->setpoint_source, loaded->setup.controller,
                                 fast->receiver.follows_stray && input->y, input);
    uint64_t requests = take_requests(fast, input);
    policy_link_listen(&fast->policy, input);
    const struct published_snapshot *published = step(loaded, loaded->state, input, &tick->record);
    tick->is_interim = false;
    /* So that a bridge which waits for its own number also gets the answer to a refused frame. */
    if (input->y)
        tick->record.seq = input->seq;
    send_reply(fast);

    tick->compute_ns = lyap_clock_now() - start_ns;
    tick->late_ns = start_ns - due_ns;
    fast->periods += input->missed;
    tick->t_ns =
        shared->mode == LYAP_CLOCK_LOCKSTEP ? plant_time(fast) : start_ns - shared->started_ns;
    fast->periods++;
    setpoint_source_end_tick(&fast->setpoint_source, loaded->setup.plant, tick->record.refused);
    tick->is_ramping = fast->setpoint_source.moving;
    tick->is_untimed = shared->mode == LYAP_CLOCK_FRAME && input->y && isnan(fast->receiver.t);
    record_tick(fast, published);
    receiver_clear(&fast->receiver, input->y && !tick->record.refused);
    shared->latch = tick->record.latch;
    confirm_requests(shared, requests);
}

/* The safe command, under the number of the tick to come. */
static struct lyap_record interim_record(const struct fast *fast, enum lyap_reason latch)
{
    const struct lyap_plant *plant = fast->loaded->setup.plant;
    const struct lyap_record *last = &fast->tick.record;
    struct lyap_record record = {.tick = fast->steps,
                                 .seq = last->seq,
                                 .snapshot = last->snapshot,
                                 .valid_for = last->valid_for,
                                 .V = NAN,
                                 .decay = NAN,
                                 .drift = NAN,
                                 .envelope = NAN,
                                 .mismatch = NAN,
                                 .verdict = LYAP_SAFE,
                                 .reason = latch ? latch : LYAP_REASON_WAITING,
                                 .latch = latch,
                                 .alarms = last->alarms};
    for (size_t i = 0; i < LYAP_MAX_INPUTS; i++)
        record.proposal[i] = record.tube[i] = NAN;
    for (size_t i = 0; i < plant->inputs; i++)
        record.u[i] = LYAP_INPUTS(plant, plant->variable)[i].safe;
    return record;
}

static void change_latch(struct fast *fast, const struct operator_request *request, int64_t now_ns)
{
    struct lyap_tick *tick = &fast->tick;
    bool stops = request->command == LYAP_COMMAND_STOP;
    if (stops == (tick->record.latch != LYAP_REASON_NONE))
        return;
    enum lyap_reason reason = request->stop_reason ? request->stop_reason : LYAP_REASON_OPERATOR;
    tick->input = (struct lyap_input){.command = request->command};
    tick->record = interim_record(fast, stops ? reason : LYAP_REASON_NONE);
    tick->is_interim = true;
    send_reply(fast);
    tick->t_ns = now_ns - fast->shared->started_ns;
    tick->late_ns = 0;
    tick->compute_ns = lyap_clock_now() - now_ns;
    /* The estimator knows only whole periods of one command. */
    fast->receiver.input.restarted = true;
    count(fast);
    report_tick(fast);
    fast->shared->latch = tick->record.latch;
}

static void hold_request(struct operator_request *held, const struct operator_request *request)
{
    if (request->command) {
        held->command = request->command;
        held->stop_reason = request->stop_reason;
    }
    if (request->given)
        memcpy(held->setpoint, request->setpoint, sizeof held->setpoint);
    for (size_t i = 0; i < LYAP_MAX_INPUTS; i++)
        if (request->given & 1U << i)
            held->pace[i] = request->pace[i];
    held->given |= request->given;
}

void fast_attend(struct fast *fast, int64_t now_ns)
{
    struct shared *shared = fast->shared;
    const struct operator_request *request = lyap_ring_peek(shared->requests);
    policy_link_gather(&fast->policy, &fast->receiver.input);
    if (!request)
        return;
    hold_request(&fast->held, request);
    if (request->command)
        change_latch(fast, request, now_ns);
    lyap_ring_pop(shared->requests);
    confirm_requests(shared, 1);
}

static void take_checkpoint(struct fast *fast)
{
    struct loaded_controller *loaded = fast->loaded;
    if (!loaded->checkpoint || loaded->checkpoint_is_full)
        return;
    struct ring_entry *entry = shared_claim(fast->shared, ENTRY_CHECKPOINT);
    if (!entry)
        return;
    memcpy(loaded->checkpoint, loaded->state, lyap_state_size(loaded->setup.controller));
    loaded->checkpoint_is_full = true;
    fast->shared->wants_checkpoint = false;
    entry->loaded = loaded;
    entry->next_tick = fast->steps;
    shared_push(fast->shared);
}

static void follow_reload(struct fast *fast, struct loaded_controller *wanted)
{
    struct shared *shared = fast->shared;
    lyap_state_carry(fast->loaded->setup.controller, fast->loaded->state, wanted->setup.controller,
                     wanted->state);
    adopt(fast, wanted);
    fast->counters.count[LYAP_COUNT_RELOADS]++;
    take_checkpoint(fast);
    shared->fast_loaded = wanted;
    slow_call(shared);
}

void fast_tend(struct fast *fast)
{
    struct shared *shared = fast->shared;
    struct loaded_controller *wanted = shared->wanted;
    if (wanted != fast->loaded)
        follow_reload(fast, wanted);
    else if (shared->wants_checkpoint)
        take_checkpoint(fast);
    *(struct lyap_counters *)lyap_triple_draft(&shared->counters) = fast->counters;
    lyap_triple_publish(&shared->counters);
    shared->fast_heartbeats++;
}
