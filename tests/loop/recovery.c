/*
 * No policy steers to where the LQR would lose the machine; and capture, once the LQR can hold it.
 */
#include "base/memory.h"
#include "loop/rig.h"

#include <math.h>

#define NOISY "sensors: {noise: declared}"

static const struct {
    const char *settings, *start;
} leans[] = {{"policy.kind=external", "theta: -1, omega: 4"},
             {"policy.kind=external protection.slew.u=2", "theta: -0.3, omega: 0.8"}};
static const double gains[] = {0.8, 1, 1.2};

START_TEST(a_stuck_policy_cannot_topple_the_pendulum)
{
    struct rig rig = rig_open(source_path("conf/torque-pendulum.yaml"), leans[_i % 2].settings);
    for (size_t k = 0; k < LYAP_COUNT(gains); k++) {
        rig_run(&rig, "{duration: 4, start: {%s}, gain: {u: %g}, " NOISY ", proposal: %s}",
                leans[_i % 2].start, gains[k], _i / 2 ? "min" : "max");
        ck_assert(!rig.score.latch && isnan(rig.score.breach_time) && rig.score.falsely == 0);
        ck_assert_double_lt(fabs(rig.score.last_error), 0.05);
        ck_assert_double_ge(rig.score.certified, 95);
    }
    rig_close(&rig);
}

static const char *const hostile[] = {"min", "max", "worst", "silent"};

START_TEST(a_step_deep_into_saturation_stays_in_range)
{
    struct rig rig = rig_open(source_path("conf/servo.yaml"), "policy.kind=external");
    rig_run(&rig,
            "{duration: 3, start: {theta: -9}, setpoint: {theta: 9}, gain: {iq: 0.8}, " NOISY
            ", proposal: %s}",
            hostile[_i]);
    ck_assert(!rig.score.latch && isnan(rig.score.breach_time));
    ck_assert_double_lt(fabs(rig.score.last_error), 0.05);
    rig_close(&rig);
}

/* The inner envelope ends at 0.6 bounds, so only the LQR's rollouts can keep the range. */
START_TEST(a_wide_bound_does_not_open_the_ranges)
{
    struct rig rig = rig_open_plant("inputs: {u: {min: -5, max: 5}}\n"
                                    "states: {x: {range: [-1, 1], rate: v}, v: {rate: u}}",
                                    "policy.kind=external certificate.bound.x=1.4");
    rig_run(&rig, "{duration: 3, start: {x: -0.85, v: 2}, proposal: max}");
    ck_assert(!rig.score.latch && isnan(rig.score.breach_time));
    rig_close(&rig);
}

/* The shipped scenario's law, on a heavier pendulum. */
#define SWING                                                                                      \
    "duration: 20, start: {theta: %g}, gain: {u: %g}, disturbance: {omega: "                       \
    "1.5*sin(theta)}, " NOISY                                                                      \
    ", proposal: {let: {lack: 16.5*(1 - cos(theta)) - omega^2/2, near: step(cos(theta) - 0.96)}, " \
    "u: near*(-20*sin(theta) - 4*omega) + (1 - near)*2*tanh(2*lack)*tanh(10*omega + 0.1)}"

static size_t capture_of(const struct rig *rig, size_t from)
{
    while (from < rig->ticks && isnan(rig->tick[from].record.tube[0]))
        from++;
    return from;
}

START_TEST(a_swing_up_is_left_alone_and_then_held)
{
    struct rig rig = rig_open(source_path("conf/swing-up.yaml"), "");
    rig_run(&rig, "{" SWING ", events: [{at: 10, proposal: %s}]}", 2.2 + 0.35 * _i, gains[_i % 3],
            hostile[_i / 2]);
    size_t capture = capture_of(&rig, 0);
    ck_assert(capture > RIG_HZ && capture < (size_t)10 * RIG_HZ);
    for (size_t k = 0; k < rig.ticks; k++) {
        const struct rig_tick *tick = &rig.tick[k];
        if (k < capture)
            ck_assert(fabs(tick->record.u[0] - fmax(-2, fmin(tick->record.proposal[0], 2))) < 1e-9);
        else if (!(fabs(tick->error) <= tick->record.tube[0]))
            ck_abort_msg("it is outside its tube at tick %zu", k);
    }
    ck_assert_double_lt(fabs(rig.score.last_error), 0.02);
    ck_assert_double_ge(rig.score.certified, 99);
    rig_close(&rig);
}

START_TEST(a_pendulum_that_hangs_is_never_captured)
{
    struct rig rig = rig_open(source_path("conf/swing-up.yaml"), "");
    rig_run(&rig, "{duration: 3, start: {theta: 3, omega: 5}, " NOISY ", proposal: {u: 0}}");
    ck_assert_uint_eq(capture_of(&rig, 0), rig.ticks);
    ck_assert_uint_eq(rig_count(&rig, LYAP_PASSED), rig.ticks);
    rig_close(&rig);
}

static void resume_at_8_s(uint64_t tick, struct lyap_input *input)
{
    input->command = tick == (uint64_t)8 * RIG_HZ ? LYAP_COMMAND_RESUME : input->command;
}

START_TEST(a_captured_machine_that_is_knocked_over_stops_and_may_be_captured_again)
{
    struct rig rig = rig_open(source_path("conf/swing-up.yaml"), "");
    rig.edit = resume_at_8_s;
    rig_run(&rig, "{" SWING ", events: [{at: 1, kick: {omega: 3}}]}", 0.0, 1.0);
    ck_assert_uint_eq(capture_of(&rig, 0), 0);
    ck_assert_int_eq(rig.tick[(size_t)7 * RIG_HZ].record.latch, LYAP_REASON_GROWTH);
    ck_assert(rig.tick[rig.ticks - 1].record.certified);
    ck_assert_double_lt(rig.tick[rig.ticks - 1].record.tube[0], 0.025);
    rig_close(&rig);
}

SUITE(recovery)
{
    tcase_add_loop_test(tests, a_stuck_policy_cannot_topple_the_pendulum, 0, 4);
    tcase_add_loop_test(tests, a_step_deep_into_saturation_stays_in_range, 0, LYAP_COUNT(hostile));
    tcase_add_test(tests, a_wide_bound_does_not_open_the_ranges);
    tcase_add_loop_test(tests, a_swing_up_is_left_alone_and_then_held, 0, 6);
    tcase_add_test(tests, a_pendulum_that_hangs_is_never_captured);
    tcase_add_test(tests, a_captured_machine_that_is_knocked_over_stops_and_may_be_captured_again);
}
