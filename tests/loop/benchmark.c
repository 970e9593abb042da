#include "suites.h"

#include "base/memory.h"
#include "sim/campaign.h"

#include <stdlib.h>

/* Means of 15 episodes, from an independent implementation of the benchmark. */
static const struct {
    const char *scenario, *controller;
    double rmse, overshoot, effort;
} expected[] = {
    {"A", "PID", 0.12712, 0.26660, 26.380}, {"A", "LQR", 0.11705, 0.00040, 25.055},
    {"B", "PID", 0.19599, 0.41725, 74.685}, {"B", "LQR", 0.15232, 0.17875, 95.469},
    {"C", "PID", 0.15704, 0.35428, 47.097}, {"C", "LQR", 0.12880, 0.05117, 55.517},
};

START_TEST(pid_and_lqr_match_the_independent_implementation)
{
    struct lyap_error error;
    struct lyap_setup setup;
    struct lyap_results results = {0};
    char *scenarios[] = {(char *)source_path("conf/scenarios/a.yaml"),
                         (char *)source_path("conf/scenarios/b.yaml"),
                         (char *)source_path("conf/scenarios/c.yaml")};
    struct lyap_campaign campaign = {.setup = &setup,
                                     .scenarios = scenarios,
                                     .scenario_count = LYAP_COUNT(scenarios),
                                     .controllers = "PID,LQR",
                                     .range = {0, 15}};
    ck_assert_msg(!lyap_setup_open(&setup, source_path("conf/actuator.yaml"), NULL, 0, &error) &&
                      !lyap_campaign_run(&campaign, &results, &error),
                  "%s", error.text);
    ck_assert_uint_eq(results.count, LYAP_COUNT(expected));
    for (size_t i = 0; i < results.count; i++) {
        const struct lyap_group *group = &results.group[i];
        bool noisy = *expected[i].scenario == 'C';
        double share = noisy ? 0.03 : 0.001;
        ck_assert_str_eq(group->scenario, expected[i].scenario);
        ck_assert_str_eq(group->controller, expected[i].controller);
        ck_assert_double_eq_tol(group->mean[LYAP_RMSE] / expected[i].rmse, 1, share);
        ck_assert_double_eq_tol(group->mean[LYAP_EFFORT] / expected[i].effort, 1, share);
        ck_assert_double_eq_tol(group->mean[LYAP_OVERSHOOT], expected[i].overshoot,
                                noisy ? 0.005 : 5e-5);
    }
    lyap_results_clear(&results);
    lyap_setup_close(&setup);
}
END_TEST

SUITE(benchmark)
{
    tcase_add_test(tests, pid_and_lqr_match_the_independent_implementation);
}
