/* What lyapctl check finds without running the loop. */
#ifndef LYAP_VERIFY_CHECK_DETAILS_H
#define LYAP_VERIFY_CHECK_DETAILS_H

#include "controller/controller.h"

/* Prints YAML comments. Fails on what lyapd would refuse, or if V cannot fall at alpha. */
int lyap_check_controller(const struct lyap_controller *controller, FILE *out,
                          struct lyap_error *error);
void lyap_print_amount(double amount, const char *unit, FILE *out);

#endif
