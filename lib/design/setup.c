#include "design/setup.h"

#include "design/design.h"

static struct lyap_model *design_here(const struct lyap_origin *origin,
                                      const struct lyap_setup *setup, struct lyap_error *error)
{
    (void)origin;
    return lyap_design_model(setup->config, setup->plant, error);
}

int lyap_setup_open(struct lyap_setup *setup, const char *path, const char *const *overrides,
                    size_t count, struct lyap_error *error)
{
    return lyap_setup_load(setup, &(struct lyap_origin){path, overrides, count}, design_here,
                           error);
}
