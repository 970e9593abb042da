#include "design/riccati.h"

#include "base/memory.h"
#include "design/dense.h"
#include "math/kernels.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Series run over a time in which nothing changes by more than this share, to this many terms. */
#define SERIES_REACH 0.0625
#define SERIES_TERMS 9
/* The cost has converged once the step over the whole horizon is this small: its error squares. */
#define SETTLED 1e-7
/* A mode that has not died away in this many seconds never will. */
#define LONGEST_HORIZON 1e8
/* Continuous control is a hold for this share of the plant's fastest time. The error squares. */
#define INSTANT 1e-6

/* The rate of (x, u) exp(rate t / 2), which turns the growing weight into plain dynamics. */
static double *generator(const struct lyap_regulator *problem)
{
    size_t n = problem->states, m = problem->inputs, size = n + m;
    double *f = lyap_doubles(size * size);
    for (size_t i = 0; i < n; i++) {
        memcpy(f + i * size, problem->a + i * n, n * sizeof *f);
        memcpy(f + i * size + n, problem->b + i * m, m * sizeof *f);
    }
    for (size_t i = 0; i < size; i++)
        f[i * size + i] += problem->rate / 2;
    return f;
}

static void step_series(size_t size, const double *f, double h, double *step)
{
    double *product = lyap_doubles(size * size);
    for (int k = SERIES_TERMS + 1; k > 0; k--) {
        if (k <= SERIES_TERMS)
            lyap_gemm("NN", size, size, size, h / k, f, step, 0, product);
        memcpy(step, product, size * size * sizeof *step);
        for (size_t i = 0; i < size; i++)
            step[i * size + i] += 1;
    }
    free(product);
}

/* The integrand's derivatives follow X -> F' X + X F, from the weights. */
static void cost_series(const struct lyap_regulator *problem, const double *f, double h,
                        double *cost)
{
    size_t n = problem->states, m = problem->inputs, size = n + m;
    double *weight = lyap_doubles(size * size), *product = lyap_doubles(size * size);
    for (size_t i = 0; i < n; i++)
        lyap_axpy(n, h, problem->q + i * n, weight + i * size);
    for (size_t i = 0; i < m; i++)
        lyap_axpy(m, h, problem->r + i * m, weight + (n + i) * size + n);
    memcpy(cost, weight, size * size * sizeof *cost);
    for (int k = SERIES_TERMS; k > 1; k--) {
        lyap_gemm("NN", size, size, size, 1, cost, f, 0, product);
        lyap_dense_symmetrise(size, h / k, product);
        memcpy(cost, weight, size * size * sizeof *cost);
        lyap_axpy(size * size, 1, product, cost);
    }
    free(weight), free(product);
}

/* Doubling from a short time never runs the plant backwards, so stiff modes do no harm. */
void lyap_regulator_sample(const struct lyap_regulator *regulator, double *step, double *cost)
{
    size_t size = regulator->states + regulator->inputs;
    double *f = generator(regulator), *product = lyap_doubles(size * size);
    double reach = lyap_dense_norm(size, size, f) * regulator->period / SERIES_REACH;
    int doublings = reach > 1 && isfinite(reach) ? ilogb(reach) + 1 : 0;
    step_series(size, f, ldexp(regulator->period, -doublings), step);
    if (cost)
        cost_series(regulator, f, ldexp(regulator->period, -doublings), cost);
    while (doublings--) {
        if (cost) {
            lyap_gemm("NN", size, size, size, 1, cost, step, 0, product);
            lyap_gemm("TN", size, size, size, 1, step, product, 1, cost);
        }
        lyap_gemm("NN", size, size, size, 1, step, step, 0, product);
        memcpy(step, product, size * size * sizeof *step);
    }
    free(f), free(product);
}

/*
 * The structured doubling algorithm: each round doubles the horizon of which H is the least cost.
 * With M = inverse(I + G H): G += A M G A', H += A' H M A, and A becomes A M A.
 */
