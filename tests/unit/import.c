/* ONNX files written here, imported, and compared with the same arithmetic in C. */
#include "suites.h"

#include "base/memory.h"
#include "base/random.h"
#include "design/onnx/onnx.h"
#include "design/setup.h"
#include "graph/program.h"
#include "sim/episode.h"
#include "telemetry/shadow.h"
#include "train/parameters.h"
#include "unit/onnx_networks.h"
#include "verify/query.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static double command(const struct lyap_setup *setup, const double *point, double setpoint,
                      double previous)
{
    const double equilibrium[3] = {setpoint};
    double *work = lyap_doubles(lyap_model_work_size(setup->model)), u;
    lyap_model_policy(
        setup->model, NULL, work,
        &(struct lyap_policy_query){
            .z = point, .point = point, .equilibrium = equilibrium, .previous = &previous},
        &u, NULL);
    free(work);
    return u;
}

/* At x = (0.5, -2). Most end in h[0] + 10 h[1]. */
static const struct {
    const char *network;
    double expected;
} networks[] = {
    {"w real 2 2 : 1 2 3 4; b real 2 : 1 -1; h Gemm x w b transB=1 alpha=2.0 beta=0.5;" ROW_SUM,
     -141.5},
    {"w real 2 2 : 1 2 3 4; h Gemm x w;" ROW_SUM, -75.5},
    {"h Relu x;" ROW_SUM, 0.5},
    {"h LeakyRelu x alpha=0.25;" ROW_SUM, -4.5},
    {"h Elu x;" ROW_SUM, -8.146647167633873},
    {"h Tanh x;" ROW_SUM, -9.178158643498159},
    {"h Gelu x;" ROW_SUM, -0.10927140832657765},
    {"h Softsign x;" ROW_SUM, -6.333333333333333},
    {"low real : -1; high real : inf; h Clip x low high;" ROW_SUM, -9.5},
    {"g real 2 : 1 2; h LayerNormalization x g epsilon=0.0;" ROW_SUM, -19},
    {"g real 2 : 1 2; v real 2 : 4 16; h BatchNormalization x g g g v epsilon=0.0;" ROW_SUM, 0.75},
    {"k whole 2 : -1 0; h Gather x k axis=1;" ROW_SUM, 3},
    {"a whole 1 : 1; e whole 1 : 9223372036854775807; s Slice x a e a; m ReduceMean x;"
     "h Concat s m axis=-1;" ROW_SUM,
     -9.5},
    {"s Shape x; z whole : 0; n Gather s z; zz whole 1 : 0; u Unsqueeze n zz; f whole 1 : -1;"
     "t Concat u f axis=0; c Transpose x; h Reshape c t;" ROW_SUM,
     -19.5},
    {"c Transpose x; o Mul c x; k whole 1 : 0; h ReduceSum o k;" ROW_SUM, 29.25},
    {"a real : 0.5; c Greater x a; d LessOrEqual x a; h Where c x d;" ROW_SUM, 11},
    {"a real : 0.5; c GreaterOrEqual x a; d Less x a; h Where c x d;" ROW_SUM, 10.5},
    {SIGNED_ROOT ROW_SUM, -13.435028842544403},
    {"z real : 0; k real 2 : 0 4; c Greater x z; d Div x k; h Where c x d;" ROW_SUM, -4.5},
    {"z real : 0; s Sqrt x; c GreaterOrEqual s z; h Where c x z;" ROW_SUM, 0.5},
    {"z real : 0; s Sqrt x; c LessOrEqual z s; h Where c x z;" ROW_SUM, 0.5},
    {"p real : 0.5; t whole : 0; h Dropout x p t;" ROW_SUM, -19.5},
    {"p real : 0; t whole : 1; h Dropout x p t;" ROW_SUM, -19.5},
    {"unused RandomNormalLike x; h Identity x;" ROW_SUM, -19.5},
};

START_TEST(operators_compute_what_they_should)
{
    struct lyap_setup setup = imported(2, networks[_i].network, "");
    ck_assert_double_eq_tol(command(&setup, (double[]){0.5, -2, 0}, 0, 0), networks[_i].expected,
                            2e-6);
    lyap_setup_close(&setup);
}

