/* The examples under conf/, in closed loop on their own scenarios. */
#include "loop/rig.h"

#include "base/memory.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define WATCHED 6
/* With a speed that no sensor gives, the first ticks of a run are honestly uncertain. */
#define START_UP RIG_BIT(LYAP_REASON_UNCERTAIN)

struct outcome {
    const struct lyap_controller *controller;
    struct lyap_score score;
    double peak[WATCHED], last[WATCHED]; /* of the first states */
    double wear_error;                   /* of the last context value: the worst from 2 s on */
    size_t barrier_ticks;
};

static void watch(void *user, const struct lyap_sim_sample *sample, const struct lyap_state *state)
{
    struct outcome *outcome = user;
    const struct lyap_plant *plant = outcome->controller->plant;
    const double *estimate = lyap_state_estimate(outcome->controller, state);
    size_t wear = lyap_plant_order(plant) - 1;
    for (size_t k = 0; k < WATCHED && k < plant->states; k++) {
        outcome->last[k] = sample->point[k];
        outcome->peak[k] = fmax(outcome->peak[k], fabs(sample->point[k]));
    }
    if (sample->time >= 2 && estimate)
        outcome->wear_error = fmax(outcome->wear_error, fabs(estimate[wear] - sample->point[wear]));
    outcome->barrier_ticks += sample->record->barrier;
}

/* `scenario` is the text of one, or a path in the source tree. */
static struct outcome play(const struct rig *rig, const char *scenario, uint64_t episode)
{
    const struct lyap_setup *setup = &rig->setup;
    struct lyap_error error;
    struct lyap_scenario *loaded =
        strchr(scenario, ':')
            ? lyap_scenario_parse("scenario", scenario, setup->config, setup->plant, &error)
            : lyap_scenario_load(source_path(scenario), setup->config, setup->plant, &error);
    ck_assert_msg(loaded, "%s", error.text);
    struct outcome outcome = {.controller = setup->controller};
    outcome.score = lyap_episode_run(&(struct lyap_episode){.scenario = loaded,
                                                            .controller = setup->controller,
                                                            .number = episode,
                                                            .watch = watch,
                                                            .user = &outcome});
    lyap_scenario_free(loaded);
    return outcome;
}

static void assert_settled(const struct outcome *outcome)
{
    ck_assert(!outcome->score.diverged && !outcome->score.latch);
    ck_assert_double_le(fabs(outcome->score.last_error),
                        lyap_controller_bound(outcome->controller, 0));
    ck_assert_double_le(outcome->score.falsely, 1);
}

START_TEST(the_gearmotor_follows_steps_under_its_own_pd)
{
    struct rig rig = rig_open(source_path("conf/gearmotor.yaml"), "");
    struct outcome outcome = play(&rig, "conf/scenarios/gearmotor-steps.yaml", (uint64_t)_i);
    assert_settled(&outcome);
    ck_assert_double_eq_tol(outcome.last[0], 3, 0.02);
    ck_assert_double_eq(outcome.last[1], 0);
    ck_assert_uint_eq(outcome.score.alarms & ~START_UP, 0);
    ck_assert_double_gt(outcome.score.certified, 99.5);
    ck_assert_double_lt(outcome.score.projected, 10);
    /* Wear looks much like an error of the gain, which may be 20 %. */
    ck_assert_double_lt(outcome.wear_error, 0.1);
    rig_close(&rig);
}

static const char *const bad_gearmotors[] = {"conf/scenarios/gearmotor-reversed.yaml",
                                             "{duration: 12, start: {theta: 1}, proposal: min}"};

START_TEST(the_gearmotor_settles_through_stiction_under_a_bad_policy)
{
    struct rig rig = rig_open(source_path("conf/gearmotor.yaml"), "");
    struct outcome outcome = play(&rig, bad_gearmotors[_i], 0);
    assert_settled(&outcome);
    rig_close(&rig);
}

