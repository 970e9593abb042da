/*
 * The certificate and the policy: their properties for any weights, and the tick against the graph.
 */
#include "suites.h"

#include "base/memory.h"
#include "graph/program.h"
#include "math/solve.h"
#include "model/initialise.h"
#include "model/model.h"
#include "model/network.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define STATES 21
#define CONTEXTS 3
#define INPUTS 2
#define POINT (STATES + CONTEXTS + INPUTS)
#define PLANT                                                                                      \
    "inputs: {u: {min: -2, max: 2}, v: {min: -1, max: 5}}\n"                                       \
    "states:\n"                                                                                    \
    "  a: {rate: u - a, scale: 2}\n"                                                               \
    "  f: {size: %d, scale: 0.5, rate: 'v - f[i]'}\n"                                              \
    "context:\n"                                                                                   \
    "  T: {range: [0, 100], rate: 0}\n"                                                            \
    "  W: {range: [0, 1], rate: 0}\n"                                                              \
    "  L: {range: [-1, 1], rate: 0}\n"

static const char *const targets[] = {"baseline", "avx2", "avx512"};

struct rig {
    struct lyap_plant *plant;
    struct lyap_weights *weights;
    struct lyap_model *model;
    struct lyap_random random;
    double *schedule, *work;
};

static void fill(struct rig *rig, double *values, size_t count, double low, double high)
{
    for (size_t i = 0; i < count; i++)
        values[i] = lyap_random_uniform(&rig->random, low, high);
}

/* P is at least 1/2 on its diagonal part, whatever is drawn for the rest. */
static void add_quadratic(struct rig *rig, size_t nodes, size_t rank, bool diagonal)
{
    size_t n = rig->plant->states;
    double *base = lyap_weights_add(rig->weights, diagonal ? 1 : n, n, "quadratic.base");
    if (!diagonal)
        fill(rig, base, n * n, -0.2 / (double)n, 0.2 / (double)n);
    for (size_t i = 0; i < n; i++)
        fill(rig, base + (diagonal ? i : i * n + i), 1, 1, 2);
    fill(rig, lyap_weights_add(rig->weights, rank, n, "quadratic.basis"), rank * n, -1, 1);
    double *core = lyap_weights_add(rig->weights, nodes, rank * rank, "quadratic.core");
    for (size_t i = 0; i < nodes * rank * rank; i++)
        fill(rig, core + i, 1, 0, 0.05), core[i] += i % (rank * rank) % (rank + 1) == 0;
    fill(rig, lyap_weights_add(rig->weights, nodes, INPUTS * n, "lqr.gain"), nodes * INPUTS * n, -1,
         1);
}

static struct rig rig_begin(int field, uint64_t seed)
{
    const struct lyap_grid grid = {.axes = CONTEXTS, .axis = {{0, 100, 6}, {0, 1, 2}, {-1, 1, 3}}};
    struct lyap_error error;
    char *text = lyap_format(PLANT, field);
    struct rig rig = {.plant = lyap_plant_parse("rig.yaml", text, strlen(text), &error),
                      .random = lyap_random_seed(seed, 0)};
    ck_assert_msg(rig.plant, "%s", error.text);
    free(text);
    rig.weights = lyap_model_blank(rig.plant, &grid);
    add_quadratic(&rig, lyap_grid_nodes(&grid), (size_t[]){3, 3, 3, 12, 12, 0}[seed % 6], seed % 2);
    return rig;
}

static void rig_load(struct rig *rig)
{
    struct lyap_error error;
    rig->model = lyap_model_new("rig", rig->weights, rig->plant, &error);
    ck_assert_msg(rig->model, "%s", error.text);
    rig->schedule = lyap_doubles(lyap_model_schedule_size(rig->model));
    rig->work = lyap_doubles(lyap_model_work_size(rig->model));
}

