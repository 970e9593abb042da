#include "verify/sampling.h"

#include "controller/tick.h"
#include "estimator/disturbances.h"
#include "filter/region_search.h"
#include "plant/constraints.h"

#include <string.h>

#define SAMPLES_A_MOVE 16
#define DECADES 4 /* of the distance from the origin, and from the edge */
#define CORNERS_TRIED 32
#define ROUNDING 1e-12

/* A filter of its own, and as much of an estimator as that reads. */
struct filter_bench {
    const struct lyap_theorem *theorem;
    struct lyap_pool *pool;
    struct lyap_random random;
    struct lyap_filter filter;
    struct lyap_filter_memory memory;
    struct lyap_filter_work work;
    struct lyap_estimator estimator;
    struct lyap_evaluator *evaluator;
    double floor, *margin;
};

static void open_bench(struct filter_bench *bench, const struct lyap_controller *controller,
                       const struct lyap_theorem *theorem, double level)
{
    const struct lyap_kalman *kalman = &controller->plan->kalman;
    struct lyap_flat flat = {NULL, 0};
    *bench =
        (struct filter_bench){theorem, .random = lyap_random_seed(2, 0), controller->plan->filter,
                              .floor = lyap_region_at(level, kalman->level).floor};
    memset(&bench->filter.brake, 0, sizeof bench->filter.brake);
    memset(&bench->filter.recovery, 0, sizeof bench->filter.recovery);
    lyap_filter_bind(&bench->work, &bench->filter, &flat);
    flat = (struct lyap_flat){lyap_pool_doubles(&bench->pool, flat.used), 0};
    lyap_filter_bind(&bench->work, &bench->filter, &flat);
    size_t size = lyap_estimator_bind(&bench->estimator, kalman, NULL);
    lyap_estimator_bind(&bench->estimator, kalman, lyap_pool_doubles(&bench->pool, size));
    bench->evaluator =
        lyap_pool_adopt(&bench->pool, lyap_evaluator_new(theorem->plant, theorem->model, NULL));
    bench->margin = lyap_pool_doubles(&bench->pool, lyap_plant_constraints(theorem->plant)->count);
    bench->work.estimator = &bench->estimator;
    bench->work.now = &bench->evaluator->at;
    bench->work.memory = &bench->memory;
    bench->work.plant_work = bench->estimator.plant_work;
}

static void move_bench(struct filter_bench *bench, const double *operating)
{
    double setpoint[LYAP_MAX_INPUTS];
    lyap_theorem_setpoint(bench->theorem, operating, setpoint);
    lyap_evaluator_move(bench->evaluator, operating, setpoint, false);
}

static double either_sign(struct filter_bench *bench, double size)
{
    return lyap_random_bits(&bench->random) % 2 ? size : -size;
}

static void set_estimate(struct filter_bench *bench, const double *states)
{
    const struct lyap_kalman *kalman = bench->filter.kalman;
    const struct lyap_plant *plant = kalman->plant;
    struct lyap_evaluation *now = &bench->evaluator->at;
    double *mean = bench->estimator.predicted.mean;
    memcpy(mean, now->equilibrium, lyap_plant_point_size(plant) * sizeof *mean);
    memcpy(mean, states, plant->states * sizeof *mean);
    lyap_plant_linearise(plant, bench->work.plant_work, mean);
    lyap_stepper_responses(kalman->stepper, bench->work.plant_work, bench->estimator.response);
    for (size_t j = 0; j < plant->inputs; j++) {
        const struct lyap_variable *input = LYAP_INPUTS(plant, plant->variable) + j;
        mean[kalman->first_load + j] = either_sign(bench, input->disturbance);
        if (kalman->first_rate > kalman->first_gain && input->tolerance > 0)
            mean[kalman->first_gain + j] = either_sign(bench, input->tolerance);
    }
    lyap_evaluate(now, mean);
    lyap_evaluate_context(now);
}

/* The first constraint or range that the next state breaks, or SIZE_MAX. */
static size_t find_breach(struct filter_bench *bench)
{
    const struct lyap_plant *plant = bench->theorem->plant;
    double *point =
        memcpy(bench->work.point, bench->work.next_state, plant->states * sizeof(double));
    lyap_constraint_margins(plant, bench->work.plant_work, point, bench->margin);
    for (size_t k = 0; k < lyap_plant_constraints(plant)->count; k++)
        if (!(bench->margin[k] >= 0))
            return k;
    return SIZE_MAX;
}

