/* Each part of the claim: flaws that only it reveals, and the size of the region that is left. */
#include "unit/proofs.h"

#include "base/memory.h"

#include <stdlib.h>

#define CART(x, v, more)                                                                           \
    "{inputs: {u: {min: -2, max: 2}}, states: {x: {rate: v" x "}, v: {rate: u" v "}}" more "}"
#define ROD(u, x)                                                                                  \
    "{inputs: {u: {min: -12, max: 12" u "}}, states: {x: {rate: v" x "}, v: {rate: 10*sin(x) + "   \
    "u}}}"

/* The greatest level of the sound controller does not hold for the flawed one. */
static const struct {
    const char *sound, *flawed, *settings;
    enum lyap_failure failure;
} flaws[] = {
    /* A range that the flow crosses, whatever the command. */
    {CART("", "", ""), CART(", range: [-0.4, 0.4], scale: 1", "", ""), "", LYAP_FAILS_AT_CUT},
    /* An obstacle of 2 mm, and a limit. */
    {CART("", "", ""), CART("", "", ", constraints: {post: (x - 0.3)^2 + (v + 0.5)^2/1e4 >= 1e-6}"),
     "", LYAP_FAILS_AT_CUT},
    {CART("", "", ""), CART(", limits: [-inf, 0.4], scale: 1", "", ""), "", LYAP_FAILS_AT_CUT},
    /* A range that can be kept, but only by too slow a decay. */
    {CART("", "", ""), CART("", ", range: [-0.1, 0.1], scale: 1", ""), "", LYAP_FAILS_TOGETHER},
    {ROD("", ""), ROD(", tolerance: 10%", ""), "", LYAP_FAILS_TO_DECAY},
    {ROD("", ""), ROD(", disturbance: 1", ""), "", LYAP_FAILS_TO_DECAY},
    {ROD("", ""), ROD("", ""), "verify.setpoint.max.x=0.3", LYAP_FAILS_TO_DECAY},
};

/* The flawed controller gets the sound one's V. */
START_TEST(planted_flaws_are_refuted)
{
    size_t flaw = (size_t)_i / LYAP_METHODS;
    enum lyap_method method = _i % LYAP_METHODS;
    char *settings = lyap_format(GENTLE " certificate.bound.x=0.02 %s", flaws[flaw].settings);
    struct lyap_setup sound = open_plant(flaws[flaw].sound, GENTLE " certificate.bound.x=0.02");
    struct lyap_setup flawed = open_plant(flaws[flaw].flawed, settings);
    double level = greatest_level(&sound, LYAP_METHOD_LINEAR);
    replace_model(&flawed, lyap_weights_copy(lyap_model_weights(sound.model)));
    struct lyap_theorem theorem = theorem_of(&flawed);
    struct lyap_finding finding = prove(&theorem, method, level);
    ck_assert_int_ne(finding.outcome, LYAP_PROVED);
    if (method != LYAP_METHOD_MATRIX) {
        ck_assert_int_eq(finding.outcome, LYAP_REFUTED);
        expect_true_counterexample(&flawed, &finding.counterexample);
    }
    finding = prove(&theorem, method, 0);
    ck_assert_int_eq(finding.outcome, LYAP_PROVED);
    ck_assert_double_lt(finding.level, level);
    ck_assert(method == LYAP_METHOD_MATRIX ||
              finding.counterexample.failure == flaws[flaw].failure);
    ck_assert_int_eq(count_failures(flawed.controller, finding.level), 0);
    lyap_setup_close(&sound);
    lyap_setup_close(&flawed);
    free(settings);
}
END_TEST

/* This V decays at every instant, but a command that is held for 2 s overshoots. */
START_TEST(too_slow_a_tick_is_refuted)
{
    struct lyap_setup fast = open_plant(CART("", "", ""), GENTLE);
    struct lyap_setup slow = open_plant(CART("", "", ""), GENTLE " clock.fast_hz=0.5");
    replace_model(&slow, lyap_weights_copy(lyap_model_weights(fast.model)));
    struct lyap_theorem theorem = theorem_of(&slow);
    struct lyap_finding finding = prove(&theorem, _i, 0);
    ck_assert_int_eq(finding.outcome, LYAP_REFUTED);
    expect_true_counterexample(&slow, &finding.counterexample);
    theorem.stepper = NULL;
    theorem.premises.pointwise = true;
    ck_assert_int_eq(prove(&theorem, _i, 0).outcome, LYAP_PROVED);
    lyap_setup_close(&fast);
    lyap_setup_close(&slow);
}
END_TEST

/* Bounds from a hundredth of the range to all of it, on random plants with and without saturation.
 */
