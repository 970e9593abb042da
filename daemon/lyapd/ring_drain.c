#include "lyapd/daemon.h"

#include "base/clock.h"

#include <inttypes.h>
#include <string.h>

#define MAX_ENTRIES_A_DRAIN 4096 /* lockstep could keep the ring from ever running dry */

int64_t clerk_time(const struct daemon *daemon)
{
    const struct shared *shared = &daemon->shared;
    bool is_recent = shared->mode == LYAP_CLOCK_LOCKSTEP || daemon->news.has_tick;
    return is_recent ? daemon->news.tick.t_ns : lyap_clock_now() - shared->started_ns;
}

/* Each slow line follows its tick's, so that a lockstep log repeats line for line. */
static void drain_slow(struct daemon *daemon, uint64_t before_tick)
{
    struct slow_entry *entry;
    while ((entry = lyap_ring_peek(daemon->shared.slow_entries)) &&
           entry->period.after_tick < before_tick) {
        journal_slow(daemon, entry);
        alarms_take_probes(daemon, &entry->period);
        lyap_ring_pop(daemon->shared.slow_entries);
    }
}

static void remember(struct daemon *daemon, const struct lyap_tick *tick)
{
    struct news *news = &daemon->news;
    const struct lyap_shape *shape = &daemon->shared.shape;
    /* Else a setpoint that an operator has just given would be forgotten before its tick. */
    if (!news->has_tick || tick->input.has_setpoint ||
        memcmp(news->tick.setpoint, tick->setpoint, shape->setpoints * sizeof(double)) != 0)
        memcpy(news->setpoint, tick->setpoint, sizeof news->setpoint);
    news->has_given_setpoint &= !tick->input.new_sender;
    news->has_given_setpoint |= tick->input.has_setpoint;
    news->tick = *tick;
    news->has_tick = true;
    if (tick->estimate)
        news->tick.estimate = memcpy(news->estimate, tick->estimate,
                                     (shape->states + shape->contexts) * sizeof(double));
}

static void take_tick(struct daemon *daemon, const struct lyap_tick *tick)
{
    struct news *news = &daemon->news;
    const struct lyap_plant *plant = daemon->loaded->setup.plant;
    remember(daemon, tick);
    if (daemon->keeper.recorder)
        lyap_recorder_tick(daemon->keeper.recorder, plant, tick);
    if (tick->t_ns / LYAP_NS_PER_SECOND != news->summary_second)
        journal_summary(daemon);
    news->summary_second = tick->t_ns / LYAP_NS_PER_SECOND;
    if (tick->sent) {
        journal_tick(daemon, tick);
        lyap_summary_add(&news->summary, plant, tick);
        lyap_histogram_add(&news->late, tick->late_ns);
        lyap_histogram_add(&news->compute, tick->compute_ns);
    }
    alarms_take_tick(daemon, tick);
}

static void take_checkpoint(struct daemon *daemon, const struct ring_entry *entry)
{
    struct loaded_controller *loaded = entry->loaded;
    lyap_recorder_checkpoint(daemon->keeper.recorder, loaded->setup.controller, loaded->checkpoint,
                             entry->next_tick, daemon->news.tick.t_ns);
    loaded->checkpoint_is_full = false;
}

static void take_notice(struct daemon *daemon, enum entry_kind kind, const struct notice *notice)
{
    struct lyap_address_text peer = {"shared memory"};
    if (notice->sender.address.any.sa_family)
        peer = lyap_address_text(&notice->sender.address);
    struct event event = {.key = "peer", .value = peer.text};
    if (kind == ENTRY_BRIDGE || kind == ENTRY_RESTART) {
        daemon->news.bridge = peer;
        event.name = kind == ENTRY_BRIDGE ? "bridge" : "restart";
        journal_event(daemon, event,
                      kind == ENTRY_BRIDGE ? "a bridge has begun, from %s"
                                           : "the plant has restarted, from %s",
                      peer.text);
    } else if (kind == ENTRY_STRANGER) {
        event.name = "stranger";
        journal_event(daemon, event,
                      "turned away %s: the bridge is %s. To change bridges, end all other senders, "
                      "then 'lyapctl stop' and 'resume'. One that restarts needs a fixed source "
                      "port, or udp.key",
                      peer.text, daemon->news.bridge.text);
    } else if (kind == ENTRY_NEWCOMER) {
        event.name = "newcomer";
        journal_event(daemon, event,
                      "%s is sending in place of %s; 'lyapctl resume' would make it the bridge",
                      peer.text, daemon->news.bridge.text);
    } else if (kind == ENTRY_REFUSED) {
        alarms_take_symptom(daemon, &notice->symptom);
    } else if (kind == ENTRY_POLICY) {
        event.name = "policy";
        journal_event(daemon, event, "a policy process has subscribed, from %s", peer.text);
    } else if (kind == ENTRY_MALFORMED) {
        event.name = "malformed";
        journal_event(daemon, event, "ignoring %zu bytes from %s, and more like them: %s",
                      notice->size, peer.text, notice->fault);
    } else {
        journal_event(daemon, (struct event){"unknown_field", "field", .value = notice->field},
                      "ignoring the unknown field '%s' in frames from %s", notice->field,
                      peer.text);
    }
}

static void take(struct daemon *daemon, const struct ring_entry *entry)
{
    if (entry->kind != ENTRY_TICK && entry->kind != ENTRY_CHECKPOINT) {
        drain_slow(daemon, daemon->news.tick.record.tick + 1);
        take_notice(daemon, entry->kind, &entry->notice);
        return;
    }
    drain_slow(daemon, entry->kind == ENTRY_TICK ? entry->tick.record.tick : entry->next_tick);
    if (entry->loaded != daemon->loaded)
        reload_switch(daemon);
    if (entry->kind == ENTRY_TICK)
        take_tick(daemon, &entry->tick);
    else
        take_checkpoint(daemon, entry);
}

/* Lockstep loses nothing: while a writer is behind, the ring fills and the loop waits. */
static bool must_hold_back(struct daemon *daemon)
{
    struct lyap_recorder *recorder = daemon->keeper.recorder;
    return daemon->shared.mode == LYAP_CLOCK_LOCKSTEP && !daemon->is_ending &&
           (lyap_log_is_full(daemon->journal.telemetry) ||
            (recorder && lyap_recorder_is_full(recorder)));
}

void clerk_drain(struct daemon *daemon)
{
    const struct ring_entry *entry;
    for (int i = 0; i < MAX_ENTRIES_A_DRAIN && (entry = lyap_ring_peek(daemon->shared.entries)) &&
                    !must_hold_back(daemon);
         i++) {
        take(daemon, entry);
        lyap_ring_pop(daemon->shared.entries);
    }
    drain_slow(daemon, daemon->news.tick.record.tick + 1);
}
