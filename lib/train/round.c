#include "train/round.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "math/kernels.h"
#include "math/lane_kernels.h"
#include "train/optimiser.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define FIRST_HORIZON 0.25 /* its share of the whole, which it reaches halfway through */
#define FINE_ROUNDS 0.125  /* their share */
#define WARM_UP 0.02       /* the share of iterations over which the rate rises */
#define LAST_RATE 0.005    /* its share of train.rate */

struct lyap_round {
    struct lyap_parameters *parameters;
    struct lyap_metric *metric;
    struct lyap_lesson lesson;
    struct lyap_job **jobs;
    size_t count, threads, iteration;
    double *before; /* the values, in case a step spoils them */
};

static size_t stride_of(const struct lyap_problem *problem, size_t number)
{
    double done = (double)number / (double)problem->config->train_rounds;
    return done < 1 - FINE_ROUNDS ? (size_t)problem->config->train_stride / problem->grain : 1;
}

size_t lyap_round_steps(const struct lyap_problem *problem, size_t number)
{
    double rounds = (double)problem->config->train_rounds;
    double growth = fmin((double)number / floor(rounds / 2), 1);
    double share = pow(FIRST_HORIZON, 1 - growth);
    return (size_t)ceil(share * (double)problem->grains / (double)stride_of(problem, number));
}

size_t lyap_round_start(const struct lyap_problem *problem, size_t number)
{
    return (size_t)problem->config->train_iterations * number /
           (size_t)problem->config->train_rounds;
}

static void add_term(struct lyap_round *round, struct lyap_job *job)
{
    if (job)
        round->jobs[round->count++] = job;
}

struct lyap_round *lyap_round_new(struct lyap_parameters *parameters, struct lyap_metric *metric,
                                  const struct lyap_experience *experience, size_t number,
                                  size_t threads)
{
    const struct lyap_problem *problem = parameters->problem;
    size_t batch = (size_t)problem->config->train_batch, jobs = (batch - 1) / LYAP_LANES + 1;
    struct lyap_round *round = lyap_alloc(1, sizeof *round);
    *round = (struct lyap_round){
        .parameters = parameters,
        .metric = metric,
        .lesson = {problem, parameters, metric, experience, stride_of(problem, number),
                   lyap_round_steps(problem, number), (batch - 1) / jobs + 1, 1 / (double)jobs,
                   (double)(number + 1) / (double)problem->config->train_rounds},
        .jobs = lyap_alloc(jobs + 3, sizeof(struct lyap_job *)),
        .threads = threads,
        .before = lyap_doubles(parameters->count)};
    for (size_t k = 0; k < jobs; k++)
        add_term(round, problem->learns_policy ? lyap_rollout_job(&round->lesson)
                                               : lyap_visit_job(&round->lesson));
    add_term(round, lyap_region_job(&round->lesson));
    add_term(round, lyap_growth_job(&round->lesson));
    if (problem->learns_policy)
        add_term(round, lyap_screening_job(&round->lesson));
    return round;
}

void lyap_round_free(struct lyap_round *round)
{
    for (size_t k = 0; k < round->count; k++) {
        round->jobs[k]->close(round->jobs[k]);
        lyap_pool_free(round->jobs[k]->pool);
    }
    free(round->jobs);
    free(round->before);
    free(round);
}

static void run_term(void *shared, size_t index, size_t worker)
{
    (void)worker;
    struct lyap_round *round = shared;
    struct lyap_job *job = round->jobs[index];
    struct lyap_random random = lyap_problem_random(round->parameters->problem, LYAP_CHANCE_JOB,
                                                    (uint64_t)index << 32 | round->iteration);
    lyap_flush_subnormals();
    job->stats = (struct lyap_loss_stats){.worst = -INFINITY};
    job->run(job, &random);
}

/* Sums in a fixed order, into the first term's gradient, so threads do not change the result. */
static double *gather(struct lyap_round *round, struct lyap_loss_stats *stats)
{
    *stats = round->jobs[0]->stats;
    for (size_t k = 1; k < round->count; k++) {
        const struct lyap_job *job = round->jobs[k];
        lyap_axpy(round->parameters->count, 1, job->gradient, round->jobs[0]->gradient);
        stats->cost += job->stats.cost;
        stats->decaying += job->stats.decaying;
        stats->probes += job->stats.probes;
        stats->worst = fmax(stats->worst, job->stats.worst);
    }
    lyap_metric_chain(round->metric, round->jobs[0]->gradient);
    return round->jobs[0]->gradient;
}

static double rate_at(const struct lyap_config *config, size_t iteration)
{
    double done = (double)(iteration + 1) / (double)config->train_iterations;
    double falling = LAST_RATE + (1 - LAST_RATE) * (1 + cos(M_PI * done)) / 2;
    return config->train_rate * fmin(done / WARM_UP, falling);
}

bool lyap_round_iterate(struct lyap_round *round, size_t iteration, double *memory,
                        struct lyap_loss_stats *stats)
{
    struct lyap_parameters *parameters = round->parameters;
    size_t bytes = parameters->count * sizeof(double);
    round->iteration = iteration;
    lyap_parallel(round->count, round->threads, run_term, round);
    double *gradient = gather(round, stats);

    double rate = rate_at(parameters->problem->config, iteration);
    memcpy(round->before, parameters->values, bytes);
    if (lyap_optimiser_step(memory, parameters, rate, gradient) &&
        lyap_metric_update(round->metric))
        return true;
    memcpy(parameters->values, round->before, bytes);
    lyap_metric_update(round->metric);
    return false;
}
