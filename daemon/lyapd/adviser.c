#include "lyapd/adviser.h"

#include "base/clock.h"
#include "transport/endpoint.h"

#include <string.h>

#define MAX_DATAGRAMS_A_TICK 32
/* Silence for so long, or for the deadline if that is longer, lets another process subscribe. */
#define MIN_PATIENCE_NS (LYAP_NS_PER_SECOND / 4)

int adviser_open(struct adviser *adviser, struct core *core, struct lyap_counters *counters,
                 struct lyap_error *error)
{
    const struct lyap_config *config = core->wanted->setup.config;
    struct lyap_endpoint endpoint = lyap_policy_endpoint(config);
    adviser->core = core;
    adviser->counters = counters;
    if ((!endpoint.udp && !endpoint.shm) ||
        !lyap_link_listen(&adviser->link, &endpoint, config->policy_peer,
                          core->shape.states + core->shape.contexts, error))
        return 0;
    return lyap_fail_at(error,
                        lyap_config_place(config, endpoint.shm ? "policy.shm" : "policy.listen"),
                        "%s", error->text);
}

static void take_proposal(struct adviser *adviser, struct lyap_input *input)
{
    const struct lyap_proposal *proposal = &adviser->parcel.message.proposal;
    uint64_t *count = adviser->counters->count;
    uint64_t ticks_behind = adviser->asked - proposal->tick;
    count[LYAP_COUNT_PROPOSALS]++;
    if (!adviser->has_asked ||
        ticks_behind > (uint64_t)(adviser->deadline_ns / adviser->core->period_ns)) {
        count[LYAP_COUNT_LATE_PROPOSALS]++;
        return;
    }
    memcpy(input->proposal, proposal->u, proposal->inputs * sizeof *proposal->u);
    input->has_proposal = true;
    adviser->is_answered |= !ticks_behind;
}

static bool take(struct adviser *adviser, struct lyap_input *input)
{
    const struct lyap_proposal *proposal = &adviser->parcel.message.proposal;
    struct lyap_arrival arrival;
    adviser->parcel.message.kind = LYAP_PROPOSAL;
    enum lyap_arrival_kind kind = lyap_link_receive(&adviser->link, &adviser->parcel, &arrival);
    if (kind == LYAP_ARRIVED_MESSAGE && proposal->inputs &&
        proposal->inputs != adviser->core->shape.inputs) {
        kind = LYAP_ARRIVED_MALFORMED;
        arrival.fault = "a proposal must have a value for each input";
    }
    adviser->counters->count[LYAP_COUNT_STRANGERS] += kind == LYAP_ARRIVED_STRANGER;
    adviser->counters->count[LYAP_COUNT_MALFORMED] += kind == LYAP_ARRIVED_MALFORMED;
    if (kind == LYAP_ARRIVED_MALFORMED && !adviser->has_told) {
        adviser->has_told = true;
        core_notify(adviser->core, ENTRY_MALFORMED,
                    &(struct notice){.party = arrival.datagram.sender,
                                     .fault = arrival.fault,
                                     .size = arrival.datagram.size});
    }
    if (kind != LYAP_ARRIVED_MESSAGE)
        return kind != LYAP_ARRIVED_NOTHING;
    if (lyap_link_accept(&adviser->link, &arrival, lyap_clock_now())) {
        adviser->is_answered = true; /* it has been asked nothing yet */
        core_notify(adviser->core, ENTRY_POLICY, &(struct notice){.party = adviser->link.peer});
    }
    if (proposal->inputs)
        take_proposal(adviser, input);
    return true;
}

void adviser_gather(struct adviser *adviser, struct lyap_input *input)
{
    for (int i = 0; adviser->link.channel && i < MAX_DATAGRAMS_A_TICK && take(adviser, input); i++)
        ;
}

static int64_t patience(const struct adviser *adviser)
{
    return adviser->deadline_ns > MIN_PATIENCE_NS ? adviser->deadline_ns : MIN_PATIENCE_NS;
}

void adviser_listen(struct adviser *adviser, struct lyap_input *input)
{
    struct lyap_link *link = &adviser->link;
    if (!link->channel)
        return;
    int64_t deadline = lyap_clock_now() + patience(adviser);
    for (;;) {
        adviser_gather(adviser, input);
        /* Lockstep has no wall clock for a live process to be late by. */
        if (adviser->core->mode != LYAP_CLOCK_LOCKSTEP || !link->is_held || adviser->is_answered ||
            lyap_clock_now() >= deadline)
            return;
        link->channel->wait(link->channel, deadline);
        adviser->core->fast_beats++;
    }
}

void adviser_ask(struct adviser *adviser, const struct lyap_tick *tick)
{
    if (!adviser->link.has_peer)
        return;
    const struct lyap_shape *shape = &adviser->core->shape;
    lyap_link_release(&adviser->link, lyap_clock_now() - patience(adviser));
    adviser->asked = tick->record.tick;
    adviser->is_answered = !tick->estimate;
    if (!tick->estimate)
        return;
    struct lyap_estimate estimate = {.tick = tick->record.tick,
                                     .x = tick->estimate,
                                     .u = tick->record.u,
                                     .setpoint = tick->setpoint,
                                     .size = shape->states + shape->contexts,
                                     .inputs = shape->inputs,
                                     .setpoints = shape->setpoints};
    adviser->has_asked = true;
    lyap_link_send(&adviser->link, &(struct lyap_message){LYAP_ESTIMATE, .estimate = estimate});
}
