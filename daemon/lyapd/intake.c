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
    core_notify(
        intake->core, ENTRY_MALFORMED,
        &(struct notice){arrival->datagram.sender, arrival->fault, arrival->datagram.size, ""});
}

static bool has_absurd(const double *values, size_t count)
{
    bool found = false;
    for (size_t i = 0; values && i < count; i++)
        found |= fabs(values[i]) > LYAP_MAX_MAGNITUDE;
    return found;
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
    intake->arrived_ns = arrived_ns;
    intake->delay_ns = frame->has_t ? delay_on_the_way(&intake->quickest, frame->t, arrived_ns) : 0;
}

static void begin_run(struct intake *intake, bool is_restart)
{
    intake->counters->count[LYAP_COUNT_SUPERSEDED] += intake->input.y != NULL;
    intake->counters->count[LYAP_COUNT_RESTARTS] += is_restart;
    intake_clear(intake);
    intake->input.restarted = is_restart;
    intake->quickest = (struct quickest){0};
    core_notify(intake->core, is_restart ? ENTRY_RESTART : ENTRY_BRIDGE,
                &(struct notice){.party = intake->link.peer});
}

static enum intake_result take_frame(struct intake *intake, const struct lyap_arrival *arrival)
{
    const struct lyap_frame *frame = &intake->parcel.message.frame;
    uint64_t *count = intake->counters->count, skipped;
    int64_t now = lyap_clock_now();
    bool had_begun = intake->sequence.begun;
    if (lyap_link_accept(&intake->link, arrival, now))
        intake->sequence.begun = false;
    enum lyap_order order = lyap_sequence_take(
        &intake->sequence, frame->seq, now - intake->fresh_ns > intake->timeout_ns, &skipped);
    if (order == LYAP_ORDER_REPEATED || order == LYAP_ORDER_LATE) {
        count[order == LYAP_ORDER_LATE ? LYAP_COUNT_LATE : LYAP_COUNT_REPEATED]++;
        return order == LYAP_ORDER_LATE ? INTAKE_IGNORED : INTAKE_REPEATED;
    }
    if (order == LYAP_ORDER_FIRST)
        begin_run(intake, had_begun);
    count[LYAP_COUNT_FRAMES]++;
    count[LYAP_COUNT_LOST] += skipped;
    intake->skipped += skipped;
    intake->fresh_ns = now;
    /* The step would refuse it too, and with it the good frame that it was merged into. */
    if (intake->core->mode == LYAP_CLOCK_TIMER && has_absurd(frame->y, frame->outputs)) {
        count[LYAP_COUNT_REFUSED]++;
        return INTAKE_IGNORED;
    }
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

void intake_clear(struct intake *intake)
{
    /* A restart is news for the step only together with a frame. */
    bool restarted = intake->input.restarted && !intake->input.y;
    intake->input = (struct lyap_input){.restarted = restarted};
    intake->skipped = 0;
}

void intake_watch(struct intake *intake, int64_t now_ns)
{
    lyap_link_release(&intake->link, now_ns - intake->timeout_ns);
}
