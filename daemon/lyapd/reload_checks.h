/* Whether new files may take over from the running ones, at the present state. */
#ifndef LYAPD_RELOAD_CHECKS_H
#define LYAPD_RELOAD_CHECKS_H

#include "lyapd/latest.h"

int reload_check(const struct latest *latest, const struct loaded_controller *fresh,
                 struct lyap_error *error);

#endif
