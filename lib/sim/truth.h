/* How the true plant of a scenario stands to the controller's model of it. */
#ifndef LYAP_SIM_TRUTH_H
#define LYAP_SIM_TRUTH_H

#include "base/memory.h"
#include "base/random.h"
#include "plant/plant.h"

#define LYAP_TOLERANCE_WORDS "ignore|uniform|extreme|stated"

enum lyap_tolerance_draw {
    LYAP_TOLERANCES_IGNORED,
    LYAP_TOLERANCES_UNIFORM,
    LYAP_TOLERANCES_EXTREME,
    LYAP_TOLERANCES_STATED /* uniform, with no default for a gain */
};

/*
 * For each of the model's variables, its place in a true point, or -1 for a parameter that the
 * truth holds fixed. NULL if the truth lacks something else; the error then has no place.
 */
const long *lyap_truth_match(const struct lyap_plant *model, const struct lyap_plant *truth,
                             struct lyap_pool **pool, struct lyap_error *error);

/* How far one machine is from its model, within the tolerances that the model declares. */
struct lyap_deviation {
    double gain[LYAP_MAX_INPUTS];        /* 0 for none */
    double parameter[LYAP_MAX_CONTEXTS]; /* by the model's context */
    double *bias;                        /* by output */
};

struct lyap_deviation lyap_deviation_draw(const struct lyap_plant *model,
                                          enum lyap_tolerance_draw draw, struct lyap_random random,
                                          struct lyap_pool **pool);

#endif
