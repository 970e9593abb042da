/* The timed modes: what they do is checked, never how quickly. */
#include "daemon/rig.h"

#include "base/random.h"

#include <sys/mman.h>

static const char *const modes[] = {"clock.mode=timer", "clock.mode=frame"};

static void hear(struct rig *rig)
{
    ck_assert(lyap_receive_reply(rig->client, &rig->reply, PATIENCE));
}

static void send_next(struct rig *rig)
{
    struct lyap_frame frame = rig_frame(rig);
    ck_assert(lyap_send_frame(rig->client, &frame));
}

static void start_at_rest(struct rig *rig, const char *const *settings)
{
    memcpy(rig->y, (double[]){0, 0, 20}, sizeof rig->y);
    rig_start(rig, settings);
    rig_steps(rig, 1);
}

START_TEST(losses_are_counted_and_a_gap_brings_the_safe_command)
{
    struct rig rig = {0};
    start_at_rest(&rig, WITH(modes[_i], "clock.fast_hz=1000"));
    struct lyap_random random = lyap_random_seed(2, 0);
    long lost = 0;
    for (int i = 0; i < 150; i++) {
        bool is_lost = lyap_random_uniform(&random, 0, 1) < 0.03;
        rig.seq += is_lost;
        lost += is_lost;
        rig_steps(&rig, 1);
    }
    ck_assert_int_gt(lost, 0);
    UNTIL(rig.reply.reason == LYAP_REASON_SILENCE, hear(&rig));
    ck_assert(rig.reply.verdict == LYAP_SAFE && !rig.reply.enable && rig.reply.u[0] == 0);
    UNTIL(rig.reply.certified, rig_steps(&rig, 1));
    rig_end(&rig);
    json_t *counters = value_at(lines_in(rig.log, "stop"), "0.counters");
    ck_assert(number_at(counters, "lost") == lost && number_at(counters, "restarts") == 0);
    ck_assert(number_at(counters, "frames") == (double)rig.seq - (double)lost);
    /* Control went on until the deadline, by the log's own clock, and no further. */
    json_t *ticks = lines_in(rig.log, "tick");
    double sampled = 0;
    for (size_t i = 0; i + 1 < json_array_size(ticks); i++) {
        json_t *tick = json_array_get(ticks, i);
        double t = number_at(tick, "t"), age = number_at(tick, "timing.age") * 1e-9;
        sampled = isnan(age) ? sampled : t - age;
        bool is_silent = !strcmp(text_at(tick, "reason"), "silence");
        ck_assert_msg(is_silent ? t - sampled > 0.047 : t - sampled < 0.054, "%g s", t - sampled);
    }
}
END_TEST

START_TEST(a_long_gap_latches_across_restarts_until_resumed)
{
    const char *const *settings = WITH(modes[_i], "name=axis", "supervisor.action.silence=stop",
                                       "supervisor.after.silence=0.1");
    struct rig rig = {0};
    start_at_rest(&rig, settings);
    AWAIT(!strcmp(text_at(rig_status(&rig), "latch"), "silence"));
    rig_steps(&rig, 3);
    ck_assert(!rig.reply.enable);
    rig_end(&rig);
    start_at_rest(&rig, WITH(modes[_i], "name=axis"));
    ck_assert(!rig.reply.enable && rig.reply.reason == LYAP_REASON_SILENCE);
    ck_assert_pstr_eq(rig_order(&rig, "resume", NULL), NULL);
    UNTIL(rig.reply.certified, rig_steps(&rig, 1));
    rig_end(&rig);
    ck_assert(number_at(events_in(rig.log, "resume"), "0.uid") == getuid());
    start_at_rest(&rig, WITH(modes[_i], "name=axis"));
    UNTIL(rig.reply.enable, rig_steps(&rig, 1));
    rig_end(&rig);
}
END_TEST

