/* What `certified` promises, and the estimator that lets an inexact machine keep it. */
#include "base/memory.h"
#include "loop/rig.h"

#include <math.h>
#include <stdlib.h>

#define SERVO                                                                                      \
    "{inputs: {u: {min: -10, max: 10}}, states: {x: {rate: v}, v: {rate: u - 0.5*v}}, "            \
    "outputs: {x: {noise: 0.001%s}}}"
#define NOISY "sensors: {noise: declared}"
#define BOUND 0.02

static struct rig open_servo(const char *sensor, const char *settings)
{
    char *text = lyap_format(SERVO, sensor);
    struct rig rig = rig_open_plant(text, settings);
    free(text);
    return rig;
}

static size_t tick_at(double seconds)
{
    return (size_t)(seconds * RIG_HZ);
}

static double mean_error(const struct rig *rig, double from)
{
    double sum = 0;
    for (size_t k = tick_at(from); k < rig->ticks; k++)
        sum += rig->tick[k].error;
    return sum / (double)(rig->ticks - tick_at(from));
}

/* The square root of the inner envelope, in bounds. */
static double inner_size(const struct rig *rig, size_t k)
{
    return rig->tick[k].record.tube[0] / BOUND - 0.4;
}

START_TEST(the_tube_decays_at_alpha_from_the_first_V_to_the_bound)
{
    struct rig rig = open_servo("", "certificate.alpha=1");
    rig_run(&rig, "{duration: 20, start: {x: 0.5}, " NOISY "}");
    double level = 1e-4, first = rig.tick[0].record.V / level;
    for (size_t k = 0; k < rig.ticks; k++) {
        double width = sqrt(0.36 + exp(-(double)k / RIG_HZ) * (first - 0.36)) + 0.4;
        ck_assert_double_eq_tol(rig.tick[k].record.tube[0], width * BOUND, 1e-9);
        ck_assert_double_eq_tol(rig.tick[k].record.envelope, width * width * level, 1e-9);
    }
    rig_close(&rig);
}

START_TEST(a_knock_leaves_the_tube_as_it_was_and_is_uncertified_until_back)
{
    struct rig rig = open_servo("", "");
    rig_run(&rig, "{duration: 12, events: [{at: 2, kick: {v: 1}}], " NOISY "}");
    size_t outside = 0, certified = 0;
    for (size_t k = tick_at(2); k < rig.ticks; k++) {
        ck_assert_double_le(rig.tick[k].record.tube[0], rig.tick[k - 1].record.tube[0]);
        outside += fabs(rig.tick[k].error) > rig.tick[k].record.tube[0];
        certified +=
            fabs(rig.tick[k].error) > rig.tick[k].record.tube[0] && rig.tick[k].record.certified;
    }
    ck_assert_uint_gt(outside, 50);
    ck_assert_uint_eq(certified, 0);
    ck_assert(rig.tick[rig.ticks - 1].record.certified);
    rig_close(&rig);
}

START_TEST(a_step_of_the_setpoint_widens_the_tube_by_its_own_size_at_most)
{
    struct rig rig = open_servo("", "");
    /* The second step comes while the machine is outside, and must not hide that. */
    rig_run(&rig, "{duration: 16, events: [{at: 1, setpoint: {x: 0.5}}, {at: 15, kick: {v: 2}}, "
                  "{at: 15.2, setpoint: {x: 0.501}}], " NOISY "}");
    ck_assert_double_gt(rig.tick[tick_at(1)].record.tube[0], 0.5);
    ck_assert(rig.tick[tick_at(1)].record.certified);
    ck_assert_double_lt(inner_size(&rig, tick_at(15.2) + 1), inner_size(&rig, tick_at(15)) + 0.1);
    ck_assert_int_eq(rig.tick[tick_at(15.2) + 1].record.reason, LYAP_REASON_GROWTH);
    rig_close(&rig);
}

START_TEST(a_greater_approach_leaves_a_sound_policy_alone)
{
    const char *scenario =
        "{duration: 10, start: {x: 0.3}, proposal: {u: -27*x - 2.6*v}, " NOISY "}";
    struct rig rig =
        open_servo("", "policy.kind=external certificate.alpha=1 certificate.approach=1");
    rig_run(&rig, "%s", scenario);
    ck_assert_double_gt(rig.score.altered, 10);
    rig_close(&rig);
    rig = open_servo("", "policy.kind=external certificate.alpha=1");
    rig_run(&rig, "%s", scenario);
    ck_assert_double_le(rig.score.altered, 2);
    rig_close(&rig);
}

