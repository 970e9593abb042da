/* Whether a controller keeps its promise in simulation, and if not, what to change. */
#ifndef LYAP_VERIFY_CHECK_VERDICT_H
#define LYAP_VERIFY_CHECK_VERDICT_H

#include "controller/controller.h"

/* Prints a few YAML comments. */
int lyap_check_verdict(const struct lyap_controller *controller, bool *approved, FILE *out,
                       struct lyap_error *error);

#endif
