/* Loading a controller file offline, where a missing model is designed in this process. */
#ifndef LYAP_DESIGN_SETUP_H
#define LYAP_DESIGN_SETUP_H

#include "controller/setup.h"

/* On failure nothing is left to close. */
int lyap_setup_open(struct lyap_setup *setup, const char *path, const char *const *overrides,
                    size_t count, struct lyap_error *error);
/* As a lyap_model_source: the model under the defaults that a proof of version 1 assumed. */
struct lyap_model *lyap_setup_proof_1_model(const struct lyap_origin *origin,
                                            const struct lyap_setup *setup,
                                            struct lyap_error *error);

#endif
