#include "lyapd/slow.h"

#include "base/clock.h"
#include "lyapd/realtime.h"

#include <string.h>
#include <time.h>

#define IDLE_BEAT_NS (LYAP_NS_PER_SECOND / 4) /* for the watchdog, while there is no bridge */

static void publish(struct loaded_controller *loaded, const struct lyap_outlook *outlook)
{
    struct published_snapshot *draft = lyap_triple_draft(&loaded->snapshots);
    lyap_snapshot_build(loaded->setup.controller, outlook, (struct lyap_snapshot *)draft->snapshot);
    draft->outlook = *outlook;
    draft->is_built = true;
    lyap_triple_publish(&loaded->snapshots);
}

static void step(struct shared *shared, struct slow_entry *work)
{
    struct lyap_slow_period *period = &work->period;
    int64_t start = lyap_clock_now();
    publish(work->loaded, &period->outlook);
    period->has_probes = work->loaded->probes;
    if (period->has_probes)
        lyap_probes_step(work->loaded->probes, &period->outlook,
                         work->must_settle ? work->values + shared->shape.outputs : NULL,
                         &period->probes);
    period->compute_ns = lyap_clock_now() - start;
    struct slow_entry *entry = lyap_ring_claim(shared->slow_entries);
    if (!entry) {
        shared->lost_slow_entries++;
        return;
    }
    memcpy(entry, work, shared->slow_entry_size);
    lyap_ring_push(shared->slow_entries);
}

static void serve(struct shared *shared)
{
    /* Read first: any work for an older controller was published before it, so none is left. */
    struct loaded_controller *loaded = shared->fast_loaded;
    if (lyap_triple_update(&shared->slow_work))
        step(shared, lyap_triple_latest(&shared->slow_work));
    if (atomic_exchange(&shared->slow_loaded, loaded) != loaded)
        shared_wake(shared);
    shared->slow_heartbeats++;
}

void slow_call(struct shared *shared)
{
    if (shared->mode == LYAP_CLOCK_LOCKSTEP)
        serve(shared);
    else
        sem_post(&shared->slow_is_due);
}

void *slow_run(void *argument)
{
    struct shared *shared = argument;
    realtime_enter("lyap-slow");
    while (!shared->slow_must_end) {
        int64_t until = lyap_clock_now() + IDLE_BEAT_NS;
        sem_clockwait(&shared->slow_is_due, CLOCK_MONOTONIC,
                      &(struct timespec){until / LYAP_NS_PER_SECOND, until % LYAP_NS_PER_SECOND});
        serve(shared);
    }
    return NULL;
}
