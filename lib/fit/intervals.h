/* How well the logs tell the parameters and the delay. */
#ifndef LYAP_FIT_INTERVALS_H
#define LYAP_FIT_INTERVALS_H

#include "fit/problem.h"

#define LYAP_FIT_CONFIDENCE 0.995

struct lyap_fit_interval {
    double value;
    double tolerance; /* half of the interval's width; those of all parameters hold together */
    /*
     * 0 if the logs tell it. Else it has this number in common with those that it is mistaken for.
     */
    size_t confounded;
};

/*
 * At the problem's optimum: one for each parameter, and then the delay's. `is_evident` says of each
 * shared unknown that is a noise whether the logs show it at all.
 */
void lyap_fit_intervals(struct lyap_fit_problem *problem, struct lyap_fit_interval *interval,
                        bool *is_evident);

#endif
