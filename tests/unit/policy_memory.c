/* Imported policies with a history or a recurrent state. */
#include "suites.h"

#include "base/memory.h"
#include "controller/fields.h"
#include "probe/probes.h"
#include "sim/episode.h"
#include "telemetry/shadow.h"
#include "unit/onnx_networks.h"
#include "verify/query.h"
#include "verify/screening.h"
#include "verify/verify.h"

#include <stdlib.h>
#include <string.h>

/* At step s, from 1, a is (s, s + 3) and b is s + 6. The action has the inputs as its digits. */
#define DIGITS "w real 6 1 : 100000 10000 1000 100 10 1; y MatMul x w"
#define COUNTING                                                                                   \
    "import:\n  observations: {a: policy_steps + lead, b: policy_steps + 7}\n  history: "

static const struct {
    const char *history;
    double first, second, third;
} stacks[] = {
    {"{length: 2}", 147147, 147258, 258369},
    {"{length: 2, start: zeros}", 147, 147258, 258369},
    {"{length: 2, order: newest_first}", 147147, 258147, 369258},
    {"{length: 2, layout: terms}", 141477, 142578, 253689},
    {"{length: 2, layout: elements}", 114477, 124578, 235689},
    {"{length: 4, lengths: {a: 1}, start: zeros}", 140007, 250078, 360789},
    {"{lengths: {b: 4}, layout: terms, order: newest_first}", 147777, 258777, 369877},
};

START_TEST(a_history_is_laid_out_as_asked)
{
    plant_text =
        "parameters: {lead: [1, 4]}\ninputs: {u: {min: -1, max: 1}}\nstates: {x: {rate: u}}";
    char *settings = lyap_format(COUNTING "%s", stacks[_i].history);
    struct lyap_setup setup = imported(6, DIGITS, settings);
    struct lyap_query *query = lyap_query_new(setup.controller);
    const double expected[] = {stacks[_i].first, stacks[_i].second, stacks[_i].third};
    for (size_t k = 0; k < 2 * LYAP_COUNT(expected); k++) {
        double u;
        if (k == LYAP_COUNT(expected))
            lyap_query_set_previous(query, NULL);
        lyap_query_policy(query, LYAP_POLICY_MODEL, (double[2]){0}, NULL, &u, NULL);
        ck_assert_double_eq(u, expected[k % LYAP_COUNT(expected)]);
    }
    lyap_query_free(query);
    lyap_setup_close(&setup);
    free(settings);
}

START_TEST(a_history_is_of_the_states_unless_told)
{
    struct lyap_setup setup = imported(6, DIGITS, "import: {history: {length: 3}}");
    struct lyap_query *query = lyap_query_new(setup.controller);
    double u;
    lyap_query_policy(query, LYAP_POLICY_MODEL, (double[3]){1, 2}, NULL, &u, NULL);
    lyap_query_policy(query, LYAP_POLICY_MODEL, (double[3]){3, 4}, NULL, &u, NULL);
    ck_assert_double_eq(u, 121234);
    lyap_query_free(query);
    lyap_setup_close(&setup);
}

START_TEST(only_the_last_action_passes_the_limits)
{
    plant_text = "inputs: {u: {size: 2, min: -1, max: 1}}\nstates: {x: {size: 2, rate: u}}";
    struct lyap_setup setup = imported(2, "k real 2 : 3 0.25; y Add x k",
                                       _i ? "import: {observations: {a: last_action}}"
                                          : "import: {observations: {a: u_previous}}");
    struct lyap_query *query = lyap_query_new(setup.controller);
    double u[2];
    for (int k = 0; k < 2; k++)
        lyap_query_policy(query, LYAP_POLICY_MODEL, (double[4]){0}, NULL, u, NULL);
    ck_assert(u[0] == (_i ? 6 : 4) && u[1] == 0.5);
    ck_assert_int_eq(lyap_model_memory_size(setup.model) > 0, _i);
    lyap_query_free(query);
    lyap_setup_close(&setup);
}

