#include "lyapd/slow.h"

#include "base/clock.h"
#include "lyapd/realtime.h"

#include <string.h>
#include <time.h>

#define IDLE_BEAT_NS (LYAP_NS_PER_SECOND / 4) /* for the watchdog, while there is no bridge */

static void publish(struct engine *engine, const struct lyap_outlook *outlook)
{
    struct published_snapshot *draft = lyap_triple_draft(&engine->snapshots);
    lyap_snapshot_build(engine->setup.controller, outlook, (struct lyap_snapshot *)draft->snapshot);
    draft->outlook = *outlook;
    draft->is_built = true;
    lyap_triple_publish(&engine->snapshots);
}

static void step(struct core *core, struct slow_entry *work)
{
    struct lyap_slow_period *period = &work->period;
    int64_t start = lyap_clock_now();
    publish(work->engine, &period->outlook);
    period->has_probes = work->engine->probes;
    if (period->has_probes)
        lyap_probes_step(work->engine->probes, &period->outlook,
                         period->enable ? work->values + core->shape.outputs : NULL,
                         &period->probes);
    period->compute_ns = lyap_clock_now() - start;
    struct slow_entry *entry = lyap_ring_claim(core->slow_entries);
    if (!entry) {
        core->lost_slow_entries++;
        return;
    }
    memcpy(entry, work, core_slow_entry_size(core));
    lyap_ring_push(core->slow_entries);
}

static void serve(struct core *core)
{
    /* Read first: any work for an older engine was published before it, so none is left after. */
    struct engine *engine = core->fast_engine;
    if (lyap_triple_update(&core->slow_work))
        step(core, lyap_triple_latest(&core->slow_work));
    if (atomic_exchange(&core->slow_engine, engine) != engine)
        core_wake(core);
    core->slow_beats++;
}

void slow_call(struct core *core)
{
    if (core->mode == LYAP_CLOCK_LOCKSTEP)
        serve(core);
    else
        sem_post(&core->slow_is_due);
}

void *slow_run(void *argument)
{
    struct core *core = argument;
    realtime_enter("lyap-slow");
    while (!core->slow_must_end) {
        int64_t until = lyap_clock_now() + IDLE_BEAT_NS;
        sem_clockwait(&core->slow_is_due, CLOCK_MONOTONIC,
                      &(struct timespec){until / LYAP_NS_PER_SECOND, until % LYAP_NS_PER_SECOND});
        serve(core);
    }
    return NULL;
}
