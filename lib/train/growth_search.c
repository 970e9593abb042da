#include "train/growth_search.h"

#include "base/number.h"
#include "certificate/region.h"
#include "train/growth_failure.h"
#include "train/growth_particle.h"

#define GROUPS 32 /* of LYAP_LANES particles */
#define CARRY (LYAP_SADDLE_SIZE + LYAP_MAX_INPUTS)
/* The penalty's slope if every particle were just on the edge, and the most that one may have. */
#define PENALTY 10.0
#define MOST_PENALTY 0.5
#define LEAST_EXPONENT (-40)
#define URGENT_SHARE 0.3 /* of the margin: a state that uses up more is about to fail the proof */
#define INSIDE 0.05      /* a depth */

struct swarm {
    struct lyap_particle particle[LYAP_LANES];
    float carry[CARRY * LYAP_LANES], input[LYAP_SADDLE_SIZE * LYAP_LANES]; /* growth_failure.h's */
    double penalty[LYAP_LANES];
};

struct lyap_growth_search {
    const struct lyap_growth *region;
    const struct lyap_growth_sampler *sampler;
    const struct lyap_problem *problem;
    struct lyap_bptt *values, *slopes;
    struct swarm group[GROUPS];
    float terms[LYAP_SADDLE_TERMS * (1 + LYAP_SADDLE_SIZE) * LYAP_LANES]; /* from `slopes` */
};

struct lyap_growth_search *lyap_growth_search_new(struct lyap_pool **pool,
                                                  const struct lyap_growth *region,
                                                  const struct lyap_growth_sampler *sampler)
{
    struct lyap_growth_search *search = lyap_pool_alloc(pool, 1, sizeof *search);
    search->region = region;
    search->sampler = sampler;
    search->problem = region->batch->problem;
    search->values = lyap_growth_failure(pool, region, false);
    search->slopes = lyap_growth_failure(pool, region, true);
    return search;
}

static float *commands(const struct lyap_growth_search *search, struct swarm *group)
{
    return group->carry + (search->problem->states + 1) * LYAP_LANES;
}

/* Leaves a lane at the equilibrium, where everything is finite. */
static void clear_lane(const struct lyap_growth_search *search, struct swarm *group, size_t lane)
{
    static const double zeros[LYAP_SADDLE_SIZE];
    const struct lyap_problem *problem = search->problem;
    const double *reference = search->region->endpoints + (2 * lane + 1) * problem->point;
    lyap_lane_write(group->carry, lane, problem->states + 1, zeros);
    lyap_lane_write(group->input, lane, problem->states, zeros);
    lyap_lane_write(commands(search, group), lane, problem->inputs,
                    LYAP_INPUTS(problem->plant, reference));
    group->penalty[lane] = 0;
    group->particle[lane].alive = false;
}

static void load_lane(const struct lyap_growth_search *search, struct lyap_random *random,
                      struct swarm *group, size_t lane)
{
    const struct lyap_growth *region = search->region;
    struct lyap_particle *particle = &group->particle[lane];
    size_t n = search->problem->states;
    if (!particle->alive) {
        clear_lane(search, group, lane);
        *particle = lyap_particle_draw(region, search->sampler, random, lane);
        group->input[particle->face * LYAP_LANES + lane] =
            (float)(particle->side / region->reach[particle->face]);
    }
    lyap_particle_confine(region, particle);
    lyap_lane_write(group->carry, lane, n + 1, particle->x);
    group->input[n * LYAP_LANES + lane] = (float)region->floor;
}

/* False if anything is not finite. */
static bool read_saddle(const struct lyap_growth_search *search, struct swarm *group, size_t lane,
                        struct lyap_saddle *saddle)
{
    const struct lyap_growth *region = search->region;
    const struct lyap_plant *plant = search->problem->plant;
    const float *entry = search->terms + lane;
    double total = 0;
    saddle->size = plant->states + 1;
    saddle->inputs = plant->inputs;
    for (size_t k = 0; k < LYAP_SADDLE_INPUTS + plant->inputs; k++) {
        double weight = k == LYAP_SADDLE_DEPTH ? 1 : region->stiffness;
        total += saddle->value[k] = weight * *entry + (k == LYAP_SADDLE_DEPTH) * region->log_level;
        entry += LYAP_LANES;
        for (size_t i = 0; i < saddle->size; i++, entry += LYAP_LANES)
            total += saddle->gradient[k][i] = weight * *entry;
    }
    for (size_t j = 0; j < plant->inputs; j++) {
        struct lyap_interval input = lyap_assured_input(plant, j);
        double command = commands(search, group)[j * LYAP_LANES + lane];
        double more = (region->strength - 1) * (input.hi - input.lo) / 2;
        saddle->low[j] = input.lo - more - command;
        saddle->high[j] = lyap_max(input.hi, input.lo) + more - command;
    }
    return isfinite(total);
}

