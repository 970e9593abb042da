/* Whether V can fall at alpha near the equilibrium, at the grid's contexts and between them. */
#ifndef LYAP_VERIFY_CHECK_DECAY_H
#define LYAP_VERIFY_CHECK_DECAY_H

#include "controller/controller.h"

/* Prints what it found, as comments. Fails where no feedback will do. */
int lyap_check_decay(const struct lyap_controller *controller, FILE *out, struct lyap_error *error);

#endif
