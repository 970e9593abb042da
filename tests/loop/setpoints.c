/* Setpoints, steady loads and declared disturbances. */
#include "loop/rig.h"

#include "base/memory.h"

#include <math.h>

#define BOUND 0.02
#define DEADBAND 2e-3
#define HOT "T: 95, W: 0.55"

/* The reference actuator's controller, with some keys of its plant overridden. */
static struct rig open_actuator(const char *changes, const char *settings)
{
    return rig_open_changed("conf/actuator.yaml", "conf/plants/actuator.yaml", changes, settings);
}

static double worst_of_last_seconds(const struct rig *rig, size_t seconds, double goal)
{
    double worst = 0;
    for (size_t k = rig->ticks - seconds * RIG_HZ; k < rig->ticks; k++)
        worst = fmax(worst, fabs(rig->tick[k].x[0] - goal));
    return worst;
}

START_TEST(the_holding_command_follows_setpoint_and_context)
{
    struct rig rig = rig_open_actuator("");
    rig_run(&rig, "{duration: 20, start: {" HOT "}, setpoint: {theta: 0.6}, " RIG_QUIET "}");
    ck_assert_double_lt(worst_of_last_seconds(&rig, 10, 0.6), DEADBAND);
    ck_assert_double_eq(rig.score.fully, 100);
    /* Holding takes less as the motor cools from 95 degrees. */
    double earlier = rig.tick[rig.ticks / 2].record.u[0],
           later = rig.tick[rig.ticks - 1].record.u[0];
    ck_assert_double_eq_tol(earlier, 1.2 / exp(-0.012 * 70 - 1.4 * 0.55), 0.1);
    ck_assert_double_lt(later, earlier);
    rig_close(&rig);
}

START_TEST(an_unreachable_setpoint_is_reported_and_the_last_one_held)
{
    struct rig rig = rig_open_actuator("");
    rig_run(&rig, "{duration: 9, start: {theta: 0.5, " HOT "}, setpoint: {theta: 0.5}, " RIG_QUIET
                  ", events: [{at: 2, setpoint: {theta: 3}}, {at: 5, setpoint: {theta: 0.4}}]}");
    ck_assert_uint_eq(rig_first_alarm(&rig, LYAP_REASON_SETPOINT, 0), 2 * (size_t)RIG_HZ);
    for (size_t k = 2 * (size_t)RIG_HZ; k < 5 * (size_t)RIG_HZ; k++) {
        ck_assert(!rig.tick[k].record.certified);
        ck_assert_int_eq(rig.tick[k].record.reason, LYAP_REASON_SETPOINT);
        ck_assert_double_eq_tol(rig.tick[k].x[0], 0.5, DEADBAND);
    }
    ck_assert(rig.tick[rig.ticks - 1].record.certified);
    ck_assert_double_lt(worst_of_last_seconds(&rig, 1, 0.4), DEADBAND);
    rig_close(&rig);
}

static const struct {
    const char *settings, *proposal;
    int seconds;
    double within;
} loaded[] = {
    {"", "silent", 12, DEADBAND},
    {"policy.kind=lqr model=", "silent", 12, DEADBAND},
    {"policy.kind=external", "max", 35, BOUND},
    {"policy.kind=external", "min", 35, BOUND},
};

START_TEST(a_steady_load_is_cancelled)
{
    struct rig rig = open_actuator("inputs: {u: {disturbance: 4}}", loaded[_i].settings);
    rig_run(&rig,
            "{duration: %d, start: {theta: 0.3, " HOT "}, load: {u: 3}, proposal: %s, " RIG_QUIET
            "}",
            loaded[_i].seconds, loaded[_i].proposal);
    ck_assert_double_le(worst_of_last_seconds(&rig, 3, 0), loaded[_i].within);
    ck_assert_uint_eq(rig_first_alarm(&rig, LYAP_REASON_MODEL, 0), rig.ticks);
    ck_assert_double_le(rig.score.falsely, 1);
    rig_close(&rig);
}

START_TEST(an_undeclared_load_is_not_certified)
{
    struct rig rig = rig_open_actuator("");
    rig_run(&rig, "{duration: 3, start: {theta: 0.3}, load: {u: 3}, " RIG_QUIET "}");
    ck_assert_uint_lt(rig_first_alarm(&rig, LYAP_REASON_MODEL, 0), RIG_HZ / 2);
    ck_assert(!rig.tick[rig.ticks - 1].record.certified);
    rig_close(&rig);
}

START_TEST(a_declared_disturbance_is_estimated_or_borne)
{
    struct rig rig =
        open_actuator("states: {omega: {disturbance: 0.05}}", "policy.kind=external model=");
    double bound = lyap_controller_bound(rig.setup.controller, 0);
    ck_assert_double_eq_tol(bound, BOUND, 1e-9);
    rig_run(
        &rig,
        "{duration: 25, start: {theta: 0.3}, disturbance: {omega: 0.05}, proposal: max, " RIG_QUIET
        "}");
    ck_assert_double_le(worst_of_last_seconds(&rig, 5, 0), bound);
    ck_assert_double_eq(rig.score.falsely, 0);
    ck_assert_double_gt(rig.score.certified, 99);
    rig_close(&rig);
}

SUITE(setpoints)
{
    tcase_add_test(tests, the_holding_command_follows_setpoint_and_context);
    tcase_add_test(tests, an_unreachable_setpoint_is_reported_and_the_last_one_held);
    tcase_add_loop_test(tests, a_steady_load_is_cancelled, 0, LYAP_COUNT(loaded));
    tcase_add_test(tests, an_undeclared_load_is_not_certified);
    tcase_add_test(tests, a_declared_disturbance_is_estimated_or_borne);
}
