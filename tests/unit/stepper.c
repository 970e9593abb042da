/* The step against Runge-Kutta and closed forms, its derivative, and its graph. */
#include "unit/plant_support.h"

#include "plant/stepper_scheme.h"

#define PERIOD 0.005
#define ACTUATOR "conf/plants/actuator.yaml"

/* The current settles in a fiftieth of a step, at a rate that the context scales. */
#define STIFF_MOTOR                                                                                \
    "inputs: {v: {min: -12, max: 12}}\n"                                                           \
    "states:\n  w: {range: [-10, 10], rate: 40*i - w}\n"                                           \
    "  i: {range: [-6, 6], rate: (v - 2*(1 + 0.004*T)*i - 0.5*w)/2e-4}\n"                          \
    "context: {T: {range: [0, 120]}}"
#define BLOCK(friction)                                                                            \
    "inputs: {u: {min: -30, max: 30}}\nstates: {x: {rate: v}, v: {rate: u - " friction "}}"
#define TWO_BLOCKS                                                                                 \
    "inputs: {u: {min: -30, max: 30}}\nstates:\n"                                                  \
    "  a: {scale: 0.05, rate: u - (8 + b^2)*sign(a) - 3*sign(a - b)}\n"                            \
    "  b: {scale: 0.05, rate: 3*sign(a - b) - b}"

#define MEAN_FIELD                                                                                 \
    "inputs: {u: {min: -1, max: 1}}\nstates: {x: {size: 100, rate: u - x - x*mean(x^2)}}"

static void runge_kutta(const struct bench *bench, int parts, double *point)
{
    static const double lead[] = {0.5, 0.5, 1, 0}, weight[] = {1, 2, 2, 1};
    double span = PERIOD / parts, stage[ROOM], rates[ROOM], start[ROOM];
    for (int part = 0; part < parts; part++) {
        memcpy(start, point, sizeof start);
        memcpy(stage, point, sizeof stage);
        for (int s = 0; s < 4; s++) {
            lyap_plant_rates(bench->plant, bench->work, stage, rates);
            for (size_t k = 0; k < bench->plant->states; k++) {
                point[k] += span * weight[s] / 6 * rates[k];
                stage[k] = start[k] + span * lead[s] * rates[k];
            }
        }
    }
}

static const struct {
    const char *plant;
    int parts;
    double tolerance;
    size_t most_substeps;
} smooth[] = {
    {ACTUATOR, 1, 1e-10, 1},      {TANGLED_PLANT, 4, 1e-5, 1},
    {STIFF_MOTOR, 400, 5e-3, 10}, {BLOCK("10*tanh(v/0.01)"), 400, 5e-4, 32},
    {MEAN_FIELD, 4, 1e-5, 1},
};

START_TEST(agrees_with_runge_kutta)
{
    struct bench bench = bench_open(smooth[_i].plant);
    struct lyap_stepper *stepper = lyap_stepper_new(bench.plant, PERIOD);
    ck_assert_uint_le(lyap_stepper_substeps(stepper), smooth[_i].most_substeps);
    for (uint64_t seed = 0; seed < 10; seed++) {
        double point[ROOM] = {0}, next[ROOM];
        bench_draw(&bench, seed, point);
        lyap_stepper_advance(stepper, bench.work, point, next);
        runge_kutta(&bench, smooth[_i].parts, point);
        assert_close(bench.plant->states, next, point, smooth[_i].tolerance);
    }
    lyap_stepper_free(stepper);
    bench_close(&bench);
}

START_TEST(stiff_linear_modes_step_exactly)
{
    struct bench bench = bench_open("inputs: {u: {min: -9, max: 9}}\nstates:\n"
                                    "  fast: {rate: 1e9*(u + 1 - fast)}\n  slow: {rate: -slow/10}\n"
                                    "  p: {rate: 3000*q}\n  q: {rate: -3000*p}");
    struct lyap_stepper *stepper = lyap_stepper_new(bench.plant, PERIOD);
    double point[] = {5, 1, 1, 0, 2};
    lyap_stepper_advance(stepper, bench.work, point, point);
    assert_close(4, point, (double[]){3, exp(-PERIOD / 10), cos(15), -sin(15)}, 1e-13);
    lyap_stepper_free(stepper);
    bench_close(&bench);
}

/* Speed and push, then the speed after one step against a dry friction of 10. */
static const double slides[][3] = {
    {0, 9.9, 0}, {0, -12, -0.01}, {1, 0, 0.95}, {0.02, 0, 0}, {0.08, -30, -0.06}};

START_TEST(dry_friction_sticks_slips_and_reverses)
{
    struct bench bench = bench_open(BLOCK("10*sign(v)"));
    struct lyap_stepper *stepper = lyap_stepper_new(bench.plant, PERIOD);
    double point[] = {0, slides[_i][0], slides[_i][1]};
    lyap_stepper_advance(stepper, bench.work, point, point);
    assert_close(1, &point[1], &slides[_i][2], slides[_i][2] == 0 ? 0 : 1e-14);
    lyap_stepper_free(stepper);
    bench_close(&bench);
}

