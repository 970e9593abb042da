#include "train/candidate.h"

#include "base/memory.h"
#include "base/number.h"

#include <stdlib.h>

/* Contexts are drawn beyond their range and put back, so that a tenth land at each edge. */
#define CONTEXT_REACH 0.625
/* A context beyond its range stops the loop, so episodes start this share of it inside. */
#define CONTEXT_INSET 0.01

struct lyap_candidate *lyap_candidate_new(const struct lyap_config *config,
                                          const struct lyap_plant *plant,
                                          const struct lyap_weights *weights, bool lqr,
                                          struct lyap_error *error)
{
    struct lyap_candidate *candidate = lyap_alloc(1, sizeof *candidate);
    candidate->config = *config;
    candidate->model = lyap_model_new("the trained model", weights, plant, error);
    if (candidate->model && lyap_model_fit_bound(candidate->model, config, error) == 0) {
        bool own = !lqr && lyap_model_has_policy(candidate->model);
        candidate->config.policy_kind = own ? LYAP_POLICY_MODEL : LYAP_POLICY_LQR;
        candidate->controller =
            lyap_controller_new(&candidate->config, plant, candidate->model, error);
    }
    if (candidate->controller)
        return candidate;
    lyap_candidate_free(candidate);
    return NULL;
}

void lyap_candidate_free(struct lyap_candidate *candidate)
{
    if (!candidate)
        return;
    lyap_controller_free(candidate->controller);
    lyap_model_free(candidate->model);
    free(candidate);
}

struct lyap_scenario *lyap_training_scenario(const struct lyap_problem *problem, uint64_t ticks,
                                             bool noisy, struct lyap_error *error)
{
    const char *text = noisy ? "{sensors: {noise: declared}, actuators: {noise: declared}}" : "{}";
    struct lyap_scenario *scenario =
        lyap_scenario_parse("training", text, problem->config, problem->plant, error);
    if (scenario) {
        scenario->ticks = ticks;
        scenario->seed = (uint64_t)problem->config->train_seed;
    }
    return scenario;
}

void lyap_training_origin(const struct lyap_problem *problem, struct lyap_random *random,
                          double *work, double *origin)
{
    double context[LYAP_MAX_CONTEXTS];
    lyap_problem_draw_context(problem, random, NULL, CONTEXT_REACH, context);
    for (size_t k = 0; k < problem->contexts; k++) {
        const struct lyap_axis *axis = &problem->grid->axis[k];
        double inset = CONTEXT_INSET * (axis->max - axis->min);
        context[k] = lyap_clamp(context[k], axis->min + inset, axis->max - inset);
    }
    lyap_problem_draw_origin(problem, random, work, context, origin);
}
