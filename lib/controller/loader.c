#include "controller/loader.h"

#include "controller/designer.h"

static struct lyap_model *from_bundle(const struct lyap_origin *origin,
                                      const struct lyap_setup *setup, struct lyap_error *error)
{
    struct lyap_bundle *bundle = lyap_bundle_in_use();
    const char *path = setup->config->model;
    if (!path && !bundle->is_closed && lyap_design_in_child(origin, bundle, error))
        return NULL;
    struct lyap_model *model =
        lyap_model_load(path ? path : LYAP_DESIGNED_MODEL, setup->plant, error);
    if (model)
        lyap_model_default_alpha(lyap_model_weights(model), setup->config);
    if (!model || !lyap_model_fit_bound(model, setup->config, error))
        return model;
    lyap_model_free(model);
    return NULL;
}

int lyap_setup_load_bundled(struct lyap_setup *setup, const struct lyap_origin *origin,
                            struct lyap_bundle *bundle, struct lyap_error *error)
{
    lyap_bundle_use(bundle);
    int status = lyap_setup_load(setup, origin, from_bundle, error);
    lyap_bundle_use(NULL);
    return status;
}
