/* Frames of every kind, in lockstep. */
#include "daemon/rig.h"

#include "base/random.h"
#include "controller/query.h"
#include "math/kernels.h"
#include "wire/json.h"
#include "wire/packed.h"

#include <lyap/load.h>
#include <lyap/loop.h>
#include <sys/socket.h>
#include <sys/stat.h>

#define TICKS 120
#define ROOM 8192

static struct lyap_controller *load(void)
{
    struct lyap_error error;
    struct lyap_controller *controller = lyap_controller_load(rig_files(), NULL, 0, &error);
    ck_assert_msg(controller, "%s", error.text);
    return controller;
}

static void expected_commands(double *u)
{
    struct lyap_controller *controller = load();
    struct lyap_loop loop = lyap_loop_open(controller);
    double y[] = {1, 0, 20};
    lyap_flush_subnormals();
    for (uint64_t seq = 0; seq < TICKS; seq++) {
        struct lyap_record record;
        lyap_loop_tick(&loop, &(struct lyap_input){.y = y, .seq = seq}, &record);
        rig_move(y, u[seq] = record.u[0]);
    }
    lyap_loop_close(&loop);
    lyap_controller_unload(controller);
}

static const char *const way_setting[] = {"name=packed", "name=json", "shm.name=bridge",
                                          "udp.key="};

START_TEST(each_channel_gives_the_library_steps_own_commands)
{
    double expected[TICKS];
    expected_commands(expected);
    const char *key = scratch_file("key", "a key of at least thirty-two bytes");
    chmod(key, S_IRUSR);
    char *setting = lyap_format("%s%s", way_setting[_i], _i == 3 ? key : "");
    struct rig rig = {0};
    rig_start(&rig, WITH(setting));
    rig_connect(&rig, &(struct lyap_endpoint){.json = _i % 2,
                                              .shm = _i == 2 ? "bridge" : NULL,
                                              .key = _i == 3 ? key : NULL});
    for (int i = 0; i < TICKS; i++) {
        rig_steps(&rig, 1);
        ck_assert(rig.reply.u[0] == expected[i] && rig.reply.tick == (uint64_t)i);
    }
    ck_assert(rig.reply.certified);
    rig_end(&rig);
    free(setting);
}
END_TEST

static size_t make_junk(char *bytes, int kind, struct lyap_random *random)
{
    static const char *const texts[] = {"",
                                        "{",
                                        "{\"seq\":900,\"y\":[1,2]}",
                                        "{\"seq\":900,\"y\":[1,NaN,3]}",
                                        "{\"seq\":900,\"y\":[1,2,3],\"proposal\":[1,2]}",
                                        "{\"seq\":900,\"y\":[1,2,3],\"setpoint\":[1,2]}",
                                        "{\"seq\":\"\\ud800\",\"y\":[1e999]}",
                                        "L\x01\x01"};
    size_t which = (size_t)kind % (LYAP_COUNT(texts) + 4), size = which % 2 ? ROOM : 4000;
    if (which < LYAP_COUNT(texts))
        return (size_t)snprintf(bytes, ROOM, "%s", texts[which]);
    for (size_t i = 0; i < size; i++)
        bytes[i] = (char)(which < LYAP_COUNT(texts) + 2 ? lyap_random_bits(random) : '[');
    return size;
}

static void send_frame(int socket, struct lyap_encoding *encoding, struct lyap_frame frame)
{
    char bytes[ROOM];
    struct lyap_message message = {LYAP_FRAME, .frame = frame};
    send(socket, bytes, encoding->write(encoding, &message, bytes, sizeof bytes), 0);
}

START_TEST(malformed_frames_are_counted_and_change_nothing)
{
    double expected[TICKS];
    expected_commands(expected);
    struct rig rig = {0};
    rig_start(&rig, NULL);
    int socket = rig_socket(&rig);
    struct lyap_random random = lyap_random_seed(5, 0);
    struct lyap_encoding *json = lyap_json_new(ROOM);
    static struct lyap_message_buffer buffer = {.message.kind = LYAP_REPLY};
    for (int i = 0; i < TICKS; i++) {
        char bytes[ROOM];
        struct lyap_encoding *encoding = i % 2 ? json : lyap_packed();
        send(socket, bytes, make_junk(bytes, i, &random), 0);
        send_frame(socket, encoding, rig_frame(&rig));
        ck_assert(!encoding->read(encoding, bytes, rig_receive(socket, bytes, ROOM), &buffer));
        ck_assert(buffer.message.reply.u[0] == expected[i]);
        rig_move(rig.y, expected[i]);
    }
    rig_end(&rig);
    ck_assert(number_at(lines_in(rig.log, "stop"), "0.counters.malformed") == TICKS);
    ck_assert_uint_lt(json_array_size(events_in(rig.log, "malformed")), 12);
    free(json);
}
END_TEST

