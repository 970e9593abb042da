/*
 * The numbers that training moves, in one vector, and how they become a model's tensors.
 *
 *     P(c) = exp(s) B + diag(exp(d)) + U L(c) L(c)' U'
 *
 * is positive definite whatever s, d and L are. B and U come from the design, and stay.
 */
#ifndef LYAP_TRAIN_PARAMETERS_H
#define LYAP_TRAIN_PARAMETERS_H

#include "model/network.h"
#include "train/problem.h"

/* A matrix within the vector. */
struct lyap_block {
    size_t at, rows, columns;
    bool of_policy;
};

struct lyap_parameters {
    const struct lyap_problem *problem;
    struct lyap_weights *model; /* as of the last lyap_parameters_export() */
    size_t count, policy_count; /* the policy's come first */
    size_t log_scale;           /* the place of log(the factor that scales V to its bound) */
    double *values;
    struct lyap_block *block;
    size_t blocks;
    struct lyap_parameter_map *map;
};

/* Untrained networks, and the quadratic of the problem's base controller. */
struct lyap_parameters *lyap_parameters_new(const struct lyap_problem *problem);
void lyap_parameters_free(struct lyap_parameters *parameters);
/* Multiplies what the operator adds to the LQR's command, and exports. */
void lyap_parameters_scale_operator(struct lyap_parameters *parameters, double share);
/* Writes `values` into `model`. */
void lyap_parameters_export(struct lyap_parameters *parameters);

/*
 * A new graph in which the model's tensors are expressions of one input, `weights`. Its
 * quadratic.base is only the diagonal, so that no gradient has the size of B.
 */
struct lyap_learner {
    const struct lyap_problem *problem;
    const struct lyap_parameter_map *map;
    struct lyap_graph *graph;
    struct lyap_network network;
    lyap_node weights, scale;
};

struct lyap_learner lyap_learner_open(const struct lyap_parameters *parameters);
void lyap_learner_close(struct lyap_learner *learner);

/* exp(s) z' B z */
lyap_node lyap_learner_dense_form(const struct lyap_learner *learner, lyap_node z);
/* V, scaled to its bound. A row is one sample. */
lyap_node lyap_learner_clf(struct lyap_learner *learner, lyap_node z, lyap_node context);
/* The policy's command at a state, not saturated. `features` may be NULL. */
lyap_node lyap_learner_policy(struct lyap_learner *learner,
                              const struct lyap_endpoint_nodes *endpoints, lyap_node states,
                              lyap_node *features);
/* The same in a rollout, after its own command `last`. `started` is 0 at the first step, then 1. */
lyap_node lyap_learner_next_command(struct lyap_learner *learner,
                                    const struct lyap_endpoint_nodes *endpoints, lyap_node states,
                                    lyap_node last, lyap_node started);

struct lyap_decay_nodes {
    lyap_node V, decay, rates;
};
/* V and the decay condition at the error z from the reference, under a command. */
struct lyap_decay_nodes lyap_learner_decay(struct lyap_learner *learner,
                                           const struct lyap_endpoint_nodes *endpoints, lyap_node z,
                                           lyap_node command);

#endif
