/*
 * Inverse scaling and squaring, on W = [A - I, B]. A square root R of A halves the period, and W
 * becomes (I + R)^-1 W, with no cancellation. Once W is small, the logarithm's series ends quickly.
 */
#include "math/logarithm.h"

#include "base/memory.h"
#include "math/solve.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define MOST_ROOTS 64
#define MOST_ITERATIONS 40
#define CONVERGED 1e-8 /* the next iteration squares it */
#define SMALL 0.25
#define TERMS 26 /* SMALL to this power is rounding */
/* An entry that is this share of its sampled value is zero but for rounding. */
#define CANCELLED 1e-11
#define SQUARINGS 8

struct logarithm {
    size_t n, width;
    double *w, *root, *product, *inverse, *spare, *column;
    size_t *pivot;
};

/* The greatest sum of sizes in a row of A - shift I; NaN if any is. */
static double distance(size_t n, const double *a, size_t stride, double shift)
{
    double most = 0;
    for (size_t r = 0; r < n; r++) {
        double sum = 0;
        for (size_t c = 0; c < n; c++)
            sum += fabs(a[r * stride + c] - (r == c ? shift : 0));
        most = sum > most || isnan(sum) ? sum : most;
    }
    return most;
}

static void add_identity(size_t n, double *a, size_t stride, double amount)
{
    for (size_t i = 0; i < n; i++)
        a[i * (stride + 1)] += amount;
}

/* inverse = (A + shift I)^-1 */
static bool invert(const struct logarithm *log, const double *a, double shift)
{
    size_t n = log->n;
    add_identity(n, memcpy(log->spare, a, n * n * sizeof *a), n, shift);
    if (!lyap_lu(n, log->spare, log->pivot))
        return false;
    for (size_t c = 0; c < n; c++) {
        memset(log->column, 0, n * sizeof *a);
        log->column[c] = 1;
        lyap_lu_solve(n, log->spare, log->pivot, log->column);
        for (size_t r = 0; r < n; r++)
            log->inverse[r * n + c] = log->column[r];
    }
    return true;
}

/* The product form of Denman and Beavers' iteration, in place. */
static bool take_root(const struct logarithm *log)
{
    size_t n = log->n;
    memcpy(log->product, log->root, n * n * sizeof(double));
    for (int k = 0; k < MOST_ITERATIONS; k++) {
        bool is_last = distance(n, log->product, n, 1) < CONVERGED;
        if (!invert(log, log->product, 0))
            return false;
        lyap_matmul(n, n, n, log->root, log->inverse, log->spare);
        for (size_t i = 0; i < n * n; i++) {
            log->root[i] = (log->root[i] + log->spare[i]) / 2;
            log->product[i] = (log->product[i] + log->inverse[i]) / 4;
        }
        add_identity(n, log->product, n, 0.5);
        if (is_last)
            return true;
    }
    return false;
}

/* Returns how many times the period was halved, or -1. */
static int shrink(const struct logarithm *log)
{
    for (int roots = 0; roots < MOST_ROOTS; roots++) {
        if (distance(log->n, log->w, log->width, 0) <= SMALL)
            return roots;
        if (!take_root(log) || !invert(log, log->root, 1))
            break;
        lyap_matmul(log->n, log->n, log->width, log->inverse, log->w, log->spare);
        memcpy(log->w, log->spare, log->n * log->width * sizeof(double));
    }
    return -1;
}

/* product = (I - Z/2 + Z^2/3 - ...) W by Horner's rule, where Z is the square part of W. */
static void sum_series(const struct logarithm *log)
{
    size_t size = log->n * log->width;
    memset(log->product, 0, size * sizeof(double));
    for (int term = TERMS; term > 0; term--) {
        for (size_t i = 0; i < size; i++) {
            log->spare[i] = -log->product[i];
            log->product[i] = log->w[i] / term;
        }
        lyap_matmul_add(log->n, log->n, log->width, log->w, log->width, log->spare, log->product,
                        log->width);
    }
}

bool lyap_undo_sampling(size_t n, size_t m, double *a, double *b, double period)
{
    struct lyap_pool *pool = NULL;
    size_t width = n + m;
    struct logarithm log = {n, width, .column = lyap_pool_doubles(&pool, n),
                            .pivot = lyap_pool_alloc(&pool, n, sizeof(size_t))};
    double **matrices[] = {&log.w, &log.root, &log.product, &log.inverse, &log.spare};
    for (size_t k = 0; k < LYAP_COUNT(matrices); k++)
        *matrices[k] = lyap_pool_doubles(&pool, n * width);
    memcpy(log.root, a, n * n * sizeof *a);
    add_identity(n, a, n, -1);
    for (size_t r = 0; r < n; r++) {
        memcpy(log.w + r * width, a + r * n, n * sizeof *a);
        memcpy(log.w + r * width + n, b + r * m, m * sizeof *b);
    }
    int roots = shrink(&log);
    if (roots >= 0)
        sum_series(&log);
    for (size_t i = 0; roots >= 0 && i < n * width; i++) {
        size_t r = i / width, c = i % width;
        double *entry = c < n ? &a[r * n + c] : &b[r * m + c - n];
        double value = ldexp(log.product[i], roots);
        *entry = fabs(value) < CANCELLED * fabs(*entry) ? 0 : value / period;
    }
    lyap_pool_free(pool);
    return roots >= 0;
}

double lyap_spectral_radius(size_t n, const double *a)
{
    double *power = memcpy(lyap_doubles(2 * n * n), a, n * n * sizeof *a), *unit = power + n * n;
    double radius = 1;
    for (int k = 0; k <= SQUARINGS && radius > 0; k++) {
        double size = distance(n, power, n, 0);
        radius *= pow(size, ldexp(1, -k));
        for (size_t i = 0; i < n * n; i++)
            unit[i] = power[i] / size;
        lyap_matmul(n, n, n, unit, unit, power);
    }
    free(power);
    return radius;
}
