/* The projection and the actuator's protection, in the loop. */
#include "base/memory.h"
#include "controller/intake.h"
#include "loop/rig.h"

#include <lyap/loop.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* On the truth: after a certified tick, V is under the next one's envelope. */
static void check_held_steps(const struct rig *rig)
{
    double worst = -INFINITY;
    for (size_t k = 0; k + 1 < rig->ticks; k++)
        if (rig->tick[k].record.certified)
            worst = fmax(worst, rig->tick[k + 1].V / rig->tick[k + 1].record.envelope);
    ck_assert(isfinite(worst));
    ck_assert_double_le(worst, 1);
}

START_TEST(beyond_saturation_the_least_bad_command_is_never_certified)
{
    struct rig rig = rig_open_plant("{inputs: {u: {min: -1, max: 1}}, states: {x: {rate: x + u}}}",
                                    "policy.kind=external");
    rig_run(&rig, "{duration: 2, start: {x: 2}, proposal: max}");
    ck_assert_double_eq(rig.tick[0].record.u[0], -1);
    ck_assert_int_eq(rig.tick[0].record.verdict, LYAP_INFEASIBLE);
    ck_assert_int_eq(rig.tick[0].record.reason, LYAP_REASON_INFEASIBLE);
    ck_assert_double_eq(rig.score.certified, 0);
    ck_assert_int_eq(rig.score.latch, LYAP_REASON_GROWTH);
    rig_close(&rig);
}

START_TEST(a_held_command_may_not_jump_across_the_origin)
{
    struct rig rig =
        rig_open_plant(_i ? "{inputs: {u: {min: -1e5, max: 1e5, noise: 0}}, states: {x: {rate: u}}}"
                          : "{inputs: {u: {min: -10, max: 10}}, states: {x: {rate: u}}}",
                       "policy.kind=external");
    rig_run(&rig, "{duration: 1, start: {x: 0.01}, proposal: min}");
    ck_assert_int_eq(rig.tick[0].record.verdict, LYAP_PROJECTED);
    ck_assert(rig.tick[0].record.certified);
    ck_assert_double_gt(rig.tick[0].record.u[0], -4.5);
    check_held_steps(&rig);
    rig_close(&rig);
}

START_TEST(the_record_describes_the_command_that_was_sent)
{
    struct rig rig = rig_open_actuator("policy.kind=external");
    rig_run(&rig,
            "{duration: 2.5, start: {theta: 0.8, T: 25}, sensors: {delay: 0.01}, proposal: max}");
    ck_assert_uint_gt(rig_count(&rig, LYAP_PROJECTED), 250);
    for (size_t k = 0; k < rig.ticks; k++) {
        const struct rig_tick *tick = &rig.tick[k];
        ck_assert_double_eq_tol(tick->decay, tick->record.decay, 0.64e-4);
        ck_assert_double_le(tick->record.decay, 0.36e-4);
        if (tick->record.audit)
            ck_assert_double_le(tick->decay + tick->drift, 1e-4);
    }
    check_held_steps(&rig);
    rig_close(&rig);
}

START_TEST(eight_inputs_are_repaired_together)
{
    struct rig rig = rig_open_plant("inputs: {u: {size: 8, min: -5, max: 5}}\n"
                                    "states: {x: {size: 8, rate: '0.2*x[i] + 0.3*x[min(i+1, 7)] + "
                                    "(1 + i)*u[i]'}}\n",
                                    "policy.kind=external protection.chatter=false");
    rig_run(&rig, "{duration: 20, start: {x: 0.5}, proposal: %s}", _i ? "random" : "worst");
    ck_assert_double_ge(rig.score.certified, 99);
    ck_assert_double_eq(rig.score.falsely, 0);
    check_held_steps(&rig);
    rig_close(&rig);
}

START_TEST(slew_is_limited)
{
    struct rig rig = rig_open_actuator("protection.slew.u=400");
    rig_run(&rig, "{duration: 4, %s}", RIG_A);
    double last = 0, greatest = 0;
    for (size_t k = 0; k < rig.ticks; k++) {
        greatest = fmax(greatest, fabs(rig.tick[k].record.u[0] - last));
        last = rig.tick[k].record.u[0];
    }
    ck_assert_double_eq_tol(greatest, 2, 1e-9);
    ck_assert_double_lt(fabs(rig.score.last_error), 0.02);
    rig_close(&rig);
}

START_TEST(rms_is_limited)
{
    struct rig rig = rig_open_actuator("protection.rms.u=4 protection.rms_window=2");
    rig_run(&rig, "{duration: 6, %s}", RIG_B);
    double mean_square = 0, greatest = 0;
    for (size_t k = 0; k < rig.ticks; k++) {
        mean_square += -expm1(-0.5 / RIG_HZ) * (pow(rig.tick[k].record.u[0], 2) - mean_square);
        greatest = fmax(greatest, mean_square);
    }
    ck_assert_double_le(sqrt(greatest), 4);
    ck_assert_double_gt(sqrt(greatest), 3.5);
    ck_assert_uint_lt(rig_first_alarm(&rig, LYAP_REASON_OVERLOAD, 0), RIG_HZ);
    rig_close(&rig);
}

START_TEST(the_audit_counts_a_step_of_the_setpoint)
{
    struct rig rig = rig_open_actuator("");
    rig_run(&rig, "{duration: 6, events: [{at: 3, setpoint: {theta: 0.5}}], %s}", RIG_A);
    for (size_t k = 10; k < rig.ticks; k++)
        ck_assert_msg(rig.tick[k].record.audit == (k != 3UL * RIG_HZ), "tick %zu", k);
    ck_assert_uint_eq(rig_first_alarm(&rig, LYAP_REASON_GROWTH, 0), rig.ticks);
    ck_assert_double_eq(rig.score.falsely, 0);
    ck_assert_double_eq_tol(rig.tick[rig.ticks - 1].x[0], 0.5, 0.01);
    rig_close(&rig);
}

SUITE(conditions)
{
    tcase_add_test(tests, beyond_saturation_the_least_bad_command_is_never_certified);
    tcase_add_loop_test(tests, a_held_command_may_not_jump_across_the_origin, 0, 2);
    tcase_add_test(tests, the_record_describes_the_command_that_was_sent);
    tcase_add_loop_test(tests, eight_inputs_are_repaired_together, 0, 2);
    tcase_add_test(tests, slew_is_limited);
    tcase_add_test(tests, rms_is_limited);
    tcase_add_test(tests, the_audit_counts_a_step_of_the_setpoint);
}
