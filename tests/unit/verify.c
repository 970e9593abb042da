/* Proved levels against closed forms, against each other, and against samples of their regions. */
#include "unit/proofs.h"

#include "base/memory.h"
#include "controller/query.h"
#include "design/design.h"
#include "model/initialise.h"
#include "probe/sampler.h"

#include <stdlib.h>
#include <string.h>

#define GAP 0.93 /* a level is at least this share of the greatest */

/* With x' = x + u and alpha = 1/2, V can decay as far as 4/5 of the input's headroom, and the held
 * step adds 0.05 %. */
static const struct {
    const char *plant;
    double reach;
} closed_forms[] = {
    {"{inputs: {u: {min: -1, max: 1}}, states: {x: {rate: x + u}}}", 0.8},
    {"{inputs: {u: {min: -1, max: 1, tolerance: 25%, disturbance: 0.125}}, states: {x: {rate: x + "
     "u}}}",
     0.5},
    {"{inputs: {u: {min: -1, max: 1}}, states: {x: {rate: x + u - c^2/2}}, context: {c: {range: "
     "[0, 1], rate: 0}}}",
     0.4},
    {"{inputs: {u: {min: -1, max: 1}, v: {min: -1, max: 1}}, states: {x: {rate: x + u}, y: {range: "
     "[-9, 9], rate: v - y}}}",
     0.8},
};

START_TEST(levels_match_closed_forms)
{
    struct lyap_setup setup = open_plant(closed_forms[_i / LYAP_METHODS].plant, "");
    struct lyap_theorem theorem = theorem_of(&setup);
    struct lyap_finding finding = prove(&theorem, _i % LYAP_METHODS, 0);
    double share =
        lyap_region_reach(&theorem, 0, finding.level) / closed_forms[_i / LYAP_METHODS].reach;
    ck_assert_int_eq(finding.outcome, LYAP_PROVED);
    ck_assert_double_lt(share, 1.001);
    ck_assert_double_gt(share * share, GAP);
    expect_true_counterexample(&setup, &finding.counterexample);
    ck_assert_int_eq(prove(&theorem, _i % LYAP_METHODS, finding.level / GAP / GAP).outcome,
                     LYAP_REFUTED);
    lyap_setup_close(&setup);
}
END_TEST

START_TEST(methods_agree_on_the_motor)
{
    struct lyap_setup setup = open_controller(source_path("conf/dc-motor.yaml"));
    double level = greatest_level(&setup, LYAP_METHOD_LINEAR);
    ck_assert_double_eq_tol(greatest_level(&setup, LYAP_METHOD_INTERVAL), level, 0.011 * level);
    /* The matrix method does not cut its level set, which ends at omega's range. */
    double uncut = greatest_level(&setup, LYAP_METHOD_MATRIX);
    ck_assert_double_eq_tol(lyap_model_extent(setup.model, 1, uncut), 10, (1 - GAP) * 10);
    ck_assert_double_gt(level, 2 * uncut);
    ck_assert_int_eq(count_failures(setup.controller, level), 0);
    ck_assert_int_gt(count_failures(setup.controller, 1.5 * level), 0);
    lyap_setup_close(&setup);
}
END_TEST

static struct lyap_setup open_pendulum(double limit, const char *flaw)
{
    char *text = lyap_format("inputs: {u: {min: -%g, max: %g}}\n"
                             "states:\n"
                             "  theta: {range: [-3.14, 3.14], rate: omega%s}\n"
                             "  omega: {range: [-20, 20], rate: 19.62*sin(theta) + 26.7*u}\n",
                             limit, limit, flaw);
    struct lyap_setup setup = open_plant(text, "weights.theta=1 weights.omega=1 weights.u=6");
    free(text);
    return setup;
}

START_TEST(saturation_limits_the_pendulum)
{
    double reach[2];
    for (int halved = 0; halved < 2; halved++) {
        struct lyap_setup setup = open_pendulum(halved ? 0.2 : 0.4, "");
        struct lyap_theorem theorem = theorem_of(&setup);
        struct lyap_finding finding = prove(&theorem, LYAP_METHOD_LINEAR, 0);
        ck_assert_int_eq(finding.outcome, LYAP_PROVED);
        ck_assert_int_eq(finding.counterexample.failure, LYAP_FAILS_TO_DECAY);
        reach[halved] = lyap_region_reach(&theorem, 0, finding.level);
        lyap_setup_close(&setup);
    }
    ck_assert_double_lt(reach[1], 0.6 * reach[0]);
}
END_TEST

