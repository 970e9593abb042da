/* Setpoints that move, that wrap, or that are far from the design's. */
#include "loop/rig.h"

#include "base/memory.h"
#include "controller/snapshot.h"

#include <math.h>
#include <stdlib.h>

#define MASS "inputs: {u: {min: -10, max: 10}}\nstates: {x: {rate: v}, v: {rate: u - v}}\n"
#define NOISY "sensors: {noise: declared}"

static size_t tick_at(double seconds)
{
    return (size_t)(seconds * RIG_HZ);
}

static double worst_error(const struct rig *rig, double from)
{
    double worst = 0;
    for (size_t k = tick_at(from); k < rig->ticks; k++)
        worst = fmax(worst, fabs(rig->tick[k].error));
    return worst;
}

static double widest_tube(const struct rig *rig, double from)
{
    double widest = 0;
    for (size_t k = tick_at(from); k < rig->ticks; k++)
        widest = fmax(widest, rig->tick[k].record.tube[0]);
    return widest / lyap_controller_bound(rig->setup.controller, 0);
}

static void expect_promise(const struct rig *rig, double least_certified)
{
    ck_assert_int_eq(rig->score.latch, LYAP_REASON_NONE);
    ck_assert_double_ge(rig->score.certified, least_certified);
    ck_assert_double_le(rig->score.falsely, 1);
}

static void drop_rates(uint64_t tick, struct lyap_input *input)
{
    (void)tick;
    input->has_setpoint_rate = input->has_setpoint_acceleration = false;
}

static void send_seldom(uint64_t tick, struct lyap_input *input)
{
    input->has_setpoint = tick % 10 == 0;
}

/* At uneven times, and repeated in between. */
static void send_a_staircase(uint64_t tick, struct lyap_input *input)
{
    static double held;
    drop_rates(tick, input);
    held = tick % 9 == 0 || tick % 9 == 4 ? input->setpoint[0] : held;
    input->setpoint[0] = held;
}

static void round_off(uint64_t tick, struct lyap_input *input)
{
    drop_rates(tick, input);
    input->setpoint[0] = round(input->setpoint[0] * 1000) / 1000;
}

static const struct {
    void (*edit)(uint64_t tick, struct lyap_input *input);
    double within;
} streams[] = {{NULL, 1e-5},
               {drop_rates, 1e-5},
               {send_seldom, 1e-5},
               {send_a_staircase, 1e-5},
               {round_off, 1e-3}};

START_TEST(a_ramp_leaves_no_steady_error)
{
    struct rig rig = rig_open_plant(MASS, "");
    rig.edit = streams[_i].edit;
    rig_run(&rig, "{duration: 12, gain: {u: 0.85}, load: {u: 0.5}, "
                  "events: [{at: 1, setpoint: {x: 0.737*(t - 1)}}]}");
    ck_assert_double_lt(worst_error(&rig, 10), streams[_i].within);
    expect_promise(&rig, 99);
    rig_close(&rig);
}

START_TEST(a_ramp_that_stops_is_not_overrun)
{
    struct rig rig = rig_open_plant(MASS, "");
    rig.edit = streams[_i].edit;
    rig_run(&rig, "{duration: 10, setpoint: {x: \"0.2*min(t, 3)\"}}");
    for (size_t k = 0; k < rig.ticks; k++)
        ck_assert_double_lt(rig.tick[k].x[0], 0.63);
    ck_assert_double_lt(worst_error(&rig, 8), 1e-5);
    expect_promise(&rig, 99);
    rig_close(&rig);
}

/* With rates of zero in the frames, nothing is estimated. */
START_TEST(steps_are_not_taken_for_a_ramp)
{
    static const char scenario[] =
        "{duration: 3, events: [{at: 0.5, setpoint: {x: 0.3}}, {at: 0.505, setpoint: {x: 0.6}}, "
        "{at: 1, setpoint: {x: 0.7}}, {at: 1.5, setpoint: {x: 0.8}}, "
        "{at: 2, setpoint: {x: 0.1*sign(sin(90*t))}}]}";
    struct rig given = rig_open_plant(MASS, ""), bare = rig_open_plant(MASS, "");
    bare.edit = drop_rates;
    rig_run(&given, "%s", scenario);
    rig_run(&bare, "%s", scenario);
    for (size_t k = 0; k < given.ticks; k++)
        ck_assert_double_eq(bare.tick[k].record.u[0], given.tick[k].record.u[0]);
    rig_close(&given);
    rig_close(&bare);
}

