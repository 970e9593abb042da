/* Tolerances in a plant file: what follows them, and what must not notice them. */
#include "unit/plant_support.h"
#include "unit/proofs.h"

#include "model/imported.h"
#include "model/initialise.h"
#include "verify/query.h"
#include "verify/summary.h"

#include <stdio.h>

#define INPUT "inputs: {u: {min: -9, max: 9}}\n"
#define PENDULUM(m, input_keys)                                                                    \
    "parameters: {m: " m "}\n"                                                                     \
    "inputs: {u: {min: -4, max: 4" input_keys "}}\n"                                               \
    "states: {x: {rate: v, range: [-3, 3]}, v: {rate: 9*sin(x) + (1 - w)*u/m}}\n"                  \
    "context: {w: {range: [0, 0.2]}}\n"
#define UNCERTAIN "{value: 1, tolerance: 30%}"

static const char *const spellings[] = {"20%", "20 %", "'20%'", "\"20.0 %\"", "0.2", "1/5"};

START_TEST(a_share_is_read_however_it_is_typed)
{
    char *text = lyap_format("parameters: {a: {value: -1, tolerance: %s}}\n"
                             "inputs: {u: {min: -1, max: 1, tolerance: %s}, w: {min: -1, max: 1}}\n"
                             "states: {x: {rate: a*x + u + w, bias: 0.01}}",
                             spellings[_i], spellings[_i]);
    struct bench bench = bench_open(text);
    const struct lyap_variable *a = &bench.plant->variable[1];
    ck_assert(lyap_is_parameter(bench.plant, 1) && !lyap_is_parameter(bench.plant, 2));
    assert_close(5, (double[]){a->min, a->max, a->initial, a->spread, a[1].tolerance},
                 (double[]){-1.2, -0.8, -1, 0.1, 0.2}, 1e-15);
    ck_assert(isnan(a[2].tolerance));
    ck_assert_uint_eq(bench.plant->outputs, 1);
    ck_assert_double_eq(bench.plant->output[0].bias, 0.01);
    bench_close(&bench);
    free(text);
}

/* Each has x[1]' = -(k/m) x[0] + u/m, with k = 6 and m = 2. */
#define K_AND_M "k: {value: 6, tolerance: 1}, m: {value: 2, tolerance: 25%}"
#define SPRING(rate) INPUT "states: {x: {size: 2, rate: ['x[1]', '" rate "']}}\n"
static const char *const springs[] = {
    "parameters: {" K_AND_M "}\n" SPRING("(u - k*x[0])/m"),
    "parameters: {" K_AND_M ", b: 1/m, a: k*b}\n" SPRING("b*u - a*x[0]"),
    "parameters: {" K_AND_M ", K: [[0, 0], [-k/m, 0]]}\n" SPRING("sum(K[i]*x) + u/m"),
    "parameters: {p: {value: [6, 2], tolerance: [1, 25%]}}\n" SPRING("(u - p[0]*x[0])/p[1]"),
    "parameters: {" K_AND_M "}\n" INPUT "A: [[0, 1], [-k/m, 0]]\nB: [0, 1/m]",
    "parameters: {" K_AND_M "}\n" SPRING("(u - k*x[m - 2])/m"),
};

START_TEST(equations_follow_the_point)
{
    struct bench bench = bench_open(springs[_i]);
    const double point[] = {1, 0.5, 7, 2.5, 2};
    double rates[4], column[4];
    ck_assert_uint_eq(bench.plant->parameters, 2);
    lyap_plant_rates(bench.plant, bench.work, point, rates);
    assert_close(4, rates, (double[]){0.5, -2, 0, 0}, 1e-14);
    lyap_plant_linearise(bench.plant, bench.work, point);
    lyap_plant_column(bench.plant, bench.work, 3, column);
    assert_close(4, column, (double[]){0, 0.8, 0, 0}, 1e-14);
    bench_close(&bench);
}

