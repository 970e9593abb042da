/* Keeps what has no sensor of its own to what the plant file allows. */
#ifndef LYAP_ESTIMATOR_CONFINEMENT_H
#define LYAP_ESTIMATOR_CONFINEMENT_H

#include "estimator/memory.h"

/* Cuts the frame's correction short, before it is added to the filtered mean. */
void lyap_confine_correction(struct lyap_estimator *estimator);

#endif
