/* Loading a controller file offline, where a missing model is designed in this process. */
#ifndef LYAP_DESIGN_SETUP_H
#define LYAP_DESIGN_SETUP_H

#include "controller/setup.h"

/* On failure nothing is left to close. */
int lyap_setup_open(struct lyap_setup *setup, const char *path, const char *const *overrides,
                    size_t count, struct lyap_error *error);

#endif