START_TEST(constants_take_the_value_and_all_sixteen_fit)
{
    struct bench bench = bench_open(
        "parameters: {n: {value: 2, tolerance: 1}, exact: {value: 3, tolerance: 0}, top: exact*n,\n"
        "  p: {value: [1, 2, 3, 4, 5, 6, 7], tolerance: 10%}}\n"
        "inputs: {u: {min: -top, max: top}}\n"
        "states: {x: {size: n, rate: u - x*sum(p)}}\ncontext: {c: {size: 8}}");
    ck_assert_uint_eq(bench.plant->states, 2);
    ck_assert_uint_eq(bench.plant->contexts, 16);
    ck_assert_str_eq(bench.plant->variable[17].name, "p[6]");
    ck_assert_double_eq(bench.plant->variable[18].max, 6);
    bench_close(&bench);
}

START_TEST(a_base_keeps_what_is_not_overridden)
{
    scratch_file("exact.yaml", PENDULUM("2", ""));
    scratch_file("uncertain.yaml", PENDULUM("{value: 1, tolerance: 25%}", ""));
    struct bench bench = bench_open(_i ? "base: exact.yaml\nparameters: {m: {tolerance: 25%}}"
                                       : "base: uncertain.yaml\nparameters: {m: 2}");
    ck_assert_double_eq(bench.plant->variable[3].min, 1.5);
    bench_close(&bench);
}

START_TEST(a_changed_value_may_lie_outside_the_tolerance)
{
    struct lyap_named change = {.name = "m", .value = 0.1};
    struct lyap_error error;
    struct lyap_plant *plant =
        lyap_plant_load_changed(scratch_file("p.yaml", PENDULUM(UNCERTAIN, "")),
                                &(struct lyap_named_list){1, &change}, &error);
    ck_assert_msg(plant, "%s", error.text);
    ck_assert(lyap_is_parameter(plant, 3));
    ck_assert_double_eq(plant->variable[3].initial, 0.1);
    lyap_plant_free(plant);
}

/* V and the policy's command, as lyapctl query prints them. */
static char *answer(const struct lyap_setup *setup, const char *question)
{
    char *text;
    size_t size;
    struct lyap_error error;
    FILE *in = fmemopen((char *)question, strlen(question), "r");
    FILE *out = open_memstream(&text, &size);
    ck_assert_msg(!lyap_query_lines(setup->controller, in, "in", out, &error), "%s", error.text);
    fclose(in);
    fclose(out);
    char *kept = lyap_format("%.*s%s", (int)strcspn(text, ","), text, strstr(text, "\"policy\""));
    free(text);
    return kept;
}

START_TEST(a_model_outlasts_a_new_tolerance_and_does_not_see_it)
{
    struct lyap_setup exact = open_plant(PENDULUM("1", ""), GENTLE);
    struct lyap_setup uncertain = open_plant(PENDULUM(UNCERTAIN, ""), GENTLE);
    ck_assert_str_eq(exact.plant->layout.hex, uncertain.plant->layout.hex);
    ck_assert(!lyap_plant_same_variables(exact.plant, uncertain.plant));
    ck_assert_uint_eq(lyap_grid_nodes(lyap_model_grid(uncertain.model)),
                      lyap_grid_nodes(lyap_model_grid(exact.model)));
    struct lyap_weights *weights = lyap_weights_copy(lyap_model_weights(exact.model));
    struct lyap_random random = lyap_random_seed(1, 0);
    lyap_icnn_initialise(
        weights, exact.plant,
        &(struct lyap_icnn_shape){.states = 2, .layers = 2, .width = 4, .output = 1}, &random);
    lyap_operator_initialise(weights, exact.plant,
                             &(struct lyap_operator_shape){.layers = 1,
                                                           .channels = 4,
                                                           .kernel_width = 4,
                                                           .head_width = 4,
                                                           .readouts = 2,
                                                           .context_nodes = _i,
                                                           .output = 1},
                             &random);
    replace_model(&uncertain, lyap_weights_copy(weights));
    replace_model(&exact, weights);
    char *wanted = answer(&exact, "{\"x\": [0.1, 0.2, 0.15]}");
    char *left_out = answer(&uncertain, "{\"x\": [0.1, 0.2, 0.15]}");
    char *given = answer(&uncertain, "{\"x\": [0.1, 0.2, 0.15, 1.25]}");
    ck_assert_str_eq(left_out, wanted);
    ck_assert_str_eq(given, wanted);
    free(wanted), free(left_out), free(given);
    lyap_setup_close(&exact);
    lyap_setup_close(&uncertain);
}

