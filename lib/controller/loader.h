/* Loading a setup through a bundle: from the disk in lyapd, and from a recording in replay. */
#ifndef LYAP_CONTROLLER_LOADER_H
#define LYAP_CONTROLLER_LOADER_H

#include "base/bundle.h"
#include "controller/setup.h"

/* Where the bundle holds the model of a controller file that names none. */
#define LYAP_DESIGNED_MODEL "(designed)"

/* On failure nothing is left to close. */
int lyap_setup_load_bundled(struct lyap_setup *setup, const struct lyap_origin *origin,
                            struct lyap_bundle *bundle, struct lyap_error *error);

#endif