START_TEST(the_watch_catches_an_allocation)
{
    setenv("LYAP_TEST_ALLOCATE", "1", true);
    ck_assert(strstr(rig_refusal(&(struct rig){0}, NULL), "used the allocator"));
}
END_TEST

START_TEST(bare_numbers_follow_the_configured_layout)
{
    struct rig rig = {0};
    rig_start(&rig, WITH(_i ? "udp.bare=floats" : "udp.bare=doubles", "policy.kind=external",
                         "udp.bare_frame=proposal y", "udp.bare_reply=tick u enable verdict"));
    int socket = rig_socket(&rig);
    for (int tick = 0; tick < 30; tick++) {
        double wide[] = {-2.5, rig.y[0], rig.y[1], rig.y[2]};
        float narrow[] = {-2.5F, (float)rig.y[0], (float)rig.y[1], (float)rig.y[2]};
        void *numbers = _i ? (void *)narrow : wide;
        size_t size = _i ? sizeof narrow : sizeof wide;
        send(socket, numbers, size - 1, 0);
        send(socket, numbers, size, 0);
        ck_assert_uint_eq(rig_receive(socket, numbers, size), size);
        for (size_t i = 0; _i && i < LYAP_COUNT(wide); i++)
            wide[i] = narrow[i];
        ck_assert(wide[0] == tick && wide[2] == 1 && wide[3] <= LYAP_PROJECTED);
        ck_assert(wide[3] == LYAP_PROJECTED || wide[1] == -2.5);
        rig_move(rig.y, wide[1]);
    }
    rig_end(&rig);
    ck_assert(number_at(lines_in(rig.log, "stop"), "0.counters.malformed") == 30);
    ck_assert(
        strstr(rig_refusal(&rig, WITH("udp.bare=floats", "udp.bare_reply=u torque")), "'torque'"));
}
END_TEST

static json_t *say(int socket, const char *frame)
{
    char reply[ROOM];
    send(socket, frame, strlen(frame), 0);
    size_t size = rig_receive(socket, reply, sizeof reply);
    ck_assert(memchr(reply, '\n', size) == reply + size - 1);
    return keep(json_loadb(reply, size, 0, NULL));
}

static size_t packed_reply(struct rig *rig, int socket, bool wants_tube, double *words)
{
    struct lyap_frame frame = rig_frame(rig);
    frame.wants_tube = wants_tube;
    send_frame(socket, lyap_packed(), frame);
    return rig_receive(socket, words, ROOM) / sizeof *words;
}

START_TEST(a_packed_reply_has_the_tube_only_when_asked)
{
    struct rig rig = {0};
    rig_start(&rig, NULL);
    int socket = rig_socket(&rig);
    double words[ROOM / sizeof(double)];
    ck_assert_uint_eq(packed_reply(&rig, socket, true, words), 9);
    double tube = words[8];
    ck_assert_uint_eq(packed_reply(&rig, socket, false, words), 8);
    ck_assert_uint_lt(((uint8_t *)words)[3], 8);
    ck_assert(number_at(say(socket, "{\"seq\": 2, \"y\": [1, 0, 20]}"), "tube.0") >= 1);
    json_t *off = say(socket, "{\"seq\": 3, \"y\": [1, 0, 20], \"enabled\": false}");
    ck_assert(json_is_null(json_object_get(off, "tube")));
    rig_end(&rig);
    ck_assert(tube >= 1 && number_at(lines_in(rig.log, "tick"), "0.tube.0") == tube);
}
END_TEST

