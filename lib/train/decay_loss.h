/* The loss for ticks on which a given command breaks the decay condition at the true state. */
#ifndef LYAP_TRAIN_DECAY_LOSS_H
#define LYAP_TRAIN_DECAY_LOSS_H

#include "train/loss.h"

struct lyap_decay_loss;

/* Its loss is the mean over the batch's rows, and over `ticks` of each. */
struct lyap_decay_loss *lyap_decay_loss_new(const struct lyap_batch *batch, size_t ticks);
void lyap_decay_loss_free(struct lyap_decay_loss *decay_loss);

/* `endpoints` has a row for each of the batch's. */
void lyap_decay_loss_begin(struct lyap_decay_loss *decay_loss, const double *endpoints);
/*
 * Adds a tick of each row, which counts `times`. Arrays are in lanes, and states are measured
 * from their offset. Returns the loss's gradient in the states and then the command, which
 * holds until the next call.
 */
const float *lyap_decay_loss_add(struct lyap_decay_loss *decay_loss, const float *states,
                                  const float *command, size_t times);
/* Writes the gradient in the parameters, and returns the share of ticks that met the condition. */
double lyap_decay_loss_end(struct lyap_decay_loss *decay_loss, double *gradient);

#endif