static void send_rates_in_millimetres(uint64_t tick, struct lyap_input *input)
{
    (void)tick;
    input->setpoint_rate[0] *= 1000;
    input->setpoint_acceleration[0] *= 1000;
}

START_TEST(rates_that_contradict_the_values_are_ignored)
{
    struct rig rig = rig_open_plant(MASS, "");
    rig.edit = send_rates_in_millimetres;
    rig_run(&rig, "{duration: 6, setpoint: {x: 0.2*sin(t)}}");
    ck_assert_double_lt(worst_error(&rig, 0), 0.15);
    expect_promise(&rig, 95);
    rig_close(&rig);
}

static const char *const hostile[] = {"max", "flip", "worst"};

START_TEST(a_hostile_policy_follows_the_path)
{
    struct rig rig = rig_open_plant(MASS, "policy.kind=external");
    rig_run(&rig,
            "{duration: 12, start: {v: 1}, gain: {u: 1.2}, setpoint: {x: sin(2*t)/2}, "
            "setpoint_rates: %s, proposal: %s, " NOISY "}",
            _i % 2 ? "true" : "false", hostile[_i / 2]);
    expect_promise(&rig, 98);
    ck_assert_double_lt(widest_tube(&rig, 8), 1.25);
    rig_close(&rig);
}

/* The promise is kept by a wider tube, and the machine is not stopped for it. */
START_TEST(a_path_beyond_the_inputs_widens_the_tube)
{
    struct rig rig = rig_open_plant(MASS, "");
    rig_run(&rig, "{duration: 6, setpoint: {x: sin(6*t)/2}, " NOISY "}");
    expect_promise(&rig, 50);
    ck_assert_double_gt(widest_tube(&rig, 3), 5);
    rig_close(&rig);
}

/* The first is slower than the cart-pole's unstable zero, and the second is faster. */
START_TEST(a_non_minimum_phase_plant_follows_what_it_can)
{
    struct rig rig = rig_open(source_path("conf/cart-pole.yaml"), "");
    rig_run(&rig, "{duration: 10, setpoint: {x: 0.3*(1 - cos(t))}, " NOISY "}");
    expect_promise(&rig, 99);
    ck_assert_double_lt(worst_error(&rig, 6), 0.005);
    rig_run(&rig, "{duration: 6, setpoint: {x: 0.02*sin(12*t)}, " NOISY "}");
    expect_promise(&rig, 95);
    ck_assert_double_lt(worst_error(&rig, 0), 0.1);
    rig_close(&rig);
}

START_TEST(a_ramp_ends_where_nothing_holds_it)
{
    struct rig rig = rig_open(source_path("conf/torque-pendulum.yaml"), "");
    rig_run(&rig, "{duration: 10, setpoint: {theta: 0.1*t}}");
    double edge = asin(0.4 / (0.15 * 9.81 * 0.5));
    ck_assert_int_eq(rig.tick[rig.ticks - 1].record.reason, LYAP_REASON_SETPOINT);
    ck_assert_double_lt(rig.tick[rig.ticks - 1].x[0], edge);
    ck_assert_double_gt(rig.tick[rig.ticks - 1].x[0], 0.8 * edge);
    rig_close(&rig);
}

static const struct {
    const char *keys, *spring;
    bool is_short;
} turrets[] = {{"", "0", true},
               {"", "sin(theta)", true},
               {", range: [-7, 7]", "0", false},
               {"", "0.1*theta", false}};