START_TEST(an_imported_policy_observes_the_value)
{
    struct bench bench = bench_open(PENDULUM(UNCERTAIN, ""));
    struct lyap_graph *graph = lyap_graph_new();
    lyap_node point = lyap_graph_input(graph, 1, bench.variables);
    const struct lyap_policy_nodes query = {LYAP_NO_NODE, point, point, LYAP_NO_NODE, NULL};
    lyap_node momentum = lyap_imported_observe(graph, bench.plant, &query, (double[]){0, 1}, "m*v",
                                               (struct lyap_place){0}, &(struct lyap_error){""});
    double observed;
    run_graph(graph, point, momentum, (double[]){0, 3, 0, 1.25, 0}, &observed);
    ck_assert_double_eq(observed, 3);
    bench_close(&bench);
}

START_TEST(a_proof_covers_a_parameter_and_a_gain)
{
    struct lyap_setup exact = open_plant(PENDULUM("1", ""), GENTLE);
    struct lyap_setup setup = open_plant(PENDULUM(UNCERTAIN, ", tolerance: 10%"), GENTLE);
    struct lyap_theorem theorem = theorem_of(&setup);
    struct lyap_finding finding = prove(&theorem, _i, 0);
    ck_assert_int_eq(finding.outcome, LYAP_PROVED);
    ck_assert_double_lt(finding.level, 0.8 * greatest_level(&exact, _i));
    ck_assert_double_gt(finding.counterexample.x[3], 1.25);
    ck_assert_int_eq(count_failures(setup.controller, finding.level), 0);
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    lyap_finding_print(&theorem, _i, &finding, out);
    fclose(out);
    ck_assert_ptr_nonnull(strstr(text, "m from 0.7 to 1.3"));
    ck_assert_ptr_nonnull(strstr(text, "the stated gain and load of u"));
    free(text);
    lyap_setup_close(&exact);
    lyap_setup_close(&setup);
}

START_TEST(the_matrix_method_covers_a_parameter)
{
    struct lyap_setup setup = open_plant("parameters: {a: {value: 4, tolerance: 20%}}\n" INPUT
                                         "A: [[0, 1], [a, 0]]\nB: [0, 1]",
                                         "weights.x=1 weights.u=0.1");
    double level = greatest_level(&setup, LYAP_METHOD_MATRIX);
    ck_assert_double_eq_tol(level / greatest_level(&setup, LYAP_METHOD_LINEAR), 1, 0.06);
    ck_assert_int_eq(count_failures(setup.controller, level), 0);
    lyap_setup_close(&setup);
}

SUITE(tolerances)
{
    tcase_add_loop_test(tests, a_share_is_read_however_it_is_typed, 0, LYAP_COUNT(spellings));
    tcase_add_loop_test(tests, equations_follow_the_point, 0, LYAP_COUNT(springs));
    tcase_add_test(tests, constants_take_the_value_and_all_sixteen_fit);
    tcase_add_loop_test(tests, a_base_keeps_what_is_not_overridden, 0, 2);
    tcase_add_test(tests, a_changed_value_may_lie_outside_the_tolerance);
    tcase_add_loop_test(tests, a_model_outlasts_a_new_tolerance_and_does_not_see_it, 0, 2);
    tcase_add_loop_test(tests, a_proof_covers_a_parameter_and_a_gain, LYAP_METHOD_LINEAR,
                        LYAP_METHOD_MATRIX);
    tcase_add_test(tests, an_imported_policy_observes_the_value);
    tcase_add_test(tests, the_matrix_method_covers_a_parameter);
}
