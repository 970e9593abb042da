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
#define RETREAT_RATE 0.3   /* the share of the rate that each retreat leaves */

struct lyap_round {
    struct lyap_parameters *parameters;
    struct lyap_inverse_quadratic *inverse;
    struct lyap_batch batch;
    struct lyap_loss **terms;
    size_t count, threads, iteration, since_rollouts;
    size_t rollout_terms, resting; /* those come first; how many of them sit out this iteration */
    double *gradient;
    double caution; /* the share of the rate that is left */
    double *before; /* the values, in case a step spoils them */
};

size_t lyap_round_stride(const struct lyap_problem *problem, size_t number, size_t retreats)
{
    double done = (double)number / (double)problem->config->train_rounds;
    return done < 1 - FINE_ROUNDS && retreats < 2
               ? (size_t)problem->config->train_stride / problem->frame_ticks
               : 1;
}

size_t lyap_round_steps(const struct lyap_problem *problem, size_t number, size_t retreats)
{
    double rounds = (double)problem->config->train_rounds;
    double progress = fmin((double)number / floor(rounds / 2), 1);
    double share = pow(FIRST_HORIZON, 1 - progress);
    return (size_t)ceil(share * (double)problem->horizon_frames /
                        (double)lyap_round_stride(problem, number, retreats));
}

size_t lyap_round_start(const struct lyap_problem *problem, size_t number)
{
    return (size_t)problem->config->train_iterations * number /
           (size_t)problem->config->train_rounds;
}

static void add_term(struct lyap_round *round, struct lyap_loss *term)
{
    if (term)
        round->terms[round->count++] = term;
}

struct lyap_round *lyap_round_new(struct lyap_parameters *parameters,
                                  struct lyap_inverse_quadratic *inverse,
                                  const struct lyap_experience *experience, size_t number,
                                  size_t retreats, size_t threads)
{
    const struct lyap_problem *problem = parameters->problem;
    size_t rollouts = (size_t)problem->config->train_batch, terms = (rollouts - 1) / LYAP_LANES + 1;
    struct lyap_round *round = lyap_alloc(1, sizeof *round);
    *round = (struct lyap_round){
        .parameters = parameters,
        .inverse = inverse,
        .batch = {problem, parameters, inverse, experience,
                  lyap_round_stride(problem, number, retreats),
                  lyap_round_steps(problem, number, retreats), (rollouts - 1) / terms + 1,
                  1 / (double)terms, (double)(number + 1) / (double)problem->config->train_rounds},
        .terms = lyap_alloc(terms + 4, sizeof(struct lyap_loss *)),
        .threads = threads,
        .rollout_terms = terms,
        .gradient = lyap_doubles(parameters->count),
        .caution = pow(RETREAT_RATE, (double)retreats),
        .before = lyap_doubles(parameters->count)};
    for (size_t k = 0; k < terms; k++)
        add_term(round, problem->learns_policy ? lyap_rollout_loss(&round->batch)
                                               : lyap_fixed_policy_loss(&round->batch));
    add_term(round, lyap_falsifier_loss(&round->batch));
    add_term(round, lyap_region_volume_loss(&round->batch));
    if (problem->learns_policy)
        add_term(round, lyap_probe_loss(&round->batch));
    add_term(round, lyap_growth_anchor_loss(&round->batch));
    return round;
}

void lyap_round_free(struct lyap_round *round)
{
    for (size_t k = 0; k < round->count; k++)
        lyap_pool_free(round->terms[k]->pool);
    free(round->terms);
    free(round->before);
    free(round->gradient);
    free(round);
}

static void run_term(void *shared, size_t index, size_t worker)
{
    (void)worker;
    struct lyap_round *round = shared;
    index += round->resting;
    struct lyap_loss *term = round->terms[index];
    struct lyap_random random = lyap_problem_random(round->parameters->problem, LYAP_STREAM_LOSS,
                                                    (uint64_t)index << 32 | round->iteration);
    lyap_flush_subnormals();
    term->stats = (struct lyap_loss_stats){.worst = -INFINITY};
    term->run(term, &random);
}

/* Sums in a fixed order, so threads do not change the result. A resting term gives its last. */
static double *gather(struct lyap_round *round, struct lyap_loss_stats *stats)
{
    *stats = (struct lyap_loss_stats){.worst = -INFINITY};
    memset(round->gradient, 0, round->parameters->count * sizeof *round->gradient);
    for (size_t k = 0; k < round->count; k++) {
        const struct lyap_loss *term = round->terms[k];
        size_t count = round->parameters->count;
        stats->worst = fmax(stats->worst, term->stats.worst);
        /* A search may stray to where the plant has no rates. That is no fault of the weights. */
        if (k >= round->rollout_terms && !isfinite(lyap_dot(count, term->gradient, term->gradient)))
            continue;
        lyap_axpy(count, 1, term->gradient, round->gradient);
        stats->cost += term->stats.cost;
        stats->decaying += term->stats.decaying;
        stats->probes += term->stats.probes;
    }
    lyap_inverse_chain(round->inverse, round->gradient);
    return round->gradient;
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
    bool rolls = round->since_rollouts++ % parameters->problem->cadence == 0;
    round->resting = rolls ? 0 : round->rollout_terms;
    lyap_parallel(round->count - round->resting, round->threads, run_term, round);
    double *gradient = gather(round, stats);

    double rate = round->caution * rate_at(parameters->problem->config, iteration);
    memcpy(round->before, parameters->values, bytes);
    if (lyap_optimiser_step(memory, parameters, rate, rolls, gradient) &&
        lyap_inverse_update(round->inverse))
        return true;
    round->since_rollouts = 0;
    memcpy(parameters->values, round->before, bytes);
    lyap_inverse_update(round->inverse);
    return false;
}
