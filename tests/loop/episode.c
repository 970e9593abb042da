#include "suites.h"

#include "base/memory.h"
#include "design/setup.h"
#include "sim/episode.h"

#include <math.h>

static struct lyap_setup setup;

/* What the watch hook saw. */
static struct {
    double lowest, highest, least_rate; /* of the command; of V's growth, less alpha V */
    double largest_gap;                 /* between the scorer's decay and the step's */
} seen;

static void watch(void *user, const struct lyap_sim_sample *sample, const struct lyap_state *state)
{
    (void)user, (void)state;
    seen.lowest = fmin(seen.lowest, sample->point[1]);
    seen.highest = fmax(seen.highest, sample->point[1]);
    seen.least_rate = fmin(seen.least_rate, sample->decay - setup.config->alpha * sample->V);
    if (sample->record)
        seen.largest_gap = fmax(seen.largest_gap, fabs(sample->decay - sample->record->decay));
}

/* On x' = u, with u from -1 to 2. */
static struct lyap_score play(const char *text, bool raw)
{
    struct lyap_error error;
    scratch_file("p.yaml", "parameters: {b: 1}\ninputs: {u: {min: -1, max: 2}}\n"
                           "states: {x: {rate: b*u}}");
    const char *config = scratch_file(
        "c.yaml", "{plant: p.yaml, policy: {kind: external}, estimator: {exact: true}, "
                  "certificate: {alpha: 0.5, approach: 0.5}}");
    ck_assert_msg(!lyap_setup_open(&setup, config, NULL, 0, &error), "%s", error.text);
    struct lyap_scenario *scenario =
        lyap_scenario_parse("s.yaml", text, setup.config, setup.plant, &error);
    ck_assert_msg(scenario, "%s", error.text);
    seen.lowest = seen.least_rate = INFINITY;
    seen.highest = -INFINITY;
    struct lyap_score score = lyap_episode_run(&(struct lyap_episode){
        .scenario = scenario, .controller = setup.controller, .raw = raw, .watch = watch});
    lyap_scenario_free(scenario);
    lyap_setup_close(&setup);
    return score;
}

START_TEST(a_ramp_scores_as_by_hand)
{
    struct lyap_score score = play("{duration: 2, start: {x: 0.5}, proposal: {u: -0.5}}", true);
    ck_assert_uint_eq(score.ticks, 400);
    ck_assert_double_eq_tol(score.rmse, sqrt(1 / 12.0), 1e-5);
    ck_assert_double_eq_tol(score.overshoot, 0.5 - 0.5 * 0.005, 1e-9);
    ck_assert_double_eq_tol(score.effort, 0.5, 1e-9);
    ck_assert_double_eq_tol(score.truly, 50, 0.5);
    ck_assert_double_nan(score.certified);
}
END_TEST

/* x'' = -x, whose square has a mean of a half over a period. */
START_TEST(a_law_may_have_integrals)
{
    struct lyap_score score = play(
        "{duration: 6.285, start: {x: 0.5}, integrals: {area: x}, proposal: {u: -area}}", true);
    ck_assert_double_eq_tol(score.rmse, 0.5 * sqrt(0.5), 1e-3);
    ck_assert_double_eq_tol(score.overshoot, 0.5, 1e-3);
}
END_TEST

START_TEST(divergence_ends_the_episode)
{
    struct lyap_score score = play("{proposal: max, score: {diverged: 1.001}}", true);
    ck_assert(score.diverged);
    ck_assert_uint_eq(score.ticks, 102);
}
END_TEST

static const struct {
    const char *source;
    double lowest, highest;
} sources[] = {{"min", -1, -1}, {"max", 2, 2},    {"flip", -1, 2}, {"random", -1, 2},
               {"nan", 0, 0},   {"silent", 0, 0}, {"worst", 2, 2}};

START_TEST(sources_span_what_they_say)
{
    char text[128];
    snprintf(text, sizeof text, "{duration: 2, start: {x: 1}, proposal: %s}", sources[_i].source);
    play(text, true);
    ck_assert_double_eq_tol(seen.lowest, sources[_i].lowest, 0.05);
    ck_assert_double_eq_tol(seen.highest, sources[_i].highest, 0.05);
}
END_TEST

START_TEST(hostile_sources_raise_v)
{
    play(_i ? "{duration: 1, start: {x: -1}, proposal: worst}"
            : "{duration: 1, start: {x: -1}, proposal: reversed}",
         true);
    ck_assert_double_gt(seen.least_rate, 0);
}
END_TEST

START_TEST(the_judge_agrees_with_an_exact_controller)
{
    struct lyap_score score = play("{duration: 2, start: {x: 1}, proposal: max}", false);
    ck_assert_double_lt(seen.largest_gap, 1e-6);
    ck_assert(score.truly == 100 && score.projected == 100 && score.falsely == 0);
}
END_TEST

START_TEST(the_judge_uses_the_true_plant)
{
    struct lyap_score score =
        play("{duration: 0.1, start: {x: 1}, parameters: {b: -1}, proposal: min}", false);
    ck_assert_double_eq(score.truly, 0);
}
END_TEST

SUITE(episode)
{
    tcase_add_test(tests, a_ramp_scores_as_by_hand);
    tcase_add_test(tests, a_law_may_have_integrals);
    tcase_add_test(tests, divergence_ends_the_episode);
    tcase_add_loop_test(tests, sources_span_what_they_say, 0, LYAP_COUNT(sources));
    tcase_add_loop_test(tests, hostile_sources_raise_v, 0, 2);
    tcase_add_test(tests, the_judge_agrees_with_an_exact_controller);
    tcase_add_test(tests, the_judge_uses_the_true_plant);
}
