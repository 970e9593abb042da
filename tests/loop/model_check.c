/* When the model no longer describes the machine, `certified` goes false. */
#include "base/memory.h"
#include "loop/rig.h"

#include <math.h>

#define HALF_SECOND (RIG_HZ / 2)

static const char *const scenarios[] = {RIG_A, RIG_B, RIG_C};

static const struct {
    const char *text;
    size_t from; /* tick */
    bool of_sensor;
} faults[] = {
    {"parameters: {J: 1.2}", 0, false},
    {"parameters: {J: 0.4}", 0, false},
    {"gain: {u: -1}", 0, false},
    {"events: [{at: 0.1, gain: {u: 0.5}}]", 20, false},
    {"events: [{at: 0.1, stuck: [theta]}]", 20, true},
    {"events: [{at: 0.1, stuck: [omega]}]", 20, true},
};

START_TEST(a_fault_raises_the_alarm_within_half_a_second)
{
    size_t fault = (size_t)_i / LYAP_COUNT(scenarios), excited = faults[fault].from;
    struct rig rig = rig_open_actuator("");
    rig_run(&rig, "{duration: 1.5, %s, %s}", faults[fault].text,
            scenarios[(size_t)_i % LYAP_COUNT(scenarios)]);
    while (excited < rig.ticks &&
           (faults[fault].of_sensor ? fabs(rig.tick[excited].x[1]) < 0.5
                                    : fabs(rig.tick[excited].record.u[0]) < 2))
        excited++;
    size_t alarm = rig_first_alarm(&rig, LYAP_REASON_MODEL, 0);
    if (faults[fault].of_sensor && rig_first_alarm(&rig, LYAP_REASON_SENSOR, 0) < alarm)
        alarm = rig_first_alarm(&rig, LYAP_REASON_SENSOR, 0);
    ck_assert_uint_ge(alarm, faults[fault].from);
    ck_assert_uint_lt(alarm, rig.ticks);
    ck_assert_uint_le(alarm, excited + HALF_SECOND);
    ck_assert(!rig.tick[alarm].record.certified);
    rig_close(&rig);
}

/* The least excitation that counts: a command with an RMS of 2, from rest, in noise. */
START_TEST(a_fault_shows_under_a_gentle_command)
{
    struct rig rig = rig_open_actuator("policy.kind=external certificate.bound.theta=3");
    rig_run(&rig,
            "{duration: 3, start: {T: 55, W: 0.25}, %s, proposal: {u: 0}, events: [{at: 2, "
            "proposal: {u: 2}, %s}]}",
            RIG_NOISY,
            _i == 0   ? "parameters: {J: 1.2}"
            : _i == 1 ? "gain: {u: 0.5}"
                      : "gain: {u: -1}");
    size_t alarm = rig_first_alarm(&rig, LYAP_REASON_MODEL, 0);
    ck_assert_uint_gt(alarm, 2UL * RIG_HZ);
    ck_assert_uint_le(alarm, 2UL * RIG_HZ + HALF_SECOND);
    rig_close(&rig);
}

START_TEST(a_reversed_actuator_is_stopped)
{
    struct rig rig = rig_open_actuator("");
    rig_run(&rig, "{duration: 3, gain: {u: -1}, %s}", RIG_B);
    ck_assert_int_eq(rig.score.latch, LYAP_REASON_GROWTH);
    ck_assert_int_eq(rig.tick[rig.ticks - 1].record.verdict, LYAP_SAFE);
    rig_close(&rig);
}

START_TEST(a_slow_runaway_is_stopped)
{
    struct rig rig =
        rig_open_plant("{inputs: {u: {min: -1, max: 1}}, states: {x: {rate: 0.1*(x + u)}}}",
                       "certificate.alpha=0.05");
    rig_run(&rig, "{duration: 20, start: {x: 2}}");
    ck_assert_int_eq(rig.score.latch, LYAP_REASON_GROWTH);
    rig_close(&rig);
}

