/*
 * Wires the main thread's parts together, and runs its event loop. This thread and its workers do
 * everything that may allocate, format or touch a file.
 */
#include "lyapd/daemon.h"

#include "base/clock.h"
#include "lyapd/commands.h"
#include "lyapd/fast.h"
#include "lyapd/life_watch.h"
#include "lyapd/persistence.h"
#include "lyapd/realtime.h"
#include "lyapd/ring_drain.h"
#include "lyapd/slow.h"
#include "transport/shm.h"
#include "transport/udp.h"

#include <stdlib.h>
#include <string.h>
#include <systemd/sd-daemon.h>

#define JOIN_NS 1000000
/* The fast thread makes no system call for its records: a timer fetches them. */
#define POLL_SECONDS 0.05

struct daemon {
    struct shared shared;
    struct fast fast; /* but for what never changes, the fast thread's alone */
    pthread_t fast_thread, slow_thread;
    bool has_fast_thread, has_slow_thread;
    struct lyap_error fifo_error, lock_error; /* empty where the process has those rights */

    struct identity identity;
    struct lyap_listener control_socket;
    struct latest latest;
    struct control *control;
    struct telemetry *telemetry;
    struct persistence *persistence;
    struct flight_recorder *flight;
    struct alarms *alarms;
    struct reload *reload;
    struct watchdog *watchdog;
    struct ring_drain drain;

    ev_timer timer;
    ev_signal terminate, interrupt, hang_up;
    ev_io bridge_listener, policy_listener;
    pid_t turned_away; /* from shared memory, as last told */
    int signal;
};

static void poll_parts(struct daemon *daemon)
{
    ring_drain_run(&daemon->drain);
    reload_poll(daemon->reload);
    persistence_poll(daemon->persistence);
    flight_recorder_poll(daemon->flight);
    control_poll(daemon->control);
    telemetry_flush(daemon->telemetry);
}

static void on_timer(struct ev_loop *loop, ev_timer *timer, int events)
{
    (void)timer, (void)events;
    struct daemon *daemon = ev_userdata(loop);
    telemetry_poll(daemon->telemetry);
    poll_parts(daemon);
}

static void on_request(void *owner, struct caller *caller, json_t *request)
{
    struct daemon *daemon = owner;
    const struct commands commands = {&daemon->identity, &daemon->shared, &daemon->latest,
                                      daemon->telemetry, daemon->flight,  daemon->alarms,
                                      daemon->reload,    daemon->watchdog};
    struct lyap_error error;
    ring_drain_run(&daemon->drain);
    if (commands_serve(&commands, caller, request, &error))
        control_tell(caller, "error", error.text);
}

static void on_wake(struct ev_loop *loop, ev_async *wake, int events)
{
    (void)wake, (void)events;
    poll_parts(ev_userdata(loop));
}

static void on_signal(struct ev_loop *loop, ev_signal *watcher, int events)
{
    (void)events;
    struct daemon *daemon = ev_userdata(loop);
    if (watcher->signum == SIGHUP) {
        telemetry_reopen(daemon->telemetry);
        return;
    }
    daemon->signal = watcher->signum;
    ev_break(loop, EVBREAK_ALL);
}

static void on_shm_client(struct ev_loop *loop, ev_io *listener, int events)
{
    (void)events;
    struct daemon *daemon = ev_userdata(loop);
    pid_t process = lyap_shm_admit(listener->data);
    if (!process || listener != &daemon->bridge_listener || process == daemon->turned_away)
        return;
    daemon->turned_away = process;
    telemetry_event(daemon->telemetry, (struct event){"stranger", "peer", .value = "shared memory"},
                    "turned away process %ld: the shared memory has a bridge. To change bridges, "
                    "end that one first",
                    (long)process);
}

static void watch_signal(struct ev_loop *loop, ev_signal *watcher, int number)
{
    ev_signal_init(watcher, on_signal, number);
    ev_signal_start(loop, watcher);
}

static void watch_listener(struct ev_loop *loop, ev_io *listener, const struct lyap_link *link)
{
    if (!link->is_shared_memory)
        return;
    ev_io_init(listener, on_shm_client, lyap_shm_listener(link->channel), EV_READ);
    listener->data = link->channel;
    ev_io_start(loop, listener);
}

