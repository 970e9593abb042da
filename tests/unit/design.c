/* The Riccati solver against published values, and designs against the conditions they promise. */
#include "suites.h"

#include "base/memory.h"
#include "base/random.h"
#include "controller/query.h"
#include "design/setup.h"
#include "design/spacing.h"
#include "linalg/dense.h"
#include "math/kernels.h"
#include "math/riccati.h"
#include "sim/episode.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static void expect_near(size_t count, const double *values, const double *expected,
                        double tolerance)
{
    for (size_t i = 0; i < count; i++)
        ck_assert_double_eq_tol(values[i], expected[i], tolerance);
}

/* With the design's products, and with the slow step's, which must agree. */
static bool riccati(const struct lyap_regulator *problem, double *p, double *k)
{
    size_t n = problem->states;
    struct lyap_scratch scratch = lyap_dense_scratch(n, problem->inputs);
    struct lyap_scratch built_in = {scratch.next, scratch.end, NULL};
    double *other = lyap_doubles(n * n);
    bool solved = lyap_riccati(built_in, problem, other, k);
    ck_assert(lyap_riccati(scratch, problem, p, k) == solved);
    if (solved)
        expect_near(n * n, other, p, 1e-7 * lyap_dense_norm(n, n, p));
    free(scratch.next), free(other);
    return solved;
}

START_TEST(carex_examples)
{
    const double one = 1, factor = 1 + M_SQRT2;
    double p[4], k[2];
    const struct lyap_regulator first = {
        2, 1, (double[]){0, 1, 0, 0}, (double[]){0, 1}, (double[]){1, 0, 0, 2}, &one, 0, 0};
    ck_assert(riccati(&first, p, k));
    expect_near(4, p, (double[]){2, 1, 1, 2}, 1e-8);
    const struct lyap_regulator second = {
        2, 1, (double[]){4, 3, -4.5, -3.5}, (double[]){1, -1}, (double[]){9, 6, 6, 4}, &one, 0, 0};
    ck_assert(riccati(&second, p, k));
    expect_near(4, p, (double[]){9 * factor, 6 * factor, 6 * factor, 4 * factor}, 1e-6);
}

/* The University of Michigan's control tutorials. */
START_TEST(cart_pole_gain)
{
    const double cart = 0.5, m = 0.2, b = 0.1, l = 0.3, g = 9.8, j = 0.006 + m * l * l;
    const double d = j * (cart + m) - m * l * m * l, one = 1;
    const double a[] = {0, 1, 0, 0, 0, -j * b / d,     m * m * g * l * l / d,      0,
                        0, 0, 0, 1, 0, -m * l * b / d, m * g * l * (cart + m) / d, 0};
    const double q[16] = {[0] = 5000, [10] = 100}, push[] = {0, j / d, 0, m * l / d};
    double p[16], k[4];
    ck_assert(riccati(&(struct lyap_regulator){4, 1, a, push, q, &one, 0, 0}, p, k));
    expect_near(4, k, (double[]){-70.7107, -37.8345, 105.5298, 20.9238}, 6e-5);
}

/* For x' = u held for 1 s, one period costs x^2 + x u + 4 u^2 / 3. */
START_TEST(held_integrator_in_closed_form)
{
    const double zero = 0, one = 1, cost = sqrt(13.0 / 12);
    double p, k;
    ck_assert(riccati(&(struct lyap_regulator){1, 1, &zero, &one, &one, &one, 0, 1}, &p, &k));
    ck_assert_double_eq_tol(p, cost, 1e-12);
    ck_assert_double_eq_tol(k, (0.5 + cost) / (4.0 / 3 + cost), 1e-12);
    ck_assert(!riccati(&(struct lyap_regulator){1, 1, &zero, &zero, &one, &one, 0, 1}, &p, &k));
}

/* One more period under K must cost just what P falls by, and no other command may cost less. */
static void expect_bellman(const struct lyap_regulator *problem, const double *p, const double *k)
{
    size_t n = problem->states, m = problem->inputs, size = n + m;
    double *step = lyap_doubles(size * size), *cost = lyap_doubles(size * size);
    struct lyap_scratch scratch = lyap_dense_scratch(n, m);
    lyap_regulator_sample(scratch, problem, step, cost);
    free(scratch.next);
    double *ahead = lyap_dense_product("NN", n, n, size, p, step);
    lyap_gemm("TN", size, n, size, 1, step, ahead, 1, cost);
    double *pushed = lyap_dense_block(size, m, cost + n, size),
           *left = lyap_dense_block(size, n, cost, size);
    lyap_gemm("NN", size, m, n, -1, pushed, k, 1, left);
    double tolerance = 1e-12 * lyap_dense_norm(n, n, p);
    expect_near(n * n, left, p, tolerance);
    ck_assert_double_lt(lyap_dense_norm(m, n, left + n * n), tolerance);
    free(step), free(cost), free(ahead), free(pushed), free(left);
}

