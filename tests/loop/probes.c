/* Each probe fires on a fault of its kind, and none on the benchmark. */
#include "unit/proofs.h"

#include "base/memory.h"
#include "model/initialise.h"
#include "probe/closed_loop.h"
#include "probe/compiled.h"
#include "sim/episode.h"
#include "verify/exact.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define BIT(probe) (UINT32_C(1) << LYAP_PROBE_##probe)

struct watcher {
    const struct lyap_controller *controller;
    struct lyap_probes *probes;
    uint32_t alarms, scored; /* at any time */
    struct lyap_probe_report last;
};

static void watch(void *user, const struct lyap_sim_sample *sample, const struct lyap_state *state)
{
    struct watcher *watcher = user;
    struct lyap_outlook outlook;
    if (sample->tick % watcher->controller->slow_ticks ||
        !lyap_state_outlook(watcher->controller, state, &outlook))
        return;
    double error[LYAP_MAX_STATES];
    lyap_probes_read_error(watcher->controller, state, error);
    lyap_probes_step(watcher->probes, &outlook, sample->tick ? error : NULL, &watcher->last);
    watcher->alarms |= watcher->last.alarms;
    watcher->scored |= watcher->last.fresh;
}

/* Frees the scenario. */
static struct watcher run(const struct lyap_setup *setup, struct lyap_scenario *scenario,
                          const struct lyap_error *error)
{
    ck_assert_msg(scenario, "%s", error->text);
    struct watcher watcher = {setup->controller, .probes = lyap_probes_new(setup->controller)};
    for (uint64_t number = 0; number < scenario->episodes; number++)
        lyap_episode_run(&(struct lyap_episode){scenario, setup->controller, number, .watch = watch,
                                                .user = &watcher});
    lyap_probes_free(watcher.probes);
    lyap_scenario_free(scenario);
    return watcher;
}

static struct watcher run_text(const struct lyap_setup *setup, const char *text)
{
    struct lyap_error error;
    return run(setup, lyap_scenario_parse("test", text, setup->config, setup->plant, &error),
               &error);
}

static struct lyap_setup open_servo(const char *more_rate)
{
    char *text = lyap_format("inputs: {u: {min: -20, max: 20}}\n"
                             "states: {x: {rate: v}, v: {rate: u - v%s}}\n",
                             more_rate);
    scratch_file("plant.yaml", text);
    free(text);
    return open_controller(
        scratch_file("controller.yaml", "{plant: plant.yaml, weights: {x: 4, v: 1, u: 1}}"));
}

/* Gives the model an operator, and multiplies one tensor. */
static void change_model(struct lyap_setup *setup, const char *name, double factor)
{
    struct lyap_random random = lyap_random_seed(1, 0);
    struct lyap_weights *weights = lyap_weights_copy(lyap_model_weights(setup->model));
    struct lyap_operator_shape shape = {
        .layers = 1, .channels = 8, .kernel_width = 4, .head_width = 4, .readouts = 2};
    lyap_operator_initialise(weights, setup->plant, &shape, &random);
    const struct lyap_tensor *tensor = lyap_weights_find(weights, "%s", name);
    for (size_t at = 0; at < tensor->rows * tensor->columns; at++)
        tensor->values[at] *= factor;
    setup->config->policy_kind = LYAP_POLICY_MODEL;
    replace_model(setup, weights);
}

static const struct {
    const char *rate, *tensor;
    double factor;
    const char *scenario;
    uint32_t fires;
} faults[] = {
    {"", "lqr.gain", 1, "{duration: 5, start: {x: 2}}", 0},
    {"", "lqr.gain", 1, "{duration: 2, events: [{at: 1, kick: {v: 3}}]}",
     BIT(GAIN) | BIT(PEAK_GAIN)},
    {"", "lqr.gain", 1, "{duration: 2, start: {x: 1}, gain: {u: -1}}", BIT(MOTION)},
    {"", "lqr.gain", -20, "{duration: 2}", BIT(SPREAD)},
    {" + 2*sin(60*x)^2", "lqr.gain", 1, "{duration: 2}", BIT(LIPSCHITZ)},
    {"", "operator.lift", 0, "{duration: 5, start: {x: 2}}", BIT(CONTRAST)},
};

START_TEST(each_fires_on_its_fault)
{
    struct lyap_setup setup = open_servo(faults[_i].rate);
    change_model(&setup, faults[_i].tensor, faults[_i].factor);
    struct watcher watcher = run_text(&setup, faults[_i].scenario);
    if (faults[_i].fires) {
        ck_assert_uint_eq(watcher.alarms & faults[_i].fires, faults[_i].fires);
    } else {
        ck_assert_uint_eq(watcher.scored, (1U << LYAP_PROBES) - 1);
        ck_assert_uint_eq(watcher.alarms, 0);
    }
    lyap_setup_close(&setup);
}
END_TEST

