/* Training's single-precision programs, against the plain ones, on each vector target. */
#include "graph/lanes/lanes.h"
#include "base/memory.h"
#include "base/random.h"
#include "graph/operation.h"
#include "math/kernels.h"
#include "suites.h"
#include "train/bptt.h"
#include "train/playback.h"

#include <math.h>
#include <stdlib.h>

enum {
    GRAPHS = 150,
    NODES = 14,
    OUTPUTS = 4
};

static const char *const targets[] = {"baseline", "avx2", "avx512"};
static struct lyap_random chance;

static size_t below(size_t count)
{
    return lyap_random_bits(&chance) % count;
}

static double *random_values(size_t count)
{
    double *values = lyap_doubles(count);
    for (size_t k = 0; k < count; k++)
        values[k] = below(5) ? lyap_random_uniform(&chance, -1, 1) : 0;
    return values;
}

/* A matrix of any shape: a constant, or some entries of a node, in even strides or at random. */
static lyap_node shaped(struct lyap_graph *graph, lyap_node from, size_t rows, size_t columns)
{
    size_t count = rows * columns, size = lyap_graph_entries(graph, from), kind = below(4);
    size_t *index = lyap_alloc(count, sizeof *index);
    double *values = random_values(count);
    for (size_t k = 0; k < count; k++)
        index[k] = kind == 1 ? below(size) : k * kind / 2 % size;
    lyap_node row =
        lyap_graph_gather(graph, lyap_graph_reshape(graph, from, 1, size), count, index);
    lyap_node result = kind ? lyap_graph_reshape(graph, row, rows, columns)
                            : lyap_graph_constant(graph, rows, columns, values);
    free(values);
    free(index);
    return result;
}

static lyap_node random_product(struct lyap_graph *graph, lyap_node a, lyap_node other)
{
    bool turn_a = below(2), turn_b = below(2);
    size_t inner = turn_a ? lyap_graph_rows(graph, a) : lyap_graph_width(graph, a);
    size_t columns = 1 + below(below(3) ? 8 : 40);
    lyap_node b =
        turn_b ? shaped(graph, other, columns, inner) : shaped(graph, other, inner, columns);
    lyap_node product = lyap_graph_matmul(graph, a, turn_a, b, turn_b);
    if (below(2)) {
        size_t rows = below(2) ? 1 : lyap_graph_rows(graph, product);
        product = lyap_graph_add(graph, product, shaped(graph, other, rows, columns));
    }
    return lyap_graph_unary(graph, LYAP_OP_TANH, lyap_graph_scale(graph, product, 0.5));
}

static lyap_node random_node(struct lyap_graph *graph, lyap_node a, lyap_node other)
{
    static const enum lyap_op unary[] = {LYAP_OP_NEG, LYAP_OP_SQUARE, LYAP_OP_SIN, LYAP_OP_SIGMOID,
                                         LYAP_OP_DETACH};
    static const enum lyap_op binary[] = {LYAP_OP_ADD, LYAP_OP_SUB, LYAP_OP_MUL, LYAP_OP_GATE};
    size_t rows = lyap_graph_rows(graph, a), columns = lyap_graph_width(graph, a);
    size_t some_rows = below(2) ? rows : 1, some_columns = below(2) ? columns : 1;
    lyap_node b = shaped(graph, other, some_rows, some_columns), result;
    size_t *index = lyap_alloc(columns, sizeof *index), kind = below(10);
    for (size_t k = 0; k < columns; k++)
        index[k] = below(6);
    if (kind == 0)
        result = lyap_graph_unary(graph, unary[below(LYAP_COUNT(unary))], a);
    else if (kind == 1)
        result = lyap_graph_binary(graph, binary[below(LYAP_COUNT(binary))], b, a);
    else if (kind == 2)
        result = lyap_graph_div(graph, a, lyap_graph_unary(graph, LYAP_OP_EXP, b));
    else if (kind == 3)
        result = lyap_graph_scale(graph, lyap_graph_sum(graph, a, some_rows, some_columns), 0.1);
    else if (kind == 4)
        result = lyap_graph_scale(graph, lyap_graph_scatter(graph, a, 6, index), 0.3);
    else if (kind == 5)
        result = lyap_graph_transpose(graph, lyap_graph_concat(graph, a, b));
    else
        result = random_product(graph, a, other);
    free(index);
    return result;
}

