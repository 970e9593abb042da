#include "train/violation.h"

#include "base/memory.h"

#include <math.h>
#include <stdlib.h>

/* The loss rises over this share of the tolerance, and of the margin. */
#define TOLERANCE_BLUR 0.15
#define MARGIN_BLUR 0.25
/* At the start. It fades, and leaves the last word to the count. */
#define LOOSENESS_WEIGHT 0.2

/* Its logarithm makes it nearer to a count of the ticks than to a sum of their excesses. */
static lyap_node soft_count(const struct lyap_learner *learner, lyap_node excess, lyap_node V)
{
    struct lyap_graph *graph = learner->graph;
    const struct lyap_problem *problem = learner->problem;
    lyap_node margin = lyap_graph_scale(graph, V, problem->config->train_margin);
    lyap_node blur = lyap_graph_shift(graph, lyap_graph_scale(graph, margin, MARGIN_BLUR),
                                      TOLERANCE_BLUR * problem->base->tolerance);
    blur = lyap_graph_unary(graph, LYAP_OP_DETACH, blur);
    lyap_node ratio = lyap_graph_div(graph, lyap_graph_add(graph, excess, margin), blur);
    ratio = lyap_graph_shift(graph, lyap_graph_unary(graph, LYAP_OP_SOFTPLUS, ratio), 1);
    return lyap_graph_mean(graph, lyap_graph_unary(graph, LYAP_OP_LOG, ratio));
}

/* The count is blind to a V far larger than its bound needs, under which all noise breaks it. */
static lyap_node looseness(const struct lyap_learner *learner, lyap_node V)
{
    struct lyap_graph *graph = learner->graph;
    const struct lyap_problem *problem = learner->problem;
    V = lyap_graph_shift(graph, V, problem->base->tolerance / problem->config->alpha);
    return lyap_graph_mean(graph, lyap_graph_unary(graph, LYAP_OP_LOG, V));
}

struct lyap_violation lyap_violation_open(const struct lyap_lesson *lesson, size_t rows)
{
    const struct lyap_parameters *parameters = lesson->parameters;
    const struct lyap_problem *problem = parameters->problem;
    struct lyap_learner learner = lyap_learner_open(parameters);
    struct lyap_graph *graph = learner.graph;
    lyap_node states = lyap_graph_input(graph, rows, problem->states);
    lyap_node command = lyap_graph_input(graph, rows, problem->inputs);
    lyap_node inputs[] = {learner.weights, states, command,
                          lyap_graph_input(graph, rows, 2 * problem->point)};
    struct lyap_origin_nodes origin = lyap_problem_origin(problem, graph, inputs[3]);
    lyap_node z = lyap_graph_sub(graph, states, origin.rest_states), outputs[4];
    struct lyap_decay_nodes nodes =
        lyap_learner_decay(&learner, &origin, z, lyap_problem_saturate(problem, graph, command));
    lyap_node excess = lyap_graph_shift(graph, nodes.decay, -problem->base->tolerance);
    lyap_node still = lyap_graph_unary(graph, LYAP_OP_DETACH, z);
    lyap_node loss = looseness(&learner, lyap_learner_certificate(&learner, still, origin.context));
    loss = lyap_graph_scale(graph, loss, LOOSENESS_WEIGHT * pow(1 - lesson->done, 2));
    loss = lyap_graph_add(graph, loss, soft_count(&learner, excess, nodes.V));
    loss = lyap_graph_scale(graph, loss, lesson->share * problem->config->train_decay_weight);
    lyap_dense_gradient(graph, loss, 3, inputs, outputs);
    outputs[3] = lyap_graph_mean(graph, lyap_graph_unary(graph, LYAP_OP_STEP, excess));

    struct lyap_violation violation = {.states = lyap_doubles(rows * problem->states),
                                       .command = lyap_doubles(rows * problem->inputs),
                                       .origin = lyap_doubles(rows * 2 * problem->point),
                                       .states_slope = lyap_doubles(rows * problem->states),
                                       .command_slope = lyap_doubles(rows * problem->inputs),
                                       .function =
                                           lyap_function_open(graph, 4, inputs, 4, outputs)};
    lyap_learner_close(&learner);
    return violation;
}

void lyap_violation_close(struct lyap_violation *violation)
{
    lyap_function_close(&violation->function);
    free(violation->states);
    free(violation->command);
    free(violation->origin);
    free(violation->states_slope);
    free(violation->command_slope);
}

double lyap_violation_run(struct lyap_violation *violation, const double *values, double *gradient)
{
    double broken;
    lyap_function_run(
        &violation->function,
        (const double *[]){values, violation->states, violation->command, violation->origin},
        (double *[]){gradient, violation->states_slope, violation->command_slope, &broken});
    return 1 - broken;
}
