/* One round of training: gradient descent on the sum of the terms, at a cosine-annealed rate. */
#ifndef LYAP_TRAIN_ROUND_H
#define LYAP_TRAIN_ROUND_H

#include "train/loss.h"

struct lyap_round;

/*
 * Borrows all. Rounds count from 0; later ones look further ahead, and the last in finer steps.
 * Each retreat so far lowers the rate, and from the second on the steps are the finer ones.
 */
struct lyap_round *lyap_round_new(struct lyap_parameters *parameters,
                                  struct lyap_inverse_quadratic *inverse,
                                  const struct lyap_experience *experience, size_t number,
                                  size_t retreats, size_t threads);
void lyap_round_free(struct lyap_round *round);

/* `memory` is the optimiser's. False where no usable step could be made. */
bool lyap_round_iterate(struct lyap_round *round, size_t iteration, double *memory,
                        struct lyap_loss_stats *stats);

/* Frames in a step of that round. */
size_t lyap_round_stride(const struct lyap_problem *problem, size_t number, size_t retreats);
/* Steps in a rollout of that round, to which its time is roughly proportional. */
size_t lyap_round_steps(const struct lyap_problem *problem, size_t number, size_t retreats);
/* The first iteration of that round. */
size_t lyap_round_start(const struct lyap_problem *problem, size_t number);

#endif
