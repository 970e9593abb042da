/* Setpoints that move, by frames and by ramps, and a plant with the most inputs. */
#include "daemon/rig.h"

#include "recording/recording.h"
#include "recording/replay.h"
#include "transport/instance.h"

#include <sys/socket.h>

#define MOST_TICKS 400

/* What the step was given, as the recording has it. */
static struct lyap_input given[MOST_TICKS];

static void start(struct rig *rig, const char *plant, const char *setting, const char *another)
{
    rig_files();
    if (plant)
        scratch_file("plant.yaml", plant);
    rig_start(rig, WITH("recorder.mode=alarms", setting, another));
}

static void read_inputs(const char *path)
{
    struct lyap_error error;
    struct lyap_plant *plant = lyap_plant_load(scratch_file("plant.yaml", NULL), &error);
    struct lyap_chunks payload = {0}, schema = {0};
    static struct lyap_fields fields;
    FILE *file = fopen(path, "rb");
    for (uint32_t kind; lyap_chunk_read(file, &kind, &payload) == LYAP_CHUNK_READ;) {
        struct lyap_tick tick = {0};
        double y[LYAP_MAX_INPUTS];
        if (kind == LYAP_CHUNK_TICK_SCHEMA) {
            schema.size = 0;
            lyap_chunks_put(&schema, payload.bytes, payload.size);
        }
        if (kind != LYAP_CHUNK_TICK)
            continue;
        ck_assert(lyap_row_read((struct lyap_span){schema.bytes, schema.size},
                                (struct lyap_span){payload.bytes, payload.size}, &fields));
        ck_assert(lyap_tick_take(&tick, y, plant, &fields) && tick.record.tick < MOST_TICKS);
        given[tick.record.tick] = tick.input;
    }
    fclose(file);
    free(payload.bytes), free(schema.bytes);
    lyap_plant_free(plant);
}

/* Ends the run, replays it, and fills `given`. */
static void end_and_replay(struct rig *rig, uint64_t last_tick)
{
    AWAIT(number_at(rig_status(rig), "last.tick") == (double)last_tick);
    ck_assert_pstr_eq(rig_order(rig, "record", NULL), NULL);
    rig_end(rig);
    const char *path = text_at(last_of(events_in(rig->log, "recording")), "path");
    struct lyap_replay_result result;
    struct lyap_error error;
    ck_assert_msg(
        !lyap_replay(1, (char *const *)&path, &(struct lyap_replay_options){0}, &result, &error),
        "%s", error.text);
    ck_assert_msg(result.is_exact && !result.differences, "%s", result.first_difference.text);
    read_inputs(path);
}

static bool is_at(size_t tick, size_t i, double value, double rate, double acceleration)
{
    const struct lyap_input *input = &given[tick];
    return input->has_setpoint && input->has_setpoint_rate && input->has_setpoint_acceleration &&
           fabs(input->setpoint[i] - value) < 1e-9 && fabs(input->setpoint_rate[i] - rate) < 1e-9 &&
           fabs(input->setpoint_acceleration[i] - acceleration) < 1e-9;
}

static bool ramp(struct rig *rig, const char *operand, double over, double rate)
{
    struct lyap_request request = {"ramp", (char *const *)&operand, 1, .over = over, .rate = rate};
    return keep(lyap_instance_ask(rig->name, &request, PATIENCE, &(struct lyap_error){""}));
}

static void send_motion(struct rig *rig, const double *setpoint, const double *rate,
                        const double *acceleration)
{
    struct lyap_frame frame = rig_frame(rig);
    frame.setpoints = 1;
    frame.setpoint = setpoint;
    frame.setpoint_rate = rate;
    frame.setpoint_acceleration = acceleration;
    rig_exchange(rig, &frame);
}

START_TEST(each_channel_carries_the_rates_and_bad_ones_are_refused)
{
    struct rig rig = {0};
    const double motion[] = {0.25, 0.5, -2}, absurd[] = {2e12, NAN};
    start(&rig, NULL, _i == 2 ? "shm.name=bridge" : NULL, NULL);
    rig_connect(&rig, &(struct lyap_endpoint){.json = _i == 1, .shm = _i == 2 ? "bridge" : NULL});
    send_motion(&rig, motion, motion + 1, motion + 2);
    send_motion(&rig, motion, NULL, motion + 2);
    send_motion(&rig, motion + 1, absurd, NULL);
    send_motion(&rig, motion + 1, motion, absurd + 1);
    struct lyap_frame lone = rig_frame(&rig);
    lone.setpoints = 1;
    lone.setpoint_rate = motion;
    ck_assert(lyap_send_frame(rig.client, &lone));
    rig_steps(&rig, 1);
    end_and_replay(&rig, 4);
    ck_assert(is_at(0, 0, 0.25, 0.5, -2));
    ck_assert(!given[1].has_setpoint_rate && given[1].setpoint_acceleration[0] == -2);
    ck_assert(!given[4].has_setpoint && !given[4].has_setpoint_acceleration);
    ck_assert(number_at(lines_in(rig.log, "tick"), "4.setpoint.0") == 0.25);
    ck_assert(number_at(lines_in(rig.log, "stop"), "0.counters.refused") == 2);
    ck_assert(number_at(lines_in(rig.log, "stop"), "0.counters.malformed") == 1);
    ck_assert(!json_array_size(events_in(rig.log, "unknown_field")));
}
END_TEST