static bool double_horizon(size_t n, double *a, double *g, double *h, double period)
{
    double *pair = lyap_doubles(2 * n * n), *a_m = pair, *h_m = pair + n * n;
    double *product = lyap_doubles(n * n), norm = 1;
    for (int round = 0; ldexp(period, round) < LONGEST_HORIZON; round++) {
        lyap_gemm("NN", n, n, n, 1, g, h, 0, product);
        for (size_t i = 0; i < n; i++)
            product[i * n + i] += 1;
        memcpy(mempcpy(pair, a, n * n * sizeof *a), h, n * n * sizeof *h);
        if (!lyap_dense_divide(2 * n, n, pair, product))
            break;
        lyap_gemm("NN", n, n, n, 1, a_m, g, 0, product);
        lyap_gemm("NT", n, n, n, 1, product, a, 1, g);
        lyap_gemm("NN", n, n, n, 1, h_m, a, 0, product);
        lyap_gemm("TN", n, n, n, 1, a, product, 1, h);
        lyap_gemm("NN", n, n, n, 1, a_m, a, 0, product);
        memcpy(a, product, n * n * sizeof *a);
        lyap_dense_symmetrise(n, 0.5, g);
        lyap_dense_symmetrise(n, 0.5, h);
        norm = lyap_dense_norm(n, n, a);
        if (norm < SETTLED || !isfinite(norm))
            break;
    }
    free(pair), free(product);
    return norm < SETTLED && isfinite(lyap_dense_norm(n, n, h));
}

/* K = inverse(R) S', for the cost x' Q x + 2 x' S u + u' R u in one matrix. */
static bool best_gain(size_t n, size_t m, const double *cost, double *k)
{
    double *s = lyap_dense_block(n, m, cost + n, n + m);
    double *r = lyap_dense_block(m, m, cost + n * (n + m) + n, n + m);
    bool solved = lyap_dense_divide(n, m, s, r);
    for (size_t i = 0; i < n * m; i++)
        k[i % m * n + i / m] = s[i];
    free(s), free(r);
    return solved;
}

/* Measuring u from the gain that is best for one period alone removes the cost's cross term. */
static bool least_cost(const struct lyap_regulator *problem, const double *step, const double *cost,
                       double *p, double *k)
{
    size_t n = problem->states, m = problem->inputs, size = n + m;
    double *a = lyap_dense_block(n, n, step, size), *b = lyap_dense_block(n, m, step + n, size);
    double *h = lyap_dense_block(n, n, cost, size), *s = lyap_dense_block(n, m, cost + n, size);
    double *r = lyap_dense_block(m, m, cost + n * size + n, size), *b_r = lyap_dense_copy(n * m, b);
    bool solved = best_gain(n, m, cost, k) && lyap_dense_divide(n, m, b_r, r);
    double *g = lyap_dense_product("NT", n, m, n, b_r, b);
    lyap_gemm("NN", n, m, n, -1, b, k, 1, a);
    lyap_gemm("NN", n, m, n, -1, s, k, 1, h);
    solved = solved && double_horizon(n, a, g, h, problem->period);
    memcpy(p, h, n * n * sizeof *p);
    free(a), free(b), free(h), free(s), free(r), free(b_r), free(g);
    return solved;
}

static bool continuous_gain(const struct lyap_regulator *problem, const double *p, double *k)
{
    size_t n = problem->states, m = problem->inputs;
    double *r = lyap_dense_copy(m * m, problem->r);
    double *b_r = lyap_dense_copy(n * m, problem->b);
    bool solved = lyap_dense_divide(n, m, b_r, r);
    lyap_gemm("TN", m, n, n, 1, b_r, p, 0, k);
    free(r), free(b_r);
    return solved;
}

bool lyap_riccati(const struct lyap_regulator *regulator, double *p, double *k)
{
    struct lyap_regulator held = *regulator;
    size_t n = held.states, m = held.inputs, size = n + m;
    double *step = lyap_doubles(size * size), *cost = lyap_doubles(size * size);
    lyap_dense_serial();
    if (held.period == 0)
        held.period = INSTANT / fmax(1, lyap_dense_norm(n, n, held.a));
    lyap_regulator_sample(&held, step, cost);
    bool solved = least_cost(&held, step, cost, p, k);
    if (solved && regulator->period == 0) {
        solved = continuous_gain(regulator, p, k);
    } else if (solved) {
        double *ahead = lyap_dense_product("NN", n, n, size, p, step);
        lyap_gemm("TN", size, n, size, 1, step, ahead, 1, cost);
        solved = best_gain(n, m, cost, k);
        free(ahead);
    }
    free(step), free(cost);
    return solved;
}
