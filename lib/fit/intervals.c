/*
 * Fisher's information gives the intervals if the prediction errors are white. On a real machine
 * they are not, so the scatter of the gradient between stretches of the logs gives them again: the
 * cluster-robust sandwich, with Bell and McCaffrey's correction. A wider result stands. A narrower
 * one counts by its degrees of freedom, which are few where one stretch tells nearly all.
 */
#include "fit/intervals.h"

#include "base/number.h"
#include "fit/optimiser.h"
#include "linalg/dense.h"
#include "math/kernels.h"
#include "math/normal.h"

#include <stdlib.h>
#include <string.h>

#define BLOCKS 20
/* Fisher's variance counts as a measurement with this many degrees of freedom. */
#define WHITE_DEGREES 4.0
/* A stretch that alone tells some unknown has no scatter to show for it. */
#define MOST_LEVERAGE 0.9
/* The logs do not tell a direction in which they leave this share of the prior variance. */
#define UNTOLD 0.5
#define RELATED 0.3
/* A noise is evident once its own information would give its sigma to a quarter. */
#define EVIDENT 16.0

struct posterior {
    struct lyap_fit_problem *problem;
    size_t count;
    struct lyap_fit_slopes block[BLOCKS];
    double *root;                  /* W, where the covariance is W W' */
    double *scattered;             /* the variances by the sandwich */
    double *share, *share_squares; /* summed over the stretches, of each one's part in a variance */
    struct lyap_pool *pool;
};

/* Student's quantile from the normal one, by the expansion of Cornish and Fisher. */
static double student_quantile(double z, double degrees)
{
    return z + (pow(z, 3) + z) / (4 * degrees) +
           (5 * pow(z, 5) + 16 * pow(z, 3) + 3 * z) / (96 * degrees * degrees);
}

static void find_root(struct posterior *posterior, bool *is_evident)
{
    struct lyap_fit_problem *problem = posterior->problem;
    size_t count = posterior->count;
    struct lyap_fit_slopes total = lyap_fit_slopes_new(problem, &posterior->pool);
    for (size_t b = 0; b < BLOCKS; b++)
        posterior->block[b] = lyap_fit_slopes_new(problem, &posterior->pool);
    lyap_fit_predict(problem,
                     &(struct lyap_fit_pass){problem->value, BLOCKS, .slopes = posterior->block});
    for (size_t b = 0; b < BLOCKS; b++)
        lyap_axpy(count * count, 1, posterior->block[b].information, total.information);
    lyap_fit_add_prior(problem, &total);
    for (size_t k = 0; k < count; k++) {
        if (k < problem->shared)
            is_evident[k] = total.information[k * count + k] > EVIDENT;
        total.information[k * count + k] *= 1 + 1e-13;
        posterior->root[k * count + k] = problem->unknown[k].is_fixed ? 0 : 1;
    }
    if (lyap_dense_cholesky(count, total.information))
        lyap_trsm("RUN", count, count, total.information, posterior->root);
    else
        for (size_t k = 0; k < count; k++)
            posterior->root[k * count + k] *= lyap_fit_prior_spread(problem, k);
}

/* The fit has absorbed a part of each stretch's gradient, by its leverage. That is undone. */
static void add_scatter(const struct posterior *posterior, const struct lyap_fit_slopes *block)
{
    size_t n = posterior->count;
    double *half = lyap_dense_product("NN", n, n, n, block->information, posterior->root);
    double *vectors = lyap_dense_product("TN", n, n, n, posterior->root, half);
    double *gradient = lyap_dense_product("NN", 1, n, n, block->gradient, posterior->root);
    double *leverage = lyap_doubles(2 * n), *restored = leverage + n;
    for (size_t k = 0; k <= posterior->problem->delay; k++) {
        lyap_matvec(n, n, vectors, posterior->root + k * n, leverage);
        double part = lyap_dot(n, posterior->root + k * n, leverage);
        posterior->share[k] += part;
        posterior->share_squares[k] += part * part;
    }
    if (lyap_dense_symmetric_eigen(n, vectors, leverage))
        for (size_t k = 0; k < n; k++)
            lyap_axpy(n,
                      lyap_dot(n, vectors + k * n, gradient) /
                          sqrt(1 - lyap_min(leverage[k], MOST_LEVERAGE)),
                      vectors + k * n, restored);
    for (size_t k = 0; k < n; k++)
        posterior->scattered[k] += lyap_square(lyap_dot(n, posterior->root + k * n, restored));
    free(half), free(vectors), free(gradient), free(leverage);
}