/* Returns the largest value that was compared. */
static double compare(const struct lyap_graph *graph, const lyap_node *inputs,
                      const lyap_node *outputs)
{
    struct lyap_pool *pool = NULL;
    struct lyap_lanes *lanes =
        lyap_lanes_new(&pool, graph, &(struct lyap_lane_ports){1, 2, OUTPUTS, inputs, outputs});
    struct lyap_program *program = lyap_program_new(graph, 2, inputs, OUTPUTS, outputs);
    size_t size = lyap_graph_entries(graph, inputs[1]);
    double *shared = random_values(lyap_graph_entries(graph, inputs[0])), largest = 0;
    double *samples = random_values(LYAP_LANES * size), *wanted[OUTPUTS];
    double *work = lyap_doubles(lyap_program_work_size(program));
    float *arrays[1 + OUTPUTS] = {lyap_alloc(size, LYAP_LANES * sizeof(float))};
    for (size_t k = 0; k < OUTPUTS; k++) {
        arrays[1 + k] =
            lyap_alloc(lyap_graph_entries(graph, outputs[k]), LYAP_LANES * sizeof(float));
        wanted[k] = lyap_doubles(lyap_graph_entries(graph, outputs[k]));
    }
    for (size_t lane = 0; lane < LYAP_LANES; lane++)
        lyap_lane_write(arrays[0], lane, size, samples + lane * size);
    lyap_lanes_share(lanes, shared);
    lyap_lanes_run(lanes, arrays);
    for (size_t lane = 0; lane < LYAP_LANES; lane++) {
        lyap_program_run(program, work, (const double *[]){shared, samples + lane * size}, wanted);
        for (size_t k = 0; k < OUTPUTS; k++)
            for (size_t j = 0; j < lyap_graph_entries(graph, outputs[k]); j++) {
                double got = arrays[1 + k][j * LYAP_LANES + lane], size_j = fabs(wanted[k][j]);
                if (!(fabs(got - wanted[k][j]) < 3e-4 * (1 + size_j)))
                    ck_abort_msg("output %zu, entry %zu: %g, not %g", k, j, got, wanted[k][j]);
                largest = fmax(largest, size_j);
            }
    }
    for (size_t k = 0; k < OUTPUTS; k++)
        free(arrays[1 + k]), free(wanted[k]);
    free(arrays[0]), free(work), free(samples), free(shared);
    lyap_program_free(program);
    lyap_pool_free(pool);
    return largest;
}

START_TEST(random_graphs_and_their_gradients_match_the_plain_program)
{
    size_t telling = 0;
    if (!lyap_vector_select(targets[_i]))
        return;
    chance = lyap_random_seed(7, 0);
    for (size_t number = 0; number < GRAPHS; number++) {
        struct lyap_graph *graph = lyap_graph_new();
        lyap_node nodes[NODES], outputs[OUTPUTS];
        for (size_t k = 0; k < 2; k++) {
            size_t rows = 1 + below(7);
            nodes[k] = lyap_graph_input(graph, rows, 1 + below(20));
        }
        for (size_t k = 2; k < NODES; k++) {
            lyap_node a = nodes[below(2) ? k - 1 : below(k)];
            nodes[k] = random_node(graph, a, nodes[below(k)]);
        }
        outputs[0] = nodes[NODES - 1];
        outputs[1] = nodes[below(NODES)];
        for (size_t k = 0; k < 2; k++)
            outputs[2 + k] = lyap_graph_derivative(graph, outputs[0], LYAP_NO_NODE, nodes[k]);
        telling += compare(graph, nodes, outputs) > 0.1;
        lyap_graph_free(graph);
    }
    ck_assert_uint_gt(telling, GRAPHS * 9 / 10);
}
END_TEST

START_TEST(brief_rows_are_added_to_their_lanes)
{
    enum {
        COUNT = 2 * LYAP_LANES
    };
    static lyap_bfloat16 rows[2][LYAP_LANES][COUNT];
    struct lyap_lane_rows terms[2];
    float entries[COUNT][LYAP_LANES];
    double wanted[COUNT][LYAP_LANES];
    if (!lyap_vector_select(targets[_i]))
        return;
    chance = lyap_random_seed(8, 0);
    for (size_t lane = 0; lane < LYAP_LANES; lane++)
        for (size_t j = 0; j < COUNT; j++) {
            wanted[j][lane] = entries[j][lane] = (float)j;
            for (size_t k = 0; k < 2; k++) {
                double value = lyap_random_uniform(&chance, -1, 1);
                rows[k][lane][j] = lyap_to_bfloat16(value);
                terms[k].row[lane] = rows[k][lane];
                terms[k].share[lane] = (float)(lane + k) / LYAP_LANES;
                wanted[j][lane] += value * terms[k].share[lane];
            }
        }
    lyap_lane_kernels()->add_rows(COUNT, 2, terms, 0, (float *)entries);
    for (size_t lane = 0; lane < LYAP_LANES; lane++)
        for (size_t j = 0; j < COUNT; j++)
            ck_assert_double_eq_tol(entries[j][lane], wanted[j][lane], 0x1p-8);
}
END_TEST

/* State 1 of frame f holds an error of f + 1 and a disturbance of 8 (f + 1), times the scale. */
static struct lyap_trajectory counting_trajectory(size_t frames, double scale)
{
    lyap_bfloat16 *noise = lyap_alloc(frames * 2 * LYAP_LANES, sizeof *noise);
    for (size_t row = 0; row < 2 * frames; row++) {
        size_t amount = (row / 2 + 1) * (row % 2 ? 8 : 1);
        noise[row * LYAP_LANES + 1] = lyap_to_bfloat16(scale * (double)amount);
    }
    return (struct lyap_trajectory){.frames = frames, .noise = noise};
}

