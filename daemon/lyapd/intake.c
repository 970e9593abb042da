#include "lyapd/intake.h"

#include "base/clock.h"
#include "transport/endpoint.h"
#include "wire/bare.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

/* More than a socket's default buffer holds of any real frame. */
#define MAX_DATAGRAMS_A_TICK 300
#define QUICKEST_WINDOW_NS (LYAP_NS_PER_SECOND / 4)
#define CLOCK_STEP_SECONDS 1.0 /* a greater delay means that the sender's clock was set */

int intake_open(struct intake *intake, struct core *core, struct lyap_counters *counters,
                struct lyap_error *error)
{
    const struct lyap_setup *setup = &core->wanted->setup;
    const struct lyap_config *config = setup->config;
    struct lyap_endpoint endpoint = lyap_bridge_endpoint(config);
    intake->core = core;
    intake->counters = counters;
    intake->seat.core = core;
    intake->seat.link = &intake->link;
    snprintf(intake->wrong_outputs, sizeof intake->wrong_outputs, "y must have %zu values",
             core->shape.outputs);
    if (lyap_link_listen(&intake->link, &endpoint, config->udp_peer, core->shape.outputs, error))
        return lyap_fail_at(error,
                            lyap_config_place(config, endpoint.shm ? "shm.name" : "udp.listen"),
                            "%s", error->text);
    if (config->udp_bare == LYAP_BARE_NO || endpoint.shm)
        return 0;
    intake->link.bare = lyap_bare_new(config, setup->plant, error);
    return intake->link.bare ? 0 : -1;
}

static const char *misfit(const struct intake *intake, const struct lyap_frame *frame)
{
    const struct lyap_shape *shape = &intake->core->shape;
    if (frame->outputs != shape->outputs)
        return intake->wrong_outputs;
    if ((frame->proposal || frame->applied) && frame->inputs != shape->inputs)
        return "proposal and applied must have a value for each input";
    if (frame->setpoint && frame->setpoints != shape->setpoints)
        return "setpoint must have a value for each state that the plant lets it command";
    return NULL;
}

static void tell_fault(struct intake *intake, const struct lyap_arrival *arrival)
{
    size_t i = 0;
    while (i < MAX_FAULTS_TOLD && intake->told[i] && intake->told[i] != arrival->fault)
        i++;
    if (i == MAX_FAULTS_TOLD || intake->told[i])
        return;
    intake->told[i] = arrival->fault;
    core_notify(intake->core, ENTRY_MALFORMED,
                &(struct notice){.party = arrival->datagram.sender,
                                 .fault = arrival->fault,
                                 .size = arrival->datagram.size});
}

static bool refuse_absurd(struct intake *intake, const struct lyap_frame *frame, int64_t now_ns)
{
    size_t o = 0;
    while (o < frame->outputs && !(fabs(frame->y[o]) > LYAP_MAX_MAGNITUDE))
        o++;
    if (o == frame->outputs)
        return false;
    intake->counters->count[LYAP_COUNT_REFUSED]++;
    /* A flood of them must not fill the ring. */
    if (now_ns - intake->refused_ns > LYAP_NS_PER_SECOND) {
        intake->refused_ns = now_ns;
        core_notify(intake->core, ENTRY_REFUSED,
                    &(struct notice){.symptom = {LYAP_CAUSE_ABSURD_READING, (unsigned)o,
                                                 frame->y[o], 0, LYAP_MAX_MAGNITUDE}});
    }
    return true;
}

static int64_t delay_on_the_way(struct quickest *quickest, double t, int64_t arrived_ns)
{
    double offset = (double)arrived_ns / LYAP_NS_PER_SECOND - t;
    if (!isfinite(offset))
        return 0;
    int64_t open_for = arrived_ns - quickest->since_ns;
    if (open_for > 2 * QUICKEST_WINDOW_NS ||
        offset - fmin(quickest->present, quickest->previous) > CLOCK_STEP_SECONDS)
        *quickest = (struct quickest){offset, offset, arrived_ns};
    else if (open_for > QUICKEST_WINDOW_NS)
        *quickest = (struct quickest){offset, quickest->present, arrived_ns};
    quickest->present = fmin(quickest->present, offset);
    return llround((offset - fmin(quickest->present, quickest->previous)) * LYAP_NS_PER_SECOND);
}

static void copy_if_given(double *to, bool *is_given, const double *from, size_t count)
{
    if (!from)
        return;
    memcpy(to, from, count * sizeof *to);
    *is_given = true;
}

/* A superseded frame still gives what the newer one lacks: a slow sensor's sample, a setpoint. */
static void merge(struct intake *intake, const struct lyap_frame *frame, int64_t arrived_ns)
{
    struct lyap_input *input = &intake->input;
    if (input->y) {
        intake->counters->count[LYAP_COUNT_SUPERSEDED]++;
        intake->skipped++;
    }
    if (!input->y)
        memcpy(intake->y, frame->y, frame->outputs * sizeof *frame->y);
    for (size_t i = 0; input->y && i < frame->outputs; i++)
        intake->y[i] = isnan(frame->y[i]) ? intake->y[i] : frame->y[i];
    input->y = intake->y;
    input->seq = frame->seq;
    input->drive_off = frame->drive_off;
    input->has_applied = false;
    copy_if_given(input->applied, &input->has_applied, frame->applied, frame->inputs);
    copy_if_given(input->proposal, &input->has_proposal, frame->proposal, frame->inputs);
    copy_if_given(input->setpoint, &input->has_setpoint, frame->setpoint, frame->setpoints);
    intake->has_proposed |= frame->proposal != NULL;
    intake->arrived_ns = arrived_ns;
    intake->delay_ns = frame->has_t ? delay_on_the_way(&intake->quickest, frame->t, arrived_ns) : 0;
}