/* The seed chooses the shapes too. The ICNN's weights are of any sign, and large. */
static struct rig rig_open(uint64_t seed)
{
    static const size_t core[] = {7, 0, 20};
    struct rig rig = rig_begin(STATES - 1, seed);
    const struct lyap_icnn_shape icnn = {.states = seed % 3 ? STATES : 3,
                                         .state = seed % 3 ? NULL : core,
                                         .layers = 1 + seed % 3,
                                         .width = 5 + 3 * seed % 16,
                                         .skips = seed / 2 % 2,
                                         .rectifier = seed / 3 % 2 ? LYAP_RAMP : LYAP_SOFTPLUS};
    const struct lyap_operator_shape net = {.cells = seed % 2 ? 3 : 0,
                                            .context_nodes = seed % 4 == 2,
                                            .layers = 1 + seed % 3,
                                            .channels = 4 + 7 * (seed % 5),
                                            .kernel_width = seed % 4 ? 2 : 30,
                                            .head_width = 9,
                                            .readouts = 1 + seed % 4,
                                            .output = 1};
    lyap_icnn_initialise(rig.weights, rig.plant, &icnn, &rig.random);
    lyap_operator_initialise(rig.weights, rig.plant, &net, &rig.random);
    for (struct lyap_tensor *t = rig.weights->tensor;
         t < rig.weights->tensor + rig.weights->tensors; t++)
        if (!strncmp(t->name, "icnn.", strlen("icnn.")) && lyap_tensor_is_learned(t))
            fill(&rig, t->values, t->rows * t->columns, -1, 1.5);
    rig_load(&rig);
    return rig;
}

static void rig_close(struct rig *rig)
{
    lyap_model_free(rig->model);
    lyap_weights_free(rig->weights);
    lyap_plant_free(rig->plant);
    free(rig->schedule), free(rig->work);
}

/* Some contexts are beyond the grid. */
static void draw_point(struct rig *rig, double size, double *point)
{
    fill(rig, point, STATES, -size, size);
    fill(rig, point + STATES, 1, -5, 105);
    fill(rig, point + STATES + 1, 1, 0, 1);
    fill(rig, point + STATES + 2, 1 + INPUTS, -1, 1);
}

static double value_at(struct rig *rig, const double *point, double *gradient)
{
    lyap_model_schedule(rig->model, point + STATES, rig->schedule);
    return lyap_clf_value(rig->model, rig->schedule, rig->work, point, gradient);
}

static void policy_at(struct rig *rig, const double *point, const double *equilibrium, double *u)
{
    lyap_model_schedule(rig->model, LYAP_CONTEXT(rig->plant, point), rig->schedule);
    lyap_model_policy(rig->model, rig->schedule, rig->work,
                      &(struct lyap_policy_query){
                          .z = point, .point = point, .equilibrium = equilibrium, .previous = NULL},
                      u, NULL);
}

START_TEST(certificate_is_zero_at_the_origin_positive_and_convex)
{
    struct rig rig = rig_open((uint64_t)_i);
    for (int trial = 0; trial < 60; trial++) {
        double a[POINT], b[POINT], middle[POINT], gradient[STATES], size = pow(10, trial % 12 - 9);
        draw_point(&rig, size, a);
        memcpy(b, a, sizeof b);
        fill(&rig, b, STATES, -size, size);
        for (size_t i = 0; i < POINT; i++)
            middle[i] = (a[i] + b[i]) / 2;
        double at_a = value_at(&rig, a, NULL), mean = (at_a + value_at(&rig, b, NULL)) / 2;
        ck_assert_double_ge(at_a, 0.5 * lyap_dot(STATES, a, a));
        ck_assert_double_le(value_at(&rig, middle, NULL), mean + 1e-12);
        ck_assert_double_le(fabs(a[1]), lyap_model_extent(rig.model, 1, at_a));
        memset(a, 0, STATES * sizeof *a);
        ck_assert_double_eq(value_at(&rig, a, gradient), 0);
        ck_assert_double_eq(lyap_dot(STATES, gradient, gradient), 0);
    }
    rig_close(&rig);
}

static double relative_error(size_t count, const double *values, const double *expected)
{
    double error = 0, size = 1;
    for (size_t i = 0; i < count; i++) {
        error += fabs(values[i] - expected[i]);
        size += fabs(expected[i]);
    }
    return error / size;
}

START_TEST(a_unblended_gives_what_a_view_does)
{
    struct rig rig = rig_open((uint64_t)_i);
    for (int trial = 0; trial < 10; trial++) {
        double point[POINT], unblendedd[STATES + CONTEXTS + 1], viewed[STATES + CONTEXTS + 1];
        draw_point(&rig, 1, point);
        point[STATES] = trial ? point[STATES] : 0; /* where a node has a slope and no share */
        lyap_model_schedule_unblended(rig.model, point + STATES, rig.schedule);
        unblendedd[STATES + CONTEXTS] =
            lyap_clf_unblended(rig.model, point + STATES, rig.schedule, rig.work, point, unblendedd,
                               unblendedd + STATES);
        viewed[STATES + CONTEXTS] = value_at(&rig, point, viewed);
        for (size_t j = 0; j < CONTEXTS; j++)
            viewed[STATES + j] = lyap_clf_context_gradient(rig.model, rig.schedule, rig.work, j);
        ck_assert_double_lt(relative_error(LYAP_COUNT(viewed), unblendedd, viewed), 1e-13);
    }
    rig_close(&rig);
}

