/* Training on a small pendulum whose motor wears, and the parts that it is built from. */
#include "base/memory.h"
#include "design/setup.h"
#include "suites.h"
#include "train/assess.h"
#include "train/candidate.h"
#include "train/train.h"

#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char plant_text[] = "inputs: {u: {min: -20, max: 20, noise: 0.05}}\n"
                                 "states:\n"
                                 "  x: {range: [-3, 3], noise: 0.002, rate: v}\n"
                                 "  v: {range: [-30, 30], noise: 0.002, rate: sin(x) + (1 - w)*u}\n"
                                 "context: {w: {range: [0, 0.4], rate: 0}}\n";

/* The LQR's weights are far from the cost, so there is something to learn. */
static const char controller_text[] =
    "plant: plant.yaml\n"
    "clock: {fast_hz: 50}\n"
    "weights: {x: 1, v: 1, u: 1}\n"
    "certificate: {bound: {x: 0.05}}\n"
    "train:\n"
    "  weight: {error: {x: 50}, effort: {u: 1}}\n"
    "  start: {max: {x: 0.5, v: 0.2}}\n"
    "  operator: {layers: 1, channels: 4, head: 4}\n"
    "  icnn: {layers: 2, width: 3}\n"
    "  horizon: 2\n  stride: 2\n  batch: 8\n  episodes: 4\n  rounds: 4\n  iterations: 16\n"
    "  least_certified: 0\n";

#define SETTINGS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define NO_SETTINGS ((const char *const[]){NULL})

static struct lyap_error error;
static struct lyap_training_result result;
static struct lyap_progress last_progress;
static size_t stop_at;

static struct lyap_setup open_setup(const char *const *settings)
{
    struct lyap_setup setup;
    size_t count = 0;
    while (settings[count])
        count++;
    scratch_file("plant.yaml", plant_text);
    ck_assert_msg(!lyap_setup_open(&setup, scratch_file("controller.yaml", controller_text),
                                   settings, count, &error),
                  "%s", error.text);
    return setup;
}

static bool watch(void *user, const struct lyap_progress *progress)
{
    (void)user;
    last_progress = *progress;
    return progress->iteration != stop_at;
}

static int train(const char *name, size_t threads, const char *const *settings)
{
    struct lyap_setup setup = open_setup(settings);
    struct lyap_training training = {setup.config, setup.plant, scratch_file(name, NULL),
                                     threads,      watch,       NULL};
    int status = lyap_train(&training, &result, &error);
    lyap_setup_close(&setup);
    return status;
}

static struct lyap_weights *trained(const char *name, const char *const *settings)
{
    ck_assert_msg(!train(name, 1, settings), "%s", error.text);
    return lyap_weights_load(scratch_file(name, NULL), &error);
}

static struct lyap_hash hash_of(const char *name)
{
    size_t size;
    char *bytes = lyap_file_read(scratch_file(name, NULL), 1 << 20, &size, &error);
    ck_assert_msg(bytes, "%s", error.text);
    struct lyap_hash hash = lyap_hash_bytes(bytes, size);
    free(bytes);
    return hash;
}

static bool same_tensor(const struct lyap_weights *a, const struct lyap_weights *b,
                        const char *name)
{
    const struct lyap_tensor *x = lyap_weights_find(a, "%s", name);
    const struct lyap_tensor *y = lyap_weights_find(b, "%s", name);
    for (size_t k = 0; k < x->rows * x->columns; k++)
        if (x->values[k] != y->values[k])
            return false;
    return true;
}

START_TEST(the_cost_follows_weights_and_limits)
{
    struct lyap_setup setup = open_setup(
        SETTINGS("train.weight.error.x=10*(1 + w)", "train.weight.overshoot.x=7",
                 "train.limit.overshoot.x=0.1", "train.limit.effort.u=2", "train.limit.error.v=2"));
    struct lyap_pool *pool = NULL;
    setup.config->train_hold = 0.5;
    struct lyap_objective *objective = lyap_objective_new(&pool, setup.config, setup.plant, &error);
    struct lyap_graph *graph = lyap_graph_new();
    struct lyap_episode_nodes episode = {
        graph, lyap_graph_constant(graph, 1, 8, (double[]){1, 0, 0.2, 0, 0, 0, 0.2, 0}),
        lyap_graph_constant(graph, 1, lyap_objective_tallies(objective), (double[8]){0}),
        lyap_graph_constant(graph, 1, 2, (double[]){-0.3, 3})};
    episode.tally = lyap_objective_tally(objective, &episode, lyap_graph_scalar(graph, 2), 1.5);
    double weighted = 12 * 0.09 * (1.5 + 0.5) + 4 * 1.5 + 7 * 0.3;
    double excess = (0.3 - 0.1) + (6.0 - 2) / 2 + (3.0 - 2) / 2;
    ck_assert_double_eq_tol(
        *lyap_graph_at(graph, lyap_objective_cost(objective, &episode, 1.5)).values,
        weighted * (1 + 10 * excess), 1e-9);
    lyap_graph_free(graph);
    lyap_pool_free(pool);
    lyap_setup_close(&setup);
}
END_TEST

