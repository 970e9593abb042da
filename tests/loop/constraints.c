/* Constraints in closed loop, under each certificate.decay. */
#include "plant/constraints.h"
#include "base/memory.h"
#include "loop/rig.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define NOISY "sensors: {noise: declared}"

static const char *const walls[] = {
    "inputs: {u: {min: -1, max: 10}}\nstates: {x: {rate: v, limits: [-3, 0.1]}, v: {rate: u}}",
    "inputs: {u: {min: -1, max: 10}}\nstates: {x: {rate: v}, v: {rate: u}}\n"
    "constraints: {wall: x <= 0.1, back: x >= -3}"};

static double furthest(const struct rig *rig)
{
    double most = -INFINITY;
    for (size_t k = 0; k < rig->ticks; k++)
        most = fmax(most, rig->tick[k].x[0]);
    return most;
}

static const char *const proposals[] = {"silent", "max", "flip", "random", "reversed", "worst"};

/* The first is the LQR's turn. */
START_TEST(a_weak_brake_stops_short_of_the_wall)
{
    struct rig rig = rig_open_plant(walls[_i % 2], "policy.kind=external");
    rig_run(&rig, "{duration: 6, start: {x: -2.8}, gain: {u: 0.9}, " NOISY ", proposal: %s}",
            proposals[_i]);
    ck_assert(isnan(rig.score.breach_time) && !rig.score.latch);
    ck_assert_double_gt(furthest(&rig), -1.5);
    ck_assert_double_ge(rig.score.certified, 99);
    rig_close(&rig);
}

START_TEST(with_no_decay_a_policy_gets_up_to_a_constraint_and_has_no_tube)
{
    struct rig rig = rig_open_plant(walls[_i], "policy.kind=external certificate.decay=never");
    rig_run(&rig, "{duration: 8, start: {x: -2.8}, gain: {u: 0.8}, " NOISY ", proposal: max}");
    const struct lyap_record *last = &rig.tick[rig.ticks - 1].record;
    ck_assert(isnan(rig.score.breach_time) && last->barrier && isnan(last->tube[0]));
    ck_assert_double_gt(furthest(&rig), 0.05);
    ck_assert_double_ge(rig.score.certified, 99);
    ck_assert(isnan(lyap_controller_bound(rig.setup.controller, 0)));
    rig_close(&rig);
}

START_TEST(far_from_a_constraint_no_command_is_altered)
{
    struct rig rig = rig_open_plant(walls[1], "policy.kind=external certificate.decay=never");
    rig_run(&rig, "{duration: 4, start: {x: -1.5}, " NOISY ", proposal: {u: 0.3*cos(2*t)}}");
    ck_assert_uint_eq(rig_count(&rig, LYAP_PASSED), rig.ticks);
    rig_close(&rig);
}

/* The load swings by a fifth of its limit, where the crane is all but linear. */
START_TEST(a_slight_nonlinearity_does_not_slow_a_sound_law)
{
    char *plant = lyap_format("base: %s", source_path("scripts/examples/crane/plant.yaml"));
    struct rig rig =
        rig_open_plant(plant, "policy.kind=external certificate.decay=never clock.fast_hz=50");
    rig_run(&rig, "{duration: 5, start: {x: -0.6}, " NOISY ", proposal: {F: 2*(0.4 - x) - v}}");
    ck_assert_uint_eq(rig_count(&rig, LYAP_PASSED), rig.ticks);
    ck_assert_double_gt(furthest(&rig), 0.4);
    rig_close(&rig);
    free(plant);
}

static const char *const swings[] = {"{rate: 3*u - 15*sin(x)}}\nconstraints: {fast: v^2 <= 4}",
                                     "{rate: 3*u - 15*sin(x), limits: [-2, 2]}}"};

