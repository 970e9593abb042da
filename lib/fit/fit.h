/* Fitting a plant's parameters to logs. See lyapctl-fit(1). */
#ifndef LYAP_FIT_FIT_H
#define LYAP_FIT_FIT_H

#include "fit/allowances.h"
#include "fit/intervals.h"
#include "fit/optimiser.h"

struct lyap_fit_request {
    const struct lyap_plant *plant;
    size_t count;
    const struct lyap_dataset *dataset;
    double delay; /* sensors.delay */

    bool keeps_delay;
    bool for_simulation; /* least error in a free run, in place of the most probable values */
    struct lyap_fit_progress progress;
};

struct lyap_fit {
    struct lyap_fit_interval parameter[LYAP_MAX_CONTEXTS], delay;
    struct lyap_allowances allowances;
    size_t refinement; /* the steps in a log's period that the values needed */
    bool is_unfinished;
};

int lyap_fit(const struct lyap_fit_request *request, struct lyap_fit *fit,
             struct lyap_error *error);
/*
 * Turns a problem whose predictor has been fitted into a free run, with the parameters fixed. Finds
 * the best start of each state that has no sensor, unless its `spread` is 0.
 */
enum lyap_fit_outcome lyap_fit_run_free(struct lyap_fit_problem *problem,
                                        const struct lyap_fit_progress *progress);
/* The plant as its file has it, as though that had been fitted. */
void lyap_fit_as_declared(const struct lyap_plant *plant, double delay, struct lyap_fit *fit);

#endif
