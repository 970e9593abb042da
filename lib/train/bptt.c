#include "train/bptt.h"

#include "train/function.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define LANE_BYTES (LYAP_LANES * sizeof(float))

/*
 * The step's inputs are the learned values, then these. Going back, the seed and each learned
 * value's adjoint so far follow, and the outputs are the carry's adjoint and those again.
 */
enum {
    STEADY,
    CARRY,
    STEP_INPUT,
    SEED
};

enum dependence {
    ON_WEIGHTS = 1,
    ON_FIXED = 2,
    ON_STEP = 4
};

/* The nodes that depend on one thing alone and that the step reads, and a row of them all. */
struct hoist {
    lyap_node *nodes, row;
    size_t count, size;
    struct lyap_function function;
    double *values;
};

struct lyap_bptt {
    struct hoist learned, steady;
    struct lyap_function finish;
    struct lyap_lanes *forward, *backward;
    float *steady_entries, *adjoints, **backward_arrays;
    size_t fixed_size, samples;
    const double *weights;
    double flops; /* of one sample, in this pass */
};

static unsigned char *trace_dependence(const struct lyap_graph *graph,
                                       const struct lyap_bptt_step *step)
{
    unsigned char *depends = lyap_alloc(lyap_graph_size(graph), 1);
    depends[step->weights] = ON_WEIGHTS;
    depends[step->fixed] = ON_FIXED;
    depends[step->carry] = depends[step->input] = ON_STEP;
    for (lyap_node k = 0; (size_t)k < lyap_graph_size(graph); k++) {
        struct lyap_graph_node node = lyap_graph_at(graph, k);
        depends[k] |= node.a == LYAP_NO_NODE ? 0 : depends[node.a];
        depends[k] |= node.b == LYAP_NO_NODE ? 0 : depends[node.b];
    }
    return depends;
}

static struct hoist open_hoist(struct lyap_graph *graph, const struct lyap_bptt_step *step,
                               lyap_node source, struct lyap_pool **pool)
{
    size_t size = lyap_graph_size(graph);
    unsigned char *depends = trace_dependence(graph, step);
    bool *needed = lyap_graph_needed(graph, 1, &step->next), *read = lyap_alloc(size, sizeof *read);
    for (lyap_node k = 0; (size_t)k < size; k++) {
        struct lyap_graph_node node = lyap_graph_at(graph, k);
        if (needed[k] && depends[k] != depends[source] && node.a != LYAP_NO_NODE)
            read[node.a] = read[node.b == LYAP_NO_NODE ? node.a : node.b] = true;
    }
    /* The row starts with a zero, so that it is never empty. */
    struct hoist hoist = {.nodes = lyap_pool_alloc(pool, size, sizeof *hoist.nodes),
                          .row = lyap_graph_scalar(graph, 0)};
    for (lyap_node k = 0; (size_t)k < size; k++)
        if (read[k] && depends[k] == depends[source]) {
            hoist.nodes[hoist.count++] = k;
            hoist.row = lyap_graph_concat(
                graph, hoist.row, lyap_graph_reshape(graph, k, 1, lyap_graph_entries(graph, k)));
        }
    hoist.size = lyap_graph_entries(graph, hoist.row);
    hoist.function = lyap_function_open(pool, graph, 1, &source, 1, &hoist.row);
    hoist.values = lyap_pool_doubles(pool, hoist.size);
    free(read);
    free(needed);
    free(depends);
    return hoist;
}

static lyap_node input_like(struct lyap_graph *graph, const struct lyap_graph *source, lyap_node a)
{
    return lyap_graph_input(graph, lyap_graph_rows(source, a), lyap_graph_width(source, a));
}

/* The step in a graph of its own, cut off from what is hoisted. Fills in its inputs. */
static lyap_node cut_step(const struct lyap_bptt *bptt, struct lyap_graph *graph,
                          const struct lyap_graph *source, const struct lyap_bptt_step *step,
                          lyap_node *inputs)
{
    const struct hoist *learned = &bptt->learned, *steady = &bptt->steady;
    size_t count = learned->count + steady->count + 2, k = 0;
    lyap_node *cut = lyap_alloc(2 * count, sizeof *cut), *bound = cut + count, next;
    lyap_node *own = inputs + learned->count;
    for (; k < learned->count; k++) {
        cut[k] = learned->nodes[k];
        bound[k] = inputs[k] = input_like(graph, source, cut[k]);
    }
    own[STEADY] = input_like(graph, source, steady->row);
    for (size_t j = 0, at = 1; j < steady->count; j++, at += lyap_graph_entries(source, cut[k++])) {
        cut[k] = steady->nodes[j];
        bound[k] = lyap_graph_reshape(
            graph, lyap_graph_columns(graph, own[STEADY], at, lyap_graph_entries(source, cut[k])),
            lyap_graph_rows(source, cut[k]), lyap_graph_width(source, cut[k]));
    }
    cut[k] = step->carry;
    cut[k + 1] = step->input;
    bound[k] = own[CARRY] = input_like(graph, source, step->carry);
    bound[k + 1] = own[STEP_INPUT] = input_like(graph, source, step->input);
    lyap_graph_inline(graph, source, count, cut, bound, 1, &step->next, &next);
    free(cut);
    return next;
}