START_TEST(shared_memory_and_bare_numbers_carry_the_tube)
{
    struct rig rig = {0};
    double numbers[OUTPUTS];
    rig_start(&rig, _i ? WITH("udp.bare=doubles", "udp.bare_reply=enable tube u")
                       : WITH("shm.name=bridge"));
    if (_i) {
        int socket = rig_socket(&rig);
        send(socket, rig.y, sizeof rig.y, 0);
        ck_assert_uint_eq(rig_receive(socket, numbers, sizeof numbers), sizeof numbers);
    } else {
        struct lyap_frame frame = rig_frame(&rig);
        frame.wants_tube = true;
        rig_connect(&rig, &(struct lyap_endpoint){.shm = "bridge"});
        rig_exchange(&rig, &frame);
        numbers[1] = rig.reply.tube[0];
    }
    rig_end(&rig);
    ck_assert(numbers[1] >= 1 && number_at(lines_in(rig.log, "tick"), "0.tube.0") == numbers[1]);
}
END_TEST

START_TEST(sequence_numbers_wrap_repeat_and_come_late)
{
    struct rig rig = {0};
    rig_start(&rig, WITH("sensors.timeout=1"));
    int socket = rig_socket(&rig);
    const char late[] = "{\"seq\": 1, \"y\": [0, 0, 20]}";
    say(socket, "{\"seq\": 4294967294, \"y\": [0, 0, 20], \"colour\": 1}");
    say(socket, "{\"seq\": 4294967295, \"y\": [0, 0, 20], \"colour\": 1}");
    say(socket, "{\"seq\": 0, \"y\": [0, null, 20]}");
    json_t *first = say(socket, "{\"seq\": 2, \"y\": [0, 0, 20]}");
    send(socket, late, strlen(late), 0);
    ck_assert(json_equal(first, say(socket, "{\"seq\": 2, \"y\": [1, 1, 20]}")));
    ck_assert(number_at(first, "tick") == 3 && json_object_size(first) >= 12);
    rig_end(&rig);
    json_t *counters = value_at(lines_in(rig.log, "stop"), "0.counters");
    ck_assert(number_at(counters, "frames") == 4 && number_at(counters, "late") == 1);
    ck_assert(number_at(counters, "repeated") == 1 && number_at(counters, "restarts") == 0);
    ck_assert_uint_eq(json_array_size(events_in(rig.log, "unknown_field")), 1);
}
END_TEST

START_TEST(a_drive_held_off_gets_the_safe_command_and_no_alarm_after)
{
    struct rig rig = {0};
    rig_start(&rig, NULL);
    rig_connect(&rig, &(struct lyap_endpoint){.json = true});
    for (int i = 0; i < 300; i++) {
        struct lyap_frame frame = rig_frame(&rig);
        frame.applied = (double[]){rig.reply.u[0]};
        frame.drive_off = i >= 50 && i < 200;
        rig_exchange(&rig, &frame);
        ck_assert(frame.drive_off ? rig.reply.reason == LYAP_REASON_DRIVE_OFF
                                  : rig.reply.certified);
    }
    rig_end(&rig);
    ck_assert_uint_eq(json_array_size(events_in(rig.log, "alarm")), 1);
}
END_TEST

START_TEST(absurd_numbers_are_refused_and_leave_no_trace)
{
    struct rig rig = {0};
    rig_start(&rig, WITH("policy.kind=external"));
    const double absurd[] = {INFINITY, -1e300, NAN};
    for (int i = 0; i < 60; i++) {
        struct lyap_frame frame = rig_frame(&rig);
        double y[] = {absurd[i % 2], rig.y[1], rig.y[2]}, sound = -2 * rig.y[0];
        frame.proposal = i >= 20 && i < 23 ? &absurd[i - 20] : &sound;
        frame.y = i == 10 || i == 11 ? y : rig.y;
        rig_exchange(&rig, &frame);
        ck_assert(rig.reply.enable && fabs(rig.reply.u[0]) <= 5);
        ck_assert(frame.proposal == &sound || rig.reply.verdict == LYAP_FALLBACK);
    }
    json_t *status = rig_status(&rig);
    ck_assert(rig.reply.certified && fabs(number_at(status, "last.x.0") - rig.y[0]) < 0.02);
    rig_end(&rig);
    json_t *counters = value_at(lines_in(rig.log, "stop"), "0.counters");
    ck_assert(number_at(counters, "refused") == 2 && number_at(counters, "bad_proposals") == 3);
}
END_TEST