/* Before any thread starts, so that each inherits the signal mask. */
static void start_watchers(struct daemon *daemon)
{
    struct ev_loop *loop = daemon->shared.loop;
    ev_set_userdata(loop, daemon);
    watch_signal(loop, &daemon->terminate, SIGTERM);
    watch_signal(loop, &daemon->interrupt, SIGINT);
    watch_signal(loop, &daemon->hang_up, SIGHUP);
    watch_listener(loop, &daemon->bridge_listener, &daemon->fast.receiver.link);
    watch_listener(loop, &daemon->policy_listener, &daemon->fast.policy.link);
    ev_async_init(&daemon->shared.wake, on_wake);
    ev_async_start(loop, &daemon->shared.wake);
    ev_timer_init(&daemon->timer, on_timer, POLL_SECONDS, POLL_SECONDS);
    ev_timer_start(loop, &daemon->timer);
    daemon->watchdog = watchdog_start(&daemon->shared);
}

static int open_parts(struct daemon *daemon, const struct lyap_origin *origin,
                      struct lyap_error *error)
{
    struct identity *identity = &daemon->identity;
    struct shared *shared = &daemon->shared;
    struct latest *latest = &daemon->latest;
    memcpy(latest->setpoint, daemon->fast.tick.setpoint, sizeof latest->setpoint);
    identity->listen = daemon->fast.receiver.link.name;
    identity->policy_listen =
        daemon->fast.policy.link.channel ? daemon->fast.policy.link.name : NULL;
    if (identity_open(identity, origin, latest->loaded->setup.config, &daemon->control_socket,
                      error))
        return -1;
    daemon->control = control_new(shared, daemon->control_socket.socket, on_request, daemon);
    struct telemetry *telemetry = daemon->telemetry =
        telemetry_open(identity, shared, latest, error);
    if (!telemetry ||
        !(daemon->persistence = persistence_open(identity, shared, latest, telemetry, error)) ||
        !(daemon->flight = flight_recorder_open(identity, shared, latest, telemetry, error)))
        return -1;
    life_watch_begin(latest, persistence_life(daemon->persistence));
    daemon->alarms = alarms_new(latest, telemetry, daemon->flight);
    daemon->reload = reload_new(origin, shared, latest, telemetry, daemon->flight);
    daemon->drain = (struct ring_drain){shared,         latest,         telemetry,
                                        daemon->flight, daemon->alarms, daemon->reload};
    return 0;
}

static int start_threads(struct daemon *daemon, struct lyap_error *error)
{
    const struct lyap_config *config = daemon->latest.loaded->setup.config;
    bool is_timed = config->clock_mode != LYAP_CLOCK_LOCKSTEP;
    long priority = is_timed ? config->realtime_priority : 0, cpu = config->realtime_cpu;
    pthread_t *fast = &daemon->fast_thread;
    if (priority &&
        realtime_start(fast, fast_run, &daemon->fast, priority, cpu, &daemon->fifo_error))
        priority = 0;
    if (!priority && realtime_start(fast, fast_run, &daemon->fast, 0, cpu, error))
        return -1;
    daemon->has_fast_thread = true;
    daemon->shared.is_fifo = realtime_is_fifo(*fast);
    if (!is_timed)
        return 0;
    if (realtime_start(&daemon->slow_thread, slow_run, &daemon->shared, priority ? priority - 1 : 0,
                       cpu, error))
        return -1;
    daemon->has_slow_thread = true;
    daemon->shared.is_locked = !realtime_lock(&daemon->lock_error);
    if (!config->realtime_required || (daemon->shared.is_locked && !daemon->fifo_error.text[0]))
        return 0;
    return lyap_fail(error,
                     "%s%s%s. To run with no promise of timing, set realtime.required: false",
                     daemon->fifo_error.text,
                     daemon->fifo_error.text[0] && daemon->lock_error.text[0] ? "; and " : "",
                     daemon->lock_error.text);
}