START_TEST(a_creeping_load_is_followed_up_to_its_bound)
{
    struct rig rig = rig_open_plant(
        "{inputs: {u: {min: -20, max: 20}}, states: {a: {rate: w}, w: {rate: 9.8*sin(a) + u}}}",
        "");
    rig_run(&rig, "{duration: 125, load: {u: 0.13*t}}");
    /* A quarter of the range is 10, and a weak gain would need 12.5 to cancel that. */
    size_t alarm = rig_first_alarm(&rig, LYAP_REASON_MODEL, 0);
    ck_assert_double_eq_tol(0.13 * (double)alarm / RIG_HZ, 14, 1);
    ck_assert(rig.tick[alarm - 1].record.certified && !rig.tick[rig.ticks - 1].record.certified);
    ck_assert_double_eq(rig.score.falsely, 0);
    ck_assert_int_eq(rig.score.latch, LYAP_REASON_NONE);
    rig_close(&rig);
}

START_TEST(a_saturated_approach_falls_behind_its_envelope_and_stops_nothing)
{
    struct rig rig = rig_open_plant("{inputs: {u: {min: -1, max: 1}}, states: {x: {rate: u}}}", "");
    rig_run(&rig, "{duration: 25, start: {x: 20}}");
    ck_assert_int_eq(rig.tick[RIG_HZ].record.verdict, LYAP_INFEASIBLE);
    ck_assert_int_eq(rig.tick[RIG_HZ].record.reason, LYAP_REASON_GROWTH);
    ck_assert(rig.tick[rig.ticks - 1].record.certified);
    ck_assert_double_eq(rig.score.falsely, 0);
    ck_assert_int_eq(rig.score.latch, LYAP_REASON_NONE);
    rig_close(&rig);
}

START_TEST(one_knock_raises_an_alarm_and_stops_nothing)
{
    struct rig rig = rig_open_actuator("");
    rig_run(&rig, "{duration: 8, events: [{at: 4, kick: {omega: 2}}], %s}", scenarios[_i]);
    size_t alarm = rig_first_alarm(&rig, LYAP_REASON_GROWTH, 0);
    ck_assert_uint_ge(alarm, 4UL * RIG_HZ);
    ck_assert_uint_le(alarm, 4UL * RIG_HZ + 4);
    ck_assert_int_eq(rig.score.latch, LYAP_REASON_NONE);
    ck_assert_uint_eq(rig_first_alarm(&rig, LYAP_REASON_MODEL, 7UL * RIG_HZ), rig.ticks);
    ck_assert_double_lt(fabs(rig.score.last_error), 0.02);
    rig_close(&rig);
}

START_TEST(sensors_noisier_than_declared_are_not_trusted)
{
    struct rig rig = rig_open_actuator("");
    rig_run(&rig, "{duration: 2, start: {T: 25}, sensors: {delay: 0.01, noise: {omega: 0.2}}}");
    ck_assert_uint_lt(rig_first_alarm(&rig, LYAP_REASON_MODEL, 0), HALF_SECOND);
    ck_assert(!rig.tick[rig.ticks - 1].record.certified);
    rig_close(&rig);
}

/* An error too small for the alarm must be inside the tube instead. */
START_TEST(a_slight_error_is_covered_by_the_tube)
{
    struct rig rig = rig_open_actuator("policy.kind=external");
    rig_run(&rig, "{duration: 10, proposal: min, gain: {u: 0.97}, %s}", RIG_B);
    ck_assert_double_ge(rig.score.certified, 95);
    ck_assert_double_le(rig.score.falsely, 1);
    rig_close(&rig);
}

SUITE(model_check)
{
    tcase_add_loop_test(tests, a_fault_raises_the_alarm_within_half_a_second, 0,
                        LYAP_COUNT(faults) * LYAP_COUNT(scenarios));
    tcase_add_loop_test(tests, a_fault_shows_under_a_gentle_command, 0, 3);
    tcase_add_test(tests, a_reversed_actuator_is_stopped);
    tcase_add_test(tests, a_slow_runaway_is_stopped);
    tcase_add_test(tests, a_creeping_load_is_followed_up_to_its_bound);
    tcase_add_test(tests, a_saturated_approach_falls_behind_its_envelope_and_stops_nothing);
    tcase_add_loop_test(tests, one_knock_raises_an_alarm_and_stops_nothing, 0, 3);
    tcase_add_test(tests, sensors_noisier_than_declared_are_not_trusted);
    tcase_add_test(tests, a_slight_error_is_covered_by_the_tube);
}