START_TEST(bare_numbers_carry_the_rates)
{
    struct rig rig = {0};
    double numbers[] = {-2, 0.25, 0, 0, 20, 0.5};
    start(&rig, NULL, "udp.bare=doubles",
          "udp.bare_frame=setpoint_acceleration setpoint y setpoint_rate");
    int socket = rig_socket(&rig);
    send(socket, numbers, sizeof numbers, 0);
    rig_receive(socket, numbers, sizeof numbers);
    end_and_replay(&rig, 0);
    ck_assert(is_at(0, 0, 0.25, 0.5, -2));
    ck_assert(strstr(rig_refusal(&rig, WITH("udp.bare=doubles", "udp.bare_frame=y setpoint_rate")),
                     "must include 'setpoint'"));
}
END_TEST

START_TEST(a_smooth_ramp_has_its_own_derivatives_and_arrives)
{
    struct rig rig = {0};
    start(&rig, NULL, NULL, NULL);
    send_motion(&rig, (double[]){-0.5}, NULL, NULL);
    AWAIT(value_at(rig_status(&rig), "last")); /* the context decides what is reachable */
    ck_assert(!ramp(&rig, "p=30", 1, 0) && !ramp(&rig, "p=1", -1, 0) && !ramp(&rig, "p=1", 1, 1));
    ck_assert(ramp(&rig, "p=1.5", 200 * PERIOD, 0));
    rig_steps(&rig, 210);
    end_and_replay(&rig, 210);
    ck_assert(is_at(1, 0, -0.5, 0, 0) && is_at(101, 0, 0.5, 2 * 15 / 8.0, 0));
    for (size_t tick = 2; tick < 200; tick++) {
        const struct lyap_input *before = &given[tick - 1], *after = &given[tick + 1];
        ck_assert_double_eq_tol((after->setpoint[0] - before->setpoint[0]) / (2 * PERIOD),
                                given[tick].setpoint_rate[0], 1e-3);
        ck_assert_double_eq_tol((after->setpoint_rate[0] - before->setpoint_rate[0]) / (2 * PERIOD),
                                given[tick].setpoint_acceleration[0], 1e-2);
    }
    ck_assert(is_at(201, 0, 1.5, 0, 0) && !given[203].has_setpoint);
    ck_assert(number_at(lines_in(rig.log, "tick"), "210.setpoint.0") == 1.5);
}
END_TEST

START_TEST(a_new_ramp_keeps_the_rate_but_never_overshoots)
{
    struct rig rig = {0};
    start(&rig, NULL, NULL, NULL);
    ck_assert(ramp(&rig, "p=3", 0, 2));
    rig_steps(&rig, 50);
    ck_assert(ramp(&rig, _i ? "p=0.6" : "p=2", 1, 0));
    rig_steps(&rig, 210);
    end_and_replay(&rig, 259);
    ck_assert(is_at(0, 0, 0, 2, 0) && is_at(49, 0, 0.49, 2, 0) &&
              is_at(50, 0, 0.5, _i ? 0.25 : 2, 0));
    for (size_t tick = 1; tick <= 250; tick++)
        ck_assert_double_ge(given[tick].setpoint[0], given[tick - 1].setpoint[0]);
    ck_assert(is_at(250, 0, _i ? 0.6 : 2, 0, 0));
}
END_TEST

START_TEST(a_ramp_outlasts_lost_and_refused_frames_but_not_a_setpoint)
{
    struct rig rig = {0};
    start(&rig, NULL, NULL, NULL);
    ck_assert(ramp(&rig, "p=-1", 0, 1));
    rig_steps(&rig, 2);
    rig.seq += 3;
    send_motion(&rig, (double[]){2e12}, NULL, NULL);
    rig_steps(&rig, 1);
    send_motion(&rig, (double[]){0.25}, NULL, NULL);
    rig_steps(&rig, 1);
    end_and_replay(&rig, 5);
    ck_assert(is_at(3, 0, -6 * PERIOD, -1, 0));
    ck_assert(given[4].setpoint[0] == 0.25 && !given[4].has_setpoint_rate &&
              !given[5].has_setpoint);
}
END_TEST

START_TEST(a_wrapped_ramp_goes_the_short_way)
{
    struct rig rig = {.y = {3, 0, 0}};
    start(&rig,
          "inputs: {u: {min: -5, max: 5}}\n"
          "states: {p: {wrap: 2*pi, setpoint: 3, rate: v}, v: {rate: u}, w: {rate: -w}}",
          NULL, NULL);
    ck_assert(ramp(&rig, "p=-3", 0, 1));
    rig_steps(&rig, 1);
    end_and_replay(&rig, 0);
    ck_assert(is_at(0, 0, 3 - 2 * M_PI, 1, 0));
}
END_TEST