START_TEST(a_tick_uses_the_newest_of_many_frames_and_what_the_others_add)
{
    struct rig rig = {0};
    start_at_rest(&rig, WITH("clock.mode=timer", "sensors.timeout=1"));
    for (int burst = 0; burst < 20; burst++) {
        struct lyap_frame frame = rig_frame(&rig);
        frame.setpoint = (double[]){burst / 1024.0};
        lyap_send_frame(rig.client, &frame);
        for (int i = 0; i < 3; i++)
            send_next(&rig);
        rig_steps(&rig, 1);
    }
    rig_end(&rig);
    json_t *counters = value_at(lines_in(rig.log, "stop"), "0.counters");
    json_t *ticks = lines_in(rig.log, "tick");
    double fresh = 0;
    for (size_t i = 0; i < json_array_size(ticks); i++)
        fresh += !isnan(number_at(json_array_get(ticks, i), "timing.age"));
    ck_assert(number_at(counters, "frames") == 101 && number_at(counters, "superseded") > 0);
    ck_assert(number_at(counters, "superseded") + fresh == 101);
    ck_assert(number_at(last_of(ticks), "setpoint.0") == 19 / 1024.0);
}
END_TEST

START_TEST(a_frame_that_was_slow_on_its_way_is_that_much_older)
{
    struct rig rig = {0};
    start_at_rest(&rig, WITH("clock.mode=timer", "sensors.timeout=1"));
    /* The sender's clock is an hour off, and each second sample left it 0.2 s late. */
    for (int i = 0; i < 20; i++) {
        struct lyap_frame frame = rig_frame(&rig);
        frame.has_t = true;
        frame.t = 3600 + (double)lyap_clock_now() * 1e-9 - (i % 2 ? 0.2 : 0);
        rig_exchange(&rig, &frame);
    }
    rig_end(&rig);
    json_t *ticks = lines_in(rig.log, "tick");
    double least[2] = {INFINITY, INFINITY}, most = 0;
    for (size_t i = 0; i < json_array_size(ticks); i++) {
        json_t *tick = json_array_get(ticks, i);
        size_t was_slow = number_at(tick, "seq") > 0 && fmod(number_at(tick, "seq"), 2) == 0;
        least[was_slow] = fmin(least[was_slow], number_at(tick, "timing.age"));
        most = fmax(most, was_slow ? number_at(tick, "timing.age") : 0);
    }
    ck_assert(least[0] < 0.1e9 && most > 0.19e9);
}
END_TEST

START_TEST(frame_mode_follows_the_plants_clock)
{
    struct rig rig = {0};
    start_at_rest(&rig, WITH("clock.mode=frame", "sensors.timeout=1"));
    uint64_t first = rig.reply.tick;
    for (int i = 0; i < 15; i++) {
        usleep(8000);
        rig_steps(&rig, 1);
    }
    ck_assert(rig.reply.tick == first + 15 && rig.reply.certified);
    rig_end(&rig);
}
END_TEST

START_TEST(a_step_of_the_wall_clock_leaves_the_cadence)
{
    struct rig rig = {0};
    start_at_rest(&rig, WITH("clock.mode=timer", "sensors.timeout=1"));
    kill(rig.pid, SIGUSR1);
    rig_steps(&rig, 20);
    rig_end(&rig);
    json_t *ticks = lines_in(rig.log, "tick"), *stop = last_of(lines_in(rig.log, "stop"));
    ck_assert_str_lt(text_at(stop, "utc"), text_at(lines_in(rig.log, "start"), "0.utc"));
    double first_due = number_at(ticks, "0.t") - number_at(ticks, "0.timing.late") * 1e-9;
    for (size_t i = 0; i + 1 < json_array_size(ticks); i++) {
        json_t *tick = json_array_get(ticks, i);
        double due = number_at(tick, "t") - number_at(tick, "timing.late") * 1e-9;
        ck_assert_double_eq_tol(remainder(due - first_due, PERIOD), 0, 1e-8);
        ck_assert(json_is_true(value_at(tick, "enable")));
    }
}
END_TEST

