#include "train/decay_loss.h"

#include "base/memory.h"
#include "train/offsets.h"

#include <math.h>

/* The loss rises over this share of the tolerance, and of the margin. */
#define TOLERANCE_WIDTH 0.15
#define MARGIN_WIDTH 0.25
/* At the start. It fades to zero over the rounds. */
#define LOOSENESS_WEIGHT 0.2

/* What one tick gives. */
enum {
    LOSS,
    BROKEN,
    OUTPUTS
};

/* Its logarithm makes it nearer to a count of the ticks than to a sum of their excesses. */
static lyap_node soft_count(const struct lyap_learner *learner, lyap_node excess, lyap_node V)
{
    struct lyap_graph *graph = learner->graph;
    const struct lyap_problem *problem = learner->problem;
    lyap_node margin = lyap_graph_scale(graph, V, problem->config->train_margin);
    lyap_node width = lyap_graph_shift(graph, lyap_graph_scale(graph, margin, MARGIN_WIDTH),
                                       TOLERANCE_WIDTH * problem->base->tolerance);
    width = lyap_graph_unary(graph, LYAP_OP_DETACH, width);
    lyap_node ratio = lyap_graph_div(graph, lyap_graph_add(graph, excess, margin), width);
    ratio = lyap_graph_shift(graph, lyap_graph_unary(graph, LYAP_OP_SOFTPLUS, ratio), 1);
    return lyap_graph_unary(graph, LYAP_OP_LOG, ratio);
}

/* The count is blind to a V far larger than its bound needs, under which all noise breaks it. */
static lyap_node looseness(const struct lyap_learner *learner, lyap_node V)
{
    struct lyap_graph *graph = learner->graph;
    const struct lyap_problem *problem = learner->problem;
    V = lyap_graph_shift(graph, V, problem->base->tolerance / problem->config->alpha);
    return lyap_graph_unary(graph, LYAP_OP_LOG, V);
}

/* A BPTT step whose ticks do not depend on one another, and which takes no input. */
static struct lyap_bptt *compile_tick(struct lyap_pool **pool, const struct lyap_batch *batch)
{
    const struct lyap_problem *problem = batch->problem;
    struct lyap_learner learner = lyap_learner_open(batch->parameters);
    struct lyap_graph *graph = learner.graph;
    struct lyap_bptt_step step = {.weights = learner.weights};
    step.fixed = lyap_graph_input(graph, 1, 2 * problem->point);
    step.carry = lyap_graph_input(graph, 1, problem->states + problem->inputs);
    step.input = lyap_graph_input(graph, 1, 1);
    struct lyap_endpoint_nodes endpoints = lyap_problem_endpoints(problem, graph, step.fixed);
    lyap_node command = lyap_graph_columns(graph, step.carry, problem->states, problem->inputs);
    lyap_node z = lyap_graph_columns(graph, step.carry, 0, problem->states);
    z = lyap_graph_sub(graph, lyap_graph_add(graph, z, endpoints.offset), endpoints.x_ref);
    struct lyap_decay_nodes nodes = lyap_learner_decay(
        &learner, &endpoints, z, lyap_plant_graph_saturate(problem->plant, graph, command));
    lyap_node excess = lyap_graph_shift(graph, nodes.decay, -problem->base->tolerance);
    lyap_node fixed_z = lyap_graph_unary(graph, LYAP_OP_DETACH, z);
    lyap_node loss = looseness(&learner, lyap_learner_clf(&learner, fixed_z, endpoints.context));
    loss = lyap_graph_scale(graph, loss, LOOSENESS_WEIGHT * pow(1 - batch->done, 2));
    loss = lyap_graph_add(graph, loss, soft_count(&learner, excess, nodes.V));
    loss = lyap_graph_scale(graph, loss, batch->share * problem->config->train_decay_weight);
    step.next = lyap_graph_concat(graph, loss, lyap_graph_unary(graph, LYAP_OP_STEP, excess));
    if (problem->has_offsets)
        step.next = lyap_separate_offsets(graph, step.fixed, step.next);
    struct lyap_bptt *bptt = lyap_bptt_new(pool, graph, &step);
    lyap_learner_close(&learner);
    return bptt;
}

struct lyap_decay_loss lyap_decay_loss_open(const struct lyap_batch *batch, size_t ticks,
                                            struct lyap_pool **pool)
{
    size_t count = (batch->problem->states + batch->problem->inputs) * LYAP_LANES;
    return (struct lyap_decay_loss){.batch = batch,
                                    .bptt = compile_tick(pool, batch),
                                    .tick = lyap_pool_alloc(pool, count, sizeof(float)),
                                    .gradient = lyap_pool_alloc(pool, count, sizeof(float)),
                                    .weight = 1 / (double)(batch->rows * ticks)};
}

void lyap_decay_loss_begin(struct lyap_decay_loss *decay, const double *endpoints)
{
    const struct lyap_batch *batch = decay->batch;
    decay->broken = 0;
    lyap_bptt_begin(decay->bptt, batch->parameters->values, batch->rows, endpoints);
}

const float *lyap_decay_loss_add(struct lyap_decay_loss *decay, size_t times)
{
    double weight = decay->weight * (double)times;
    float output[OUTPUTS][LYAP_LANES], seed[OUTPUTS][LYAP_LANES] = {0};
    lyap_bptt_forward(decay->bptt, decay->tick, NULL, (float *)output);
    for (size_t row = 0; row < decay->batch->rows; row++) {
        decay->broken += weight * output[BROKEN][row];
        seed[LOSS][row] = (float)weight;
    }
    lyap_bptt_backward(decay->bptt, decay->tick, NULL, (float *)seed, decay->gradient);
    return decay->gradient;
}

double lyap_decay_loss_end(struct lyap_decay_loss *decay, double *gradient)
{
    lyap_bptt_end(decay->bptt, gradient);
    return 1 - decay->broken;
}