/* Its two states add up the counts of steps, and those sums: its actions are 1, 4, 10, 20, ... */
#define SUMS                                                                                       \
    "h input 1; c input 1; c2 output; h2 output; h2 Add h x; c2 Add c h2; k real : 1024; y Div "   \
    "c2 k"
#define SUMS_KEYS "import:\n  observations: {n: policy_steps + 1}\n  recurrent: {c: c2, h: h2}\n"
#define EXACT "estimator: {exact: true}\n"

static double sum_at(int step)
{
    return step * (step + 1) * (step + 2) / 6.0 / 1024;
}

static void stop_and_resume(void *user, struct lyap_machine *machine, struct lyap_input *input)
{
    (void)user;
    if (machine->tick == 9 || machine->tick == 10)
        input->command = machine->tick == 9 ? LYAP_COMMAND_STOP : LYAP_COMMAND_RESUME;
    input->stop_reason = LYAP_REASON_OPERATOR;
}

static void expect_sum(void *user, const struct lyap_sim_sample *sample,
                       const struct lyap_state *state)
{
    int *ticks = user; /* since the drive came on */
    (void)state;
    if (sample->record->enable)
        ck_assert_double_eq(sample->record->proposal[0], sum_at(1 + *ticks / 4));
    *ticks = sample->record->enable ? *ticks + 1 : 0;
}

START_TEST(memory_moves_at_the_policys_rate_and_starts_anew_after_a_stop)
{
    struct lyap_setup setup = imported(1, SUMS, EXACT SUMS_KEYS "  hz: 50");
    struct lyap_scenario *scenario = lyap_scenario_parse("rest", "{duration: 0.15}", setup.config,
                                                         setup.plant, &(struct lyap_error){""});
    int ticks = 0;
    lyap_episode_run(&(struct lyap_episode){scenario, setup.controller, .edit = stop_and_resume,
                                            .watch = expect_sum, .user = &ticks});
    ck_assert_int_eq(ticks, 20);
    lyap_scenario_free(scenario);
    lyap_setup_close(&setup);
}

static double step(const struct lyap_setup *setup, struct lyap_state *state)
{
    struct lyap_record record;
    lyap_step(setup->controller, NULL, state, &(struct lyap_input){.y = (double[2]){0}}, &record);
    return record.proposal[0];
}

/* A reload, and then a checkpoint's way. */
START_TEST(memory_is_carried_to_the_same_policy_alone)
{
    static const struct {
        const char *settings;
        int next;
    } reloads[] = {{EXACT SUMS_KEYS "weights: {x: 3}", 3}, {EXACT SUMS_KEYS "  clip: 100", 1}};
    struct lyap_setup old = imported(1, SUMS, EXACT SUMS_KEYS);
    struct lyap_setup new = imported(1, SUMS, reloads[_i].settings);
    struct lyap_state *from = lyap_state_new(old.controller), *to = lyap_state_new(new.controller);
    struct lyap_state *restored = lyap_state_new(old.controller);
    struct lyap_fields fields;
    step(&old, from), step(&old, from);
    lyap_state_carry(old.controller, from, new.controller, to);
    ck_assert_double_eq(step(&new, to), sum_at(reloads[_i].next));
    lyap_state_fields(old.controller, from, &fields);
    ck_assert(lyap_state_take(old.controller, restored, &fields, LYAP_GROUPS));
    ck_assert_double_eq(step(&old, restored), sum_at(3));
    free(from), free(to), free(restored);
    lyap_setup_close(&old), lyap_setup_close(&new);
}

START_TEST(a_shadow_keeps_the_policys_rate)
{
    struct lyap_setup setup = imported(1, SUMS, SUMS_KEYS "  hz: 100");
    struct lyap_shadow shadow;
    ck_assert(!lyap_shadow_open(&shadow, setup.controller, setup.config->model,
                                &(struct lyap_error){""}));
    for (int k = 0; k < 6; k++) {
        const struct lyap_tick tick = {.estimate = (double[3]){0},
                                       .record = {.tick = (uint64_t)k + 5, .enable = true}};
        ck_assert_double_eq(*lyap_shadow_ask(&shadow, &tick), sum_at(1 + k / 2));
    }
    lyap_shadow_close(&shadow);
    lyap_setup_close(&setup);
}

