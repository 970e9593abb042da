/* A tick each hour. Whatever waited for the next one would outlast the rig's patience. */
#include "daemon/rig.h"

#include "recording/replay.h"

#include <sys/socket.h>

#define HOUR 3600

static const char *const modes[] = {"clock.mode=timer", "clock.mode=frame", "clock.mode=lockstep"};

/* A reservoir that drains in a day. */
static void start(struct rig *rig, const char *mode)
{
    rig_files();
    scratch_file("plant.yaml", "inputs: {u: {min: -5, max: 5}}\n"
                               "states:\n"
                               "  p: {range: [-4, 4], noise: 0.01, rate: (v - p) / 86400}\n"
                               "  v: {range: [-20, 20], noise: 0.05, rate: (u - v) / 20000}\n"
                               "context: {T: {range: [0, 100], rate: 0}}\n");
    rig_start(rig, WITH(mode, "name=axis", "clock.fast_hz=1/3600"));
}

static void expect_a_command(struct rig *rig)
{
    memcpy(rig->y, (double[]){0.1, 0, 20}, sizeof rig->y);
    rig_steps(rig, 1);
    ck_assert(rig->reply.enable && rig->reply.u[0] < 0);
    ck_assert_double_eq_tol(rig->reply.valid_for, 3 * HOUR, 1e-6);
}

static void expect_the_safe_command(struct rig *rig, enum lyap_reason reason)
{
    UNTIL(rig->reply.reason == reason, lyap_receive_reply(rig->client, &rig->reply, 1));
    ck_assert(!rig->reply.enable && !rig->reply.certified && rig->reply.u[0] == 0);
}

START_TEST(the_first_frame_and_the_end_come_at_once)
{
    struct rig rig = {0};
    setenv("WATCHDOG_USEC", "40000", true);
    start(&rig, modes[_i]);
    expect_a_command(&rig);
    for (int pings = 0; pings < 3;)
        AWAIT(rig_notified(&rig, "WATCHDOG=1") && ++pings);
    rig_stop(&rig, SIGTERM);
    expect_the_safe_command(&rig, LYAP_REASON_SHUTDOWN);
    rig_end(&rig);
}
END_TEST

START_TEST(stop_and_resume_act_between_two_ticks)
{
    struct rig rig = {0};
    start(&rig, modes[_i]);
    for (int round = 0; round < 2; round++) {
        expect_a_command(&rig);
        ck_assert_pstr_eq(rig_order(&rig, "stop", NULL), NULL);
        expect_the_safe_command(&rig, LYAP_REASON_OPERATOR);
        ck_assert_str_eq(text_at(rig_status(&rig), "state"), "stopped");
        ck_assert_pstr_eq(rig_order(&rig, "resume", NULL), NULL);
        ck_assert_str_eq(text_at(rig_status(&rig), "state"), "safe");
    }
    expect_a_command(&rig);
    ck_assert_pstr_eq(rig_order(&rig, "record", NULL), NULL);
    rig_end(&rig);
    ck_assert_uint_eq(json_array_size(events_in(rig.log, "latch")), 2);
    const char *path = text_at(events_in(rig.log, "recording"), "0.path");
    struct lyap_replay_result result;
    ck_assert(!lyap_replay(1, (char *const *)&path, &(struct lyap_replay_options){0}, &result,
                           &(struct lyap_error){""}));
    ck_assert(result.ticks >= 3 && !result.differences && !result.gaps);
}
END_TEST

START_TEST(set_and_reload_answer_at_once_and_cost_no_tick)
{
    struct rig rig = {0};
    start(&rig, modes[_i]);
    expect_a_command(&rig);
    for (int i = 0; i < 4; i++)
        ck_assert_pstr_eq(rig_order(&rig, "set", i < 3 ? "p=0.2" : "p=0.3"), NULL);
    ck_assert_pstr_eq(rig_order(&rig, "reload", NULL), NULL);
    ck_assert(number_at(rig_status(&rig), "last.tick") == (double)rig.reply.tick);
    /* The history has that tick's second, though no other has followed. */
    char *history = lyap_format("state/axis/history/%.10s.jsonl", text_at(rig_status(&rig), "utc"));
    const char *path = scratch_file(history, NULL);
    AWAIT(strstr(text_of(path), "\"summary\"") || access(path, F_OK));
    rig_end(&rig);
    ck_assert(number_at(last_of(lines_in(rig.log, "tick")), "setpoint.0") == 0.3);
    free(history);
}
END_TEST

START_TEST(what_was_asked_after_the_last_tick_outlasts_the_run)
{
    struct rig rig = {0};
    start(&rig, modes[_i]);
    expect_a_command(&rig);
    ck_assert_pstr_eq(rig_order(&rig, "stop", NULL), NULL);
    rig_end(&rig);
    start(&rig, modes[_i]);
    rig_steps(&rig, 1);
    ck_assert_int_eq(rig.reply.reason, LYAP_REASON_OPERATOR);
    ck_assert_pstr_eq(rig_order(&rig, "resume", NULL), NULL);
    rig_end(&rig);
    json_t *ticks = lines_in(rig.log, "tick");
    for (size_t i = 1; i < json_array_size(ticks); i++)
        ck_assert(json_is_false(value_at(json_array_get(ticks, i), "enable")));
    start(&rig, modes[_i]);
    expect_a_command(&rig);
    rig_end(&rig);
}
END_TEST

START_TEST(the_timer_keeps_up_with_a_faster_bridge)
{
    struct rig rig = {0};
    start(&rig, modes[0]);
    expect_a_command(&rig);
    for (long sent = 2; sent < 6; sent++) {
        struct lyap_frame frame = rig_frame(&rig);
        ck_assert(lyap_send_frame(rig.client, &frame));
        AWAIT(rig_count(&rig, "frames") == sent);
    }
    ck_assert_int_eq(rig_count(&rig, "ticks"), 1);
    rig_end(&rig);
}
END_TEST

START_TEST(lockstep_counts_hours_and_waits_for_none)
{
    struct rig rig = {0};
    start(&rig, modes[2]);
    expect_a_command(&rig);
    rig.seq++;
    rig_steps(&rig, 1);
    int other = rig_socket(&rig);
    const char frame[] = "{\"seq\": 0, \"y\": [0, 0, 20]}";
    UNTIL(rig_count(&rig, "restarts"), (send(other, frame, strlen(frame), 0), usleep(50000)));
    rig_end(&rig);
    ck_assert_double_eq(number_at(lines_in(rig.log, "tick"), "1.t"), 2 * HOUR);
}
END_TEST

SUITE(long_ticks)
{
    tcase_add_loop_test(tests, the_first_frame_and_the_end_come_at_once, 0, 3);
    tcase_add_loop_test(tests, stop_and_resume_act_between_two_ticks, 0, 2);
    tcase_add_loop_test(tests, set_and_reload_answer_at_once_and_cost_no_tick, 0, 2);
    tcase_add_loop_test(tests, what_was_asked_after_the_last_tick_outlasts_the_run, 0, 2);
    tcase_add_test(tests, the_timer_keeps_up_with_a_faster_bridge);
    tcase_add_test(tests, lockstep_counts_hours_and_waits_for_none);
}
