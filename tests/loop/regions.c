/* The proved regions of the shipped examples, and of a motor trained for its region. */
#include "unit/proofs.h"

#include "base/memory.h"
#include "controller/query.h"
#include "loop/rig.h"
#include "train/saddle_step.h"
#include "train/train.h"

#include <stdlib.h>

static const char *const examples[] = {"conf/cart-pole.yaml", "conf/grid.yaml"};

START_TEST(examples_are_proved)
{
    struct lyap_setup setup = open_controller(source_path(examples[_i]));
    struct lyap_theorem theorem = theorem_of(&setup);
    double level = greatest_level(&setup, lyap_default_method(&theorem));
    ck_assert_int_eq(count_failures(setup.controller, level), 0);
    lyap_setup_close(&setup);
}
END_TEST

/* The greatest level takes some seconds more, so it is sought only beside a long run of samples. */
START_TEST(the_actuator_is_proved_for_every_benchmark_start)
{
    static const double contexts[][2] = {{25, 0}, {95, 0.55}, {55, 0.25}};
    struct lyap_setup setup = open_controller(source_path("conf/actuator.yaml"));
    struct lyap_theorem theorem = theorem_of(&setup);
    struct lyap_query *query = lyap_query_new(setup.controller);
    double point[LYAP_MAX_STATES] = {0}, needed = 0;
    for (size_t k = 0; k < 2 * LYAP_COUNT(contexts); k++) {
        struct lyap_answer answer;
        point[0] = k % 2 ? 0.92 : -0.92;
        point[setup.plant->states] = contexts[k / 2][0];
        point[setup.plant->states + 1] = contexts[k / 2][1];
        lyap_query_certificate(query, point, NULL, &answer);
        needed = fmax(needed, answer.V);
    }
    struct lyap_finding finding =
        prove(&theorem, LYAP_METHOD_MATRIX, getenv("LYAP_SAMPLES") ? 0 : needed);
    ck_assert_int_eq(finding.outcome, LYAP_PROVED);
    ck_assert_double_ge(finding.level, needed);
    ck_assert_int_eq(count_failures(setup.controller, finding.level), 0);
    lyap_query_free(query);
    lyap_setup_close(&setup);
}
END_TEST

/* One node of the field weighs so much that the flow from its neighbours can raise V. */
START_TEST(a_flaw_in_one_of_98_directions_is_refuted)
{
    struct lyap_setup setup = open_controller(source_path("conf/actuator.yaml"));
    struct lyap_weights *weights = lyap_weights_copy(lyap_model_weights(setup.model));
    const struct lyap_tensor *base = lyap_weights_find(weights, "quadratic.base");
    base->values[base->rows == 1 ? 50 : 50 * (base->columns + 1)] *= 1e4;
    replace_model(&setup, weights);
    struct lyap_theorem theorem = theorem_of(&setup);
    struct lyap_finding finding = prove(&theorem, LYAP_METHOD_MATRIX, 0.1);
    ck_assert_int_eq(finding.outcome, LYAP_REFUTED);
    expect_true_counterexample(&setup, &finding.counterexample);
    lyap_setup_close(&setup);
}
END_TEST

static double proved_area(const struct lyap_setup *setup)
{
    struct lyap_theorem theorem = theorem_of(setup);
    double level = greatest_level(setup, LYAP_METHOD_LINEAR);
    ck_assert_int_eq(count_failures(setup->controller, level), 0);
    return lyap_least_volume(&theorem, level).value;
}

START_TEST(training_grows_the_motors_region)
{
    struct lyap_setup setup = open_controller(source_path("conf/dc-motor.yaml"));
    struct lyap_training training = {setup.config, setup.plant,
                                     .output = scratch_file("model", NULL)};
    struct lyap_training_result result;
    struct lyap_error error;
    double designed = proved_area(&setup);
    ck_assert_msg(!lyap_train(&training, &result, &error), "%s", error.text);
    replace_model(&setup, lyap_weights_load(training.output, &error));
    ck_assert_double_gt(proved_area(&setup), 1.5 * designed);
    lyap_setup_close(&setup);
}
END_TEST

/*
 * failure = x + 10 y (the sum of the inputs), and depth = 0.5 - x. So the worst state is (0.25, 0),
 * on both ridges. Inputs that act alike make the problem in the multipliers singular.
 */
START_TEST(a_saddle_step_lands_on_the_ridges)
{
    struct lyap_saddle saddle = {2, (size_t)_i, .metric = {{1, 0}, {0, 1}}, .value = {0, 0.5},
                                 .gradient = {{1, 0}, {-1, 0}}};
    struct lyap_saddle_step step = {.share = 1};
    for (int j = 0; j < _i; j++) {
        saddle.value[LYAP_SADDLE_INPUTS + j] = 10 * 0.02;
        saddle.gradient[LYAP_SADDLE_INPUTS + j][1] = 10;
        saddle.low[j] = -(saddle.high[j] = 1);
    }
    lyap_saddle_step(&saddle, 1, &step);
    ck_assert_double_eq_tol(step.move[0], 0.25, 1e-4);
    ck_assert_double_eq_tol(step.move[1], -0.02, 1e-4);
    ck_assert_double_eq_tol(step.share, 0.625, 1e-4);
}
END_TEST

START_TEST(each_tick_says_whether_it_is_inside)
{
    struct rig rig = rig_open(source_path("conf/dc-motor.yaml"), "");
    double level = rig.setup.controller->proved_level =
        greatest_level(&rig.setup, LYAP_METHOD_LINEAR);
    rig_run(&rig, "{duration: 6, start: {theta: 1}, events: [{at: 5, setpoint: {theta: 0.01}}]}");
    size_t inside = 0;
    for (size_t k = 0; k < rig.ticks; k++) {
        const struct lyap_record *record = &rig.tick[k].record;
        ck_assert_int_eq(record->proved, record->V <= level && k < 5 * RIG_HZ);
        inside += record->proved;
    }
    ck_assert(!rig.tick[0].record.proved && inside > RIG_HZ);
    rig_close(&rig);
}
END_TEST

SUITE(regions)
{
    tcase_add_loop_test(tests, examples_are_proved, 0, LYAP_COUNT(examples));
    tcase_add_test(tests, the_actuator_is_proved_for_every_benchmark_start);
    tcase_add_test(tests, training_grows_the_motors_region);
    tcase_add_loop_test(tests, a_saddle_step_lands_on_the_ridges, 1, 4);
    tcase_add_test(tests, a_flaw_in_one_of_98_directions_is_refuted);
    tcase_add_test(tests, each_tick_says_whether_it_is_inside);
}
