/* Designing a model in a child process, because that needs BLAS and this library has none. */
#ifndef LYAP_CONTROLLER_DESIGNER_H
#define LYAP_CONTROLLER_DESIGNER_H

#include "controller/loader.h"

/* Puts LYAP_DESIGNED_MODEL on the bundle. */
int lyap_design_in_child(const struct lyap_origin *origin, struct lyap_bundle *bundle,
                         struct lyap_error *error);

#endif
