/*
 * One step of the search for the state that breaks a claim worst. It solves
 *
 *     max over x of min(depth(x), min over the commands u within limits of failure(x, u))
 *
 * to first order about x. The maximum mostly lies on a ridge, where the two are equal or an input
 * has no effect, and plain ascent would zigzag across it. So the step is chosen together with the
 * multipliers: the command, and the share that `failure` has beside `depth`.
 */
#ifndef LYAP_TRAIN_SADDLE_STEP_H
#define LYAP_TRAIN_SADDLE_STEP_H

#include "train/growth.h"

#define LYAP_SADDLE_SIZE (LYAP_GROWN_STATES + 1)

/* The functions that a saddle knows. The slope of `failure` in each input follows these. */
enum lyap_saddle_term {
    LYAP_SADDLE_FAILURE,
    LYAP_SADDLE_DEPTH,
    LYAP_SADDLE_INPUTS,
    LYAP_SADDLE_TERMS = LYAP_SADDLE_INPUTS + LYAP_MAX_INPUTS
};

struct lyap_saddle {
    size_t size, inputs;
    /* A step is this times a gradient, and a length of 1 in it is long. */
    double metric[LYAP_SADDLE_SIZE][LYAP_SADDLE_SIZE];
    double value[LYAP_SADDLE_TERMS];
    double gradient[LYAP_SADDLE_TERMS][LYAP_SADDLE_SIZE];
    double low[LYAP_MAX_INPUTS], high[LYAP_MAX_INPUTS]; /* of a change of the command */
};

struct lyap_saddle_step {
    double share;                   /* on entry, a guess */
    double change[LYAP_MAX_INPUTS]; /* of the command */
    double value;                   /* on the ridge if that is near, else at x */
    double force[LYAP_SADDLE_SIZE]; /* the gradient that the move follows */
    double move[LYAP_SADDLE_SIZE];
};

void lyap_saddle_step(const struct lyap_saddle *saddle, double step_size,
                      struct lyap_saddle_step *step);

#endif
