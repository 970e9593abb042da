/* All that the fast, slow and main threads share: lock-free rings, triple buffers and atomics. */
#ifndef LYAPD_SHARED_H
#define LYAPD_SHARED_H

#include "base/ring.h"
#include "lyapd/loaded_controller.h"
#include "lyapd/ramp.h"
#include "lyapd/tick_packing.h"
#include "transport/link.h"

#include <ev.h>
#include <lyap/load.h>
#include <semaphore.h>

/* What an operator asks of the next tick. */
struct operator_request {
    enum lyap_command command;
    enum lyap_reason stop_reason;
    uint32_t given; /* bit i: the operator named setpoint[i]; the others are as they were */
    double setpoint[LYAP_MAX_INPUTS];
    struct ramp_pace pace[LYAP_MAX_INPUTS];
};

enum entry_kind {
    ENTRY_TICK,
    ENTRY_CHECKPOINT, /* it waits in the loaded controller */
    ENTRY_BRIDGE,
    ENTRY_RESTART,
    ENTRY_STRANGER,
    ENTRY_NEWCOMER,
    ENTRY_POLICY,
    ENTRY_MALFORMED,
    ENTRY_REFUSED,
    ENTRY_UNKNOWN_FIELD
};

/* What the fast thread reports besides ticks. The main thread makes an event of it. */
struct notice {
    struct lyap_peer sender;
    const char *fault; /* lasts as long as the link */
    size_t size;       /* of the datagram */
    char field[LYAP_FIELD_NAME_ROOM];
    struct lyap_symptom symptom;
};

struct ring_entry {
    enum entry_kind kind;
    struct loaded_controller *loaded; /* of a tick or a checkpoint */
    uint64_t next_tick;               /* of a checkpoint */
    struct notice notice;
    double values[]; /* a tick's y and its estimate, and then the tick, packed */
};

struct slow_entry {
    struct loaded_controller *loaded; /* for the slow thread alone */
    struct lyap_slow_period period;
    bool must_settle; /* it drives, and has an envelope: else the probes have nothing to say */
    double values[];  /* each sensor's latest sample, then the estimated error */
};

struct shared {
    /* Fixed before the threads start. */
    enum lyap_clock_mode mode;
    struct lyap_shape shape;
    struct tick_packing packing;
    size_t slow_entry_size;
    size_t estimate_size; /* the states, then the context */
    size_t observed_size; /* what a policy gets of that: all but the parameters */
    int64_t period_ns, started_ns;
    bool has_long_ticks; /* in real time, too far apart for anything to wait for the next */
    struct ev_loop *loop;
    ev_async wake;

    /* The main thread's. */
    bool is_fifo, is_locked; /* the real-time rights that the process turned out to have */
    uint64_t requests_given;

    /* Every value. */
    struct lyap_ring *requests;     /* main to fast */
    struct lyap_ring *entries;      /* fast to main */
    struct lyap_ring *slow_entries; /* slow to main */
    /* Latest value. */
    struct lyap_triple slow_work; /* fast to slow: a struct slow_entry, not yet filled in */
    struct lyap_triple counters;  /* fast to main */
    sem_t may_begin, slow_is_due;

    /* Main sets the first; for a reload; the old one is free once both others have followed. */
    struct loaded_controller *_Atomic wanted, *_Atomic fast_loaded, *_Atomic slow_loaded;
    _Atomic uint64_t requests_done, fast_heartbeats, slow_heartbeats, lost_slow_entries;
    atomic_int latch; /* an enum lyap_reason, as of the requests done */
    atomic_bool wants_checkpoint, fast_must_end, slow_must_end;
};

static inline size_t shared_tick_values(const struct shared *shared)
{
    return shared->shape.outputs + shared->estimate_size;
}

void shared_open(struct shared *shared, struct loaded_controller *loaded, struct ev_loop *loop);
void shared_close(struct shared *shared);

/* For the main thread. False if the ring is full. */
bool shared_submit(struct shared *shared, const struct operator_request *request);

/* For the fast thread. NULL if the ring is full; lockstep waits for room instead. */
struct ring_entry *shared_claim(struct shared *shared, enum entry_kind kind);
void shared_push(struct shared *shared);
void shared_notify(struct shared *shared, enum entry_kind kind, const struct notice *notice);

/* Has the main thread look at the rings now. It may cost a system call, so use it rarely. */
void shared_wake(struct shared *shared);

#endif
