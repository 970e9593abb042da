/* Tries a proved region on the tick's own filter, which shares no code with the provers. */
#ifndef LYAP_VERIFY_SAMPLING_H
#define LYAP_VERIFY_SAMPLING_H

#include "verify/falsifier.h"

struct lyap_sampling {
    uint64_t violations;
    struct lyap_counterexample lowest;
};

/*
 * Gives the filter a hostile proposal at each of `count` random states of the region, at random
 * operating points, gains and loads. A violation is a command that breaks the theorem's conditions.
 * The brake and the test of recoverability are left out, as they are of the theorem.
 */
void lyap_sample_region(const struct lyap_controller *controller,
                        const struct lyap_theorem *theorem, double level, uint64_t count,
                        struct lyap_sampling *result);
/* The same at one state, then its operating point, with gains and loads at their worst corners. */
bool lyap_filter_fails_at(const struct lyap_controller *controller,
                          const struct lyap_theorem *theorem, double level, const double *x);

#endif
