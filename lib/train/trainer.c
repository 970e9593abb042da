#include "train/trainer.h"

#include "base/clock.h"
#include "train/optimiser.h"
#include "train/round.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#define MOST_FAILURES 25 /* iterations in a row with no usable step */
#define MOST_RETREATS 4
#define WATCHED_EPISODES 6
#define RUINOUS_COST 2 /* times the LQR's */
#define STATS_MEMORY 0.98

enum outcome {
    SOUND,
    OVERFLOWED,
    DIVERGED,
    INTERRUPTED
};

struct lyap_trainer lyap_trainer_open(const struct lyap_training *training,
                                      struct lyap_problem *problem)
{
    struct lyap_trainer trainer = {.training = training,
                                   .problem = problem,
                                   .parameters = lyap_parameters_new(problem),
                                   .experience = lyap_experience_open(problem),
                                   .watch = {problem, problem->quiet, WATCHED_EPISODES,
                                             training->threads, LYAP_STREAM_HELD_OUT},
                                   .progress.iterations = (size_t)problem->config->train_iterations,
                                   .started = lyap_clock_now()};
    trainer.inverse = lyap_inverse_new(&problem->pool, trainer.parameters);
    trainer.checkpoint = lyap_checkpoint_open(training->output, trainer.parameters,
                                              lyap_optimiser_size(trainer.parameters));
    return trainer;
}

void lyap_trainer_close(struct lyap_trainer *trainer)
{
    lyap_checkpoint_close(&trainer->checkpoint);
    lyap_experience_close(&trainer->experience);
    lyap_parameters_free(trainer->parameters);
}

struct lyap_candidate *lyap_trainer_candidate(const struct lyap_trainer *trainer,
                                              struct lyap_error *error)
{
    const struct lyap_problem *problem = trainer->problem;
    bool lqr = !problem->learns_policy && problem->config->policy_kind == LYAP_POLICY_LQR;
    return lyap_candidate_new(problem->config, problem->plant, trainer->parameters->model, lqr,
                              error);
}

static void set_values(struct lyap_trainer *trainer, const double *values)
{
    memcpy(trainer->parameters->values, values, trainer->parameters->count * sizeof *values);
    lyap_inverse_update(trainer->inverse);
}

void lyap_trainer_recall(struct lyap_trainer *trainer, size_t round, double share)
{
    set_values(trainer, lyap_checkpoint_values(&trainer->checkpoint, round));
    lyap_parameters_scale_operator(trainer->parameters, share);
}

void lyap_trainer_notice(struct lyap_trainer *trainer, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = lyap_vformat(format, args);
    va_end(args);
    struct lyap_progress progress = trainer->progress;
    progress.notice = text;
    if (trainer->training->report)
        trainer->training->report(trainer->training->user, &progress);
    free(text);
}

/* The first round's episodes are the base controller's, whose certificate is known to work. */
static int aggregate(struct lyap_trainer *trainer, size_t round, struct lyap_error *error)
{
    struct lyap_candidate *candidate = round ? lyap_trainer_candidate(trainer, error) : NULL;
    if (round && !candidate)
        return -1;
    int status = lyap_experience_collect(&trainer->experience,
                                         round ? candidate->controller : trainer->problem->base,
                                         trainer->training->threads, error);
    lyap_candidate_free(candidate);
    return status;
}

static void note_stats(struct lyap_trainer *trainer, const struct lyap_loss_stats *stats,
                       size_t seen)
{
    struct lyap_loss_stats *mean = &trainer->progress.stats;
    double share = fmax(1 / (double)seen, 1 - STATS_MEMORY);
    if (seen == 1)
        *mean = *stats;
    mean->cost += share * (stats->cost - mean->cost);
    mean->decaying += share * (stats->decaying - mean->decaying);
    mean->worst += share * (stats->worst - mean->worst);
    mean->probes += share * (stats->probes - mean->probes);
}

/* False if the user wants to stop. */
static bool report(struct lyap_trainer *trainer)
{
    const struct lyap_training *training = trainer->training;
    struct lyap_progress *progress = &trainer->progress;
    progress->seconds = (double)(lyap_clock_now() - trainer->started) / LYAP_NS_PER_SECOND;
    progress->seconds_left = progress->seconds * trainer->work_left / fmax(trainer->work_done, 1);
    return !training->report || training->report(training->user, progress);
}

static double work_from(const struct lyap_problem *problem, size_t first)
{
    double work = 0;
    for (size_t k = first; k < (size_t)problem->config->train_rounds; k++)
        work += (double)(lyap_round_steps(problem, k, 0) *
                         (lyap_round_start(problem, k + 1) - lyap_round_start(problem, k)));
    return work;
}