START_TEST(a_question_follows_the_last_only_if_it_says_so)
{
    struct lyap_setup setup = imported(1, SUMS, SUMS_KEYS "  action: {scale: {u: 1024}}");
    char questions[] = "{\"x\": [0, 0]}\n{\"x\": [0, 0], \"follows\": true}\n{\"x\": [0, 0]}\n";
    char *answers;
    size_t size;
    FILE *in = fmemopen(questions, strlen(questions), "r"), *out = open_memstream(&answers, &size);
    ck_assert(!lyap_query_lines(setup.controller, in, "in", out, &(struct lyap_error){""}));
    fclose(in), fclose(out);
    const char *second = strstr(answers, "[4]}");
    ck_assert_msg(second && strstr(second, "[1]}"), "%s", answers);
    free(answers);
    lyap_setup_close(&setup);
}

START_TEST(what_takes_a_policy_for_a_function_of_the_state_declines)
{
    struct lyap_setup setup = imported(1, SUMS, SUMS_KEYS);
    struct lyap_screen screen[LYAP_PROBES];
    struct lyap_error error;
    ck_assert(!lyap_probe_applies(setup.controller, LYAP_PROBE_SPREAD));
    ck_assert(lyap_probe_applies(setup.controller, LYAP_PROBE_GAIN));
    ck_assert(lyap_screening_run(setup.controller, 1, 1, screen, &error) &&
              strstr(error.text, "has memory"));
    const struct lyap_theorem theorem = {setup.plant, setup.model, .subject = LYAP_SUBJECT_POLICY};
    ck_assert(lyap_verify(&theorem, &(struct lyap_search){0}, &(struct lyap_finding){0}, &error) &&
              strstr(error.text, "has memory"));
    lyap_setup_close(&setup);
}

static const struct {
    int64_t width;
    const char *network, *settings, *cause;
} refusals[] = {
    {2, SUMS, "", "its inputs (x, h, c) with its outputs (y, c2, h2) in import.recurrent"},
    {2, SUMS, "import: {recurrent: {g: h2}}", "'g' is not among the network's inputs: x, h, c"},
    {2, SUMS, "import: {recurrent: {h: h}}", "'h' is not among the network's outputs"},
    {2, SUMS, "import: {recurrent: {h: h2, c: c2}}", "'h' takes 1 numbers, and 'h2' has 2"},
    {6, DIGITS, "", "import.history.length: 3 would fit"},
    {6, DIGITS, "import: {history: {lengths: {w: 2}}}", "'w' is not an observation"},
    {6, DIGITS, "import: {history: {lengths: {v: 2.5}}}", "whole number"},
    {2, "h input 16385; y ReduceSum x", "import: {recurrent: {h: y}}", "may have 16384"},
};

START_TEST(mistakes_are_named)
{
    for (size_t k = 0; k < LYAP_COUNT(refusals); k++)
        expect_refusal(refusals[k].width, refusals[k].network, refusals[k].settings,
                       refusals[k].cause);
}

SUITE(policy_memory)
{
    tcase_add_loop_test(tests, a_history_is_laid_out_as_asked, 0, LYAP_COUNT(stacks));
    tcase_add_test(tests, a_history_is_of_the_states_unless_told);
    tcase_add_loop_test(tests, only_the_last_action_passes_the_limits, 0, 2);
    tcase_add_test(tests, memory_moves_at_the_policys_rate_and_starts_anew_after_a_stop);
    tcase_add_loop_test(tests, memory_is_carried_to_the_same_policy_alone, 0, 2);
    tcase_add_test(tests, a_shadow_keeps_the_policys_rate);
    tcase_add_test(tests, a_question_follows_the_last_only_if_it_says_so);
    tcase_add_test(tests, what_takes_a_policy_for_a_function_of_the_state_declines);
    tcase_add_test(tests, mistakes_are_named);
}
