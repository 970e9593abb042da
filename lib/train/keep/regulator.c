#include "train/keep/regulator.h"

#include "linalg/dense.h"
#include "math/kernels.h"
#include "math/riccati.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define MOST_DOUBLINGS 48
#define VANISHED 1e-7 /* a power of the closed loop, whose square is then lost in rounding */
#define MOST_IMPROVEMENTS 40
/* Newton's method: P is good to the square of this. */
#define SETTLED_GAIN 1e-6

bool lyap_tuned_lqr_open(struct lyap_tuned_lqr *lqr, const struct lyap_linear *linear, double rate,
                         struct lyap_pool **pool)
{
    size_t n = linear->states, m = linear->inputs;
    *lqr = (struct lyap_tuned_lqr){.states = n,
                                   .inputs = m,
                                   .a = lyap_pool_doubles(pool, n * n),
                                   .b = lyap_pool_doubles(pool, n * m),
                                   .p = lyap_pool_doubles(pool, n * n),
                                   .k = lyap_pool_doubles(pool, m * n),
                                   .closed = lyap_pool_doubles(pool, n * n),
                                   .stiffness = lyap_pool_doubles(pool, m * m)};
    lyap_axpy(n * n, exp(rate * linear->period / 2), linear->held_a, lqr->a);
    lyap_axpy(n * m, exp(rate * linear->period / 2), linear->held_b, lqr->b);
    double *q = lyap_dense_identity(n), *r = lyap_dense_identity(m);
    struct lyap_scratch scratch = lyap_dense_scratch(n, m);
    struct lyap_regulator plain = {n, m, linear->a, linear->b, q, r, rate, linear->period};
    bool solved = lyap_riccati(scratch, &plain, lqr->p, lqr->k);
    free(q), free(r), free(scratch.next);
    return solved;
}

/* Overwrites X with the sum over k of A'^k X A^k, by doubling. Frees A. False if that diverges. */
static bool sum_congruences(size_t n, double *a, double *x)
{
    for (int k = 0; k < MOST_DOUBLINGS && lyap_dense_norm(n, n, a) > VANISHED; k++) {
        lyap_dense_add_congruent(n, 1, a, x, x);
        double *square = lyap_dense_product("NN", n, n, n, a, a);
        free(a);
        a = square;
    }
    bool vanished = lyap_dense_norm(n, n, a) <= VANISHED;
    free(a);
    return vanished;
}

/* Sets P to the cost of running under that gain for ever. */
static bool evaluate_gain(struct lyap_tuned_lqr *lqr, const double *q, const double *r,
                          const double *k)
{
    size_t n = lqr->states, m = lqr->inputs;
    memcpy(lqr->closed, lqr->a, n * n * sizeof *q);
    lyap_gemm("NN", n, m, n, -1, lqr->b, k, 1, lqr->closed);
    memcpy(lqr->p, q, n * n * sizeof *q);
    for (size_t j = 0; j < m; j++)
        lyap_gemm("NN", n, 1, n, r[j], k + j * n, k + j * n, 1, lqr->p);
    return sum_congruences(n, lyap_dense_copy(n * n, lqr->closed), lqr->p);
}

/* Sets the gain to the best for the present P. Returns how much of it has changed. */
static double improve_gain(struct lyap_tuned_lqr *lqr, const double *r, double *k)
{
    size_t n = lqr->states, m = lqr->inputs;
    double *bp = lyap_dense_product("TN", m, n, n, lqr->b, lqr->p);
    double *bpa = lyap_dense_product("NN", m, n, n, bp, lqr->a),
           *change = lyap_dense_copy(m * n, k);
    lyap_gemm("NN", m, n, m, 1, bp, lqr->b, 0, lqr->stiffness);
    for (size_t j = 0; j < m; j++)
        lqr->stiffness[j * m + j] += r[j];
    bool is_regular = lyap_dense_invert_definite(m, lqr->stiffness);
    lyap_gemm("NN", m, m, n, 1, lqr->stiffness, bpa, 0, k);
    lyap_axpy(m * n, -1, k, change);
    double share = lyap_dense_norm(m, n, change) / lyap_dense_norm(m, n, k);
    free(bp), free(bpa), free(change);
    return is_regular ? share : NAN;
}

/* Hewer's iteration. Every gain on its way is stabilising, so the last solution can start it. */
bool lyap_tuned_lqr_solve(struct lyap_tuned_lqr *lqr, const double *q, const double *r)
{
    size_t count = lqr->inputs * lqr->states;
    double *k = lyap_dense_copy(count, lqr->k), change = INFINITY;
    for (int pass = 0; pass < MOST_IMPROVEMENTS && change > SETTLED_GAIN; pass++)
        change = evaluate_gain(lqr, q, r, k) ? improve_gain(lqr, r, k) : NAN;
    if (change <= SETTLED_GAIN)
        memcpy(lqr->k, k, count * sizeof *k);
    free(k);
    return change <= SETTLED_GAIN;
}

/*
 * With C the closed loop, dK = inverse(R + B' P B) (B' dP C - dR K). As K is optimal, its change
 * leaves P alone: dP = dQ + K' dR K + C' dP C.
 */
void lyap_tuned_lqr_adjoint(const struct lyap_tuned_lqr *lqr, double *in_p, const double *in_k,
                            double *in_q, double *in_r)
{
    size_t n = lqr->states, m = lqr->inputs;
    double *y = lyap_dense_product("NN", m, m, n, lqr->stiffness, in_k);
    double *moved = lyap_dense_product("NT", m, n, n, y, lqr->closed);
    lyap_gemm("NN", n, m, n, 1, lqr->b, moved, 1, in_p);
    lyap_dense_symmetrise(n, 0.5, in_p);
    sum_congruences(n, lyap_dense_transpose(n, n, lqr->closed), in_p);
    lyap_axpy(n * n, 1, in_p, in_q);
    lyap_gemm("NN", m, n, n, 1, lqr->k, in_p, -1, y);
    for (size_t j = 0; j < m; j++)
        in_r[j] += lyap_dot(n, y + j * n, lqr->k + j * n);
    free(y), free(moved);
}