START_TEST(a_policy_needs_no_repair_in_a_smaller_region)
{
    struct lyap_setup setup = open_pendulum(0.4, "");
    struct lyap_theorem theorem = theorem_of(&setup);
    double any = greatest_level(&setup, LYAP_METHOD_LINEAR);
    theorem.subject = LYAP_SUBJECT_POLICY;
    struct lyap_finding finding = prove(&theorem, _i, 0);
    ck_assert_int_eq(finding.outcome, LYAP_PROVED);
    ck_assert_double_le(finding.level, 1.011 * any);
    struct lyap_sampler sampler = lyap_sampler_open(setup.controller);
    struct lyap_query *query = lyap_query_new(setup.controller);
    struct lyap_random random = lyap_random_seed(2, 0);
    for (int sample = 0; sample < 1000; sample++) {
        struct lyap_answer now, next;
        lyap_sampler_draw(&sampler, &random, 1, sqrt(finding.level / lyap_theorem_unit(&theorem)));
        lyap_sampler_run_policy(&sampler, NULL);
        lyap_query_certificate(query, sampler.point, NULL, &now);
        lyap_stepper_advance(theorem.stepper, sampler.plant_work, sampler.point, sampler.point);
        lyap_query_certificate(query, sampler.point, NULL, &next);
        ck_assert_double_le(next.V, now.V - lyap_theorem_due(&theorem) * (now.V - theorem.floor));
    }
    lyap_query_free(query);
    lyap_sampler_close(&sampler);
    lyap_setup_close(&setup);
}
END_TEST

/* The rates have a spike, 0.1 mrad by 0.1 mrad/s, that the design and the samples never see. */
START_TEST(a_narrow_spike_is_found)
{
    struct lyap_setup sound = open_pendulum(0.4, "");
    double level = greatest_level(&sound, LYAP_METHOD_LINEAR);
    lyap_setup_close(&sound);
    struct lyap_setup setup =
        open_pendulum(0.4, " + 50*exp(-((theta - 0.2)^2 + (omega - 0.1)^2)/1e-8)");
    struct lyap_theorem theorem = theorem_of(&setup);
    struct lyap_finding finding = prove(&theorem, _i, level);
    ck_assert_int_eq(finding.outcome, LYAP_REFUTED);
    ck_assert_double_eq_tol(finding.counterexample.x[0], 0.2, 1e-3);
    expect_true_counterexample(&setup, &finding.counterexample);
    lyap_setup_close(&setup);
}
END_TEST

static const char aged_integrator[] = "inputs: {u: {min: -10, max: 10}}\n"
                                      "states: {x: {rate: v}, v: {rate: u*(1 - c/2)}}\n"
                                      "context: {c: {range: [0, 1], rate: 0}}\n";

/*
 * Where the input has no hold on V, V decays at 2 P12 / P22, which one node takes just under alpha.
 */
START_TEST(a_flaw_in_a_sliver_of_the_contexts_is_found)
{
    enum {
        NODES = LYAP_MAX_AXIS_NODES,
        FLAWED = 20
    };
    struct lyap_setup setup = open_plant(aged_integrator, GENTLE);
    for (int flawed = 0; flawed < 2; flawed++) {
        struct lyap_weights *weights =
            lyap_model_blank(setup.plant, &(struct lyap_grid){.axes = 1, .axis = {{0, 1, NODES}}});
        double p[NODES][4];
        for (int node = 0; node < NODES; node++) {
            double cross = flawed && node == FLAWED ? -0.002 : 1;
            memcpy(p[node], (double[]){2, cross, cross, 1}, sizeof p[node]);
        }
        lyap_design_compress(weights, 2, NODES, p[0]);
        lyap_weights_add(weights, NODES, 2, "lqr.gain");
        replace_model(&setup, weights);
        struct lyap_theorem theorem = theorem_of(&setup);
        struct lyap_finding finding = prove(&theorem, _i, 1);
        ck_assert_int_eq(finding.outcome == LYAP_PROVED, !flawed);
        if (flawed && _i != LYAP_METHOD_MATRIX)
            expect_true_counterexample(&setup, &finding.counterexample);
    }
    lyap_setup_close(&setup);
}
END_TEST

START_TEST(proofs_with_an_icnn_hold_at_samples)
{
    struct lyap_setup setup = open_plant(aged_integrator, GENTLE);
    struct lyap_weights *weights = lyap_weights_copy(lyap_model_weights(setup.model));
    struct lyap_random random = lyap_random_seed(3, 0);
    struct lyap_icnn_shape shape = {
        2, NULL, 2, 4, true, _i ? LYAP_RAMP : LYAP_SOFTPLUS, .output = _i ? 0.01 : 0.05};
    lyap_icnn_initialise(weights, setup.plant, &shape, &random);
    replace_model(&setup, weights);
    double level = greatest_level(&setup, LYAP_METHOD_LINEAR);
    ck_assert_double_le(greatest_level(&setup, LYAP_METHOD_MATRIX), 1.011 * level);
    ck_assert_int_eq(count_failures(setup.controller, level), 0);
    lyap_setup_close(&setup);
}
END_TEST

