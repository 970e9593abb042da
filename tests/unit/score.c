/* The scorer, on records that are made up for a machine that stands still. */
#include "suites.h"

#include "base/memory.h"
#include "design/setup.h"
#include "sim/score.h"

#include <math.h>

#define TICK 0.005

static struct lyap_setup setup;
static struct lyap_scenario *scenario;
static struct lyap_machine *machine;
static struct lyap_query *query;
static struct lyap_scorer *scorer;
static struct lyap_pool *pool;

/* Both bounds are 0.02. */
static void start(const char *text)
{
    struct lyap_error error;
    scratch_file("p.yaml",
                 "inputs: {u: {size: 2, min: -1, max: 1}}\n"
                 "states: {x: {size: 2, setpoint: [0, 1], limits: [-2, 2], rate: 'u[i]'}}");
    const char *config = scratch_file("c.yaml", "{plant: p.yaml, certificate: {alpha: 2}}");
    ck_assert_msg(!lyap_setup_open(&setup, config, NULL, 0, &error), "%s", error.text);
    scenario = lyap_scenario_parse("s.yaml", text, setup.config, setup.plant, &error);
    ck_assert_msg(scenario, "%s", error.text);
    machine = lyap_machine_new(scenario, 0, NULL);
    query = lyap_query_new(setup.controller);
    scorer = lyap_scorer_new(machine, setup.controller, query, &pool);
}

static void finish(void)
{
    lyap_pool_free(pool);
    pool = NULL;
    lyap_query_free(query);
    lyap_machine_free(machine);
    lyap_scenario_free(scenario);
    lyap_setup_close(&setup);
}

static struct lyap_score play(int ticks, struct lyap_record record)
{
    for (struct lyap_sim_sample sample; ticks--; lyap_machine_step(machine, NULL))
        lyap_scorer_tick(scorer, &record, &sample);
    return lyap_scorer_score(scorer);
}

START_TEST(each_setpoint_is_judged_against_its_own_tube)
{
    start("start: {'x[0]': 0.001, 'x[1]': 0.99}");
    play(30, (struct lyap_record){.certified = true, .tube = {0.002, 0.011}});
    play(10, (struct lyap_record){.certified = true, .tube = {0.02, 0.009}});
    struct lyap_score score = play(60, (struct lyap_record){.tube = {1e-9, 1e-9}});
    ck_assert_double_eq_tol(score.certified, 40, 1e-9);
    ck_assert_double_eq_tol(score.falsely, 25, 1e-9);
    ck_assert_double_eq_tol(score.offset[0], 0.001, 1e-9);
    ck_assert_double_eq_tol(score.offset[1], -0.01, 1e-9);
}
END_TEST

START_TEST(a_stop_counts_against_the_settled_share)
{
    start("events: [{until: 0.1, disturbance: {'x[0]': 1}}]");
    struct lyap_score score = play(20, (struct lyap_record){.certified = true, .tube = {0.01, 1}});
    ck_assert(isnan(score.settled) && isnan(score.settling_time) && isnan(score.offset[0]));
    play(30, (struct lyap_record){.certified = true, .tube = {0.01, 0.01}});
    score = play(10, (struct lyap_record){.verdict = LYAP_SAFE, .tube = {NAN, NAN}});
    ck_assert_double_eq_tol(score.settled, 75, 1e-9);
    ck_assert_double_eq_tol(score.settling_time, 20 * TICK, 1e-9);
    ck_assert_double_eq_tol(score.offset[0], 0.1, 1e-9);
}
END_TEST

START_TEST(saturation_is_no_alteration)
{
    start("{}");
    play(3, (struct lyap_record){.verdict = LYAP_PROJECTED, .proposal = {5, 0.5}, .u = {1, 0.5}});
    struct lyap_score score = play(
        1, (struct lyap_record){.verdict = LYAP_PROJECTED, .proposal = {5, 0.5}, .u = {1, 0.4}});
    ck_assert(score.projected == 100 && score.altered == 25);
}
END_TEST

START_TEST(the_first_breach_of_a_limit_is_timed)
{
    start("events: [{at: 0.1, kick: {'x[1]': 1.5}}]");
    ck_assert_double_nan(play(20, (struct lyap_record){0}).breach_time);
    ck_assert_double_eq_tol(play(20, (struct lyap_record){0}).breach_time, 0.1, 1e-9);
}
END_TEST

START_TEST(the_default_duration_follows_the_loop_and_the_events)
{
    start(_i ? "duration: 2" : "events: [{at: 40, until: 50, gap: true}, {at: 45, gap: true}]");
    lyap_scenario_fit(scenario, setup.controller);
    ck_assert_uint_eq(scenario->ticks, _i ? 2 * 200 : (50 + 15) * 200);
}
END_TEST

SUITE(score)
{
    tcase_add_checked_fixture(tests, NULL, finish);
    tcase_add_test(tests, each_setpoint_is_judged_against_its_own_tube);
    tcase_add_test(tests, a_stop_counts_against_the_settled_share);
    tcase_add_test(tests, saturation_is_no_alteration);
    tcase_add_test(tests, the_first_breach_of_a_limit_is_timed);
    tcase_add_loop_test(tests, the_default_duration_follows_the_loop_and_the_events, 0, 2);
}
