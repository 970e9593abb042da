/* Controllers to compare with, declared in a file. See lyap-scenario(5). */
#ifndef LYAP_SIM_BASELINE_H
#define LYAP_SIM_BASELINE_H

#include "design/setup.h"
#include "sim/machine.h"

/* A law of its own, an LQR, or the certified controller under other settings. */
struct lyap_baseline {
    const char *name;
    struct lyap_formula *command, *integrands;
    const double *weights; /* an LQR's, as a point */
    const double *gain;    /* where its context is fixed */
    const double *context;
    bool scheduled; /* an LQR that acts on the estimator's state, rather than on the readings */
    struct lyap_setup variant; /* all NULL unless it is one */
};

struct lyap_baselines {
    size_t count;
    struct lyap_baseline *entry;
    struct lyap_yaml_file *file;
};

/* Variants start from the controller file, with `overrides` and then their own. */
struct lyap_baselines *lyap_baselines_load(const char *path, const struct lyap_setup *setup,
                                           const char *const *overrides, size_t count,
                                           struct lyap_error *error);
void lyap_baselines_free(struct lyap_baselines *baselines);

#endif
