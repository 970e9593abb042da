/* The fast thread's link to an external policy process: estimates go out, proposals come in. */
#ifndef LYAPD_POLICY_LINK_H
#define LYAPD_POLICY_LINK_H

#include "lyapd/shared.h"

struct policy_link {
    struct shared *shared;
    struct lyap_counters *counters;
    struct lyap_link link; /* its channel is NULL where there is no such process */
    int64_t deadline_ns;   /* policy.deadline */
    int64_t patience_ns;   /* on the wall clock, for a silent process */
    uint64_t asked;        /* the tick of the last estimate sent */
    bool has_asked, is_answered, has_told;
    struct lyap_message_buffer buffer;
};

int policy_link_open(struct policy_link *policy, struct shared *shared,
                     struct lyap_counters *counters, struct lyap_error *error);

/* Puts the newest timely proposal into the input. */
void policy_link_gather(struct policy_link *policy, struct lyap_input *input);
/* The same, before a tick: lockstep waits for the answer to the last estimate. */
void policy_link_listen(struct policy_link *policy, struct lyap_input *input);
void policy_link_ask(struct policy_link *policy, const struct lyap_tick *tick);

#endif
