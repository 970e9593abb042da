/* Who is the bridge: strays, strangers, and handing over. */
#include "daemon/rig.h"

#include "recording/replay.h"

#include <sys/socket.h>
#include <sys/stat.h>

static const char *const modes[] = {"clock.mode=timer", "clock.mode=frame"};

/* W has no sensor and rises with each tick, so its estimate tells what was remembered. */
static void write_wearing_plant(void)
{
    rig_files();
    scratch_file("plant.yaml", "inputs: {u: {min: -5, max: 5}}\n"
                               "states: {p: {rate: v}, v: {rate: u - p - v}}\n"
                               "context:\n"
                               "  T: {range: [0, 100], rate: 0}\n"
                               "  W: {range: [0, 1000], initial: 1, rate: 1}\n"
                               "outputs: [p, v, T]\n");
}

static void start_at_rest(struct rig *rig, const char *const *settings)
{
    memcpy(rig->y, (double[]){0, 0, 20}, sizeof rig->y);
    rig_start(rig, settings);
}

/* The machine stays where it is, so that no stall of the test can upset the estimate. */
static void hold(struct rig *rig, const double *setpoint)
{
    struct lyap_frame frame = rig_frame(rig);
    frame.setpoint = setpoint;
    frame.applied = (double[]){0};
    rig_exchange(rig, &frame);
    rig->y[0] = rig->y[1] = 0;
}

static void begin_as_bridge(struct rig *rig, const double *setpoint)
{
    hold(rig, setpoint);
    for (int i = 0; i < 4; i++)
        hold(rig, NULL);
    UNTIL(rig->reply.enable, hold(rig, NULL));
}

/* Of a tick that has used a further frame. */
static double now_in_force(struct rig *rig, const char *path)
{
    json_t *status;
    uint64_t seq = rig->seq;
    UNTIL((status = rig_status(rig),
           number_at(status, "last.seq") >= (double)seq && !isnan(number_at(status, path))),
          hold(rig, NULL));
    return number_at(status, path);
}

static struct rig other_sender(const struct rig *rig, const struct lyap_endpoint *endpoint)
{
    struct rig other = *rig;
    other.client = NULL;
    other.seq = 5000;
    rig_connect(&other, endpoint);
    return other;
}

static void send_astray(struct rig *stray)
{
    struct lyap_frame frame = rig_frame(stray);
    frame.setpoint = (double[]){2};
    lyap_send_frame(stray->client, &frame);
}

static void await_silence(struct rig *rig)
{
    AWAIT(!strcmp(text_at(rig_status(rig), "last.reason"), "silence"));
}

static bool has_event(struct rig *rig, const char *event)
{
    char *text = lyap_format("\"event\":\"%s\"", event);
    bool found = strstr(text_of(rig->log), text);
    free(text);
    return found;
}

static void order(struct rig *rig, const char *command, const char *operand)
{
    ck_assert_pstr_eq(rig_order(rig, command, operand), NULL);
}

START_TEST(a_stranger_in_a_pause_is_named_and_has_no_effect)
{
    struct rig rig = {0};
    start_at_rest(&rig, WITH(modes[_i]));
    begin_as_bridge(&rig, (double[]){0.01});
    struct rig stranger = other_sender(&rig, NULL);
    UNTIL(has_event(&rig, "stranger"), (send_astray(&stranger), usleep(2000)));
    for (int i = 0; i < 20; i++) {
        send_astray(&stranger);
        hold(&rig, NULL);
    }
    ck_assert(now_in_force(&rig, "last.setpoint.0") == 0.01);
    ck_assert(!lyap_receive_reply(stranger.client, &stranger.reply, 0));
    ck_assert_int_eq(rig_count(&rig, "restarts"), 0);
    lyap_client_close(stranger.client);
    rig_end(&rig);
    ck_assert(strstr(text_at(events_in(rig.log, "stranger"), "0.message"), "fixed source port"));
}
END_TEST

