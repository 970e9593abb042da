/* A run, from loading the files to the exit status. */
#include "lyapd/daemon.h"

#include "base/clock.h"
#include "lyapd/realtime.h"
#include "lyapd/slow.h"
#include "transport/udp.h"

#include <stdlib.h>
#include <string.h>
#include <systemd/sd-daemon.h>

#define JOIN_NS 1000000

/* Rights that the process turned out not to have; empty text where it has them. */
struct lacks {
    struct lyap_error fifo, lock;
};

static int start_threads(struct daemon *daemon, struct lacks *lacks, struct lyap_error *error)
{
    const struct lyap_config *config = daemon->loaded->setup.config;
    bool is_timed = config->clock_mode != LYAP_CLOCK_LOCKSTEP;
    long priority = is_timed ? config->realtime_priority : 0, cpu = config->realtime_cpu;
    pthread_t *fast = &daemon->fast_thread;
    if (priority && realtime_start(fast, fast_run, &daemon->fast, priority, cpu, &lacks->fifo))
        priority = 0;
    if (!priority && realtime_start(fast, fast_run, &daemon->fast, 0, cpu, error))
        return -1;
    daemon->has_fast_thread = true;
    daemon->is_fifo = realtime_is_fifo(*fast);
    if (!is_timed)
        return 0;
    if (realtime_start(&daemon->slow_thread, slow_run, &daemon->shared, priority ? priority - 1 : 0,
                       cpu, error))
        return -1;
    daemon->has_slow_thread = true;
    daemon->is_locked = !realtime_lock(&lacks->lock);
    if (!config->realtime_required || (daemon->is_locked && !lacks->fifo.text[0]))
        return 0;
    return lyap_fail(error,
                     "%s%s%s. To run with no promise of timing, set realtime.required: false",
                     lacks->fifo.text, lacks->fifo.text[0] && lacks->lock.text[0] ? "; and " : "",
                     lacks->lock.text);
}

static void end_threads(struct daemon *daemon)
{
    struct shared *shared = &daemon->shared;
    daemon->is_ending = true;
    shared->fast_must_end = true;
    sem_post(&shared->may_begin);
    while (daemon->has_fast_thread && pthread_tryjoin_np(daemon->fast_thread, NULL)) {
        if (daemon->signal)
            clerk_drain(daemon); /* lockstep may be waiting for room */
        lyap_clock_sleep_until(lyap_clock_now() + JOIN_NS);
    }
    shared->slow_must_end = true;
    sem_post(&shared->slow_is_due);
    if (daemon->has_slow_thread)
        pthread_join(daemon->slow_thread, NULL);
}

static void warn_if_early(struct daemon *daemon, const struct lyap_link *link)
{
    if (link->channel && !link->is_shared_memory && lyap_udp_is_early(link->channel))
        journal_event(daemon, (struct event){.name = "warning"},
                      "%s is not an address of this host yet; waiting for it to come up",
                      link->name);
}

static void announce(struct daemon *daemon, const struct lacks *lacks)
{
    journal_start(daemon);
    if (lacks->fifo.text[0])
        journal_event(daemon, (struct event){.name = "warning"}, "%s", lacks->fifo.text);
    if (lacks->lock.text[0])
        journal_event(daemon, (struct event){.name = "warning"}, "%s", lacks->lock.text);
    alarms_tell_proof(daemon);
    warn_if_early(daemon, &daemon->fast.receiver.link);
    warn_if_early(daemon, &daemon->fast.policy.link);
    if (daemon->journal.plot_write_error.text[0])
        journal_event(daemon, (struct event){.name = "warning"},
                      "telemetry.stream: %s; control goes on without it",
                      daemon->journal.plot_write_error.text);
    if (daemon->keeper.predecessor)
        journal_event(daemon, (struct event){.name = "warning"},
                      "this machine was stopped as '%s', and stays so", daemon->keeper.predecessor);
    journal_flush(&daemon->journal);
    sd_notifyf(0, "READY=1\nSTATUS=%s listens on %s", daemon->name,
               daemon->fast.receiver.link.name);
}

static int start(struct daemon *daemon, struct lyap_error *error)
{
    struct lacks lacks = {0};
    if (fast_open(&daemon->fast, &daemon->shared, error))
        return -1;
    memcpy(daemon->news.setpoint, daemon->fast.tick.setpoint, sizeof daemon->news.setpoint);
    watchers_start(daemon);
    /* The run counts as begun only once nothing else can fail, or a typo would latch as a crash. */
    if (control_open(daemon, error) || journal_open(daemon, error) || keeper_open(daemon, error) ||
        start_threads(daemon, &lacks, error) || keeper_begin(daemon, error))
        return -1;
    announce(daemon, &lacks);
    return sem_post(&daemon->shared.may_begin);
}

/* False if a thread is stuck in a load or on a disk, and may still use the daemon's memory. */
static bool run(struct daemon *daemon)
{
    ev_run(daemon->loop, 0);
    end_threads(daemon);
    sd_notify(0, "STOPPING=1");
    while (lyap_ring_count(daemon->shared.entries))
        clerk_drain(daemon);
    watchers_tend(daemon);
    bool is_quiet = keeper_end(daemon);
    journal_summary(daemon);
    journal_stop(daemon);
    return reload_close(daemon) && is_quiet;
}

static void release(struct daemon *daemon)
{
    shared_close(&daemon->shared);
    loaded_controller_free(daemon->loaded);
    ev_loop_destroy(daemon->loop);
    identity_close(&daemon->identity);
    free(daemon->name);
    free(daemon->folder);
}

int daemon_run(const struct lyap_origin *origin)
{
    static struct daemon the_daemon;
    struct daemon *daemon = &the_daemon;
    struct lyap_error error;
    daemon->origin = *origin;
    daemon->loaded = loaded_controller_new(origin, &error);
    /* Not libev's default loop, which would reap the designer's child. */
    daemon->loop = daemon->loaded ? ev_loop_new(EVFLAG_SIGNALFD) : NULL;
    if (!daemon->loop) {
        fprintf(stderr, "lyapd: %s\n", daemon->loaded ? "libev cannot start" : error.text);
        return EXIT_FAILURE;
    }
    ev_set_userdata(daemon->loop, daemon);
    shared_open(&daemon->shared, daemon->loaded, daemon->loop);
    bool has_failed = start(daemon, &error), is_quiet = true;
    if (has_failed) {
        fprintf(stderr, "lyapd: %s\n", error.text);
        end_threads(daemon);
    } else {
        is_quiet = run(daemon);
    }
    keeper_close(&daemon->keeper);
    journal_close(&daemon->journal);
    fast_close(&daemon->fast);
    control_close(daemon);
    if (is_quiet)
        release(daemon);
    return has_failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
