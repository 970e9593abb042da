/* lyapctl check: what a controller promises, and whether it can keep that near the equilibrium. */
#ifndef LYAP_VERIFY_CHECK_H
#define LYAP_VERIFY_CHECK_H

#include "controller/controller.h"

#include <stdio.h>

/* Prints YAML comments. Fails where no command meets the conditions at a context that it tried. */
int lyap_check_controller(const struct lyap_controller *controller, FILE *out,
                          struct lyap_error *error);

#endif
