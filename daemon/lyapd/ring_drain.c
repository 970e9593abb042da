#include "lyapd/ring_drain.h"

#include "lyapd/life_watch.h"

#define MAX_ENTRIES_A_DRAIN 4096 /* lockstep could keep the ring from ever running dry */

/* Each slow line follows its tick's, so that a lockstep log repeats line for line. */
static void drain_slow(const struct ring_drain *drain, uint64_t before_tick)
{
    struct slow_entry *entry;
    while ((entry = lyap_ring_peek(drain->shared->slow_entries)) &&
           entry->period.after_tick < before_tick) {
        drain->latest->constants = entry->period.constants;
        drain->latest->has_constants = true;
        telemetry_slow(drain->telemetry, entry);
        alarms_take_probes(drain->alarms, &entry->period);
        lyap_ring_pop(drain->shared->slow_entries);
    }
}

static void take_notice(const struct ring_drain *drain, enum entry_kind kind,
                        const struct notice *notice)
{
    struct telemetry *telemetry = drain->telemetry;
    struct lyap_address_text peer = {"shared memory"}, *bridge = &drain->latest->bridge;
    if (notice->sender.address.any.sa_family)
        peer = lyap_address_text(&notice->sender.address);
    if (kind == ENTRY_BRIDGE || kind == ENTRY_RESTART)
        *bridge = peer;
    static const char *const names[] = {
        [ENTRY_BRIDGE] = "bridge",     [ENTRY_RESTART] = "restart",
        [ENTRY_STRANGER] = "stranger", [ENTRY_NEWCOMER] = "newcomer",
        [ENTRY_POLICY] = "policy",     [ENTRY_MALFORMED] = "malformed"};
    struct event event = {kind < LYAP_COUNT(names) ? names[kind] : NULL, "peer",
                          .value = peer.text};
    if (kind == ENTRY_BRIDGE)
        telemetry_event(telemetry, event, "a bridge has begun, from %s", peer.text);
    else if (kind == ENTRY_RESTART)
        telemetry_event(telemetry, event, "the plant has restarted, from %s", peer.text);
    else if (kind == ENTRY_STRANGER)
        telemetry_event(telemetry, event,
                        "turned away %s: the bridge is %s. To change bridges, end all other "
                        "senders, then 'lyapctl stop' and 'resume'. One that restarts needs a "
                        "fixed source port, or udp.key",
                        peer.text, bridge->text);
    else if (kind == ENTRY_NEWCOMER)
        telemetry_event(telemetry, event,
                        "%s is sending in place of %s; 'lyapctl resume' would make it the bridge",
                        peer.text, bridge->text);
    else if (kind == ENTRY_POLICY)
        telemetry_event(telemetry, event, "a policy process has subscribed, from %s", peer.text);
    else if (kind == ENTRY_MALFORMED)
        telemetry_event(telemetry, event, "ignoring %zu bytes from %s, and more like them: %s",
                        notice->size, peer.text, notice->fault);
    else if (kind == ENTRY_REFUSED)
        alarms_take_symptom(drain->alarms, &notice->symptom);
    else
        telemetry_event(telemetry, (struct event){"unknown_field", "field", .value = notice->field},
                        "ignoring the unknown field '%s' in frames from %s", notice->field,
                        peer.text);
}

static void unpack(const struct shared *shared, const struct ring_entry *entry,
                   struct lyap_tick *tick)
{
    tick_unpack(&shared->packing, entry->values + shared_tick_values(shared), tick);
    tick->input.y = tick->input.y ? entry->values : NULL;
    tick->estimate = tick->estimate ? entry->values + shared->shape.outputs : NULL;
}

static void take(const struct ring_drain *drain, const struct ring_entry *entry)
{
    if (entry->kind != ENTRY_TICK && entry->kind != ENTRY_CHECKPOINT) {
        drain_slow(drain, drain->latest->tick.record.tick + 1);
        take_notice(drain, entry->kind, &entry->notice);
        return;
    }
    struct lyap_tick tick;
    bool is_tick = entry->kind == ENTRY_TICK;
    if (is_tick)
        unpack(drain->shared, entry, &tick);
    drain_slow(drain, is_tick ? tick.record.tick : entry->next_tick);
    if (entry->loaded != drain->latest->loaded)
        reload_switch(drain->reload);
    flight_recorder_add(drain->flight, entry, is_tick ? &tick : NULL);
    if (!is_tick)
        return;
    latest_update(drain->latest, &tick);
    telemetry_tick(drain->telemetry, &tick);
    alarms_take_tick(drain->alarms, &tick);
    life_watch_take(drain->latest, drain->telemetry);
}

/* Lockstep loses nothing: while a writer is behind, the ring fills and the loop waits. */
static bool must_hold_back(const struct ring_drain *drain)
{
    return drain->shared->mode == LYAP_CLOCK_LOCKSTEP && !drain->shared->fast_must_end &&
           (telemetry_is_full(drain->telemetry) || flight_recorder_is_full(drain->flight));
}

void ring_drain_run(const struct ring_drain *drain)
{
    const struct ring_entry *entry;
    for (int i = 0; i < MAX_ENTRIES_A_DRAIN && (entry = lyap_ring_peek(drain->shared->entries)) &&
                    !must_hold_back(drain);
         i++) {
        take(drain, entry);
        lyap_ring_pop(drain->shared->entries);
    }
    drain_slow(drain, drain->latest->tick.record.tick + 1);
}