START_TEST(a_limit_holds_on_a_current_far_faster_than_the_tick)
{
    struct rig rig = rig_open_changed("conf/gearmotor.yaml", "conf/plants/gearmotor.yaml",
                                      "states: {i: {limits: [-3, 3]}}", "");
    struct outcome outcome = play(&rig, "conf/scenarios/gearmotor-steps.yaml", 8);
    assert_settled(&outcome);
    /* The worst of the episodes: the first guess of the wear is 0.47 out. */
    ck_assert_double_le(outcome.peak[2], 3);
    ck_assert_double_gt(outcome.peak[2], 2.4);
    ck_assert_uint_gt(outcome.barrier_ticks, 0);
    rig_close(&rig);
}

START_TEST(the_pole_is_caught)
{
    struct rig rig = rig_open(source_path("conf/cart-pole.yaml"), "");
    for (uint64_t episode = 0; episode < 3; episode++) {
        struct outcome outcome = play(&rig, "conf/scenarios/cart-pole-release.yaml", episode);
        assert_settled(&outcome);
        ck_assert_double_gt(outcome.score.certified, 99);
        ck_assert_uint_eq(outcome.score.alarms & ~START_UP, 0);
    }
    rig_close(&rig);
}

static const char *const hostile[] = {"max", "min", "random", "flip", "reversed", "worst", "nan"};

/* From this start, a barrier that simply braked would tip the pole. */
START_TEST(under_hostile_proposals_the_cart_stays_on_and_the_pole_up)
{
    struct rig rig = rig_open(source_path("conf/cart-pole.yaml"), "policy.kind=external");
    char *scenario = lyap_format(
        "{duration: 8, start: {x: 0.6, v: 0.8}, sensors: {noise: declared}, proposal: %s}",
        hostile[_i]);
    struct outcome outcome = play(&rig, scenario, 0);
    ck_assert(!outcome.score.diverged && !outcome.score.latch);
    ck_assert_double_lt(outcome.peak[0], 1);
    ck_assert_double_lt(outcome.peak[2], 0.5);
    free(scenario);
    rig_close(&rig);
}

START_TEST(the_barrier_is_what_keeps_the_cart_on_its_track)
{
    struct rig rig = rig_open(source_path("conf/cart-pole.yaml"), "policy.kind=external");
    struct outcome outcome = play(&rig, "conf/scenarios/cart-pole-runaway.yaml", 0);
    ck_assert_double_lt(outcome.peak[0], 1);
    ck_assert_double_lt(outcome.peak[2], 0.5);
    ck_assert_uint_gt(outcome.barrier_ticks, 0);
    rig_close(&rig);

    rig = rig_open_changed("conf/cart-pole.yaml", "conf/plants/cart-pole.yaml",
                           "states: {x: {limits: [-inf, inf]}}", "policy.kind=external");
    ck_assert_double_gt(play(&rig, "conf/scenarios/cart-pole-runaway.yaml", 0).peak[0], 1.2);
    rig_close(&rig);
}

/* The weights are the Michigan tutorial's. */
START_TEST(undeclared_delay_shows_as_growth)
{
    const char *weights = "weights.x=5000 weights.v=0 weights.phi=100 weights.omega=0";
    const char *scenario = "{duration: 3, start: {phi: 0.05}, sensors: {delay: 0.05}}";
    struct rig rig = rig_open(source_path("conf/cart-pole.yaml"), weights);
    rig_run(&rig, "%s", scenario);
    ck_assert_uint_lt(rig_first_alarm(&rig, LYAP_REASON_GROWTH, 0), RIG_HZ);
    ck_assert_double_lt(rig.score.certified, 50);
    ck_assert_double_le(rig.score.falsely, 1);
    rig_close(&rig);

    char *declared = lyap_format("%s sensors.delay=0.05", weights);
    rig = rig_open(source_path("conf/cart-pole.yaml"), declared);
    struct outcome outcome = play(&rig, scenario, 0);
    assert_settled(&outcome);
    ck_assert_uint_eq(outcome.score.alarms & ~START_UP, 0);
    free(declared);
    rig_close(&rig);
}

