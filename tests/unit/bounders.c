/* The bounders hold the values of random graphs, and close in on them as the box shrinks. */
#include "suites.h"

#include "base/memory.h"
#include "base/random.h"
#include "graph/program.h"
#include "verify/bounder.h"

#include <stdlib.h>

#define WIDTH 3
#define NODES 8
#define GRAPHS 3000
#define POINTS 20

static const struct lyap_bounder *const bounders[] = {&lyap_slope_bounder, &lyap_interval_bounder,
                                                      &lyap_linear_bounder};

static lyap_node random_constant(struct lyap_graph *graph, struct lyap_random *random, size_t rows)
{
    double values[WIDTH * WIDTH];
    for (size_t at = 0; at < rows * WIDTH; at++)
        values[at] = lyap_random_bits(random) % 2 ? lyap_random_normal(random)
                                                  : round(2 * lyap_random_normal(random));
    return lyap_graph_constant(graph, rows, WIDTH, values);
}

/* Any operation, on rows of WIDTH. */
static lyap_node random_node(struct lyap_graph *graph, struct lyap_random *random, lyap_node a,
                             lyap_node b)
{
    static const size_t index[WIDTH] = {2, 0, 2};
    enum lyap_op op = LYAP_OP_NEG + lyap_random_bits(random) % (LYAP_OPS - LYAP_OP_NEG);
    if (op < LYAP_OP_ADD)
        return lyap_graph_unary(graph, op, a);
    if (op < LYAP_OP_MATMUL)
        return lyap_graph_binary(graph, op, a, b);
    switch (op) {
    case LYAP_OP_MATMUL:
        return lyap_graph_matmul(graph, a, false, random_constant(graph, random, WIDTH),
                                 lyap_random_bits(random) % 2);
    case LYAP_OP_SUM:
        return lyap_graph_sum(graph, lyap_graph_matmul(graph, a, true, b, false), 1, WIDTH);
    case LYAP_OP_BROADCAST:
        return lyap_graph_broadcast(graph, lyap_graph_row_dot(graph, a, b), 1, WIDTH);
    case LYAP_OP_GATHER:
        return lyap_graph_gather(graph, a, WIDTH, index);
    case LYAP_OP_SCATTER:
        return lyap_graph_scatter(graph, a, WIDTH, index);
    case LYAP_OP_CONCAT:
        return lyap_graph_columns(graph, lyap_graph_concat(graph, a, b), 1, WIDTH);
    default:
        return lyap_graph_reshape(graph, lyap_graph_transpose(graph, lyap_graph_mul(graph, a, b)),
                                  1, WIDTH);
    }
}

static lyap_node random_graph(struct lyap_graph *graph, struct lyap_random *random, lyap_node input)
{
    lyap_node node[NODES] = {random_constant(graph, random, 1), input};
    for (size_t k = 2; k < NODES; k++)
        node[k] = random_node(graph, random, node[k - 1], node[lyap_random_bits(random) % k]);
    return node[NODES - 1];
}

static void random_lines(struct lyap_random *random, double size, struct lyap_affine *line)
{
    for (size_t i = 0; i < WIDTH; i++) {
        line[i] = (struct lyap_affine){lyap_random_normal(random), size * size / 8,
                                       .range = LYAP_WHOLE_LINE};
        for (size_t j = 0; j < WIDTH; j++)
            line[i].slope[j] = size * lyap_random_normal(random);
    }
}

static void check_point(const struct lyap_enclosure *bounds, struct lyap_interval range,
                        const double *e, double value)
{
    struct lyap_enclosure negated;
    lyap_enclosure_set(WIDTH, 0, &negated);
    lyap_enclosure_add(WIDTH, &negated, -1, bounds, &negated);
    long double model = bounds->centre;
    for (size_t i = 0; i < WIDTH; i++) {
        model += (long double)bounds->slope[i] * e[i];
        for (size_t j = 0; j <= i; j++)
            model += (long double)bounds->quadratic[i][j] * e[i] * e[j];
    }
    double slack = 1e-12 * (1 + fabs(value)); /* for the program's own rounding */
    if (!(fabsl(value - model) <= bounds->radius + slack && value >= range.lo - slack &&
          value <= range.hi + slack) ||
        value > lyap_enclosure_ceiling(WIDTH, bounds, -INFINITY, NULL) + slack ||
        -value > lyap_enclosure_ceiling(WIDTH, &negated, -INFINITY, NULL) + slack)
        ck_abort_msg("%.17g escapes %.17Lg +- %g, or [%g, %g]", value, model, bounds->radius,
                     range.lo, range.hi);
}

