/* What a fitted model leaves unexplained, in the terms of a plant file. */
#ifndef LYAP_FIT_ALLOWANCES_H
#define LYAP_FIT_ALLOWANCES_H

#include "fit/problem.h"

/* NaN where the logs say nothing, and the file's own stands. */
struct lyap_allowances {
    double sensor_noise[LYAP_MAX_OUTPUTS];
    double input_noise[LYAP_MAX_INPUTS], load[LYAP_MAX_INPUTS];
    double rate[LYAP_FIT_MAX_STATES]; /* a state's disturbance */
};

/* `is_evident` is from lyap_fit_intervals(). */
void lyap_allowances_find(struct lyap_allowances *allowances, struct lyap_fit_problem *problem,
                          const bool *is_evident);
/* Of the disturbances alone. */
void lyap_allowances_double(struct lyap_allowances *allowances, const struct lyap_plant *plant);

#endif