START_TEST(observations_and_actions_are_scaled)
{
    struct lyap_setup setup;
    struct lyap_error error;
    Onnx__ModelProto *network = make_network(3, "w real 3 1 : 0.25 0.125 0.5; y MatMul x w");
    ck_assert_msg(
        !import(&setup, network,
                "import:\n  observations: {e: sin(x - x_setpoint), v: v, last: u_previous}\n"
                "  mean: {v: 1}\n  std: {v: 2, e: 0.5}\n  clip: 3\n  action: {unit: true}\n",
                &error),
        "%s", error.text);
    double action = 0.25 * sin(0.5) / 0.5 + 0.125 * (2.0 - 1) / 2 + 0.5 * (1.0 - 2) / 4;
    ck_assert_double_eq_tol(command(&setup, (double[]){0.75, 2, 0}, 0.25, 1), 2 + 4 * action,
                            1e-12);
    ck_assert_double_eq_tol(command(&setup, (double[]){0, 100, 0}, 0, 2), 2 + 4 * 0.125 * 3, 1e-12);
    ck_assert_double_eq(command(&setup, (double[]){1.5, 100, 0}, 0, 6), 6);
    lyap_setup_close(&setup);
}

START_TEST(a_policy_observes_a_moving_setpoint)
{
    struct lyap_setup setup;
    struct lyap_error error;
    Onnx__ModelProto *network = make_network(3, "w real 3 1 : 1 10 100; y MatMul x w");
    ck_assert_msg(!import(&setup, network,
                          "import: {observations: {r: x_setpoint, v: x_setpoint_rate, a: "
                          "x_setpoint_acceleration}}",
                          &error),
                  "%s", error.text);
    const double point[3] = {0}, motion[] = {1, 2, 3};
    double *work = lyap_doubles(lyap_model_work_size(setup.model)), u;
    struct lyap_policy_query query = {point,  point,      point,      NULL,
                                      motion, motion + 1, motion + 2, NULL};
    lyap_model_policy(setup.model, NULL, work, &query, &u, NULL);
    ck_assert_double_eq(u, 321);
    ck_assert_double_eq(command(&setup, point, 0.25, 0), 0.25);
    free(work);
    lyap_setup_close(&setup);
}

START_TEST(the_side_not_taken_adds_no_slope)
{
    struct lyap_error error;
    struct lyap_onnx *onnx =
        lyap_onnx_load(write_network(make_network(2, SIGNED_ROOT ROW_SUM)), &error);
    struct lyap_graph *graph = lyap_graph_new();
    lyap_node x = lyap_graph_input(graph, 1, 2), out[2];
    ck_assert(!lyap_onnx_build(onnx, graph, x, 1, (const char *[]){NULL}, out, &error));
    out[0] = lyap_graph_derivative(graph, out[0], LYAP_NO_NODE, x);
    out[1] = lyap_graph_derivative(graph, out[0], LYAP_NO_NODE, x);
    struct lyap_program *program = lyap_program_new(graph, 1, &x, 2, out);
    double *work = lyap_doubles(lyap_program_work_size(program)), slope[2], bend[2];
    lyap_program_run(program, work, (const double *[]){(double[]){4, -1}},
                     (double *[]){slope, bend});
    ck_assert(slope[0] == 0.25 && slope[1] == 5);
    ck_assert(bend[0] == -1.0 / 32 && bend[1] == 2.5);
    free(work);
    lyap_program_free(program);
    lyap_graph_free(graph);
    lyap_onnx_free(onnx);
}

/* Each action is the last plus 1, so the commands are 0.5 + 0.125 (1, 2, 3, ...). */
static struct lyap_setup counting_policy(void)
{
    struct lyap_setup setup;
    struct lyap_error error;
    ck_assert_msg(!import(&setup, make_network(1, "k real : 1; y Add x k"),
                          "import:\n  observations: {last: u_previous}\n"
                          "  action: {scale: {u: 0.125}, offset: {u: 0.5}}\n",
                          &error),
                  "%s", error.text);
    return setup;
}

static void stop_and_resume(void *user, struct lyap_machine *machine, struct lyap_input *input)
{
    (void)user;
    if (machine->tick == 4 || machine->tick == 8)
        input->command = machine->tick == 4 ? LYAP_COMMAND_STOP : LYAP_COMMAND_RESUME;
    input->stop_reason = LYAP_REASON_OPERATOR;
}

static void expect_count(void *user, const struct lyap_sim_sample *sample,
                         const struct lyap_state *state)
{
    int *count = user; /* of ticks since the drive came on, and in all with it on */
    (void)state;
    count[0] = sample->record->enable ? count[0] + 1 : 0;
    count[1] += count[0] > 0;
    if (count[0])
        ck_assert_double_eq_tol(sample->record->proposal[0], 0.5 + 0.125 * count[0], 1e-6);
}

