/* Rates, their derivatives, outputs and equilibria. */
#include "unit/plant_support.h"

#include "reference/reference.h"

#define ACTUATOR "conf/plants/actuator.yaml"
#define DIFFERENCE 1e-6

/* Wide enough for the dense kernels, but with no context, whose matrix then has no rows. */
#define WIDE_PLANT                                                                                 \
    "inputs: {u: {size: 6, min: -1, max: 1}}\n"                                                    \
    "states: {x: {size: 6, rate: 'u[i] - sin(x[i])'}}\n"

static const char *const plants[] = {ACTUATOR, TANGLED_PLANT, WIDE_PLANT};

START_TEST(actuator_has_the_benchmark_rates)
{
    struct bench bench = bench_open(ACTUATOR);
    double p[ROOM] = {0}, got[ROOM], wanted[ROOM], total = 0;
    bench_draw(&bench, 1, p);
    const double *x = p + 2, T = p[98], W = p[99], u = p[100];
    for (int i = 0; i < 96; i++) {
        total += x[i];
        wanted[2 + i] = 0.07 * p[1] - (0.8 + 2.0 * i / 95) * x[i] +
                        0.05 * (x[i ? i - 1 : 0] - 2 * x[i] + x[i < 95 ? i + 1 : 95]);
    }
    wanted[0] = p[1];
    wanted[1] =
        (exp(-0.012 * fmax(T - 25, 0) - 1.4 * W) * u - 2 * p[0] - 0.3 * p[1] - 0.07 * total) / 0.8;
    wanted[98] = 0.002 * u * u - (T - 25) / 600;
    wanted[99] = 1e-4 * fabs(u * p[1]) * (1 - W);
    lyap_plant_rates(bench.plant, bench.work, p, got);
    assert_close(100, got, wanted, 1e-14);
    ck_assert(bench.plant->linear_in_state);
    ck_assert_uint_eq(bench.plant->outputs, 100);
    ck_assert_double_eq(bench.plant->output[1].deadband, 4e-3);
    bench_close(&bench);
}

typedef void evaluator(const struct lyap_plant *, double *, const double *, double *);

static void differentiate(const struct bench *bench, evaluator *evaluate, size_t count,
                          double *point, size_t variable, double *slope)
{
    double kept = point[variable], below[ROOM];
    point[variable] = kept - DIFFERENCE;
    evaluate(bench->plant, bench->work, point, below);
    point[variable] = kept + DIFFERENCE;
    evaluate(bench->plant, bench->work, point, slope);
    point[variable] = kept;
    for (size_t k = 0; k < count; k++)
        slope[k] = (slope[k] - below[k]) / (2 * DIFFERENCE);
}

START_TEST(columns_and_adjoint_match_differences)
{
    struct bench bench = bench_open(plants[_i]);
    double point[ROOM] = {0}, weights[ROOM] = {0}, gradient[ROOM], column[ROOM], slope[ROOM];
    bench_draw(&bench, 2, point);
    bench_draw(&bench, 3, weights);
    lyap_plant_linearise(bench.plant, bench.work, point);
    for (size_t v = 0; v < bench.variables; v++) {
        differentiate(&bench, lyap_plant_rates, bench.rates, point, v, slope);
        lyap_plant_column(bench.plant, bench.work, v, column);
        assert_close(bench.rates, column, slope, 1e-7);
        double sum = 0;
        for (size_t k = 0; k < bench.rates; k++)
            sum += weights[k] * column[k];
        lyap_plant_adjoint(bench.plant, bench.work, weights, gradient);
        assert_close(1, &gradient[v], &sum, 1e-12);
    }
    bench_close(&bench);
}

