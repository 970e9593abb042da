#include "linalg/riccati.h"

#include "base/memory.h"
#include "linalg/dense.h"
#include "math/kernels.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Series run over a time in which nothing changes by more than this share, to this many terms. */
#define SERIES_REACH 0.0625
#define SERIES_TERMS 9 /* a multiple of 3 */
/* The cost has converged once the step over the whole horizon is this small: its error squares. */
#define SETTLED 1e-7
/* A mode that has not died away in this many seconds never will. */
#define LONGEST_HORIZON 1e10
/* Continuous control is a hold for this share of the plant's fastest time. The error squares. */
#define INSTANT 1e-6
/* Least eigenvalues of P on a unit diagonal: one that is ample, and one that may be rounding. */
#define AMPLE 1e-9
#define ROUNDING 1e-12
/* A raised state costs this share of its own entry of P each second. */
#define RAISED_SHARE 1e-6
/* A solution is checked at this share of its rate, with this share of P's diagonal to spare. */
#define CHECKED_RATE 0.99
#define LEAST_FALL 1e-14

/* The rate of (x, u) exp(rate t / 2). This shift of A builds the decay condition into P. */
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

/* Horner's rule in the cube of h F, three terms at a time, takes under half the products. */
static void step_series(size_t size, const double *f, double h, double *step)
{
    size_t count = size * size;
    double *square = lyap_dense_product("NN", size, size, size, f, f);
    double *cube = lyap_dense_product("NN", size, size, size, square, f);
    double *sum = lyap_doubles(count), term[SERIES_TERMS + 1] = {1};
    for (int k = 1; k <= SERIES_TERMS; k++)
        term[k] = term[k - 1] * h / k;
    lyap_axpy(count, term[SERIES_TERMS], cube, sum);
    for (int k = SERIES_TERMS - 3; k >= 0; k -= 3) {
        lyap_axpy(count, term[k + 2], square, sum);
        lyap_axpy(count, term[k + 1], f, sum);
        for (size_t i = 0; i < size; i++)
            sum[i * size + i] += term[k];
        memcpy(step, sum, count * sizeof *step);
        if (k)
            lyap_gemm("NN", size, size, size, 1, cube, step, 0, sum);
    }
    free(square), free(cube), free(sum);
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
        if (cost)
            lyap_dense_add_congruent(size, 1, step, cost, cost);
        lyap_gemm("NN", size, size, size, 1, step, step, 0, product);
        memcpy(step, product, size * size * sizeof *step);
    }
    free(f), free(product);
}

/*
 * A round of the structured doubling algorithm, after which H is the least cost of twice the
 * horizon. With M = inverse(I + G H): G += A M G A', H += A' H M A, and A becomes A M A.
 *
 * Few inputs reach few directions, so G = F' F for an F of few rows. With W = I + F H F' and
 * K = inverse(W) F H A, M A is A - F' K, and A' H M A is (M A)' H (M A) + K' K: a sum of squares,
 * in which nothing cancels.
 */
static bool double_once(size_t n, double *a, double *g, double *h)
{
    size_t r;
    double *f = lyap_dense_root(n, g, &r), *f_h = lyap_dense_product("NN", r, n, n, f, h);
    double *w = lyap_dense_identity(r), *pair = lyap_doubles(2 * n * r);
    double *k_turned = pair, *a_f_w = pair + n * r;
    lyap_gemm("NT", r, n, r, 1, f_h, f, 1, w);
    lyap_gemm("TT", n, n, r, 1, a, f_h, 0, k_turned);
    lyap_gemm("NT", n, n, r, 1, a, f, 0, a_f_w);
    double *a_f = lyap_dense_copy(n * r, a_f_w), *m_a = lyap_dense_copy(n * n, a);
    bool solved = !r || lyap_dense_divide(2 * n, r, pair, w);

    lyap_gemm("NT", n, r, n, 1, a_f_w, a_f, 1, g);
    lyap_dense_symmetrise(n, 0.5, g);
    lyap_gemm("TT", n, r, n, -1, f, k_turned, 1, m_a);
    lyap_dense_add_congruent(n, 1, m_a, h, h);
    lyap_gemm("NT", n, r, n, 1, k_turned, k_turned, 1, h);
    double *twice = lyap_dense_product("NN", n, n, n, a, m_a);
    memcpy(a, twice, n * n * sizeof *a);
    free(f), free(f_h), free(w), free(pair), free(a_f), free(m_a), free(twice);
    return solved;
}