START_TEST(playback_blends_two_trajectories_and_repeats_a_short_one)
{
    struct lyap_trajectory tape = counting_trajectory(5, 1), partner = counting_trajectory(3, 64);
    struct lyap_playback playback = {.width = lyap_noise_width(&(struct lyap_problem){.states = 2}),
                                     .stride = 2};
    const double angle = 0.5, errors[][2] = {{2, 2}, {4, 1}}, disturbances[][2] = {{5, 5}, {9, 3}};
    lyap_playback_load(&playback, 0, &tape, &partner, angle, 1);
    for (size_t step = 0; step < 2; step++) {
        float seen[LYAP_LANES][LYAP_LANES] = {0};
        float moved[LYAP_LANES][LYAP_LANES] = {0};
        lyap_playback_add_errors(&playback, (float *)seen);
        lyap_playback_disturb(&playback, (float *)moved);
        const double *error = errors[step], *push = disturbances[step];
        ck_assert_double_eq_tol(seen[1][0], cos(angle) * error[0] + 64 * sin(angle) * error[1],
                                1e-3);
        ck_assert_double_eq_tol(moved[1][0], 8 * (cos(angle) * push[0] + 64 * sin(angle) * push[1]),
                                1e-3);
        ck_assert(seen[0][0] == 0 && seen[1][1] == 0 && moved[1][1] == 0);
    }
    free(tape.noise);
    free(partner.noise);
}
END_TEST

/* Three steps of two samples, and the sum of a mix of what they end in. */
static double unrolled(struct lyap_bptt *bptt, const double *weights, double *gradient)
{
    const double fixed[] = {0.7, 0.4, 0.9};
    float tape[3][LYAP_LANES] = {{0.1F, 0.3F}, {-0.3F}, {0.2F, 0.5F}};
    float carry[4][2 * LYAP_LANES] = {{0.5F, 0.3F, 0.4F, [LYAP_LANES] = -0.2F, 0.1F}};
    float adjoint[4][2 * LYAP_LANES] = {[3] = {1, 1, 9, [LYAP_LANES] = 2, 2}};
    /* A third lane is left live, and must not count. */
    lyap_bptt_begin(bptt, weights, 3, fixed);
    lyap_bptt_begin(bptt, weights, 2, fixed);
    for (size_t k = 0; k < 3; k++)
        lyap_bptt_forward(bptt, carry[k], tape[k], carry[k + 1]);
    for (size_t k = 3; k-- > 0;)
        lyap_bptt_backward(bptt, carry[k], tape[k], adjoint[k + 1], adjoint[k]);
    lyap_bptt_end(bptt, gradient);
    return carry[3][0] + carry[3][1] + 2 * (carry[3][LYAP_LANES] + carry[3][LYAP_LANES + 1]);
}

START_TEST(gradients_through_time_match_differences)
{
    struct lyap_graph *graph = lyap_graph_new();
    struct lyap_bptt_step step = {.weights = lyap_graph_input(graph, 2, 2)};
    step.fixed = lyap_graph_input(graph, 1, 1);
    step.carry = lyap_graph_input(graph, 1, 2);
    step.input = lyap_graph_input(graph, 1, 1);
    lyap_node matrix =
        lyap_graph_unary(graph, LYAP_OP_SIN, lyap_graph_mul(graph, step.weights, step.fixed));
    lyap_node sum = lyap_graph_matmul(graph, step.carry, false, matrix, false);
    sum = lyap_graph_add(graph, sum, lyap_graph_mul(graph, step.input, step.fixed));
    sum = lyap_graph_matmul(graph, sum, false, lyap_graph_unary(graph, LYAP_OP_SIN, step.weights),
                            true);
    step.next = lyap_graph_unary(graph, LYAP_OP_TANH, sum);
    struct lyap_pool *pool = NULL;
    struct lyap_bptt *bptt = lyap_bptt_new(&pool, graph, &step);

    const double change = 5e-3;
    double weights[] = {0.9, -1.1, 0.4, 1.3}, gradient[4], unused[4];
    unrolled(bptt, weights, gradient);
    for (size_t k = 0; k < 4; k++) {
        weights[k] += change;
        double above = unrolled(bptt, weights, unused);
        weights[k] -= 2 * change;
        ck_assert_double_eq_tol((above - unrolled(bptt, weights, unused)) / (2 * change),
                                gradient[k], 3e-4);
        ck_assert_double_gt(fabs(gradient[k]), 1e-2);
        weights[k] += change;
    }
    lyap_pool_free(pool);
    lyap_graph_free(graph);
}
END_TEST

SUITE(lanes)
{
    tcase_add_loop_test(tests, random_graphs_and_their_gradients_match_the_plain_program, 0,
                        LYAP_COUNT(targets));
    tcase_add_loop_test(tests, brief_rows_are_added_to_their_lanes, 0, LYAP_COUNT(targets));
    tcase_add_test(tests, playback_blends_two_trajectories_and_repeats_a_short_one);
    tcase_add_test(tests, gradients_through_time_match_differences);
}
