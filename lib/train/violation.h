/* The loss for ticks on which a given command breaks the decay condition at the true state. */
#ifndef LYAP_TRAIN_VIOLATION_H
#define LYAP_TRAIN_VIOLATION_H

#include "train/function.h"
#include "train/job.h"

/* A row is one tick. The last two get the loss's gradient in the first two. */
struct lyap_violation {
    double *states, *command, *origin;
    double *states_slope, *command_slope;
    struct lyap_function function;
};

struct lyap_violation lyap_violation_open(const struct lyap_lesson *lesson, size_t rows);
void lyap_violation_close(struct lyap_violation *violation);
/* Writes the gradient in the parameters, and returns the share of rows that meet the condition. */
double lyap_violation_run(struct lyap_violation *violation, const double *values, double *gradient);

#endif
