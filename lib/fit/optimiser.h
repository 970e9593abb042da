/* The most probable unknowns, by Fisher scoring with the damping of Levenberg and Marquardt. */
#ifndef LYAP_FIT_OPTIMISER_H
#define LYAP_FIT_OPTIMISER_H

#include "fit/predictor.h"

enum lyap_fit_outcome {
    LYAP_FIT_CONVERGED,
    LYAP_FIT_UNFINISHED, /* still improving at the last iteration */
    LYAP_FIT_OVERFLOWED  /* at the starting values */
};

/* Told of each iteration; `gain` is the log-likelihood that it won. */
struct lyap_fit_progress {
    void (*show)(void *user, const char *stage, size_t iteration, double gain); /* or NULL */
    void *user;
};

enum lyap_fit_outcome lyap_fit_optimise(struct lyap_fit_problem *problem, const char *stage,
                                        const struct lyap_fit_progress *progress);
/* The cost that one full step is expected to reach, and that step unless it is NULL. */
double lyap_fit_look_ahead(struct lyap_fit_problem *problem, double *step);

/* Zeros, for this problem's unknowns. */
struct lyap_fit_slopes lyap_fit_slopes_new(const struct lyap_fit_problem *problem,
                                           struct lyap_pool **pool);
/* The sigma of an unknown before the logs. It widens to wherever they have moved the unknown. */
double lyap_fit_prior_spread(const struct lyap_fit_problem *problem, size_t unknown);
/* Adds what was believed before the logs, and cuts the fixed unknowns out. */
void lyap_fit_add_prior(const struct lyap_fit_problem *problem, struct lyap_fit_slopes *slopes);

#endif
