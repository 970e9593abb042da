/* Plant and matrix files as users write them, rightly and wrongly. */
#include "unit/plant_support.h"

#define INPUT "inputs: {u: {min: -1, max: 1}}\n"
#define RATE(rate) INPUT "states:\n  x:\n    rate: " rate "\n"
#define FIELD(rate) INPUT "states:\n  x:\n    size: 4\n    rate: " rate "\n"
#define STATE(keys) INPUT "states:\n  x: {rate: u, " keys "}\n"
#define GAIN(tolerance)                                                                            \
    "inputs: {u: {min: -1, max: 1, tolerance: " tolerance "}}\nstates: {x: {rate: u}}"
#define PARAMETER(keys) "parameters: {J: {" keys "}}\n" RATE("u/J")
#define ONES "1, 1, 1, 1, 1, 1, 1, 1"

/* The file, then what its message must hold. */
static const char *const mistakes[][2] = {
    {RATE("u - speed") "let: {sped: x}", ":4:15: unknown name 'speed'; did you mean 'sped'?"},
    {RATE("u -\n      2*y"), ":5:9: unknown name 'y'"},
    {RATE(">\n      u -\n      2*y"), ":6:9: unknown name 'y'"},
    {RATE("\"u - y\""), ":4:16: unknown name 'y'"},
    {RATE("u - sine(x)"), ":4:15: unknown function 'sine'"},
    {RATE("u - 2x"), ":4:16: expected an operator, not 'x'; write * to multiply"},
    {RATE("u - 0,5*x"), ":4:16: expected an operator, not ',5*x'; a decimal point"},
    {RATE("u - (x"), ":4:17: expected ')'"},
    {RATE("u - max(x)"), ":4:15: max takes at least 2 values"},
    {RATE("u - x/(1 - 1)"), ":4:15: 'x/(1 - 1)' is not a finite number"},
    {RATE("u - x[0]"), ":4:17: 'x' takes no index"},
    {RATE("-x"), ":1:10: no state's rate depends on an input"},
    {RATE("x + 3*tanh(u*x)"),
     ":4:17: the rate of x is not affine in the inputs, because of 'tanh(u*x)'"},
    {RATE("x + drag") "let: {drag: 2*u*abs(x)*u}", ":5:13: the rate of x is not affine"},
    {FIELD("u - x[i + 1]"), ":5:17: index 4 is out of range: 'x' has whole indices from 0 to 3"},
    {FIELD("u - x[i/2]"), ":5:17: index 0.5 is out of range"},
    {FIELD("u - x[u]"), ":5:17: an index may depend only on i"},
    {FIELD("u") "  y: {rate: x}", ":6:13: 'x' has 4 values: choose one"},
    {RATE("u + a") "let:\n  a: b + 1\n  b: 2*a", ":7:8: a loop among the lets: a -> b -> a"},
    {RATE("u") "let: {a: a}", ":5:10: a loop among the lets: a -> a"},
    {RATE("u") "  y: {rate: 1 + y^2}", ":5:13: no equilibrium"},
    {RATE("u + 5"), ":1:10: no equilibrium within limits: with x at 0, rest needs u = -5"},
    {RATE("u") "parameters: {x: 1}", ":3:3: the name 'x' is also used on line 5"},
    {RATE("u") "parameters: {a: 5ms}", ":5:18: expected an operator, not 'ms'"},
    {RATE("u") "outputs: {y: x - x}", ":5:11: the output y must depend on states"},
    {STATE("noise: 1") "outputs: {y: 2*x}", ":3:16: 'noise' describes a sensor"},
    {STATE("rnage: [0, 1]"), "did you mean 'range'?"},
    {STATE("range: [2, 1]"), ":3:23: range: 2 is not below 1"},
    {STATE("range: [1, 2]"), ":3:3: x needs a value for 'setpoint'"},
    {STATE("scale: x"), ":3:23: 'x' is not a parameter"},
    {STATE("size: 1001"), "at most 1000 states"},
    {STATE("size: 2, setpoint: true"), "more setpoints than inputs"},
    {"inputs: {u: {min: 1, max: 2}}\nstates: {x: {rate: u}}", ":1:10: u needs a value for 'safe'"},
    {INPUT "A: [[0, 1], [0, 0]]\nB: [0, 1, 2]", ":3:4: B: has 1 rows of 3 numbers"},
    {INPUT "A: [[0, 1], [0]]\nB: [0, 1]", ":2:13: A: each row must be"},
    {STATE("bias: -1"), ":3:22: bias:"},
    {GAIN("20"), ":1:42: tolerance: must be a share of the gain below 100%, such as 20% or 0.2"},
    {GAIN("100%"), ":1:42: tolerance: must be a share"},
    {PARAMETER("value: 1, tolerance: -5%"), ":1:39: tolerance: must be from 0% to"},
    {PARAMETER("value: 1, tolerance: -0.1"), ":1:39: tolerance:"},
    {PARAMETER("value: 1, tolerance: '2,5%'"), ":1:40: tolerance: '2,5%' is not a percentage"},
    {PARAMETER("value: 0, tolerance: 5%"), ":1:39: tolerance: a share of a value of 0 is 0"},
    {PARAMETER("value: 1, tolerance: 1e-12"), ":1:39: tolerance: too fine"},
    {PARAMETER("value: 1, tolerance: 20"), ":1:39: tolerance: allows J = 0, where the equations"},
    {PARAMETER("value: 1, tolerence: 5%"), "did you mean 'tolerance'?"},
    {PARAMETER("tolerance: 5%"), "'value'"},
    {PARAMETER("value: [[1, 2], [3, 4]], tolerance: 5%"), "tolerance: a matrix takes none"},
    {PARAMETER("value: [1, 2], tolerance: [0, 1]"), "above 0 for every element or for none"},
    {PARAMETER("value: [" ONES ", " ONES ", 1], tolerance: 5%"), ":1:14: a plant has at most 16"},
    {PARAMETER("value: [" ONES ", 1], tolerance: 5%") "context: {c: {size: 8}}", "at most 16"},
    {PARAMETER("value: 1, tolerance: 5%") "outputs: [x, J]", "the output J must depend on states"},
};