START_TEST(derivatives_agree_with_finite_differences)
{
    const double step = 1e-6;
    struct rig rig = rig_open((uint64_t)_i);
    double point[POINT];
    draw_point(&rig, 1, point);
    for (size_t k = 0; k < STATES + CONTEXTS; k++) {
        double above[STATES + 1], below[STATES + 1], exact[STATES + 1], gradient[STATES];
        double kept = point[k], direction[STATES] = {0};
        point[k] = kept + step;
        above[STATES] = value_at(&rig, point, above);
        point[k] = kept - step;
        below[STATES] = value_at(&rig, point, below);
        point[k] = kept;
        value_at(&rig, point, gradient);
        if (k < STATES) {
            direction[k] = 1;
            lyap_clf_hessian_product(rig.model, rig.schedule, rig.work, direction, exact);
            exact[STATES] = gradient[k];
        } else {
            exact[STATES] =
                lyap_clf_context_gradient(rig.model, rig.schedule, rig.work, k - STATES);
        }
        for (size_t i = 0; i <= STATES; i++)
            above[i] = (above[i] - below[i]) / (2 * step);
        if (k >= STATES) /* only V has a derivative in the context */
            memcpy(exact, above, STATES * sizeof *exact);
        ck_assert_double_lt(relative_error(STATES, exact, above), 1e-5);
        ck_assert_double_lt(relative_error(1, exact + STATES, above + STATES), 1e-5);
    }
    rig_close(&rig);
}

#define BATCH 5

struct plain {
    double point[BATCH][POINT], V[BATCH], gradient[BATCH][POINT], u[BATCH][INPUTS];
};

static void evaluate_graph(const struct rig *rig, struct plain *plain)
{
    struct lyap_graph *g = lyap_graph_new();
    struct lyap_network network = lyap_network_open(g, rig->plant, rig->weights);
    lyap_node point = lyap_graph_input(g, BATCH, POINT),
              z = lyap_graph_columns(g, point, 0, STATES);
    lyap_node out[3] = {
        lyap_network_clf(&network, z, lyap_graph_columns(g, point, STATES, CONTEXTS))};
    lyap_graph_gradient(g, out[0], LYAP_NO_NODE, 1, &point, &out[1]);
    out[2] = lyap_network_policy(
        &network, &(struct lyap_policy_nodes){z, point, point, LYAP_NO_NODE, NULL}, NULL);
    struct lyap_program *program = lyap_program_new(g, 1, &point, 3, out);
    double *work = lyap_doubles(lyap_program_work_size(program));
    lyap_program_run(program, work, (const double *[]){(double *)plain->point},
                     (double *[]){plain->V, (double *)plain->gradient, (double *)plain->u});
    free(work);
    lyap_program_free(program);
    lyap_network_close(&network);
    lyap_graph_free(g);
}

START_TEST(the_tick_agrees_with_the_graph_on_every_target)
{
    struct rig rig = rig_open((uint64_t)_i);
    struct plain plain;
    for (size_t row = 0; row < BATCH; row++)
        draw_point(&rig, pow(10, 1 - (double)row), plain.point[row]);
    plain.point[0][STATES] = 0, plain.point[1][STATES] = 100, plain.point[2][STATES] = 25;
    evaluate_graph(&rig, &plain);
    for (size_t k = 0; k < LYAP_COUNT(targets) * BATCH; k++) {
        size_t row = k % BATCH;
        double gradient[STATES + CONTEXTS], u[INPUTS];
        if (!lyap_vector_select(targets[k / BATCH]))
            continue;
        double V = value_at(&rig, plain.point[row], gradient);
        for (size_t j = 0; j < CONTEXTS; j++)
            gradient[STATES + j] = lyap_clf_context_gradient(rig.model, rig.schedule, rig.work, j);
        policy_at(&rig, plain.point[row], plain.point[row], u);
        ck_assert_double_lt(relative_error(1, &V, &plain.V[row]), 1e-11);
        ck_assert_double_lt(relative_error(STATES + CONTEXTS, gradient, plain.gradient[row]),
                            1e-11);
        ck_assert_double_lt(relative_error(INPUTS, u, plain.u[row]), 1e-5);
    }
    rig_close(&rig);
}

