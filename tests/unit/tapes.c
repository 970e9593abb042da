/* A plant's tapes against its graph and the graph's derivatives, on random expressions. */
#include "unit/plant_support.h"

#include "math/kernels.h"
#include "plant/dynamics.h"

#include <stdio.h>

#define RANDOM_PLANTS 60
#define MOST_STATES 20
#define LETS 40

/* Each is finite and not steep for any operands, but has every operation's derivative in it. */
static const char *const operations[] = {"A*B",
                                         "A + 0.7*B",
                                         "A - B + 0.3",
                                         "A*B - 0.4*A",
                                         "0.5*A^2",
                                         "A/(2 + B^2)",
                                         "sin(2*A)*cos(2*A)",
                                         "tan(tanh(A))",
                                         "exp(-A^2)*B",
                                         "log(1 + A^2)",
                                         "sqrt(1 + A^2)",
                                         "abs(A)",
                                         "min(A, B)",
                                         "max(A, 0.1)",
                                         "atan2(A, 2 + B^2)",
                                         "atan(A)",
                                         "asin(sin(A)/2)",
                                         "acos(cos(A)/2)",
                                         "sigmoid(A)*B",
                                         "softplus(A - B)",
                                         "sign(A)*B",
                                         "step(A) + floor(B)",
                                         "(2 + sin(A))^cos(B)",
                                         "(1 + A^2)^-1.5"};

static void write_operation(FILE *file, struct lyap_random *random, size_t states, size_t lets)
{
    size_t operand[2];
    for (size_t side = 0; side < 2; side++)
        operand[side] = (size_t)lyap_random_uniform(random, 0, (double)(states + lets));
    size_t count = LYAP_COUNT(operations);
    for (const char *at = operations[(size_t)lyap_random_uniform(random, 0, (double)count)]; *at;
         at++) {
        size_t which = operand[*at == 'B'];
        if (*at != 'A' && *at != 'B')
            fputc(*at, file);
        else if (which < states)
            fprintf(file, "x[%zu]", which);
        else
            fprintf(file, "t%zu", which - states);
    }
}

/*
 * The terms are scaled by a context that is 0 in the middle of its range, so there is a rest. Some
 * plants have many nonlinear rows and some have many variables, for sweeps in either direction.
 */
static char *random_plant(uint64_t seed)
{
    struct lyap_random random = lyap_random_seed(11, seed);
    size_t states = 1 + seed % MOST_STATES, used = seed % 3 ? states : 1 + states / 8, size;
    char *text;
    FILE *file = open_memstream(&text, &size);
    fputs("inputs: {u: {min: -9, max: 9}}\ncontext: {c: {range: [-1, 1]}}\nlet:\n", file);
    for (size_t k = 0; k < LETS; k++) {
        fprintf(file, "  t%zu: ", k);
        write_operation(file, &random, used, k);
        fputc('\n', file);
    }
    fprintf(file, "states:\n  x:\n    size: %zu\n    rate:\n", states);
    for (size_t k = 0; k < states; k++) {
        fprintf(file, "    - u - x[%zu] + c*u*t%zu + c*(", k, LETS - 1 - k);
        write_operation(file, &random, used, LETS);
        fputs(")\n", file);
    }
    fclose(file);
    return text;
}

/* Row r of a batch of equal points gets the gradient of rate r. */
static double *graph_jacobian(const struct bench *bench, const double *point, double *rates)
{
    size_t n = bench->rates, variables = bench->variables;
    double *points = lyap_doubles(n * variables), *identity = lyap_doubles(n * n);
    double *jacobian = lyap_doubles(n * variables);
    for (size_t r = 0; r < n; r++) {
        memcpy(points + r * variables, point, variables * sizeof *point);
        identity[r * (n + 1)] = 1;
    }
    struct lyap_graph *graph = lyap_graph_new();
    lyap_node input = lyap_graph_input(graph, 1, variables);
    run_graph(graph, input, lyap_plant_graph_rates(bench->plant, graph, input), point, rates);
    graph = lyap_graph_new();
    input = lyap_graph_input(graph, n, variables);
    lyap_node output = lyap_plant_graph_rates(bench->plant, graph, input);
    lyap_node seed = lyap_graph_constant(graph, n, n, identity);
    run_graph(graph, input, lyap_graph_derivative(graph, output, seed, input), points, jacobian);
    free(points);
    free(identity);
    return jacobian;
}

