/*
 * Choosing the brake's step. A short one stops soonest, but saturates, and may lose an unstable
 * plant or outrun a rollout. So each is tried, from the same random starts.
 */
#include "filter/rollout.h"

#include "base/number.h"
#include "base/random.h"
#include "math/logarithm.h"
#include "math/solve.h"
#include "plant/constraints.h"

#include <stdlib.h>
#include <string.h>

/* Larger plants keep the gain of the working point. */
#define MOST_FOLLOWED_STATES 64
/* Past this size, only the step that suits the LQR's rate is tried. */
#define MOST_TRIED_STATES 200
#define STARTS 64
#define LEAST_STARTS 8
#define MOST_PERIODS 16384
/* The search ends this many doublings after its best. */
#define PATIENCE 3
/* A longer step is cheaper, so it may lose this much merit, over the steps that a course has. */
#define THRIFT 3.0
/* The model's errors cost a brake about this share of its reach. */
#define DOUBTED 0.25
/* The least step, as a share of the time in which an input slews through half of its range. */
#define SLEWING_STEP 0.3
#define LEAST_UNIT_SHARE 0.2 /* of a state's greatest unit at any start */

struct brake_trial {
    struct lyap_rollout rollout;
    struct lyap_authority authority;
    const double *working_point;
    double *start, *memory;
};

static void draw_start(struct brake_trial *trial, size_t number)
{
    const struct lyap_plant *plant = trial->rollout.work.brake->step.kalman->plant;
    struct lyap_random random = lyap_random_seed(1, number);
    double share = lyap_random_uniform(&random, 0, 1);
    memcpy(trial->start, trial->working_point, lyap_plant_point_size(plant) * sizeof(double));
    for (size_t i = 0; i < plant->states; i++) {
        const struct lyap_variable *state = &plant->variable[i];
        double low = lyap_max(state->min, state->limit_min) - trial->start[i];
        double high = lyap_min(state->max, state->limit_max) - trial->start[i];
        trial->start[i] += share * lyap_random_uniform(&random, isinf(low) ? -state->scale : low,
                                                       isinf(high) ? state->scale : high);
    }
    const struct lyap_box *box = &trial->authority.box;
    for (size_t j = 0; j < plant->inputs; j++)
        trial->authority.last[j] = (1 - share) * trial->authority.usual[j] +
                                   share * lyap_random_uniform(&random, box->low[j], box->high[j]);
}

/* 0 for a start that is lost, and else less the more room the brake takes. */
static double judge(const struct lyap_rollout *rollout)
{
    const struct lyap_constraints *all =
        lyap_plant_constraints(rollout->work.brake->step.kalman->plant);
    const struct lyap_brake_work *work = &rollout->work;
    double mean = 0, most = 0;
    if (!(rollout->left < LYAP_NEARLY_STOPPED))
        return 0;
    for (size_t k = 0; k < all->count; k++) {
        if (rollout->least[k] < lyap_min(rollout->now[k], 0))
            return 0;
        double travel = lyap_max(rollout->now[k] - rollout->least[k], 0);
        if (k >= all->hard || !(work->scale[k] > 0))
            continue;
        double room = (travel + DOUBTED * work->reach[k]) / work->scale[k];
        mean += room / (double)all->hard;
        most = lyap_is_prompt(work, k) ? most : lyap_max(room, most);
    }
    return 1 / (1 + lyap_max(mean, most));
}

static size_t bind_trial(struct brake_trial *trial, const struct lyap_brake *brake, double *memory)
{
    const struct lyap_plant *plant = brake->step.kalman->plant;
    struct lyap_flat flat = {memory, 0};
    struct lyap_brake_work *work = &trial->rollout.work;
    lyap_rollout_bind(&trial->rollout, brake, &flat);
    work->plant_work = lyap_flat_doubles(&flat, lyap_plant_work_size(plant));
    work->scratch = lyap_flat_doubles(&flat, lyap_brake_scratch_size(plant));
    trial->memory = lyap_flat_doubles(&flat, lyap_brake_schedule_size(brake));
    trial->start = lyap_flat_doubles(&flat, lyap_plant_point_size(plant));
    trial->rollout.authority = &trial->authority;
    return flat.used;
}

/*
 * The inputs may lose their hold on a state somewhere, as on a unicycle's sideways motion. Weighted
 * by its unit there, the least sideways load would call for a violent course.
 */
static void find_least_units(struct brake_trial *trial, struct lyap_brake *brake, size_t starts)
{
    size_t n = brake->step.kalman->plant->states;
    brake->least_unit = lyap_doubles(n);
    for (size_t number = 0; number < starts; number++) {
        draw_start(trial, number);
        const double *unit = lyap_brake_units(&trial->rollout.work, trial->start);
        for (size_t i = 0; i < n; i++)
            if (isfinite(unit[i]))
                brake->least_unit[i] = lyap_max(LEAST_UNIT_SHARE * unit[i], brake->least_unit[i]);
    }
}