START_TEST(a_looser_bound_loses_no_region)
{
    struct lyap_random random = lyap_random_seed(5, (uint64_t)_i);
    double gravity = lyap_random_uniform(&random, 0, 10),
           limit = lyap_random_uniform(&random, 1, 9);
    double range = lyap_random_uniform(&random, 0.3, 3), widest = 0;
    char *plant = lyap_format("{inputs: {u: {min: -%g, max: %g}}, states: {x: {range: [-%g, %g], "
                              "rate: v}, v: {range: [-2, 2], rate: %g*%s + u}}}",
                              limit, limit, range, range, gravity, _i % 2 ? "x" : "sin(x)");
    for (int step = 0; step < 5; step++) {
        char *settings =
            lyap_format(GENTLE " certificate.bound.x=%g", range * pow(10, step / 2.0 - 2));
        struct lyap_setup setup = open_plant(plant, settings);
        struct lyap_theorem theorem = theorem_of(&setup);
        double level = greatest_level(&setup, _i / 2 % LYAP_METHODS);
        double reach = lyap_region_reach(&theorem, 0, level);
        ck_assert_double_gt(reach, 0.95 * widest);
        ck_assert_int_eq(count_failures(setup.controller, level), 0);
        widest = fmax(widest, reach);
        lyap_setup_close(&setup);
        free(settings);
    }
    free(plant);
}
END_TEST

/* V is a multiple of |x|^2, and the ball is cut by a range at 0.6 of its radius, or by a
 * constraint. */
START_TEST(volumes_match_closed_forms)
{
    static const char *const cuts[] = {"range: [[-9, 0.6], [-9, 9], [-9, 9]]}}",
                                       "range: [-9, 9]}}, constraints: {lid: \"x[0] <= 0.6\"}"};
    char *plant =
        lyap_format("{inputs: {u: {size: 3, min: -9, max: 9}}, states: {x: {size: 3, scale: 1, "
                    "setpoint: 0, rate: \"u[i]\", %s}",
                    cuts[_i]);
    struct lyap_setup setup = open_plant(plant, "weights.x=1 weights.u=1");
    struct lyap_theorem theorem = theorem_of(&setup);
    struct lyap_volume volume =
        lyap_least_volume(&theorem, 1 / lyap_square(lyap_model_extent(setup.model, 0, 1)));
    ck_assert_double_lt(volume.error, 0.01);
    ck_assert_double_eq_tol(volume.value, M_PI * (4 - 0.4 * 0.4 * 2.6) / 3, 4 * volume.error);
    lyap_setup_close(&setup);
    free(plant);
}
END_TEST

START_TEST(a_chain_of_14_states_gets_a_region)
{
    struct lyap_setup setup =
        open_plant("inputs: {u: {size: 7, min: -8, max: 8}}\n"
                   "states:\n"
                   "  x: {size: 7, range: [-1.5, 1.5], setpoint: 0, rate: 'v[i]'}\n"
                   "  v: {size: 7, range: [-8, 8], rate: '10*sin(x[i]) + u[i] + 2*sin(x[max(i - 1, "
                   "0)] - x[i])'}\n",
                   "");
    struct lyap_theorem theorem = theorem_of(&setup);
    double level = greatest_level(&setup, lyap_default_method(&theorem));
    ck_assert_double_gt(lyap_region_reach(&theorem, 0, level), 0.2);
    ck_assert_int_eq(count_failures(setup.controller, level), 0);
    lyap_setup_close(&setup);
}
END_TEST

/* The linearisation decays at any size, but the cube wins beyond x = 1. */
START_TEST(the_matrix_method_minds_the_remainder)
{
    struct lyap_setup setup = open_plant("{inputs: {u: {min: -9, max: 9}}, states: {x: {rate: u}, "
                                         "y: {rate: y^3 - 1.25*y}}}",
                                         "");
    struct lyap_theorem theorem = theorem_of(&setup);
    double reach = lyap_region_reach(&theorem, 1, greatest_level(&setup, LYAP_METHOD_MATRIX));
    ck_assert_double_lt(reach, 1);
    ck_assert_double_gt(reach, 0.4);
    lyap_setup_close(&setup);
}
END_TEST

START_TEST(dry_friction_is_proved_at_the_instant)
{
    struct lyap_setup setup = open_plant(CART("", " - 0.2*sign(v)", ""), GENTLE);
    struct lyap_theorem theorem = theorem_of(&setup);
    ck_assert(!theorem.stepper && theorem.premises.period == 0);
    double level = greatest_level(&setup, lyap_default_method(&theorem));
    ck_assert_double_gt(lyap_region_reach(&theorem, 0, level), 0.5);
    lyap_setup_close(&setup);
}
END_TEST

SUITE(claims)
{
    tcase_add_loop_test(tests, planted_flaws_are_refuted, 0, LYAP_COUNT(flaws) * LYAP_METHODS);
    tcase_add_loop_test(tests, too_slow_a_tick_is_refuted, 0, LYAP_METHODS);
    tcase_add_loop_test(tests, a_looser_bound_loses_no_region, 0, 2 * LYAP_METHODS);
    tcase_add_loop_test(tests, volumes_match_closed_forms, 0, 2);
    tcase_add_test(tests, a_chain_of_14_states_gets_a_region);
    tcase_add_test(tests, the_matrix_method_minds_the_remainder);
    tcase_add_test(tests, dry_friction_is_proved_at_the_instant);
}