/*
 * A slight failure deep inside would end the proof there, yet costs little. So it is made urgent,
 * and if that does not mend it, it presses the level down to where it can be excluded.
 */
static double penalise(const struct lyap_growth *region, const struct lyap_saddle_step *step,
                       double depth, struct lyap_growth_pressure *pressure)
{
    double value = step->value, rate = value / region->stiffness, level_share = 1 - step->share;
    if (value < depth && rate > URGENT_SHARE * region->margin) {
        value = lyap_min(value + region->urgency * (rate / region->margin - URGENT_SHARE), depth);
        level_share = value == depth ? 1 : level_share;
    }
    double penalty = exp(lyap_max(value / region->softness, LEAST_EXPONENT));
    penalty = lyap_min(penalty * PENALTY / (GROUPS * LYAP_LANES), MOST_PENALTY);
    pressure->level += penalty * level_share;
    if (depth > INSIDE)
        pressure->worst = lyap_max(pressure->worst, rate - region->margin);
    return penalty;
}

/* The carry is left at the places that were judged, with the commands that go with them. */
static void step_group(struct lyap_growth_search *search, struct lyap_random *random,
                       struct swarm *group, struct lyap_growth_pressure *pressure)
{
    for (size_t lane = 0; lane < LYAP_LANES; lane++)
        load_lane(search, random, group, lane);
    lyap_bptt_forward(search->slopes, group->carry, group->input, search->terms);
    for (size_t lane = 0; lane < LYAP_LANES; lane++) {
        struct lyap_saddle saddle;
        struct lyap_saddle_step step;
        if (!read_saddle(search, group, lane, &saddle)) {
            clear_lane(search, group, lane);
            continue;
        }
        lyap_particle_climb(search->region, &group->particle[lane], random, &saddle, &step);
        for (size_t j = 0; j < saddle.inputs; j++)
            commands(search, group)[j * LYAP_LANES + lane] += (float)step.change[j];
        group->penalty[lane] =
            penalise(search->region, &step, saddle.value[LYAP_SADDLE_DEPTH], pressure);
    }
}

struct lyap_growth_pressure lyap_growth_search_step(struct lyap_growth_search *search,
                                                    struct lyap_random *random)
{
    const struct lyap_growth *region = search->region;
    struct lyap_growth_pressure pressure = {0, -lyap_model_rate(search->problem->base->model)};
    lyap_bptt_begin(search->slopes, region->batch->parameters->values, LYAP_LANES,
                    region->endpoints);
    for (size_t k = 0; k < GROUPS; k++)
        step_group(search, random, &search->group[k], &pressure);
    return pressure;
}

void lyap_growth_search_gradient(struct lyap_growth_search *search, double weight, double *gradient)
{
    const struct lyap_growth *region = search->region;
    float seed[LYAP_SADDLE_INPUTS][LYAP_LANES], unused[CARRY * LYAP_LANES];
    lyap_bptt_begin(search->values, region->batch->parameters->values, LYAP_LANES,
                    region->endpoints);
    for (struct swarm *group = search->group; group < search->group + GROUPS; group++) {
        for (size_t lane = 0; lane < LYAP_LANES; lane++) {
            double penalty = weight * group->penalty[lane], share = group->particle[lane].share;
            seed[LYAP_SADDLE_FAILURE][lane] = (float)(penalty * share * region->stiffness);
            seed[LYAP_SADDLE_DEPTH][lane] = (float)(penalty * (1 - share));
        }
        lyap_bptt_backward(search->values, group->carry, group->input, (float *)seed, unused);
    }
    lyap_bptt_end(search->values, gradient);
}
