/* Dead time, and sensors that are later than others, on machines that differ from their models. */
#include "loop/rig.h"

#include "base/memory.h"
#include "base/random.h"
#include "controller/tick.h"
#include "estimator/covariance.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define OVEN                                                                                       \
    "inputs: {u: {min: 0, max: 100}}\n"                                                            \
    "states: {T: {rate: (20 + 1.5*u - T)/120, scale: 50, setpoint: 80, noise: 0.1}}"
#define BLENDER                                                                                    \
    "inputs: {q: {min: -1, max: 1}}\n"                                                             \
    "states: {c: {rate: (4*q - c)/35, scale: 2, setpoint: 1.5, noise: 0.01}}"
#define CART                                                                                       \
    "inputs: {u: {min: -10, max: 10}}\n"                                                           \
    "states: {x: {rate: v}, v: {rate: u - 0.5*v}}\n"
#define CAMERA CART "outputs: {x: {noise: 0.002, delay: 0.1}, v: {noise: 0.005}}"

static const struct {
    const char *plant, *settings, *start;
    double scale, sigma;
} late[] = {
    {OVEN, "clock.fast_hz=0.1 sensors.delay=20", "duration: 6000, start: {T: 20}", 50, 0.1},
    {BLENDER, "clock.fast_hz=0.1 sensors.delay=20", "duration: 6000, start: {c: 0}", 2, 0.01},
    {OVEN, "clock.fast_hz=15 sensors.delay=20", "duration: 1000, start: {T: 70}", 50, 0.1},
    {CAMERA, "", "duration: 20, start: {x: 0.5}, load: {u: 0.5}", 1, 0.002},
    {CART "outputs: {x: {noise: 0.002, delay: 0.0833, period: 0.03}, "
          "wheel: {value: 10*v, noise: 0.05, delay: 0.001}}",
     "sensors.delay=0.007", "duration: 20, start: {x: 0.5}, link: {loss: 0.02}", 1, 0.002},
};

START_TEST(late_sensors_meet_the_targets_with_a_fifth_of_gain_error)
{
    struct rig rig = rig_open_plant(late[_i / 2].plant, late[_i / 2].settings);
    const struct lyap_plant *plant = rig.setup.plant;
    rig_run(&rig, "{%s, gain: {%s: %g}, sensors: {noise: declared}}", late[_i / 2].start,
            LYAP_INPUTS(plant, plant->variable)->name, _i % 2 ? 0.8 : 1.2);
    rig_expect_targets(&rig, late[_i / 2].scale, late[_i / 2].sigma);
    rig_close(&rig);
}
END_TEST

static double worst_estimate(const struct rig *rig, size_t state, size_t from, size_t to)
{
    double worst = 0;
    for (size_t k = from; k < to; k++)
        worst = fmax(worst, fabs(rig->tick[k].estimate[state] - rig->tick[k].x[state]));
    return worst;
}

START_TEST(a_prompt_sensor_shows_a_knock_before_the_late_one_does)
{
    struct rig rig = rig_open_plant(CAMERA, "");
    rig_run(&rig, "{duration: 3, sensors: {noise: declared}, events: [{at: 2, kick: {v: 0.5}}]}");
    ck_assert_double_gt(rig.tick[400].x[1], 0.45);
    ck_assert_double_lt(worst_estimate(&rig, 1, 405, 420), 0.05);
    ck_assert_double_lt(worst_estimate(&rig, 0, 405, 420), 0.015);
    ck_assert(!rig.score.latch);
    rig_close(&rig);
}
END_TEST

static void spike(uint64_t tick, struct lyap_input *input)
{
    if (tick == 400)
        ((double *)input->y)[1] = 3;
}

START_TEST(a_spike_that_waits_its_turn_moves_nothing)
{
    struct rig rig = rig_open_plant(CAMERA, "");
    rig.edit = spike;
    rig_run(&rig, "{duration: 3, sensors: {noise: declared}}");
    ck_assert_double_lt(worst_estimate(&rig, 1, 300, 600), 0.02);
    ck_assert_uint_eq(rig.tick[420].record.dropped, 1);
    rig_close(&rig);
}
END_TEST

START_TEST(the_estimate_needs_the_delay_to_be_declared)
{
    scratch_file("truth.yaml", CAMERA);
    struct rig rig =
        rig_open_plant(_i ? CAMERA : CART "outputs: {x: {noise: 0.002}, v: {noise: 0.005}}", "");
    rig_run(&rig, "{plant: %s, duration: 1, start: {x: 1}, sensors: {noise: declared}}",
            scratch_file("truth.yaml", NULL));
    double worst = worst_estimate(&rig, 0, 60, rig.ticks);
    ck_assert_msg(_i ? worst < 0.005 : worst > 0.02, "%g", worst);
    rig_close(&rig);
}
END_TEST