START_TEST(training_scales_v_as_the_loader_does)
{
    const char *form[] = {"train.quadratic.dense=true", "train.quadratic.dense=false"};
    struct lyap_setup setup = open_setup(SETTINGS("train.quadratic.rank=1", form[_i]));
    struct lyap_problem problem;
    ck_assert(!lyap_problem_open(&problem, setup.controller, &error));
    struct lyap_parameters *parameters = lyap_parameters_new(&problem);
    struct lyap_pool *pool = NULL;
    struct lyap_inverse_quadratic *inverse = lyap_inverse_new(&pool, parameters);
    for (size_t k = 0; k < parameters->count; k++)
        parameters->values[k] += 0.2 * sin((double)k);
    ck_assert(lyap_inverse_update(inverse));
    struct lyap_candidate *candidate =
        lyap_candidate_new(setup.config, setup.plant, parameters->model, false, &error);
    ck_assert_double_eq_tol(log(lyap_model_scale(candidate->model)),
                            parameters->values[parameters->log_scale], 1e-9);
    lyap_candidate_free(candidate);
    lyap_pool_free(pool);
    lyap_parameters_free(parameters);
    lyap_problem_close(&problem);
    lyap_setup_close(&setup);
}
END_TEST

static double field(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

/* Near the origin the best policy for this cost is an LQR, which tuning must find too. */
START_TEST(the_policy_learns_what_the_best_lqr_knows)
{
    struct lyap_weights *weights = trained("model", SETTINGS("train.iterations=200"));
    ck_assert_double_lt(result.trained.cost, 0.8 * result.before.cost);
    ck_assert_double_gt(result.trained.certified, 99);
    ck_assert_double_lt(last_progress.stats.worst, 0);
    ck_assert_ptr_nonnull(strstr(lyap_weights_note(weights, "train.settings"), "iterations: 200"));
    ck_assert_int_ne(access(scratch_file("model.checkpoint", NULL), F_OK), 0);

    char *setting = lyap_format("model=%s", scratch_file("model", NULL)), *text;
    struct lyap_setup setup = open_setup(SETTINGS(setting));
    const char *scenario =
        scratch_file("fresh.yaml", "{episodes: 4, duration: 2, start: {w: {uniform: [0, 0.4]}, "
                                   "x: {uniform: [0.2, 0.5], sign: random}}}");
    size_t size;
    FILE *out = open_memstream(&text, &size);
    ck_assert_msg(!lyap_assess(&setup, scenario, 1, out, &error), "%s", error.text);
    fclose(out);
    json_t *figures = json_loads(text, 0, NULL);
    ck_assert_double_eq_tol(field(figures, "cost") / field(figures, "lqr_cost"), 1, 0.05);
    ck_assert_double_gt(field(json_object_get(figures, "lqr_weights"), "x"), 10);
    json_decref(figures);
    free(text);
    free(setting);
    lyap_setup_close(&setup);
    lyap_weights_free(weights);
}
END_TEST

START_TEST(a_parameter_is_trained_over_its_tolerance)
{
    const char *plant = scratch_file(
        "uncertain.yaml", "base: plant.yaml\nparameters: {m: {value: 1, tolerance: 25%}}\n"
                          "states: {v: {rate: sin(x) + (1 - w)*u/m}}\n");
    char *setting = lyap_format("plant=%s", plant);
    struct lyap_setup setup = open_setup(SETTINGS(setting));
    struct lyap_problem problem;
    ck_assert(!lyap_problem_open(&problem, setup.controller, &error));
    struct lyap_random random = lyap_random_seed(1, 0);
    double context[2], low = 1, high = 1;
    for (int k = 0; k < 100; k++) {
        lyap_problem_draw_context(&problem, &random, NULL, 0.6, context);
        low = fmin(low, context[1]), high = fmax(high, context[1]);
    }
    ck_assert(low == 0.75 && high == 1.25);
    lyap_problem_close(&problem);
    lyap_setup_close(&setup);
    ck_assert_msg(
        !train("model", 1, SETTINGS(setting, "train.iterations=60", "train.probes.gain=0.1")), "%s",
        error.text);
    ck_assert_double_lt(result.trained.cost, 0.9 * result.before.cost);
    ck_assert_double_gt(result.trained.certified, 99);
    free(setting);
}
END_TEST

/* Single precision has steps of 0.06 at a million, which is more than the bound. */
START_TEST(a_plant_far_from_zero_trains_as_it_does_at_zero)
{
    const char *kind[] = {"train.growth=0", "train.policy=keep", "train.probes.contrast=0.01"};
    const char *far = scratch_file(
        "far.yaml",
        "inputs: {u: {min: -20, max: 20, noise: 0.05}}\n"
        "states:\n"
        "  x: {range: [999997, 1000003], scale: 1, setpoint: 1e6, noise: 0.002, rate: v}\n"
        "  v: {range: [-30, 30], noise: 0.002, rate: sin(x - 1e6) + (1 - w)*u}\n"
        "context: {w: {range: [0, 0.4], rate: 0}}\n");
    char *setting = lyap_format("plant=%s", far);
    ck_assert_msg(!train("near", 1, SETTINGS(kind[_i])), "%s", error.text);
    double cost = result.trained.cost, worst = last_progress.stats.worst;
    double probes = last_progress.stats.probes;
    ck_assert(_i < 2 || probes > 0);
    ck_assert_msg(!train("far", 1, SETTINGS(kind[_i], setting)), "%s", error.text);
    ck_assert_double_eq_tol(result.trained.cost / cost, 1, 3e-3);
    /* The last grows its region, by a search whose course turns on the last digits. */
    if (_i < 2)
        ck_assert_double_eq_tol(last_progress.stats.worst / worst, 1, 1e-2);
    ck_assert_double_le(fabs(last_progress.stats.probes - probes), 1e-3 * probes);
    free(setting);
}
END_TEST

START_TEST(neither_threads_nor_a_stop_change_the_model)
{
    ck_assert(!train("unbroken", 1, NO_SETTINGS));
    stop_at = 11;
    ck_assert(train("resumed", 3, NO_SETTINGS));
    ck_assert_int_ne(access(scratch_file("resumed", NULL), F_OK), 0);
    ck_assert(train("reseeded", 1, NO_SETTINGS));
    stop_at = 0;
    ck_assert(!train("resumed", 2, NO_SETTINGS));
    ck_assert_uint_eq(result.resumed_rounds, 2);
    ck_assert_str_eq(hash_of("resumed").hex, hash_of("unbroken").hex);

    ck_assert(!train("reseeded", 1, SETTINGS("train.seed=2")));
    ck_assert_uint_eq(result.resumed_rounds, 0);
}
END_TEST

START_TEST(a_model_that_fails_its_checks_replaces_nothing)
{
    scratch_file("model", "the model in service");
    scratch_file("model.checkpoint", "cut off");
    struct lyap_hash before = hash_of("model");
    ck_assert(train("model", 1, SETTINGS("certificate.alpha=40", "train.least_certified=99")));
    ck_assert_msg(strstr(error.text, "failed its checks"), "%s", error.text);
    ck_assert_str_eq(hash_of("model").hex, before.hex);
    ck_assert_int_eq(access(scratch_file("model.rejected", NULL), F_OK), 0);
}
END_TEST

/* The first training leaves the certificate nearly out of account, so it fits the policy badly. */
START_TEST(a_certificate_is_fitted_to_a_policy_that_stays)
{
    struct lyap_weights *first =
        trained("first", SETTINGS("train.iterations=60", "train.decay_weight=1e-30"));
    double decaying_before = last_progress.stats.decaying;
    char *setting = lyap_format("model=%s", scratch_file("first", NULL));
    struct lyap_weights *second =
        trained("second", SETTINGS(setting, "train.policy=keep", "train.iterations=160"));
    ck_assert_double_lt(decaying_before, 0.95);
    ck_assert_double_gt(last_progress.stats.decaying, 0.98);
    for (size_t k = 0; k < first->tensors; k++)
        if (strncmp(first->tensor[k].name, "operator.", 9) == 0)
            ck_assert(same_tensor(first, second, first->tensor[k].name));
    ck_assert(same_tensor(first, second, "lqr.gain"));
    free(setting);
    lyap_weights_free(first);
    lyap_weights_free(second);
}
END_TEST

static struct lyap_weights *checkpoint_after_two_rounds(const char *const *settings)
{
    stop_at = 3;
    ck_assert(train("stopped", 1, settings));
    stop_at = 0;
    return lyap_weights_load(scratch_file("stopped.checkpoint", NULL), &error);
}

/* The limits are so low that every probe has something to say. */
START_TEST(each_probe_loss_moves_the_weights)
{
#define STRICT                                                                                     \
    "probes.gain=0.1", "probes.spread=1e-6", "probes.lipschitz=1e-6", "train.iterations=4"
    const char *probes[] = {"train.probes.gain=0.01", "train.probes.spread=0.01",
                            "train.probes.lipschitz=0.01", "train.probes.alignment=0.01",
                            "train.probes.contrast=0.01"};
    struct lyap_weights *plain =
        checkpoint_after_two_rounds(SETTINGS(STRICT, "train.start.max.v=25"));
    for (size_t k = 0; k < LYAP_COUNT(probes); k++) {
        struct lyap_weights *probed =
            checkpoint_after_two_rounds(SETTINGS(STRICT, "train.start.max.v=25", probes[k]));
        ck_assert_msg(!same_tensor(plain, probed, "round.1"), "%s", probes[k]);
        lyap_weights_free(probed);
    }
    lyap_weights_free(plain);
}
END_TEST

START_TEST(counterexamples_join_the_search)
{
    const char *path = scratch_file("bad.jsonl", "\xef\xbb\xbf{\"x\": [2, 25, 0.4]}\r\n\r\n");
    char *setting = lyap_format("train.counterexamples=%s", path);
    ck_assert(!train("model", 1, NO_SETTINGS));
    double worst_before = last_progress.stats.worst;
    train("model", 1, SETTINGS(setting));
    ck_assert_double_gt(last_progress.stats.worst, fmax(worst_before, 0));

    scratch_file("bad.jsonl", "{\"x\": [1, 2, 0]}\n{\"x\": [1, 2]}\n");
    ck_assert(train("model", 1, SETTINGS(setting)));
    ck_assert_msg(strstr(error.text, "bad.jsonl:2"), "%s", error.text);
    free(setting);
}
END_TEST

/* What brief training gains on a pendulum that is so much slower, with its input in such a unit. */
static double default_gain(double slowness, double unit, double *horizon)
{
    char *plant = lyap_format("inputs: {u: {min: %g, max: %g}}\n"
                              "states:\n"
                              "  x: {range: [-3, 3], rate: v/%g}\n"
                              "  v: {range: [-30, 30], rate: (sin(x) + u/%g)/%g}\n",
                              -20 * unit, 20 * unit, slowness, unit, slowness);
    char *controller = lyap_format("plant: own.yaml\nclock: {fast_hz: %g}\n"
                                   "train: {iterations: 24, rounds: 2, episodes: 2, batch: 16}\n",
                                   50 / slowness);
    struct lyap_setup setup;
    struct lyap_problem problem;
    scratch_file("own.yaml", plant);
    ck_assert_msg(!lyap_setup_open(&setup, scratch_file("plain.yaml", controller), NULL, 0, &error),
                  "%s", error.text);
    ck_assert(!lyap_problem_open(&problem, setup.controller, &error));
    *horizon = problem.config->train_horizon;
    lyap_problem_close(&problem);
    struct lyap_training training = {setup.config, setup.plant, scratch_file("model", NULL),
                                     .threads = 1};
    ck_assert_msg(!lyap_train(&training, &result, &error), "%s", error.text);
    lyap_setup_close(&setup);
    free(controller), free(plant);
    return 1 - result.trained.cost / result.before.cost;
}

START_TEST(defaults_follow_the_time_scale_and_the_units)
{
    double horizon, slow_horizon, gain = default_gain(1, 1, &horizon);
    ck_assert_double_gt(gain, 0.1);
    ck_assert_double_eq_tol(default_gain(1000, 1e-4, &slow_horizon), gain, 0.02);
    ck_assert_double_eq_tol(slow_horizon / horizon, 1000, 10);
}
END_TEST

START_TEST(a_round_that_diverges_is_run_again_with_smaller_steps)
{
    ck_assert_msg(!train("model", 1, SETTINGS("train.rate=1", "train.weight.error.x=1")), "%s",
                  error.text);
    ck_assert_uint_gt(result.retreats, 0);
    ck_assert_double_le(result.trained.cost, result.before.cost);
}
END_TEST

START_TEST(overflow_is_blamed_on_the_stride)
{
    char *setting = lyap_format(
        "plant=%s", scratch_file("steep.yaml", "base: plant.yaml\n"
                                               "states: {v: {rate: 25*x + x^3 + (1 - w)*u}}\n"));
    ck_assert(train("model", 1,
                    SETTINGS(setting, "train.stride=51", "train.horizon=80", "train.episodes=2")));
    ck_assert_msg(strstr(error.text, "overflow") && strstr(error.text, "train.stride"), "%s",
                  error.text);
    free(setting);
}
END_TEST

/* The cost asks for less effort, and the decay condition, which drowns it, for more. */
START_TEST(a_policy_that_gains_nothing_gives_way_to_the_lqr)
{
    struct lyap_weights *weights = trained(
        "model", SETTINGS("train.weight.error.x=1e-6", "train.decay_weight=1e3", "train.margin=5"));
    const struct lyap_tensor *gains = lyap_weights_find(weights, "operator.gains_bias");
    ck_assert(result.share == 0 && (!gains || gains->values[0] == 0));
    ck_assert_double_le(result.trained.cost, result.before.cost);
    lyap_weights_free(weights);
}
END_TEST

START_TEST(only_stated_errors_of_gain_are_drawn)
{
    char *setting =
        lyap_format("plant=%s", scratch_file("loose.yaml",
                                             "base: plant.yaml\ninputs: {u: {tolerance: 40%}}\n"));
    for (int stated = 0; stated < 2; stated++) {
        struct lyap_setup setup = open_setup(stated ? SETTINGS(setting) : NO_SETTINGS);
        struct lyap_problem problem;
        ck_assert(!lyap_problem_open(&problem, setup.controller, &error));
        double most = 0;
        for (uint64_t k = 0; k < 40; k++)
            most = fmax(most, fabs(lyap_deviation_draw(setup.plant, problem.quiet->tolerances,
                                                       lyap_random_seed(1, k), &problem.pool)
                                       .gain[0]));
        ck_assert(stated ? most > 0.3 && most <= 0.4 : most == 0);
        lyap_problem_close(&problem);
        lyap_setup_close(&setup);
    }
    free(setting);
}
END_TEST

START_TEST(mistakes_are_named)
{
    const char *cases[][2] = {{"train.weight.error.u=1", "belong to a state"},
                              {"train.limit.effort.x=1", "belongs to an input"},
                              {"train.weight.error.x=2*ww", "ww"},
                              {"train.weight.error.x=-1", "cannot be negative"},
                              {"train.start.max.w=1", "not a state"},
                              {"train.start.min.x=1", "above train.start.max"},
                              {"train.region.x=0", "above 0"},
                              {"train.probes.spred=1", "spread"},
                              {"train.horizon=0.05", "train.horizon"}};
    for (size_t k = 0; k < LYAP_COUNT(cases); k++) {
        ck_assert_msg(train("model", 1, SETTINGS(cases[k][0])), "%s", cases[k][0]);
        ck_assert_msg(strstr(error.text, cases[k][1]), "%s", error.text);
    }
}
END_TEST

SUITE(training)
{
    tcase_add_test(tests, the_cost_follows_weights_and_limits);
    tcase_add_loop_test(tests, training_scales_v_as_the_loader_does, 0, 2);
    tcase_add_test(tests, a_parameter_is_trained_over_its_tolerance);
    tcase_add_test(tests, the_policy_learns_what_the_best_lqr_knows);
    tcase_add_loop_test(tests, a_plant_far_from_zero_trains_as_it_does_at_zero, 0, 3);
    tcase_add_test(tests, neither_threads_nor_a_stop_change_the_model);
    tcase_add_test(tests, a_model_that_fails_its_checks_replaces_nothing);
    tcase_add_test(tests, a_certificate_is_fitted_to_a_policy_that_stays);
    tcase_add_test(tests, each_probe_loss_moves_the_weights);
    tcase_add_test(tests, counterexamples_join_the_search);
    tcase_add_test(tests, defaults_follow_the_time_scale_and_the_units);
    tcase_add_test(tests, a_round_that_diverges_is_run_again_with_smaller_steps);
    tcase_add_test(tests, overflow_is_blamed_on_the_stride);
    tcase_add_test(tests, a_policy_that_gains_nothing_gives_way_to_the_lqr);
    tcase_add_test(tests, only_stated_errors_of_gain_are_drawn);
    tcase_add_test(tests, mistakes_are_named);
}
