/*
 * The loss that grows the provable region of attraction: minus the logarithm of its volume, plus a
 * penalty on the states inside it that have no decaying command. The level is no parameter. It is
 * kept where the two balance, just under the lowest such state, as a proof will find it.
 */
#include "train/loss.h"

#include "base/number.h"
#include "math/kernels.h"
#include "train/growth_search.h"

/* The terms of struct lyap_growth as training begins and ends. Stiffness is in loop times. */
#define FIRST_SOFTNESS 0.04
#define LAST_SOFTNESS 0.01
#define FIRST_STIFFNESS 2.0
#define LAST_STIFFNESS 8.0
#define LAST_URGENCY 10
/* Inputs that start too strong carry the region past narrows, at which it would else stall. */
#define FIRST_STRENGTH 2
#define STRONG_SHARE 0.6 /* of the iterations */

/* As shares of the LQR's rate. The boxes of a proof multiply with the states, and as it shrinks. */
#define MARGIN_STEP 0.004
#define MOST_MARGIN 0.1
/* The price of log V: a V that is larger than its bound needs has wide tubes, and minds noise. */
#define LOOSENESS_WEIGHT 0.01

/* Times the bound's level. */
#define FIRST_LEVEL 100
#define LEAST_LEVEL 10
#define LEAST_FLOOR 1e-6 /* times the region's */
#define LEVEL_GAIN 0.5
#define LEAST_SLOPE 0.02 /* of log(volume): below it the region fills the ranges, and stays */
/* A round first finds its level with long steps, and then lets the search settle. */
#define LONG_STEPS 60
#define LONG_SOFTNESS 0.3
#define SETTLING_STEPS 30

#define CONTEXT_REACH 0.8 /* beyond the range, so that many land on its ends */
#define CONTEXT_LIFE 4    /* iterations until one more lane gets a new context */

struct volume {
    struct lyap_loss term;
    struct lyap_growth region;
    struct lyap_growth_sampler *sampler;
    struct lyap_growth_search *search;
    double *sampler_gradient;
    size_t iterations;
};

/* What a step found: the slopes in log(level) of the volume's gain and of the penalty. */
struct balance {
    double gain, penalty;
};

static void draw_context(struct volume *volume, struct lyap_random *random, size_t lane)
{
    const struct lyap_problem *problem = volume->term.batch->problem;
    double context[LYAP_MAX_CONTEXTS];
    lyap_problem_draw_context(problem, random, NULL, CONTEXT_REACH, context);
    const double *reference = lyap_loss_draw(&volume->term, random, context, lane) + problem->point;
    for (size_t i = 0; i < problem->states; i++) {
        const struct lyap_variable *state = &problem->plant->variable[i];
        double turn = state->period > 0 ? state->period / 2 : INFINITY;
        volume->region.low[lane][i] =
            lyap_clamp(fmax(state->min, state->limit_min) - reference[i], -turn, 0);
        volume->region.high[lane][i] =
            lyap_clamp(fmin(state->max, state->limit_max) - reference[i], 0, turn);
    }
}

static void harden(struct volume *volume)
{
    struct lyap_growth *region = &volume->region;
    const struct lyap_problem *problem = region->batch->problem;
    double done = region->batch->done - 1 / (double)problem->config->train_rounds +
                  (double)volume->iterations / (double)problem->config->train_iterations;
    region->softness = FIRST_SOFTNESS * pow(LAST_SOFTNESS / FIRST_SOFTNESS, done);
    region->stiffness = FIRST_STIFFNESS * pow(LAST_STIFFNESS / FIRST_STIFFNESS, done) /
                        lyap_model_rate(problem->base->model);
    region->urgency = LAST_URGENCY * pow(done, 4);
    region->strength = 1 + (FIRST_STRENGTH - 1) * lyap_square(fmax(1 - done / STRONG_SHARE, 0));
}