static void compile_step(struct lyap_pool **pool, struct lyap_bptt *bptt,
                         const struct lyap_graph *source, const struct lyap_bptt_step *step)
{
    size_t learned = bptt->learned.count, first_sum = learned + SEED + 1;
    struct lyap_graph *graph = lyap_graph_new();
    lyap_node *inputs = lyap_alloc(first_sum + learned, sizeof *inputs);
    lyap_node next = cut_step(bptt, graph, source, step, inputs);
    bptt->forward = lyap_lanes_new(
        pool, graph, &(struct lyap_lane_ports){learned, learned + SEED, 1, inputs, &next});

    lyap_node *wrt = lyap_alloc(2 * (1 + learned), sizeof *wrt), *adjoints = wrt + 1 + learned;
    wrt[0] = inputs[learned + CARRY];
    memcpy(wrt + 1, inputs, learned * sizeof *wrt);
    inputs[learned + SEED] = input_like(graph, graph, next);
    lyap_graph_gradient(graph, lyap_graph_mul(graph, next, inputs[learned + SEED]), LYAP_NO_NODE,
                        1 + learned, wrt, adjoints);
    for (size_t k = 0; k <= learned; k++)
        if (adjoints[k] == LYAP_NO_NODE)
            adjoints[k] = lyap_graph_zeros_like(graph, wrt[k]);
    float **arrays = lyap_pool_alloc(pool, SEED + 2 * (1 + learned), sizeof *arrays);
    for (size_t k = 0, at = 1; k < learned; at += lyap_graph_entries(graph, inputs[k++])) {
        inputs[first_sum + k] = input_like(graph, graph, inputs[k]);
        adjoints[1 + k] = lyap_graph_add(graph, inputs[first_sum + k], adjoints[1 + k]);
        arrays[SEED + 1 + k] = bptt->adjoints + at * LYAP_LANES;
        arrays[SEED + 2 + learned + k] = arrays[SEED + 1 + k];
    }
    arrays[STEADY] = bptt->steady_entries;
    bptt->backward_arrays = arrays;
    bptt->backward = lyap_lanes_new(
        pool, graph,
        &(struct lyap_lane_ports){learned, first_sum + learned, 1 + learned, inputs, adjoints});
    free(wrt);
    free(inputs);
    lyap_graph_free(graph);
}

struct lyap_bptt *lyap_bptt_new(struct lyap_pool **pool, struct lyap_graph *graph,
                                const struct lyap_bptt_step *step)
{
    struct lyap_bptt *bptt = lyap_pool_alloc(pool, 1, sizeof *bptt);
    bptt->learned = open_hoist(graph, step, step->weights, pool);
    bptt->steady = open_hoist(graph, step, step->fixed, pool);
    bptt->fixed_size = lyap_graph_entries(graph, step->fixed);
    bptt->steady_entries = lyap_pool_alloc(pool, bptt->steady.size, LANE_BYTES);
    bptt->adjoints = lyap_pool_alloc(pool, bptt->learned.size, LANE_BYTES);
    compile_step(pool, bptt, graph, step);

    lyap_node row = bptt->learned.row, seed = input_like(graph, graph, row);
    lyap_node gradient = lyap_graph_derivative(graph, row, seed, step->weights);
    bptt->finish =
        lyap_function_open(pool, graph, 2, (lyap_node[]){step->weights, seed}, 1, &gradient);
    return bptt;
}

void lyap_bptt_begin(struct lyap_bptt *bptt, const double *weights, size_t samples,
                     const double *fixed)
{
    struct hoist *learned = &bptt->learned, *steady = &bptt->steady;
    bptt->weights = weights;
    bptt->samples = samples;
    bptt->flops = 0;
    lyap_function_run(&learned->function, &weights, &learned->values);
    lyap_lanes_share(bptt->forward, learned->values + 1);
    lyap_lanes_share(bptt->backward, learned->values + 1);
    for (size_t lane = 0; lane < samples; lane++, fixed += bptt->fixed_size) {
        lyap_function_run(&steady->function, &fixed, &steady->values);
        lyap_lane_write(bptt->steady_entries, lane, steady->size, steady->values);
    }
    memset(bptt->adjoints, 0, learned->size * LANE_BYTES);
}

void lyap_bptt_forward(struct lyap_bptt *bptt, float *carry, float *input, float *next)
{
    lyap_lanes_run(bptt->forward, (float *[]){bptt->steady_entries, carry, input, next});
    bptt->flops += lyap_lanes_flops(bptt->forward);
}

void lyap_bptt_backward(struct lyap_bptt *bptt, float *carry, float *input, float *next_adjoint,
                        float *adjoint)
{
    float **arrays = bptt->backward_arrays;
    arrays[CARRY] = carry;
    arrays[STEP_INPUT] = input;
    arrays[SEED] = next_adjoint;
    arrays[SEED + 1 + bptt->learned.count] = adjoint;
    lyap_lanes_run(bptt->backward, arrays);
    bptt->flops += lyap_lanes_flops(bptt->backward);
}

static bool has_overflowed(const struct lyap_bptt *bptt, size_t lane)
{
    double sum = 0;
    for (size_t k = 0; k < bptt->learned.size; k++)
        sum += bptt->adjoints[k * LYAP_LANES + lane];
    return !isfinite(sum);
}

void lyap_bptt_end(struct lyap_bptt *bptt, double *gradient)
{
    double *seed = bptt->learned.values;
    size_t sound[LYAP_LANES], count = 0;
    for (size_t lane = 0; lane < bptt->samples; lane++)
        if (!has_overflowed(bptt, lane))
            sound[count++] = lane;
    for (size_t k = 0; k < bptt->learned.size; k++) {
        double sum = 2 * count < bptt->samples ? NAN : 0;
        for (size_t at = 0; at < count; at++)
            sum += bptt->adjoints[k * LYAP_LANES + sound[at]];
        seed[k] = sum;
    }
    lyap_function_run(&bptt->finish, (const double *[]){bptt->weights, seed}, &gradient);
    lyap_function_count(bptt->flops * (double)bptt->samples);
}
