#include "train/train.h"

#include "base/memory.h"
#include "design/design.h"
#include "linalg/dense.h"
#include "math/kernels.h"
#include "train/assess.h"
#include "train/reach.h"
#include "train/selection.h"

#include <stdlib.h>

static struct lyap_candidate *open_base(const struct lyap_training *training,
                                        struct lyap_error *error)
{
    struct lyap_config *config = training->config;
    bool keeps = config->train_policy == LYAP_TRAIN_KEEP;
    if (config->decay == LYAP_DECAY_NEVER) {
        lyap_fail_at(error, lyap_config_place(config, "certificate.decay"),
                     "training learns to make V decay, and certificate.decay is never; bring in a "
                     "policy with lyapctl import");
        return NULL;
    }
    /* A run that is never captured would pass for a certified one. */
    config->decay = LYAP_DECAY_ALWAYS;
    if (keeps && config->policy_kind == LYAP_POLICY_EXTERNAL) {
        lyap_fail_at(error, lyap_config_place(config, "train.policy"),
                     "an external policy cannot be rolled out here: import it with lyapctl import, "
                     "or set policy.kind to lqr");
        return NULL;
    }
    struct lyap_weights *weights = keeps && config->model
                                       ? lyap_weights_load(config->model, error)
                                       : lyap_design(config, training->plant, error);
    if (!weights)
        return NULL;
    lyap_model_default_alpha(weights, config);
    struct lyap_candidate *base = lyap_candidate_new(config, training->plant, weights,
                                                     config->policy_kind == LYAP_POLICY_LQR, error);
    lyap_weights_free(weights);
    return base;
}

/* What the plant has decided, where the user has not. */
static struct lyap_error describe_plan(const struct lyap_problem *problem)
{
    const struct lyap_config *config = problem->config;
    struct lyap_error plan;
    lyap_fail(&plan,
              "horizon %.3g s, stride %ld, hold %.3g s, margin %.3g/s, iterations %ld (rollouts in "
              "1 of %zu), episodes %ld",
              config->train_horizon, config->train_stride, config->train_hold, config->train_margin,
              config->train_iterations, problem->cadence, config->train_episodes);
    if (problem->reach.errors)
        lyap_fail(&plan, "%s, reach %.3g (steps %.3g)", plan.text, problem->reach.errors,
                  problem->reach.steps);
    return plan;
}

static void note_provenance(const struct lyap_trainer *trainer,
                            const struct lyap_training_result *result, struct lyap_weights *model)
{
    lyap_weights_set_note(model, "train.program", "lyapctl %s", PACKAGE_VERSION);
    lyap_weights_set_note(model, "train.plant", "%s", trainer->problem->plant->hash.hex);
    lyap_weights_set_note(model, "train.settings", "%s", trainer->checkpoint.settings);
    lyap_weights_set_note(model, "train.plan", "%s", describe_plan(trainer->problem).text);
    lyap_weights_set_note(model, "train.kept", "round %zu, with %g of its operator", result->round,
                          result->share);
    lyap_weights_set_note(model, "train.checks",
                          "%zu episodes: %zu diverged, %.2f %% certified, cost %.6g from %.6g",
                          result->episodes, result->trained.diverged, result->trained.certified,
                          result->trained.cost, result->before.cost);
}

static int run_checks(const struct lyap_trainer *trainer, struct lyap_training_result *result,
                      struct lyap_error *error)
{
    const struct lyap_problem *problem = trainer->problem;
    struct lyap_validation check = {problem, problem->quiet, problem->checks,
                                    trainer->training->threads, LYAP_STREAM_VALIDATION};
    result->episodes = problem->checks;
    result->trained = result->before = lyap_validation_run(&check, problem->base, NULL);
    result->plain_cost = problem->learns_policy ? lyap_assess_plain_lqr(&check) : INFINITY;
    if (result->plain_cost > result->before.cost)
        result->plain_cost = INFINITY; /* it would flatter the policy */
    if (result->round == 0)
        return 0;
    struct lyap_candidate *candidate = lyap_trainer_candidate(trainer, error);
    if (!candidate)
        return -1;
    result->trained = lyap_validation_run(&check, candidate->controller, NULL);
    lyap_candidate_free(candidate);
    return 0;
}

static int save_model(const struct lyap_trainer *trainer, const struct lyap_training_result *result,
                      struct lyap_error *error)
{
    const struct lyap_problem *problem = trainer->problem;
    const char *output = trainer->training->output;
    struct lyap_error flaw;
    struct lyap_weights *model = lyap_weights_copy(
        result->round ? trainer->parameters->model : lyap_model_weights(problem->base->model));
    note_provenance(trainer, result, model);
    bool passed = lyap_check_against_base(problem, &result->trained, &result->before, &flaw) == 0;
    int status =
        lyap_candidate_save(model, output, passed ? NULL : &flaw, trainer->checkpoint.path, error);
    lyap_weights_free(model);
    return status;
}

static int train_problem(const struct lyap_training *training, struct lyap_problem *problem,
                         struct lyap_training_result *result, struct lyap_error *error)
{
    double flops_before = lyap_function_flops();
    lyap_reach_fit(problem, training->threads);
    struct lyap_trainer trainer = lyap_trainer_open(training, problem);
    lyap_trainer_notice(&trainer, "%s", describe_plan(problem).text);
    result->resumed_rounds = trainer.checkpoint.rounds;
    result->reach = problem->reach;
    int status = lyap_trainer_run(&trainer, error);
    if (status == 0) {
        result->retreats = (size_t)*trainer.checkpoint.retreats;
        lyap_select_weights(&trainer, result);
        status =
            run_checks(&trainer, result, error) || save_model(&trainer, result, error) ? -1 : 0;
    }
    result->flops = lyap_function_flops() - flops_before;
    lyap_trainer_close(&trainer);
    return status;
}

int lyap_train(const struct lyap_training *training, struct lyap_training_result *result,
               struct lyap_error *error)
{
    struct lyap_problem problem;
    *result = (struct lyap_training_result){0};
    /* The products are small, and the terms already share out the cores. */
    lyap_dense_serial();
    lyap_flush_subnormals();
    struct lyap_candidate *base = open_base(training, error);
    int status = base ? lyap_problem_open(&problem, base->controller, error) : -1;
    if (status == 0) {
        status = train_problem(training, &problem, result, error);
        lyap_problem_close(&problem);
    }
    lyap_candidate_free(base);
    return status;
}