static void check_points(const struct lyap_program *program, const struct lyap_affine *line,
                         const struct lyap_bounder *bounder, void *workspace,
                         struct lyap_random *random)
{
    double *work = lyap_doubles(lyap_program_work_size(program) + 1);
    for (int point = 0; point < POINTS; point++) {
        double e[WIDTH], x[WIDTH], y[WIDTH];
        for (size_t j = 0; j < WIDTH; j++)
            e[j] = lyap_clamp(lyap_random_uniform(random, -2, 2), -1, 1);
        for (size_t i = 0; i < WIDTH; i++) {
            x[i] = line[i].centre + line[i].radius * lyap_random_uniform(random, -1, 1);
            for (size_t j = 0; j < WIDTH; j++)
                x[i] += line[i].slope[j] * e[j];
        }
        lyap_program_run(program, work, (const double *[]){x}, (double *[]){y});
        for (size_t k = 0; k < WIDTH; k++) {
            struct lyap_enclosure bounds;
            bounder->enclose(workspace, k, &bounds);
            check_point(&bounds, bounder->range(workspace, k), e, y[k]);
        }
    }
    free(work);
}

START_TEST(bounds_hold_on_random_graphs)
{
    const struct lyap_bounder *bounder = bounders[_i];
    struct lyap_random random = lyap_random_seed(3, 0);
    int bounded = 0;
    for (int trial = 0; trial < GRAPHS; trial++) {
        struct lyap_graph *graph = lyap_graph_new();
        lyap_node input = lyap_graph_input(graph, 1, WIDTH),
                  output = random_graph(graph, &random, input);
        struct lyap_program *program = lyap_program_new(graph, 1, &input, 1, &output);
        struct lyap_pool *pool = NULL;
        struct lyap_tape *tape = lyap_tape_new(&pool, graph, 1, &input, 1, &output);
        void *workspace = bounder->open(tape, WIDTH);
        struct lyap_affine line[WIDTH];
        random_lines(&random, exp(lyap_random_uniform(&random, -6, 0)), line);
        if (bounder->run(workspace, line)) {
            check_points(program, line, bounder, workspace, &random);
            bounded++;
        }
        free(workspace);
        lyap_pool_free(pool);
        lyap_program_free(program);
        lyap_graph_free(graph);
    }
    ck_assert_int_gt(bounded, GRAPHS / 4);
}
END_TEST

/* sin(x0) tanh(x1) + softplus(x0 x2) / (2 + cos(x1)) */
static lyap_node smooth_function(struct lyap_graph *graph, lyap_node input)
{
    lyap_node x[WIDTH];
    for (size_t i = 0; i < WIDTH; i++)
        x[i] = lyap_graph_columns(graph, input, i, 1);
    lyap_node wave = lyap_graph_mul(graph, lyap_graph_unary(graph, LYAP_OP_SIN, x[0]),
                                    lyap_graph_unary(graph, LYAP_OP_TANH, x[1]));
    lyap_node ramp = lyap_graph_unary(graph, LYAP_OP_SOFTPLUS, lyap_graph_mul(graph, x[0], x[2]));
    return lyap_graph_add(
        graph, wave,
        lyap_graph_div(graph, ramp,
                       lyap_graph_shift(graph, lyap_graph_unary(graph, LYAP_OP_COS, x[1]), 2)));
}

START_TEST(bounds_hold_precise_values_and_tighten_quadratically)
{
    const struct lyap_bounder *bounder = bounders[_i];
    struct lyap_random random = lyap_random_seed(4, 0);
    struct lyap_graph *graph = lyap_graph_new();
    lyap_node input = lyap_graph_input(graph, 1, WIDTH), output = smooth_function(graph, input);
    struct lyap_pool *pool = NULL;
    struct lyap_tape *tape = lyap_tape_new(&pool, graph, 1, &input, 1, &output);
    void *workspace = bounder->open(tape, WIDTH);
    for (int trial = 0; trial < GRAPHS; trial++) {
        double half = trial % 2 ? exp(lyap_random_uniform(&random, -12, -3)) : 0;
        struct lyap_affine line[WIDTH];
        long double x[WIDTH];
        for (size_t i = 0; i < WIDTH; i++) {
            double centre = lyap_random_uniform(&random, -2, 2);
            line[i] = lyap_affine_along((struct lyap_interval){centre - half, centre + half}, i);
            x[i] = centre;
        }
        struct lyap_enclosure bounds;
        ck_assert(bounder->run(workspace, line));
        bounder->enclose(workspace, 0, &bounds);
        long double value = sinl(x[0]) * tanhl(x[1]) + log1pl(expl(x[0] * x[2])) / (2 + cosl(x[1]));
        ck_assert(fabsl(value - bounds.centre) <= bounds.radius);
        ck_assert_double_lt(bounds.radius, 40 * half * half + 1e-11);
    }
    free(workspace);
    lyap_pool_free(pool);
    lyap_graph_free(graph);
}
END_TEST

SUITE(bounders)
{
    tcase_add_loop_test(tests, bounds_hold_on_random_graphs, 0, LYAP_COUNT(bounders));
    tcase_add_loop_test(tests, bounds_hold_precise_values_and_tighten_quadratically, 0,
                        LYAP_COUNT(bounders));
}
