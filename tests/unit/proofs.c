#include "unit/proofs.h"

#include "controller/query.h"
#include "loop/rig.h"
#include "probe/sampler.h"

#include <stdlib.h>
#include <string.h>

#define SAMPLES 5000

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

/* Through the tick's own kernels, which share no code with the provers. */
static bool fails_at(struct lyap_query *query, const struct lyap_controller *controller,
                     const double *x, double *V)
{
    const struct lyap_plant *plant = controller->plant;
    size_t first = lyap_plant_order(plant);
    double point[LYAP_MAX_STATES + LYAP_MAX_CONTEXTS + LYAP_MAX_INPUTS], least = INFINITY;
    struct lyap_answer answer = {0};
    memcpy(point, x, first * sizeof *x);
    for (unsigned corner = 0; corner < 1U << plant->inputs; corner++) {
        for (size_t k = 0; k < plant->inputs; k++)
            point[first + k] =
                corner >> k & 1 ? plant->variable[first + k].max : plant->variable[first + k].min;
        lyap_query_certificate(query, point, NULL, &answer);
        least = fmin(least, answer.decay);
    }
    *V = answer.V;
    for (size_t i = 0; i < plant->states; i++)
        if (x[i] < plant->variable[i].min || x[i] > plant->variable[i].max)
            return true;
    return !(least <= controller->tolerance);
}

/* Half of the samples lie near the region's edge, and half anywhere down to the ultimate bound. */
long count_failures(const struct lyap_controller *controller, double level)
{
    const char *wanted = getenv("LYAP_SAMPLES");
    long samples = wanted ? strtol(wanted, NULL, 10) : SAMPLES, failures = 0;
    struct lyap_sampler sampler = lyap_sampler_open(controller);
    struct lyap_query *query = lyap_query_new(controller);
    struct lyap_random random = lyap_random_seed(1, 0);
    double edge = sqrt(level * controller->config->alpha / controller->tolerance), V;
    for (long inside = 0; inside < samples;) {
        if (!lyap_sampler_draw(&sampler, &random, inside % 2 ? 0.95 * edge : 1, edge))
            ck_abort_msg("no equilibrium");
        bool fails = fails_at(query, controller, sampler.point, &V);
        inside += V <= level;
        failures += V <= level && fails;
    }
    lyap_query_free(query);
    lyap_sampler_close(&sampler);
    return failures;
}

void expect_true_counterexample(const struct lyap_setup *setup,
                                const struct lyap_counterexample *counterexample)
{
    struct lyap_query *query = lyap_query_new(setup->controller);
    double V;
    ck_assert(fails_at(query, setup->controller, counterexample->x, &V));
    ck_assert_double_eq_tol(V, counterexample->V, 1e-6 * V);
    lyap_query_free(query);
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
