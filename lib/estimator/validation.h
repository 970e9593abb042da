/*
 * Measurement validation: a range check, and a gate on each innovation. A reading outside the gate
 * is dropped, unless the next ones confirm that the machine was really knocked.
 */
#ifndef LYAP_ESTIMATOR_VALIDATION_H
#define LYAP_ESTIMATOR_VALIDATION_H

#include "estimator/memory.h"

/* One reading, beside the filter's prediction of it. */
struct lyap_candidate_reading {
    double y, innovation;
    double sigma;    /* of the innovation, at the declared noise */
    double rounding; /* what a count or a dead-band may add to it */
    double reach;    /* what an inexact model may add to it */
    double last;     /* the last innovation that was used */
};

enum lyap_validity {
    LYAP_VALID,
    LYAP_DROPPED,
    LYAP_KNOCKED /* it confirms the readings that were dropped before it */
};

/* For a sensor's first reading, which has no prediction: the range check alone. */
bool lyap_validate_first(struct lyap_estimator *estimator, size_t output, double y);
/* For a reading whose innovation is beyond LYAP_GATE_SIGMAS. */
enum lyap_validity lyap_validate(struct lyap_estimator *estimator, size_t output,
                                 struct lyap_candidate_reading reading);

#endif
