#include "unit/proofs.h"

#include "loop/rig.h"
#include "verify/sampling.h"

#include <stdlib.h>

#define SAMPLES 3000

struct lyap_setup open_controller(const char *path)
{
    return rig_open(path, "").setup;
}

struct lyap_setup open_plant(const char *text, const char *settings)
{
    char *all = lyap_format("certificate.alpha=0.5 %s", settings);
    struct lyap_setup setup = rig_open_plant(text, all).setup;
    free(all);
    return setup;
}

struct lyap_theorem theorem_of(const struct lyap_setup *setup)
{
    struct lyap_theorem theorem;
    struct lyap_error error;
    ck_assert_msg(!lyap_theorem_init(&theorem, setup->controller, &error), "%s", error.text);
    return theorem;
}

/* The time allowed only ends a search that hangs. */
struct lyap_finding prove(const struct lyap_theorem *theorem, enum lyap_method method, double level)
{
    struct lyap_search search = {method, level, .seconds = 200};
    struct lyap_finding finding;
    struct lyap_error error;
    ck_assert_msg(!lyap_verify(theorem, &search, &finding, &error), "%s", error.text);
    return finding;
}

double greatest_level(const struct lyap_setup *setup, enum lyap_method method)
{
    struct lyap_theorem theorem = theorem_of(setup);
    struct lyap_finding finding = prove(&theorem, method, 0);
    ck_assert_int_eq(finding.outcome, LYAP_PROVED);
    return finding.level;
}

long count_failures(const struct lyap_controller *controller, double level)
{
    const char *wanted = getenv("LYAP_SAMPLES");
    struct lyap_theorem theorem;
    struct lyap_sampling sampling;
    struct lyap_error error;
    ck_assert_msg(!lyap_theorem_init(&theorem, controller, &error), "%s", error.text);
    lyap_sample_region(controller, &theorem, level, wanted ? strtoull(wanted, NULL, 10) : SAMPLES,
                       &sampling);
    return (long)sampling.violations;
}

void expect_true_counterexample(const struct lyap_setup *setup,
                                const struct lyap_counterexample *counterexample)
{
    struct lyap_theorem theorem = theorem_of(setup);
    ck_assert(isfinite(counterexample->V));
    ck_assert(
        lyap_filter_fails_at(setup->controller, &theorem, counterexample->V, counterexample->x));
}

void replace_model(struct lyap_setup *setup, struct lyap_weights *weights)
{
    struct lyap_error error;
    lyap_controller_free(setup->controller);
    lyap_model_free(setup->model);
    setup->model = lyap_model_new("changed", weights, setup->plant, &error);
    lyap_weights_free(weights);
    ck_assert_msg(setup->model && !lyap_model_fit_bound(setup->model, setup->config, &error), "%s",
                  error.text);
    setup->controller = lyap_controller_new(setup->config, setup->plant, setup->model, &error);
    ck_assert_msg(setup->controller, "%s", error.text);
}