/* The region is drawn tight round the state, so the filter must bring V down as was proved. */
static bool fails_at(struct filter_bench *bench, const double *states,
                     struct lyap_counterexample *found)
{
    const struct lyap_filter *filter = &bench->filter;
    const struct lyap_box *box = &filter->limits.box;
    double proposal[LYAP_MAX_INPUTS], lqr[LYAP_MAX_INPUTS];
    struct lyap_filtered filtered;
    set_estimate(bench, states);
    for (size_t j = 0; j < filter->limits.inputs; j++)
        proposal[j] = (box->low[j] + box->high[j]) / 2 +
                      lyap_random_uniform(&bench->random, -3, 3) * filter->limits.half_range[j];
    lyap_evaluate_lqr(bench->work.now, lqr);
    lyap_commands_for(filter->kalman, bench->estimator.predicted.mean, lqr, lqr);
    lyap_box_clamp(box, filter->limits.inputs, lqr, lqr);
    double V = found->V = bench->work.now->V, level = fmax(V, bench->floor);
    bench->work.region = (struct lyap_proved_region){level, bench->floor};
    lyap_region_holds_estimate(&bench->work);
    lyap_filter_command(&bench->work, fmax(V / filter->kalman->level, LYAP_INNER_FLOOR), box,
                        proposal, lqr, &filtered);
    double most_V = lyap_region_barrier(&filter->conditions, level, bench->floor, V);
    bool decays = filtered.sent.next_V <= most_V * (1 + ROUNDING) &&
                  (!filter->conditions.pointwise ||
                   filtered.sent.decay <= LYAP_INNER_FLOOR * filter->conditions.tolerance);
    found->cut = find_breach(bench);
    found->failure = found->cut == SIZE_MAX ? LYAP_FAILS_TO_DECAY : LYAP_FAILS_AT_CUT;
    return !decays || found->cut != SIZE_MAX;
}

/* In turn: anywhere by volume, near the edge, and near the origin. */
static double draw_share(struct lyap_random *random, size_t states, uint64_t sample)
{
    double uniform = lyap_random_uniform(random, 0, 1), small = pow(10, -DECADES * uniform);
    return sample % 3 == 0   ? pow(uniform, 1 / (double)states)
           : sample % 3 == 1 ? 1 - small * small
                             : small;
}

void lyap_sample_region(const struct lyap_controller *controller,
                        const struct lyap_theorem *theorem, double level, uint64_t count,
                        struct lyap_sampling *result)
{
    size_t n = theorem->plant->states;
    struct lyap_counterexample found;
    struct filter_bench bench;
    double direction[LYAP_MAX_STATES];
    open_bench(&bench, controller, theorem, level);
    struct lyap_rays *rays = lyap_rays_new(&bench.pool, theorem);
    result->violations = 0;
    result->lowest.V = INFINITY;
    for (uint64_t sample = 0, drawn = 0; sample < count; drawn++) {
        if (drawn % SAMPLES_A_MOVE == 0 && (!drawn || theorem->coordinates)) {
            lyap_rays_move_at_random(rays, &bench.random);
            move_bench(&bench, rays->operating);
        }
        if (!drawn)
            lyap_rays_fit_spread(rays, level);
        lyap_rays_draw(rays, &bench.random, direction);
        double multiple =
            lyap_rays_allowed_reach(rays, direction, level) * draw_share(&bench.random, n, drawn);
        if (!lyap_rays_allows(rays, direction, multiple))
            continue;
        sample++;
        if (!fails_at(&bench, rays->point, &found))
            continue;
        result->violations++;
        memcpy(mempcpy(found.x, rays->point, n * sizeof(double)), rays->operating,
               theorem->coordinates * sizeof(double));
        if (found.V < result->lowest.V)
            result->lowest = found;
    }
    lyap_pool_free(bench.pool);
}

bool lyap_filter_fails_at(const struct lyap_controller *controller,
                          const struct lyap_theorem *theorem, double level, const double *x)
{
    struct lyap_counterexample found;
    struct filter_bench bench;
    bool fails = false;
    open_bench(&bench, controller, theorem, level);
    move_bench(&bench, LYAP_CONTEXT(theorem->plant, x));
    for (int corner = 0; corner < CORNERS_TRIED; corner++)
        fails |= fails_at(&bench, x, &found);
    lyap_pool_free(bench.pool);
    return fails;
}
