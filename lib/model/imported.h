/*
 * A policy that was trained elsewhere: observation expressions, then a stored graph. That maps the
 * observations to the action. One that keeps numbers from step to step also takes the count of its
 * steps and those numbers, and gives their next values after the action.
 */
#ifndef LYAP_MODEL_IMPORTED_H
#define LYAP_MODEL_IMPORTED_H

#include "model/network.h"

#define LYAP_MAX_OBSERVATIONS 4096
#define LYAP_MAX_KEPT 16384

bool lyap_imported_is_present(const struct lyap_weights *weights);
/* Seconds for which its command is held. */
double lyap_imported_period(const struct lyap_weights *weights);
/* The command of an action of 0, which stands for the last before the first. NULL if absent. */
const double *lyap_imported_origin(const struct lyap_weights *weights);

/*
 * One observation, which may have several columns; LYAP_NO_NODE on error. The network's actions
 * become commands as offset + scale action, and `scaling` is a row of offsets, then one of scales.
 * This and the next are of the first step, where the policy has memory.
 */
lyap_node lyap_imported_observe(struct lyap_graph *graph, const struct lyap_plant *plant,
                                const struct lyap_policy_nodes *query, const double *scaling,
                                const char *text, struct lyap_place place,
                                struct lyap_error *error);
/* The stored policy's command; LYAP_NO_NODE if the weights do not hold a sound one. */
lyap_node lyap_imported_command(struct lyap_graph *graph, const struct lyap_plant *plant,
                                const struct lyap_weights *weights,
                                const struct lyap_policy_nodes *query, struct lyap_error *error);

/* The policy, compiled. It borrows the plant. NULL on error. */
struct lyap_imported;
struct lyap_imported *lyap_imported_new(const struct lyap_plant *plant,
                                        const struct lyap_weights *weights,
                                        struct lyap_error *error);
void lyap_imported_free(struct lyap_imported *policy);

/* The rest is real-time safe, and as the calls of model.h. */
size_t lyap_imported_work_size(const struct lyap_imported *policy);
size_t lyap_imported_memory_size(const struct lyap_imported *policy);
uint64_t lyap_imported_identity(const struct lyap_imported *policy);
struct lyap_policy_query;
void lyap_imported_run(const struct lyap_imported *policy, double *work,
                       const struct lyap_policy_query *query, double *command);

#endif
