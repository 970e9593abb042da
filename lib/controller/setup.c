#include "controller/setup.h"

int lyap_setup_load(struct lyap_setup *setup, const struct lyap_origin *origin,
                    lyap_model_source *source, struct lyap_error *error)
{
    *setup = (struct lyap_setup){
        .config = lyap_config_load(origin->path, origin->overrides, origin->count, error)};
    if (setup->config)
        setup->plant = lyap_plant_load(setup->config->plant, error);
    if (setup->plant)
        setup->model = source(origin, setup, error);
    if (setup->model && !lyap_model_has_policy(setup->model) &&
        !lyap_config_given(setup->config, "policy.kind"))
        setup->config->policy_kind = LYAP_POLICY_LQR;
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
