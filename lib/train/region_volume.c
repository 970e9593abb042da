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
#define LAST_SOFTNESS 0.02
#define FIRST_STIFFNESS 2.0
#define LAST_STIFFNESS 8.0
#define LAST_URGENCY 10
/* Inputs that start too strong carry the region past narrows, at which it would else stall. */
#define FIRST_STRENGTH 2
#define STRONG_SHARE 0.6 /* of the iterations */

/* As shares of the LQR's rate. The boxes of a proof multiply with the states, and as it shrinks. */
#define LEAST_MARGIN 0.004
#define MARGIN_POWER 2.5
#define MOST_MARGIN 0.25
/* The price of log V: a V that is larger than its bound needs has wide tubes, and minds noise. */
#define LOOSENESS_WEIGHT 0.012

/* Times the bound's level. */
#define FIRST_LEVEL 100
#define LEAST_LEVEL 10
#define FLOOR 1e-4
#define LEVEL_GAIN 0.5
/* In softnesses a step. A passing flaw is mended before the level has given up what lies beyond. */
#define FASTEST_FALL 0.25
#define LEAST_SLOPE 0.02 /* of log(volume): below it the region fills the ranges, and stays */
/* A round first finds its level with long steps, and then lets the search settle. */
#define LONG_STEPS 60
#define LONG_SOFTNESS 0.3
#define SETTLING_STEPS 30

/*
 * Each lane's context swings to and fro, slowly enough for its particles to follow. It swings
 * beyond the range, so that it rests at the ends for a while.
 */
#define CONTEXT_REACH 0.6
#define CONTEXT_SPEED 0.02 /* at most, in radians an iteration */

struct volume {
    struct lyap_loss term;
    struct lyap_growth region;
    struct lyap_growth_sampler *sampler;
    struct lyap_growth_search *search;
    double *sampler_gradient;
    size_t iterations;
    double phase[LYAP_LANES][LYAP_MAX_CONTEXTS], speed[LYAP_LANES][LYAP_MAX_CONTEXTS];
};

/* What a step found: the slopes in log(level) of the volume's gain and of the penalty. */
struct balance {
    double gain, penalty;
};

static void move_context(struct volume *volume, struct lyap_random *random, size_t lane)
{
    const struct lyap_problem *problem = volume->term.batch->problem;
    double context[LYAP_MAX_CONTEXTS];
    for (size_t j = 0; j < problem->contexts; j++) {
        const struct lyap_axis *axis = &problem->grid->axis[j];
        double place = 0.5 + CONTEXT_REACH * sin(volume->phase[lane][j] += volume->speed[lane][j]);
        context[j] = axis->min + (axis->max - axis->min) * lyap_clamp(place, 0, 1);
    }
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

static struct balance step(struct volume *volume, struct lyap_random *random, double stretch,
                           double fastest_fall)
{
    struct lyap_growth *region = &volume->region;
    double least = bound_level(region->batch);
    region->floor = FLOOR * least;
    double gain = lyap_growth_sampler_step(volume->sampler, random, stretch);
    struct lyap_growth_pressure pressure = lyap_growth_search_step(volume->search, random);
    double change =
        lyap_clamp(LEVEL_GAIN * log(gain / (pressure.level + LEAST_SLOPE)), -fastest_fall, 1);
    region->log_level =
        fmax(region->log_level + region->softness * change, log(LEAST_LEVEL * least));
    volume->term.stats.worst = pressure.worst;
    return (struct balance){gain, pressure.level};
}

static void warm_up(struct volume *volume, struct lyap_random *random)
{
    struct lyap_growth *region = &volume->region;
    for (size_t lane = 0; lane < LYAP_LANES; lane++) {
        for (size_t j = 0; j < region->batch->problem->contexts; j++) {
            volume->phase[lane][j] = lyap_random_uniform(random, 0, 2 * M_PI);
            volume->speed[lane][j] = CONTEXT_SPEED * lyap_random_uniform(random, 0.5, 1);
        }
        move_context(volume, random, lane);
    }
    double last = region->log_level = log(FIRST_LEVEL * bound_level(region->batch));
    volume->sampler = lyap_growth_sampler_new(&volume->term.pool, region, random);
    volume->search = lyap_growth_search_new(&volume->term.pool, region, volume->sampler);
    region->softness = LONG_SOFTNESS;
    region->urgency = 0;
    for (int k = 0; k < LONG_STEPS; k++) {
        double stretch = exp((region->log_level - last) / 2);
        last = region->log_level;
        step(volume, random, stretch, 2);
    }
    harden(volume);
    for (int k = 0; k < SETTLING_STEPS; k++)
        step(volume, random, 1, 1);
}

static void run(struct lyap_loss *term, struct lyap_random *random)
{
    struct volume *volume = (struct volume *)term;
    const struct lyap_batch *batch = term->batch;
    harden(volume);
    if (volume->iterations++ == 0)
        warm_up(volume, random);
    for (size_t lane = 0; lane < LYAP_LANES && batch->problem->contexts; lane++)
        move_context(volume, random, lane);
    struct balance slope = step(volume, random, 1, FASTEST_FALL);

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
    double share = LEAST_MARGIN * pow(fmax((double)problem->states - 1, 1), MARGIN_POWER);
    volume->region.batch = batch;
    volume->region.endpoints = volume->term.endpoints;
    volume->region.margin = fmin(share, MOST_MARGIN) * lyap_model_rate(problem->base->model);
    for (size_t i = 0; i < problem->states; i++)
        volume->region.reach[i] = lyap_growth_reach(problem, i);
    volume->sampler_gradient = lyap_pool_doubles(&volume->term.pool, batch->parameters->count);
    return &volume->term;
}
