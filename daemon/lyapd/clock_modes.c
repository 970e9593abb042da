/* When the fast thread ticks, in each of the three clock modes. */
#include "lyapd/fast.h"

#include "base/clock.h"
#include "controller/gap.h"
#include "lyapd/realtime.h"

#include <lyap/loop.h>
#include <stdlib.h>
#include <sys/param.h>

#define MILLISECOND INT64_C(1000000)
/* However long it has to wait, the thread looks for its end, and for requests, this often. */
#define POLL_NS (25 * MILLISECOND)
/* A peer that never lets the thread sleep must not cost the machine a core for good. */
#define BUSY_NS (10 * MILLISECOND)
#define SLEPT_NS 20000
#define YIELD_NS MILLISECOND
#define WARM_UP_NS INT64_C(200000) /* before a frame is expected */

/* Returns whether a frame begins a run. With no estimate to keep in step, its tick is due now. */
static bool wait_out_long_tick(struct fast *fast, int64_t now)
{
    struct receiver *receiver = &fast->receiver;
    const struct lyap_tick *tick = &fast->tick;
    receiver_gather(receiver); /* else the queue fills, and loses the newest */
    fast_attend(fast, now);
    arbiter_watch(&receiver->arbiter, tick, now);
    fast_tend(fast);
    return receiver->input.y && (!tick->sent || receiver->input.restarted);
}

static void run_on_timer(struct fast *fast)
{
    struct shared *shared = fast->shared;
    struct receiver *receiver = &fast->receiver;
    for (int64_t due = lyap_clock_now(); !shared->fast_must_end;) {
        lyap_clock_sleep_until(lyap_earlier(due, lyap_clock_now() + POLL_NS));
        int64_t start = lyap_clock_now();
        shared->fast_heartbeats++; /* a period may be longer than the watchdog's */
        if (start < due && shared->has_long_ticks && wait_out_long_tick(fast, start))
            due = start;
        if (start < due)
            continue;
        int64_t missed = (start - due) / shared->period_ns;
        receiver_gather(receiver);
        if (receiver->input.y)
            receiver->input.age_ns =
                start - lyap_earlier(receiver->arrived_ns, start) + receiver->delay_ns;
        fast->counters.count[LYAP_COUNT_MISSED] += (uint64_t)missed;
        fast_tick(fast, due, start, (uint64_t)missed);
        arbiter_watch(&receiver->arbiter, &fast->tick, start);
        fast_tend(fast);
        due += (missed + 1) * shared->period_ns;
    }
}

/* In frame mode the bridge holds its last command through a short gap, so that has no ticks. */
struct cadence {
    int64_t frame_ns;   /* when the last tick with a frame began */
    int64_t quiet;      /* periods that ticks with none have accounted for since */
    int64_t due_ns;     /* of the next such tick */
    int64_t warm_up_ns; /* when to get ready for the next frame, or INT64_MAX */
    int64_t slept_ns;   /* when the thread last slept */
};

static void tick_on_frame(struct fast *fast, struct cadence *cadence, int64_t start)
{
    struct receiver *receiver = &fast->receiver;
    int64_t period = fast->shared->period_ns, gap = start - cadence->frame_ns;
    /* The frames' numbers follow the plant's clock. Ours only limits what they may claim. */
    int64_t missed = (int64_t)receiver->skipped, most = receiver->arbiter.timeout_ns / period - 1;
    bool was_silent = cadence->quiet || gap > receiver->arbiter.timeout_ns;
    if (was_silent)
        missed = (gap + period / 2) / period - cadence->quiet - 1;
    else if (missed < 0 || missed > most)
        missed = most;
    receiver->input.missed = (uint32_t)MIN(MAX(missed, 0), UINT32_MAX);
    lyap_gap_by_time(fast->loaded->setup.controller, receiver_take_interval(receiver),
                     was_silent ? 0 : receiver->arbiter.timeout_ns, &receiver->input);
    int64_t waited = start - receiver->arrived_ns;
    receiver->input.age_ns = waited >= period ? waited : 0;
    fast_tick(fast, lyap_earlier(receiver->arrived_ns, start), start, receiver->input.missed);
    /* A cold step takes three times as long, so where frames are punctual it is warmed up. */
    bool is_punctual = llabs(gap - period) < WARM_UP_NS && fast->tick.compute_ns < WARM_UP_NS &&
                       period > 10 * WARM_UP_NS;
    cadence->warm_up_ns =
        is_punctual && fast->loaded->spare ? receiver->arrived_ns + period - WARM_UP_NS : INT64_MAX;
    cadence->frame_ns = start;
    cadence->quiet = 0;
    cadence->due_ns = start + receiver->arbiter.timeout_ns;
}

