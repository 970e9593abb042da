#include <lyap/load.h>

#include "controller/loader.h"

struct lyap_controller *lyap_controller_load(const char *path, const char *const *overrides,
                                             size_t count, struct lyap_error *error)
{
    struct lyap_setup setup;
    struct lyap_bundle bundle = {0};
    lyap_setup_load_bundled(&setup, &(struct lyap_origin){path, overrides, count}, &bundle, error);
    lyap_bundle_clear(&bundle);
    return setup.controller;
}

void lyap_controller_unload(struct lyap_controller *controller)
{
    if (controller)
        lyap_setup_close(&(struct lyap_setup){(struct lyap_config *)controller->config,
                                              (struct lyap_plant *)controller->plant,
                                              (struct lyap_model *)controller->model, controller});
}

struct lyap_shape lyap_controller_shape(const struct lyap_controller *controller)
{
    const struct lyap_plant *plant = controller->plant;
    return (struct lyap_shape){plant->states,         plant->contexts,  plant->inputs,
                               plant->outputs,        plant->setpoints, controller->period,
                               controller->slow_ticks};
}
