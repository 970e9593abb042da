#include "design/steps.h"

#include "base/memory.h"
#include "base/random.h"
#include "linalg/dense.h"
#include "math/kernels.h"
#include "math/riccati.h"
#include "reference/reference.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The share of its authority that an input keeps with the default error in its gain. */
#define WEAK 0.8
/* V may pass the envelope by this factor, so that the first instants do not decide. */
#define SLACK 1.1
/* A step is over when V has fallen by this much: from a scale to the default bound. */
#define ARRIVED 4e-4
#define MOST_TICKS 2000
/* Ticks that undo less of an error than this are merged, so that a slow loop still arrives. */
#define LEAST_UNDONE 0.1
#define MOST_HALVINGS 8
#define DIRECTIONS 256

struct bench {
    const struct lyap_lqr *lqr;
    size_t states, inputs;
    double period, *step; /* advances the states, then the inputs */
    double *z, *next, *work, *point;
    double *excursion; /* of each state, against its range */
    struct lyap_pool *pool;
};

double lyap_lqr_undone(const struct lyap_lqr *lqr, size_t input)
{
    size_t n = lqr->linear->states, m = lqr->linear->inputs;
    double undone = 0;
    for (size_t i = 0; i < n; i++)
        undone += lqr->k[input * n + i] * lqr->linear->held_b[i * m + input];
    return undone;
}

double lyap_lqr_crossover(const struct lyap_lqr *lqr)
{
    double most = 0;
    for (size_t j = 0; j < lqr->linear->inputs; j++)
        most = fmax(most, lyap_lqr_undone(lqr, j));
    return most / lqr->linear->period;
}

/*
 * Along z the plant's own part of dV/dt grows with the square, and the inputs' only in proportion.
 */
static double level_along(const struct lyap_lqr *lqr, double alpha, const double *z, double *slope)
{
    const struct lyap_linear *linear = lqr->linear;
    size_t n = linear->states, m = linear->inputs;
    lyap_matvec(n, n, lqr->p, z, slope);
    double V = lyap_dot(n, z, slope), rise = alpha * V, fall = 0;
    for (size_t i = 0; i < n; i++)
        rise += 2 * slope[i] * lyap_dot(n, linear->a + i * n, z);
    for (size_t j = 0; j < m; j++) {
        const struct lyap_variable *input = LYAP_INPUTS(linear->plant, linear->plant->variable) + j;
        double held = LYAP_INPUTS(linear->plant, linear->point)[j], effect = 0;
        for (size_t i = 0; i < n; i++)
            effect += 2 * slope[i] * linear->b[i * m + j] / linear->scale[n + j];
        fall += fmax(effect * (held - input->min), effect * (held - input->max));
    }
    return rise > 0 ? V * pow(fall / rise, 2) : INFINITY;
}

double lyap_lqr_region(const struct lyap_lqr *lqr, double alpha)
{
    size_t n = lqr->linear->states;
    struct lyap_random random = lyap_random_seed(1, 0);
    double *root = lyap_dense_copy(n * n, lqr->p), *z = lyap_doubles(DIRECTIONS * n);
    double *slope = lyap_doubles(n), level = INFINITY;
    for (size_t i = 0; i < DIRECTIONS * n; i++)
        z[i] = lyap_random_normal(&random);
    if (lyap_dense_cholesky(n, root))
        lyap_trsm("RUT", DIRECTIONS, n, root, z);
    for (size_t k = 0; k < DIRECTIONS; k++)
        level = fmin(level, level_along(lqr, alpha, z + k * n, slope));
    free(root), free(z), free(slope);
    return level;
}

static struct bench open_bench(const struct lyap_lqr *lqr, double rate)
{
    const struct lyap_linear *linear = lqr->linear;
    size_t n = linear->states, m = linear->inputs;
    struct bench bench = {lqr, n, m, .period = linear->period};
    double speed = fmax(lyap_lqr_crossover(lqr), rate);
    if (speed > 0)
        bench.period = fmax(bench.period, LEAST_UNDONE / speed);
    bench.step = lyap_pool_doubles(&bench.pool, (n + m) * (n + m));
    bench.z = lyap_pool_doubles(&bench.pool, n + m);
    bench.next = lyap_pool_doubles(&bench.pool, n);
    bench.excursion = lyap_pool_doubles(&bench.pool, n);
    bench.work = lyap_pool_doubles(&bench.pool, lyap_plant_work_size(linear->plant));
    bench.point = lyap_pool_doubles(&bench.pool, lyap_plant_point_size(linear->plant));
    struct lyap_scratch scratch = lyap_dense_scratch(n, m);
    lyap_regulator_sample(
        scratch, &(struct lyap_regulator){n, m, linear->a, linear->b, .period = bench.period},
        bench.step, NULL);
    free(scratch.next);
    return bench;
}