static void tick_on_silence(struct fast *fast, struct cadence *cadence, int64_t start)
{
    int64_t period = fast->shared->period_ns, timeout = fast->receiver.arbiter.timeout_ns;
    bool is_due = start >= cadence->due_ns;
    int64_t quiet = (start - cadence->frame_ns) / period;
    if (is_due && quiet <= timeout / period)
        quiet = timeout / period + 1;
    if (quiet <= cadence->quiet)
        quiet = cadence->quiet + 1;
    fast_tick(fast, lyap_earlier(cadence->due_ns, start), start,
              (uint64_t)(quiet - cadence->quiet - 1));
    cadence->quiet = quiet;
    if (is_due)
        cadence->due_ns = cadence->frame_ns + (quiet + 1) * period;
}

/* A request waits for the frame's tick, unless that is overdue. */
static bool is_request_due(const struct fast *fast, const struct cadence *cadence, int64_t now)
{
    const struct shared *shared = fast->shared;
    return !shared->has_long_ticks && lyap_ring_count(shared->requests) &&
           now - cadence->frame_ns >
               (cadence->quiet + 1) * shared->period_ns + shared->period_ns / 2;
}

static void run_on_frames(struct fast *fast)
{
    struct shared *shared = fast->shared;
    struct receiver *receiver = &fast->receiver;
    struct lyap_channel *channel = receiver->link.channel;
    int64_t now = lyap_clock_now();
    struct cadence cadence = {
        .frame_ns = now, .due_ns = now, .warm_up_ns = INT64_MAX, .slept_ns = now};
    while (!shared->fast_must_end) {
        if (now - cadence.slept_ns > BUSY_NS) {
            cadence.slept_ns = now + YIELD_NS;
            lyap_clock_sleep_until(cadence.slept_ns);
        }
        channel->wait(
            channel, lyap_earlier(lyap_earlier(cadence.due_ns, cadence.warm_up_ns), now + POLL_NS));
        int64_t start = lyap_clock_now();
        if (start - now > SLEPT_NS)
            cadence.slept_ns = start;
        receiver_gather(receiver);
        if (receiver->input.y)
            tick_on_frame(fast, &cadence, start);
        else if (start >= cadence.due_ns || is_request_due(fast, &cadence, start))
            tick_on_silence(fast, &cadence, start);
        else if (start >= cadence.warm_up_ns) {
            fast_warm_up(fast);
            cadence.warm_up_ns = INT64_MAX;
        } else if (shared->has_long_ticks)
            fast_attend(fast, start);
        arbiter_watch(&receiver->arbiter, &fast->tick, start);
        fast_tend(fast);
        now = lyap_clock_now();
    }
}

static void tick_in_lockstep(struct fast *fast, int64_t start)
{
    struct receiver *receiver = &fast->receiver;
    lyap_lockstep_gap(fast->loaded->setup.controller, receiver->skipped,
                      receiver_take_interval(receiver), &receiver->input);
    fast_tick(fast, lyap_earlier(receiver->arrived_ns, start), start, receiver->input.missed);
}

static void run_in_lockstep(struct fast *fast)
{
    struct shared *shared = fast->shared;
    struct receiver *receiver = &fast->receiver;
    struct lyap_channel *channel = receiver->link.channel;
    while (!shared->fast_must_end) {
        int64_t start = lyap_clock_now();
        enum receiver_result result = receiver_take(receiver);
        if (result == RECEIVER_FRESH)
            tick_in_lockstep(fast, start);
        else if (result == RECEIVER_REPEATED)
            lyap_link_send(&receiver->link, &fast->reply);
        fast_tend(fast);
        if (result == RECEIVER_EMPTY) {
            arbiter_watch(&receiver->arbiter, &fast->tick, start);
            policy_link_gather(&fast->policy,
                               &receiver->input); /* it may subscribe before any frame */
            channel->wait(channel, start + POLL_NS);
        }
    }
}

void *fast_run(void *argument)
{
    struct fast *fast = argument;
    realtime_enter("lyap-fast");
    while (sem_wait(&fast->shared->may_begin))
        ;
    fast_tend(fast);
    if (fast->shared->mode == LYAP_CLOCK_TIMER)
        run_on_timer(fast);
    else if (fast->shared->mode == LYAP_CLOCK_FRAME)
        run_on_frames(fast);
    else
        run_in_lockstep(fast);
    /* A stop that is still waiting must latch, or the next run would start by itself. */
    int64_t now = lyap_clock_now();
    while (fast->shared->mode != LYAP_CLOCK_LOCKSTEP &&
           (fast->held.command || fast->held.given || lyap_ring_count(fast->shared->requests)))
        fast_tick(fast, now, now, 0);
    fast->receiver.input.command = LYAP_COMMAND_SHUTDOWN;
    fast_tick(fast, now, now, 0);
    fast_tend(fast);
    return NULL;
}
