/*
 * The ICNN of a V that is to grow its region. Its units are walls that rise away from the
 * equilibrium. Near that V is its quadratic part alone, from which the bound follows. The weights
 * are learned in units of the ranges and of the quadratic part.
 */
#ifndef LYAP_TRAIN_GROWING_ICNN_H
#define LYAP_TRAIN_GROWING_ICNN_H

#include "train/problem.h"

/* Turns the model's freshly drawn ICNN into the first values of what is learned. */
void lyap_growing_icnn_start(struct lyap_weights *model, struct lyap_random *random);
/* One of the ICNN's tensors, from what is learned for it. */
lyap_node lyap_growing_icnn_tensor(const struct lyap_problem *problem, struct lyap_graph *graph,
                                   const struct lyap_weights *model,
                                   const struct lyap_tensor *tensor, lyap_node learned);

#endif
