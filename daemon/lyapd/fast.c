#include "lyapd/fast.h"

#include "base/clock.h"
#include "lyapd/slow.h"
#include "wire/json.h"

#include <math.h>
#include <string.h>

static void adopt(struct fast *fast, struct engine *engine)
{
    const struct lyap_config *config = engine->setup.config;
    fast->engine = engine;
    double timeout = fmax(config->sensor_timeout, 2 * fast->core->shape.period); /* valid_for */
    fast->intake.seat.timeout_ns = llround(timeout * LYAP_NS_PER_SECOND);
    fast->adviser.deadline_ns = llround(config->policy_deadline * LYAP_NS_PER_SECOND);
}

int fast_open(struct fast *fast, struct core *core, struct lyap_error *error)
{
    fast->core = core;
    fast->intake.reply = &fast->reply;
    adopt(fast, core->wanted);
    memcpy(fast->tick.setpoint, fast->engine->setup.controller->setpoint,
           sizeof fast->tick.setpoint);
    for (size_t i = 0; i < core->shape.outputs; i++)
        fast->sample[i] = NAN;
    if (intake_open(&fast->intake, core, &fast->counters, error))
        return -1;
    return adviser_open(&fast->adviser, core, &fast->counters, error);
}

void fast_close(struct fast *fast)
{
    lyap_link_close(&fast->intake.link);
    lyap_link_close(&fast->adviser.link);
}