static bool double_horizon(size_t n, double *a, double *g, double *h, double period)
{
    double norm = 1;
    for (int round = 0; ldexp(period, round) < LONGEST_HORIZON; round++) {
        if (!isfinite(lyap_dense_norm(n, n, g)) || !double_once(n, a, g, h))
            break;
        norm = lyap_dense_norm(n, n, a);
        if (norm < SETTLED || !isfinite(norm))
            break;
    }
    return norm < SETTLED && isfinite(lyap_dense_norm(n, n, h));
}

/* K = inverse(R) S', for the cost x' Q x + 2 x' S u + u' R u. `columns` is S above R. */
static bool best_gain(size_t n, size_t m, const double *columns, double *k)
{
    double *s = lyap_dense_copy((n + m) * m, columns);
    bool solved = lyap_dense_divide(n, m, s, s + n * m);
    for (size_t i = 0; i < n * m; i++)
        k[i % m * n + i / m] = s[i];
    free(s);
    return solved;
}

/* Measuring u from the gain that is best for one period alone removes the cost's cross term. */
static bool least_cost(const struct lyap_regulator *problem, const double *step, const double *cost,
                       double *p, double *k)
{
    size_t n = problem->states, m = problem->inputs, size = n + m;
    double *a = lyap_dense_block(n, n, step, size), *b = lyap_dense_block(n, m, step + n, size);
    double *h = lyap_dense_block(n, n, cost, size), *s = lyap_dense_block(size, m, cost + n, size);
    double *b_r = lyap_dense_copy(n * m, b);
    bool solved = best_gain(n, m, s, k) && lyap_dense_divide(n, m, b_r, s + n * m);
    double *g = lyap_dense_product("NT", n, m, n, b_r, b);
    lyap_gemm("NN", n, m, n, -1, b, k, 1, a);
    lyap_gemm("NN", n, m, n, -1, s, k, 1, h);
    solved = solved && double_horizon(n, a, g, h, problem->period);
    memcpy(p, h, n * n * sizeof *p);
    free(a), free(b), free(h), free(s), free(b_r), free(g);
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

/* The gain that is best for one period's cost and the least cost from there on. */
static bool held_gain(size_t n, size_t m, const double *step, const double *cost, const double *p,
                      double *k)
{
    size_t size = n + m;
    double *b = lyap_dense_block(n, m, step + n, size),
           *ahead = lyap_dense_product("NN", n, n, m, p, b);
    double *columns = lyap_dense_block(size, m, cost + n, size);
    lyap_gemm("TN", size, n, m, 1, step, ahead, 1, columns);
    bool solved = best_gain(n, m, columns, k);
    free(b), free(ahead), free(columns);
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
    bool solved = least_cost(&held, step, cost, p, k) &&
                  (regulator->period == 0 ? continuous_gain(regulator, p, k)
                                          : held_gain(n, m, step, cost, p, k));
    free(step), free(cost);
    return solved;
}

/* The held-step condition in matrix form, beyond rounding. It fails if a mode is uncontrollable. */
static bool falls(const struct lyap_regulator *regulator, const double *p, const double *k)
{
    struct lyap_regulator slower = *regulator;
    size_t n = slower.states, m = slower.inputs, size = n + m;
    double *step = lyap_doubles(size * size), *fall = lyap_dense_copy(n * n, p);
    slower.rate *= CHECKED_RATE;
    lyap_regulator_sample(&slower, step, NULL);
    double *a = lyap_dense_block(n, n, step, size), *b = lyap_dense_block(n, m, step + n, size);
    lyap_gemm("NN", n, m, n, -1, b, k, 1, a);
    for (size_t i = 0; i < n * n; i += n + 1)
        fall[i] *= 1 - LEAST_FALL;
    lyap_dense_add_congruent(n, -1, a, p, fall);
    bool positive = lyap_dense_is_positive(n, fall, 0, NULL);
    free(step), free(fall), free(a), free(b);
    return positive;
}

bool lyap_riccati_definite(const struct lyap_regulator *regulator, double *p, double *k)
{
    size_t n = regulator->states;
    if (!lyap_riccati(regulator, p, k))
        return false;
    if (lyap_dense_is_definite(n, p, AMPLE) && falls(regulator, p, k))
        return true;
    struct lyap_regulator raised = *regulator;
    double *q = lyap_dense_copy(n * n, regulator->q);
    for (size_t i = 0; i < n * n; i += n + 1)
        q[i] = fmax(q[i], RAISED_SHARE * p[i]);
    raised.q = q;
    bool solved = lyap_riccati(&raised, p, k) && lyap_dense_is_definite(n, p, ROUNDING) &&
                  falls(regulator, p, k);
    free(q);
    return solved;
}