START_TEST(the_previous_action_is_0_at_a_start_and_a_resume)
{
    struct lyap_setup setup = counting_policy();
    struct lyap_scenario *scenario = lyap_scenario_parse("rest", "{duration: 0.06}", setup.config,
                                                         setup.plant, &(struct lyap_error){""});
    int count[2] = {0};
    lyap_episode_run(&(struct lyap_episode){scenario, setup.controller, .edit = stop_and_resume,
                                            .watch = expect_count, .user = count});
    ck_assert(count[0] == 4 && count[1] == 8);
    lyap_scenario_free(scenario);
    lyap_setup_close(&setup);
}

START_TEST(a_policy_deals_in_the_input_and_not_its_curve)
{
    plant_text =
        "inputs: {u: {min: -2, max: 2}}\nstates: {x: {rate: v}, v: {rate: u + u^3 - x - v}}";
    struct lyap_setup setup = counting_policy();
    struct lyap_state *state = lyap_state_new(setup.controller);
    for (int k = 1; k < 5; k++) {
        struct lyap_record record;
        lyap_step(setup.controller, NULL, state,
                  &(struct lyap_input){.y = (double[]){0, 0}, .has_applied = true}, &record);
        ck_assert_double_eq_tol(record.proposal[0], 0.5 + 0.125 * k, 2e-3);
    }
    free(state);
    lyap_setup_close(&setup);
}
END_TEST

START_TEST(a_query_has_no_previous_action_unless_given)
{
    struct lyap_setup setup = counting_policy();
    char questions[] = "{\"x\": [0, 0], \"u\": [1]}\n{\"x\": [0, 0]}\n", *answers;
    size_t size;
    FILE *in = fmemopen(questions, strlen(questions), "r"), *out = open_memstream(&answers, &size);
    ck_assert(!lyap_query_lines(setup.controller, in, "in", out, &(struct lyap_error){""}));
    fclose(in), fclose(out);
    const char *first = strstr(answers, "[1.125]");
    ck_assert_msg(first && strstr(first, "[0.625]"), "%s", answers);
    free(answers);
    lyap_setup_close(&setup);
}

START_TEST(a_shadow_follows_its_own_actions)
{
    struct lyap_setup setup = counting_policy();
    struct lyap_shadow shadow;
    ck_assert(!lyap_shadow_open(&shadow, setup.controller, setup.config->model,
                                &(struct lyap_error){""}));
    const struct lyap_tick tick = {.estimate = (double[3]){0},
                                   .record = {.u = {3}, .enable = true}};
    ck_assert_double_eq(*lyap_shadow_ask(&shadow, &tick), 0.625);
    ck_assert_double_eq(*lyap_shadow_ask(&shadow, &tick), 0.75);
    lyap_shadow_close(&shadow);
    lyap_setup_close(&setup);
}

START_TEST(a_rollout_carries_the_previous_action)
{
    struct lyap_setup setup = counting_policy();
    struct lyap_problem problem;
    setup.config->train_policy = LYAP_TRAIN_KEEP;
    ck_assert(!lyap_problem_open(&problem, setup.controller, &(struct lyap_error){""}));
    struct lyap_parameters *parameters = lyap_parameters_new(&problem);
    struct lyap_learner learner = lyap_learner_open(parameters);
    struct lyap_graph *graph = learner.graph;
    struct lyap_endpoint_nodes endpoints =
        lyap_problem_endpoints(&problem, graph, lyap_graph_constant(graph, 1, 6, (double[6]){0}));
    for (int going = 0; going < 2; going++) {
        lyap_node u =
            lyap_learner_next_command(&learner, &endpoints, endpoints.x_ref,
                                      lyap_graph_scalar(graph, 1), lyap_graph_scalar(graph, going));
        ck_assert_double_eq(*lyap_graph_at(graph, u).values, going ? 1.125 : 0.625);
    }
    lyap_learner_close(&learner);
    lyap_parameters_free(parameters);
    lyap_problem_close(&problem);
    lyap_setup_close(&setup);
}

static void count_changes(void *user, const struct lyap_sim_sample *sample,
                          const struct lyap_state *state)
{
    double *last = user;
    (void)state;
    last[1] += sample->record->proposal[0] != last[0];
    last[0] = sample->record->proposal[0];
}