START_TEST(an_alarm_ends_with_its_fault)
{
    struct lyap_setup setup = open_servo("");
    struct watcher watcher = run_text(&setup, "{duration: 6, events: [{at: 1, kick: {v: 3}}]}");
    ck_assert(watcher.alarms & BIT(GAIN));
    ck_assert_uint_eq(watcher.last.alarms, 0);
    lyap_setup_close(&setup);
}
END_TEST

/* These weights give `spread` a mean of 15, so that one score in six is over its limit. */
START_TEST(chance_raises_no_alarm_on_a_stiff_but_sound_loop)
{
    char *plant = realpath(source_path("conf/plants/cart-pole.yaml"), NULL);
    char *text =
        lyap_format("{plant: '%s', weights: {x: 1000, v: 1, phi: 1000, omega: 1, F: 1}}", plant);
    struct lyap_setup setup = open_controller(scratch_file("controller.yaml", text));
    struct watcher watcher = run_text(&setup, "{duration: 30, start: {phi: 0.05}}");
    ck_assert(watcher.scored & BIT(SPREAD));
    ck_assert_uint_eq(watcher.alarms, 0);
    lyap_setup_close(&setup);
    free(text);
    free(plant);
}
END_TEST

/*
 * No model that loads can show this fault, so the critic here is (|z|^2 - 1)^2, with a ring valley.
 */
START_TEST(alignment_fires_on_a_critic_with_a_false_minimum)
{
    struct lyap_setup setup = open_servo("");
    struct lyap_pool *pool = NULL;
    struct lyap_compiled_probe scorer =
        lyap_compiled_probe_open(&pool, setup.controller, LYAP_PROBE_ALIGNMENT, 0);
    for (int outside = 0; outside < 2; outside++) {
        double x = outside ? 1.2 : 0.3, slope = 4 * (2 * x * x - 1) * x;
        double score =
            lyap_compiled_probe_run(&scorer, (double[]){slope, slope}, (double[]){-x, -x}, NULL);
        ck_assert_int_eq(score > lyap_probe_limit(setup.config, LYAP_PROBE_ALIGNMENT), !outside);
    }
    lyap_pool_free(pool);
    lyap_setup_close(&setup);
}
END_TEST

static double evaluate(struct lyap_graph *graph, lyap_node node)
{
    double value;
    struct lyap_program *program = lyap_program_new(graph, 0, NULL, 1, &node);
    double *work = lyap_doubles(lyap_program_work_size(program) + 1);
    lyap_program_run(program, work, NULL, (double *[]){&value});
    lyap_program_free(program);
    free(work);
    return value;
}

#define ROWS(rows, columns, ...) lyap_graph_constant(graph, rows, columns, (double[]){__VA_ARGS__})

START_TEST(losses_match_worked_values)
{
    struct lyap_graph *graph = lyap_graph_new();
    lyap_node errors = ROWS(1, 3, 1, 3, 12), pulled[] = {ROWS(1, 2, 3, 4), ROWS(1, 2, 0, 1)};
    ck_assert_double_eq_tol(evaluate(graph, lyap_probe_gain(graph, errors, 0, 2).loss),
                            ((1 + 4) / 2.0 + 100) / 2, 1e-9);
    ck_assert_double_eq_tol(evaluate(graph, lyap_probe_peak_gain(graph, errors, 0, 2).loss), 4,
                            1e-9);
    ck_assert_double_eq_tol(evaluate(graph, lyap_probe_spread(graph, 2, pulled, 1).loss), 49, 1e-9);
    ck_assert_double_eq_tol(
        evaluate(graph,
                 lyap_probe_lipschitz(graph, pulled[0], pulled[1], ROWS(1, 2, 1, 1), 1).loss),
        4, 1e-4);
    ck_assert_double_eq_tol(evaluate(graph, lyap_probe_alignment(graph, pulled[0], pulled[1]).loss),
                            4, 1e-4);
    ck_assert_double_eq_tol(
        evaluate(graph,
                 lyap_probe_contrast(graph, pulled[1], pulled[0], ROWS(2, 2, 0, 2, 0, -2)).loss),
        log(1 + exp(2) + exp(-18)), 1e-9);
    lyap_graph_free(graph);
}
END_TEST