START_TEST(policy_gives_the_equilibrium_command_there)
{
    struct rig rig = rig_open((uint64_t)_i);
    double point[POINT], equilibrium[POINT], u[INPUTS];
    draw_point(&rig, 0, point);
    draw_point(&rig, 1, equilibrium);
    policy_at(&rig, point, equilibrium, u);
    ck_assert_mem_eq(u, equilibrium + STATES + CONTEXTS, sizeof u);
    rig_close(&rig);
}

/* The operator's command alone, for a wave across a field of this many nodes. */
static double command_for_wave(int field, double frequency)
{
    const struct lyap_operator_shape net = {.layers = 3,
                                            .channels = 16,
                                            .kernel_width = 16,
                                            .head_width = 16,
                                            .readouts = 3,
                                            .output = 1};
    struct rig rig = rig_begin(field, 1);
    const struct lyap_tensor *gain = lyap_weights_find(rig.weights, "lqr.gain");
    fill(&rig, gain->values, gain->rows * gain->columns, 0, 0);
    rig.random = lyap_random_seed(5, 0);
    lyap_operator_initialise(rig.weights, rig.plant, &net, &rig.random);
    rig_load(&rig);
    double *point = lyap_doubles(1 + (size_t)field + CONTEXTS + INPUTS), u[INPUTS];
    point[0] = 1;
    for (int i = 0; i < field; i++)
        point[1 + i] = 0.2 + cos(2 * M_PI * frequency * (i + 0.5) / field);
    policy_at(&rig, point, point, u);
    free(point);
    rig_close(&rig);
    return u[0];
}

/* Whole waves have the same mean, so only the kernel layers can tell two of them apart. */
START_TEST(a_field_at_two_resolutions_gives_nearly_the_same_command)
{
    double coarse = command_for_wave(48, 1), fine = command_for_wave(192, 1);
    ck_assert_double_lt(fabs(coarse - fine), 0.01 * fabs(fine));
    ck_assert_double_lt(fabs(coarse - fine), 0.2 * fabs(command_for_wave(192, 2) - fine));
}

START_TEST(blend_is_convex_and_reproduces_the_context)
{
    const struct lyap_grid grid = {.axes = 2, .axis = {{-3, 7, 2 + (size_t)_i}, {10, 11, 3}}};
    size_t nodes = lyap_grid_nodes(&grid), width = nodes + 2;
    double *table = lyap_doubles(nodes * width), *mixed = lyap_doubles(width);
    for (size_t node = 0; node < nodes; node++) {
        lyap_grid_context(&grid, node, table + node * width);
        table[node * width + 2 + node] = 1;
    }
    for (int step = 0; step <= 40; step++) {
        double context[2] = {-3 + step / 4.0, 11 - step / 40.0}, total = 0;
        struct lyap_blend blend;
        lyap_grid_locate(&grid, context, &blend);
        lyap_grid_mix(&grid, &blend, LYAP_NO_AXIS, width, table, mixed);
        ck_assert_double_lt(relative_error(2, mixed, context), 1e-14);
        for (size_t node = 0; node < nodes; node++)
            total += fabs(mixed[2 + node]);
        ck_assert_double_eq_tol(total, 1, 1e-14);
    }
    free(table), free(mixed);
}

static void expect_refusal(const struct rig *rig, const char *bytes, size_t size, const char *cause)
{
    struct lyap_error error;
    ck_assert_ptr_null(lyap_model_parse("bad.safetensors", bytes, size, rig->plant, &error));
    ck_assert_msg(strstr(error.text, "bad.safetensors: ") && strstr(error.text, cause),
                  "expected '%s' in '%s'", cause, error.text);
}

static void expect_weights_refused(const struct rig *rig, struct lyap_weights *weights,
                                   const char *cause)
{
    size_t size;
    char *bytes = lyap_weights_encode(weights, &size);
    expect_refusal(rig, bytes, size, cause);
    free(bytes);
    lyap_weights_free(weights);
}

