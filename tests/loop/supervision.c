/* Losses, bad numbers, stops and restarts: what goes out, and when control comes back. */
#include "base/memory.h"
#include "loop/rig.h"

#include <lyap/loop.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const struct lyap_record *at(const struct rig *rig, double seconds)
{
    return &rig->tick[lround(seconds * RIG_HZ)].record;
}

static void check_safe(const struct lyap_record *record, enum lyap_reason reason)
{
    ck_assert_int_eq(record->verdict, LYAP_SAFE);
    ck_assert_int_eq(record->reason, reason);
    ck_assert(!record->enable && !record->certified && !record->audit);
    ck_assert_double_eq(record->u[0], 0);
}

START_TEST(control_rides_through_losses_and_recovers_from_a_short_gap)
{
    struct rig rig = rig_open_actuator("");
    rig_run(&rig,
            "{duration: 4, link: {loss: 0.03}, events: [{at: 0.5, until: 0.7, gap: true}], %s}",
            RIG_B);
    ck_assert(at(&rig, 0.51)->certified);
    ck_assert_int_eq(at(&rig, 0.535)->reason, LYAP_REASON_STALE_STATE);
    ck_assert(at(&rig, 0.535)->enable);
    check_safe(at(&rig, 0.55), LYAP_REASON_SILENCE);
    ck_assert_uint_le(rig_count(&rig, LYAP_SAFE), 33);
    ck_assert(at(&rig, 0.75)->certified);
    ck_assert_double_eq(rig.score.falsely, 0);
    ck_assert_uint_eq(rig_first_alarm(&rig, LYAP_REASON_MODEL, 0), rig.ticks);
    ck_assert_double_lt(fabs(rig.score.last_error), 0.02);
    rig_close(&rig);
}

static void resume_at_3_s(uint64_t tick, struct lyap_input *input)
{
    if (tick == 3UL * RIG_HZ)
        input->command = LYAP_COMMAND_RESUME;
}

START_TEST(a_gap_of_over_a_second_latches_until_resumed)
{
    struct rig rig = rig_open_actuator(_i == 2 ? "clock.mode=lockstep" : "clock.mode=timer");
    rig.edit = resume_at_3_s;
    rig_run(&rig, "{duration: 4, events: [{at: 0.5, until: %g, gap: true}], %s}", _i ? 1.55 : 1.45,
            RIG_A);
    if (_i == 1)
        check_safe(at(&rig, 2.9), LYAP_REASON_SILENCE);
    else
        ck_assert(at(&rig, 2.9)->certified);
    ck_assert(at(&rig, 3.1)->certified);
    rig_close(&rig);
}

static void stop_and_resume(uint64_t tick, struct lyap_input *input)
{
    if (tick == 20)
        input->command = LYAP_COMMAND_STOP;
    if (tick == 700)
        input->command = LYAP_COMMAND_SHUTDOWN;
    resume_at_3_s(tick, input);
}

START_TEST(an_operator_stops_and_resumes)
{
    struct rig rig = rig_open_actuator("");
    rig.edit = stop_and_resume;
    rig_run(&rig, "{duration: 4, %s}", RIG_B);
    check_safe(at(&rig, 0.1), LYAP_REASON_OPERATOR);
    ck_assert_int_eq(at(&rig, 2.995)->latch, LYAP_REASON_OPERATOR);
    ck_assert(at(&rig, 3)->certified);
    check_safe(at(&rig, 3.6), LYAP_REASON_SHUTDOWN);
    ck_assert_int_eq(at(&rig, 3.6)->latch, LYAP_REASON_NONE);
    rig_close(&rig);
}

START_TEST(a_temperature_past_its_range_latches_unless_told_otherwise)
{
    struct rig rig = rig_open_actuator(_i ? "supervisor.action.context_range=continue" : "");
    rig_run(&rig,
            "{duration: 3, start: {theta: 0.9, T: 129.9, W: 0.8}, events: [{at: 0.1, until: 0.105, "
            "bias: {T: 700}}, {at: 1, kick: {T: 1}}, {at: 2, kick: {T: -20}}], %s}",
            RIG_QUIET);
    ck_assert(at(&rig, 0.9)->enable);
    ck_assert(!at(&rig, 1.05)->certified);
    ck_assert_int_eq(at(&rig, 1.05)->reason, LYAP_REASON_CONTEXT_RANGE);
    if (_i)
        ck_assert(at(&rig, 2.9)->certified);
    else
        check_safe(at(&rig, 2.9), LYAP_REASON_CONTEXT_RANGE);
    rig_close(&rig);
}

