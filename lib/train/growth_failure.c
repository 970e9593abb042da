#include "train/growth_failure.h"

#include "train/offsets.h"
#include "train/saddle_step.h"

static void build_terms(struct lyap_learner *learner, double margin,
                        const struct lyap_bptt_step *step, lyap_node *term)
{
    const struct lyap_problem *problem = learner->problem;
    struct lyap_graph *graph = learner->graph;
    size_t n = problem->states;
    struct lyap_endpoint_nodes endpoints = lyap_problem_endpoints(problem, graph, step->fixed);
    lyap_node z = lyap_graph_columns(graph, step->carry, 0, n);
    lyap_node blend = lyap_graph_columns(graph, step->carry, n, 1);
    lyap_node command = lyap_graph_columns(graph, step->carry, n + 1, problem->inputs);
    lyap_node floor = lyap_graph_columns(graph, step->input, n, 1);
    learner->scale = lyap_graph_scalar(graph, 1);
    struct lyap_decay_nodes nodes = lyap_learner_decay(learner, &endpoints, z, command);

    /* The slack keeps the equilibrium itself from looking like a failure. */
    lyap_node V = lyap_graph_add(graph, nodes.V, floor);
    lyap_node slack = lyap_graph_scale(graph, floor, lyap_model_rate(problem->base->model));
    lyap_node decay = lyap_graph_div(graph, lyap_graph_sub(graph, nodes.decay, slack), V);
    lyap_node outward =
        lyap_graph_row_dot(graph, lyap_graph_columns(graph, step->input, 0, n), nodes.rates);
    lyap_node change = lyap_graph_mul(graph, blend, lyap_graph_sub(graph, outward, decay));
    term[LYAP_SADDLE_FAILURE] =
        lyap_graph_shift(graph, lyap_graph_add(graph, decay, change), margin);
    term[LYAP_SADDLE_DEPTH] = lyap_graph_scale(graph, lyap_graph_unary(graph, LYAP_OP_LOG, V), -1);
}

static lyap_node with_slopes(const struct lyap_learner *learner, lyap_node carry, lyap_node *term)
{
    struct lyap_graph *graph = learner->graph;
    size_t size = learner->problem->states + 1, inputs = learner->problem->inputs;
    lyap_node row = LYAP_NO_NODE;
    for (size_t k = 0; k < LYAP_SADDLE_INPUTS + inputs; k++) {
        lyap_node gradient = lyap_graph_derivative(graph, term[k], LYAP_NO_NODE, carry);
        for (size_t j = 0; k == LYAP_SADDLE_FAILURE && j < inputs; j++)
            term[LYAP_SADDLE_INPUTS + j] = lyap_graph_columns(graph, gradient, size + j, 1);
        gradient = lyap_graph_concat(graph, term[k], lyap_graph_columns(graph, gradient, 0, size));
        row = k ? lyap_graph_concat(graph, row, gradient) : gradient;
    }
    return lyap_graph_unary(graph, LYAP_OP_DETACH, row);
}

struct lyap_bptt *lyap_growth_failure(struct lyap_pool **pool, const struct lyap_growth *region,
                                      bool slopes)
{
    const struct lyap_problem *problem = region->batch->problem;
    struct lyap_learner learner = lyap_learner_open(region->batch->parameters);
    struct lyap_graph *graph = learner.graph;
    struct lyap_bptt_step step = {.weights = learner.weights};
    step.fixed = lyap_graph_input(graph, 1, 2 * problem->point);
    step.carry = lyap_graph_input(graph, 1, problem->states + 1 + problem->inputs);
    step.input = lyap_graph_input(graph, 1, problem->states + 1);
    lyap_node term[LYAP_SADDLE_TERMS];
    build_terms(&learner, region->margin, &step, term);
    step.next = slopes
                    ? with_slopes(&learner, step.carry, term)
                    : lyap_graph_concat(graph, term[LYAP_SADDLE_FAILURE], term[LYAP_SADDLE_DEPTH]);
    if (problem->has_offsets)
        step.next = lyap_separate_offsets(graph, step.fixed, step.next);
    struct lyap_bptt *bptt = lyap_bptt_new(pool, graph, &step);
    lyap_learner_close(&learner);
    return bptt;
}