/* The inputs reach few directions, one unstable state barely, and the last state not at all. */
START_TEST(large_plant_meets_bellman_equation)
{
    const size_t n = 110, m = 2;
    struct lyap_random random = lyap_random_seed(3, 0);
    double *a = lyap_doubles(n * n), *b = lyap_doubles(n * m), *q = lyap_dense_identity(n);
    double *p = lyap_doubles(n * n), *k = lyap_doubles(m * n);
    for (size_t i = 0; i < n; i++)
        a[i * n + i] = i ? -2 : 0.5;
    for (size_t i = n; i < (n - 1) * n; i++)
        a[i] += 0.1 * lyap_random_normal(&random);
    for (size_t i = 0; i < (n - 1) * m; i++)
        b[i] = (i < m ? 1e-3 : 1) * lyap_random_normal(&random);
    const struct lyap_regulator problem = {n, m, a, b, q, (double[]){1, 0, 0, 3}, 0.5, 0.005};
    ck_assert(riccati(&problem, p, k));
    ck_assert(lyap_dense_is_positive(n, p, 0, NULL));
    expect_bellman(&problem, p, k);
    free(a), free(b), free(q), free(p), free(k);
}

static int try_setup(struct lyap_setup *setup, const char *plant, const char *settings,
                     struct lyap_error *error)
{
    char *text = lyap_format("plant: %s\n%s", scratch_file("plant.yaml", plant), settings);
    int status = lyap_setup_open(setup, scratch_file("controller.yaml", text), NULL, 0, error);
    free(text);
    return status;
}

#define INPUT "inputs: {u: {min: -10, max: 10}}\n"
#define MASS INPUT "states:\n  x: {rate: v, scale: 0.5}\n  v: {rate: u}\n"

static const struct {
    const char *plant, *settings;
} controllable[] = {
    {MASS, ""},
    {MASS, "certificate: {alpha: 20}\nsensors: {delay: 0.05}"},
    {INPUT "states:\n  x: {rate: 1e4*u}\n", ""},
    {INPUT "states:\n  x: {rate: v}\n  v: {rate: 50*i - v}\n  i: {rate: 2e4*(u - i - 0.1*v)}\n",
     ""},
    {INPUT "states:\n  x: {rate: u}\n  slow: {rate: -0.27*slow}\n", ""},
    {INPUT "states:\n  x: {rate: v}\n  v: {rate: k*x + u/m}\n"
           "context:\n  k: {range: [-20, 40], rate: 0}\n  m: {range: [0.1, 5], rate: 0}\n",
     ""},
    {"inputs: {u: {min: -1, max: 1}, w: {min: -300, max: 300}}\n"
     "states:\n  a: {rate: a + 1e-3*b + u}\n  b: {rate: w - a, scale: 1000}\n",
     "weights: {a: 0}"},
    {INPUT "states:\n  x: {rate: v}\n  v: {rate: (1 + a + b + c + d)*u - (e + f + g + h)*x}\n"
           "context:\n  a: {range: [0, 1], rate: 0}\n  b: {range: [0, 1], rate: 0}\n"
           "  c: {range: [0, 1], rate: 0}\n  d: {range: [0, 1], rate: 0}\n"
           "  e: {range: [0, 1], rate: 0}\n  f: {range: [0, 1], rate: 0}\n"
           "  g: {range: [0, 1], rate: 0}\n  h: {range: [0, 1], rate: 0}\n",
     ""},
};

/* Through the plant's own rates and step, which the design does not use. */
START_TEST(lqr_meets_both_conditions_at_every_context)
{
    struct lyap_setup setup;
    struct lyap_error error;
    ck_assert_msg(!try_setup(&setup, controllable[_i].plant, controllable[_i].settings, &error),
                  "%s", error.text);
    const struct lyap_plant *plant = setup.plant;
    struct lyap_query *query = lyap_query_new(setup.controller);
    struct lyap_random random = lyap_random_seed(1, 0);
    double point[16], *work = lyap_doubles(lyap_plant_work_size(plant));
    for (size_t trial = 0; trial < 300; trial++) {
        struct lyap_answer now, next;
        for (size_t i = 0; i < plant->states; i++)
            point[i] = lyap_random_normal(&random) * lyap_model_extent(setup.model, i, 1);
        lyap_spacing_sample(lyap_model_grid(setup.model), trial, LYAP_CONTEXT(plant, point));
        lyap_query_policy(query, LYAP_POLICY_LQR, point, NULL, LYAP_INPUTS(plant, point), NULL);
        lyap_query_certificate(query, point, NULL, &now);
        lyap_stepper_advance(setup.controller->stepper, work, point, point);
        lyap_query_certificate(query, point, NULL, &next);
        ck_assert_double_lt(now.decay, 0);
        ck_assert_double_lt(next.V, now.V * exp(-setup.config->alpha * setup.controller->period));
    }
    free(work);
    lyap_query_free(query);
    lyap_setup_close(&setup);
}

