/*
 * Gain-scheduled LQR design. At each node of a grid of contexts, math/riccati.h gives the gain
 * and the quadratic control Lyapunov function. See lyap-model(5).
 */
#ifndef LYAP_DESIGN_DESIGN_H
#define LYAP_DESIGN_DESIGN_H

#include "model/model.h"

/* A whole model with no networks. Refuses a plant that is unstabilisable or undetectable. */
struct lyap_weights *lyap_design(const struct lyap_config *config, const struct lyap_plant *plant,
                                 struct lyap_error *error);
/* The same with no tuning: where the file gives no weights, each is that of its scale. */
struct lyap_weights *lyap_design_untuned(const struct lyap_config *config,
                                         const struct lyap_plant *plant, struct lyap_error *error);
/* config->model, or else a design; scaled to certificate.bound. Fills in a missing alpha. */
struct lyap_model *lyap_design_model(struct lyap_config *config, const struct lyap_plant *plant,
                                     struct lyap_error *error);

/* `weights` and their defaults, on squares in the plant's own units, at their variables' places in
 * a point. */
int lyap_design_weights(const struct lyap_config *config, const struct lyap_plant *plant,
                        double *weight, struct lyap_error *error);

/* Likewise, those that a design ends with, after its tuning. False, unwritten, if there is none. */
bool lyap_design_solved_weights(const struct lyap_config *config, const struct lyap_plant *plant,
                                double *weight);

/* Stores a positive definite P for each grid node, one after another, as P0 + U S U'. */
void lyap_design_compress(struct lyap_weights *weights, size_t states, size_t nodes,
                          const double *p);

#endif