static double bound_level(const struct lyap_batch *batch)
{
    const struct lyap_config *config = batch->problem->config;
    return config->tolerance / config->alpha /
           exp(batch->parameters->values[batch->parameters->log_scale]);
}

/* The level falls twice as fast as it may rise. */
static struct balance step(struct volume *volume, struct lyap_random *random, double stretch)
{
    struct lyap_growth *region = &volume->region;
    double least = bound_level(region->batch);
    region->floor = fmax(least, LEAST_FLOOR * exp(region->log_level));
    double gain = lyap_growth_sampler_step(volume->sampler, random, stretch);
    struct lyap_growth_pressure pressure = lyap_growth_search_step(volume->search, random);
    double change = lyap_clamp(LEVEL_GAIN * log(gain / (pressure.level + LEAST_SLOPE)), -2, 1);
    region->log_level =
        fmax(region->log_level + region->softness * change, log(LEAST_LEVEL * least));
    volume->term.stats.worst = pressure.worst;
    return (struct balance){gain, pressure.level};
}

static void warm_up(struct volume *volume, struct lyap_random *random)
{
    struct lyap_growth *region = &volume->region;
    for (size_t lane = 0; lane < LYAP_LANES; lane++)
        draw_context(volume, random, lane);
    double last = region->log_level = log(FIRST_LEVEL * bound_level(region->batch));
    volume->sampler = lyap_growth_sampler_new(&volume->term.pool, region, random);
    volume->search = lyap_growth_search_new(&volume->term.pool, region, volume->sampler);
    region->softness = LONG_SOFTNESS;
    for (int k = 0; k < LONG_STEPS; k++) {
        double stretch = exp((region->log_level - last) / 2);
        last = region->log_level;
        step(volume, random, stretch);
    }
    harden(volume);
    for (int k = 0; k < SETTLING_STEPS; k++)
        step(volume, random, 1);
}

static void run(struct lyap_loss *term, struct lyap_random *random)
{
    struct volume *volume = (struct volume *)term;
    const struct lyap_batch *batch = term->batch;
    harden(volume);
    if (volume->iterations++ == 0)
        warm_up(volume, random);
    if (volume->iterations % CONTEXT_LIFE == 0 && batch->problem->contexts)
        draw_context(volume, random, volume->iterations / CONTEXT_LIFE % LYAP_LANES);
    struct balance slope = step(volume, random, 1);

    /* The greater is scaled down to the other, so that V has nothing to gain by its mere size. */
    double weight = batch->problem->config->train_growth;
    double penalty = fmin((slope.gain + LEAST_SLOPE) / slope.penalty, 1);
    double gain =
        (fmin(slope.penalty, slope.gain) + LOOSENESS_WEIGHT) / fmax(slope.gain, LEAST_SLOPE);
    lyap_growth_search_gradient(volume->search, weight * penalty, term->gradient);
    lyap_growth_sampler_gradient(volume->sampler, weight * gain, volume->sampler_gradient);
    lyap_axpy(batch->parameters->count, 1, volume->sampler_gradient, term->gradient);
    term->gradient[batch->parameters->log_scale] += weight * LOOSENESS_WEIGHT;
}

struct lyap_loss *lyap_region_volume_loss(const struct lyap_batch *batch)
{
    const struct lyap_problem *problem = batch->problem;
    if (problem->config->train_growth == 0)
        return NULL;
    struct volume *volume =
        lyap_loss_new(sizeof *volume, LYAP_LANES, (struct lyap_loss){run, .batch = batch});
    double share = MARGIN_STEP * lyap_square(fmax((double)problem->states - 1, 1));
    volume->region.batch = batch;
    volume->region.endpoints = volume->term.endpoints;
    volume->region.margin = fmin(share, MOST_MARGIN) * lyap_model_rate(problem->base->model);
    for (size_t i = 0; i < problem->states; i++)
        volume->region.reach[i] = lyap_growth_reach(problem, i);
    volume->sampler_gradient = lyap_pool_doubles(&volume->term.pool, batch->parameters->count);
    return &volume->term;
}