static void assert_refused(const char *text, const char *message)
{
    struct lyap_error error;
    ck_assert_ptr_null(lyap_plant_parse(scratch_file("p.yaml", NULL), text, strlen(text), &error));
    ck_assert_msg(strstr(error.text, message), "%s\nlacks %s", error.text, message);
}

START_TEST(mistakes_are_pointed_at)
{
    assert_refused(mistakes[_i][0], mistakes[_i][1]);
}

START_TEST(deep_nesting_is_refused)
{
    char brackets[5001] = "";
    memset(brackets, '(', sizeof brackets - 1);
    char *text = lyap_format(RATE("%su"), brackets);
    assert_refused(text, "nested more than");
    free(text);
}

#define MATRIX_PLANT(a) INPUT "states: {p: , q: }\nB: [0, 1]\nA: " a

static void assert_matrix(const char *text)
{
    struct bench bench = bench_open(text);
    double rates[2];
    lyap_plant_rates(bench.plant, bench.work, (double[]){1, 10, 100}, rates);
    assert_close(2, rates, (double[]){15, 98 - 2.5}, 0);
    bench_close(&bench);
}

START_TEST(matrices_inline)
{
    assert_matrix(MATRIX_PLANT("[[0, 3/2], [-2, -0.25]]"));
    assert_matrix(MATRIX_PLANT("[0 1.5; -2 -0.25]"));
    assert_matrix(INPUT "A: [[0, 1.5], [-2, -0.25]]\nB: [[0], [1]]\nC: [1, 0]");
}

static const char *const saved[] = {
    "0,1.5\n-2,-0.25\n",
    "   0.0000000e+00   1.5000000e+00\n  -2.0000000e+00  -2.5000000e-01\n",
    "# made by savetxt\n0.0e+00\t1.5e+00\n-2.0e+00\t-2.5e-01",
    "\xef\xbb\xbfsep=;\r\n0;1,5;\r\n\r\n-2;-0,25;\r\n;;\r\n",
    "System matrix,\n\"p\",\"q\"\n\"0\",\"1.5\"\n\"-2\",\"-.25\"\n",
    ",q,p\nq,-0.25,-2\np,1.5,0\n",
    "p,q,note\n0,1.5,measured\n-2,-0.25,\n",
    ",0,1\n0,0.0,1.5\n1,-2.0,-0.25\n",
    ",p,q\rp,0,1.5\rq,-2,-0.25\r",
};

