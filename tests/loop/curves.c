/* Inputs that act through a monotone curve, on machines that differ from their models. */
#include "loop/rig.h"

#include "base/memory.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define PUMP                                                                                       \
    "inputs: {V: {min: 0, max: 500}}\n"                                                            \
    "let:\n"                                                                                       \
    "  slip: (377 - w)/377\n"                                                                      \
    "  Te: 3*0.076*slip/377*V^2/((0.36*slip + 0.076)^2 + (slip*377*0.00063)^2)\n"                  \
    "states:\n"                                                                                    \
    "  Q: {range: [0.02, 0.3], scale: 0.1, setpoint: 0.11, noise: 0.0005,\n"                       \
    "      rate: (8.24123e-5*sqrt(12.7*w^2 + 17984.6*w*Q - 50000) - Q)/5}\n"                       \
    "  w: {range: [250, 376], scale: 50, initial: 340, noise: 0.1,\n"                              \
    "      rate: (Te - 0.008*w + 9179.4*Q^2 - 5.77703*w*Q - 0.00149204*w^2)/50}\n"
#define CAR                                                                                        \
    "inputs: {steer: {min: -0.9, max: 0.9}}\n"                                                     \
    "states: {y: {rate: 5*sin(heading), noise: 0.002}, heading: {rate: 5*tan(steer)/2.5}}\n"
#define TANK(curve)                                                                                \
    "inputs: {u: {min: 0, max: 1}}\n"                                                              \
    "states: {h: {rate: '" curve " - 0.3*sqrt(h)', range: [0, 4], setpoint: 1, noise: 0.002}}\n"
#define HEATER                                                                                     \
    "inputs: {V: {min: 0, max: 10, safe: 1}}\n"                                                    \
    "states: {T: {rate: (V^2 - T)/2, scale: 50, setpoint: 36, noise: 0.05}}\n"

static const struct {
    const char *plant, *settings, *scenario;
    double scale, sigma;
} loops[] = {
    {PUMP, "clock.fast_hz=5", "duration: 400, start: {Q: 0.1}", 0.1, 0.0005},
    {CAR, "protection.slew.steer=3", "duration: 15, start: {y: 0.5}", 1, 0.002},
    {TANK("30^(u - 1)"), "clock.fast_hz=20", "duration: 60, start: {h: 0.6}", 1, 0.002},
    {TANK("0.2*u + 0.6*u^3"), "clock.fast_hz=20", "duration: 60, start: {h: 1.4}", 1, 0.002},
    {TANK("0.7*sqrt(1 - u)"), "clock.fast_hz=20", "duration: 60, start: {h: 1.4}", 1, 0.002},
    {TANK("max(u - 0.2, 0)"), "clock.fast_hz=20", "duration: 60, start: {h: 1.4}", 1, 0.002},
    {HEATER "outputs: {T: {}, volts: {value: V, noise: 0.2}}", "", "duration: 30, start: {T: 20}",
     50, 0.05},
};

START_TEST(each_curve_meets_the_targets_with_a_fifth_of_gain_error)
{
    struct rig rig = rig_open_plant(loops[_i / 2].plant, loops[_i / 2].settings);
    const struct lyap_plant *plant = rig.setup.plant;
    rig_run(&rig, "{%s, gain: {%s: %g}, sensors: {noise: declared}}", loops[_i / 2].scenario,
            LYAP_INPUTS(plant, plant->variable)->name, _i % 2 ? 0.8 : 1.2);
    rig_expect_targets(&rig, loops[_i / 2].scale, loops[_i / 2].sigma);
    rig_close(&rig);
}
END_TEST

