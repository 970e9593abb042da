#include "lyapd/core.h"

#include "base/clock.h"

#include <math.h>
#include <stdlib.h>

#define RING_SECONDS 1
#define MIN_ENTRIES 256
#define SLOW_ENTRIES_SPARE 16
#define MAX_ORDERS 64
#define PAUSE_NS 200000

static size_t value_bytes(const struct lyap_shape *shape)
{
    return (shape->outputs + shape->states + shape->contexts) * sizeof(double);
}

size_t core_slow_entry_size(const struct core *core)
{
    return sizeof(struct slow_entry) + value_bytes(&core->shape);
}

void core_open(struct core *core, struct engine *engine, struct ev_loop *loop)
{
    core->mode = engine->setup.config->clock_mode;
    core->shape = lyap_controller_shape(engine->setup.controller);
    core->period_ns = llround(core->shape.period * LYAP_NS_PER_SECOND);
    core->started_ns = lyap_clock_now();
    core->loop = loop;
    size_t entries = (size_t)fmax(RING_SECONDS / core->shape.period, MIN_ENTRIES);
    core->orders = lyap_ring_new(MAX_ORDERS, sizeof(struct order));
    core->entries = lyap_ring_new(entries, sizeof(struct entry) + value_bytes(&core->shape));
    /* So this one cannot fill before the other does. */
    core->slow_entries = lyap_ring_new(entries / core->shape.slow_ticks + SLOW_ENTRIES_SPARE,
                                       core_slow_entry_size(core));
    lyap_triple_open(&core->slow_work, core_slow_entry_size(core));
    lyap_triple_open(&core->counters, sizeof(struct lyap_counters));
    sem_init(&core->may_begin, 0, 0);
    sem_init(&core->slow_is_due, 0, 0);
    core->wanted = core->fast_engine = core->slow_engine = engine;
    core->wants_checkpoint = true;
}

void core_close(struct core *core)
{
    free(core->orders);
    free(core->entries);
    free(core->slow_entries);
    lyap_triple_close(&core->slow_work);
    lyap_triple_close(&core->counters);
}

void core_wake(struct core *core)
{
    ev_async_send(core->loop, &core->wake);
}

struct entry *core_claim(struct core *core, enum entry_kind kind)
{
    struct entry *entry;
    while (!(entry = lyap_ring_claim(core->entries)) && core->mode == LYAP_CLOCK_LOCKSTEP) {
        core->fast_beats++;
        core_wake(core);
        lyap_clock_sleep_until(lyap_clock_now() + PAUSE_NS);
    }
    if (entry)
        entry->kind = kind;
    return entry;
}

void core_push(struct core *core)
{
    lyap_ring_push(core->entries);
    /* Only lockstep, or a bridge that runs ahead of real time, outruns the main thread's timer. */
    if (core->mode != LYAP_CLOCK_TIMER && lyap_ring_count(core->entries) == MIN_ENTRIES / 2)
        core_wake(core);
}

void core_notify(struct core *core, enum entry_kind kind, const struct notice *notice)
{
    struct entry *entry = core_claim(core, kind);
    if (!entry)
        return;
    entry->notice = *notice;
    core_push(core);
}
