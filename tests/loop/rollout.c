/* The brake's course on a linear plant, where its adjoint must be exact. */
#include "base/random.h"
#include "controller/tick.h"
#include "loop/rig.h"

#include <math.h>
#include <stdlib.h>

#define STATES 4
#define INPUTS 2
#define WIDTH (STATES + INPUTS)
#define STEP 8
#define STARTS 200
#define NUDGE 1e-6

static const char coupled_masses[] =
    "{inputs: {f: {min: -2, max: 3}, g: {min: -1, max: 1}}, states: {"
    "x: {rate: v, limits: [-5, 5], setpoint: 0}, v: {rate: f + 0.5*g + 0.3*(y - x)}, "
    "y: {rate: w, setpoint: 0}, w: {rate: g - 0.2*f + 0.3*(x - y)}}}";

struct course_rig {
    struct lyap_rollout rollout;
    struct lyap_authority authority;
    double *start;
};

static size_t bind_course(struct course_rig *rig, const struct lyap_brake *brake, double *memory)
{
    const struct lyap_plant *plant = brake->step.kalman->plant;
    struct lyap_flat flat = {memory, 0};
    lyap_rollout_bind(&rig->rollout, brake, &flat);
    rig->rollout.work.plant_work = lyap_flat_doubles(&flat, lyap_plant_work_size(plant));
    rig->rollout.authority = &rig->authority;
    rig->start = lyap_flat_doubles(&flat, lyap_plant_point_size(plant));
    return flat.used;
}

/* The first state at STEP. */
static double course_from(struct course_rig *rig)
{
    lyap_rollout_run(&rig->rollout, rig->start);
    ck_assert_uint_ge(rig->rollout.steps, STEP);
    return rig->rollout.course[(size_t)STEP * STATES];
}

static double central_difference(struct course_rig *rig, double *value)
{
    *value += NUDGE;
    double above = course_from(rig);
    *value -= 2 * NUDGE;
    double below = course_from(rig);
    *value += NUDGE;
    return (above - below) / (2 * NUDGE);
}

/* Returns how many limits and slews the course met. */
static size_t check_adjoint(struct course_rig *rig)
{
    double adjoint[WIDTH] = {1}, spare[WIDTH];
    course_from(rig);
    size_t pin = rig->rollout.pins;
    while (pin && rig->rollout.pin[pin - 1].step >= STEP)
        pin--;
    size_t met = pin;
    for (size_t step = STEP; step; step--)
        lyap_rollout_pull_back(&rig->rollout, step, &pin, 1, adjoint, spare);
    for (size_t k = 0; k < WIDTH; k++) {
        double *value = k < STATES ? rig->start + k : rig->authority.last + k - STATES;
        ck_assert_double_eq_tol(adjoint[k], central_difference(rig, value), 1e-5);
    }
    return met;
}

START_TEST(the_adjoint_agrees_with_differences_through_saturation_and_slew)
{
    struct rig loop =
        rig_open_plant(coupled_masses, _i ? "protection.slew.f=4 protection.slew.g=2" : "");
    const struct lyap_brake *brake = &loop.setup.controller->plan->filter.brake;
    struct course_rig rig = {0};
    struct lyap_random random = lyap_random_seed(1, 0);
    double *memory = lyap_doubles(bind_course(&rig, brake, NULL));
    size_t saturated = 0;
    bind_course(&rig, brake, memory);
    lyap_brake_use_schedule(&rig.rollout.work, brake->nominal);
    lyap_authority_nominal(&rig.authority, brake->limits, brake->step.kalman, (double[INPUTS]){0});
    for (size_t start = 0; start < STARTS; start++) {
        for (size_t i = 0; i < STATES; i++)
            rig.start[i] = lyap_random_uniform(&random, -1, 1);
        for (size_t j = 0; j < INPUTS; j++)
            rig.authority.last[j] = lyap_random_uniform(&random, -0.5, 0.5);
        saturated += check_adjoint(&rig) > 0;
    }
    ck_assert_uint_gt(saturated, STARTS / 2);
    free(memory);
    rig_close(&loop);
}

SUITE(rollout)
{
    tcase_add_loop_test(tests, the_adjoint_agrees_with_differences_through_saturation_and_slew, 0,
                        2);
}