START_TEST(the_world_pulls_back_as_differences_do)
{
    struct lyap_setup setup = open_servo(" - sin(3*x)");
    struct lyap_sampler sampler = lyap_sampler_open(setup.controller);
    struct lyap_pool *pool = NULL;
    struct lyap_exact *exact = lyap_exact_new(&pool, &sampler);
    struct lyap_closed_loop *loop = lyap_closed_loop_new(&pool, setup.controller, 1);
    const double z[2] = {0.7, -0.4}, direction[2] = {0.3, -2}, step = 1e-6, *pulled = NULL;
    ck_assert(lyap_sampler_set_reference(&sampler, z, setup.controller->setpoint));
    lyap_closed_loop_begin(loop, sampler.equilibrium, z, direction);
    for (unsigned calls = 0; calls < 2 * setup.controller->slow_ticks; calls++) {
        ck_assert_ptr_null(pulled);
        pulled = lyap_closed_loop_advance(loop, &(double){1});
    }
    ck_assert_ptr_nonnull(pulled);
    for (int i = 0; i < 2; i++) {
        double slope = 0;
        for (int side = -1; side <= 1; side += 2) {
            lyap_sampler_set_states(
                &sampler, (double[]){z[0] + side * step * (i == 0), z[1] + side * step * (i == 1)});
            lyap_exact_advance(exact);
            slope +=
                side * (direction[0] * sampler.z[0] + direction[1] * sampler.z[1]) / (2 * step);
        }
        ck_assert_double_eq_tol(pulled[i], slope, 1e-6);
    }
    lyap_pool_free(pool);
    lyap_sampler_close(&sampler);
    lyap_setup_close(&setup);
}
END_TEST

/* x' = u under u = -k x, held for a tick: the pole is 1 - k dt. */
START_TEST(exact_quantities_match_an_integrator)
{
    scratch_file("plant.yaml", "{inputs: {u: {min: -1e3, max: 1e3}}, states: {x: {rate: u}}}");
    struct lyap_setup setup = open_controller(
        scratch_file("controller.yaml",
                     "{plant: plant.yaml, weights: {x: 400, u: 1}, certificate: {alpha: 0.5}}"));
    struct lyap_sampler sampler = lyap_sampler_open(setup.controller);
    struct lyap_pool *pool = NULL;
    struct lyap_exact *exact = lyap_exact_new(&pool, &sampler);
    struct lyap_random random = lyap_random_seed(1, 0);
    ck_assert(lyap_sampler_set_reference(&sampler, sampler.z, setup.controller->setpoint));
    lyap_sampler_set_states(&sampler, (double[]){1});
    lyap_sampler_run_policy(&sampler, NULL);
    double pole = 1 + sampler.point[1] * setup.controller->period;
    ck_assert_double_eq_tol(lyap_exact_spectral_radius(exact), pow(pole, 20), 1e-9);
    ck_assert_double_eq_tol(lyap_exact_sensitivity_peak(exact), 2 / (1 + pole), 1e-9);
    ck_assert_double_lt(lyap_exact_hessian_norm(exact, &random), 1e-6);
    lyap_sampler_set_states(&sampler, (double[]){1});
    ck_assert_double_lt(lyap_exact_reach_time(exact), 0.1);
    lyap_pool_free(pool);
    lyap_sampler_close(&sampler);
    lyap_setup_close(&setup);
}
END_TEST

START_TEST(a_steady_load_raises_none)
{
    scratch_file(
        "plant.yaml",
        "inputs: {u: {min: -12, max: 12}}\n"
        "states: {x: {rate: v}, v: {rate: 20*c - v, scale: 5}, c: {rate: 50*(u - c), scale: 5}}\n");
    struct lyap_setup setup = open_controller(scratch_file("controller.yaml", "plant: plant.yaml"));
    struct watcher watcher =
        run_text(&setup, "{duration: 20, sensors: {noise: declared}, disturbance: {v: 40}}");
    ck_assert_uint_eq(watcher.alarms, 0);
    lyap_setup_close(&setup);
}
END_TEST

START_TEST(the_benchmark_raises_none)
{
    static const char *const paths[] = {"conf/scenarios/a.yaml", "conf/scenarios/b.yaml",
                                        "conf/scenarios/c.yaml"};
    struct lyap_setup setup = open_controller(source_path("conf/actuator.yaml"));
    struct lyap_error error;
    struct watcher watcher =
        run(&setup, lyap_scenario_load(source_path(paths[_i]), setup.config, setup.plant, &error),
            &error);
    ck_assert_uint_eq(watcher.alarms, 0);
    ck_assert_uint_eq(watcher.scored, (1U << LYAP_PROBES) - 1);
    lyap_setup_close(&setup);
}
END_TEST

SUITE(probes)
{
    tcase_add_test(tests, losses_match_worked_values);
    tcase_add_test(tests, the_world_pulls_back_as_differences_do);
    tcase_add_test(tests, exact_quantities_match_an_integrator);
    tcase_add_loop_test(tests, each_fires_on_its_fault, 0, LYAP_COUNT(faults));
    tcase_add_test(tests, an_alarm_ends_with_its_fault);
    tcase_add_test(tests, chance_raises_no_alarm_on_a_stiff_but_sound_loop);
    tcase_add_test(tests, alignment_fires_on_a_critic_with_a_false_minimum);
    tcase_add_test(tests, a_steady_load_raises_none);
    tcase_add_loop_test(tests, the_benchmark_raises_none, 0, 3);
}
