/* The context's rates at a few ages on the way to the end, as rollouts find them. */
#ifndef LYAP_LIFE_SURVEY_H
#define LYAP_LIFE_SURVEY_H

#include "life/wear_history.h"

#define LYAP_SURVEY_AGES 8
#define LYAP_SURVEY_PRESENT 1 /* the age at which it was planned; one in the past comes first */
#define LYAP_PATH_STEPS 200

/* The expected course of the context, from the present to the end. */
struct lyap_context_path {
    size_t count;
    double context[LYAP_PATH_STEPS + 1][LYAP_MAX_CONTEXTS];
};

/* All zeros is none. */
struct lyap_survey {
    size_t ages;
    size_t wear; /* the context by which they are spaced */
    double context[LYAP_SURVEY_AGES][LYAP_MAX_CONTEXTS];
    double rates[LYAP_SURVEY_AGES][LYAP_MAX_DECLARED_CONTEXTS]; /* declared, and with no noise */
    double recorded[LYAP_MAX_DECLARED_CONTEXTS]; /* those that the same work really had */
};

/* Chooses the ages, and leaves the rates. There are none if nothing wears along the path. */
struct lyap_survey lyap_survey_plan(const struct lyap_ageing *ageing,
                                    const struct lyap_wear_history *history,
                                    const struct lyap_context_path *path);
/* Of a value for each age: linear between them, and level beyond. */
double lyap_survey_interpolate(const struct lyap_survey *survey, const double *values,
                               const double *context);

#endif
