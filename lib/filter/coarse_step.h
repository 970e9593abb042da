/* The estimator's model over several periods at once, on which backups are rolled out. */
#ifndef LYAP_FILTER_COARSE_STEP_H
#define LYAP_FILTER_COARSE_STEP_H

#include "estimator/kalman.h"

struct lyap_coarse_step {
    const struct lyap_kalman *kalman;
    struct lyap_stepper *stepper;
    size_t periods;
    double seconds;
    size_t most_steps; /* in one rollout: fewer where they are dear */
    double *forced;    /* d next / d each rate's disturbance, a row each */
};

void lyap_coarse_step_open(struct lyap_coarse_step *step, const struct lyap_kalman *kalman,
                           size_t periods);
void lyap_coarse_step_close(struct lyap_coarse_step *step);

/* Real-time safe. `mean` is the estimator's, or NULL for no disturbances. */
void lyap_coarse_step_advance(const struct lyap_coarse_step *step, double *plant_work,
                              const double *mean, const double *point, double *next);

#endif