static double covariance(const struct posterior *posterior, size_t i, size_t j)
{
    size_t n = posterior->count;
    return lyap_dot(n, posterior->root + i * n, posterior->root + j * n);
}

static double variance_of(const struct posterior *posterior, size_t k)
{
    double white = posterior->share[k], scattered = posterior->scattered[k];
    double prior = fmax(covariance(posterior, k, k) - white, 0);
    double degrees = white > 0 ? white * white / posterior->share_squares[k] - 1 : 0;
    return prior + fmax(scattered,
                        (degrees * scattered + WHITE_DEGREES * white) / (degrees + WHITE_DEGREES));
}

static void find_confounded(const struct posterior *posterior, struct lyap_fit_interval *interval)
{
    const struct lyap_fit_problem *problem = posterior->problem;
    size_t n = problem->plant->parameters;
    double left[LYAP_MAX_CONTEXTS * LYAP_MAX_CONTEXTS], share[LYAP_MAX_CONTEXTS];
    for (size_t i = 0; i < n * n; i++)
        left[i] = covariance(posterior, i / n, i % n) / lyap_fit_prior_spread(problem, i / n) /
                  lyap_fit_prior_spread(problem, i % n);
    if (!n || !lyap_dense_symmetric_eigen(n, left, share))
        return;
    for (size_t i = 0; i < n; i++) {
        double told = 0, untold = 0;
        for (size_t k = 0; k < n; k++)
            *(share[k] > UNTOLD ? &untold : &told) += share[k] * lyap_square(left[k * n + i]);
        interval[i].confounded = untold > told ? i + 1 : 0;
        for (size_t j = 0; j < i && interval[i].confounded; j++) {
            size_t group = interval[j].confounded;
            bool related = lyap_square(covariance(posterior, i, j) / RELATED) >
                           covariance(posterior, i, i) * covariance(posterior, j, j);
            for (size_t k = 0; k < i && group && related; k++)
                interval[k].confounded =
                    interval[k].confounded == group ? i + 1 : interval[k].confounded;
        }
    }
}

void lyap_fit_intervals(struct lyap_fit_problem *problem, struct lyap_fit_interval *interval,
                        bool *is_evident)
{
    struct posterior posterior = {problem, .count = problem->count};
    posterior.root = lyap_pool_doubles(&posterior.pool, problem->count * problem->count);
    posterior.scattered = lyap_pool_doubles(&posterior.pool, problem->count);
    posterior.share = lyap_pool_doubles(&posterior.pool, problem->count);
    posterior.share_squares = lyap_pool_doubles(&posterior.pool, problem->count);
    find_root(&posterior, is_evident);
    for (size_t b = 0; b < BLOCKS; b++)
        add_scatter(&posterior, &posterior.block[b]);
    double z = lyap_normal_quantile((1 - LYAP_FIT_CONFIDENCE) / 2 /
                                    lyap_max((double)problem->plant->parameters, 1));
    for (size_t k = 0; k <= problem->delay; k++) {
        double width = student_quantile(z, BLOCKS - 1) * sqrt(variance_of(&posterior, k));
        double unit = problem->unknown[k].is_logarithmic ? fabs(problem->value[k]) : 1;
        interval[k] = (struct lyap_fit_interval){problem->value[k], .tolerance = unit * width};
    }
    find_confounded(&posterior, interval);
    lyap_pool_free(posterior.pool);
}