START_TEST(a_steady_stranger_in_a_latch_leaves_the_bridge_its_place)
{
    struct rig rig = {0};
    start_at_rest(&rig, WITH(modes[_i]));
    begin_as_bridge(&rig, (double[]){0.01});
    order(&rig, "stop", NULL);
    struct rig stranger = other_sender(&rig, NULL);
    UNTIL(has_event(&rig, "newcomer"), hold(&stranger, (double[]){2}));
    ck_assert(!stranger.reply.enable && stranger.reply.reason == LYAP_REASON_OPERATOR);
    hold(&rig, NULL);
    order(&rig, "resume", NULL);
    UNTIL(rig.reply.enable, (hold(&rig, NULL), send_astray(&stranger)));
    ck_assert(now_in_force(&rig, "last.setpoint.0") == 0.01);
    ck_assert_int_eq(rig_count(&rig, "restarts"), 0);
    lyap_client_close(stranger.client);
    rig_end(&rig);
}
END_TEST

START_TEST(a_stray_around_a_resume_has_no_effect)
{
    struct rig rig = {0};
    start_at_rest(&rig, WITH(modes[_i]));
    begin_as_bridge(&rig, (double[]){0.01});
    await_silence(&rig);
    order(&rig, "stop", NULL);
    for (int i = 0; i < 2; i++) {
        struct rig stray = other_sender(&rig, NULL);
        hold(&stray, (double[]){2});
        ck_assert(!stray.reply.enable);
        lyap_client_close(stray.client);
        order(&rig, "resume", NULL);
    }
    begin_as_bridge(&rig, NULL);
    ck_assert(now_in_force(&rig, "last.setpoint.0") == 0.01);
    ck_assert_int_eq(rig_count(&rig, "restarts"), 0);
    rig_end(&rig);
}
END_TEST

static double wear_down(struct rig *rig)
{
    while (rig->seq < 1000)
        hold(rig, NULL);
    return now_in_force(rig, "last.context.1");
}

START_TEST(a_stray_ahead_of_the_bridge_costs_neither_setpoint_nor_context)
{
    const char *const *settings = WITH(modes[1], "name=axis");
    struct rig rig = {0};
    write_wearing_plant();
    start_at_rest(&rig, settings);
    double worn = wear_down(&rig);
    rig_end(&rig);
    start_at_rest(&rig, settings);
    if (_i)
        order(&rig, "set", "p=0.01");
    struct rig stray = other_sender(&rig, NULL);
    hold(&stray, (double[]){2});
    begin_as_bridge(&rig, NULL);
    ck_assert(now_in_force(&rig, "last.setpoint.0") == (_i ? 0.01 : 0));
    ck_assert_double_ge(now_in_force(&rig, "last.context.1"), worn);
    lyap_client_close(stray.client);
    rig_end(&rig);
}
END_TEST

enum way {
    BY_RESUME,
    BY_EARLY_RESUME,
    BY_KEY,
    BY_SHARED_MEMORY,
    IN_LOCKSTEP,
    WAYS
};

static struct lyap_endpoint start_for(struct rig *rig, enum way way)
{
    const char *key = scratch_file("key", "a key of at least thirty-two bytes");
    chmod(key, S_IRUSR);
    char *key_setting = lyap_format("udp.key=%s", key);
    start_at_rest(rig,
                  WITH("name=axis", "recorder.mode=continuous", "policy.kind=external",
                       "policy.deadline=60", way == IN_LOCKSTEP ? "clock.mode=lockstep" : modes[1],
                       way == BY_KEY             ? key_setting
                       : way == BY_SHARED_MEMORY ? "shm.name=bridge"
                                                 : "udp.bare=no"));
    free(key_setting);
    struct lyap_endpoint endpoint = {.key = way == BY_KEY ? key : NULL,
                                     .shm = way == BY_SHARED_MEMORY ? "bridge" : NULL};
    rig_connect(rig, &endpoint);
    return endpoint;
}