/* Solves the brake at the working point, and returns its merit over so many starts. */
static double try_brake(struct lyap_brake *brake, const double *working_point, size_t starts)
{
    const struct lyap_kalman *kalman = brake->step.kalman;
    const struct lyap_plant *plant = kalman->plant;
    struct brake_trial trial = {.working_point = working_point};
    struct lyap_brake_work *work = &trial.rollout.work;
    size_t bytes = lyap_brake_schedule_size(brake) * sizeof(double);
    double *memory = lyap_doubles(bind_trial(&trial, brake, NULL)), merit = 0;
    bind_trial(&trial, brake, memory);
    lyap_authority_nominal(&trial.authority, brake->limits, kalman,
                           LYAP_INPUTS(plant, working_point));
    lyap_brake_use_schedule(work, trial.memory);
    find_least_units(&trial, brake, starts);
    lyap_brake_solve(work, 0, working_point, LYAP_BRAKE_COLD_ITERATIONS);
    lyap_brake_spread(work);
    brake->nominal = memcpy(lyap_alloc(1, bytes), trial.memory, bytes);
    for (size_t number = 0; number < starts; number++) {
        draw_start(&trial, number);
        memcpy(trial.memory, brake->nominal, bytes);
        for (size_t leg = 0; leg < LYAP_BRAKE_LEGS && brake->follows; leg++) {
            lyap_rollout_solve_leg(&trial.rollout, leg, trial.start, LYAP_BRAKE_STEPS);
            if (!leg) {
                lyap_brake_spread(work);
                lyap_rollout_run(&trial.rollout, trial.start);
            }
        }
        lyap_rollout_run(&trial.rollout, trial.start);
        merit += judge(&trial.rollout);
    }
    free(memory);
    return merit;
}

/*
 * Whether each oscillation that lasts has 16 steps to its period. The trials judge a brake by its
 * own steps, so they miss that one which aliases a swing would push with it on the ticks between.
 * With any growth divided out, an eigenvalue of four steps that is within sqrt(2) of 1 has either
 * turned by less than a right angle, or died away.
 */
static bool resolves_motion(const struct lyap_brake *brake)
{
    size_t n = brake->step.kalman->plant->states;
    struct lyap_brake_work work = {.brake = brake};
    lyap_brake_use_schedule(&work, brake->nominal);
    double *change = lyap_doubles(2 * n * n), *twice = change + n * n;
    lyap_matmul(n, n, n, work.leg[0].jacobian, work.leg[0].jacobian, twice);
    lyap_matmul(n, n, n, twice, twice, change);
    double growth = lyap_max(lyap_spectral_radius(n, change), 1);
    for (size_t i = 0; i < n; i++)
        change[i * (n + 1)] -= growth;
    bool resolves = lyap_spectral_radius(n, change) <= M_SQRT2 * growth;
    free(change);
    return resolves;
}

void lyap_brake_open(struct lyap_brake *brake, const struct lyap_kalman *kalman,
                     const struct lyap_input_limits *limits, const double *working_point)
{
    size_t n = kalman->plant->states, since = 0;
    size_t starts = n > MOST_TRIED_STATES          ? 0
                    : n > MOST_FOLLOWED_STATES / 2 ? LEAST_STARTS
                                                   : STARTS;
    /* No brake can act sooner than it hears of the machine. */
    double least = 2 + kalman->delay + lyap_plant_sample_period(kalman->plant) / kalman->period;
    /* Nor can it let go sooner than the slew allows. */
    for (size_t j = 0; j < limits->inputs; j++)
        least = lyap_max(least, limits->half_range[j] / limits->step[j] * SLEWING_STEP);
    double suited = kalman->loop_time / kalman->period / (2 * LYAP_BRAKE_STEPS), best = 0;
    *brake = (struct lyap_brake){0};
    for (size_t periods = (size_t)lyap_max(least, starts ? 2 : lyap_max(suited, 2));
         since < PATIENCE; periods *= 2) {
        struct lyap_brake tried = {.limits = limits, .follows = n <= MOST_FOLLOWED_STATES};
        lyap_coarse_step_open(&tried.step, kalman, periods);
        double merit = try_brake(&tried, working_point, starts);
        bool resolves = resolves_motion(&tried);
        if (brake->nominal && !resolves) {
            lyap_brake_close(&tried);
            break;
        }
        bool wins = best > 0 ? merit >= (1 - THRIFT / (double)tried.step.most_steps) * best
                             : merit > 0 || !brake->nominal || (double)periods <= suited;
        lyap_brake_close(wins ? brake : &tried);
        if (wins)
            *brake = tried;
        since = merit > best || best == 0 ? 0 : since + 1;
        best = lyap_max(best, merit);
        if (!starts || !resolves || periods >= MOST_PERIODS)
            break;
    }
}

void lyap_brake_close(struct lyap_brake *brake)
{
    lyap_coarse_step_close(&brake->step);
    free(brake->nominal);
    free(brake->least_unit);
    brake->nominal = brake->least_unit = NULL;
}
