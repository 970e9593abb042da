/* The scorer, on records that are made up for a machine that stands still. */
#include "suites.h"

#include "base/memory.h"
#include "design/setup.h"
#include "sim/episode.h"

#include <math.h>

#define TICK 0.005

static struct lyap_setup setup;
static struct lyap_scenario *scenario;
static struct lyap_machine *machine;
static struct lyap_query *query;
static struct lyap_scorer *scorer;
static struct lyap_pool *pool;

/* Both bounds are 0.02. */
static const char pair[] =
    "inputs: {u: {size: 2, min: -1, max: 1}}\n"
    "states: {x: {size: 2, setpoint: [0, 1], limits: [-2, 2], rate: 'u[i]'}}";
static const char *model = pair;

static void start(const char *text)
{
    struct lyap_error error;
    scratch_file("p.yaml", model);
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
    model = pair;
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

START_TEST(a_tick_with_no_tube_is_not_outside_it)
{
    start("start: {'x[0]': 0.5}");
    struct lyap_score score = play(30, (struct lyap_record){.certified = true, .tube = {NAN, NAN}});
    ck_assert(score.certified == 100 && isnan(score.falsely) && isnan(score.settled));
    play(30, (struct lyap_record){.certified = true, .tube = {1, 1}});
    score = play(10, (struct lyap_record){.certified = true, .tube = {0.1, 1}});
    ck_assert_double_eq_tol(score.falsely, 25, 1e-9);
}
END_TEST

START_TEST(a_ramp_is_one_move_and_goes_on_through_lost_frames)
{
    start("{setpoint: {'x[0]': t}, events: [{at: 0.2, gap: true}]}");
    play(20, (struct lyap_record){.tube = {1, 1}});
    struct lyap_score score = play(1, (struct lyap_record){.tube = {0.01, 0.01}});
    ck_assert_double_eq_tol(score.settling_time, 20 * TICK, 1e-9);
    score = play(80, (struct lyap_record){.certified = true, .tube = {80.5 * TICK, 1}});
    ck_assert_double_eq_tol(score.falsely, 25, 1e-9);
    ck_assert_double_eq_tol(score.rmse, TICK * sqrt(100 * 201 / 6.0), 1e-9);
}
END_TEST

START_TEST(a_wrapped_error_goes_the_short_way)
{
    model = "inputs: {u: {min: -1, max: 1}}\nstates: {x: {wrap: 2*pi, rate: u}}";
    start("{start: {x: 3}, setpoint: {x: -3}}");
    struct lyap_score score = play(10, (struct lyap_record){.certified = true, .tube = {0.3}});
    ck_assert_double_eq_tol(score.rmse, 2 * M_PI - 6, 1e-9);
    ck_assert_double_eq(score.falsely, 0);
}
END_TEST

START_TEST(a_law_with_feed_forward_tracks_by_itself)
{
    start("{duration: 2, setpoint: {'x[0]': 0.2*sin(3*t), 'x[1]': 1}, proposal: {u: "
          "'5*(x_setpoint - x) + x_setpoint_rate + 0.0025*x_setpoint_acceleration'}}");
    struct lyap_config config = *setup.config;
    struct lyap_controller external = *setup.controller;
    config.policy_kind = LYAP_POLICY_EXTERNAL;
    external.config = &config;
    struct lyap_score score =
        lyap_episode_run(&(struct lyap_episode){scenario, &external, .bare = true});
    /* The last term makes up for the hold. Without it, the error is 5e-4. */
    ck_assert(score.rmse < 1e-5 && score.effort > 0.3 && isnan(score.certified));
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
    tcase_add_test(tests, a_tick_with_no_tube_is_not_outside_it);
    tcase_add_test(tests, a_ramp_is_one_move_and_goes_on_through_lost_frames);
    tcase_add_test(tests, a_wrapped_error_goes_the_short_way);
    tcase_add_test(tests, a_law_with_feed_forward_tracks_by_itself);
    tcase_add_test(tests, a_stop_counts_against_the_settled_share);
    tcase_add_test(tests, saturation_is_no_alteration);
    tcase_add_test(tests, the_first_breach_of_a_limit_is_timed);
    tcase_add_loop_test(tests, the_default_duration_follows_the_loop_and_the_events, 0, 2);
}