static void begin_run(struct intake *intake, bool is_restart)
{
    intake->counters->count[LYAP_COUNT_SUPERSEDED] += intake->input.y != NULL;
    intake->counters->count[LYAP_COUNT_RESTARTS] += is_restart;
    intake_clear(intake, false);
    intake->input.restarted = is_restart;
    intake->quickest = (struct quickest){0};
    core_notify(intake->core, is_restart ? ENTRY_RESTART : ENTRY_BRIDGE,
                &(struct notice){.party = intake->link.peer});
}

/* It gets the safe command, so that a bridge which waits for each reply goes on sending. */
static void keep_waiting(struct intake *intake, const struct lyap_arrival *arrival)
{
    struct lyap_message answer = *intake->reply;
    answer.reply.seq = intake->parcel.message.frame.seq;
    if (!answer.reply.enable)
        lyap_link_answer(&intake->link, arrival, &answer);
}

static void change_sender(struct intake *intake, enum seat_verdict verdict)
{
    struct lyap_input *input = &intake->input;
    struct newcomer *newcomer = &intake->seat.newcomer;
    input->new_sender |= verdict == SEAT_SUCCESSOR;
    if (newcomer->has_setpoint)
        copy_if_given(input->setpoint, &input->has_setpoint, newcomer->setpoint, LYAP_MAX_INPUTS);
    newcomer->has_setpoint = false;
    /* A stray must not cost the context of the last run, so only what it gave is undone. */
    intake->follows_stray = verdict == SEAT_AFTER_STRAY;
    input->has_proposal = intake->follows_stray && intake->has_proposed;
    for (size_t i = 0; input->has_proposal && i < LYAP_MAX_INPUTS; i++)
        input->proposal[i] = NAN;
}

static enum intake_result take_frame(struct intake *intake, const struct lyap_arrival *arrival)
{
    const struct lyap_frame *frame = &intake->parcel.message.frame;
    uint64_t *count = intake->counters->count, skipped;
    int64_t now = lyap_clock_now();
    bool had_begun = intake->sequence.begun;
    enum seat_verdict verdict = seat_judge(&intake->seat, arrival, frame, now);
    if (verdict == SEAT_WAITING)
        keep_waiting(intake, arrival);
    if (verdict == SEAT_WAITING || verdict == SEAT_REFUSED) {
        count[LYAP_COUNT_STRANGERS]++;
        return INTAKE_IGNORED;
    }
    intake->sequence.begun &= verdict == SEAT_BRIDGE;
    enum lyap_order order = lyap_sequence_take(
        &intake->sequence, frame->seq, now - intake->fresh_ns > intake->seat.timeout_ns, &skipped);
    if (order == LYAP_ORDER_REPEATED || order == LYAP_ORDER_LATE) {
        count[order == LYAP_ORDER_LATE ? LYAP_COUNT_LATE : LYAP_COUNT_REPEATED]++;
        return order == LYAP_ORDER_LATE ? INTAKE_IGNORED : INTAKE_REPEATED;
    }
    if (order == LYAP_ORDER_FIRST)
        begin_run(intake, had_begun);
    if (verdict != SEAT_BRIDGE)
        change_sender(intake, verdict);
    count[LYAP_COUNT_FRAMES]++;
    count[LYAP_COUNT_LOST] += skipped;
    intake->skipped += skipped;
    intake->fresh_ns = now;
    /* The step would refuse it too, and with it the good frame that it was merged into. */
    if (intake->core->mode == LYAP_CLOCK_TIMER && refuse_absurd(intake, frame, now))
        return INTAKE_IGNORED;
    merge(intake, frame, arrival->datagram.arrived_ns);
    return INTAKE_FRESH;
}

enum intake_result intake_take(struct intake *intake)
{
    struct lyap_parcel *parcel = &intake->parcel;
    struct lyap_arrival arrival;
    parcel->message.kind = LYAP_FRAME;
    enum lyap_arrival_kind kind = lyap_link_receive(&intake->link, parcel, &arrival);
    if (kind == LYAP_ARRIVED_NOTHING)
        return INTAKE_EMPTY;
    if (kind == LYAP_ARRIVED_STRANGER)
        seat_note_stranger(&intake->seat, &arrival.datagram.sender, lyap_clock_now());
    if (kind == LYAP_ARRIVED_STRANGER || kind == LYAP_ARRIVED_OFFER) {
        intake->counters->count[LYAP_COUNT_STRANGERS] += kind == LYAP_ARRIVED_STRANGER;
        return INTAKE_IGNORED;
    }
    if (parcel->unknown[0]) {
        struct notice notice = {.party = arrival.datagram.sender};
        memcpy(notice.field, parcel->unknown, sizeof notice.field);
        core_notify(intake->core, ENTRY_UNKNOWN_FIELD, &notice);
    }
    if (!arrival.fault)
        arrival.fault = misfit(intake, &parcel->message.frame);
    if (!arrival.fault)
        return take_frame(intake, &arrival);
    intake->counters->count[LYAP_COUNT_MALFORMED]++;
    tell_fault(intake, &arrival);
    return INTAKE_IGNORED;
}

void intake_gather(struct intake *intake)
{
    for (int i = 0; i < MAX_DATAGRAMS_A_TICK && intake_take(intake) != INTAKE_EMPTY; i++)
        ;
}

void intake_clear(struct intake *intake, bool took_frame)
{
    intake->input = (struct lyap_input){.restarted = intake->input.restarted && !took_frame,
                                        .new_sender = intake->input.new_sender && !took_frame};
    intake->follows_stray &= !took_frame;
    intake->skipped = 0;
}