START_TEST(outputs_and_their_gradients)
{
    struct bench bench = bench_open(TANGLED_PLANT);
    double p[ROOM] = {0}, y[4], gradient[ROOM], slope[ROOM];
    bench_draw(&bench, 4, p);
    lyap_plant_measure(bench.plant, bench.work, p, y);
    assert_close(4, y, (double[]){p[0], p[1], p[2], cos(p[0] + p[1]) * p[6] + 2 * p[5]}, 1e-15);
    ck_assert_int_eq(bench.plant->output[1].variable, 1);
    ck_assert_int_eq(bench.plant->output[3].variable, -1);
    ck_assert(!bench.plant->linear_in_state);
    for (size_t k = 0; k < 4 * bench.rates; k++) {
        lyap_plant_output_gradient(bench.plant, bench.work, p, k % 4, gradient);
        differentiate(&bench, lyap_plant_measure, 4, p, k / 4, slope);
        assert_close(1, &gradient[k / 4], &slope[k % 4], 1e-8);
    }
    bench_close(&bench);
}

START_TEST(graph_gives_the_same_rates_for_a_batch)
{
    struct bench bench = bench_open(plants[_i]);
    double points[2 * ROOM], got[2 * ROOM], wanted[2 * ROOM];
    for (size_t k = 0; k < 2; k++) {
        bench_draw(&bench, k, points + k * bench.variables);
        lyap_plant_rates(bench.plant, bench.work, points + k * bench.variables,
                         wanted + k * bench.rates);
    }
    struct lyap_graph *graph = lyap_graph_new();
    lyap_node input = lyap_graph_input(graph, 2, bench.variables);
    run_graph(graph, input, lyap_plant_graph_rates(bench.plant, graph, input), points, got);
    assert_close(2 * bench.rates, got, wanted, 1e-13);
    bench_close(&bench);
}

static const struct {
    const char *text;
    double value;
} expressions[] = {
    {"-a[1]^2", -4},
    {"2^3^2 - 2**-1", 511.5},
    {"8/a[1]/a[1] - 1 - 1", 0},
    {"(-a[1])^3 + a[1]^-2 + a[1]^0 + (2*a[1])^0.5 + a[1]^a[2]", 3.25},
    {"min(a[2], 5, a[1]) + max(a[0], -1)*sign(-a[2])", 1},
    {"sum(K[2]*a) + K[1, 2] + K[0][1]", 12},
    {"(a[0] - a[0])*sin(a[1]) + cos(pi) + time", 6},
    {"1. + .5 + 5E-01 \xe2\x88\x92\xc2\xa0gain", 1},
};

START_TEST(expressions_follow_the_usual_rules)
{
    struct bench bench = bench_open(TANGLED_PLANT);
    struct lyap_error error;
    struct lyap_graph *graph = lyap_graph_new();
    lyap_node input = lyap_graph_input(graph, 1, bench.variables);
    struct lyap_binding time = {"time", lyap_graph_scalar(graph, 7)};
    lyap_node node = lyap_plant_graph_formula(bench.plant, graph, input, &time, 1,
                                              expressions[_i].text, (struct lyap_place){0}, &error);
    ck_assert_msg(node != LYAP_NO_NODE, "%s", error.text);
    double got;
    run_graph(graph, input, node, (double[ROOM]){1, 2, 3}, &got);
    assert_close(1, &got, &expressions[_i].value, 1e-14);
    bench_close(&bench);
}

START_TEST(equilibrium_of_the_actuator)
{
    struct bench bench = bench_open(ACTUATOR);
    double point[ROOM], slopes[2 * ROOM], hot[] = {130, 0.8}, eta = exp(-0.012 * 105 - 1.4 * 0.8);
    ck_assert(lyap_reference_point(bench.plant, bench.work, hot, (double[]){0}, point, slopes));
    for (size_t v = 0; v < bench.variables; v++)
        ck_assert(v == 98 || v == 99 || (point[v] == 0 && slopes[v] == 0));
    ck_assert(lyap_reference_point(bench.plant, bench.work, hot, (double[]){0.5}, point, slopes));
    for (size_t v = 1; v < 98; v++)
        ck_assert(point[v] == 0);
    assert_close(3, (double[]){point[100], slopes[100], slopes[101 + 100]},
                 (double[]){1 / eta, 0.012 / eta, 1.4 / eta}, 1e-12);
    ck_assert(!lyap_reference_point(bench.plant, bench.work, hot, (double[]){1}, point, NULL));
    bench_close(&bench);
}

