#include "math/riccati.h"

#include "math/kernels.h"

#include <math.h>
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
/* The most square matrices, of the states and the inputs, that are in use at once. */
#define SQUARES 22

size_t lyap_regulator_scratch_size(size_t states, size_t inputs)
{
    return SQUARES * (states + inputs) * (states + inputs + 1);
}

/* The rate of (x, u) exp(rate t / 2). This shift of A builds the decay condition into P. */
static double *generator(struct lyap_scratch *scratch, const struct lyap_regulator *problem)
{
    size_t n = problem->states, m = problem->inputs, size = n + m;
    double *f = lyap_scratch_zeros(scratch, size * size);
    for (size_t i = 0; i < n; i++) {
        memcpy(f + i * size, problem->a + i * n, n * sizeof *f);
        memcpy(f + i * size + n, problem->b + i * m, m * sizeof *f);
    }
    for (size_t i = 0; i < size; i++)
        f[i * size + i] += problem->rate / 2;
    return f;
}

/* C = A B, for square matrices. C may be either of them. */
static void multiply(struct lyap_scratch scratch, size_t n, const double *a, const double *b,
                     double *c)
{
    memcpy(c, lyap_scratch_product(&scratch, "NN", n, n, n, a, b), n * n * sizeof *c);
}

/* Horner's rule in the cube of h F, three terms at a time, takes under half the products. */
static void step_series(struct lyap_scratch scratch, size_t size, const double *f, double h,
                        double *step)
{
    size_t count = size * size;
    double *square = lyap_scratch_product(&scratch, "NN", size, size, size, f, f);
    double *cube = lyap_scratch_product(&scratch, "NN", size, size, size, square, f);
    double term[SERIES_TERMS + 1] = {1};
    for (int k = 1; k <= SERIES_TERMS; k++)
        term[k] = term[k - 1] * h / k;
    memset(step, 0, count * sizeof *step);
    lyap_axpy(count, term[SERIES_TERMS], cube, step);
    for (int k = SERIES_TERMS - 3; k >= 0; k -= 3) {
        lyap_axpy(count, term[k + 2], square, step);
        lyap_axpy(count, term[k + 1], f, step);
        for (size_t i = 0; i < size; i++)
            step[i * size + i] += term[k];
        if (k)
            multiply(scratch, size, cube, step, step);
    }
}

/* The integrand's derivatives follow X -> F' X + X F, from the weights. */
static void cost_series(struct lyap_scratch scratch, const struct lyap_regulator *problem,
                        const double *f, double h, double *cost)
{
    size_t n = problem->states, m = problem->inputs, size = n + m;
    double *weight = lyap_scratch_zeros(&scratch, size * size);
    for (size_t i = 0; i < n; i++)
        lyap_axpy(n, h, problem->q + i * n, weight + i * size);
    for (size_t i = 0; i < m; i++)
        lyap_axpy(m, h, problem->r + i * m, weight + (n + i) * size + n);
    memcpy(cost, weight, size * size * sizeof *cost);
    for (int k = SERIES_TERMS; k > 1; k--) {
        multiply(scratch, size, cost, f, cost);
        lyap_dense_symmetrise(size, h / k, cost);
        lyap_axpy(size * size, 1, weight, cost);
    }
}

/* Doubling from a short time never runs the plant backwards, so stiff modes do no harm. */
void lyap_regulator_sample(struct lyap_scratch scratch, const struct lyap_regulator *regulator,
                           double *step, double *cost)
{
    size_t size = regulator->states + regulator->inputs;
    double *f = generator(&scratch, regulator);
    double reach = lyap_dense_norm(size, size, f) * regulator->period / SERIES_REACH;
    int doublings = reach > 1 && isfinite(reach) ? ilogb(reach) + 1 : 0;
    step_series(scratch, size, f, ldexp(regulator->period, -doublings), step);
    if (cost)
        cost_series(scratch, regulator, f, ldexp(regulator->period, -doublings), cost);
    while (doublings--) {
        if (cost)
            lyap_scratch_add_congruent(scratch, size, 1, step, cost, cost);
        multiply(scratch, size, step, step, step);
    }
}

/*
 * A round of the structured doubling algorithm, after which H is the least cost of twice the
 * horizon. With M = inverse(I + G H): G += A M G A', H += A' H M A, and A becomes A M A.
 *
 * Few inputs reach few directions, so G = F' F for an F of few rows. With W = I + F H F' and
 * K = inverse(W) F H A, M A is A - F' K, and A' H M A is (M A)' H (M A) + K' K: a sum of squares,
 * in which nothing cancels.
 */