static const struct {
    const char *plant, *settings, *cause;
} refused[] = {
    {INPUT "states:\n  x: {rate: u}\n  y: {rate: 2*y}\n", "", "plant.yaml:4"},
    {INPUT "states:\n  x: {rate: u}\n  y: {rate: 2*y}\n", "",
     "cannot move the mode at 2 per second, in y"},
    {INPUT "states:\n  x: {rate: u}\n  y: {rate: 2*y + cos(pi/2)*u}\n", "", "not stabilisable"},
    {INPUT "states:\n  x: {rate: x + u}\n  y: {rate: y + u}\n", "", "not stabilisable"},
    {INPUT "states:\n  x: {rate: u}\n  p: {rate: 3*q}\n  q: {rate: -3*p}\n", "",
     "0 +/- 3i per second, in "},
    {INPUT "states:\n  x: {rate: u}\n  y: {rate: -0.1*y}\n", "certificate: {alpha: 0.5}",
     "in y; set alpha below 0.196"},
    {INPUT "states:\n  x: {rate: x + c*u}\ncontext:\n  c: {range: [0, 1], rate: 0}\n", "",
     "stabilisable at c = 0:"},
    {MASS "outputs:\n  speed: {value: v}\n", "", "no output shows the mode at 0 per second, in x"},
    {MASS, "weights: {u: 0}", "controller.yaml:2"},
    {MASS, "weights: {xx: 1}", "xx"},
    {MASS, "certificate: {bound: {u: 1}}", "takes states"},
};

START_TEST(hopeless_plants_are_refused_by_name)
{
    struct lyap_setup setup;
    struct lyap_error error;
    ck_assert_int_eq(try_setup(&setup, refused[_i].plant, refused[_i].settings, &error), -1);
    ck_assert_msg(strstr(error.text, refused[_i].cause), "expected '%s' in '%s'", refused[_i].cause,
                  error.text);
}

START_TEST(a_bound_binds_the_named_states_alone)
{
    struct lyap_setup setup;
    struct lyap_error error;
    ck_assert_int_eq(try_setup(&setup, MASS, "", &error), 0);
    ck_assert_double_eq_tol(lyap_controller_bound(setup.controller, 0), 0.02 * 0.5, 1e-12);
    ck_assert_double_gt(lyap_controller_bound(setup.controller, 1), 0.02);
    lyap_setup_close(&setup);
    ck_assert_int_eq(try_setup(&setup, MASS, "certificate: {bound: {x: 0.3}}", &error), 0);
    ck_assert_double_eq_tol(lyap_controller_bound(setup.controller, 0), 0.3, 1e-12);
    ck_assert_double_gt(lyap_controller_bound(setup.controller, 1), 0.3);
    lyap_setup_close(&setup);
}

START_TEST(the_plant_file_alone_settles_the_hot_worn_actuator)
{
    struct lyap_setup setup;
    struct lyap_error error;
    char *text = lyap_format("plant: %s",
                             realpath(source_path("conf/plants/actuator.yaml"), (char[4096]){0}));
    ck_assert_msg(!lyap_setup_open(&setup, scratch_file("alone.yaml", text), NULL, 0, &error), "%s",
                  error.text);
    struct lyap_scenario *scenario =
        lyap_scenario_load(source_path("conf/scenarios/b.yaml"), setup.config, setup.plant, &error);
    ck_assert_msg(scenario, "%s", error.text);
    struct lyap_score score =
        lyap_episode_run(&(struct lyap_episode){scenario, setup.controller, .number = 14});
    ck_assert_double_lt(fabs(score.last_error), 0.005);
    ck_assert_uint_eq(score.verdicts[LYAP_INFEASIBLE] + score.verdicts[LYAP_SAFE], 0);
    free(text);
    lyap_scenario_free(scenario);
    lyap_setup_close(&setup);
}

static struct lyap_setup designed(const char *plant, const char *settings)
{
    struct lyap_setup setup;
    struct lyap_error error;
    ck_assert_msg(!try_setup(&setup, plant, settings, &error), "%s", error.text);
    return setup;
}

/* The same mass on a time scale of `seconds`, with 200 ticks in it. */
static struct lyap_setup mass_in_time(double seconds)
{
    char *plant = lyap_format(INPUT "states: {x: {rate: v/%g}, v: {rate: u/%g}}", seconds, seconds);
    char *settings = lyap_format("clock: {fast_hz: %.17g}", 200 / seconds);
    struct lyap_setup setup = designed(plant, settings);
    free(plant), free(settings);
    return setup;
}