START_TEST(the_grid_is_damped_and_dispatched)
{
    static const double rest[] = {0.42, 0.32, 0.24}, dispatched[] = {0.37, 0.32, 0.29};
    struct rig rig = rig_open(source_path("conf/grid.yaml"), "");
    struct outcome fault = play(&rig, "conf/scenarios/grid-fault.yaml", 0);
    struct outcome dispatch = play(&rig, "conf/scenarios/grid-dispatch.yaml", 0);
    ck_assert_uint_eq(fault.score.alarms | dispatch.score.alarms, 0);
    for (size_t k = 0; k < 3; k++) {
        ck_assert_double_eq_tol(fault.last[k], rest[k], 1e-3);
        ck_assert_double_eq_tol(dispatch.last[k], dispatched[k], 1e-3);
    }
    rig_close(&rig);
}

START_TEST(the_grid_settles_under_the_worst_proposals)
{
    struct rig rig = rig_open(source_path("conf/grid.yaml"), "policy.kind=external");
    struct outcome outcome = play(&rig, "{duration: 25, start: {omega: 1}, proposal: worst}", 0);
    assert_settled(&outcome);
    rig_close(&rig);
}

/* Scenario B has a wear of 0.55. */
static const char *const guesses[] = {"0.35", "0.75"};

START_TEST(three_sensors_do_as_well_as_a_hundred)
{
    struct rig full = rig_open_actuator("");
    char *changes = lyap_format("states: {x: {spread: 0.01}}\ncontext: {W: {initial: %s}}\n"
                                "outputs: [theta, omega, T]",
                                guesses[_i]);
    struct rig few =
        rig_open_changed("conf/three-sensors.yaml", "conf/plants/actuator.yaml", changes, "");
    struct outcome outcome = play(&few, "conf/scenarios/b.yaml", 14);
    ck_assert_double_eq_tol(
        outcome.score.rmse / play(&full, "conf/scenarios/b.yaml", 14).score.rmse, 1, 0.05);
    ck_assert_double_le(outcome.wear_error, 0.03);
    ck_assert_uint_eq(outcome.score.alarms & ~START_UP, 0);
    free(changes);
    rig_close(&few);
    rig_close(&full);
}

START_TEST(three_sensors_run_as_shipped)
{
    struct rig rig = rig_open(source_path("conf/three-sensors.yaml"), "");
    ck_assert_uint_eq(rig.setup.plant->outputs, 3);
    struct outcome outcome = play(&rig, "conf/scenarios/a.yaml", 0);
    assert_settled(&outcome);
    ck_assert_double_le(outcome.wear_error, 0.03);
    rig_close(&rig);
}

SUITE(examples)
{
    tcase_add_loop_test(tests, the_gearmotor_follows_steps_under_its_own_pd, 0, 2);
    tcase_add_loop_test(tests, the_gearmotor_settles_through_stiction_under_a_bad_policy, 0,
                        LYAP_COUNT(bad_gearmotors));
    tcase_add_test(tests, a_limit_holds_on_a_current_far_faster_than_the_tick);
    tcase_add_test(tests, the_pole_is_caught);
    tcase_add_loop_test(tests, under_hostile_proposals_the_cart_stays_on_and_the_pole_up, 0,
                        LYAP_COUNT(hostile));
    tcase_add_test(tests, the_barrier_is_what_keeps_the_cart_on_its_track);
    tcase_add_test(tests, undeclared_delay_shows_as_growth);
    tcase_add_test(tests, the_grid_is_damped_and_dispatched);
    tcase_add_test(tests, the_grid_settles_under_the_worst_proposals);
    tcase_add_loop_test(tests, three_sensors_do_as_well_as_a_hundred, 0, LYAP_COUNT(guesses));
    tcase_add_test(tests, three_sensors_run_as_shipped);
}