START_TEST(bad_numbers_are_refused_with_the_cause)
{
    static const struct {
        const char *tensor;
        double value;
        const char *cause;
    } cases[] = {
        {"quadratic.base", -100, "not positive definite"},
        {"quadratic.core", -1e3, "not positive definite at grid node 0"},
        {"icnn.0.input", NAN, "icnn.0.input holds a NaN"},
        {"lqr.gain", INFINITY, "lqr.gain holds an infinity"},
        {"icnn.fixed.states", STATES, "icnn.fixed.states"},
        {"icnn.fixed.states", 0.5, "icnn.fixed.states"},
        {"operator.fixed.cells", 1e300, "operator.fixed.cells"},
        {"fixed.grid", 200, "fixed.grid"},
        {"fixed.scale", 0, "fixed.scale"},
    };
    struct rig rig = rig_open(2);
    for (size_t k = 0; k < LYAP_COUNT(cases); k++) {
        struct lyap_weights *weights = lyap_weights_copy(rig.weights);
        lyap_weights_find(weights, "%s", cases[k].tensor)->values[0] = cases[k].value;
        expect_weights_refused(&rig, weights, cases[k].cause);
    }
    rig_close(&rig);
}

START_TEST(every_tensor_is_needed_in_its_shape)
{
    struct rig rig = rig_open(1);
    for (const struct lyap_tensor *t = rig.weights->tensor;
         t < rig.weights->tensor + rig.weights->tensors; t++) {
        struct lyap_weights *weights = lyap_weights_copy(rig.weights);
        lyap_weights_add(weights, t->rows + 1, t->columns, "%s", t->name);
        expect_weights_refused(&rig, weights, "");
        weights = lyap_weights_copy(rig.weights);
        lyap_weights_remove(weights, t->name);
        expect_weights_refused(&rig, weights, "");
    }
    rig_close(&rig);
}

START_TEST(damaged_and_foreign_files_are_refused)
{
    struct rig rig = rig_open(0), other = rig_begin(STATES, 0);
    size_t size;
    char *bytes = lyap_weights_encode(rig.weights, &size);
    expect_refusal(&other, bytes, size, "made for another plant");
    expect_refusal(&rig, bytes, size - 1, "cut off");
    expect_refusal(&rig, bytes, 100, "cut off");
    expect_refusal(&rig, bytes, 0, "not a safetensors file");
    expect_refusal(&rig, PLANT, strlen(PLANT), "not a safetensors file");
    for (size_t at = 0; at < size; at += at < 4000 ? 97 : 4099) {
        bytes[at] ^= 1;
        expect_refusal(&rig, bytes, size, at < 4000 ? "" : "checksum");
        bytes[at] ^= 1;
    }
    free(bytes);
    struct lyap_weights *later = lyap_weights_copy(rig.weights);
    lyap_weights_set_note(later, "version", "2");
    expect_weights_refused(&rig, later, "version is 2");
    expect_weights_refused(&rig, lyap_weights_new(), "not a model");
    rig_close(&rig), rig_close(&other);
}

START_TEST(a_saved_model_loads_as_the_same_bytes)
{
    struct rig rig = rig_open(4);
    struct lyap_error error;
    const char *path = scratch_file("saved.safetensors", NULL);
    ck_assert_int_eq(lyap_weights_save(lyap_model_weights(rig.model), path, &error), 0);
    struct lyap_model *loaded = lyap_model_load(path, rig.plant, &error);
    ck_assert_msg(loaded, "%s", error.text);
    struct lyap_hash first = lyap_model_hash(rig.model), second = lyap_model_hash(loaded);
    ck_assert_str_eq(first.hex, second.hex);
    lyap_model_free(loaded);
    rig_close(&rig);
}

SUITE(model)
{
    const int shapes = 12;
    tcase_add_loop_test(tests, certificate_is_zero_at_the_origin_positive_and_convex, 0, shapes);
    tcase_add_loop_test(tests, a_unblended_gives_what_a_view_does, 0, shapes);
    tcase_add_loop_test(tests, derivatives_agree_with_finite_differences, 0, shapes);
    tcase_add_loop_test(tests, the_tick_agrees_with_the_graph_on_every_target, 0, shapes);
    tcase_add_loop_test(tests, policy_gives_the_equilibrium_command_there, 0, 3);
    tcase_add_test(tests, a_field_at_two_resolutions_gives_nearly_the_same_command);
    tcase_add_loop_test(tests, blend_is_convex_and_reproduces_the_context, 0, 5);
    tcase_add_test(tests, bad_numbers_are_refused_with_the_cause);
    tcase_add_test(tests, every_tensor_is_needed_in_its_shape);
    tcase_add_test(tests, damaged_and_foreign_files_are_refused);
    tcase_add_test(tests, a_saved_model_loads_as_the_same_bytes);
}