START_TEST(a_declared_bias_takes_its_room_in_the_tube)
{
    struct rig rig = open_servo(", bias: 0.015", "policy.kind=external certificate.bound.x=0.02");
    rig_run(&rig, "{duration: 10, proposal: min, sensors: {noise: declared, bias: {x: 0.015}}}");
    ck_assert_double_gt(fabs(mean_error(&rig, 5)), BOUND);
    ck_assert_double_eq(rig.score.falsely, 0);
    ck_assert_int_eq(rig.tick[rig.ticks - 1].record.reason, LYAP_REASON_UNCERTAIN);
    rig_close(&rig);
}

/* The filter follows such noise, so its own variance is far too small. */
START_TEST(coloured_noise_is_not_taken_for_precision)
{
    struct rig rig = open_servo("", "policy.kind=external certificate.bound.x=0.003");
    rig_run(&rig,
            "{duration: 60, proposal: min, sensors: {noise: declared, correlation: {x: 0.1}}}");
    ck_assert_double_gt(rig.score.certified, 1);
    ck_assert_double_le(rig.score.falsely, 1);
    rig_close(&rig);
}

/*
 * Pins the estimator's tuning from both sides. A faster one fills the command with noise, and a
 * slower one takes longer to bring the machine back.
 */
START_TEST(a_sudden_load_is_cancelled_soon_and_quietly)
{
    struct rig rig = open_servo("", "");
    rig_run(&rig, "{duration: 30, gain: {u: 0.8}, events: [{at: 10, load: {u: 2}}], " NOISY "}");
    size_t last_outside = 0;
    double square = 0;
    for (size_t k = tick_at(10); k < rig.ticks; k++) {
        last_outside = rig.tick[k].record.certified ? last_outside : k;
        square += k >= tick_at(20) ? pow(rig.tick[k].record.u[0] + 2 / 0.8, 2) : 0;
    }
    ck_assert_double_eq_tol((double)last_outside / RIG_HZ - 10, 0.6, 0.15);
    ck_assert_double_eq_tol(sqrt(square / (double)tick_at(10)), 0.025, 0.008);
    ck_assert_double_lt(fabs(mean_error(&rig, 20)), 0.001);
    rig_close(&rig);
}

struct watched {
    const struct lyap_controller *controller;
    struct lyap_constants constants;
};

static void keep_constants(void *user, const struct lyap_sim_sample *sample,
                           const struct lyap_state *state)
{
    struct watched *watched = user;
    (void)sample;
    lyap_state_constants(watched->controller, state, &watched->constants);
}

START_TEST(a_gain_is_learnt_in_motion_and_does_not_drift_at_rest)
{
    struct rig rig = open_servo("", "");
    struct watched watched = {.controller = rig.setup.controller};
    struct lyap_scenario *scenario = lyap_scenario_parse(
        "rest", "{duration: 300, start: {x: 1}, gain: {u: 0.85}, load: {u: 1}, " NOISY "}",
        rig.setup.config, rig.setup.plant, &(struct lyap_error){""});
    lyap_episode_run(&(struct lyap_episode){scenario, rig.setup.controller, .watch = keep_constants,
                                            .user = &watched});
    ck_assert_double_eq_tol(watched.constants.gain[0], -0.15, 0.04);
    ck_assert_double_eq_tol(watched.constants.load[0], 1, 0.1);
    lyap_scenario_free(scenario);
    rig_close(&rig);
}

START_TEST(a_force_where_no_input_acts_leaves_no_offset)
{
    struct rig rig = rig_open_plant("{inputs: {u: {min: -10, max: 10}}, states: {w: {setpoint: 1, "
                                    "rate: 4*i - w}, i: {rate: 20*(u - i)}}}",
                                    _i ? "estimator.exact=true" : "");
    rig_run(&rig, "{duration: 10, disturbance: {w: -1}, " NOISY "}");
    if (_i)
        ck_assert(!rig.tick[rig.ticks - 1].record.certified);
    else
        ck_assert(rig.tick[rig.ticks - 1].record.certified && fabs(mean_error(&rig, 5)) < 0.001);
    rig_close(&rig);
}

START_TEST(a_wrong_model_takes_no_control_from_a_policy_that_keeps_the_promise)
{
    struct rig rig = open_servo("", "policy.kind=external");
    rig_run(&rig, "{duration: 40, load: {u: 'min(0.25*t, 8.5)'}, integrals: {area: x}, proposal: "
                  "{u: -300*x - 1000*area - 30*v}, " NOISY "}");
    ck_assert_int_eq(rig.tick[rig.ticks - 1].record.reason, LYAP_REASON_MODEL);
    ck_assert_uint_eq(rig_count(&rig, LYAP_FALLBACK) + rig_count(&rig, LYAP_SAFE), 0);
    ck_assert_double_lt(fabs(rig.score.last_error), BOUND);
    rig_close(&rig);
}