/* As in timer mode: each tick takes the newest frame, with its age. The drive is a tenth too
 * strong. */
START_TEST(frames_off_the_tick_are_taken_at_their_own_times)
{
    struct rig rig = rig_open_plant(CART, "");
    struct lyap_state *state = lyap_state_new(rig.setup.controller);
    struct lyap_random random = lyap_random_seed(1, 0);
    struct lyap_record record = {0};
    double x = 3, v = 0, due = 0, y[2], worst = 0;
    struct lyap_input input = {0};
    for (int k = 0; k < 40000; k++) { /* steps of 50 us */
        if (k >= due) {
            y[0] = x, y[1] = v;
            input = (struct lyap_input){.y = y, .age_ns = (100 - k % 100) % 100 * INT64_C(50000)};
            due += _i ? lyap_random_uniform(&random, 60, 140) : 125;
        }
        if (k % 100 == 0) {
            lyap_step(rig.setup.controller, NULL, state, &input, &record);
            ck_assert(record.certified && !record.dropped);
            worst = fmax(worst, fabs(lyap_state_estimate(rig.setup.controller, state)[0] - x));
            input.y = NULL;
        }
        x += 5e-5 * v;
        v += 5e-5 * (1.1 * record.u[0] - 0.5 * v);
    }
    ck_assert_msg(x < 1 && worst < 3e-4, "%g, %g", x, worst);
    free(state);
    rig_close(&rig);
}
END_TEST

START_TEST(a_leap_of_the_covariance_equals_its_steps)
{
    struct rig rig = rig_open_plant(CART, "sensors.delay=0.5");
    const struct lyap_controller *controller = rig.setup.controller;
    struct lyap_state *state = lyap_state_new(controller);
    struct lyap_record record;
    struct lyap_tick_parts tick;
    for (int k = 0; k < 3; k++)
        lyap_step(controller, NULL, state, &(struct lyap_input){.y = (double[]){0.1, 0}}, &record);
    lyap_tick_bind(&tick, controller, state);
    struct lyap_estimator *estimator = &tick.estimator;
    size_t size = estimator->kalman->full_size;
    double *stepped = estimator->filtered.covariance, *leapt = estimator->predicted.covariance;
    estimator->source_count = 1;
    memcpy(leapt, stepped, size * size * sizeof *leapt);
    lyap_covariance_leap(estimator, leapt, 77);
    for (int k = 0; k < 77; k++)
        lyap_covariance_predict(estimator, stepped);
    for (size_t k = 0; k < size * size; k++)
        ck_assert(fabs(leapt[k] - stepped[k]) <=
                  1e-10 * sqrt(stepped[k / size * (size + 1)] * stepped[k % size * (size + 1)]));
    free(state);
    rig_close(&rig);
}
END_TEST

START_TEST(a_delay_past_the_limit_is_refused)
{
    struct lyap_setup setup;
    struct lyap_error error;
    scratch_file("plant.yaml",
                 _i ? "inputs: {u: {min: -1, max: 1}}\nstates: {x: {rate: u - x/50, delay: 21}}"
                    : OVEN);
    const char *path = scratch_file("c.yaml", _i ? "plant: plant.yaml"
                                                 : "plant: plant.yaml\nsensors: {delay: 21}");
    ck_assert(lyap_setup_open(&setup, path, NULL, 0, &error));
    ck_assert_msg(strstr(error.text, "more than 4096 ticks") &&
                      strstr(error.text, _i ? "plant.yaml:2" : "c.yaml:2"),
                  "%s", error.text);
}
END_TEST

SUITE(delays)
{
    tcase_add_loop_test(tests, late_sensors_meet_the_targets_with_a_fifth_of_gain_error, 0,
                        2 * LYAP_COUNT(late));
    tcase_add_test(tests, a_prompt_sensor_shows_a_knock_before_the_late_one_does);
    tcase_add_test(tests, a_spike_that_waits_its_turn_moves_nothing);
    tcase_add_loop_test(tests, the_estimate_needs_the_delay_to_be_declared, 0, 2);
    tcase_add_loop_test(tests, frames_off_the_tick_are_taken_at_their_own_times, 0, 2);
    tcase_add_test(tests, a_leap_of_the_covariance_equals_its_steps);
    tcase_add_loop_test(tests, a_delay_past_the_limit_is_refused, 0, 2);
}
