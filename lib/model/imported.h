/* A policy that was trained elsewhere: observation expressions, then a stored row-wise graph. */
#ifndef LYAP_MODEL_IMPORTED_H
#define LYAP_MODEL_IMPORTED_H

#include "model/network.h"

#define LYAP_MAX_IMPORTED_STEPS 4000
#define LYAP_MAX_OBSERVATIONS 4096

bool lyap_imported_is_present(const struct lyap_weights *weights);
/* Seconds for which its command is held. */
double lyap_imported_period(const struct lyap_weights *weights);
/* The command of an action of 0, which stands for the last before the first. NULL if absent. */
const double *lyap_imported_origin(const struct lyap_weights *weights);

/*
 * One observation, which may have several columns; LYAP_NO_NODE on error. The network's actions
 * become commands as offset + scale action, and `scaling` is a row of offsets, then one of scales.
 */
lyap_node lyap_imported_observe(struct lyap_graph *graph, const struct lyap_plant *plant,
                                const struct lyap_policy_nodes *query, const double *scaling,
                                const char *text, struct lyap_place place,
                                struct lyap_error *error);
/* Stores the row `action` as a function of the graph's only input. */
int lyap_imported_store(struct lyap_weights *weights, const struct lyap_graph *graph,
                        lyap_node action, struct lyap_error *error);
/* The stored policy's command; LYAP_NO_NODE if the weights do not hold a sound one. */
lyap_node lyap_imported_command(struct lyap_graph *graph, const struct lyap_plant *plant,
                                const struct lyap_weights *weights,
                                const struct lyap_policy_nodes *query, struct lyap_error *error);
/* For lyap_imported_run(). NULL on error. */
struct lyap_program *lyap_imported_program(const struct lyap_plant *plant,
                                           const struct lyap_weights *weights,
                                           struct lyap_error *error);
struct lyap_policy_query;
/* Real-time safe. `origin` is lyap_imported_origin(). */
void lyap_imported_run(const struct lyap_program *program, const struct lyap_plant *plant,
                       const double *origin, double *work, const struct lyap_policy_query *query,
                       double *command);

#endif
