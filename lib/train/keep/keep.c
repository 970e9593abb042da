#include "train/keep/keep.h"

#include "base/number.h"
#include "design/design.h"
#include "linalg/dense.h"
#include "math/kernels.h"
#include "model/imported.h"
#include "model/lqr_problem.h"
#include "train/candidate.h"
#include "train/keep/ellipsoid.h"
#include "train/keep/verdict.h"

#include <stdlib.h>
#include <string.h>

/* The estimator is tuned from V, so the episodes are run again under the first fit. */
#define ROUNDS 2
#define EPISODES 42
#define PILOTS 7
/* A policy has settled when its peak errors change by less than this share as the time doubles. */
#define SETTLED 0.1
/* An episode's ticks, and those times the states. */
#define MOST_TICKS 1e5
#define MOST_WORK 1e6
/* Halving alpha is worth this much of the cost: a bound that is narrower by two fifths. */
#define ALPHA_PRICE 0.5
#define MOST_MISSES 2 /* halvings in a row that were not */
/* The envelope falls by e within this share of an episode, or the episode could not test it. */
#define SLOWEST_FALL 0.5

struct keeper {
    const struct lyap_training *training;
    struct lyap_pool *pool;
    struct lyap_weights *weights;
    struct lyap_candidate *base;
    struct lyap_problem problem;
    struct lyap_linear *linear;
    size_t nodes;
    struct lyap_keep_batch batch; /* of the last episodes, so that the next are new ones */
    struct lyap_keep_survey survey;
};

bool lyap_keep_applies(const struct lyap_config *config)
{
    if (config->train_policy != LYAP_TRAIN_KEEP || !config->model ||
        config->policy_kind != LYAP_POLICY_MODEL || config->decay == LYAP_DECAY_NEVER ||
        config->approach == config->alpha)
        return false;
    struct lyap_error unreadable;
    struct lyap_weights *weights = lyap_weights_load(config->model, &unreadable);
    bool imported = weights && lyap_imported_is_present(weights);
    lyap_weights_free(weights);
    return imported;
}

/* The present weights as a controller. With `never` it leaves the policy to itself. */
static struct lyap_candidate *candidate_with(const struct keeper *keeper,
                                             enum lyap_decay_mode decay, struct lyap_error *error)
{
    struct lyap_config config = *keeper->training->config;
    config.decay = (int)decay;
    lyap_model_default_alpha(keeper->weights, &config);
    return lyap_candidate_new(&config, keeper->training->plant, keeper->weights, false, error);
}

static struct lyap_kept_episode *run_next(struct keeper *keeper, size_t count)
{
    keeper->batch.first += keeper->batch.count;
    keeper->batch.count = count;
    return lyap_keep_run(&keeper->batch, &keeper->pool);
}

static bool has_settled(const struct lyap_plant *plant, const struct lyap_kept_episode *episode)
{
    bool settled = true;
    for (size_t i = 0; i < plant->states && isnan(episode->lost_at); i++) {
        double peak[2] = {0}; /* in its second quarter, and in its second half */
        for (size_t k = episode->samples / 4; k < episode->samples; k++) {
            double *own = &peak[k >= episode->samples / 2];
            *own = fmax(*own, fabs(episode->errors[2 * k * plant->states + i]));
        }
        settled &=
            fabs(peak[1] - peak[0]) <= SETTLED * fmax(peak[1], lyap_model_default_bound(plant, i));
    }
    return settled;
}

/* The LQR's time scale is no guide: a policy may take a hundred times as long to come to rest. */
static void find_horizon(struct keeper *keeper)
{
    const struct lyap_problem *problem = &keeper->problem;
    double most = fmin(MOST_TICKS, MOST_WORK / (double)problem->states);
    keeper->batch.ticks = (uint64_t)ceil(problem->config->train_horizon * problem->config->fast_hz);
    if (lyap_config_given(problem->config, "train.horizon"))
        return;
    for (keeper->batch.quiet = true;; keeper->batch.ticks *= 2) {
        const struct lyap_kept_episode *pilots = run_next(keeper, PILOTS);
        keeper->survey.unsettled = false;
        for (size_t k = 0; k < PILOTS; k++)
            keeper->survey.unsettled |= !has_settled(problem->plant, &pilots[k]);
        if (!keeper->survey.unsettled || 2 * (double)keeper->batch.ticks > most)
            break;
    }
    keeper->batch.quiet = false;
}

