/* The `constraints` of a plant file. */
#include "plant/constraints.h"
#include "unit/plant_support.h"

#define CHAIN                                                                                      \
    "parameters: {most: [1, 2, 3], gap: 0.5}\n"                                                    \
    "inputs: {u: {size: 3, min: -1, max: 1}}\n"                                                    \
    "states: {x: {size: 3, rate: u - x}}\n"                                                        \
    "context: {c: {range: [0, 1]}}\n"

static void assert_margins(const struct bench *bench, const double *point, size_t count,
                           const char *const *names, const double *wanted)
{
    const struct lyap_constraints *all = lyap_plant_constraints(bench->plant);
    double margin[ROOM];
    ck_assert_uint_eq(all->count, count);
    for (size_t k = 0; k < count; k++)
        ck_assert_str_eq(all->constraint[k].name, names[k]);
    lyap_constraint_margins(bench->plant, bench->work, point, margin);
    assert_close(count, margin, wanted, 1e-12);
}

START_TEST(a_margin_is_the_greater_side_less_the_lesser)
{
    struct bench bench = bench_open(CHAIN "constraints:\n  ball: sum((x - 2)^2) >= gap^2\n"
                                          "  warm: x[0] + c <= 2*gap + 1\n");
    double point[ROOM] = {1, 0.5, 3, 0.25}, column[2];
    assert_margins(&bench, point, 2, (const char *[]){"ball", "warm"}, (double[]){4, 0.75});
    lyap_constraints_linearise(bench.plant, bench.work, point);
    lyap_constraints_column(bench.plant, bench.work, 0, column);
    assert_close(2, column, (double[]){-2, -1}, 1e-12);
    ck_assert_ptr_null(lyap_constraint_broken(bench.plant, bench.work, point));
    point[3] = 1.5;
    ck_assert_str_eq(lyap_constraint_broken(bench.plant, bench.work, point)->name, "warm");
    bench_close(&bench);
}

START_TEST(a_constraint_is_sized_by_its_names_or_by_its_size)
{
    struct bench bench = bench_open(CHAIN "constraints:\n  cap: x <= most\n"
                                          "  apart: {size: 2, value: 'x[i + 1] - x[i] >= -1'}\n");
    assert_margins(&bench, (double[ROOM]){0.5, 0.25, 1}, 5,
                   (const char *[]){"cap[0]", "cap[1]", "cap[2]", "apart[0]", "apart[1]"},
                   (double[]){0.5, 1.75, 2, 0.75, 1.75});
    bench_close(&bench);
}

START_TEST(limits_are_hard_constraints_and_ranges_follow_them)
{
    struct bench bench = bench_open("inputs: {u: {min: -1, max: 1}}\nconstraints: {a: x^2 <= 9}\n"
                                    "states: {x: {rate: u, limits: [-inf, 2], range: [-5, 2]}}\n");
    ck_assert_uint_eq(lyap_plant_constraints(bench.plant)->hard, 2);
    assert_margins(&bench, (double[ROOM]){1}, 3, (const char *[]){"a", "x <= 2", "x >= -5"},
                   (double[]){8, 1, 6});
    bench_close(&bench);
}

START_TEST(an_angle_that_a_constraint_ties_to_one_turn_has_no_period)
{
    char *text = lyap_format("inputs: {u: {min: -1, max: 1}}\nstates: {a: {rate: u}}\n"
                             "outputs: {a: {wrap: 2*pi}}\nconstraints: {stop: %s}\n",
                             _i ? "a <= 5" : "cos(a) >= 0");
    struct bench bench = bench_open(text);
    ck_assert_double_eq(bench.plant->variable[0].period, _i ? 0 : 2 * M_PI);
    bench_close(&bench);
    free(text);
}

static const char *const mistakes[][2] = {
    {"a: x[0]", ">="},
    {"a: x[0] = 1", ">="},
    {"a: -1 <= x[0] <= 1", "a second comparison"},
    {"a: y <= 1", "'y'"},
    {"a: x[0] + u[0] <= 1", "cannot hold an input"},
    {"a: c <= 1", "no state is in this constraint"},
    {"a: x[0] >= 1", "broken at rest"},
    {"a: {size: 2}", "value"},
    {"a: {value: 'x[0] <= 1', sise: 2}", "sise"},
    {"{a: &all {size: 1024, value: 'x[0] <= 1 + i'}, b: *all, c: *all, d: *all, e: *all}", "4096"},
    {"x[0] <= 1: true", "is not a name"},
    {"- x[0] <= 1", "found a list"},
};

START_TEST(a_mistake_is_told_with_its_line)
{
    struct lyap_error error;
    char *text = lyap_format(CHAIN "constraints:\n  %s\n", mistakes[_i][0]);
    ck_assert_ptr_null(lyap_plant_parse("p.yaml", text, strlen(text), &error));
    ck_assert_msg(strstr(error.text, "p.yaml:6") && strstr(error.text, mistakes[_i][1]), "%s",
                  error.text);
    free(text);
}

SUITE(constraint_file)
{
    tcase_add_test(tests, a_margin_is_the_greater_side_less_the_lesser);
    tcase_add_test(tests, a_constraint_is_sized_by_its_names_or_by_its_size);
    tcase_add_test(tests, limits_are_hard_constraints_and_ranges_follow_them);
    tcase_add_loop_test(tests, an_angle_that_a_constraint_ties_to_one_turn_has_no_period, 0, 2);
    tcase_add_loop_test(tests, a_mistake_is_told_with_its_line, 0, LYAP_COUNT(mistakes));
}
