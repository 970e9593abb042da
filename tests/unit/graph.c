#include "base/memory.h"
#include "base/random.h"
#include "graph/operation.h"
#include "suites.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

enum {
    ROWS = 3,
    COLUMNS = 11,
    ENTRIES = ROWS * COLUMNS
};

static void evaluate(const struct lyap_graph *graph, lyap_node input, const double *x,
                     lyap_node output, double *y)
{
    struct lyap_program *program = lyap_program_new(graph, 1, &input, 1, &output);
    double *work = lyap_doubles(lyap_program_work_size(program));
    lyap_program_run(program, work, &x, &y);
    free(work);
    lyap_program_free(program);
}

static void fill(size_t count, double *values, uint64_t seed)
{
    struct lyap_random random = lyap_random_seed(seed, 0);
    for (size_t k = 0; k < count; k++)
        values[k] = lyap_random_uniform(&random, 0.1, 0.9);
}

/* Compares the slope of a random mix of y with central differences, and returns the slope. */
static lyap_node check_slope(struct lyap_graph *graph, lyap_node input, lyap_node y)
{
    const double step = 1e-6;
    double x[ENTRIES], mix[ENTRIES * ENTRIES], slope[ENTRIES] = {0};
    size_t rows = lyap_graph_rows(graph, y), columns = lyap_graph_width(graph, y);
    fill(ENTRIES, x, 1);
    fill(rows * columns, mix, 2);
    lyap_node seed = lyap_graph_constant(graph, rows, columns, mix), gradient;
    lyap_node total = lyap_graph_sum(graph, lyap_graph_mul(graph, y, seed), 1, 1);
    lyap_graph_gradient(graph, y, seed, 1, &input, &gradient);
    if (gradient != LYAP_NO_NODE)
        evaluate(graph, input, x, gradient, slope);
    for (size_t k = 0; k < ENTRIES; k++) {
        double above, below, centre = x[k];
        x[k] = centre + step;
        evaluate(graph, input, x, total, &above);
        x[k] = centre - step;
        evaluate(graph, input, x, total, &below);
        x[k] = centre;
        ck_assert_double_eq_tol(slope[k], (above - below) / (2 * step),
                                1e-6 * (1 + fabs(slope[k])) + 1e-8 * fabs(above));
    }
    return gradient;
}

static void check_two_orders(struct lyap_graph *graph, lyap_node input, lyap_node y)
{
    lyap_node gradient = check_slope(graph, input, y);
    if (gradient != LYAP_NO_NODE)
        check_slope(graph, input, gradient);
}

START_TEST(element_wise_slopes_match_differences)
{
    struct lyap_graph *graph = lyap_graph_new();
    lyap_node x = lyap_graph_input(graph, ROWS, COLUMNS);
    lyap_node row = lyap_graph_scale(graph, lyap_graph_sum(graph, x, 1, COLUMNS), 0.3);
    lyap_node column = lyap_graph_scale(graph, lyap_graph_columns(graph, x, 2, 1), 0.9);
    lyap_node shapes[] = {lyap_graph_unary(graph, LYAP_OP_COS, x), row, column,
                          lyap_graph_mean(graph, x)};
    for (enum lyap_op op = 0; op < LYAP_OPS; op++) {
        const struct lyap_operation *operation = lyap_operation(op);
        if (!operation->single || op == LYAP_OP_DETACH)
            continue;
        if (operation->operands == 1)
            check_two_orders(graph, x, lyap_graph_unary(graph, op, x));
        for (size_t k = 0; k < LYAP_COUNT(shapes) && operation->operands == 2; k++) {
            check_two_orders(graph, x, lyap_graph_binary(graph, op, x, shapes[k]));
            check_slope(graph, x, lyap_graph_binary(graph, op, shapes[k], shapes[(k + 1) % 4]));
        }
    }
    lyap_graph_free(graph);
}
END_TEST

START_TEST(layout_slopes_match_differences)
{
    struct lyap_graph *graph = lyap_graph_new();
    lyap_node x = lyap_graph_input(graph, ROWS, COLUMNS);
    lyap_node wide = lyap_graph_unary(graph, LYAP_OP_SIN, x);
    lyap_node tall = lyap_graph_reshape(graph, wide, COLUMNS, ROWS);
    const size_t index[] = {4, 0, 4, 9};
    lyap_node some = lyap_graph_gather(graph, wide, 4, index);
    lyap_node joined = lyap_graph_concat(graph, some, lyap_graph_sum(graph, x, 1, COLUMNS));
    lyap_node cases[] = {
        lyap_graph_matmul(graph, x, false, tall, false),
        lyap_graph_matmul(graph, x, false, wide, true),
        lyap_graph_matmul(graph, x, true, wide, false),
        lyap_graph_matmul(graph, x, true, tall, true),
        lyap_graph_matmul(graph, x, false, lyap_graph_sum(graph, tall, COLUMNS, 1), false),
        lyap_graph_transpose(graph, wide),
        lyap_graph_scatter(graph, some, 12, index),
        joined,
        lyap_graph_columns(graph, joined, 1, 2),
        lyap_graph_columns(graph, joined, 3, 2),
        lyap_graph_columns(graph, joined, 5, 2),
        lyap_graph_broadcast(graph, lyap_graph_row_dot(graph, x, wide), ROWS, 5)};
    for (size_t k = 0; k < LYAP_COUNT(cases); k++)
        check_two_orders(graph, x, lyap_graph_unary(graph, LYAP_OP_SQUARE, cases[k]));
    lyap_graph_free(graph);
}
END_TEST