/* Halves the task's alpha while it is above `least`, and returns the best. */
static struct lyap_ellipsoid fit(struct keeper *keeper, struct lyap_ellipsoid_task task,
                                 double least)
{
    struct lyap_ellipsoid best = lyap_ellipsoid_fit(&task, &keeper->pool);
    for (int misses = 0; task.alpha > least && misses < MOST_MISSES;) {
        task.alpha =
            strtod(lyap_pool_adopt(&keeper->pool, lyap_format("%.2g", task.alpha / 2)), NULL);
        struct lyap_ellipsoid slower = lyap_ellipsoid_fit(&task, &keeper->pool);
        bool is_better = slower.cost + ALPHA_PRICE * log2(best.alpha / slower.alpha) < best.cost;
        best = is_better ? slower : best;
        misses = is_better || !isfinite(best.cost) ? 0 : misses + 1;
    }
    return best;
}

/* First with nothing asked, which shows what the policy can keep, and then as the file asks. */
static struct lyap_ellipsoid fit_as_asked(struct keeper *keeper)
{
    const struct lyap_config *config = keeper->training->config;
    const struct lyap_problem *problem = &keeper->problem;
    struct lyap_error none;
    double *usual = lyap_pool_doubles(&keeper->pool, problem->states);
    lyap_model_wanted_bounds(problem->plant, &(struct lyap_named_list){0}, usual, &none);
    struct lyap_ellipsoid_task task = {problem->base,          keeper->linear,
                                       keeper->survey.alone,   keeper->survey.alone_count,
                                       problem->config->alpha, .bound = usual};
    double seconds = (double)keeper->batch.ticks * problem->base->period;
    struct lyap_ellipsoid unasked = fit(keeper, task, 2 / (SLOWEST_FALL * seconds));
    keeper->survey.own_alpha = unasked.alpha;
    keeper->survey.own_bound = unasked.extent;
    if (!config->bound.count && isnan(config->alpha))
        return unasked;
    task.bound = problem->bound;
    task.is_binding = config->bound.count > 0;
    return fit(keeper, task, isnan(config->alpha) ? unasked.alpha : task.alpha);
}

/* The gain is replaced too, since the filter counts on its fallback to bring V down. */
static void store(struct keeper *keeper, const struct lyap_ellipsoid *ellipsoid)
{
    const struct lyap_plant *plant = keeper->problem.plant;
    struct lyap_weights *weights = keeper->weights;
    size_t n = plant->states, gains = plant->inputs * n;
    lyap_weights_remove(weights, "icnn.");
    lyap_lqr_problem_remove(weights);
    lyap_design_compress(weights, n, keeper->nodes, ellipsoid->p);
    memcpy(lyap_weights_add(weights, keeper->nodes, gains, "lqr.gain"), ellipsoid->k,
           keeper->nodes * gains * sizeof(double));
    memcpy(lyap_weights_add(weights, 1, n, "fixed.unit"), ellipsoid->extent, n * sizeof(double));
    memcpy(lyap_weights_add(weights, 1, n, "keep.bound"), ellipsoid->extent, n * sizeof(double));
    lyap_weights_set_note(weights, "keep.alpha", "%.15g", ellipsoid->alpha);
    lyap_weights_set_note(weights, "keep.program", "lyapctl %s", PACKAGE_VERSION);
    lyap_weights_set_note(weights, "keep.plant", "%s", plant->hash.hex);
}

static struct lyap_keep_batch checks_of(const struct keeper *keeper,
                                        const struct lyap_controller *controller)
{
    return (struct lyap_keep_batch){
        &keeper->problem, controller,          0,
        LYAP_KEEP_CHECKS, keeper->batch.ticks, .threads = keeper->batch.threads};
}

