/*
 * The fast thread, which is the control loop. fast.c has one tick, and clock_modes.c their timing.
 */
#ifndef LYAPD_FAST_H
#define LYAPD_FAST_H

#include "lyapd/policy_link.h"
#include "lyapd/receiver.h"
#include "lyapd/setpoint_source.h"

struct fast {
    struct shared *shared;
    struct loaded_controller *loaded;
    struct lyap_counters counters;
    struct lyap_tick tick; /* the latest */
    struct lyap_message reply;
    uint64_t steps, periods; /* so far; the second counts missed ones too */
    uint64_t send_failures;
    double sample[LYAP_MAX_OUTPUTS]; /* each sensor's latest */
    struct operator_request held;    /* what was asked since the last long tick, all in one */
    struct setpoint_source setpoint_source;
    struct receiver receiver;
    struct policy_link policy;
};

/* Opens the channels. Close it after a failure too. */
int fast_open(struct fast *fast, struct shared *shared, struct lyap_error *error);
void fast_close(struct fast *fast);

/* Steps on the receiver's input, sends the command, and only then records the tick. */
void fast_tick(struct fast *fast, int64_t due_ns, int64_t start_ns, uint64_t missed);
/*
 * Between two long ticks: answers operators and the policy process. A step would take the model a
 * whole period ahead, so a stop sends the safe command by itself, and the next tick is told.
 */
void fast_attend(struct fast *fast, int64_t now_ns);
/* Steps a copy of the state on the last frame, to bring code and data back into the caches. */
void fast_warm_up(struct fast *fast);
/* Between ticks, and now and then without any: follows a reload, and publishes the counters. */
void fast_tend(struct fast *fast);

/* The thread, given a struct fast. The last thing that it does is to send the safe command. */
void *fast_run(void *argument);

#endif
