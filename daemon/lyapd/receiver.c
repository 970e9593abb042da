#include "lyapd/receiver.h"

#include "base/clock.h"
#include "transport/endpoint.h"
#include "wire/bare.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

/* More than a socket's default buffer holds of any real frame. */
#define MAX_DATAGRAMS_A_TICK 300
#define MIN_DELAY_WINDOW_NS (LYAP_NS_PER_SECOND / 4)
#define CLOCK_STEP_SECONDS 1.0 /* a greater delay means that the sender's clock was set */
/* An input's arrays come last, and most plants use little of them. */
#define INPUT_HEAD offsetof(struct lyap_input, applied)

int receiver_open(struct receiver *receiver, struct shared *shared, struct lyap_counters *counters,
                  struct lyap_error *error)
{
    const struct lyap_setup *setup = &shared->wanted->setup;
    const struct lyap_config *config = setup->config;
    struct lyap_endpoint endpoint = lyap_bridge_endpoint(config);
    receiver->shared = shared;
    receiver->counters = counters;
    receiver->arbiter.shared = shared;
    receiver->arbiter.link = &receiver->link;
    snprintf(receiver->wrong_outputs, sizeof receiver->wrong_outputs, "y must have %zu values",
             shared->shape.outputs);
    if (lyap_frames_check(config, setup->plant, error))
        return -1;
    if (lyap_link_listen(&receiver->link, &endpoint, config->udp_peer,
                         lyap_frame_values(setup->plant), error))
        return lyap_fail_at(error,
                            lyap_config_place(config, endpoint.shm ? "shm.name" : "udp.listen"),
                            "%s", error->text);
    if (config->udp_bare == LYAP_BARE_NO || endpoint.shm)
        return 0;
    receiver->link.bare = lyap_bare_new(config, setup->plant, error);
    return receiver->link.bare ? 0 : -1;
}

static const char *shape_fault(const struct receiver *receiver, const struct lyap_frame *frame)
{
    const struct lyap_shape *shape = &receiver->shared->shape;
    if (frame->outputs != shape->outputs)
        return receiver->wrong_outputs;
    if ((frame->proposal || frame->applied) && frame->inputs != shape->inputs)
        return "proposal and applied must have a value for each input";
    if (frame->setpoint && frame->setpoints != shape->setpoints)
        return "setpoint must have a value for each state that the plant lets it command";
    if ((frame->setpoint_rate || frame->setpoint_acceleration) && !frame->setpoint)
        return "setpoint_rate and setpoint_acceleration need a setpoint in the same frame";
    return NULL;
}

static void tell_fault(struct receiver *receiver, const struct lyap_arrival *arrival)
{
    size_t i = 0;
    while (i < MAX_FAULTS_TOLD && receiver->told[i] && receiver->told[i] != arrival->fault)
        i++;
    if (i == MAX_FAULTS_TOLD || receiver->told[i])
        return;
    receiver->told[i] = arrival->fault;
    shared_notify(receiver->shared, ENTRY_MALFORMED,
                  &(struct notice){.sender = arrival->datagram.sender,
                                   .fault = arrival->fault,
                                   .size = arrival->datagram.size});
}

static bool refuse_absurd(struct receiver *receiver, const struct lyap_frame *frame, int64_t now_ns)
{
    size_t o = 0;
    while (o < frame->outputs && !(fabs(frame->y[o]) > LYAP_MAX_MAGNITUDE))
        o++;
    if (o == frame->outputs)
        return false;
    receiver->counters->count[LYAP_COUNT_REFUSED]++;
    /* A flood of them must not fill the ring. */
    if (now_ns - receiver->refused_ns > LYAP_NS_PER_SECOND) {
        receiver->refused_ns = now_ns;
        shared_notify(receiver->shared, ENTRY_REFUSED,
                      &(struct notice){.symptom = {LYAP_CAUSE_ABSURD_READING, (unsigned)o,
                                                   frame->y[o], 0, LYAP_MAX_MAGNITUDE}});
    }
    return true;
}

static int64_t transit_delay(struct min_delay *min_delay, double t, int64_t arrived_ns)
{
    double offset = (double)arrived_ns / LYAP_NS_PER_SECOND - t;
    if (!isfinite(offset))
        return 0;
    int64_t open_for = arrived_ns - min_delay->since_ns;
    if (open_for > 2 * MIN_DELAY_WINDOW_NS ||
        offset - fmin(min_delay->present, min_delay->previous) > CLOCK_STEP_SECONDS)
        *min_delay = (struct min_delay){offset, offset, arrived_ns};
    else if (open_for > MIN_DELAY_WINDOW_NS)
        *min_delay = (struct min_delay){offset, min_delay->present, arrived_ns};
    min_delay->present = fmin(min_delay->present, offset);
    return llround((offset - fmin(min_delay->present, min_delay->previous)) * LYAP_NS_PER_SECOND);
}

