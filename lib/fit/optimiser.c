#include "fit/optimiser.h"

#include "base/number.h"
#include "linalg/dense.h"
#include "math/kernels.h"

#include <stdlib.h>
#include <string.h>

#define MAX_ITERATIONS 100
#define MAX_TRIALS 8
/* The log-likelihood that is not worth another pass: a seventh of a sigma in one unknown. */
#define NEGLIGIBLE 0.01
#define NEGLIGIBLE_FOR_A_ROW 2e-6
/* In one step a variance may fall by this factor, and rise by its square. */
#define VARIANCE_FACTOR 100.0
#define LEAST_DAMPING 1e-12
#define FIRST_DAMPING 1e-4

struct search {
    struct lyap_fit_problem *problem;
    struct lyap_fit_slopes slopes;
    double *step, *trial;
    double cost, damping;
    bool is_cautious; /* steps keep to each unknown's reach */
    struct lyap_pool *pool;
};

struct lyap_fit_slopes lyap_fit_slopes_new(const struct lyap_fit_problem *problem,
                                           struct lyap_pool **pool)
{
    return (struct lyap_fit_slopes){lyap_pool_doubles(pool, problem->count),
                                    lyap_pool_doubles(pool, problem->count * problem->count)};
}

static double distance(const struct lyap_unknown *unknown, double value)
{
    return unknown->is_logarithmic ? log(value / unknown->guess) : value - unknown->guess;
}

double lyap_fit_prior_spread(const struct lyap_fit_problem *problem, size_t unknown)
{
    const struct lyap_unknown *prior = &problem->unknown[unknown];
    return hypot(prior->spread, distance(prior, problem->value[unknown]));
}

static double prior_cost(const struct lyap_fit_problem *problem, const double *value)
{
    double cost = 0;
    for (size_t k = 0; k < problem->count; k++)
        cost += lyap_square(distance(&problem->unknown[k], value[k]) /
                            lyap_fit_prior_spread(problem, k));
    return cost / 2;
}

void lyap_fit_add_prior(const struct lyap_fit_problem *problem, struct lyap_fit_slopes *slopes)
{
    size_t count = problem->count;
    for (size_t k = 0; k < count; k++) {
        double weight = 1 / lyap_square(lyap_fit_prior_spread(problem, k));
        slopes->gradient[k] += weight * distance(&problem->unknown[k], problem->value[k]);
        if (problem->unknown[k].is_fixed) {
            slopes->gradient[k] = 0;
            for (size_t j = 0; j < count; j++)
                slopes->information[k * count + j] = slopes->information[j * count + k] = 0;
        }
        slopes->information[k * count + k] += weight;
    }
}

static struct search search_open(struct lyap_fit_problem *problem)
{
    struct search search = {problem, .damping = LEAST_DAMPING};
    search.slopes = lyap_fit_slopes_new(problem, &search.pool);
    search.step = lyap_pool_doubles(&search.pool, problem->count);
    search.trial = lyap_pool_doubles(&search.pool, problem->count);
    return search;
}

static bool find_slopes(struct search *search)
{
    struct lyap_fit_problem *problem = search->problem;
    size_t count = problem->count;
    memset(search->slopes.gradient, 0, count * sizeof(double));
    memset(search->slopes.information, 0, count * count * sizeof(double));
    search->cost = lyap_fit_predict(problem, &(struct lyap_fit_pass){problem->value, 1,
                                                                     .slopes = &search->slopes}) +
                   prior_cost(problem, problem->value);
    lyap_fit_add_prior(problem, &search->slopes);
    return isfinite(search->cost + lyap_dense_norm(count, count, search->slopes.information));
}

static bool is_noise(const struct lyap_fit_problem *problem, size_t unknown)
{
    return unknown >= problem->first_noise && unknown < problem->shared;
}

/* The part of a step that keeps a delay from below 0, and a variance within its factor. */
static double allowed(const struct lyap_fit_problem *problem, size_t k, double step)
{
    if (is_noise(problem, k))
        return lyap_clamp(step, (1 / VARIANCE_FACTOR - 1) / 2,
                          (VARIANCE_FACTOR * VARIANCE_FACTOR - 1) / 2);
    return k == problem->delay ? lyap_max(step, -problem->value[k]) : step;
}