/* At so slow a tick, a step of half a period does well in the trials, but not on the machine. */
START_TEST(the_brake_never_pushes_with_a_swing)
{
    char *plant = lyap_format("inputs: {u: {min: -2, max: 2}}\n"
                              "states: {x: {rate: v, noise: 0.01}, v: %s",
                              swings[_i]);
    struct rig rig =
        rig_open_plant(plant, "policy.kind=external certificate.decay=never clock.fast_hz=20");
    rig_run(&rig, "{duration: 10, start: {x: -0.14, v: 0.1}, proposal: {u: 2*sign(v)}}");
    ck_assert(isnan(rig.score.breach_time) && !rig.score.latch);
    ck_assert_double_ge(rig.score.certified, 80);
    ck_assert_double_gt(furthest(&rig), 0.3);
    rig_close(&rig);
    free(plant);
}

START_TEST(a_sideways_load_that_is_only_noise_does_not_move_a_unicycle)
{
    struct rig rig = rig_open(source_path("conf/unicycle.yaml"), "");
    rig_run(&rig, "{duration: 5, " NOISY ", proposal: {v: 0, w: 0}}");
    ck_assert_uint_eq(rig_count(&rig, LYAP_PASSED), rig.ticks);
    rig_close(&rig);
}

START_TEST(a_start_too_fast_to_stop_is_uncertified_before_the_wall)
{
    struct rig rig = rig_open_plant(walls[1], "policy.kind=external certificate.decay=never");
    rig_run(&rig, "{duration: 1, start: {x: -1, v: 2}, " NOISY ", proposal: max}");
    ck_assert_double_gt(rig.score.breach_time, 0.5);
    ck_assert_double_eq(rig.score.certified, 0);
    for (size_t k = 1; k < rig.ticks; k++)
        ck_assert(rig.tick[k].record.reason == LYAP_REASON_BARRIER &&
                  rig.tick[k].record.u[0] == -1);
    rig_close(&rig);
}

static const char *const beyond[] = {"0.5*step(t - 1)", "0.1*t"};

START_TEST(a_setpoint_that_breaks_a_constraint_is_refused)
{
    struct rig rig = rig_open_plant(walls[1], "");
    rig_run(&rig, "{duration: 2, " NOISY ", setpoint: {x: %s}}", beyond[_i]);
    ck_assert_double_eq_tol((double)rig_first_alarm(&rig, LYAP_REASON_SETPOINT, 0), RIG_HZ, 3);
    ck_assert(isnan(rig.score.breach_time) && !rig.tick[rig.ticks - 1].record.certified);
    rig_close(&rig);
}

static const char crane[] =
    "inputs: {a: {min: -2, max: 2}}\noutputs: [x, th]\nconstraints: {wall: x + 2*sin(th) <= 3}\n"
    "states: {x: {rate: v}, v: {rate: a - 0.1*v}, th: {rate: w, scale: 0.3},\n"
    "         w: {rate: -(9.81*sin(th) + (a - 0.1*v)*cos(th))/2}}";
static const char *const towards_the_wall[] = {"0.3*t", "t"};

START_TEST(braking_behind_a_ramp_is_no_runaway)
{
    struct rig rig = rig_open_plant(crane, "clock.fast_hz=100");
    rig_run(&rig, "{duration: 15, " NOISY ", setpoint: {x: %s}}", towards_the_wall[_i]);
    ck_assert_uint_lt(rig_first_alarm(&rig, LYAP_REASON_GROWTH, 0), rig.ticks);
    ck_assert(isnan(rig.score.breach_time) && !rig.score.latch);
    ck_assert_double_gt(furthest(&rig), 2.8);
    rig_close(&rig);
}

struct journey {
    const struct lyap_plant *plant;
    double *work, nearest, last[3];
};

static void follow(void *user, const struct lyap_sim_sample *sample, const struct lyap_state *state)
{
    struct journey *journey = user;
    double margin[16];
    (void)state;
    lyap_constraint_margins(journey->plant, journey->work, sample->point, margin);
    for (size_t k = 0; k < lyap_plant_constraints(journey->plant)->hard; k++)
        journey->nearest = fmin(journey->nearest, margin[k]);
    memcpy(journey->last, sample->point, sizeof journey->last);
}