static void hand_over(struct rig *rig, enum way way, const struct lyap_endpoint *endpoint,
                      const double *setpoint)
{
    if (way == BY_RESUME || way == BY_EARLY_RESUME) {
        await_silence(rig);
        order(rig, "stop", NULL);
    }
    if (way == BY_EARLY_RESUME)
        order(rig, "resume", NULL);
    rig_connect(rig, endpoint);
    hold(rig, setpoint);
    if (way == BY_RESUME) {
        for (int i = 0; i < 10; i++) {
            hold(rig, NULL);
            ck_assert(!rig->reply.enable);
        }
        order(rig, "resume", NULL);
    }
    begin_as_bridge(rig, NULL);
}

START_TEST(a_successor_inherits_nothing_of_the_last_sender)
{
    struct rig rig = {0};
    write_wearing_plant();
    struct lyap_endpoint endpoint = start_for(&rig, _i);
    begin_as_bridge(&rig, (double[]){0.01});
    double worn = wear_down(&rig);
    struct lyap_frame frame = rig_frame(&rig);
    frame.proposal = (double[]){0.125};
    rig_exchange(&rig, &frame);
    hand_over(&rig, _i, &endpoint, NULL);
    ck_assert(now_in_force(&rig, "last.setpoint.0") == 0);
    ck_assert_double_lt(now_in_force(&rig, "last.context.1"), worn);
    ck_assert(isnan(number_at(rig_status(&rig), "last.proposal.0")));
    rig_end(&rig);
    const char *folder = scratch_file("state/axis/recordings", NULL);
    struct lyap_replay_result result;
    ck_assert(!lyap_replay(1, (char *const *)&folder, &(struct lyap_replay_options){0}, &result,
                           &(struct lyap_error){""}));
    ck_assert(result.ticks && !result.differences);
}
END_TEST

START_TEST(a_successor_has_the_operators_setpoint_or_its_own)
{
    struct rig rig = {0};
    struct lyap_endpoint endpoint = start_for(&rig, _i);
    begin_as_bridge(&rig, (double[]){0.01});
    order(&rig, "set", "p=0.02");
    hold(&rig, NULL);
    hand_over(&rig, _i, &endpoint, NULL);
    ck_assert(now_in_force(&rig, "last.setpoint.0") == 0.02);
    hand_over(&rig, _i, &endpoint, (double[]){0.03});
    ck_assert(now_in_force(&rig, "last.setpoint.0") == 0.03);
    hand_over(&rig, _i, &endpoint, NULL);
    ck_assert(now_in_force(&rig, "last.setpoint.0") == 0);
    rig_end(&rig);
}
END_TEST

START_TEST(a_paused_bridge_keeps_the_shared_memory)
{
    struct rig rig = {0};
    struct lyap_endpoint endpoint = start_for(&rig, BY_SHARED_MEMORY);
    begin_as_bridge(&rig, (double[]){0.01});
    await_silence(&rig);
    struct rig stranger = other_sender(&rig, &endpoint);
    struct lyap_frame frame = rig_frame(&stranger);
    ck_assert(!lyap_exchange(stranger.client, &frame, &stranger.reply, 0.1));
    AWAIT(has_event(&rig, "stranger"));
    ck_assert(now_in_force(&rig, "last.setpoint.0") == 0.01);
    order(&rig, "stop", NULL);
    hold(&stranger, NULL);
    ck_assert(!stranger.reply.enable);
    lyap_client_close(stranger.client);
    rig_end(&rig);
}
END_TEST

SUITE(senders)
{
    tcase_add_loop_test(tests, a_stranger_in_a_pause_is_named_and_has_no_effect, 0, 2);
    tcase_add_loop_test(tests, a_steady_stranger_in_a_latch_leaves_the_bridge_its_place, 0, 2);
    tcase_add_loop_test(tests, a_stray_around_a_resume_has_no_effect, 0, 2);
    tcase_add_loop_test(tests, a_stray_ahead_of_the_bridge_costs_neither_setpoint_nor_context, 0,
                        2);
    tcase_add_loop_test(tests, a_successor_inherits_nothing_of_the_last_sender, 0, WAYS);
    tcase_add_loop_test(tests, a_successor_has_the_operators_setpoint_or_its_own, 0, WAYS);
    tcase_add_test(tests, a_paused_bridge_keeps_the_shared_memory);
}