START_TEST(only_an_endless_angle_goes_the_short_way)
{
    struct lyap_pool *pool = NULL;
    struct rig rig = rig_open_plant(
        lyap_pool_adopt(&pool, lyap_format("inputs: {u: {min: -10, max: 10}}\nstates:\n"
                                           "  theta: {rate: omega, wrap: 2*pi%s}\n"
                                           "  omega: {rate: u - %s}\n",
                                           turrets[_i].keys, turrets[_i].spring)),
        "");
    rig_run(&rig, "{duration: 10, start: {theta: 3}, setpoint: {theta: 3}, "
                  "events: [{at: 1, setpoint: {theta: -3}}]}");
    ck_assert_double_eq_tol(rig.tick[rig.ticks - 1].x[0], turrets[_i].is_short ? 2 * M_PI - 3 : -3,
                            1e-3);
    expect_promise(&rig, 90);
    lyap_pool_free(pool);
    rig_close(&rig);
}

START_TEST(a_wrapped_ramp_has_no_seam)
{
    struct rig rig = rig_open(source_path("conf/turret.yaml"), "");
    rig_run(&rig, "{duration: 10, setpoint: {theta: \"atan2(sin(2*t), cos(2*t))\"}, "
                  "setpoint_rates: false, " NOISY "}");
    ck_assert_double_eq_tol(rig.tick[rig.ticks - 1].x[0], 20, 0.02);
    ck_assert_double_lt(widest_tube(&rig, 5), 1.25);
    expect_promise(&rig, 99);
    rig_close(&rig);
}

static const char *const flights[] = {
    "events: [{at: 0.5, setpoint: {psi: 3}}, {at: 4, setpoint: {psi: 3, x: 0.5}}]",
    "events: [{at: 0.5, setpoint: {psi: -3, x: 0.5}}]",
    "start: {psi: 3}, setpoint: {psi: 3, x: 0.5}",
    "start: {psi: 3}, setpoint: {x: 0.5}",
    "start: {psi: 3}, setpoint: {psi: 3}, events: [{at: 0.5, setpoint: {psi: -3, x: 0.5}}]",
    "disturbance: {vx: 0.3 - 0.2*vx, vy: -0.2*vy}, setpoint: {psi: 0.5*t, x: 0.5*t}",
    "setpoint: {psi: 1.5*t, x: 0.5*cos(t), y: 0.5*sin(t)}",
};

START_TEST(the_quadrotor_flies_at_every_yaw)
{
    struct rig rig = rig_open(source_path("conf/quadrotor.yaml"), "");
    rig_run(&rig, "{duration: 9, parameters: {m: 1.1, Jx: 0.009}, %s, " NOISY "}", flights[_i]);
    expect_promise(&rig, 95);
    ck_assert_double_lt(worst_error(&rig, 8), 0.01);
    ck_assert_double_lt(worst_error(&rig, 0), 0.6);
    rig_close(&rig);
}

/* The input has no hold at a right angle, and acts the other way beyond it. */
#define CRANK "inputs: {u: {min: -10, max: 10}}\nstates: {x: {rate: v}, v: {rate: u*cos(x) - v}}\n"

START_TEST(a_setpoint_with_no_valid_gain_is_refused)
{
    struct rig rig = rig_open_plant(CRANK, "");
    rig_run(&rig, "{duration: 8, events: [{at: 1, setpoint: {x: 1.5707}}, "
                  "{at: 2, setpoint: {x: 1.2}}]}");
    ck_assert_uint_eq(rig_first_alarm(&rig, LYAP_REASON_SETPOINT, 0), tick_at(1));
    ck_assert_double_eq_tol(rig.tick[tick_at(2)].x[0], 0, 1e-6);
    ck_assert(rig.tick[rig.ticks - 1].record.certified);
    ck_assert_double_lt(worst_error(&rig, 7), 1e-3);
    rig_close(&rig);
}