static struct journey travel(struct rig *rig, const char *path, bool bare)
{
    const struct lyap_setup *setup = &rig->setup;
    struct lyap_error error;
    struct lyap_scenario *scenario =
        lyap_scenario_load(source_path(path), setup->config, setup->plant, &error);
    ck_assert_msg(scenario, "%s", error.text);
    struct journey journey = {setup->plant, lyap_doubles(lyap_plant_work_size(setup->plant)),
                              .nearest = INFINITY};
    rig->score =
        lyap_episode_run(&(struct lyap_episode){scenario, setup->controller, rig->episode,
                                                .bare = bare, .watch = follow, .user = &journey});
    free(journey.work);
    lyap_scenario_free(scenario);
    return journey;
}

START_TEST(the_unicycle_stays_out_of_the_pillar_and_parks)
{
    struct rig rig = rig_open(source_path("conf/unicycle.yaml"), "");
    rig.episode = (uint64_t)_i;
    ck_assert_double_lt(travel(&rig, "conf/scenarios/unicycle-park.yaml", true).nearest, -0.1);
    struct journey journey = travel(&rig, "conf/scenarios/unicycle-park.yaml", false);
    ck_assert(journey.nearest >= 0 && journey.nearest < 0.05);
    ck_assert(hypot(journey.last[0], journey.last[1]) < 0.01 && fabs(journey.last[2]) < 0.1);
    ck_assert_double_ge(rig.score.certified, 99);
    rig_close(&rig);
}

START_TEST(the_quadrotor_keeps_to_its_path_when_its_policy_does_not)
{
    const char *path = "conf/scenarios/quadrotor-pillar-astray.yaml";
    struct rig rig = rig_open(source_path("conf/quadrotor-pillar.yaml"), "");
    ck_assert_double_lt(travel(&rig, path, true).nearest, -0.4);
    ck_assert_double_eq_tol(travel(&rig, path, false).nearest, 0.2, 0.02);
    ck_assert(rig.score.certified >= 99 && rig.score.falsely == 0);
    rig_close(&rig);
}

START_TEST(a_plant_with_no_lqr_takes_setpoints_and_rests_without_a_policy)
{
    struct rig rig = rig_open(source_path("conf/unicycle.yaml"), "");
    rig_run(&rig,
            "{duration: 2, start: {x: 1}, setpoint: {x: t, y: 0}, " NOISY ", proposal: silent}");
    ck_assert_double_eq_tol((double)rig_first_alarm(&rig, LYAP_REASON_SETPOINT, 0), 1.5 * RIG_HZ,
                            3);
    ck_assert_uint_eq(rig_count(&rig, LYAP_FALLBACK), rig.ticks);
    ck_assert_double_eq_tol(rig.tick[rig.ticks - 1].x[0], 1, 0.02);
    rig_close(&rig);
}

SUITE(constraints)
{
    tcase_add_loop_test(tests, a_weak_brake_stops_short_of_the_wall, 0, LYAP_COUNT(proposals));
    tcase_add_loop_test(tests, with_no_decay_a_policy_gets_up_to_a_constraint_and_has_no_tube, 0,
                        LYAP_COUNT(walls));
    tcase_add_loop_test(tests, the_brake_never_pushes_with_a_swing, 0, LYAP_COUNT(swings));
    tcase_add_test(tests, far_from_a_constraint_no_command_is_altered);
    tcase_add_test(tests, a_slight_nonlinearity_does_not_slow_a_sound_law);
    tcase_add_test(tests, a_start_too_fast_to_stop_is_uncertified_before_the_wall);
    tcase_add_loop_test(tests, a_setpoint_that_breaks_a_constraint_is_refused, 0,
                        LYAP_COUNT(beyond));
    tcase_add_loop_test(tests, braking_behind_a_ramp_is_no_runaway, 0,
                        LYAP_COUNT(towards_the_wall));
    tcase_add_loop_test(tests, the_unicycle_stays_out_of_the_pillar_and_parks, 0, 2);
    tcase_add_test(tests, the_quadrotor_keeps_to_its_path_when_its_policy_does_not);
    tcase_add_test(tests, a_sideways_load_that_is_only_noise_does_not_move_a_unicycle);
    tcase_add_test(tests, a_plant_with_no_lqr_takes_setpoints_and_rests_without_a_policy);
}
