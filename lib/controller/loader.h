/* Loading a setup through a shelf: from the disk in lyapd, and from a recording in replay. */
#ifndef LYAP_CONTROLLER_LOADER_H
#define LYAP_CONTROLLER_LOADER_H

#include "base/bundle.h"
#include "controller/setup.h"

/* Where the shelf holds the model of a controller file that names none. */
#define LYAP_DESIGNED_MODEL "(designed)"

/* On failure nothing is left to close. */
int lyap_assemble(struct lyap_setup *setup, const struct lyap_origin *origin,
                  struct lyap_shelf *shelf, struct lyap_error *error);

#endif
