/*
 * The region that training grows: a level set of V, cut by the states' ranges and limits. Each lane
 * holds one context. V is taken without the factor that scales it to its bound.
 */
#ifndef LYAP_TRAIN_GROWTH_H
#define LYAP_TRAIN_GROWTH_H

#include "train/bptt.h"
#include "train/loss.h"

/* With more states than this, no branch and bound could prove what was grown. */
#define LYAP_GROWN_STATES 12

struct lyap_growth {
    const struct lyap_batch *batch;
    const double *endpoints; /* a row for each lane */
    /* The cut, and the finite part of it whose volume counts, as errors from the equilibrium. */
    double low[LYAP_LANES][LYAP_GROWN_STATES], high[LYAP_LANES][LYAP_GROWN_STATES];
    double reach[LYAP_GROWN_STATES];
    double moments[LYAP_GROWN_STATES * LYAP_GROWN_STATES]; /* the mean of z z' over the region */
    double log_level;
    double floor;  /* a V too small to matter */
    double margin; /* per second: the decay that is asked for beyond alpha */

    /* These harden as training goes on. A state's depth is log(level / V). */
    double softness;  /* the depth over which the penalty grows e-fold */
    double stiffness; /* seconds: the depth that a rate of failure counts as */
    double urgency;   /* the further depth that it counts as, for each margin that it uses up */
    double strength;  /* the inputs are taken to be so many times as strong as they are */
};

/* Settles train.growth, and the ICNN that goes with it, where the user has not. */
void lyap_growth_fill(struct lyap_problem *problem);
/* The greatest error of a state that counts towards the volume. */
double lyap_growth_reach(const struct lyap_problem *problem, size_t state);

#endif