START_TEST(a_slow_policy_is_held_and_a_bad_one_repaired)
{
    struct lyap_setup setup;
    struct lyap_error error;
    Onnx__ModelProto *network = make_network(2, "w real 2 1 : 1 0.5; y MatMul x w");
    ck_assert_msg(!import(&setup, network, "import: {hz: 20}", &error), "%s", error.text);
    struct lyap_scenario *scenario = lyap_scenario_parse("push", "{duration: 10, start: {x: 0.3}}",
                                                         setup.config, setup.plant, &error);
    double watched[2] = {NAN, 0};
    struct lyap_episode episode = {scenario, setup.controller, .watch = count_changes,
                                   .user = watched};
    ck_assert_double_lt(fabs(lyap_episode_run(&episode).last_error), 0.05);
    ck_assert_double_eq(watched[1], 200);
    ck_assert_double_gt(
        lyap_episode_run(&(struct lyap_episode){scenario, setup.controller, .raw = true})
            .last_error,
        1);
    lyap_scenario_free(scenario);
    lyap_setup_close(&setup);
}

static const struct {
    const char *network, *settings, *cause;
} refusals[] = {
    {"y Loop x", "", "Loop that makes 'y': it is not supported"},
    {"y Loop x", "", "policy.kind: external"},
    {"p real : 0.5; t whole : 1; h Dropout x p t;" ROW_SUM, "", "call eval() before"},
    {"p real : 0.5; s ReduceSum x; t Greater s p; h Dropout x p t;" ROW_SUM, "", "training mode"},
    {"g real 2 : 1 2; h,mean BatchNormalization x g g g g;" ROW_SUM, "", "eval()"},
    {"y Relu x", "", "output has 2 numbers"},
    {"y Relu y", "", "not defined before"},
    {"y Add x", "", "operand 2 is missing"},
    {"w real 3 1 : 1 2 3; y MatMul x w", "", "multiplies 2 columns by 3 rows"},
    {"w real 2 1 : 1; y MatMul x w", "", "does not fit its shape"},
    {"w real 2 1 : 1 nan; y MatMul x w", "", "NaN"},
    {"w real 4000000000 4000000000 : 1; y MatMul x w", "", "elements"},
    {"k whole 1 : 2; y Gather x k axis=1", "", "outside a size of 2"},
    {"y ReduceSum x", "import: {observations: {a: x}}",
     "controller.yaml:2:10: the network takes 2"},
    {"y ReduceSum x", "import: {observations: {a: x, b: speed}}", "speed"},
    {"y ReduceSum x", "import: {mean: {w: 1}}", "not an observation"},
    {"y ReduceSum x", "import: {hz: 60}", "not a multiple"},
    {"y ReduceSum x", "import: {output: z}", "no output named 'z'"},
    {"y ReduceSum x", "import: {action: {scale: {x: 2}}}", "not an input"},
};

START_TEST(mistakes_are_named)
{
    expect_refusal(2, refusals[_i].network, refusals[_i].settings, refusals[_i].cause);
}

START_TEST(external_data_is_read_from_beside_the_network_only)
{
    struct lyap_setup setup;
    struct lyap_error error;
    Onnx__ModelProto *model = make_network(2, "w real 2 1 :; y MatMul x w");
    Onnx__TensorProto *w = model->graph->initializer[0];
    char key[2][16] = {"location", "offset"}, value[2][16] = {"policy.data", "4"};
    w->has_data_location = true, w->data_location = ONNX__TENSOR_PROTO__DATA_LOCATION__EXTERNAL;
    for (w->external_data = list(); w->n_external_data < 2; w->n_external_data++) {
        Onnx__StringStringEntryProto *entry = fresh(&onnx__string_string_entry_proto__descriptor);
        entry->key = key[w->n_external_data], entry->value = value[w->n_external_data];
        w->external_data[w->n_external_data] = entry;
    }
    write_bytes("policy.data", (float[]){9, 3, 5}, 3 * sizeof(float));
    ck_assert_msg(!import(&setup, model, "", &error), "%s", error.text);
    ck_assert_double_eq(command(&setup, (double[]){1, 2, 0}, 0, 0), 13);
    lyap_setup_close(&setup);
    value[1][0] = '8';
    ck_assert(import(&setup, model, "", &error) && strstr(error.text, "cut off"));
    memcpy(value[0], "../", strlen("../"));
    ck_assert(import(&setup, model, "", &error) && strstr(error.text, "not inside"));
}

START_TEST(a_network_needs_an_input)
{
    struct lyap_error error;
    Onnx__ModelProto *model = make_network(2, "w real 1 : 1; y Identity w");
    model->graph->n_input = 0;
    ck_assert_ptr_null(lyap_onnx_load(write_network(model), &error));
    ck_assert_ptr_nonnull(strstr(error.text, "no input"));
}