static double apply(enum lyap_op op, double a, double b)
{
    double result;
    lyap_operation(op)->single(NULL, &a, &b, &result);
    return result;
}

static void assert_close(double value, long double exact)
{
    ck_assert_msg(fabsl(value - exact) <= 4 * DBL_EPSILON * fabsl(exact) + DBL_MIN, "%.17g, %.17Lg",
                  value, exact);
}

START_TEST(smooth_functions_match_libm)
{
    for (int k = -2000; k <= 2000; k++) {
        double x = copysign(700 * exp(-fabs(k * 0.01)), k);
        assert_close(apply(LYAP_OP_EXP, x, 0), expl(x));
        assert_close(apply(LYAP_OP_TANH, x, 0), tanhl(x));
        assert_close(apply(LYAP_OP_SIGMOID, x, 0), 1 / (1 + expl(-x)));
        assert_close(apply(LYAP_OP_SOFTPLUS, x, 0), log1pl(expl(x)));
    }
    ck_assert(isinf(apply(LYAP_OP_EXP, 1e300, 0)));
    ck_assert_double_eq(apply(LYAP_OP_EXP, -INFINITY, 0), 0);
    ck_assert_double_eq(apply(LYAP_OP_TANH, -INFINITY, 0), -1);
}
END_TEST

START_TEST(not_a_number_is_passed_on)
{
    for (enum lyap_op op = 0; op < LYAP_OPS; op++) {
        const struct lyap_operation *operation = lyap_operation(op);
        if (!operation->single || op == LYAP_OP_STEP)
            continue;
        ck_assert_msg(isnan(apply(op, NAN, 2)), "%s", operation->name);
        ck_assert_msg(operation->operands == 1 || isnan(apply(op, 2, NAN)), "%s", operation->name);
    }
}
END_TEST

START_TEST(constants_fold_and_equal_nodes_are_shared)
{
    struct lyap_graph *graph = lyap_graph_new();
    lyap_node x = lyap_graph_input(graph, 1, 2), gradient;
    ck_assert_int_ne(lyap_graph_input(graph, 1, 2), x);
    lyap_node matrix = lyap_graph_constant(graph, 2, 2, (double[]){1, 2, 3, 4});
    ck_assert_int_eq(lyap_graph_matmul(graph, matrix, true, matrix, true),
                     lyap_graph_constant(graph, 2, 2, (double[]){7, 15, 10, 22}));
    ck_assert_int_eq(lyap_graph_shift(graph, x, 3), lyap_graph_shift(graph, x, 3));
    ck_assert_int_eq(lyap_graph_scale(graph, x, 1), x);
    lyap_graph_gradient(graph, lyap_graph_unary(graph, LYAP_OP_DETACH, x), LYAP_NO_NODE, 1, &x,
                        &gradient);
    ck_assert_int_eq(gradient, LYAP_NO_NODE);
    lyap_graph_free(graph);
}
END_TEST

START_TEST(a_one_row_graph_inlines_over_a_batch)
{
    struct lyap_graph *source = lyap_graph_new(), *graph = lyap_graph_new();
    lyap_node row = lyap_graph_input(source, 1, COLUMNS), slope, results[2];
    lyap_node length = lyap_graph_row_dot(source, row, row), seven = lyap_graph_scalar(source, 7);
    lyap_graph_gradient(source, length, LYAP_NO_NODE, 1, &row, &slope);
    lyap_node joined = lyap_graph_concat(source, lyap_graph_concat(source, seven, length),
                                         lyap_graph_columns(source, slope, 0, 1));
    lyap_node batch = lyap_graph_input(graph, ROWS, COLUMNS);
    lyap_graph_inline(graph, source, 1, &row, &batch, 2, (lyap_node[]){joined, seven}, results);
    ck_assert_uint_eq(lyap_graph_rows(graph, results[1]), ROWS);

    double x[ROWS][COLUMNS], y[ROWS][3];
    fill(ENTRIES, (double *)x, 3);
    evaluate(graph, batch, (double *)x, results[0], (double *)y);
    for (size_t i = 0; i < ROWS; i++) {
        double expected = 0;
        for (size_t k = 0; k < COLUMNS; k++)
            expected += x[i][k] * x[i][k];
        ck_assert_double_eq(y[i][0], 7);
        ck_assert_double_eq_tol(y[i][1], expected, 1e-14);
        ck_assert_double_eq(y[i][2], 2 * x[i][0]);
    }
    lyap_graph_free(source);
    lyap_graph_free(graph);
}
END_TEST

START_TEST(scratch_memory_is_reused)
{
    struct lyap_graph *graph = lyap_graph_new();
    lyap_node x = lyap_graph_input(graph, 8, 8), y = x;
    for (int k = 0; k < 1000; k++)
        y = lyap_graph_transpose(graph, lyap_graph_unary(graph, LYAP_OP_SIN, y));
    struct lyap_program *program = lyap_program_new(graph, 1, &x, 1, &y);
    ck_assert_uint_eq(lyap_program_work_size(program), 128);
    lyap_program_free(program);
    lyap_graph_free(graph);
}
END_TEST

SUITE(graph)
{
    tcase_add_test(tests, element_wise_slopes_match_differences);
    tcase_add_test(tests, layout_slopes_match_differences);
    tcase_add_test(tests, smooth_functions_match_libm);
    tcase_add_test(tests, not_a_number_is_passed_on);
    tcase_add_test(tests, constants_fold_and_equal_nodes_are_shared);
    tcase_add_test(tests, a_one_row_graph_inlines_over_a_batch);
    tcase_add_test(tests, scratch_memory_is_reused);
}
