/*
 * The likelihood of the logs, by the prediction errors of an extended Kalman filter. The filter
 * follows the measurements, so it stays near an unstable machine, and feedback does not bias it.
 * Its slopes are carried along with it, so memory does not grow with the logs.
 */
#ifndef LYAP_FIT_PREDICTOR_H
#define LYAP_FIT_PREDICTOR_H

#include "fit/problem.h"

/* Of the negative log-likelihood: its gradient, and Fisher's information for its Hessian. */
struct lyap_fit_slopes {
    double *gradient, *information;
};

/* What the filter did at one row. */
struct lyap_prediction {
    size_t experiment;
    const double *row;
    const double *error;      /* by output: the reading less its prediction; NaN for no sample */
    const double *correction; /* of each state, by the readings */
    const double *response; /* by input: what one unit of it did to its state since the last row */
};

struct lyap_fit_pass {
    const double *value; /* of the unknowns */
    /* Added to, each for an equal share of the rows. With none, no slope is computed. */
    size_t blocks;
    struct lyap_fit_slopes *slopes;
    void (*visit)(void *user, const struct lyap_prediction *prediction); /* or NULL */
    void *user;
};

/*
 * The negative log-likelihood; infinite if the filter overflows. The filter's gain is that of the
 * problem's own parameters, so that the slopes need no second derivatives of the plant.
 */
double lyap_fit_predict(struct lyap_fit_problem *problem, const struct lyap_fit_pass *pass);

#endif
