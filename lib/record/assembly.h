/* Loading a setup through a shelf: from the disk in lyapd, and from a recording in replay. */
#ifndef LYAP_RECORD_ASSEMBLY_H
#define LYAP_RECORD_ASSEMBLY_H

#include "base/shelf.h"
#include "guard/setup.h"

/* Where the shelf holds the model of a controller file that names none. */
#define LYAP_DESIGNED_MODEL "(designed)"

/* On failure nothing is left to close. */
int lyap_assemble(struct lyap_setup *setup, const struct lyap_origin *origin,
                  struct lyap_shelf *shelf, struct lyap_error *error);

#endif