START_TEST(a_machine_that_is_outside_and_far_from_its_model_is_stopped)
{
    struct rig rig =
        rig_open_plant("{inputs: {u: {min: -1, max: 1}}, states: {x: {rate: 5*(u - x)}}}", "");
    rig_run(&rig, "{duration: 10, load: {u: 0.95}, " NOISY "}");
    ck_assert_int_eq(rig.score.latch, LYAP_REASON_MODEL);
    rig_close(&rig);
}

START_TEST(a_sudden_load_of_a_quarter_of_the_range_stops_nothing)
{
    struct rig rig = open_servo("", "");
    rig_run(&rig, "{duration: 20, gain: {u: %g}, events: [{at: 5, load: {u: 5}}], " NOISY "}",
            _i ? 1.2 : 0.8);
    ck_assert(rig.tick[rig.ticks - 1].record.certified);
    ck_assert_double_lt(fabs(mean_error(&rig, 15)), 0.001);
    rig_close(&rig);
}

START_TEST(a_bias_counts_for_more_where_its_sensor_is_flatter)
{
    struct rig rig = rig_open_plant("{inputs: {u: {min: -9, max: 9}}, states: {x: {rate: u - x}}, "
                                    "outputs: {y: {value: exp(-x), noise: 1e-4, bias: 0.004}}}",
                                    "");
    rig_run(&rig, "{duration: 10, sensors: {noise: declared, bias: {y: 0.004}}, events: [{at: 2, "
                  "setpoint: {x: 2}}]}");
    ck_assert(rig.tick[tick_at(1.9)].record.certified);
    ck_assert_double_gt(fabs(mean_error(&rig, 8)), BOUND);
    ck_assert_double_le(rig.score.falsely, 1);
    rig_close(&rig);
}

START_TEST(a_load_that_wear_cannot_explain_leaves_no_offset)
{
    struct rig rig = rig_open_plant(
        "{inputs: {u: {min: 0, max: 4}}, states: {x: {setpoint: 1, rate: (1 - 0.5*W)*u - x}}, "
        "context: {W: {range: [0, 1], initial: 0, spread: 0.05, rate: 1e-7*u}}, outputs: [x]}",
        "");
    rig_run(&rig, "{duration: 40, start: {W: 0}, events: [{at: 10, load: {u: 0.4}}], " NOISY "}");
    ck_assert(rig.tick[rig.ticks - 1].record.certified);
    ck_assert_double_lt(fabs(mean_error(&rig, 30)), 0.001);
    rig_close(&rig);
}

START_TEST(the_default_design_allows_for_a_slow_sensor)
{
    struct rig rig = rig_open_plant(
        "{inputs: {u: {min: -5, max: 5}}, states: {x: {rate: u - x}}, outputs: {x: {period: 0.5}}}",
        "");
    rig_run(&rig, "{duration: 60, start: {x: 0.5}, gain: {u: 0.8}, load: {u: 0.3}, " NOISY "}");
    ck_assert_double_ge(rig.score.settled, 99);
    ck_assert_double_le(rig.score.falsely, 1);
    rig_close(&rig);
}

SUITE(promise)
{
    tcase_add_loop_test(tests, a_sudden_load_of_a_quarter_of_the_range_stops_nothing, 0, 2);
    tcase_add_test(tests, a_bias_counts_for_more_where_its_sensor_is_flatter);
    tcase_add_test(tests, a_load_that_wear_cannot_explain_leaves_no_offset);
    tcase_add_test(tests, the_default_design_allows_for_a_slow_sensor);
    tcase_add_test(tests, the_tube_decays_at_alpha_from_the_first_V_to_the_bound);
    tcase_add_test(tests, a_knock_leaves_the_tube_as_it_was_and_is_uncertified_until_back);
    tcase_add_test(tests, a_step_of_the_setpoint_widens_the_tube_by_its_own_size_at_most);
    tcase_add_test(tests, a_greater_approach_leaves_a_sound_policy_alone);
    tcase_add_test(tests, a_declared_bias_takes_its_room_in_the_tube);
    tcase_add_test(tests, coloured_noise_is_not_taken_for_precision);
    tcase_add_test(tests, a_sudden_load_is_cancelled_soon_and_quietly);
    tcase_add_test(tests, a_gain_is_learnt_in_motion_and_does_not_drift_at_rest);
    tcase_add_loop_test(tests, a_force_where_no_input_acts_leaves_no_offset, 0, 2);
    tcase_add_test(tests, a_wrong_model_takes_no_control_from_a_policy_that_keeps_the_promise);
    tcase_add_test(tests, a_machine_that_is_outside_and_far_from_its_model_is_stopped);
}