static bool double_once(struct lyap_scratch scratch, size_t n, double *a, double *g, double *h)
{
    size_t r;
    double *f = lyap_scratch_root(&scratch, n, g, &r);
    double *f_h = lyap_scratch_product(&scratch, "NN", r, n, n, f, h);
    double *w = lyap_scratch_product(&scratch, "NT", r, n, r, f_h, f);
    /* Side by side, so that one division serves both. */
    double *k_turned = lyap_scratch_product(&scratch, "TT", n, n, r, a, f_h);
    double *a_f_w = lyap_scratch_product(&scratch, "NT", n, n, r, a, f);
    double *a_f = lyap_scratch_copy(&scratch, n * r, a_f_w);
    double *m_a = lyap_scratch_copy(&scratch, n * n, a);
    for (size_t i = 0; i < r; i++)
        w[i * r + i] += 1;
    bool solved = lyap_scratch_divide(scratch, 2 * n, r, k_turned, w);

    lyap_scratch_add_product(scratch, "NT", n, r, n, 1, a_f_w, a_f, g);
    lyap_dense_symmetrise(n, 0.5, g);
    lyap_scratch_add_product(scratch, "TT", n, r, n, -1, f, k_turned, m_a);
    lyap_scratch_add_congruent(scratch, n, 1, m_a, h, h);
    lyap_scratch_add_product(scratch, "NT", n, r, n, 1, k_turned, k_turned, h);
    multiply(scratch, n, a, m_a, a);
    return solved;
}

static bool double_horizon(struct lyap_scratch scratch, size_t n, double *a, double *g, double *h,
                           double period)
{
    double norm = 1;
    for (int round = 0; ldexp(period, round) < LONGEST_HORIZON; round++) {
        if (!isfinite(lyap_dense_norm(n, n, g)) || !double_once(scratch, n, a, g, h))
            break;
        norm = lyap_dense_norm(n, n, a);
        if (norm < SETTLED || !isfinite(norm))
            break;
    }
    return norm < SETTLED && isfinite(lyap_dense_norm(n, n, h));
}

/* K = inverse(R) S', for the cost x' Q x + 2 x' S u + u' R u. `columns` is S above R. */
static bool best_gain(struct lyap_scratch scratch, size_t n, size_t m, const double *columns,
                      double *k)
{
    double *s = lyap_scratch_copy(&scratch, (n + m) * m, columns);
    bool solved = lyap_scratch_divide(scratch, n, m, s, s + n * m);
    for (size_t i = 0; i < n * m; i++)
        k[i % m * n + i / m] = s[i];
    return solved;
}

/* A - B K, from the matrix of a step. */
static double *closed_loop(struct lyap_scratch *scratch, size_t n, size_t m, const double *step,
                           const double *k)
{
    double *a = lyap_scratch_block(scratch, n, n, step, n + m);
    struct lyap_scratch rest = *scratch;
    const double *b = lyap_scratch_block(&rest, n, m, step + n, n + m);
    lyap_scratch_add_product(rest, "NN", n, m, n, -1, b, k, a);
    return a;
}

/* Measuring u from the gain that is best for one period alone removes the cost's cross term. */
static bool least_cost(struct lyap_scratch scratch, const struct lyap_regulator *problem,
                       const double *step, const double *cost, double *p, double *k)
{
    size_t n = problem->states, m = problem->inputs, size = n + m;
    double *b = lyap_scratch_block(&scratch, n, m, step + n, size);
    double *s = lyap_scratch_block(&scratch, size, m, cost + n, size);
    double *b_r = lyap_scratch_copy(&scratch, n * m, b);
    if (!best_gain(scratch, n, m, s, k) || !lyap_scratch_divide(scratch, n, m, b_r, s + n * m))
        return false;
    double *g = lyap_scratch_product(&scratch, "NT", n, m, n, b_r, b);
    double *a = closed_loop(&scratch, n, m, step, k);
    for (size_t i = 0; i < n; i++)
        memcpy(p + i * n, cost + i * size, n * sizeof *p);
    lyap_scratch_add_product(scratch, "NN", n, m, n, -1, s, k, p);
    return double_horizon(scratch, n, a, g, p, problem->period);
}

static bool continuous_gain(struct lyap_scratch scratch, const struct lyap_regulator *problem,
                            const double *p, double *k)
{
    size_t n = problem->states, m = problem->inputs;
    double *r = lyap_scratch_copy(&scratch, m * m, problem->r);
    double *b_r = lyap_scratch_copy(&scratch, n * m, problem->b);
    bool solved = lyap_scratch_divide(scratch, n, m, b_r, r);
    memcpy(k, lyap_scratch_product(&scratch, "TN", m, n, n, b_r, p), m * n * sizeof *k);
    return solved;
}

