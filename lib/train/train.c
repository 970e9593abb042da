#include "train/train.h"

#include "base/clock.h"
#include "base/memory.h"
#include "design/design.h"
#include "linalg/dense.h"
#include "math/kernels.h"
#include "train/candidate.h"
#include "train/checkpoint.h"
#include "train/function.h"
#include "train/optimiser.h"
#include "train/round.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CHECK_EPISODES 48
/* A learned policy may cost this much more than the LQR that it started from, and no more. */
#define COST_ALLOWANCE 1.02
#define MOST_FAILURES 25 /* iterations in a row with no usable step */
#define STATS_MEMORY 0.98

struct trainer {
    const struct lyap_training *training;
    struct lyap_problem problem;
    struct lyap_parameters *parameters;
    struct lyap_inverse_quadratic *inverse;
    struct lyap_experience experience;
    struct lyap_checkpoint checkpoint;
    struct lyap_progress progress;
    int64_t started;
    double work_done, work_left; /* in steps of rollouts */
};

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

static struct lyap_candidate *present_candidate(const struct trainer *trainer,
                                                struct lyap_error *error)
{
    const struct lyap_problem *problem = &trainer->problem;
    bool lqr = !problem->learns_policy && problem->config->policy_kind == LYAP_POLICY_LQR;
    return lyap_candidate_new(problem->config, problem->plant, trainer->parameters->model, lqr,
                              error);
}

/* The first round's episodes are the base controller's, whose certificate is known to work. */
static int aggregate(struct trainer *trainer, size_t round, struct lyap_error *error)
{
    struct lyap_candidate *candidate = round ? present_candidate(trainer, error) : NULL;
    if (round && !candidate)
        return -1;
    int status = lyap_experience_collect(&trainer->experience,
                                         round ? candidate->controller : trainer->problem.base,
                                         trainer->training->threads, error);
    lyap_candidate_free(candidate);
    return status;
}

static void note_stats(struct trainer *trainer, const struct lyap_loss_stats *stats, size_t seen)
{
    struct lyap_loss_stats *mean = &trainer->progress.stats;
    double share = fmax(1 / (double)seen, 1 - STATS_MEMORY);
    mean->cost += share * (stats->cost - mean->cost);
    mean->decaying += share * (stats->decaying - mean->decaying);
    mean->worst += share * (stats->worst - mean->worst);
    mean->probes += share * (stats->probes - mean->probes);
}

static int report(struct trainer *trainer, struct lyap_error *error)
{
    const struct lyap_training *training = trainer->training;
    struct lyap_progress *progress = &trainer->progress;
    progress->seconds = (double)(lyap_clock_now() - trainer->started) / LYAP_NS_PER_SECOND;
    progress->seconds_left = progress->seconds * trainer->work_left / fmax(trainer->work_done, 1);
    if (!training->report || training->report(training->user, progress))
        return 0;
    return lyap_fail(error, "stopped after %zu whole rounds; the same command goes on from there",
                     trainer->checkpoint.rounds);
}

static int refit(struct trainer *trainer, size_t number, struct lyap_error *error)
{
    const struct lyap_problem *problem = &trainer->problem;
    struct lyap_round *round =
        lyap_round_new(trainer->parameters, trainer->inverse, &trainer->experience, number,
                       trainer->training->threads);
    size_t end = lyap_round_start(problem, number + 1), seen = 0, failures = 0;
    int status = 0;
    trainer->progress.round_ended = false;
    for (size_t k = lyap_round_start(problem, number); k < end && status == 0; k++) {
        struct lyap_loss_stats stats;
        bool stepped = lyap_round_iterate(round, k, trainer->checkpoint.memory, &stats);
        failures = stepped ? 0 : failures + 1;
        if (stepped)
            note_stats(trainer, &stats, ++seen);
        trainer->work_done += (double)lyap_round_steps(problem, number);
        trainer->work_left -= (double)lyap_round_steps(problem, number);
        trainer->progress.iteration = k + 1;
        status = failures < MOST_FAILURES
                     ? report(trainer, error)
                     : lyap_fail(error, "the rollouts overflow: try smaller train.start.max, "
                                        "train.stride, train.horizon or train.rate");
    }
    lyap_round_free(round);
    return status;
}

static int run_round(struct trainer *trainer, size_t number, struct lyap_error *error)
{
    struct lyap_checkpoint *checkpoint = &trainer->checkpoint;
    struct lyap_parameters *parameters = trainer->parameters;
    trainer->progress.round = number;
    if (aggregate(trainer, number, error))
        return -1;
    if (number < checkpoint->rounds) {
        memcpy(parameters->values, lyap_checkpoint_values(checkpoint, number),
               parameters->count * sizeof(double));
        lyap_inverse_update(trainer->inverse);
        return 0;
    }
    if (refit(trainer, number, error) || lyap_checkpoint_add(checkpoint, parameters->values, error))
        return -1;
    trainer->progress.round = number + 1;
    trainer->progress.round_ended = true;
    return report(trainer, error);
}