START_TEST(context_needs_no_range)
{
    struct rig rig = rig_open_plant("inputs: {u: {min: -10, max: 10}}\n"
                                    "states: {x: {rate: v}, v: {rate: u*(1 - T/200) - x - v}}\n"
                                    "context: {T: {rate: 0.1*u^2}}\n",
                                    "policy.kind=external");
    rig_run(&rig, "{duration: 5, start: {x: 1, T: 60}, proposal: max}");
    ck_assert_double_eq(rig.score.certified, 100);
    ck_assert_double_eq(rig.score.falsely, 0);
    rig_close(&rig);
}

START_TEST(a_dead_sensor_means_the_safe_command)
{
    struct rig rig = rig_open_actuator("");
    rig_run(&rig, "{duration: 2, events: [{at: 0.2, dead: [theta]}], %s}", RIG_A);
    ck_assert(at(&rig, 0.22)->certified);
    check_safe(at(&rig, 0.3), LYAP_REASON_SENSOR);
    ck_assert_int_eq(rig.score.latch, LYAP_REASON_SENSOR);
    rig_close(&rig);
}

static size_t slow_output;

static void send_at_10_hz(uint64_t tick, struct lyap_input *input)
{
    static double y[100];
    memcpy(y, input->y, sizeof y);
    if (tick % 20)
        y[slow_output] = NAN;
    input->y = y;
}

START_TEST(a_slow_sensor_suits_context_and_does_not_toggle_the_drive)
{
    struct rig rig = rig_open_actuator("");
    slow_output = _i ? 98 : 0;
    rig.edit = send_at_10_hz;
    rig_run(&rig, "{duration: 2, %s}", RIG_B);
    size_t first = rig_first_alarm(&rig, LYAP_REASON_SENSOR, 0);
    ck_assert_uint_eq(first, _i ? rig.ticks : 11);
    ck_assert_uint_eq(rig_count(&rig, LYAP_SAFE), rig.ticks - first);
    ck_assert_int_eq(rig.score.latch, _i ? LYAP_REASON_NONE : LYAP_REASON_SENSOR);
    rig_close(&rig);
}

START_TEST(a_drive_held_off_winds_nothing_up)
{
    struct rig rig = rig_open_plant("inputs: {u: {min: -10, max: 10, disturbance: 2}}\n"
                                    "parameters: {k: 2}\n"
                                    "states: {x: {rate: v}, v: {rate: u - k*x - v}}\n",
                                    "");
    /* While the drive is off, a brake takes the spring's force. */
    rig_run(&rig, "{duration: 8, start: {x: 0.5}, events: [{at: 0, until: 2, drive_off: true, "
                  "parameters: {k: 0}}]}");
    check_safe(at(&rig, 1.9), LYAP_REASON_DRIVE_OFF);
    ck_assert_uint_eq(rig_first_alarm(&rig, LYAP_REASON_MODEL, 0), rig.ticks);
    ck_assert_uint_eq(rig_first_alarm(&rig, LYAP_REASON_GROWTH, 0), rig.ticks);
    double released = at(&rig, 2.05)->u[0];
    rig_run(&rig, "{duration: 1, start: {x: 0.5}}");
    ck_assert_double_eq_tol(released, at(&rig, 0.05)->u[0], 0.1 * fabs(released));
    rig_close(&rig);
}

static void lose_a_frame(uint64_t tick, struct lyap_input *input)
{
    if (tick == 30)
        input->y = NULL;
}

static double poison;

static void poison_a_frame(uint64_t tick, struct lyap_input *input)
{
    static double y[100];
    if (tick == 30) {
        memcpy(y, input->y, sizeof y);
        y[1] = poison;
        input->y = y;
    }
}

START_TEST(a_frame_with_a_wild_number_leaves_no_trace)
{
    struct rig rig = rig_open_actuator("");
    rig.edit = lose_a_frame;
    rig_run(&rig, "{duration: 1, %s}", RIG_C);
    struct lyap_record expected = *at(&rig, 0.9);
    poison = _i ? 1e300 : -INFINITY;
    rig.edit = poison_a_frame;
    rig_run(&rig, "{duration: 1, %s}", RIG_C);
    ck_assert(rig.tick[30].record.refused);
    ck_assert_double_eq(at(&rig, 0.9)->u[0], expected.u[0]);
    ck_assert_double_eq(at(&rig, 0.9)->V, expected.V);
    rig_close(&rig);
}

/* Good and bad in turn for a second, then good. */
static void flicker(uint64_t tick, struct lyap_input *input)
{
    static const double bad[] = {NAN, INFINITY, 1e300};
    input->has_proposal = true;
    input->proposal[0] = tick >= 100 && tick < 300 && tick % 2 == 0 ? bad[tick % 3] : 0;
}

