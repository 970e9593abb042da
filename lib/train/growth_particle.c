#include "train/growth_particle.h"

#include "base/number.h"
#include "math/kernels.h"

#define ON_FACES 0.4
#define NEAR_CENTRE 0.3 /* the share of the others that start nearer to the equilibrium */
#define NEAREST_START 1e-3
#define LEAST_SIZE 1e-12
#define BLEND_METRIC 0.1
#define FIRST_STEP 0.05
#define LEAST_STEP 1e-4
#define FASTER 1.4
#define SLOWER 0.55
/* A particle starts afresh after about so many steps; later if it has found something. */
#define SHORT_LIFE 10
#define LONG_LIFE 200
/* In softnesses: a value that counts as a find, and a change of it that is more than jitter. */
#define FOUND (-6)
#define JUMP 3

struct lyap_particle lyap_particle_draw(const struct lyap_growth *region,
                                        const struct lyap_growth_sampler *sampler,
                                        struct lyap_random *random, size_t lane)
{
    size_t n = region->batch->problem->states, face = lyap_random_bits(random) % n;
    int side = lyap_random_bits(random) & 1 ? 1 : -1;
    struct lyap_particle particle = {
        .share = 1, .step_size = FIRST_STEP, .last_value = -INFINITY, .lane = lane, .alive = true};
    lyap_growth_sampler_draw(sampler, random, lane, particle.x);
    if (isfinite(side > 0 ? region->high[lane][face] : region->low[lane][face]) &&
        lyap_random_uniform(random, 0, 1) < ON_FACES) {
        particle.face = face;
        particle.side = side;
        particle.x[n] = lyap_min(lyap_random_uniform(random, 0, 2), 1);
    } else if (lyap_random_uniform(random, 0, 1) < NEAR_CENTRE) {
        double size = pow(NEAREST_START, lyap_random_uniform(random, 0, 1));
        for (size_t i = 0; i < n; i++)
            particle.x[i] *= size;
    }
    return particle;
}

/* The least or, with `upper`, the greatest value of a coordinate. */
static double bound(const struct lyap_growth *region, const struct lyap_particle *particle,
                    size_t i, bool upper)
{
    if (i == region->batch->problem->states)
        return upper && particle->side;
    upper = particle->side && i == particle->face ? particle->side > 0 : upper;
    return upper ? region->high[particle->lane][i] : region->low[particle->lane][i];
}

void lyap_particle_confine(const struct lyap_growth *region, struct lyap_particle *particle)
{
    for (size_t i = 0; i <= region->batch->problem->states; i++)
        particle->x[i] = lyap_clamp(particle->x[i], bound(region, particle, i, false),
                                    bound(region, particle, i, true));
}

/*
 * The region's moments, made smaller for a particle near the equilibrium. A coordinate that is
 * pressed against a bound is left out.
 */
static void find_metric(const struct lyap_growth *region, const struct lyap_particle *particle,
                        struct lyap_saddle *saddle)
{
    size_t n = saddle->size - 1;
    const double *x = particle->x;
    double moves[LYAP_SADDLE_SIZE], size = 0;
    for (size_t i = 0; i <= n; i++) {
        double force = particle->share * saddle->gradient[LYAP_SADDLE_FAILURE][i] +
                       (1 - particle->share) * saddle->gradient[LYAP_SADDLE_DEPTH][i];
        moves[i] = x[i] != bound(region, particle, i, force > 0);
        size += i < n ? x[i] * x[i] / (region->moments[i * n + i] * (double)n) : 0;
    }
    size = lyap_clamp(size, LEAST_SIZE, 1);
    for (size_t i = 0; i < n; i++) {
        for (size_t j = 0; j < n; j++)
            saddle->metric[i][j] = size * moves[i] * moves[j] * region->moments[i * n + j];
        saddle->metric[i][n] = saddle->metric[n][i] = 0;
    }
    saddle->metric[n][n] = moves[n] * BLEND_METRIC;
}

/* Steps lengthen while they keep their direction. One that `lost` a find is taken back. */
static void move(struct lyap_particle *particle, const struct lyap_saddle_step *step, size_t size,
                 bool lost)
{
    bool onward = lyap_short_dot(size, step->force, particle->last_move) >= 0;
    double factor = lost ? SLOWER * SLOWER : onward && !particle->went_back ? FASTER : SLOWER;
    particle->step_size = lyap_clamp(particle->step_size * factor, LEAST_STEP, 1);
    particle->share = step->share;
    particle->went_back = lost;
    for (size_t i = 0; i < size; i++) {
        double from = particle->x[i];
        particle->x[i] = lost ? particle->last_x[i] : from + step->move[i];
        particle->last_x[i] = from;
        particle->last_move[i] = step->move[i];
    }
}

void lyap_particle_climb(const struct lyap_growth *region, struct lyap_particle *particle,
                         struct lyap_random *random, struct lyap_saddle *saddle,
                         struct lyap_saddle_step *step)
{
    double last = particle->last_value, jump = JUMP * region->softness;
    double found = FOUND * region->softness;
    find_metric(region, particle, saddle);
    step->share = particle->share;
    lyap_saddle_step(saddle, particle->step_size, step);
    bool lost = last > found && !particle->went_back && step->value < last - jump;
    move(particle, step, saddle->size, lost);
    particle->last_value = lost ? last : step->value;
    step->value = lyap_min(step->value, last + jump);
    double life = particle->last_value > found ? LONG_LIFE : SHORT_LIFE;
    particle->alive = ++particle->age <= SHORT_LIFE || lyap_random_uniform(random, 0, life) >= 1;
}