static void assert_agrees_with_graph(const struct bench *bench, uint64_t seed)
{
    size_t states = bench->plant->states, variables = bench->variables;
    double point[ROOM] = {0}, wanted[ROOM], got[ROOM], *columns = lyap_doubles(states * variables);
    bench_draw(bench, seed, point);
    double *jacobian = graph_jacobian(bench, point, wanted);
    lyap_plant_linearise(bench->plant, bench->work, point);
    lyap_plant_rates(bench->plant, bench->work, point, got);
    assert_close(bench->rates, got, wanted, 1e-11);

    /* The linearisation outlasts an evaluation elsewhere, and gives the rates for any input. */
    point[variables - 1] += 1;
    lyap_plant_rates(bench->plant, bench->work, point, wanted);
    lyap_plant_linearised_rates(bench->plant, bench->work, point, got);
    assert_close(states, got, wanted, 1e-11);
    lyap_plant_jacobian(bench->plant, bench->work, columns);
    for (size_t r = 0; r < states; r++) {
        double weights[ROOM] = {0};
        weights[r] = 1;
        lyap_plant_adjoint(bench->plant, bench->work, weights, got);
        assert_close(variables, got, jacobian + r * variables, 1e-10);
        for (size_t v = 0; v < variables; v++)
            got[v] = columns[v * states + r];
        assert_close(variables, got, jacobian + r * variables, 1e-10);
    }
    free(columns);
    free(jacobian);
}

START_TEST(random_expressions_agree_with_the_graph)
{
    static const char *const targets[] = {"baseline", "avx2", "avx512"};
    const char *before = lyap_vector_target();
    for (uint64_t seed = 0; seed < RANDOM_PLANTS; seed++) {
        char *text = random_plant(seed);
        struct bench bench = bench_open(text);
        for (size_t k = 0; k < LYAP_COUNT(targets); k++)
            if (lyap_vector_select(targets[k]))
                assert_agrees_with_graph(&bench, seed + k);
        bench_close(&bench);
        free(text);
    }
    lyap_vector_select(before);
}

#define FIELD(terms)                                                                               \
    "inputs: {u: {min: -9, max: 9}}\nstates:\n  x:\n    size: 60\n    rate: u - 3*x + " terms

/* With the most partials that each may take: a dense Jacobian has 3,600. */
static const struct {
    const char *plant;
    size_t partials;
} fields[] = {
    {FIELD("x*mean(x^2)"), 180},
    {FIELD("sin(x + i - mean(x^2)) + u*mean(x^2)"), 400},
    {FIELD("x*mean(sin(x*mean(x^2)))"), 320},
    {FIELD("x^3 + cos(i)*mean(tanh(x))"), 120},
    {FIELD("mean(sin(x - x[i]))"), 3600},
};

START_TEST(fields_agree_with_the_graph_and_stay_sparse)
{
    struct bench bench = bench_open(fields[_i].plant);
    ck_assert_uint_le(bench.plant->dynamics->state_rates.jacobian.pattern.count,
                      fields[_i].partials);
    assert_agrees_with_graph(&bench, 1);
    bench_close(&bench);
}

/* Both rows' derivatives pass through a in one block of lanes. */
START_TEST(an_infinite_slope_spoils_no_other)
{
    struct bench bench = bench_open("inputs: {u: {min: -9, max: 9}}\nstates:\n"
                                    "  a: {rate: u - a*sqrt(a^2) + sin(a)}\n"
                                    "  b: {rate: 2*sin(a) - sin(b)}");
    double jacobian[6];
    lyap_plant_linearise(bench.plant, bench.work, (double[]){0, 0, 0});
    lyap_plant_jacobian(bench.plant, bench.work, jacobian);
    assert_close(6, jacobian, (double[]){1, 2, 0, -1, 1, 0}, 0);
    bench_close(&bench);
}

SUITE(tapes)
{
    tcase_add_test(tests, random_expressions_agree_with_the_graph);
    tcase_add_loop_test(tests, fields_agree_with_the_graph_and_stay_sparse, 0, LYAP_COUNT(fields));
    tcase_add_test(tests, an_infinite_slope_spoils_no_other);
}
