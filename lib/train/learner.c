/* V, the policy and the decay condition, as graphs in the parameters. */
#include "train/parameters.h"

#include "certificate/conditions.h"
#include "model/imported.h"

lyap_node lyap_learner_clf(struct lyap_learner *learner, lyap_node z, lyap_node context)
{
    lyap_node V = lyap_network_clf(&learner->network, z, context);
    V = lyap_graph_add(learner->graph, V, lyap_learner_dense_form(learner, z));
    return lyap_graph_mul(learner->graph, V, learner->scale);
}

static struct lyap_policy_nodes query_after(struct lyap_graph *graph,
                                            const struct lyap_endpoint_nodes *endpoints,
                                            lyap_node states, lyap_node sent)
{
    return (struct lyap_policy_nodes){
        .z = lyap_graph_sub(graph, states, endpoints->x_ref),
        .point = lyap_problem_point(graph, states, endpoints->context, sent),
        .equilibrium = endpoints->reference,
        .previous = sent};
}

lyap_node lyap_learner_policy(struct lyap_learner *learner,
                              const struct lyap_endpoint_nodes *endpoints, lyap_node states,
                              lyap_node *features)
{
    struct lyap_policy_nodes query =
        query_after(learner->graph, endpoints, states, endpoints->u_ref);
    return lyap_network_policy(&learner->network, &query, features);
}

/* `last` where `started` is 1, and `first` where it is 0. */
static lyap_node once_started(struct lyap_graph *graph, lyap_node started, lyap_node last,
                              const double *first)
{
    lyap_node start = lyap_graph_constant(graph, 1, lyap_graph_width(graph, last), first);
    return lyap_graph_add(graph, start,
                          lyap_graph_mul(graph, started, lyap_graph_sub(graph, last, start)));
}

lyap_node lyap_learner_next_command(struct lyap_learner *learner,
                                    const struct lyap_endpoint_nodes *endpoints, lyap_node states,
                                    lyap_node last, lyap_node started)
{
    const struct lyap_plant *plant = learner->problem->plant;
    const double *idle = lyap_imported_origin(learner->network.weights);
    if (!idle)
        return lyap_learner_policy(learner, endpoints, states, NULL);
    struct lyap_graph *graph = learner->graph;
    double safe[LYAP_MAX_INPUTS];
    for (size_t j = 0; j < plant->inputs; j++)
        safe[j] = LYAP_INPUTS(plant, plant->variable)[j].initial;
    last = lyap_plant_graph_saturate(learner->problem->plant, graph, last);
    struct lyap_policy_nodes query =
        query_after(graph, endpoints, states, once_started(graph, started, last, safe));
    query.previous = once_started(graph, started, last, idle);
    return lyap_network_policy(&learner->network, &query, NULL);
}

struct lyap_decay_nodes lyap_learner_decay(struct lyap_learner *learner,
                                           const struct lyap_endpoint_nodes *endpoints, lyap_node z,
                                           lyap_node command)
{
    struct lyap_graph *graph = learner->graph;
    const struct lyap_problem *problem = learner->problem;
    lyap_node V = lyap_learner_clf(learner, z, endpoints->context);
    lyap_node gradient = lyap_graph_derivative(graph, V, LYAP_NO_NODE, z);
    lyap_node point = lyap_problem_point(graph, lyap_graph_add(graph, z, endpoints->x_ref),
                                         endpoints->context, command);
    lyap_node rates = lyap_graph_columns(
        graph, lyap_plant_graph_rates(problem->plant, graph, point), 0, problem->states);
    return (struct lyap_decay_nodes){
        V, lyap_decay_graph(graph, problem->config->alpha, V, gradient, rates), rates};
}