START_TEST(an_equilibrium_that_moves_with_age_is_followed)
{
    struct lyap_setup setup =
        open_plant("inputs: {u: {min: -2, max: 2}}\n"
                   "states:\n"
                   "  x: {setpoint: 0.5, range: [-1, 2], rate: x + y*(1 - c/2)}\n"
                   "  y: {range: [-2, 2], rate: u - y}\n"
                   "context: {c: {range: [0, 1], rate: 0}}\n",
                   "");
    double level = greatest_level(&setup, _i);
    ck_assert_int_eq(count_failures(setup.controller, level), 0);
    ck_assert_int_gt(count_failures(setup.controller, 2 * level), 0);
    lyap_setup_close(&setup);
}
END_TEST

static double coefficient(struct lyap_random *random)
{
    return round(100 * lyap_random_normal(random)) / 100;
}

/* Branch and bound finds the greatest level to 1 %, so no sound method can beat it by more. */
START_TEST(matrices_never_prove_more_than_boxes)
{
    struct lyap_random random = lyap_random_seed(4, (uint64_t)_i);
    double k[6];
    for (size_t at = 0; at < LYAP_COUNT(k); at++)
        k[at] = coefficient(&random);
    char *text = lyap_format("inputs: {u: {min: -1, max: 1}, w: {min: -%g, max: 0.2}}\n"
                             "states:\n"
                             "  x: {range: [-9, 9], rate: %g*x + (1 + c)*y + %g*w}\n"
                             "  y: {rate: (%g + %g*c^2)*x + %g*y + exp(-c)*u}\n"
                             "context: {c: {range: [0, 1], rate: 0}}\n",
                             0.1 + fabs(k[0]), k[1], _i % 2 * k[2], k[3], k[4], k[5]);
    struct lyap_setup setup = open_plant(text, "");
    struct lyap_theorem theorem = theorem_of(&setup);
    struct lyap_finding boxes = prove(&theorem, LYAP_METHOD_LINEAR, 0);
    struct lyap_finding matrices = prove(&theorem, LYAP_METHOD_MATRIX, 0);
    ck_assert_double_lt(matrices.level, boxes.counterexample.V);
    ck_assert_double_lt(boxes.level, matrices.counterexample.V);
    ck_assert(_i % 2 || boxes.outcome != LYAP_PROVED || matrices.level > 0.8 * boxes.level);
    lyap_setup_close(&setup);
    free(text);
}
END_TEST

START_TEST(the_result_does_not_depend_on_threads)
{
    struct lyap_setup setup = open_controller(source_path("conf/torque-pendulum.yaml"));
    struct lyap_theorem theorem = theorem_of(&setup);
    struct lyap_finding one, three;
    struct lyap_error error;
    ck_assert(
        !lyap_verify(&theorem, &(struct lyap_search){.seconds = 500, .workers = 1}, &one, &error));
    ck_assert(!lyap_verify(&theorem, &(struct lyap_search){.seconds = 500, .workers = 3}, &three,
                           &error));
    ck_assert(one.level == three.level && one.pieces == three.pieces);
    ck_assert_int_eq(count_failures(setup.controller, one.level), 0);
    lyap_setup_close(&setup);
}
END_TEST

SUITE(verify)
{
    tcase_add_loop_test(tests, levels_match_closed_forms, 0,
                        LYAP_COUNT(closed_forms) * LYAP_METHODS);
    tcase_add_test(tests, methods_agree_on_the_motor);
    tcase_add_test(tests, saturation_limits_the_pendulum);
    tcase_add_loop_test(tests, a_policy_needs_no_repair_in_a_smaller_region, 0, LYAP_METHOD_MATRIX);
    tcase_add_loop_test(tests, a_narrow_spike_is_found, 0, LYAP_METHOD_MATRIX);
    tcase_add_loop_test(tests, a_flaw_in_a_sliver_of_the_contexts_is_found, 0, LYAP_METHODS);
    tcase_add_loop_test(tests, proofs_with_an_icnn_hold_at_samples, 0, 2);
    tcase_add_loop_test(tests, an_equilibrium_that_moves_with_age_is_followed, 0, LYAP_METHODS);
    tcase_add_loop_test(tests, matrices_never_prove_more_than_boxes, 0, 8);
    tcase_add_test(tests, the_result_does_not_depend_on_threads);
}