/* The machine here is the test's own, so nothing but the step turns volts into heat. */
START_TEST(a_bridge_deals_in_the_real_input)
{
    struct rig rig = rig_open_plant(HEATER, "protection.slew.V=40");
    struct lyap_state *state = lyap_state_new(rig.setup.controller);
    struct lyap_record record = {.u = {1}};
    double T = 25;
    for (int k = 0; k < 2000; k++) {
        double before = record.u[0];
        lyap_step(rig.setup.controller, NULL, state,
                  &(struct lyap_input){.y = &T, .has_applied = true, .applied = {before}}, &record);
        ck_assert(fabs(record.u[0] - before) <= 0.2 + 1e-12);
        ck_assert(k || fabs(record.u[0] - 1.2) < 1e-9);
        T += 0.005 * (1.1 * record.u[0] * record.u[0] - T) / 2;
    }
    ck_assert(record.certified && fabs(T - 36) < 0.05);
    ck_assert_double_eq_tol(record.u[0], sqrt(36 / 1.1), 0.01);
    ck_assert_double_eq_tol(record.proposal[0], record.u[0], 1e-9);
    lyap_step(rig.setup.controller, NULL, state,
              &(struct lyap_input){.y = &T, .command = LYAP_COMMAND_STOP}, &record);
    ck_assert(record.u[0] == 1);
    free(state);
    rig_close(&rig);
}
END_TEST

START_TEST(a_sound_policy_passes_untouched)
{
    struct rig rig = rig_open_plant(HEATER, "policy.kind=external");
    rig_run(
        &rig,
        "{duration: 2, start: {T: 36}, proposal: {V: 6 + 0.01*sin(t) + 0.5*(V - 6)*step(t - 1)}}");
    for (size_t k = 0; k < rig.ticks; k++) {
        const struct lyap_record *record = &rig.tick[k].record;
        ck_assert(record->verdict == LYAP_PASSED && record->u[0] == record->proposal[0]);
        ck_assert(fabs(record->u[0] - 6) < 0.025 && fabs(rig.tick[k].x[0] - 36) < 0.2);
    }
    rig_close(&rig);
}
END_TEST

START_TEST(a_hostile_policy_cannot_break_a_limit)
{
    struct rig rig =
        rig_open_plant(CAR "constraints: {kerb: y <= 1}",
                       "policy.kind=external certificate.decay=never protection.slew.steer=3");
    rig_run(&rig, "{duration: 5, proposal: {steer: 0.9*step(0.6 - heading)}, gain: {steer: 0.85}, "
                  "sensors: {noise: declared}}");
    double nearest = 0;
    for (size_t k = 0; k < rig.ticks; k++)
        nearest = fmax(nearest, rig.tick[k].x[0]);
    ck_assert_msg(nearest > 0.5 && nearest <= 1, "%g", nearest);
    rig_close(&rig);
}
END_TEST

static const char *const refused[][2] = {
    {TANK("4*u*(1.2 - u)"), "is not monotone: it turns back near 0.6"},
    {TANK("(u - 0.3)^2"), "is not monotone: it turns back near 0.2998"},
    {TANK("tan(2*u)"), "is not monotone"},
    {TANK("log(u)"), "is not finite at 0"},
    {TANK("0.2*u + 0.5*step(u - 0.5)"), "jumps at 0.5"},
    {TANK("u^2 + h*u"), "is not affine in the inputs"},
    {TANK("sin(u*h)"), "'sin(u*h)'"},
};

START_TEST(a_curve_with_no_inverse_is_refused)
{
    struct lyap_error error = rig_refusal(refused[_i][0]);
    ck_assert_msg(strstr(error.text, refused[_i][1]) && strstr(error.text, "plant.yaml:2:"), "%s",
                  error.text);
}
END_TEST

SUITE(curves)
{
    tcase_add_loop_test(tests, each_curve_meets_the_targets_with_a_fifth_of_gain_error, 0,
                        2 * LYAP_COUNT(loops));
    tcase_add_test(tests, a_bridge_deals_in_the_real_input);
    tcase_add_test(tests, a_sound_policy_passes_untouched);
    tcase_add_test(tests, a_hostile_policy_cannot_break_a_limit);
    tcase_add_loop_test(tests, a_curve_with_no_inverse_is_refused, 0, LYAP_COUNT(refused));
}
