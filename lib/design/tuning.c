#include "design/tuning.h"

#include "base/memory.h"
#include "design/steps.h"
#include "linalg/dense.h"
#include "math/kernels.h"
#include "math/riccati.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* An input is at its limit at no less than this many noise bounds, so a sigma moves it by 2 %. */
#define NOISE_REACH 5
/* A state with no range has nothing to keep to, and its scale may be a mere default. */
#define UNRANGED_SHARE 0.01
/* No state leaves its range in a step of this share of a setpoint's scale. */
#define ORDINARY_STEP 0.25
/* The tube of such a step is this many bounds wide, and a policy may go anywhere in it. */
#define REGION 12
/* Crossover frequency times lag, in radians, before the shift and after it. They leave a margin
   for the estimator and for an error of gain. */
#define UNSHIFTED_LAG 0.3
#define SHIFTED_LAG 0.45
#define MOST_ROUNDS 8
#define MOST_FACTOR 16 /* on a weight, in one round */
#define BALANCED 1.1
#define SHIFT_BISECTIONS 5
#define SOFTENING 4
#define MOST_SOFTENINGS 6
/* Stiffness is given up only for steps that are this much better. */
#define WORTHWHILE 1.3

struct tuner {
    struct lyap_lqr lqr;
    const struct lyap_plant *plant;
    size_t states, inputs;
    double lag, shift, softness;
    double bound[LYAP_MAX_INPUTS]; /* of each setpoint */
    double *weight, *p, *k;
};

bool lyap_solve_lqr(const struct lyap_linear *linear, const double *weight, double softness,
                    double shift, double *p, double *k)
{
    size_t n = linear->states, m = linear->inputs;
    double *q = lyap_doubles(n * n), *r = lyap_doubles(m * m);
    for (size_t i = 0; i < n; i++)
        q[i * n + i] = weight[i];
    for (size_t i = 0; i < m; i++)
        r[i * m + i] = weight[n + i] * softness;
    struct lyap_scratch scratch = lyap_dense_scratch(n, m);
    bool solved = lyap_riccati_definite(
        scratch, &(struct lyap_regulator){n, m, linear->a, linear->b, q, r, shift, linear->period},
        p, k);
    free(q), free(r), free(scratch.next);
    return solved;
}

static bool solve(struct tuner *t)
{
    return lyap_solve_lqr(t->lqr.linear, t->weight, t->softness, t->shift, t->p, t->k);
}

static double held_rate(const struct tuner *t)
{
    return lyap_linear_decay(t->lqr.linear, t->p, t->k).held;
}

static double typical_size(const struct lyap_plant *plant, size_t state)
{
    return fmax(plant->variable[state].scale, NOISE_REACH * lyap_model_noise_bound(plant, state));
}

/* Bryson's rule: each of these sizes costs as much as an input at its limit. */
static void start(struct tuner *t)
{
    const struct lyap_plant *plant = t->plant;
    const double *unit = t->lqr.linear->scale;
    double balanced = 0; /* the setpoints' scale in balanced units */
    for (size_t s = 0; s < plant->setpoints; s++)
        balanced = fmax(balanced, plant->variable[plant->setpoint_state[s]].scale /
                                      unit[plant->setpoint_state[s]]);
    for (size_t i = 0; i < t->states; i++) {
        const struct lyap_variable *state = &plant->variable[i];
        double size = typical_size(plant, i);
        bool is_free = isinf(state->max - state->min) && isinf(state->limit_max - state->limit_min);
        if (is_free)
            size = fmax(size, balanced * unit[i]);
        t->weight[i] =
            (is_free ? UNRANGED_SHARE : 1) / sqrt((double)state->size) * pow(unit[i] / size, 2);
    }
    for (size_t s = 0; s < plant->setpoints; s++) {
        size_t i = plant->setpoint_state[s];
        t->bound[s] = lyap_model_default_bound(plant, i) / unit[i];
        t->weight[i] = pow(unit[i] / typical_size(plant, i), 2);
    }
    for (size_t j = 0; j < t->inputs; j++)
        t->weight[t->states + j] = 1;
}

/*
 * V is scaled to the setpoint whose tube is loosest, and another's would then be too tight for its
 * noise. So each setpoint's weight is scaled by its tube's share of its bound. Every other weight
 * follows the setpoints that its variable moves with, which leaves the gains much as they are.
 */
static void even_tubes(const struct tuner *t, double *factor)
{
    size_t n = t->states, count = t->plant->setpoints;
    const size_t *state = t->plant->setpoint_state;
    double *x = lyap_dense_copy(n * n, t->p), excess[LYAP_MAX_INPUTS], mean = 0;
    bool inverted = count > 1 && lyap_dense_invert_definite(n, x);
    for (size_t s = 0; s < count && inverted; s++) {
        excess[s] = log(x[state[s] * (n + 1)] / pow(t->bound[s], 2));
        mean += excess[s] / (double)count;
    }
    for (size_t i = 0; i < n + t->inputs; i++) {
        double sum = 0, total = 0;
        for (size_t s = 0; s < count && inverted; s++) {
            const double *row = x + state[s] * n;
            double together = i < n ? row[i] : lyap_dot(n, t->k + (i - n) * n, row);
            double share = together * together / row[state[s]];
            sum += share * (excess[s] - mean), total += share;
        }
        factor[i] = total > 0 ? exp(sum / total) : 1;
    }
    for (size_t s = 0; s < count && inverted; s++)
        factor[state[s]] = exp(excess[s] - mean);
    free(x);
}

