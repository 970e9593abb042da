#include "lyapd/watchdog.h"

#include <systemd/sd-daemon.h>

#define PINGS_A_WATCHDOG 4
#define SAMPLE_SECONDS 0.05
#define STALL_SECONDS 2

struct watchdog {
    const struct shared *shared;
    ev_timer ping, sample;
    uint64_t pinged_fast, pinged_slow, sampled_fast; /* the heartbeats, when each last ran */
    unsigned still_samples;
};

static void on_sample(struct ev_loop *loop, ev_timer *timer, int events)
{
    (void)loop, (void)events;
    struct watchdog *watchdog = timer->data;
    uint64_t fast = watchdog->shared->fast_heartbeats;
    watchdog->still_samples = fast == watchdog->sampled_fast ? watchdog->still_samples + 1 : 0;
    watchdog->sampled_fast = fast;
}

bool watchdog_sees_stall(const struct watchdog *watchdog)
{
    return watchdog->still_samples * SAMPLE_SECONDS >= STALL_SECONDS;
}

/* Both loops beat while they wait for a bridge, so only a stall goes unanswered. */
static void on_ping(struct ev_loop *loop, ev_timer *timer, int events)
{
    (void)loop, (void)events;
    struct watchdog *watchdog = timer->data;
    const struct shared *shared = watchdog->shared;
    uint64_t fast = shared->fast_heartbeats, slow = shared->slow_heartbeats;
    if (fast == watchdog->pinged_fast ||
        (slow == watchdog->pinged_slow && shared->mode != LYAP_CLOCK_LOCKSTEP))
        return;
    watchdog->pinged_fast = fast;
    watchdog->pinged_slow = slow;
    sd_notify(0, "WATCHDOG=1");
}

struct watchdog *watchdog_start(const struct shared *shared)
{
    struct watchdog *watchdog = lyap_alloc(1, sizeof *watchdog);
    watchdog->shared = shared;
    watchdog->sample.data = watchdog->ping.data = watchdog;
    ev_timer_init(&watchdog->sample, on_sample, SAMPLE_SECONDS, SAMPLE_SECONDS);
    ev_timer_start(shared->loop, &watchdog->sample);
    uint64_t microseconds;
    if (sd_watchdog_enabled(0, &microseconds) > 0) {
        double seconds = (double)microseconds * 1e-6 / PINGS_A_WATCHDOG;
        ev_timer_init(&watchdog->ping, on_ping, seconds, seconds);
        ev_timer_start(shared->loop, &watchdog->ping);
    }
    return watchdog;
}