static enum outcome refit(struct lyap_trainer *trainer, size_t number)
{
    const struct lyap_problem *problem = trainer->problem;
    struct lyap_round *round =
        lyap_round_new(trainer->parameters, trainer->inverse, &trainer->experience, number,
                       (size_t)*trainer->checkpoint.retreats, trainer->training->threads);
    size_t first = lyap_round_start(problem, number), end = lyap_round_start(problem, number + 1);
    size_t seen = 0, failures = 0;
    enum outcome outcome = SOUND;
    trainer->progress.round_ended = false;
    trainer->work_left = work_from(problem, number);
    for (size_t k = first; k < end && outcome == SOUND; k++) {
        struct lyap_loss_stats stats;
        bool stepped = lyap_round_iterate(round, k, trainer->checkpoint.memory, &stats);
        failures = stepped ? 0 : failures + 1;
        if (stepped)
            note_stats(trainer, &stats, ++seen);
        trainer->work_done += (double)lyap_round_steps(problem, number, 0);
        trainer->work_left -= (double)lyap_round_steps(problem, number, 0);
        trainer->progress.iteration = k + 1;
        outcome = failures == MOST_FAILURES ? OVERFLOWED : report(trainer) ? SOUND : INTERRUPTED;
    }
    lyap_round_free(round);
    return outcome == SOUND && 2 * seen < end - first ? OVERFLOWED : outcome;
}

/* The rollouts lack the estimator and the filter, so only the real loop can tell. */
static bool has_diverged(const struct lyap_trainer *trainer)
{
    struct lyap_error unloadable;
    struct lyap_candidate *candidate = lyap_trainer_candidate(trainer, &unloadable);
    bool diverged = !candidate;
    if (candidate && trainer->problem->learns_policy) {
        struct lyap_validation_result seen =
            lyap_validation_run(&trainer->watch, candidate->controller, NULL);
        diverged = seen.lost > trainer->watched_base.lost ||
                   seen.cost > RUINOUS_COST * trainer->watched_base.cost;
    }
    lyap_candidate_free(candidate);
    return diverged;
}

/* Smaller steps have not helped, so the cause lies in what the user has set, or in the plant. */
static int explain_overflow(const struct lyap_problem *problem, struct lyap_error *error)
{
    const struct lyap_config *config = problem->config;
    const char *key = "train.horizon",
               *remedy = "Some rate of the plant has no finite value or slope along them: shorten "
                         "train.horizon, or narrow train.start.max";
    if (lyap_config_given(config, "train.stride") && problem->frame_ticks > 1)
        key = "train.stride",
        remedy = "The loop may be too fast for train.stride: leave that out, or lower it";
    else if (lyap_config_given(config, "train.start.max"))
        key = "train.start.max",
        remedy = "The LQR may not recover from train.start.max: leave that out, or narrow it";
    return lyap_fail_at(error, lyap_config_place(config, key),
                        "the rollouts overflow, even at a far smaller learning rate. %s", remedy);
}

/* A round that goes wrong is run again from where it began, with more caution from then on. */
static enum outcome refit_or_retreat(struct lyap_trainer *trainer, size_t number)
{
    struct lyap_checkpoint *checkpoint = &trainer->checkpoint;
    size_t count = trainer->parameters->count;
    double *before =
        memcpy(lyap_doubles(count), trainer->parameters->values, count * sizeof *before);
    enum outcome outcome;
    for (;;) {
        outcome = refit(trainer, number);
        outcome = outcome == SOUND && has_diverged(trainer) ? DIVERGED : outcome;
        if (outcome == SOUND || outcome == INTERRUPTED)
            break;
        set_values(trainer, before);
        memset(checkpoint->memory, 0, checkpoint->memory_size * sizeof *checkpoint->memory);
        bool again = *checkpoint->retreats < MOST_RETREATS;
        lyap_trainer_notice(trainer, "round %zu %s; back to the weights before it%s", number + 1,
                            outcome == OVERFLOWED ? "overflowed" : "diverged in the real loop",
                            again ? ", to try smaller steps" : "");
        if (!again)
            break;
        ++*checkpoint->retreats;
    }
    free(before);
    return outcome;
}

static int run_round(struct lyap_trainer *trainer, size_t number, struct lyap_error *error)
{
    struct lyap_checkpoint *checkpoint = &trainer->checkpoint;
    trainer->progress.round = number;
    if (aggregate(trainer, number, error))
        return -1;
    if (number < checkpoint->rounds) {
        set_values(trainer, lyap_checkpoint_values(checkpoint, number));
        return 0;
    }
    enum outcome outcome = refit_or_retreat(trainer, number);
    if (outcome == OVERFLOWED)
        return explain_overflow(trainer->problem, error);
    if (outcome != INTERRUPTED) {
        if (lyap_checkpoint_add(checkpoint, trainer->parameters->values, error))
            return -1;
        trainer->progress.round = number + 1;
        trainer->progress.round_ended = true;
        if (report(trainer))
            return 0;
    }
    return lyap_fail(error, "stopped after %zu whole rounds; the same command goes on from there",
                     checkpoint->rounds);
}

int lyap_trainer_run(struct lyap_trainer *trainer, struct lyap_error *error)
{
    if (!lyap_inverse_update(trainer->inverse))
        return lyap_fail(error, "the certificate to start from is too near to singular");
    trainer->watched_base = lyap_validation_run(&trainer->watch, trainer->problem->base, NULL);
    for (size_t k = 0; k < (size_t)trainer->problem->config->train_rounds; k++)
        if (run_round(trainer, k, error))
            return -1;
    return 0;
}