/* As a trained model, or one of the last release. */
START_TEST(a_fixed_certificate_refuses_where_it_fails)
{
    struct rig designed = rig_open(source_path("conf/quadrotor.yaml"), "");
    struct lyap_weights *weights = lyap_weights_copy(lyap_model_weights(designed.setup.model));
    const char *path = scratch_file("fixed.safetensors", NULL);
    struct lyap_error error;
    char setting[512];
    lyap_weights_remove(weights, "regulator.");
    ck_assert(!lyap_weights_save(weights, path, &error));
    snprintf(setting, sizeof setting, "model=%s", path);
    struct rig rig = rig_open(source_path("conf/quadrotor.yaml"), setting);
    rig_run(&rig, "{duration: 5, events: [{at: 0.2, setpoint: {x: 0.3, psi: 0.1}}, "
                  "{at: 3, setpoint: {x: 0.8, psi: 3}}]}");
    ck_assert_uint_eq(rig_first_alarm(&rig, LYAP_REASON_SETPOINT, 0), tick_at(3));
    ck_assert_double_eq_tol(rig.tick[rig.ticks - 1].x[0], 0.3, 0.01);
    lyap_weights_free(weights);
    rig_close(&rig);
    rig_close(&designed);
}

START_TEST(a_revised_snapshot_is_the_one_that_a_build_gives)
{
    struct rig rig = rig_open_plant("parameters: {g: {value: 5, tolerance: 2}}\n"
                                    "inputs: {u: {min: -10, max: 10}}\n"
                                    "states: {x: {rate: v}, v: {rate: u + g*sin(x)}}\n",
                                    "");
    const struct lyap_controller *controller = rig.setup.controller;
    struct lyap_snapshot *revised = lyap_snapshot_new(controller),
                         *built = lyap_snapshot_new(controller);
    struct lyap_outlook outlook = {
        .epoch = 1, .context = {5}, .setpoint = {0.5}, .gain_setpoint = {0.5}};
    lyap_snapshot_build(controller, &outlook, built);
    outlook.context[0] = 6;
    outlook.tick = 7;
    lyap_snapshot_revise(controller, &outlook, built, revised);
    lyap_snapshot_build(controller, &outlook, built);
    ck_assert(revised->redesigned && revised->is_led && revised->is_valid);
    ck_assert_uint_eq(revised->id, 7);
    ck_assert_mem_eq(lyap_snapshot_schedule(controller, revised),
                     lyap_snapshot_schedule(controller, built),
                     lyap_model_schedule_size(controller->model) * sizeof(double));
    const double *point = lyap_snapshot_reference(controller, revised)->point;
    ck_assert_double_eq_tol(LYAP_INPUTS(controller->plant, point)[0], -6 * sin(0.5), 1e-9);
    free(revised), free(built);
    rig_close(&rig);
}

SUITE(tracking)
{
    tcase_add_loop_test(tests, a_ramp_leaves_no_steady_error, 0, LYAP_COUNT(streams));
    tcase_add_loop_test(tests, a_ramp_that_stops_is_not_overrun, 0, LYAP_COUNT(streams));
    tcase_add_test(tests, steps_are_not_taken_for_a_ramp);
    tcase_add_loop_test(tests, a_hostile_policy_follows_the_path, 0, 2 * LYAP_COUNT(hostile));
    tcase_add_test(tests, rates_that_contradict_the_values_are_ignored);
    tcase_add_test(tests, a_path_beyond_the_inputs_widens_the_tube);
    tcase_add_test(tests, a_non_minimum_phase_plant_follows_what_it_can);
    tcase_add_test(tests, a_ramp_ends_where_nothing_holds_it);
    tcase_add_loop_test(tests, only_an_endless_angle_goes_the_short_way, 0, LYAP_COUNT(turrets));
    tcase_add_test(tests, a_wrapped_ramp_has_no_seam);
    tcase_add_loop_test(tests, the_quadrotor_flies_at_every_yaw, 0, LYAP_COUNT(flights));
    tcase_add_test(tests, a_setpoint_with_no_valid_gain_is_refused);
    tcase_add_test(tests, a_revised_snapshot_is_the_one_that_a_build_gives);
    tcase_add_test(tests, a_fixed_certificate_refuses_where_it_fails);
}
