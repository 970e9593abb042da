/* What the main loop waits for, and what it does then. */
#include "lyapd/daemon.h"

#include "transport/shm.h"

#include <string.h>
#include <systemd/sd-daemon.h>

/* The fast thread makes no system call for its records: this timer fetches them. */
#define TEND_SECONDS 0.05
#define PINGS_A_WATCHDOG 4
#define STALL_SECONDS 2

static void tell_troubles(struct daemon *daemon)
{
    int *told = daemon->watchers.troubles;
    const struct journal *journal = &daemon->journal;
    const struct keeper *keeper = &daemon->keeper;
    static const char *const names[] = {"telemetry", "history", "state file", "flight recorder"};
    const int causes[] = {lyap_log_write_error(journal->telemetry),
                          journal->history ? lyap_log_write_error(journal->history) : 0,
                          keeper->write_error,
                          keeper->recorder ? lyap_recorder_write_error(keeper->recorder) : 0};
    for (size_t i = 0; i < LYAP_COUNT(names); i++) {
        if (causes[i] && !told[i])
            journal_event(daemon, (struct event){.name = "warning"},
                          "cannot write the %s: %s; control goes on", names[i],
                          strerror(causes[i]));
        else if (!causes[i] && told[i])
            journal_event(daemon, (struct event){.name = "warning"}, "writing the %s again",
                          names[i]);
        told[i] = causes[i];
    }
}

void watchers_tend(struct daemon *daemon)
{
    clerk_drain(daemon);
    reload_tend(daemon);
    keeper_tend(daemon);
    control_tend(daemon);
    journal_flush(&daemon->journal);
}

bool watchers_see_stall(const struct daemon *daemon)
{
    return daemon->watchers.still_rounds * TEND_SECONDS >= STALL_SECONDS;
}

static void on_timer(struct ev_loop *loop, ev_timer *timer, int events)
{
    (void)timer, (void)events;
    struct daemon *daemon = ev_userdata(loop);
    struct watchers *watchers = &daemon->watchers;
    uint64_t heartbeats = daemon->shared.fast_heartbeats;
    watchers->still_rounds =
        heartbeats == watchers->seen_heartbeats ? watchers->still_rounds + 1 : 0;
    watchers->seen_heartbeats = heartbeats;
    journal_reach_plot(&daemon->journal);
    tell_troubles(daemon);
    watchers_tend(daemon);
}

static void on_wake(struct ev_loop *loop, ev_async *wake, int events)
{
    (void)wake, (void)events;
    watchers_tend(ev_userdata(loop));
}

/* Both loops beat while they wait for a bridge, so only a stall goes unanswered. */
static void on_watchdog(struct ev_loop *loop, ev_timer *timer, int events)
{
    (void)timer, (void)events;
    struct daemon *daemon = ev_userdata(loop);
    const struct shared *shared = &daemon->shared;
    struct watchers *watchers = &daemon->watchers;
    uint64_t fast = shared->fast_heartbeats, slow = shared->slow_heartbeats;
    if (fast == watchers->fast_heartbeats ||
        (slow == watchers->slow_heartbeats && shared->mode != LYAP_CLOCK_LOCKSTEP))
        return;
    watchers->fast_heartbeats = fast;
    watchers->slow_heartbeats = slow;
    sd_notify(0, "WATCHDOG=1");
}

static void on_signal(struct ev_loop *loop, ev_signal *watcher, int events)
{
    (void)events;
    struct daemon *daemon = ev_userdata(loop);
    if (watcher->signum == SIGHUP) {
        journal_reopen(&daemon->journal);
        return;
    }
    daemon->signal = watcher->signum;
    ev_break(loop, EVBREAK_ALL);
}

static void on_knock(struct ev_loop *loop, ev_io *door, int events)
{
    (void)events;
    struct daemon *daemon = ev_userdata(loop);
    pid_t process = lyap_shm_admit(door->data);
    if (!process || door != &daemon->watchers.bridge_door ||
        process == daemon->watchers.turned_away)
        return;
    daemon->watchers.turned_away = process;
    journal_event(daemon, (struct event){"stranger", "peer", .value = "shared memory"},
                  "turned away process %ld: the shared memory has a bridge. To change bridges, "
                  "end that one first",
                  (long)process);
}

static void watch_signal(struct ev_loop *loop, ev_signal *watcher, int number)
{
    ev_signal_init(watcher, on_signal, number);
    ev_signal_start(loop, watcher);
}

static void watch_door(struct ev_loop *loop, ev_io *door, const struct lyap_link *link)
{
    if (!link->is_shared_memory)
        return;
    ev_io_init(door, on_knock, lyap_shm_listener(link->channel), EV_READ);
    door->data = link->channel;
    ev_io_start(loop, door);
}

void watchers_start(struct daemon *daemon)
{
    struct ev_loop *loop = daemon->loop;
    struct watchers *watchers = &daemon->watchers;
    watch_signal(loop, &watchers->terminate, SIGTERM);
    watch_signal(loop, &watchers->interrupt, SIGINT);
    watch_signal(loop, &watchers->hang_up, SIGHUP);
    watch_door(loop, &watchers->bridge_door, &daemon->fast.receiver.link);
    watch_door(loop, &watchers->policy_door, &daemon->fast.policy.link);
    ev_async_init(&daemon->shared.wake, on_wake);
    ev_async_start(loop, &daemon->shared.wake);
    ev_timer_init(&watchers->tend, on_timer, TEND_SECONDS, TEND_SECONDS);
    ev_timer_start(loop, &watchers->tend);
    uint64_t microseconds;
    if (sd_watchdog_enabled(0, &microseconds) > 0) {
        double seconds = (double)microseconds * 1e-6 / PINGS_A_WATCHDOG;
        ev_timer_init(&watchers->watchdog, on_watchdog, seconds, seconds);
        ev_timer_start(loop, &watchers->watchdog);
    }
}
