/* The context's true mean rates at any age: those of the workload, fitted to the history. */
#ifndef LYAP_LIFE_RATE_MODEL_H
#define LYAP_LIFE_RATE_MODEL_H

#include "life/duty.h"
#include "life/survey.h"

/*
 * rate = pace (scale blend + offset). The blend lies between the same effort and the same motion,
 * and is corrected by the survey.
 */
struct lyap_rate_law {
    struct lyap_gaussian pace;
    struct lyap_gaussian compensation; /* 0 is the same effort, and 1 the same motion */
    double scale, offset;
    double correction[LYAP_SURVEY_AGES]; /* a share of the blend for wear, else a term */
    double level_sigma;                  /* of the context's present value */
};

struct lyap_rate_model {
    const struct lyap_ageing *ageing;
    const struct lyap_survey *survey;
    struct lyap_workload *workload;
    struct lyap_rate_law law[LYAP_MAX_DECLARED_CONTEXTS];
};

/* `context` is the present one, and gives the parameters. */
struct lyap_rate_model lyap_rate_model_fit(const struct lyap_plant *plant,
                                           const struct lyap_ageing *ageing,
                                           const struct lyap_wear_history *history,
                                           const struct lyap_survey *survey,
                                           struct lyap_workload *workload, const double *context);
/* With all that is uncertain so many sigmas towards a shorter life. */
void lyap_rate_model_rates(const struct lyap_rate_model *model, const double *context,
                           double sigmas, double *rates);

#endif