/* Starts at rest at another setpoint. False if the plant cannot rest there. */
static bool place(struct bench *bench, size_t trial, double share)
{
    const struct lyap_linear *linear = bench->lqr->linear;
    const struct lyap_plant *plant = linear->plant;
    double from[LYAP_MAX_INPUTS];
    memcpy(from, bench->lqr->setpoint, plant->setpoints * sizeof *from);
    from[trial / 2] +=
        (trial % 2 ? share : -share) * plant->variable[plant->setpoint_state[trial / 2]].scale;
    if (!lyap_reference_point(plant, bench->work, LYAP_CONTEXT(plant, linear->point), from,
                              bench->point, NULL))
        return false;
    for (size_t i = 0; i < bench->states; i++)
        bench->z[i] = (bench->point[i] - linear->point[i]) / linear->scale[i];
    return true;
}

static double value(struct bench *bench)
{
    lyap_matvec(bench->states, bench->states, bench->lqr->p, bench->z, bench->next);
    return lyap_dot(bench->states, bench->z, bench->next);
}

static void advance(struct bench *bench)
{
    const struct lyap_linear *linear = bench->lqr->linear;
    size_t n = bench->states;
    for (size_t j = 0; j < bench->inputs; j++) {
        const struct lyap_variable *input = LYAP_INPUTS(linear->plant, linear->plant->variable) + j;
        double held = LYAP_INPUTS(linear->plant, linear->point)[j];
        double per_unit = WEAK / linear->scale[n + j];
        bench->z[n + j] = fmin(
            fmax(-lyap_dot(n, bench->lqr->k + j * n, bench->z), (input->min - held) * per_unit),
            (input->max - held) * per_unit);
    }
    lyap_matvec(n, n + bench->inputs, bench->step, bench->z, bench->next);
    memcpy(bench->z, bench->next, n * sizeof *bench->z);
}

static double share_of_room(const struct bench *bench, size_t i, double low, double high)
{
    const struct lyap_linear *linear = bench->lqr->linear;
    double error = bench->z[i] * linear->scale[i],
           room = (error > 0 ? high : low) - linear->point[i];
    return room != 0 ? error / room : 0;
}

/*
 * The fastest envelope that V stays under; not positive if V rises. A barrier would hold the
 * motion at a hard limit, and so slow it by as much as it passes that limit here.
 */
static double run(struct bench *bench)
{
    const struct lyap_variable *state = bench->lqr->linear->plant->variable;
    double first = value(bench), V = first, alpha = INFINITY, excess = 1;
    for (int tick = 1; tick <= MOST_TICKS && V > ARRIVED * first && alpha > 0; tick++) {
        advance(bench);
        V = value(bench);
        alpha = fmin(alpha, log(SLACK * first / V) / (tick * bench->period));
        for (size_t i = 0; i < bench->states; i++) {
            excess = fmax(excess, share_of_room(bench, i, state[i].limit_min, state[i].limit_max));
            bench->excursion[i] =
                fmax(bench->excursion[i], share_of_room(bench, i, state[i].min, state[i].max));
        }
    }
    return alpha / excess;
}

/* Halving a saturated step doubles its pace, so the square prefers the greatest that is sound. */
static struct lyap_pace try_steps(struct bench *bench, size_t trial, double most)
{
    struct lyap_pace best = {0};
    double worth = 1;
    for (int halving = 0; halving < MOST_HALVINGS && worth * most > best.merit; halving++) {
        if (!place(bench, trial, ldexp(1, -halving)))
            continue;
        double alpha = fmin(run(bench), most);
        if (alpha * worth > best.merit)
            best = (struct lyap_pace){alpha, alpha * worth};
        worth /= 4;
    }
    return best;
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

struct lyap_pace lyap_steps_pace(const struct lyap_lqr *lqr, double most)
{
    struct bench bench = open_bench(lqr, most);
    double alpha[2 * LYAP_MAX_INPUTS] = {most}, merit[2 * LYAP_MAX_INPUTS] = {0};
    size_t count = 0;
    for (size_t trial = 0; trial < 2 * lqr->linear->plant->setpoints; trial++) {
        struct lyap_pace pace = try_steps(&bench, trial, most);
        if (pace.merit > 0)
            alpha[count] = pace.alpha, merit[count++] = pace.merit;
    }
    lyap_pool_free(bench.pool);
    qsort(alpha, count, sizeof *alpha, ascending);
    qsort(merit, count, sizeof *merit, ascending);
    return (struct lyap_pace){alpha[count / 4], merit[count / 4]};
}

void lyap_steps_excursions(const struct lyap_lqr *lqr, double share, double *excursion)
{
    struct bench bench = open_bench(lqr, 0);
    for (size_t trial = 0; trial < 2 * lqr->linear->plant->setpoints; trial++)
        if (place(&bench, trial, share))
            run(&bench);
    memcpy(excursion, bench.excursion, bench.states * sizeof *excursion);
    lyap_pool_free(bench.pool);
}
