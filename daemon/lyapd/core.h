/* All that the fast, slow and main threads share. None of them ever waits for another here. */
#ifndef LYAPD_CORE_H
#define LYAPD_CORE_H

#include "base/ring.h"
#include "lyapd/engine.h"
#include "transport/link.h"

#include <ev.h>
#include <lyap/load.h>
#include <semaphore.h>

/* An operator's wish, for the next tick. */
struct order {
    enum lyap_command command;
    enum lyap_reason stop_reason;
    uint32_t given; /* bit i: the operator named setpoint[i]; the others are as they were */
    double setpoint[LYAP_MAX_INPUTS];
};

enum entry_kind {
    ENTRY_TICK,
    ENTRY_CHECKPOINT, /* the engine's is full */
    ENTRY_BRIDGE,
    ENTRY_RESTART,
    ENTRY_STRANGER,
    ENTRY_NEWCOMER,
    ENTRY_POLICY,
    ENTRY_MALFORMED,
    ENTRY_REFUSED,
    ENTRY_UNKNOWN_FIELD
};

struct notice {
    struct lyap_party party;
    const char *fault; /* lasts as long as the link */
    size_t size;       /* of the datagram */
    char field[LYAP_FIELD_NAME_ROOM];
    struct lyap_symptom symptom;
};

struct entry {
    enum entry_kind kind;
    struct engine *engine; /* of a tick or a checkpoint */
    uint64_t next_tick;    /* of a checkpoint */
    union {
        struct lyap_tick tick;
        struct notice notice;
    };
    double values[]; /* to which a tick's y and estimate point */
};

struct slow_entry {
    struct engine *engine; /* for the slow thread alone */
    struct lyap_slow_period period;
    double values[]; /* each sensor's latest sample, then the estimate */
};

struct core {
    /* Fixed before the threads start. */
    enum lyap_clock_mode mode;
    struct lyap_shape shape;
    int64_t period_ns, started_ns;
    struct ev_loop *loop;
    ev_async wake;

    /* Every value. */
    struct lyap_ring *orders;       /* main to fast */
    struct lyap_ring *entries;      /* fast to main */
    struct lyap_ring *slow_entries; /* slow to main */
    /* Latest value. */
    struct lyap_triple slow_work; /* fast to slow: a struct slow_entry, not yet filled in */
    struct lyap_triple counters;  /* fast to main */
    sem_t may_begin, slow_is_due;

    /* Main sets the first; the old engine is free once both others have followed. */
    struct engine *_Atomic wanted, *_Atomic fast_engine, *_Atomic slow_engine;
    _Atomic uint64_t orders_done, fast_beats, slow_beats, lost_slow_entries;
    atomic_int latch; /* an enum lyap_reason, as of the orders done */
    atomic_bool wants_checkpoint, fast_must_end, slow_must_end;
};

void core_open(struct core *core, struct engine *engine, struct ev_loop *loop);
void core_close(struct core *core);

/* For the fast thread. NULL if the ring is full; lockstep waits for room instead. */
struct entry *core_claim(struct core *core, enum entry_kind kind);
void core_push(struct core *core);
void core_notify(struct core *core, enum entry_kind kind, const struct notice *notice);

/* Has the main thread look at the rings now. It may cost a system call, so it is for rare news. */
void core_wake(struct core *core);
size_t core_slow_entry_size(const struct core *core);

#endif
