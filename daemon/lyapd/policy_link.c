#include "lyapd/policy_link.h"

#include "base/clock.h"
#include "transport/endpoint.h"

#include <string.h>

#define MAX_DATAGRAMS_A_TICK 32
/* Silence for so long, or for the deadline if that is longer, lets another process subscribe. */
#define MIN_SILENCE_NS (LYAP_NS_PER_SECOND / 4)

int policy_link_open(struct policy_link *policy, struct shared *shared,
                     struct lyap_counters *counters, struct lyap_error *error)
{
    const struct lyap_config *config = shared->wanted->setup.config;
    struct lyap_endpoint endpoint = lyap_policy_endpoint(config);
    policy->shared = shared;
    policy->counters = counters;
    if ((!endpoint.udp && !endpoint.shm) ||
        !lyap_link_listen(&policy->link, &endpoint, config->policy_peer,
                          shared->observed_size + shared->shape.inputs + shared->shape.setpoints,
                          error))
        return 0;
    return lyap_fail_at(error,
                        lyap_config_place(config, endpoint.shm ? "policy.shm" : "policy.listen"),
                        "%s", error->text);
}

static void take_proposal(struct policy_link *policy, struct lyap_input *input)
{
    const struct lyap_proposal *proposal = &policy->buffer.message.proposal;
    uint64_t *count = policy->counters->count;
    uint64_t ticks_behind = policy->asked - proposal->tick;
    count[LYAP_COUNT_PROPOSALS]++;
    if (!policy->has_asked ||
        ticks_behind > (uint64_t)(policy->deadline_ns / policy->shared->period_ns)) {
        count[LYAP_COUNT_LATE_PROPOSALS]++;
        return;
    }
    memcpy(input->proposal, proposal->u, proposal->inputs * sizeof *proposal->u);
    input->has_proposal = true;
    policy->is_answered |= !ticks_behind;
}

static bool take(struct policy_link *policy, struct lyap_input *input)
{
    const struct lyap_proposal *proposal = &policy->buffer.message.proposal;
    struct lyap_arrival arrival;
    policy->buffer.message.kind = LYAP_PROPOSAL;
    enum lyap_arrival_kind kind = lyap_link_receive(&policy->link, &policy->buffer, &arrival);
    if (kind == LYAP_ARRIVED_MESSAGE && proposal->inputs &&
        proposal->inputs != policy->shared->shape.inputs) {
        kind = LYAP_ARRIVED_MALFORMED;
        arrival.fault = "a proposal must have a value for each input";
    }
    policy->counters->count[LYAP_COUNT_STRANGERS] += kind == LYAP_ARRIVED_STRANGER;
    policy->counters->count[LYAP_COUNT_MALFORMED] += kind == LYAP_ARRIVED_MALFORMED;
    if (kind == LYAP_ARRIVED_MALFORMED && !policy->has_told) {
        policy->has_told = true;
        shared_notify(policy->shared, ENTRY_MALFORMED,
                      &(struct notice){.sender = arrival.datagram.sender,
                                       .fault = arrival.fault,
                                       .size = arrival.datagram.size});
    }
    if (kind != LYAP_ARRIVED_MESSAGE)
        return kind != LYAP_ARRIVED_NOTHING;
    if (lyap_link_accept(&policy->link, &arrival, lyap_clock_now())) {
        policy->is_answered = true; /* it has been asked nothing yet */
        shared_notify(policy->shared, ENTRY_POLICY, &(struct notice){.sender = policy->link.peer});
    }
    if (proposal->inputs)
        take_proposal(policy, input);
    return true;
}

void policy_link_gather(struct policy_link *policy, struct lyap_input *input)
{
    for (int i = 0; policy->link.channel && i < MAX_DATAGRAMS_A_TICK && take(policy, input); i++)
        ;
}

static int64_t silence_limit(const struct policy_link *policy)
{
    return policy->patience_ns > MIN_SILENCE_NS ? policy->patience_ns : MIN_SILENCE_NS;
}

void policy_link_listen(struct policy_link *policy, struct lyap_input *input)
{
    struct lyap_link *link = &policy->link;
    if (!link->channel)
        return;
    int64_t deadline = lyap_clock_now() + silence_limit(policy);
    for (;;) {
        policy_link_gather(policy, input);
        /* Lockstep has no wall clock for a live process to be late by. */
        if (policy->shared->mode != LYAP_CLOCK_LOCKSTEP || !link->is_held || policy->is_answered ||
            lyap_clock_now() >= deadline || policy->shared->fast_must_end)
            return;
        link->channel->wait(link->channel,
                            lyap_earlier(deadline, lyap_clock_now() + MIN_SILENCE_NS));
        policy->shared->fast_heartbeats++;
    }
}

void policy_link_ask(struct policy_link *policy, const struct lyap_tick *tick)
{
    if (!policy->link.has_peer)
        return;
    const struct lyap_shape *shape = &policy->shared->shape;
    lyap_link_release(&policy->link, lyap_clock_now() - silence_limit(policy));
    policy->asked = tick->record.tick;
    policy->is_answered = !tick->estimate;
    if (!tick->estimate)
        return;
    struct lyap_estimate estimate = {.tick = tick->record.tick,
                                     .x = tick->estimate,
                                     .u = tick->record.u,
                                     .setpoint = tick->setpoint,
                                     .size = policy->shared->observed_size,
                                     .inputs = shape->inputs,
                                     .setpoints = shape->setpoints};
    policy->has_asked = true;
    lyap_link_send(&policy->link, &(struct lyap_message){LYAP_ESTIMATE, .estimate = estimate});
}