START_TEST(defaults_follow_the_time_scale)
{
    const double seconds = (double[]){0.01, 60, 3.6e4}[_i];
    struct lyap_setup unit = mass_in_time(1), other = mass_in_time(seconds);
    ck_assert_double_gt(lyap_model_rate(unit.model), 5);
    ck_assert_double_eq_tol(lyap_model_rate(other.model) * seconds / lyap_model_rate(unit.model), 1,
                            0.02);
    ck_assert_double_eq_tol(other.config->alpha * seconds / unit.config->alpha, 1, 0.1);
    lyap_setup_close(&unit);
    lyap_setup_close(&other);
}

/* For x' = u the LQR is u = -x sqrt(q / r), and V falls at twice that. The step saturates the
   weak input, which takes 1 / 0.08 s to cover its scale. */
START_TEST(alpha_is_a_quarter_of_the_rate_unless_inputs_saturate)
{
    const char *weights = "weights: {x: 9, u: 1}\nclock: {fast_hz: 1000}";
    struct lyap_setup strong = designed(INPUT "states: {x: {rate: u}}", weights);
    struct lyap_setup weak =
        designed("inputs: {u: {min: -0.1, max: 0.1}}\nstates: {x: {rate: u}}", weights);
    ck_assert(strong.config->alpha == 1.5 || strong.config->alpha == 1.6);
    ck_assert_double_eq_tol(lyap_model_rate(strong.model), 3 + sqrt(9 + 36), 0.3);
    ck_assert_double_gt(weak.config->alpha, 2 * 0.08);
    ck_assert_double_lt(weak.config->alpha, 4 * 0.08);
    lyap_setup_close(&strong);
    lyap_setup_close(&weak);
}

START_TEST(each_setpoint_gets_its_whole_bound)
{
    struct lyap_setup setup =
        designed("inputs: {u: {min: -1, max: 1}, w: {min: -1, max: 1}}\nstates:\n"
                 "  fast: {rate: 300*u, setpoint: 0}\n  x: {rate: v, setpoint: 0, scale: 5}\n  v: "
                 "{rate: w}\n",
                 "");
    double level = setup.config->tolerance / setup.config->alpha;
    ck_assert_double_eq_tol(lyap_model_extent(setup.model, 0, level), 0.02, 0.002);
    ck_assert_double_eq_tol(lyap_model_extent(setup.model, 1, level), 0.1, 0.01);
    lyap_setup_close(&setup);
}

START_TEST(a_model_brings_its_alpha)
{
    struct lyap_error error;
    struct lyap_setup made = designed(MASS, "certificate: {alpha: 1.25}");
    const char *path = scratch_file("made.safetensors", NULL);
    ck_assert(!lyap_weights_save(lyap_model_weights(made.model), path, &error));
    struct lyap_setup loaded = designed(MASS, "model: made.safetensors");
    ck_assert_double_eq(loaded.config->alpha, 1.25);
    lyap_setup_close(&made);
    lyap_setup_close(&loaded);
}

/* Training flushes subnormals, and the input's reach fades to those along this chain. */
START_TEST(a_caller_that_flushes_subnormals_gets_the_same_design)
{
    const char *chain =
        INPUT "states:\n  h: {rate: 0.5*h + u}\n"
              "  x: {size: 60, rate: \"0.001*(x[max(i-1,0)] + max(1-i,0)*h) - 2*x[i]\"}\n";
    struct lyap_setup plain = designed(chain, "");
    lyap_flush_subnormals();
    struct lyap_setup flushed = designed(chain, "");
    ck_assert_str_eq(lyap_model_hash(flushed.model).hex, lyap_model_hash(plain.model).hex);
    lyap_setup_close(&plain);
    lyap_setup_close(&flushed);
}

SUITE(design)
{
    tcase_add_test(tests, a_caller_that_flushes_subnormals_gets_the_same_design);
    tcase_add_test(tests, carex_examples);
    tcase_add_test(tests, cart_pole_gain);
    tcase_add_test(tests, held_integrator_in_closed_form);
    tcase_add_test(tests, large_plant_meets_bellman_equation);
    tcase_add_loop_test(tests, lqr_meets_both_conditions_at_every_context, 0,
                        LYAP_COUNT(controllable));
    tcase_add_loop_test(tests, hopeless_plants_are_refused_by_name, 0, LYAP_COUNT(refused));
    tcase_add_loop_test(tests, defaults_follow_the_time_scale, 0, 3);
    tcase_add_test(tests, alpha_is_a_quarter_of_the_rate_unless_inputs_saturate);
    tcase_add_test(tests, each_setpoint_gets_its_whole_bound);
    tcase_add_test(tests, a_model_brings_its_alpha);
    tcase_add_test(tests, a_bound_binds_the_named_states_alone);
    tcase_add_test(tests, the_plant_file_alone_settles_the_hot_worn_actuator);
}
