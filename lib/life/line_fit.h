/* A straight line through a short series, by least squares with a prior on its slope. */
#ifndef LYAP_LIFE_LINE_FIT_H
#define LYAP_LIFE_LINE_FIT_H

#include <stddef.h>

struct lyap_gaussian {
    double mean, sigma;
};

struct lyap_line_fit {
    struct lyap_gaussian slope;
    double scatter;     /* the sigma of a point about the line */
    double level_sigma; /* that of the points' mean */
};

/*
 * Neighbours' errors may be correlated. `drift` is the sigma of an error that grows from the first
 * point to the last, which no residual shows. Too few points give the prior.
 */
struct lyap_line_fit lyap_line_fit(size_t count, const double *x, const double *y, double drift,
                                   struct lyap_gaussian prior);

#endif