/* On the same socket or on a new one; and the bridge is there before the daemon is. */
START_TEST(a_plant_that_restarts_makes_one_event_and_a_fresh_estimate)
{
    struct rig rig = {0};
    rig_files();
    if (_i)
        rig_connect(&rig, &(struct lyap_endpoint){.shm = "early"});
    rig_start(&rig, WITH(_i ? "shm.name=early" : "name=late"));
    rig_steps(&rig, 10);
    memcpy(rig.y, (double[]){-2, 0, 20}, sizeof rig.y);
    rig.seq = 0;
    if (_i)
        rig_connect(&rig, &(struct lyap_endpoint){.shm = "early"});
    rig_steps(&rig, 10);
    ck_assert(rig.reply.tick == 19 && rig.reply.certified);
    rig_end(&rig);
    ck_assert_uint_eq(json_array_size(events_in(rig.log, "restart")), 1);
    ck_assert_double_eq_tol(number_at(lines_in(rig.log, "tick"), "10.x.0"), -2, 0.01);
}
END_TEST

static json_t *push_outward(const char *log, double *received)
{
    struct rig rig = {.log = scratch_file(log, NULL)};
    rig_start(&rig, WITH("policy.kind=external"));
    rig_connect(&rig, &(struct lyap_endpoint){.json = true});
    for (int i = 0; i < 500; i++) {
        struct lyap_frame frame = rig_frame(&rig);
        frame.proposal = (double[]){copysign(5, rig.y[0])};
        rig_exchange(&rig, &frame);
        received[i] = rig.reply.u[0];
    }
    rig_end(&rig);
    return lines_in(rig.log, NULL);
}

START_TEST(the_log_holds_what_the_plant_received_and_repeats)
{
    double received[500];
    /* So that the query, which knows of no disturbance, sees what the step did. */
    char *config = lyap_format("%sestimator: {exact: true}\n", rig_config);
    rig_files();
    scratch_file("controller.yaml", config);
    free(config);
    json_t *first = push_outward("first", received), *second = push_outward("second", received);
    struct lyap_controller *controller = load();
    struct lyap_query *query = lyap_query_new(controller);
    size_t ticks = 0, projected = 0;
    ck_assert_uint_eq(json_array_size(first), json_array_size(second));
    for (size_t i = 0; i < json_array_size(first); i++) {
        json_t *line = json_array_get(first, i), *again = json_array_get(second, i);
        if (!value_at(line, "timing"))
            continue;
        json_t *const both[] = {line, again};
        for (size_t j = 0; j < 2; j++) {
            json_object_del(both[j], "timing");
            json_object_del(value_at(both[j], "counters"), "repeated");
        }
        ck_assert(json_equal(line, again));
        if (!value_at(line, "u") || ticks == 500)
            continue;
        struct lyap_answer answer;
        double point[] = {number_at(line, "x.0"), number_at(line, "x.1"), 20, received[ticks++]};
        lyap_query_certificate(query, point, NULL, &answer);
        ck_assert(number_at(line, "u.0") == point[3]);
        ck_assert_double_eq_tol(number_at(line, "decay"), answer.decay, 1e-9 * (1 + answer.V));
        projected += !strcmp(text_at(line, "verdict"), "projected");
    }
    ck_assert(ticks == 500 && projected > 100);
    lyap_query_free(query);
    lyap_controller_unload(controller);
}
END_TEST

SUITE(frames)
{
    tcase_add_loop_test(tests, each_channel_gives_the_library_steps_own_commands, 0, 4);
    tcase_add_test(tests, malformed_frames_are_counted_and_change_nothing);
    tcase_add_test(tests, the_watch_catches_an_allocation);
    tcase_add_loop_test(tests, bare_numbers_follow_the_configured_layout, 0, 2);
    tcase_add_test(tests, a_packed_reply_has_the_tube_only_when_asked);
    tcase_add_loop_test(tests, shared_memory_and_bare_numbers_carry_the_tube, 0, 2);
    tcase_add_test(tests, sequence_numbers_wrap_repeat_and_come_late);
    tcase_add_test(tests, a_drive_held_off_gets_the_safe_command_and_no_alarm_after);
    tcase_add_test(tests, absurd_numbers_are_refused_and_leave_no_trace);
    tcase_add_loop_test(tests, a_plant_that_restarts_makes_one_event_and_a_fresh_estimate, 0, 2);
    tcase_add_test(tests, the_log_holds_what_the_plant_received_and_repeats);
}
