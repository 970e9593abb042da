#include "design/setup.h"

#include "design/design.h"
#include "linalg/dense.h"
#include "model/proof.h"

#include <fenv.h>
#include <lyap/design.h>

static struct lyap_model *design_here(const struct lyap_origin *origin,
                                      const struct lyap_setup *setup, struct lyap_error *error)
{
    (void)origin;
    return lyap_design_model(setup->config, setup->plant, error);
}

struct lyap_model *lyap_setup_proof_1_model(const struct lyap_origin *origin,
                                            const struct lyap_setup *setup,
                                            struct lyap_error *error)
{
    struct lyap_config *config = setup->config;
    (void)origin;
    if (isnan(config->alpha))
        config->alpha = LYAP_PROOF_1_ALPHA;
    struct lyap_weights *designed =
        config->model ? NULL : lyap_design_untuned(config, setup->plant, error);
    struct lyap_model *model =
        config->model ? lyap_model_load(config->model, setup->plant, error)
        : designed    ? lyap_model_new(setup->plant->path, designed, setup->plant, error)
                      : NULL;
    lyap_weights_free(designed);
    if (!model || lyap_model_fit_bound(model, config, error)) {
        lyap_model_free(model);
        return NULL;
    }
    lyap_model_set_scale(model, lyap_proof_1_scale(config, setup->plant, model));
    return model;
}

int lyap_setup_open(struct lyap_setup *setup, const char *path, const char *const *overrides,
                    size_t count, struct lyap_error *error)
{
    return lyap_setup_load(setup, &(struct lyap_origin){path, overrides, count}, design_here,
                           error);
}

struct lyap_controller *lyap_controller_design(const char *path, const char *const *overrides,
                                               size_t count, struct lyap_error *error)
{
    /* The design must come out as lyapctl's does, and leave the caller's settings as they were. */
    int threads = lyap_dense_threads();
    femode_t mode;
    fegetmode(&mode);
    fesetmode(FE_DFL_MODE);
    struct lyap_setup setup;
    lyap_setup_open(&setup, path, overrides, count, error);
    fesetmode(&mode);
    lyap_dense_use_threads(threads);
    return setup.controller;
}