static void copy_if_given(double *to, bool *is_given, const double *from, size_t count)
{
    if (!from)
        return;
    memcpy(to, from, count * sizeof *to);
    *is_given = true;
}

/* A superseded frame still gives what the newer one lacks: a slow sensor's sample, a setpoint. */
static void merge(struct receiver *receiver, const struct lyap_frame *frame, int64_t arrived_ns)
{
    struct lyap_input *input = &receiver->input;
    if (input->y) {
        receiver->counters->count[LYAP_COUNT_SUPERSEDED]++;
        receiver->skipped++;
    }
    if (!input->y)
        memcpy(receiver->y, frame->y, frame->outputs * sizeof *frame->y);
    for (size_t i = 0; input->y && i < frame->outputs; i++)
        receiver->y[i] = isnan(frame->y[i]) ? receiver->y[i] : frame->y[i];
    input->y = receiver->y;
    input->seq = frame->seq;
    input->drive_off = frame->drive_off;
    input->has_applied = false;
    copy_if_given(input->applied, &input->has_applied, frame->applied, frame->inputs);
    copy_if_given(input->proposal, &input->has_proposal, frame->proposal, frame->inputs);
    if (frame->setpoint)
        input->has_setpoint_rate = input->has_setpoint_acceleration = false;
    copy_if_given(input->setpoint, &input->has_setpoint, frame->setpoint, frame->setpoints);
    copy_if_given(input->setpoint_rate, &input->has_setpoint_rate, frame->setpoint_rate,
                  frame->setpoints);
    copy_if_given(input->setpoint_acceleration, &input->has_setpoint_acceleration,
                  frame->setpoint_acceleration, frame->setpoints);
    receiver->has_proposed |= frame->proposal != NULL;
    receiver->arrived_ns = arrived_ns;
    receiver->t = frame->has_t ? frame->t : NAN;
    receiver->delay_ns =
        frame->has_t ? transit_delay(&receiver->min_delay, frame->t, arrived_ns) : 0;
}

static void begin_run(struct receiver *receiver, bool is_restart)
{
    receiver->counters->count[LYAP_COUNT_SUPERSEDED] += receiver->input.y != NULL;
    receiver->counters->count[LYAP_COUNT_RESTARTS] += is_restart;
    receiver_clear(receiver, false);
    receiver->input.restarted = is_restart;
    receiver->min_delay = (struct min_delay){0};
    receiver->last_t = NAN;
    shared_notify(receiver->shared, is_restart ? ENTRY_RESTART : ENTRY_BRIDGE,
                  &(struct notice){.sender = receiver->link.peer});
}

/* It gets the safe command, so that a bridge which waits for each reply goes on sending. */
static void keep_waiting(struct receiver *receiver, const struct lyap_arrival *arrival)
{
    struct lyap_message answer = *receiver->reply;
    answer.reply.seq = receiver->buffer.message.frame.seq;
    answer.reply.setpoints =
        receiver->buffer.message.frame.wants_tube ? receiver->shared->shape.setpoints : 0;
    if (!answer.reply.enable)
        lyap_link_answer(&receiver->link, arrival, &answer);
}

static void change_sender(struct receiver *receiver, enum arbiter_verdict verdict)
{
    struct lyap_input *input = &receiver->input;
    struct newcomer *newcomer = &receiver->arbiter.newcomer;
    input->new_sender |= verdict == ARBITER_SUCCESSOR;
    if (newcomer->has_setpoint)
        copy_if_given(input->setpoint, &input->has_setpoint, newcomer->setpoint, LYAP_MAX_INPUTS);
    newcomer->has_setpoint = false;
    /* A stray must not cost the context of the last run, so only what it gave is undone. */
    receiver->follows_stray = verdict == ARBITER_AFTER_STRAY;
    input->has_proposal = receiver->follows_stray && receiver->has_proposed;
    for (size_t i = 0; input->has_proposal && i < LYAP_MAX_INPUTS; i++)
        input->proposal[i] = NAN;
}

