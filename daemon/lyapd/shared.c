#include "lyapd/shared.h"

#include "base/clock.h"

#include <math.h>
#include <stdlib.h>

#define RING_SECONDS 1
#define MIN_ENTRIES 256
#define SLOW_ENTRIES_SPARE 16
#define MAX_REQUESTS 64
#define LONG_TICK_SECONDS 0.1 /* an operator notices a longer wait */
#define PAUSE_NS 200000

void shared_open(struct shared *shared, struct loaded_controller *loaded, struct ev_loop *loop)
{
    shared->mode = loaded->setup.config->clock_mode;
    shared->shape = lyap_controller_shape(loaded->setup.controller);
    shared->period_ns = llround(shared->shape.period * LYAP_NS_PER_SECOND);
    shared->has_long_ticks =
        shared->mode != LYAP_CLOCK_LOCKSTEP && shared->shape.period > LONG_TICK_SECONDS;
    shared->started_ns = lyap_clock_now();
    shared->loop = loop;
    shared->estimate_size = lyap_plant_order(loaded->setup.plant);
    shared->observed_size = shared->estimate_size - loaded->setup.plant->parameters;
    size_t value_bytes = shared_tick_values(shared) * sizeof(double);
    shared->packing = tick_packing_of(loaded->setup.plant);
    shared->slow_entry_size = sizeof(struct slow_entry) + value_bytes;
    size_t entries = (size_t)fmax(RING_SECONDS / shared->shape.period, MIN_ENTRIES);
    shared->requests = lyap_ring_new(MAX_REQUESTS, sizeof(struct operator_request));
    shared->entries =
        lyap_ring_new(entries, sizeof(struct ring_entry) + value_bytes + shared->packing.size);
    /* So this one cannot fill before the other does. */
    shared->slow_entries = lyap_ring_new(entries / shared->shape.slow_ticks + SLOW_ENTRIES_SPARE,
                                         shared->slow_entry_size);
    lyap_triple_open(&shared->slow_work, shared->slow_entry_size);
    lyap_triple_open(&shared->counters, sizeof(struct lyap_counters));
    sem_init(&shared->may_begin, 0, 0);
    sem_init(&shared->slow_is_due, 0, 0);
    shared->wanted = shared->fast_loaded = shared->slow_loaded = loaded;
    shared->wants_checkpoint = true;
}

void shared_close(struct shared *shared)
{
    free(shared->requests);
    free(shared->entries);
    free(shared->slow_entries);
    lyap_triple_close(&shared->slow_work);
    lyap_triple_close(&shared->counters);
}

bool shared_submit(struct shared *shared, const struct operator_request *request)
{
    struct operator_request *slot = lyap_ring_claim(shared->requests);
    if (!slot)
        return false;
    *slot = *request;
    lyap_ring_push(shared->requests);
    shared->requests_given++;
    return true;
}

void shared_wake(struct shared *shared)
{
    ev_async_send(shared->loop, &shared->wake);
}

struct ring_entry *shared_claim(struct shared *shared, enum entry_kind kind)
{
    struct ring_entry *entry;
    while (!(entry = lyap_ring_claim(shared->entries)) && shared->mode == LYAP_CLOCK_LOCKSTEP) {
        shared->fast_heartbeats++;
        shared_wake(shared);
        lyap_clock_sleep_until(lyap_clock_now() + PAUSE_NS);
    }
    if (entry)
        entry->kind = kind;
    return entry;
}

void shared_push(struct shared *shared)
{
    lyap_ring_push(shared->entries);
    /* Only lockstep, or a bridge that runs ahead of real time, outruns the main thread's timer. */
    if (shared->mode != LYAP_CLOCK_TIMER && lyap_ring_count(shared->entries) == MIN_ENTRIES / 2)
        shared_wake(shared);
}

void shared_notify(struct shared *shared, enum entry_kind kind, const struct notice *notice)
{
    struct ring_entry *entry = shared_claim(shared, kind);
    if (!entry)
        return;
    entry->notice = *notice;
    shared_push(shared);
}