START_TEST(an_arm_rests_at_any_pose)
{
    struct bench bench = bench_open("conf/plants/arm.yaml");
    for (uint64_t seed = 0; seed < 100; seed++) {
        double pose[ROOM], point[ROOM], rates[ROOM];
        bench_draw(&bench, seed, pose);
        lyap_reference_point(bench.plant, bench.work, LYAP_CONTEXT(bench.plant, pose), pose, point,
                             NULL);
        lyap_plant_rates(bench.plant, bench.work, point, rates);
        assert_close(bench.plant->setpoints, point, pose, 0);
        assert_close(bench.plant->states, rates, (double[ROOM]){0}, 1e-10);
    }
    bench_close(&bench);
}

START_TEST(nonlinear_equilibrium_and_its_slope)
{
    struct bench bench = bench_open(TANGLED_PLANT);
    double point[ROOM], moved[ROOM], slopes[ROOM], rates[ROOM], setpoint[] = {0.5, -0.3, 0.2};
    ck_assert(
        lyap_reference_point(bench.plant, bench.work, (double[]){0.9}, setpoint, point, slopes));
    lyap_plant_rates(bench.plant, bench.work, point, rates);
    assert_close(6, rates, (double[6]){0}, 1e-12);
    ck_assert(lyap_reference_point(bench.plant, bench.work, (double[]){0.9 + DIFFERENCE}, setpoint,
                                   moved, NULL));
    for (size_t v = 0; v < bench.variables; v++)
        moved[v] = (moved[v] - point[v]) / DIFFERENCE;
    assert_close(bench.variables, slopes, moved, 1e-5);
    bench_close(&bench);
}

static const struct {
    const char *text;
    double setpoint, point[4];
} rests[] = {
    /* Spare inputs share the load by their ranges. */
    {"inputs: {u: {min: -1, max: 1}, v: {min: -2, max: 2}}\nstates: {x: {rate: u + v - x}}",
     1,
     {1, 0.2, 0.8}},
    /* A free integrator stays where it is. */
    {"inputs: {u: {min: -1, max: 1}}\nstates: {v: {rate: u - v}, x: {rate: v}}", 0, {0, 0, 0}},
    /* A levitated ball: the force has no slope at the first guess. */
    {"inputs: {u: {min: 0, max: 9}}\nstates:\n  gap: {range: [0.5, 3], setpoint: 1, rate: v}\n"
     "  v: {rate: 4 - (i/gap)^2}\n  i: {range: [0, 9], rate: 50*(u - i)}",
     2,
     {2, 0, 4, 4}},
    /* Back to exactly zero from a default that is not. */
    {"inputs: {u: {min: -9, max: 9}}\nstates:\n  x: {setpoint: 0.7, rate: y - sin(x)/3}\n"
     "  y: {rate: u/7 - y}",
     0,
     {0, 0, 0}},
};

START_TEST(awkward_equilibria)
{
    struct bench bench = bench_open(rests[_i].text);
    double point[ROOM];
    ck_assert(
        lyap_reference_point(bench.plant, bench.work, NULL, &rests[_i].setpoint, point, NULL));
    assert_close(bench.variables, point, rests[_i].point, rests[_i].setpoint == 0 ? 0 : 1e-11);
    bench_close(&bench);
}

SUITE(plant)
{
    tcase_add_test(tests, actuator_has_the_benchmark_rates);
    tcase_add_loop_test(tests, columns_and_adjoint_match_differences, 0, LYAP_COUNT(plants));
    tcase_add_test(tests, outputs_and_their_gradients);
    tcase_add_loop_test(tests, graph_gives_the_same_rates_for_a_batch, 0, LYAP_COUNT(plants));
    tcase_add_loop_test(tests, expressions_follow_the_usual_rules, 0, LYAP_COUNT(expressions));
    tcase_add_test(tests, equilibrium_of_the_actuator);
    tcase_add_test(tests, an_arm_rests_at_any_pose);
    tcase_add_test(tests, nonlinear_equilibrium_and_its_slope);
    tcase_add_loop_test(tests, awkward_equilibria, 0, LYAP_COUNT(rests));
}