static enum receiver_result take_frame(struct receiver *receiver,
                                       const struct lyap_arrival *arrival)
{
    const struct lyap_frame *frame = &receiver->buffer.message.frame;
    uint64_t *count = receiver->counters->count, skipped;
    int64_t now = lyap_clock_now();
    bool had_begun = receiver->sequence.begun;
    enum arbiter_verdict verdict = arbiter_judge(&receiver->arbiter, arrival, frame, now);
    if (verdict == ARBITER_WAITING)
        keep_waiting(receiver, arrival);
    if (verdict == ARBITER_WAITING || verdict == ARBITER_REFUSED) {
        count[LYAP_COUNT_STRANGERS]++;
        return RECEIVER_IGNORED;
    }
    receiver->wants_tube = frame->wants_tube;
    receiver->sequence.begun &= verdict == ARBITER_BRIDGE;
    enum lyap_order order =
        lyap_sequence_take(&receiver->sequence, frame->seq,
                           now - receiver->fresh_ns > receiver->arbiter.timeout_ns, &skipped);
    if (order == LYAP_ORDER_REPEATED || order == LYAP_ORDER_LATE) {
        count[order == LYAP_ORDER_LATE ? LYAP_COUNT_LATE : LYAP_COUNT_REPEATED]++;
        return order == LYAP_ORDER_LATE ? RECEIVER_IGNORED : RECEIVER_REPEATED;
    }
    if (order == LYAP_ORDER_FIRST)
        begin_run(receiver, had_begun);
    if (verdict != ARBITER_BRIDGE)
        change_sender(receiver, verdict);
    count[LYAP_COUNT_FRAMES]++;
    count[LYAP_COUNT_LOST] += skipped;
    receiver->skipped += skipped;
    receiver->fresh_ns = now;
    /* The step would refuse it too, and with it the good frame that it was merged into. */
    if (receiver->shared->mode == LYAP_CLOCK_TIMER && refuse_absurd(receiver, frame, now))
        return RECEIVER_IGNORED;
    merge(receiver, frame, arrival->datagram.arrived_ns);
    return RECEIVER_FRESH;
}

enum receiver_result receiver_take(struct receiver *receiver)
{
    struct lyap_message_buffer *buffer = &receiver->buffer;
    struct lyap_arrival arrival;
    buffer->message.kind = LYAP_FRAME;
    enum lyap_arrival_kind kind = lyap_link_receive(&receiver->link, buffer, &arrival);
    if (kind == LYAP_ARRIVED_NOTHING)
        return RECEIVER_EMPTY;
    if (kind == LYAP_ARRIVED_STRANGER)
        arbiter_note_stranger(&receiver->arbiter, &arrival.datagram.sender, lyap_clock_now());
    if (kind == LYAP_ARRIVED_STRANGER || kind == LYAP_ARRIVED_OFFER) {
        receiver->counters->count[LYAP_COUNT_STRANGERS] += kind == LYAP_ARRIVED_STRANGER;
        return RECEIVER_IGNORED;
    }
    if (buffer->unknown[0]) {
        struct notice notice = {.sender = arrival.datagram.sender};
        memcpy(notice.field, buffer->unknown, sizeof notice.field);
        shared_notify(receiver->shared, ENTRY_UNKNOWN_FIELD, &notice);
    }
    if (!arrival.fault)
        arrival.fault = shape_fault(receiver, &buffer->message.frame);
    if (!arrival.fault)
        return take_frame(receiver, &arrival);
    receiver->counters->count[LYAP_COUNT_MALFORMED]++;
    tell_fault(receiver, &arrival);
    return RECEIVER_IGNORED;
}

void receiver_gather(struct receiver *receiver)
{
    for (int i = 0; i < MAX_DATAGRAMS_A_TICK && receiver_take(receiver) != RECEIVER_EMPTY; i++)
        ;
}

double receiver_take_interval(struct receiver *receiver)
{
    double seconds = receiver->t - receiver->last_t;
    receiver->last_t = receiver->t;
    return seconds;
}

void receiver_hand_over(const struct receiver *receiver, struct lyap_input *input)
{
    const struct lyap_input *from = &receiver->input;
    memcpy(input, from, INPUT_HEAD);
    for (size_t i = 0; i < receiver->shared->shape.inputs; i++) {
        input->applied[i] = from->applied[i];
        input->proposal[i] = from->proposal[i];
        input->setpoint[i] = from->setpoint[i];
        input->setpoint_rate[i] = from->setpoint_rate[i];
        input->setpoint_acceleration[i] = from->setpoint_acceleration[i];
    }
    input->restarted &= input->y != NULL;
    input->new_sender &= input->y != NULL;
}

void receiver_clear(struct receiver *receiver, bool took_frame)
{
    struct lyap_input *input = &receiver->input;
    bool restarted = input->restarted && !took_frame, new_sender = input->new_sender && !took_frame;
    memset(input, 0, INPUT_HEAD);
    input->restarted = restarted;
    input->new_sender = new_sender;
    receiver->follows_stray &= !took_frame;
    receiver->skipped = 0;
}