static void respect_limits(const struct tuner *t, double most_lag, double *factor)
{
    double *excursion = lyap_doubles(t->states);
    lyap_steps_excursions(&t->lqr, ORDINARY_STEP, excursion);
    for (size_t s = 0; s < t->plant->setpoints; s++)
        excursion[t->plant->setpoint_state[s]] = 0;
    for (size_t i = 0; i < t->states; i++)
        factor[i] *= pow(fmax(1, excursion[i]), 2);
    /* The lag grows as the fourth root of a weight on a mass, and more slowly near deadbeat. */
    for (size_t j = 0; j < t->inputs; j++)
        factor[t->states + j] *= pow(fmax(1, lyap_lqr_undone(&t->lqr, j) * t->lag / most_lag), 3);
    free(excursion);
}

/* Starts and ends with a solution. With no `most_lag`, it only evens the tubes. */
static void balance(struct tuner *t, double most_lag)
{
    size_t count = t->states + t->inputs;
    double *factor = lyap_doubles(count), *before = lyap_doubles(count);
    bool moving = true;
    for (int round = 0; round < MOST_ROUNDS && moving; round++) {
        even_tubes(t, factor);
        if (most_lag > 0)
            respect_limits(t, most_lag, factor);
        memcpy(before, t->weight, count * sizeof *before);
        moving = false;
        for (size_t i = 0; i < count; i++) {
            t->weight[i] *= fmin(fmax(factor[i], 1.0 / MOST_FACTOR), MOST_FACTOR);
            moving |= factor[i] > BALANCED || factor[i] < 1 / BALANCED;
        }
        if (!solve(t)) {
            memcpy(t->weight, before, count * sizeof *before);
            solve(t);
            break;
        }
    }
    free(factor), free(before);
}

/* Light weights leave directions in which V hardly falls. A shift rounds them off, while cheap. */
static bool choose_shift(struct tuner *t)
{
    size_t n = t->states;
    t->shift = 0;
    if (!solve(t))
        return false;
    double *unshifted = lyap_dense_copy(n * n, t->p), chosen = 0;
    double rate = held_rate(t), high = fmax(lyap_lqr_crossover(&t->lqr), rate);
    double low = fmax(rate / 4, 1e-6 * high);
    double fastest =
        fmax(lyap_lqr_crossover(&t->lqr), SHIFTED_LAG / t->lag / t->lqr.linear->period);
    for (int i = 0; i < SHIFT_BISECTIONS; i++) {
        t->shift = sqrt(low * high);
        if (solve(t) && lyap_lqr_crossover(&t->lqr) <= fastest &&
            lyap_dense_is_positive(n, unshifted, -1.0 / LYAP_SHIFT_PRICE, t->p))
            chosen = low = t->shift;
        else
            high = t->shift;
    }
    free(unshifted);
    t->shift = chosen;
    return solve(t);
}

/* The share of V's level at REGION bounds up to which the inputs can keep it falling; at most 1. */
static double region_share(const struct tuner *t, double alpha)
{
    size_t n = t->states;
    double *x = lyap_dense_copy(n * n, t->p), wanted = INFINITY;
    bool inverted = lyap_dense_invert_definite(n, x);
    for (size_t s = 0; s < t->plant->setpoints && inverted; s++)
        wanted =
            fmin(wanted, pow(REGION * t->bound[s], 2) / x[t->plant->setpoint_state[s] * (n + 1)]);
    free(x);
    return fmin(lyap_lqr_region(&t->lqr, alpha) / wanted, 1);
}

/* A stiff loop that saturates can be slower than a soft one, or lose the plant. */
static void choose_softness(struct tuner *t)
{
    double best = -1, softness = 1, shift = 0;
    for (int i = 0; i < MOST_SOFTENINGS && choose_shift(t); i++) {
        double most = LYAP_ALPHA_SHARE * held_rate(t);
        struct lyap_pace pace = lyap_steps_pace(&t->lqr, most);
        double merit = pace.merit * region_share(t, pace.alpha);
        if (merit > WORTHWHILE * best)
            best = merit, softness = t->softness, shift = t->shift;
        if (most <= WORTHWHILE * best)
            break;
        t->softness *= SOFTENING;
    }
    for (size_t j = 0; j < t->inputs; j++)
        t->weight[t->states + j] *= softness;
    t->softness = 1, t->shift = shift;
}

double lyap_tune(const struct lyap_linear *linear, const double *setpoint, double lag,
                 double *weight)
{
    size_t n = linear->states, m = linear->inputs;
    double *p = lyap_doubles(n * n), *k = lyap_doubles(m * n);
    struct tuner t = {
        {linear, setpoint, p, k}, linear->plant, n, m, lag, .softness = 1, .p = p, .k = k};
    t.weight = weight;
    start(&t);
    if (solve(&t)) {
        balance(&t, UNSHIFTED_LAG);
        choose_softness(&t);
    }
    if (solve(&t)) {
        balance(&t, SHIFTED_LAG);
        balance(&t, 0);
    }
    free(p), free(k);
    return t.shift;
}
