/* The loss for ticks on which a given command breaks the decay condition at the true state. */
#ifndef LYAP_TRAIN_DECAY_LOSS_H
#define LYAP_TRAIN_DECAY_LOSS_H

#include "train/bptt.h"
#include "train/loss.h"

struct lyap_decay_loss {
    const struct lyap_batch *batch;
    struct lyap_bptt *bptt;
    float *tick, *gradient; /* in lanes: the states less their offset, then the command */
    double weight, broken;  /* one tick's share of the mean, and the share so far */
};

/* Its loss is the mean over the batch's rows, and over `ticks` of each. */
struct lyap_decay_loss lyap_decay_loss_open(const struct lyap_batch *batch, size_t ticks,
                                            struct lyap_pool **pool);

/* `endpoints` has a row for each of the batch's. */
void lyap_decay_loss_begin(struct lyap_decay_loss *decay, const double *endpoints);
/* Adds `tick`, which the caller has filled in and which counts `times`. Returns `gradient`. */
const float *lyap_decay_loss_add(struct lyap_decay_loss *decay, size_t times);
/* Writes the gradient in the parameters, and returns the share of ticks that met the condition. */
double lyap_decay_loss_end(struct lyap_decay_loss *decay, double *gradient);

#endif
