/* Minimising a smooth function by limited-memory BFGS, with a backtracking line search. */
#ifndef LYAP_TRAIN_KEEP_LBFGS_H
#define LYAP_TRAIN_KEEP_LBFGS_H

#include <stddef.h>

struct lyap_minimand {
    size_t size;
    /* Returns the value and writes the gradient. A value that is not finite refuses the point. */
    double (*evaluate)(void *user, const double *x, double *gradient);
    void *user;
};

/*
 * Moves x, whose entries are of order 1, and returns the value there. That is also where the
 * function was last evaluated.
 */
double lyap_lbfgs(const struct lyap_minimand *minimand, size_t most_evaluations, double *x);

#endif