/* A model, then graph, node and attribute inside each other, with lengths in three bytes. */
START_TEST(deep_nesting_is_refused)
{
    const size_t levels = 300000;
    const uint8_t tags[] = {6 << 3 | 2, 1 << 3 | 2, 5 << 3 | 2};
    uint8_t *bytes = lyap_alloc(levels, 4);
    struct lyap_error error;
    for (size_t k = 0; k < levels; k++) {
        size_t rest = 4 * (levels - 1 - k);
        const uint8_t head[] = {k ? tags[k % 3] : 7 << 3 | 2, (uint8_t)(rest | 0x80),
                                (uint8_t)(rest >> 7 | 0x80), (uint8_t)(rest >> 14)};
        memcpy(bytes + 4 * k, head, sizeof head);
    }
    ck_assert_ptr_null(lyap_onnx_load(write_bytes("deep.onnx", bytes, 4 * levels), &error));
    ck_assert_ptr_nonnull(strstr(error.text, "nested too deeply"));
    free(bytes);
}

/*
 * A damaged network may still be one. It must never be a crash, nor a refusal with no file in it.
 */
START_TEST(damage_is_refused_or_harmless)
{
    struct lyap_random random = lyap_random_seed(1, 0);
    long refused = 0, trials = 200;
    for (long trial = 0; trial < trials; trial++) {
        Onnx__ModelProto *model =
            make_network(2, networks[(size_t)trial % LYAP_COUNT(networks)].network);
        uint8_t bytes[2048];
        size_t size = onnx__model_proto__pack(model, bytes);
        struct lyap_error error;
        bytes[lyap_random_bits(&random) % size] ^= (uint8_t)(1 << lyap_random_bits(&random) % 8);
        struct lyap_onnx *onnx = lyap_onnx_load(write_bytes("hurt.onnx", bytes, size), &error);
        struct lyap_graph *graph = lyap_graph_new();
        if (!onnx ||
            lyap_onnx_build(onnx, graph, lyap_graph_input(graph, 1, lyap_onnx_input_size(onnx) + 1),
                            1, (const char *[]){NULL}, &(lyap_node){0}, &error))
            refused += strstr(error.text, "hurt.onnx: ") ? 1 : -trials;
        lyap_graph_free(graph);
        lyap_onnx_free(onnx);
    }
    ck_assert_int_gt(refused, trials / 2);
}

START_TEST(a_stored_program_is_checked)
{
    static const char *const programs[] = {"",
                                           "input 3\n",
                                           "input 2\n",
                                           "input 2\ntanh 2 1\n",
                                           "input 2\nmatmul 1 0 0\n",
                                           "input 2\nwarp 1 0\n",
                                           "input 2\ngather 1 0\n",
                                           "constant 1\n",
                                           "input 2\nconstant 1\nadd 1 0 1\n",
                                           "input 2\nconstant 1\n"};
    struct lyap_setup setup;
    struct lyap_error error;
    ck_assert_int_eq(import(&setup, make_network(2, "h Identity x;" ROW_SUM), "", &error), 0);
    struct lyap_weights *weights = lyap_weights_copy(lyap_model_weights(setup.model));
    for (size_t k = 0; k < LYAP_COUNT(programs); k++) {
        lyap_weights_set_note(weights, "imported.program", "%s", programs[k]);
        ck_assert_ptr_null(lyap_model_new("edited", weights, setup.plant, &error));
        ck_assert_ptr_nonnull(strstr(error.text, "imported.program"));
    }
    lyap_weights_free(weights);
    lyap_setup_close(&setup);
}

SUITE(import)
{
    tcase_add_loop_test(tests, operators_compute_what_they_should, 0, LYAP_COUNT(networks));
    tcase_add_test(tests, observations_and_actions_are_scaled);
    tcase_add_test(tests, a_policy_observes_a_moving_setpoint);
    tcase_add_test(tests, the_side_not_taken_adds_no_slope);
    tcase_add_test(tests, the_previous_action_is_0_at_a_start_and_a_resume);
    tcase_add_test(tests, a_policy_deals_in_the_input_and_not_its_curve);
    tcase_add_test(tests, a_query_has_no_previous_action_unless_given);
    tcase_add_test(tests, a_shadow_follows_its_own_actions);
    tcase_add_test(tests, a_rollout_carries_the_previous_action);
    tcase_add_test(tests, a_slow_policy_is_held_and_a_bad_one_repaired);
    tcase_add_loop_test(tests, mistakes_are_named, 0, LYAP_COUNT(refusals));
    tcase_add_test(tests, external_data_is_read_from_beside_the_network_only);
    tcase_add_test(tests, a_network_needs_an_input);
    tcase_add_test(tests, deep_nesting_is_refused);
    tcase_add_test(tests, damage_is_refused_or_harmless);
    tcase_add_test(tests, a_stored_program_is_checked);
}