static const char widest[] =
    "inputs: {u: {size: 32, min: -5, max: 5}}\n"
    "states: {x: {size: 32, setpoint: true, noise: 1e-3, rate: 'u[i] - x[i]'}}";

static void step_widest(struct rig *rig, double *x, struct lyap_frame frame)
{
    frame.seq = rig->seq++;
    frame.y = x;
    frame.outputs = frame.inputs = frame.setpoints = LYAP_MAX_INPUTS;
    frame.wants_tube = true;
    ck_assert(lyap_exchange(rig->client, &frame, &rig->reply, PATIENCE));
    ck_assert(rig->reply.inputs == LYAP_MAX_INPUTS && rig->reply.setpoints == LYAP_MAX_INPUTS);
    for (size_t i = 0; i < LYAP_MAX_INPUTS; i++)
        x[i] += PERIOD * (rig->reply.u[i] - x[i]);
}

START_TEST(the_most_inputs_go_through_each_channel)
{
    struct rig rig = {0};
    double x[LYAP_MAX_INPUTS] = {0}, wordy[LYAP_MAX_INPUTS], hostile[LYAP_MAX_INPUTS];
    for (size_t i = 0; i < LYAP_MAX_INPUTS; i++) {
        wordy[i] = -1e-100 / (3.0 + (double)i);
        hostile[i] = i % 2 ? 5 : -5;
    }
    start(&rig, widest, "policy.kind=external", _i == 2 ? "shm.name=bridge" : NULL);
    rig_connect(&rig, &(struct lyap_endpoint){.json = _i == 1, .shm = _i == 2 ? "bridge" : NULL});
    step_widest(&rig, x,
                (struct lyap_frame){.proposal = wordy,
                                    .applied = wordy,
                                    .setpoint = wordy,
                                    .setpoint_rate = wordy,
                                    .setpoint_acceleration = wordy});
    ck_assert(ramp(&rig, "x[31]=1", 0, 0.5));
    for (int tick = 1; tick <= 20; tick++) {
        step_widest(&rig, x, (struct lyap_frame){.proposal = hostile});
        if (tick == 10)
            ck_assert_pstr_eq(rig_order(&rig, "set", "x[0]=0.01"), NULL);
    }
    ck_assert(rig.reply.verdict == LYAP_PROJECTED && rig.reply.tube[31] > 0);
    end_and_replay(&rig, 20);
    ck_assert(given[0].setpoint_acceleration[31] == wordy[31]);
    ck_assert(is_at(20, 31, 19 * 0.5 * PERIOD, 0.5, 0) && is_at(20, 0, 0.01, 0, 0));
    ck_assert(number_at(lines_in(rig.log, "tick"), "20.u.31") == rig.reply.u[31]);
}
END_TEST

START_TEST(the_state_file_keeps_the_most_inputs)
{
    struct rig rig = {0};
    double x[LYAP_MAX_INPUTS] = {0};
    start(&rig, widest, "clock.mode=frame", NULL);
    char *path = lyap_format("%s/state.json", text_at(rig_status(&rig), "folder"));
    rig_connect(&rig, NULL);
    step_widest(&rig, x, (struct lyap_frame){0});
    rig_end(&rig);
    json_t *saved = keep(json_load_file(path, 0, NULL));
    ck_assert_uint_eq(json_array_size(value_at(saved, "gain_error.variance")), LYAP_MAX_INPUTS);
    free(path);
}
END_TEST

START_TEST(frames_too_long_for_shared_memory_are_refused_at_the_start)
{
    rig_files();
    scratch_file("plant.yaml", "inputs: {u: {size: 32, min: -5, max: 5}}\n"
                               "states: {x: {size: 32, setpoint: true, rate: 'u[i] - x[i]'}}\n"
                               "outputs: {y: {size: 923, value: 'x[i - 32*floor(i/32)]'}}");
    const char *said = rig_refusal(&(struct rig){0}, WITH("shm.name=bridge"));
    ck_assert_msg(strstr(said, "1083 values"), "%s", said);
}
END_TEST

SUITE(motion)
{
    tcase_add_loop_test(tests, each_channel_carries_the_rates_and_bad_ones_are_refused, 0, 3);
    tcase_add_test(tests, bare_numbers_carry_the_rates);
    tcase_add_test(tests, a_smooth_ramp_has_its_own_derivatives_and_arrives);
    tcase_add_loop_test(tests, a_new_ramp_keeps_the_rate_but_never_overshoots, 0, 2);
    tcase_add_test(tests, a_ramp_outlasts_lost_and_refused_frames_but_not_a_setpoint);
    tcase_add_test(tests, a_wrapped_ramp_goes_the_short_way);
    tcase_add_loop_test(tests, the_most_inputs_go_through_each_channel, 0, 3);
    tcase_add_test(tests, frames_too_long_for_shared_memory_are_refused_at_the_start);
    tcase_add_test(tests, the_state_file_keeps_the_most_inputs);
}