/* For the unknowns that are not pinned: NaN there, and elsewhere the step that they must take. */
static bool solve_rest(const struct search *search, const double *pinned)
{
    size_t count = search->problem->count;
    const double *gradient = search->slopes.gradient;
    double *matrix = lyap_dense_copy(count * count, search->slopes.information),
           *step = search->step;
    for (size_t k = 0; k < count; k++) {
        matrix[k * count + k] *= 1 + search->damping;
        if (search->is_cautious)
            matrix[k * count + k] += fabs(gradient[k]) / search->problem->unknown[k].reach;
        step[k] = -gradient[k];
    }
    for (size_t k = 0; k < count; k++)
        for (size_t j = 0; j < count && !isnan(pinned[k]); j++) {
            step[j] = j == k ? pinned[k] : step[j] - matrix[j * count + k] * pinned[k];
            matrix[j * count + k] = matrix[k * count + j] = j == k;
        }
    bool is_definite = lyap_dense_cholesky(count, matrix);
    if (is_definite) {
        lyap_trsm("LUT", count, 1, matrix, step);
        lyap_trsm("LUN", count, 1, matrix, step);
    }
    free(matrix);
    return is_definite;
}

/* Returns the fall in cost that the step should bring; NaN if there is no step. */
static double solve(const struct search *search)
{
    size_t count = search->problem->count;
    double *step = search->step, *pinned = search->trial, *pull = search->trial;
    for (size_t k = 0; k < count; k++)
        pinned[k] = NAN;
    for (size_t round = 0, worst = 0; round <= count && worst < count; round++) {
        if (!solve_rest(search, pinned))
            return NAN;
        double most = 1 + 1e-9;
        worst = count;
        for (size_t k = 0; k < count; k++) {
            double excess = fabs(step[k] / allowed(search->problem, k, step[k]));
            if (excess > most && isnan(pinned[k]))
                most = excess, worst = k;
        }
        if (worst < count)
            pinned[worst] = allowed(search->problem, worst, step[worst]);
    }
    lyap_matvec(count, count, search->slopes.information, step, pull);
    return -lyap_dot(count, search->slopes.gradient, step) - lyap_dot(count, pull, step) / 2;
}

/* The likelihood is nearest to quadratic in a noise's variance, so that takes the step. */
static double try_step(const struct search *search)
{
    struct lyap_fit_problem *problem = search->problem;
    for (size_t k = 0; k < problem->count; k++) {
        double value = problem->value[k], step = search->step[k];
        search->trial[k] = is_noise(problem, k)                 ? value * sqrt(1 + 2 * step)
                           : problem->unknown[k].is_logarithmic ? value * exp(step)
                                                                : value + step;
    }
    return lyap_fit_predict(problem, &(struct lyap_fit_pass){.value = search->trial}) +
           prior_cost(problem, search->trial);
}

/* Takes a step that lowers the cost, and returns by how much; 0 if none is worth taking. */
static double descend(struct search *search, double negligible)
{
    struct lyap_fit_problem *problem = search->problem;
    for (size_t trial = 0; trial < MAX_TRIALS; trial++) {
        double expected = solve(search);
        if (fabs(expected) < negligible)
            return 0;
        double fall = !(expected > 0) ? 0 : search->cost - try_step(search);
        if (fall > fabs(expected) / 2 || fall > (double)problem->rows)
            search->damping = lyap_max(search->damping / 10, LEAST_DAMPING);
        else if (!(fall > fabs(expected) / 4))
            search->damping = lyap_max(search->damping * 10, FIRST_DAMPING);
        if (fall > 0) {
            memcpy(problem->value, search->trial, problem->count * sizeof(double));
            return fall;
        }
    }
    return 0;
}

enum lyap_fit_outcome lyap_fit_optimise(struct lyap_fit_problem *problem, const char *stage,
                                        const struct lyap_fit_progress *progress)
{
    struct search search = search_open(problem);
    search.is_cautious = true;
    double negligible = lyap_max(NEGLIGIBLE, NEGLIGIBLE_FOR_A_ROW * (double)problem->rows);
    enum lyap_fit_outcome outcome = LYAP_FIT_UNFINISHED;
    for (size_t iteration = 1; iteration <= MAX_ITERATIONS && outcome == LYAP_FIT_UNFINISHED;
         iteration++) {
        if (!find_slopes(&search)) {
            outcome = LYAP_FIT_OVERFLOWED;
            break;
        }
        double fall = descend(&search, negligible);
        if (progress && progress->show)
            progress->show(progress->user, stage, iteration, fall);
        if (fall == 0)
            outcome = LYAP_FIT_CONVERGED;
    }
    lyap_pool_free(search.pool);
    return outcome;
}

double lyap_fit_look_ahead(struct lyap_fit_problem *problem, double *step)
{
    struct search search = search_open(problem);
    double reached = find_slopes(&search) ? search.cost - solve(&search) : NAN;
    for (size_t k = 0; step && k < problem->count; k++)
        step[k] = isnan(reached) ? 0 : search.step[k];
    lyap_pool_free(search.pool);
    return isnan(reached) ? INFINITY : reached;
}