static int run_round(struct keeper *keeper, size_t round, struct lyap_error *error)
{
    const struct lyap_config *config = keeper->problem.config;
    struct lyap_candidate *unfiltered = candidate_with(keeper, LYAP_DECAY_NEVER, error);
    if (!unfiltered)
        return -1;
    keeper->batch.controller = unfiltered->controller;
    if (round == 0) {
        find_horizon(keeper);
        struct lyap_keep_batch checks = checks_of(keeper, keeper->problem.base);
        keeper->survey.before = lyap_keep_run(&checks, &keeper->pool);
    }
    size_t count =
        lyap_config_given(config, "train.episodes") ? (size_t)config->train_episodes : EPISODES;
    keeper->survey.alone = run_next(keeper, count);
    keeper->survey.alone_count = count;
    lyap_candidate_free(unfiltered);
    if (!lyap_keep_needs_fit(&keeper->survey))
        return 0;
    if (lyap_keep_check_alone(&keeper->survey, &keeper->batch, error))
        return -1;
    struct lyap_ellipsoid ellipsoid = fit_as_asked(keeper);
    if (!isfinite(ellipsoid.cost))
        return lyap_fail_at(error, lyap_config_place(config, "certificate.alpha"),
                            "no gain makes V fall at four times alpha: lower certificate.alpha");
    store(keeper, &ellipsoid);
    return 0;
}

static int check_and_save(struct keeper *keeper, FILE *out, struct lyap_error *error)
{
    const char *output = keeper->training->output;
    struct lyap_candidate *kept = candidate_with(keeper, LYAP_DECAY_ALWAYS, error);
    if (!kept)
        return -1;
    struct lyap_error flaw;
    struct lyap_keep_batch checks = checks_of(keeper, kept->controller);
    bool passed = lyap_keep_judge(&keeper->survey, &checks, out, &flaw) == 0;
    lyap_candidate_free(kept);
    return lyap_candidate_save(keeper->weights, output, passed ? NULL : &flaw, NULL, error);
}

static int linearise(struct keeper *keeper, struct lyap_error *error)
{
    const struct lyap_controller *base = keeper->problem.base;
    const struct lyap_grid *grid = lyap_model_grid(base->model);
    keeper->nodes = lyap_grid_nodes(grid);
    keeper->linear = lyap_pool_alloc(&keeper->pool, keeper->nodes, sizeof *keeper->linear);
    for (size_t node = 0; node < keeper->nodes; node++) {
        double context[LYAP_MAX_CONTEXTS];
        lyap_grid_context(grid, node, context);
        if (lyap_linear_open(&keeper->linear[node], base->plant, context, base->setpoint, error))
            return -1;
        lyap_linear_sample(&keeper->linear[node], base->period);
    }
    return 0;
}

static int keep_problem(struct keeper *keeper, FILE *out, struct lyap_error *error)
{
    keeper->batch = (struct lyap_keep_batch){&keeper->problem, .count = LYAP_KEEP_CHECKS,
                                             .threads = keeper->training->threads};
    int status = linearise(keeper, error);
    for (size_t round = 0; round < ROUNDS && status == 0; round++)
        status = run_round(keeper, round, error);
    if (status == 0)
        status = check_and_save(keeper, out, error);
    for (size_t node = 0; node < keeper->nodes; node++)
        lyap_linear_close(&keeper->linear[node]);
    return status;
}

int lyap_keep(const struct lyap_training *training, FILE *out, struct lyap_error *error)
{
    struct keeper keeper = {training, .weights = lyap_weights_load(training->config->model, error)};
    if (!keeper.weights)
        return -1;
    lyap_dense_serial();
    lyap_flush_subnormals();
    lyap_weights_remove(keeper.weights, "keep.");
    keeper.base = candidate_with(&keeper, LYAP_DECAY_ALWAYS, error);
    int status =
        keeper.base ? lyap_problem_open(&keeper.problem, keeper.base->controller, error) : -1;
    if (status == 0) {
        status = keep_problem(&keeper, out, error);
        lyap_problem_close(&keeper.problem);
    }
    lyap_candidate_free(keeper.base);
    lyap_weights_free(keeper.weights);
    lyap_pool_free(keeper.pool);
    return status;
}
