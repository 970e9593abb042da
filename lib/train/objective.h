/* An episode's cost, from the user's weights and limits, as graphs. See lyapctl-train(1). */
#ifndef LYAP_TRAIN_OBJECTIVE_H
#define LYAP_TRAIN_OBJECTIVE_H

#include "base/memory.h"
#include "plant/plant.h"

struct lyap_objective;

/* Borrows both. train.hold must be set. */
struct lyap_objective *lyap_objective_new(struct lyap_pool **pool, const struct lyap_config *config,
                                          const struct lyap_plant *plant, struct lyap_error *error);

/* A point, if the design's own weights are the whole cost; else NULL. */
const double *lyap_objective_tuned_weights(const struct lyap_objective *objective);

/* Columns of the running tally, which starts as zeros. */
size_t lyap_objective_tallies(const struct lyap_objective *objective);

/* A row for each episode. Its `endpoints` is two points: where it started, and its equilibrium. */
struct lyap_episode_nodes {
    struct lyap_graph *graph;
    lyap_node endpoints, tally, states;
};

/* The tally after `seconds` more at these states under a saturated command. */
lyap_node lyap_objective_tally(const struct lyap_objective *objective,
                               const struct lyap_episode_nodes *episode, lyap_node command,
                               double seconds);
/* A column: the cost of episodes that ended in these states after `seconds`. */
lyap_node lyap_objective_cost(const struct lyap_objective *objective,
                              const struct lyap_episode_nodes *episode, double seconds);

#endif