START_TEST(matrices_as_programs_save_them)
{
    scratch_file("a.csv", saved[_i]);
    assert_matrix(MATRIX_PLANT("a.csv"));
}

static const char *const damaged[][2] = {
    {"0,1.5\n-2\n", "a.csv:2: this row has 1 cells"},
    {"0,1.5\n,3\n", "a.csv:2: cell 1: needs a number"},
    {"0,NaN\n1,2\n", "a.csv:1: cell 2: 'NaN' is not a number"},
    {"0,1\n#DIV/0!,2\n", "a.csv:2: cell 1:"},
    {"0\t1,500\n1\t2\n", "a.csv:1: a comma here may mark decimals or thousands"},
    {"0;1.500\n1;2,5\n", "a.csv:2: a number here has a comma, and one on line 1 a point"},
    {"q,p\n1.5,0\n-0.25,-2\n", "'q' is not where the plant has it"},
    {"p,q\n0,O.5\n1,2\n", "a.csv:3: this row has 2 cells, but the numbers on line 2 end at cell 1"},
    {"", "holds no row of numbers"},
};

START_TEST(damaged_matrices_are_refused)
{
    scratch_file("a.csv", damaged[_i][0]);
    assert_refused(MATRIX_PLANT("a.csv"), damaged[_i][1]);
}

START_TEST(the_hash_covers_matrices_and_the_layout_does_not)
{
    scratch_file("a.csv", "0,1\n-1,0");
    struct bench first = bench_open(MATRIX_PLANT("a.csv"));
    scratch_file("a.csv", "0,1\n-2,0");
    struct bench second = bench_open(MATRIX_PLANT("a.csv"));
    ck_assert_str_ne(first.plant->hash.hex, second.plant->hash.hex);
    ck_assert_str_eq(first.plant->layout.hex, second.plant->layout.hex);
    bench_close(&first);
    bench_close(&second);
}

START_TEST(changed_parameters_carry_through)
{
    const char *path = scratch_file("p.yaml", RATE("u - b*x") "parameters: {a: 1, b: 2*a}");
    struct lyap_named change = {.name = "a", .value = 4};
    struct lyap_error error;
    struct lyap_plant *plant =
        lyap_plant_load_changed(path, &(struct lyap_named_list){1, &change}, &error);
    double rate, *work = lyap_doubles(lyap_plant_work_size(plant));
    lyap_plant_rates(plant, work, (double[]){1, 0}, &rate);
    ck_assert_double_eq(rate, -8);
    free(work);
    lyap_plant_free(plant);
    change.name = "c";
    ck_assert_ptr_null(
        lyap_plant_load_changed(path, &(struct lyap_named_list){1, &change}, &error));
}

START_TEST(a_base_is_overridden_key_by_key_and_blamed_for_its_own_mistakes)
{
    scratch_file("base.yaml", RATE("u - a*x") "parameters: {a: 1}");
    struct bench bench = bench_open("base: base.yaml\nparameters: {a: 3}\nstates: {x: {scale: 2}}");
    double rate;
    lyap_plant_rates(bench.plant, bench.work, (double[]){1, 0}, &rate);
    ck_assert_double_eq(rate, -3);
    ck_assert_double_eq(bench.plant->variable[0].scale, 2);
    bench_close(&bench);
    scratch_file("base.yaml", RATE("u -\n      y"));
    assert_refused("base: base.yaml", "base.yaml:5:7: unknown name 'y'");
    scratch_file("base.yaml", "base: base.yaml");
    assert_refused("base: base.yaml", "p.yaml:1:7: base: that file has a base of its own");
}

SUITE(plant_file)
{
    tcase_add_test(tests, a_base_is_overridden_key_by_key_and_blamed_for_its_own_mistakes);
    tcase_add_loop_test(tests, mistakes_are_pointed_at, 0, LYAP_COUNT(mistakes));
    tcase_add_test(tests, deep_nesting_is_refused);
    tcase_add_test(tests, matrices_inline);
    tcase_add_loop_test(tests, matrices_as_programs_save_them, 0, LYAP_COUNT(saved));
    tcase_add_loop_test(tests, damaged_matrices_are_refused, 0, LYAP_COUNT(damaged));
    tcase_add_test(tests, the_hash_covers_matrices_and_the_layout_does_not);
    tcase_add_test(tests, changed_parameters_carry_through);
}
