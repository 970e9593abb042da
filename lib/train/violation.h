/* The loss for ticks on which a given command breaks the decay condition at the true state. */
#ifndef LYAP_TRAIN_VIOLATION_H
#define LYAP_TRAIN_VIOLATION_H

#include "train/job.h"

struct lyap_violation;

/* Its loss is the mean over the lesson's rows, and over `ticks` of each. */
struct lyap_violation *lyap_violation_new(const struct lyap_lesson *lesson, size_t ticks);
void lyap_violation_free(struct lyap_violation *violation);

/* `origins` has a row for each of the lesson's. */
void lyap_violation_begin(struct lyap_violation *violation, const double *origins);
/*
 * Judges a tick of each row, which counts `times`. Arrays are in lanes, and states are measured
 * from their datum. Returns the loss's gradient in the states and then the command, which
 * holds until the next call.
 */
const float *lyap_violation_judge(struct lyap_violation *violation, const float *states,
                                  const float *command, size_t times);
/* Writes the gradient in the parameters, and returns the share of ticks that met the condition. */
double lyap_violation_end(struct lyap_violation *violation, double *gradient);

#endif
