/* Where a trained P(c) starts: the base controller's, split as parameters.h needs it. */
#ifndef LYAP_TRAIN_SHAPE_H
#define LYAP_TRAIN_SHAPE_H

#include "train/problem.h"

struct lyap_quadratic_shape {
    size_t rank;
    double *dense;    /* B, states x states; NULL for none */
    double *diagonal; /* exp(d) */
    double *basis;    /* U', rank x states, so scaled that L is near the identity */
    double *factor;   /* L: a row of rank x rank for each grid node */
};

struct lyap_quadratic_shape lyap_quadratic_shape_open(const struct lyap_problem *problem,
                                                      struct lyap_pool **pool);

#endif