static const struct {
    const char *plant;
    double tolerance;
} differentiable[] = {{ACTUATOR, 1e-7}, {STIFF_MOTOR, 1e-7}, {TANGLED_PLANT, 1e-3}};

START_TEST(columns_match_differences)
{
    struct bench bench = bench_open(differentiable[_i].plant);
    struct lyap_stepper *stepper = lyap_stepper_new(bench.plant, PERIOD);
    double point[ROOM] = {0}, next[ROOM], moved[ROOM], column[ROOM];
    bench_draw(&bench, 5, point);
    lyap_plant_linearise(bench.plant, bench.work, point);
    for (size_t v = 0; v < bench.variables; v++) {
        /* The linearisation is frozen over the step, which misses how context scales its motion. */
        if (_i && v == bench.plant->states)
            continue;
        lyap_stepper_advance(stepper, bench.work, point, next);
        point[v] += 1e-6;
        lyap_stepper_advance(stepper, bench.work, point, moved);
        point[v] -= 1e-6;
        for (size_t k = 0; k < bench.plant->states; k++)
            moved[k] = (moved[k] - next[k]) / 1e-6;
        lyap_stepper_column(stepper, bench.work, v, column);
        assert_close(bench.plant->states, column, moved, differentiable[_i].tolerance);
    }
    lyap_stepper_free(stepper);
    bench_close(&bench);
}

/* Every state moves every other, and the stiffer plant takes several substeps. */
#define CROWD(stiffness)                                                                           \
    "inputs: {u: {size: 3, min: -1, max: 1}}\ncontext: {c: {range: [0, 1]}}\nstates:\n  x:\n    "  \
    "size: 75\n"                                                                                   \
    "    rate: cos(i)*u[0] + sin(i)*u[1] + u[2] + sum(x)/99 - (2 + c)*x - " stiffness "*x^3"

static const char *const crowds[] = {CROWD("1"), CROWD("90")};

START_TEST(columns_found_together_are_those_found_alone)
{
    struct bench bench = bench_open(crowds[_i]);
    struct lyap_stepper *stepper = lyap_stepper_new(bench.plant, PERIOD);
    size_t states = bench.plant->states, variable[ROOM] = {0};
    double point[ROOM] = {0}, alone[ROOM][ROOM], responses[3 * ROOM];
    ck_assert_uint_eq(lyap_stepper_substeps(stepper) > 1, _i);
    bench_draw(&bench, 5, point);
    lyap_plant_linearise(bench.plant, bench.work, point);
    for (size_t v = 0; v < bench.variables; v++) {
        variable[v] = bench.variables - 1 - v;
        lyap_stepper_column(stepper, bench.work, v, alone[v]);
    }
    struct lyap_columns columns =
        lyap_stepper_columns(stepper, bench.work, bench.variables, variable);
    for (size_t k = 0; k < bench.variables; k++) {
        assert_close(states, lyap_columns_next(&columns), alone[variable[k]], 0);
        ck_assert(k || columns.ready > 2);
    }
    lyap_stepper_responses(stepper, bench.work, responses);
    for (size_t j = 0; j < 3; j++)
        assert_close(states, responses + j * states, alone[bench.rates + j], 0);
    lyap_stepper_free(stepper);
    bench_close(&bench);
}

static const char *const graphed[] = {ACTUATOR,   TANGLED_PLANT,        STIFF_MOTOR,
                                      BLOCK("v"), BLOCK("200*sign(v)"), TWO_BLOCKS};

START_TEST(graph_takes_the_same_step)
{
    enum {
        BATCH = 16
    };
    struct bench bench = bench_open(graphed[_i]);
    struct lyap_stepper *stepper = lyap_stepper_new(bench.plant, PERIOD);
    size_t states = bench.plant->states;
    double points[BATCH * ROOM], got[BATCH * ROOM], wanted[BATCH * ROOM];
    for (size_t k = 0; k < BATCH; k++) {
        bench_draw(&bench, k, points + k * bench.variables);
        lyap_stepper_advance(stepper, bench.work, points + k * bench.variables,
                             wanted + k * states);
    }
    struct lyap_graph *graph = lyap_graph_new();
    lyap_node input = lyap_graph_input(graph, BATCH, bench.variables);
    run_graph(graph, input, lyap_stepper_graph(stepper, graph, input), points, got);
    assert_close(BATCH * states, got, wanted, 1e-11);
    lyap_stepper_free(stepper);
    bench_close(&bench);
}

static const char *const dense[] = {TANGLED_PLANT, STIFF_MOTOR, BLOCK("10*tanh(v/0.01)"),
                                    BLOCK("v")};

