/* A controller file with all that it names, ready to step. Designs the model where it has none. */
#ifndef LYAP_DESIGN_SETUP_H
#define LYAP_DESIGN_SETUP_H

#include "guard/controller.h"

struct lyap_setup {
    struct lyap_config *config;
    struct lyap_plant *plant;
    struct lyap_model *model;
    struct lyap_controller *controller;
};

/* On failure nothing is left to close. */
int lyap_setup_open(struct lyap_setup *setup, const char *path, const char *const *overrides,
                    size_t count, struct lyap_error *error);
void lyap_setup_close(struct lyap_setup *setup);

#endif