static void end_threads(struct daemon *daemon)
{
    struct shared *shared = &daemon->shared;
    shared->fast_must_end = true;
    sem_post(&shared->may_begin);
    while (daemon->has_fast_thread && pthread_tryjoin_np(daemon->fast_thread, NULL)) {
        if (daemon->signal)
            ring_drain_run(&daemon->drain); /* lockstep may be waiting for room */
        lyap_clock_sleep_until(lyap_clock_now() + JOIN_NS);
    }
    shared->slow_must_end = true;
    sem_post(&shared->slow_is_due);
    if (daemon->has_slow_thread)
        pthread_join(daemon->slow_thread, NULL);
}

static void warn_if_early(struct telemetry *telemetry, const struct lyap_link *link)
{
    if (link->channel && !link->is_shared_memory && lyap_udp_is_early(link->channel))
        telemetry_event(telemetry, WARNING,
                        "%s is not an address of this host yet; waiting for it to come up",
                        link->name);
}

static void announce(struct daemon *daemon)
{
    struct telemetry *telemetry = daemon->telemetry;
    telemetry_start(telemetry);
    telemetry_warn_if(telemetry, &daemon->fifo_error);
    telemetry_warn_if(telemetry, &daemon->lock_error);
    telemetry_warn_if(telemetry, &daemon->latest.loaded->setup.controller->proof_notice);
    warn_if_early(telemetry, &daemon->fast.receiver.link);
    warn_if_early(telemetry, &daemon->fast.policy.link);
    telemetry_warn_of_plot(telemetry);
    persistence_warn_of_inherited_latch(daemon->persistence);
    telemetry_flush(telemetry);
    sd_notifyf(0, "READY=1\nSTATUS=%s listens on %s", daemon->identity.name,
               daemon->identity.listen);
}

static int start(struct daemon *daemon, const struct lyap_origin *origin, struct lyap_error *error)
{
    if (fast_open(&daemon->fast, &daemon->shared, error))
        return -1;
    start_watchers(daemon);
    /* The run counts as begun only once nothing else can fail, or a typo would latch as a crash. */
    if (open_parts(daemon, origin, error) || start_threads(daemon, error) ||
        persistence_begin(daemon->persistence, error))
        return -1;
    announce(daemon);
    return sem_post(&daemon->shared.may_begin);
}

/* False if a worker is stuck on a disk, and may still use the daemon's memory. */
static bool run(struct daemon *daemon)
{
    ev_run(daemon->shared.loop, 0);
    end_threads(daemon);
    sd_notify(0, "STOPPING=1");
    while (lyap_ring_count(daemon->shared.entries))
        ring_drain_run(&daemon->drain);
    poll_parts(daemon);
    flight_recorder_poll(daemon->flight); /* a recording may have waited for the one before it */
    bool is_idle = persistence_end(daemon->persistence);
    telemetry_stop(daemon->telemetry, daemon->signal);
    return is_idle;
}

static void close_parts(struct daemon *daemon, bool is_idle)
{
    is_idle &= !daemon->reload || reload_free(daemon->reload);
    flight_recorder_close(daemon->flight);
    telemetry_close(daemon->telemetry);
    fast_close(&daemon->fast);
    control_free(daemon->control);
    lyap_listener_close(&daemon->control_socket);
    if (!is_idle)
        return;
    persistence_close(daemon->persistence);
    identity_close(&daemon->identity);
    lyap_life_free(daemon->latest.life);
    loaded_controller_free(daemon->latest.loaded);
    ev_loop_destroy(daemon->shared.loop);
    shared_close(&daemon->shared);
    free(daemon->watchdog);
    free(daemon->alarms);
}

int daemon_run(const struct lyap_origin *origin)
{
    static struct daemon daemon;
    struct lyap_error error;
    struct loaded_controller *loaded = loaded_controller_new(origin, &error);
    /* Not libev's default loop, which would reap the designer's child. */
    struct ev_loop *loop = loaded ? ev_loop_new(EVFLAG_SIGNALFD) : NULL;
    if (!loop) {
        fprintf(stderr, "lyapd: %s\n", loaded ? "libev cannot start" : error.text);
        return EXIT_FAILURE;
    }
    shared_open(&daemon.shared, loaded, loop);
    daemon.latest = (struct latest){&daemon.shared, .loaded = loaded};
    bool has_failed = start(&daemon, origin, &error);
    if (has_failed) {
        fprintf(stderr, "lyapd: %s\n", error.text);
        end_threads(&daemon);
    }
    close_parts(&daemon, has_failed || run(&daemon));
    return has_failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
