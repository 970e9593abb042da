/* The initial P(c): the base controller's, split by its eigenvectors as parameters.h needs it. */
#ifndef LYAP_TRAIN_INITIAL_QUADRATIC_H
#define LYAP_TRAIN_INITIAL_QUADRATIC_H

#include "train/problem.h"

struct lyap_initial_quadratic {
    size_t rank;
    double *dense;    /* B, states x states; NULL for none */
    double *diagonal; /* exp(d) */
    double *basis;    /* U', rank x states, so scaled that L is near the identity */
    double *factor;   /* L: a row of rank x rank for each grid node */
};

struct lyap_initial_quadratic lyap_initial_quadratic_open(const struct lyap_problem *problem,
                                                          struct lyap_pool **pool);

#endif
