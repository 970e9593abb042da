#include "controller/loader.h"

#include "controller/designer.h"

static struct lyap_model *from_shelf(const struct lyap_origin *origin,
                                     const struct lyap_setup *setup, struct lyap_error *error)
{
    struct lyap_shelf *shelf = lyap_shelf_in_use();
    const char *path = setup->config->model;
    if (!path && !shelf->is_closed && lyap_design_in_child(origin, shelf, error))
        return NULL;
    struct lyap_model *model =
        lyap_model_load(path ? path : LYAP_DESIGNED_MODEL, setup->plant, error);
    if (!model || !lyap_model_fit_bound(model, setup->config, error))
        return model;
    lyap_model_free(model);
    return NULL;
}

int lyap_assemble(struct lyap_setup *setup, const struct lyap_origin *origin,
                  struct lyap_shelf *shelf, struct lyap_error *error)
{
    lyap_shelf_use(shelf);
    int status = lyap_setup_load(setup, origin, from_shelf, error);
    lyap_shelf_use(NULL);
    return status;
}