/* How x' P x after a step depends on the command, as `columns` for best_gain(). */
static double *cost_ahead(struct lyap_scratch *scratch, size_t n, size_t m, const double *step,
                          const double *p)
{
    const double *b = lyap_scratch_block(scratch, n, m, step + n, n + m);
    const double *p_b = lyap_scratch_product(scratch, "NN", n, n, m, p, b);
    return lyap_scratch_product(scratch, "TN", n + m, n, m, step, p_b);
}

bool lyap_riccati(struct lyap_scratch scratch, const struct lyap_regulator *regulator, double *p,
                  double *k)
{
    struct lyap_regulator held = *regulator;
    size_t n = held.states, m = held.inputs, size = n + m;
    double *step = lyap_scratch_zeros(&scratch, 2 * size * size), *cost = step + size * size;
    if (held.period == 0)
        held.period = INSTANT / fmax(1, lyap_dense_norm(n, n, held.a));
    lyap_regulator_sample(scratch, &held, step, cost);
    if (!least_cost(scratch, &held, step, cost, p, k))
        return false;
    if (regulator->period == 0)
        return continuous_gain(scratch, regulator, p, k);
    /* The gain is the best for one period's cost and the least cost from there on. */
    double *columns = cost_ahead(&scratch, n, m, step, p);
    for (size_t i = 0; i < size; i++)
        lyap_axpy(m, 1, cost + i * size + n, columns + i * m);
    return best_gain(scratch, n, m, columns, k);
}

static double *checked_step(struct lyap_scratch *scratch, const struct lyap_regulator *regulator)
{
    struct lyap_regulator slower = *regulator;
    size_t size = slower.states + slower.inputs;
    double *step = lyap_scratch_zeros(scratch, size * size);
    slower.rate *= CHECKED_RATE;
    lyap_regulator_sample(*scratch, &slower, step, NULL);
    return step;
}

/* The held-step condition in matrix form, beyond rounding. It fails if a mode is uncontrollable. */
bool lyap_regulator_falls(struct lyap_scratch scratch, const struct lyap_regulator *regulator,
                          const double *p, const double *k)
{
    size_t n = regulator->states;
    const double *step = checked_step(&scratch, regulator);
    const double *a = closed_loop(&scratch, n, regulator->inputs, step, k);
    double *fall = lyap_scratch_copy(&scratch, n * n, p);
    for (size_t i = 0; i < n * n; i += n + 1)
        fall[i] *= 1 - LEAST_FALL;
    lyap_scratch_add_congruent(scratch, n, -1, a, p, fall);
    return lyap_scratch_is_definite(scratch, n, fall, 0);
}

bool lyap_riccati_definite(struct lyap_scratch scratch, const struct lyap_regulator *regulator,
                           double *p, double *k)
{
    size_t n = regulator->states;
    if (!lyap_riccati(scratch, regulator, p, k))
        return false;
    if (lyap_scratch_is_definite(scratch, n, p, AMPLE) &&
        lyap_regulator_falls(scratch, regulator, p, k))
        return true;
    struct lyap_regulator raised = *regulator;
    double *q = lyap_scratch_copy(&scratch, n * n, regulator->q);
    for (size_t i = 0; i < n * n; i += n + 1)
        q[i] = fmax(q[i], RAISED_SHARE * p[i]);
    raised.q = q;
    return lyap_riccati(scratch, &raised, p, k) &&
           lyap_scratch_is_definite(scratch, n, p, ROUNDING) &&
           lyap_regulator_falls(scratch, regulator, p, k);
}

bool lyap_regulator_is_stable(struct lyap_scratch scratch, const struct lyap_regulator *regulator,
                              const double *k)
{
    size_t n = regulator->states;
    const double *step = checked_step(&scratch, regulator);
    double *a = closed_loop(&scratch, n, regulator->inputs, step, k), norm = 1;
    for (int round = 0;
         ldexp(regulator->period, round) < LONGEST_HORIZON && norm >= 1 && isfinite(norm);
         round++) {
        multiply(scratch, n, a, a, a);
        norm = lyap_dense_norm(n, n, a);
    }
    return norm < 1;
}

bool lyap_regulator_can_fall(struct lyap_scratch scratch, const struct lyap_regulator *regulator,
                             const double *p)
{
    size_t n = regulator->states, m = regulator->inputs;
    const double *step = checked_step(&scratch, regulator);
    double *columns = cost_ahead(&scratch, n, m, step, p), *k = lyap_scratch_zeros(&scratch, m * n);
    /* A little cost on each input, since some may be redundant. */
    double cost = ROUNDING * lyap_dense_norm(m, m, columns + n * m);
    for (size_t j = 0; j < m; j++)
        columns[(n + j) * m + j] += cost;
    return best_gain(scratch, n, m, columns, k) && lyap_regulator_falls(scratch, regulator, p, k);
}
