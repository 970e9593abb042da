/* A controller file with all that it names, ready to step. */
#ifndef LYAP_CONTROLLER_SETUP_H
#define LYAP_CONTROLLER_SETUP_H

#include "controller/controller.h"

/* What a program was given: -c and each --set. */
struct lyap_origin {
    const char *path;
    const char *const *overrides;
    size_t count;
};

struct lyap_setup {
    struct lyap_config *config;
    struct lyap_plant *plant;
    struct lyap_model *model;
    struct lyap_controller *controller;
};

/* Gives the setup's model, scaled to certificate.bound, and fills in a missing alpha. */
typedef struct lyap_model *lyap_model_source(const struct lyap_origin *origin,
                                             const struct lyap_setup *setup,
                                             struct lyap_error *error);

/* On failure nothing is left to close. */
int lyap_setup_load(struct lyap_setup *setup, const struct lyap_origin *origin,
                    lyap_model_source *source, struct lyap_error *error);
void lyap_setup_close(struct lyap_setup *setup);

#endif