/* Another linearisation, or another period, must not be given the Jacobian that was kept. */
START_TEST(dense_products_give_the_columns_of_forward_mode)
{
    struct bench bench = bench_open(dense[_i]);
    struct lyap_stepper *stepper[] = {lyap_stepper_new(bench.plant, PERIOD),
                                      lyap_stepper_new(bench.plant, PERIOD / 3)};
    double point[ROOM] = {0}, got[ROOM], wanted[ROOM];
    double *other_work = lyap_doubles(lyap_plant_work_size(bench.plant));
    for (size_t turn = 0; turn < 4; turn++) {
        struct lyap_stepper *used = stepper[turn / 2], sparse = *used;
        ck_assert(used->dense);
        sparse.dense = NULL;
        if (turn != 2) {
            bench_draw(&bench, turn, point);
            lyap_plant_linearise(bench.plant, bench.work, point);
            lyap_plant_linearise(bench.plant, other_work, point);
        }
        lyap_stepper_jacobian(used, bench.work, got);
        lyap_stepper_jacobian(&sparse, other_work, wanted);
        assert_close(bench.variables * bench.plant->states, got, wanted, 1e-12);
    }
    free(other_work);
    lyap_stepper_free(stepper[0]);
    lyap_stepper_free(stepper[1]);
    bench_close(&bench);
}

START_TEST(a_linearisation_starts_the_same_step_for_any_input)
{
    struct bench bench = bench_open(graphed[_i]);
    struct lyap_stepper *stepper = lyap_stepper_new(bench.plant, PERIOD);
    for (uint64_t seed = 0; seed < 16; seed++) {
        double point[ROOM] = {0}, elsewhere[ROOM] = {0}, got[ROOM], wanted[ROOM];
        bench_draw(&bench, seed, point);
        bench_draw(&bench, seed + 1, elsewhere);
        lyap_plant_linearise(bench.plant, bench.work, point);
        point[bench.rates] = elsewhere[bench.rates];
        lyap_stepper_advance(stepper, bench.work, point, wanted);
        lyap_stepper_advance(stepper, bench.work, elsewhere, got);
        lyap_stepper_advance_linearised(stepper, bench.work, point, got);
        assert_close(bench.plant->states, got, wanted, 1e-12);
    }
    lyap_stepper_free(stepper);
    bench_close(&bench);
}

START_TEST(a_weak_mean_leaves_the_step_sparse)
{
    struct bench bench = bench_open(MEAN_FIELD);
    struct lyap_stepper *stepper = lyap_stepper_new(bench.plant, PERIOD);
    ck_assert_uint_le(stepper->discrete[0].force.count, bench.plant->states);
    lyap_stepper_free(stepper);
    bench_close(&bench);
}

/* With so many switches, every trial meets one. */
START_TEST(friction_everywhere_does_not_hide_stiffness)
{
    struct bench bench = bench_open("inputs: {u: {min: -1, max: 1}}\nstates:\n  x:\n    size: 40\n"
                                    "    rate: u - 900*x^3 - 40*sign(x)");
    struct lyap_stepper *stepper = lyap_stepper_new(bench.plant, PERIOD);
    double point[ROOM] = {0.9}, next[ROOM];
    lyap_stepper_advance(stepper, bench.work, point, next);
    runge_kutta(&bench, 400, point);
    assert_close(1, next, point, 2e-3);
    lyap_stepper_free(stepper);
    bench_close(&bench);
}

/* A cosine is a mode of the chain, so its decay is known. */
START_TEST(a_thousand_states_step_exactly)
{
    struct bench bench =
        bench_open("inputs: {u: {min: -1, max: 1}}\nstates:\n  x:\n    size: 1000\n"
                   "    rate: u - x + 500*(x[max(i - 1, 0)] - 2*x + x[min(i + 1, 999)])");
    struct lyap_stepper *stepper = lyap_stepper_new(bench.plant, PERIOD);
    double point[1001] = {0}, wanted[1000], wave = 100 * M_PI / 1000;
    for (int k = 0; k < 1000; k++) {
        point[k] = cos(wave * (k + 0.5));
        wanted[k] = point[k] * exp(-PERIOD * (1 + 1000 * (1 - cos(wave))));
    }
    lyap_stepper_advance(stepper, bench.work, point, point);
    assert_close(1000, point, wanted, 1e-12);
    lyap_stepper_free(stepper);
    bench_close(&bench);
}

SUITE(stepper)
{
    tcase_add_loop_test(tests, agrees_with_runge_kutta, 0, LYAP_COUNT(smooth));
    tcase_add_test(tests, stiff_linear_modes_step_exactly);
    tcase_add_loop_test(tests, dry_friction_sticks_slips_and_reverses, 0, LYAP_COUNT(slides));
    tcase_add_loop_test(tests, columns_match_differences, 0, LYAP_COUNT(differentiable));
    tcase_add_loop_test(tests, columns_found_together_are_those_found_alone, 0, LYAP_COUNT(crowds));
    tcase_add_loop_test(tests, graph_takes_the_same_step, 0, LYAP_COUNT(graphed));
    tcase_add_loop_test(tests, dense_products_give_the_columns_of_forward_mode, 0,
                        LYAP_COUNT(dense));
    tcase_add_loop_test(tests, a_linearisation_starts_the_same_step_for_any_input, 0,
                        LYAP_COUNT(graphed));
    tcase_add_test(tests, a_weak_mean_leaves_the_step_sparse);
    tcase_add_test(tests, friction_everywhere_does_not_hide_stiffness);
    tcase_add_test(tests, a_thousand_states_step_exactly);
}
