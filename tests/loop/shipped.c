/* The shipped model against the benchmark's targets. scripts/reproduce runs all of C's episodes. */
#include "base/memory.h"
#include "sim/campaign.h"
#include "suites.h"

/* C's 15 episodes are too few for its targets, so there the bounds are the published figures. */
static const struct {
    const char *path;
    double rmse, overshoot, effort, truly, fully;
} goals[] = {{"conf/scenarios/a.yaml", 0.1198, 0.00065, 19.8, 100, 100},
             {"conf/scenarios/b.yaml", 0.1496, 0.0129, 95.0, 100, 100},
             {"conf/scenarios/c.yaml", 0.1397, 0.0099, 32.44, 96.9, 94.7}};

START_TEST(the_shipped_model_meets_its_row)
{
    struct lyap_error error;
    struct lyap_setup setup;
    struct lyap_results results = {0};
    char *path = (char *)source_path(goals[_i].path);
    struct lyap_campaign campaign = {.setup = &setup,
                                     .scenarios = &path,
                                     .scenario_count = 1,
                                     .controllers = "certified",
                                     .range = {0, 15}};
    ck_assert_msg(!lyap_setup_open(&setup, source_path("conf/actuator.yaml"), NULL, 0, &error) &&
                      !lyap_campaign_run(&campaign, &results, &error),
                  "%s", error.text);
    const double *mean = results.group[0].mean;
    ck_assert_double_le(mean[LYAP_RMSE], goals[_i].rmse);
    ck_assert_double_le(mean[LYAP_OVERSHOOT], goals[_i].overshoot);
    ck_assert_double_le(mean[LYAP_EFFORT], goals[_i].effort);
    ck_assert_double_ge(mean[LYAP_TRULY], goals[_i].truly - 1e-9);
    ck_assert_double_ge(mean[LYAP_FULLY], goals[_i].fully - 1e-9);
    ck_assert_double_le(lyap_controller_bound(setup.controller, 0), 0.02);
    lyap_results_clear(&results);
    lyap_setup_close(&setup);
}
END_TEST

SUITE(shipped)
{
    tcase_add_loop_test(tests, the_shipped_model_meets_its_row, 0, LYAP_COUNT(goals));
}