START_TEST(a_signal_at_full_effort_sends_the_safe_command_last)
{
    struct rig rig = {.y = {3.9, 5, 20}};
    const char *const all_modes[] = {modes[0], modes[1], "clock.mode=lockstep"};
    rig_start(&rig, WITH(all_modes[_i], "sensors.timeout=1", "weights.p=1e4"));
    rig_steps(&rig, 1);
    ck_assert_double_eq_tol(rig.reply.u[0], -5, 1e-6);
    rig_stop(&rig, _i ? SIGTERM : SIGINT);
    hear(&rig);
    ck_assert(rig.reply.reason == LYAP_REASON_SHUTDOWN && !rig.reply.enable && !rig.reply.u[0]);
    ck_assert_str_eq(text_at(last_of(lines_in(rig.log, NULL)), "type"), "stop");
    ck_assert(number_at(last_of(lines_in(rig.log, "tick")), "tick") == (double)rig.reply.tick);
    rig_end(&rig);
}
END_TEST

START_TEST(the_watchdog_is_pinged_while_waiting_and_not_in_a_stall)
{
    struct rig rig = {0};
    setenv("WATCHDOG_USEC", "40000", true);
    rig_start(&rig, WITH(modes[_i]));
    for (int pings = 0; pings < 2;)
        AWAIT(rig_notified(&rig, "WATCHDOG=1") && ++pings);
    kill(rig.pid, SIGUSR2);
    /* The main thread answers all the while, so it is the stall that ends the pings. */
    int quiet = 0;
    UNTIL(quiet == 35, (rig_status(&rig), usleep(10000),
                        quiet = rig_notified(&rig, "WATCHDOG=1") ? 0 : quiet + 1));
    rig_stop(&rig, SIGKILL);
}
END_TEST

START_TEST(without_rights_it_refuses_or_says_so)
{
    struct rig rig = {.is_unprivileged = true};
    const char *said = rig_refusal(&rig, WITH(modes[0], "name=a", "realtime.required=true"));
    ck_assert_msg(strstr(said, "SCHED_FIFO") && strstr(said, "CAP_SYS_NICE"), "%s", said);
    bool can_refuse = mlockall(0) != 0; /* sanitizers make every call of it succeed */
    ck_assert_msg(!can_refuse || strstr(said, "CAP_IPC_LOCK"), "%s", said);
    rig_start(&rig, WITH(modes[0], "name=a"));
    json_t *status = rig_status(&rig);
    ck_assert_str_eq(text_at(status, "scheduling"), "other");
    ck_assert(!can_refuse || json_is_false(value_at(status, "locked")));
    ck_assert_str_eq(text_at(status, "state"), "waiting"); /* a refused start is no crash */
    rig_end(&rig);
    ck_assert(strstr(text_at(events_in(rig.log, "warning"), "0.message"), "ulimit -r"));
}
END_TEST

SUITE(clocks)
{
    tcase_add_loop_test(tests, losses_are_counted_and_a_gap_brings_the_safe_command, 0, 2);
    tcase_add_loop_test(tests, a_long_gap_latches_across_restarts_until_resumed, 0, 2);
    tcase_add_test(tests, a_tick_uses_the_newest_of_many_frames_and_what_the_others_add);
    tcase_add_test(tests, a_frame_that_was_slow_on_its_way_is_that_much_older);
    tcase_add_test(tests, frame_mode_follows_the_plants_clock);
    tcase_add_test(tests, a_step_of_the_wall_clock_leaves_the_cadence);
    tcase_add_loop_test(tests, a_signal_at_full_effort_sends_the_safe_command_last, 0, 3);
    tcase_add_test(tests, the_watchdog_is_pinged_while_waiting_and_not_in_a_stall);
    tcase_add_test(tests, without_rights_it_refuses_or_says_so);
}
