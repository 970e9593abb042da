#include "lyapd/fast.h"

#include "base/clock.h"
#include "lyapd/slow.h"
#include "wire/json.h"

#include <math.h>
#include <string.h>

static void adopt(struct fast *fast, struct loaded_controller *loaded)
{
    const struct lyap_config *config = loaded->setup.config;
    fast->loaded = loaded;
    double timeout = fmax(config->sensor_timeout, 2 * fast->shared->shape.period); /* valid_for */
    fast->receiver.arbiter.timeout_ns = llround(timeout * LYAP_NS_PER_SECOND);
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

/* A step takes one command, so any request after that waits for the next. Returns how many. */
static uint64_t take_requests(struct fast *fast, struct lyap_input *input)
{
    struct shared *shared = fast->shared;
    uint64_t taken = 0;
    for (const struct operator_request *request;
         !input->command && (request = lyap_ring_peek(shared->requests));) {
        input->command = request->command;
        input->stop_reason = request->stop_reason;
        if (request->given) {
            setpoint_source_follow_request(&fast->setpoint_source, request, input);
            fast->receiver.arbiter.newcomer.has_setpoint = false; /* that one is older */
        }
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

static const double *copy_values(double *to, const double *from, size_t count)
{
    return from ? memcpy(to, from, count * sizeof *to) : NULL;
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
    entry->tick = fast->tick;
    entry->tick.input.y = copy_values(entry->values, fast->tick.input.y, shape->outputs);
    entry->tick.estimate = copy_values(entry->values + shape->outputs, fast->tick.estimate,
                                       fast->shared->estimate_size);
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
    copy_values(work->values, fast->sample, shared->shape.outputs);
    copy_values(work->values + shared->shape.outputs, fast->tick.estimate, shared->estimate_size);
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
               sizeof tick->setpoint);
    tick->estimate = lyap_state_estimate(controller, fast->loaded->state);
    policy_link_ask(&fast->policy, tick);
    tick->has_snapshot = published->is_built;
    tick->outlook = published->outlook;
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

void fast_tick(struct fast *fast, int64_t due_ns, int64_t start_ns, uint64_t missed)
{
    struct shared *shared = fast->shared;
    struct loaded_controller *loaded = fast->loaded;
    struct lyap_tick *tick = &fast->tick;
    struct lyap_input *input = &tick->input;
    *input = fast->receiver.input;
    input->restarted &= input->y != NULL;
    input->new_sender &= input->y != NULL;
    setpoint_source_follow_frame(&fast->setpoint_source, loaded->setup.controller->setpoint,
                                 fast->receiver.follows_stray && input->y, input);
    input->missed = missed < UINT32_MAX ? (uint32_t)missed : UINT32_MAX;
    uint64_t requests = take_requests(fast, input);
    policy_link_listen(&fast->policy, input);
    const struct published_snapshot *published = step(loaded, loaded->state, input, &tick->record);
    fast->reply.kind = LYAP_REPLY;
    fast->reply.reply = lyap_reply_of(&tick->record, shared->shape.inputs);
    /* So that a bridge which waits for its own number also gets the answer to a refused frame. */
    if (input->y)
        fast->reply.reply.seq = tick->record.seq = input->seq;
    tick->sent = fast->receiver.link.has_peer;
    if (tick->sent && !lyap_link_send(&fast->receiver.link, &fast->reply))
        fast->send_failures++;

    tick->compute_ns = lyap_clock_now() - start_ns;
    tick->late_ns = start_ns - due_ns;
    fast->periods += input->missed;
    tick->t_ns = shared->mode == LYAP_CLOCK_LOCKSTEP ? (int64_t)fast->periods * shared->period_ns
                                                     : start_ns - shared->started_ns;
    fast->periods++;
    record_tick(fast, published);
    receiver_clear(&fast->receiver, input->y && !tick->record.refused);
    shared->latch = tick->record.latch;
    if (requests) {
        shared->requests_done += requests;
        shared_wake(shared);
    }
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