START_TEST(switching_to_the_fallback_does_not_chatter)
{
    struct rig rig = rig_open_actuator("policy.kind=external");
    rig.edit = flicker;
    rig_run(&rig, "{duration: 3, %s}", RIG_A);
    for (size_t k = 0; k < rig.ticks; k++) {
        const struct lyap_record *record = &rig.tick[k].record;
        ck_assert(isfinite(record->u[0]));
        ck_assert_msg((record->verdict == LYAP_FALLBACK) == (k >= 100 && k <= 348), "tick %zu", k);
    }
    ck_assert_int_eq(at(&rig, 1.005)->reason, LYAP_REASON_BAD_PROPOSAL);
    rig_close(&rig);
}

static void propose_slowly(uint64_t tick, struct lyap_input *input)
{
    input->has_proposal = tick % 8 == 0 && tick <= 200;
}

START_TEST(a_proposal_holds_until_its_deadline)
{
    struct rig rig = rig_open_actuator("policy.kind=external");
    rig.edit = propose_slowly;
    rig_run(&rig, "{duration: 2, %s}", RIG_A);
    ck_assert_uint_eq(rig_first_alarm(&rig, LYAP_REASON_NO_PROPOSAL, 0), 211);
    ck_assert_uint_eq(rig_count(&rig, LYAP_FALLBACK), rig.ticks - 211);
    rig_close(&rig);
}

static void declare_age(uint64_t tick, struct lyap_input *input)
{
    (void)tick;
    input->age_ns = 12000000;
}

START_TEST(the_estimate_is_predicted_across_delay_and_age)
{
    struct rig rig = rig_open_actuator("");
    rig.edit = declare_age;
    rig_run(&rig, "{duration: 2, start: {theta: 0.8, T: 25}, sensors: {delay: 0.022}, link: "
                  "{applied: false}}");
    for (size_t k = 20; k < rig.ticks; k++)
        ck_assert_double_eq_tol(rig.tick[k].estimate[1], rig.tick[k].x[1], 2e-3);
    ck_assert_double_ge(rig.score.certified, 99);
    rig_close(&rig);
}

START_TEST(the_estimate_uses_what_the_bridge_applied)
{
    struct rig rig = rig_open_actuator("");
    rig_run(&rig, "{duration: 1, link: {applied: %s}, actuators: {saturation: {u: 6}}, %s}",
            _i ? "true" : "false", RIG_A);
    ck_assert((rig_first_alarm(&rig, LYAP_REASON_MODEL, 0) == rig.ticks) == (bool)_i);
    rig_close(&rig);
}

START_TEST(a_slow_loop_that_stalls_is_noticed)
{
    struct rig rig = rig_open_actuator("");
    struct lyap_loop loop = lyap_loop_open(rig.setup.controller);
    const double y[100] = {[98] = 25};
    struct lyap_record record;
    for (int k = 0; k < 120; k++) {
        lyap_step(loop.controller, loop.snapshot, loop.state, &(struct lyap_input){.y = y},
                  &record);
        if (k == 90)
            ck_assert(record.certified);
    }
    ck_assert(record.enable && !record.certified);
    ck_assert_int_eq(record.reason, LYAP_REASON_STALE_SNAPSHOT);
    lyap_loop_close(&loop);
    rig_close(&rig);
}

SUITE(supervision)
{
    tcase_add_test(tests, control_rides_through_losses_and_recovers_from_a_short_gap);
    tcase_add_loop_test(tests, a_gap_of_over_a_second_latches_until_resumed, 0, 3);
    tcase_add_test(tests, an_operator_stops_and_resumes);
    tcase_add_loop_test(tests, a_temperature_past_its_range_latches_unless_told_otherwise, 0, 2);
    tcase_add_test(tests, context_needs_no_range);
    tcase_add_test(tests, a_dead_sensor_means_the_safe_command);
    tcase_add_loop_test(tests, a_slow_sensor_suits_context_and_does_not_toggle_the_drive, 0, 2);
    tcase_add_test(tests, a_drive_held_off_winds_nothing_up);
    tcase_add_loop_test(tests, a_frame_with_a_wild_number_leaves_no_trace, 0, 2);
    tcase_add_test(tests, switching_to_the_fallback_does_not_chatter);
    tcase_add_test(tests, a_proposal_holds_until_its_deadline);
    tcase_add_test(tests, the_estimate_is_predicted_across_delay_and_age);
    tcase_add_loop_test(tests, the_estimate_uses_what_the_bridge_applied, 0, 2);
    tcase_add_test(tests, a_slow_loop_that_stalls_is_noticed);
}
