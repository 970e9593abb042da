/* The fast thread's line to a policy process: estimates go out, proposals come in. */
#ifndef LYAPD_ADVISER_H
#define LYAPD_ADVISER_H

#include "lyapd/core.h"

struct adviser {
    struct core *core;
    struct lyap_counters *counters;
    struct lyap_link link; /* its channel is NULL where there is no such process */
    int64_t deadline_ns;   /* policy.deadline */
    uint64_t asked;        /* the tick of the last estimate sent */
    bool has_asked, is_answered, has_told;
    struct lyap_parcel parcel;
};

int adviser_open(struct adviser *adviser, struct core *core, struct lyap_counters *counters,
                 struct lyap_error *error);

/* Puts the newest timely proposal into the input. */
void adviser_gather(struct adviser *adviser, struct lyap_input *input);
/* The same, before a tick: lockstep waits for the answer to the last estimate. */
void adviser_listen(struct adviser *adviser, struct lyap_input *input);
void adviser_ask(struct adviser *adviser, const struct lyap_tick *tick);

#endif
