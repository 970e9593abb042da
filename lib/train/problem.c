#include "train/problem.h"

struct lyap_stepper *lyap_problem_stepper(const struct lyap_problem *problem, size_t frames)
{
    double seconds = (double)(frames * problem->frame_ticks) * problem->base->period;
    return frames > 1 ? lyap_stepper_new_coarse(problem->base->stepper, seconds)
                      : lyap_stepper_new(problem->plant, seconds);
}

struct lyap_random lyap_problem_random(const struct lyap_problem *problem,
                                       enum lyap_training_stream use, uint64_t number)
{
    /* Scenarios number their episodes' streams from 0; these count down from the far end. */
    return lyap_random_seed((uint64_t)problem->config->train_seed,
                            ~(number * LYAP_TRAINING_STREAMS + use));
}

double lyap_problem_offset(const struct lyap_problem *problem, const double *endpoints,
                           size_t state)
{
    return problem->has_offsets ? endpoints[problem->point + state] : 0;
}

struct lyap_endpoint_nodes lyap_problem_endpoints(const struct lyap_problem *problem,
                                                  struct lyap_graph *graph, lyap_node endpoints)
{
    struct lyap_endpoint_nodes nodes = {.context = LYAP_NO_NODE};
    nodes.start = lyap_graph_columns(graph, endpoints, 0, problem->states);
    if (problem->contexts)
        nodes.context = lyap_graph_columns(graph, endpoints, problem->states, problem->contexts);
    nodes.reference = lyap_graph_columns(graph, endpoints, problem->point, problem->point);
    nodes.x_ref = lyap_graph_columns(graph, nodes.reference, 0, problem->states);
    nodes.u_ref = lyap_graph_columns(graph, nodes.reference, lyap_plant_order(problem->plant),
                                     problem->inputs);
    nodes.offset = problem->has_offsets ? nodes.x_ref : lyap_graph_scalar(graph, 0);
    return nodes;
}

lyap_node lyap_problem_point(struct lyap_graph *graph, lyap_node states, lyap_node context,
                             lyap_node command)
{
    lyap_node others =
        context == LYAP_NO_NODE ? command : lyap_graph_concat(graph, context, command);
    return lyap_graph_concat(graph, states, others);
}

lyap_node lyap_problem_best_decrease(const struct lyap_problem *problem, struct lyap_graph *graph,
                                     lyap_node LgV, lyap_node command)
{
    lyap_node ends[2];
    for (int upper = 0; upper < 2; upper++) {
        lyap_node change =
            lyap_graph_sub(graph, lyap_plant_graph_limits(problem->plant, graph, upper), command);
        ends[upper] = lyap_graph_mul(graph, LgV, change);
    }
    lyap_node decrease = lyap_graph_binary(graph, LYAP_OP_MIN, ends[0], ends[1]);
    return lyap_graph_sum(graph, decrease, lyap_graph_rows(graph, decrease), 1);
}