static int run_rounds(struct trainer *trainer, struct lyap_error *error)
{
    const struct lyap_problem *problem = &trainer->problem;
    size_t rounds = (size_t)problem->config->train_rounds;
    for (size_t k = trainer->checkpoint.rounds; k < rounds; k++)
        trainer->work_left +=
            (double)(lyap_round_steps(problem, k) *
                     (lyap_round_start(problem, k + 1) - lyap_round_start(problem, k)));
    if (!lyap_inverse_update(trainer->inverse))
        return lyap_fail(error, "the certificate to start from is too near to singular");
    for (size_t k = 0; k < rounds; k++)
        if (run_round(trainer, k, error))
            return -1;
    return 0;
}

static int validate(const struct trainer *trainer, struct lyap_training_result *result,
                    struct lyap_error *error)
{
    const struct lyap_problem *problem = &trainer->problem;
    struct lyap_candidate *candidate = present_candidate(trainer, error);
    if (!candidate)
        return -1;
    struct lyap_validation validation = {problem, problem->quiet, CHECK_EPISODES,
                                         trainer->training->threads, true};
    result->episodes = CHECK_EPISODES;
    result->trained = lyap_validation_run(&validation, candidate->controller);
    result->before = lyap_validation_run(&validation, problem->base);
    lyap_candidate_free(candidate);
    return 0;
}

static int check_result(const struct lyap_problem *problem,
                        const struct lyap_training_result *result, struct lyap_error *flaw)
{
    const struct lyap_validation_result *trained = &result->trained;
    if (trained->diverged)
        return lyap_fail(flaw, "%zu of %zu episodes diverged", trained->diverged, result->episodes);
    if (!(trained->certified >= problem->config->train_least_certified))
        return lyap_fail(flaw,
                         "%.1f %% of ticks were certified (%.1f %% before), below "
                         "train.least_certified",
                         trained->certified, result->before.certified);
    if (problem->learns_policy && !result->before.diverged &&
        !(trained->cost <= COST_ALLOWANCE * result->before.cost))
        return lyap_fail(flaw, "its cost, %.4g, is above the scheduled LQR's, %.4g", trained->cost,
                         result->before.cost);
    return 0;
}

static void note_provenance(const struct trainer *trainer,
                            const struct lyap_training_result *result)
{
    struct lyap_weights *model = trainer->parameters->model;
    lyap_weights_set_note(model, "train.program", "lyapctl %s", PACKAGE_VERSION);
    lyap_weights_set_note(model, "train.plant", "%s", trainer->problem.plant->hash.hex);
    lyap_weights_set_note(model, "train.settings", "%s", trainer->checkpoint.settings);
    lyap_weights_set_note(model, "train.checks",
                          "%zu episodes: %zu diverged, %.2f %% certified, cost %.6g from %.6g",
                          result->episodes, result->trained.diverged, result->trained.certified,
                          result->trained.cost, result->before.cost);
}

static int save_model(struct trainer *trainer, struct lyap_training_result *result,
                      struct lyap_error *error)
{
    const char *output = trainer->training->output;
    struct lyap_error flaw;
    if (validate(trainer, result, error))
        return -1;
    note_provenance(trainer, result);
    bool passed = check_result(&trainer->problem, result, &flaw) == 0;
    char *path = lyap_format("%s%s", output, passed ? "" : ".rejected");
    int status = lyap_weights_save(trainer->parameters->model, path, error);
    if (status == 0)
        unlink(trainer->checkpoint.path);
    if (status == 0 && !passed)
        status =
            lyap_fail(error, "the model failed its checks: %s. It is in %s, and %s is unchanged",
                      flaw.text, path, output);
    free(path);
    return status;
}

static int train_problem(struct trainer *trainer, struct lyap_training_result *result,
                         struct lyap_error *error)
{
    double flops_before = lyap_function_flops();
    trainer->parameters = lyap_parameters_new(&trainer->problem);
    trainer->inverse = lyap_inverse_new(&trainer->problem.pool, trainer->parameters);
    trainer->experience = lyap_experience_open(&trainer->problem);
    trainer->checkpoint = lyap_checkpoint_open(trainer->training->output, trainer->parameters,
                                               lyap_optimiser_size(trainer->parameters));
    result->resumed_rounds = trainer->checkpoint.rounds;
    int status = run_rounds(trainer, error) || save_model(trainer, result, error) ? -1 : 0;
    result->flops = lyap_function_flops() - flops_before;
    lyap_checkpoint_close(&trainer->checkpoint);
    lyap_experience_close(&trainer->experience);
    lyap_parameters_free(trainer->parameters);
    return status;
}

int lyap_train(const struct lyap_training *training, struct lyap_training_result *result,
               struct lyap_error *error)
{
    struct trainer trainer = {.training = training, .started = lyap_clock_now()};
    *result = (struct lyap_training_result){0};
    /* The products are small, and the terms already share out the cores. */
    lyap_dense_serial();
    lyap_flush_subnormals();
    struct lyap_candidate *base = open_base(training, error);
    int status = base ? lyap_problem_open(&trainer.problem, base->controller, error) : -1;
    if (status == 0) {
        status = train_problem(&trainer, result, error);
        lyap_problem_close(&trainer.problem);
    }
    lyap_candidate_free(base);
    return status;
}
