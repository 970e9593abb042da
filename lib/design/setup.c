#include "design/setup.h"

#include "design/design.h"

int lyap_setup_open(struct lyap_setup *setup, const char *path, const char *const *overrides,
                    size_t count, struct lyap_error *error)
{
    *setup = (struct lyap_setup){.config = lyap_config_load(path, overrides, count, error)};
    if (setup->config)
        setup->plant = lyap_plant_load(setup->config->plant, error);
    if (setup->plant)
        setup->model = lyap_design_model(setup->config, setup->plant, error);
    if (setup->model)
        setup->controller = lyap_controller_new(setup->config, setup->plant, setup->model, error);
    if (setup->controller && !lyap_controller_read_proof(setup->controller, error))
        return 0;
    lyap_setup_close(setup);
    return -1;
}

void lyap_setup_close(struct lyap_setup *setup)
{
    if (setup->controller)
        lyap_controller_free(setup->controller);
    lyap_model_free(setup->model);
    if (setup->plant)
        lyap_plant_free(setup->plant);
    if (setup->config)
        lyap_config_free(setup->config);
    *setup = (struct lyap_setup){0};
}