/* A step takes one command, so any order after that waits for the next. Returns how many. */
static uint64_t take_orders(struct fast *fast, struct lyap_input *input)
{
    struct core *core = fast->core;
    uint64_t taken = 0;
    for (const struct order *order; !input->command && (order = lyap_ring_peek(core->orders));) {
        input->command = order->command;
        input->stop_reason = order->stop_reason;
        if (order->given) {
            aim_follow_order(&fast->aim, order, input);
            fast->intake.seat.newcomer.has_setpoint = false; /* that one is older */
        }
        lyap_ring_pop(core->orders);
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
    counter[LYAP_COUNT_SEND_ERRORS] = fast->send_failures + fast->intake.link.channel->bounces;
    bool is_bad = false;
    for (size_t i = 0; tick->input.has_proposal && i < fast->core->shape.inputs; i++)
        is_bad |= !(fabs(tick->input.proposal[i]) <= LYAP_MAX_MAGNITUDE);
    counter[LYAP_COUNT_BAD_PROPOSALS] += is_bad;
    const double *y = tick->record.refused ? NULL : tick->input.y;
    for (size_t i = 0; y && i < fast->core->shape.outputs; i++)
        fast->sample[i] = isnan(y[i]) ? fast->sample[i] : y[i];
}

static const double *copy_values(double *to, const double *from, size_t count)
{
    return from ? memcpy(to, from, count * sizeof *to) : NULL;
}

static void report_tick(struct fast *fast)
{
    const struct lyap_shape *shape = &fast->core->shape;
    struct entry *entry = core_claim(fast->core, ENTRY_TICK);
    if (!entry) {
        fast->counters.count[LYAP_COUNT_LOST_RECORDS] += fast->tick.sent;
        return;
    }
    entry->engine = fast->engine;
    entry->tick = fast->tick;
    entry->tick.input.y = copy_values(entry->values, fast->tick.input.y, shape->outputs);
    entry->tick.estimate = copy_values(entry->values + shape->outputs, fast->tick.estimate,
                                       shape->states + shape->contexts);
    core_push(fast->core);
}

static void call_slow(struct fast *fast, const struct lyap_outlook *outlook)
{
    struct core *core = fast->core;
    struct slow_entry *work = lyap_triple_draft(&core->slow_work);
    work->engine = fast->engine;
    work->period = (struct lyap_slow_period){.outlook = *outlook,
                                             .counters = fast->counters,
                                             .after_tick = fast->tick.record.tick,
                                             .enable = fast->tick.record.enable,
                                             .t_ns = fast->tick.t_ns};
    copy_values(work->values, fast->sample, core->shape.outputs);
    copy_values(work->values + core->shape.outputs, fast->tick.estimate,
                core->shape.states + core->shape.contexts);
    lyap_triple_publish(&core->slow_work);
    slow_call(core);
}

static void keep_books(struct fast *fast, const struct published_snapshot *published)
{
    const struct lyap_controller *controller = fast->engine->setup.controller;
    struct lyap_tick *tick = &fast->tick;
    struct lyap_outlook outlook;
    bool has_outlook = lyap_state_outlook(controller, fast->engine->state, &outlook);
    if (tick->input.new_sender)
        memcpy(tick->setpoint, controller->setpoint, sizeof tick->setpoint);
    if (has_outlook || tick->input.has_setpoint)
        memcpy(tick->setpoint, has_outlook ? outlook.setpoint : tick->input.setpoint,
               sizeof tick->setpoint);
    tick->estimate = lyap_state_estimate(controller, fast->engine->state);
    adviser_ask(&fast->adviser, tick);
    tick->has_snapshot = published->is_built;
    tick->outlook = published->outlook;
    count(fast);
    report_tick(fast);
    if (++fast->steps % controller->slow_ticks == 0 && has_outlook)
        call_slow(fast, &outlook);
}

static const struct published_snapshot *step(struct engine *engine, struct lyap_state *state,
                                             const struct lyap_input *input,
                                             struct lyap_record *record)
{
    lyap_triple_update(&engine->snapshots);
    const struct published_snapshot *published = lyap_triple_latest(&engine->snapshots);
    lyap_step(engine->setup.controller,
              published->is_built ? (const struct lyap_snapshot *)published->snapshot : NULL, state,
              input, record);
    return published;
}

void fast_rehearse(struct fast *fast)
{
    struct engine *engine = fast->engine;
    struct lyap_input input = fast->tick.input;
    struct lyap_record record;
    input.restarted = input.new_sender = false;
    input.missed = 0;
    memcpy(engine->spare, engine->state, lyap_state_size(engine->setup.controller));
    step(engine, engine->spare, &input, &record);
}

void fast_tick(struct fast *fast, int64_t due_ns, int64_t start_ns, uint64_t missed)
{
    struct core *core = fast->core;
    struct engine *engine = fast->engine;
    struct lyap_tick *tick = &fast->tick;
    struct lyap_input *input = &tick->input;
    *input = fast->intake.input;
    input->restarted &= input->y != NULL;
    input->new_sender &= input->y != NULL;
    aim_follow_frame(&fast->aim, engine->setup.controller->setpoint,
                     fast->intake.follows_stray && input->y, input);
    input->missed = missed < UINT32_MAX ? (uint32_t)missed : UINT32_MAX;
    uint64_t orders = take_orders(fast, input);
    adviser_listen(&fast->adviser, input);
    const struct published_snapshot *published = step(engine, engine->state, input, &tick->record);
    fast->reply.kind = LYAP_REPLY;
    fast->reply.reply = lyap_reply_of(&tick->record, core->shape.inputs);
    /* So that a bridge which waits for its own number also gets the answer to a refused frame. */
    if (input->y)
        fast->reply.reply.seq = tick->record.seq = input->seq;
    tick->sent = fast->intake.link.has_peer;
    if (tick->sent && !lyap_link_send(&fast->intake.link, &fast->reply))
        fast->send_failures++;

    tick->compute_ns = lyap_clock_now() - start_ns;
    tick->late_ns = start_ns - due_ns;
    tick->age_ns = input->age_ns;
    fast->periods += input->missed;
    tick->t_ns = core->mode == LYAP_CLOCK_LOCKSTEP ? (int64_t)fast->periods * core->period_ns
                                                   : start_ns - core->started_ns;
    fast->periods++;
    keep_books(fast, published);
    intake_clear(&fast->intake, input->y && !tick->record.refused);
    core->latch = tick->record.latch;
    if (orders) {
        core->orders_done += orders;
        core_wake(core);
    }
}

static void take_checkpoint(struct fast *fast)
{
    struct engine *engine = fast->engine;
    if (!engine->checkpoint || engine->checkpoint_is_full)
        return;
    struct entry *entry = core_claim(fast->core, ENTRY_CHECKPOINT);
    if (!entry)
        return;
    memcpy(engine->checkpoint, engine->state, lyap_state_size(engine->setup.controller));
    engine->checkpoint_is_full = true;
    fast->core->wants_checkpoint = false;
    entry->engine = engine;
    entry->next_tick = fast->steps;
    core_push(fast->core);
}

static void follow_reload(struct fast *fast, struct engine *wanted)
{
    struct core *core = fast->core;
    lyap_state_carry(fast->engine->setup.controller, fast->engine->state, wanted->setup.controller,
                     wanted->state);
    adopt(fast, wanted);
    fast->counters.count[LYAP_COUNT_RELOADS]++;
    take_checkpoint(fast);
    core->fast_engine = wanted;
    slow_call(core);
}

void fast_tend(struct fast *fast)
{
    struct core *core = fast->core;
    struct engine *wanted = core->wanted;
    if (wanted != fast->engine)
        follow_reload(fast, wanted);
    else if (core->wants_checkpoint)
        take_checkpoint(fast);
    *(struct lyap_counters *)lyap_triple_draft(&core->counters) = fast->counters;
    lyap_triple_publish(&core->counters);
    core->fast_beats++;
}
