/*
 * The model as graphs, which define what its tensors mean; lyap-model(5) lists them. A row of z,
 * context and each result is one sample. `context` is LYAP_NO_NODE for a plant that has none.
 */
#ifndef LYAP_MODEL_NETWORK_H
#define LYAP_MODEL_NETWORK_H

#include "model/grid.h"
#include "plant/plant.h"

struct lyap_network {
    struct lyap_graph *graph;
    const struct lyap_plant *plant;
    const struct lyap_weights *weights;
    struct lyap_grid grid;
    /*
     * node[k] stands for weights->tensor[k]. Those left as LYAP_NO_NODE become constants. To
     * train a tensor, put an input or any expression of its shape here before building.
     */
    lyap_node *node;
    bool whole_ramps; /* each ramp is one operation, which suits intervals but not lanes */
};

/* Borrows all three. The weights are ones that lyap_model_new() accepts. */
struct lyap_network lyap_network_open(struct lyap_graph *graph, const struct lyap_plant *plant,
                                      const struct lyap_weights *weights);
void lyap_network_close(struct lyap_network *network);
/* False for tensors that describe structure, such as indices and scales. */
bool lyap_tensor_is_learned(const struct lyap_tensor *tensor);
lyap_node lyap_network_tensor(struct lyap_network *network, const char *name, ...)
    LYAP_PRINTF(2, 3);

/* Each grid node's share of the blend, in a column each; a single 1 with no context. */
lyap_node lyap_network_blend(struct lyap_network *network, lyap_node context);

/* z' P(c) z */
lyap_node lyap_network_quadratic(struct lyap_network *network, lyap_node z, lyap_node context);
/* g(z, c) - g(0, c) - grad g(0, c) . z; LYAP_NO_NODE where there is no ICNN. */
lyap_node lyap_network_icnn(struct lyap_network *network, lyap_node z, lyap_node context);
/* V: their sum. All three lack the factor lyap_model_scale(). */
lyap_node lyap_network_clf(struct lyap_network *network, lyap_node z, lyap_node context);

/* -K(c) z */
lyap_node lyap_network_lqr(struct lyap_network *network, lyap_node z, lyap_node context);
/* One layer's kernel, cells x cells, with the quadrature weights in it. */
lyap_node lyap_network_kernel(struct lyap_network *network, size_t layer);

/* As struct lyap_policy_query. Only an imported policy looks at the last two. */
struct lyap_policy_nodes {
    lyap_node z, point, equilibrium, previous;
    /* The setpoint, its rate and its acceleration; NULL for the equilibrium's, at rest. */
    const lyap_node *setpoint;
};

/* The whole command, not saturated, of the operator or the imported policy, else of the LQR. */
lyap_node lyap_network_policy(struct lyap_network *network, const struct lyap_policy_nodes *query,
                              lyap_node *features);

#endif
