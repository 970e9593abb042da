#include "train/keep/lbfgs.h"

#include "base/memory.h"
#include "math/kernels.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define PAIRS 24
#define ARMIJO 1e-4
#define BACKTRACK 0.3
#define LEAST_STEP 1e-7 /* its length; the greatest is 1 */

/* The latest steps, and the changes of the gradient over them, in a ring. */
struct curvature {
    size_t size, count;
    double *step, *change;
};

/* The two-loop recursion: overwrites a gradient with the inverse Hessian times it. */
static void precondition(const struct curvature *past, double *vector)
{
    size_t n = past->size, used = past->count < PAIRS ? past->count : PAIRS;
    double share[PAIRS], product[PAIRS], scale = 1;
    for (size_t age = 0; age < used; age++) {
        size_t at = (past->count - 1 - age) % PAIRS * n;
        product[age] = lyap_dot(n, past->step + at, past->change + at);
        share[age] = lyap_dot(n, past->step + at, vector) / product[age];
        lyap_axpy(n, -share[age], past->change + at, vector);
        if (age == 0)
            scale = product[0] / lyap_dot(n, past->change + at, past->change + at);
    }
    for (size_t i = 0; i < n; i++)
        vector[i] *= scale;
    for (size_t age = used; age-- > 0;) {
        size_t at = (past->count - 1 - age) % PAIRS * n;
        double back = lyap_dot(n, past->change + at, vector) / product[age];
        lyap_axpy(n, share[age] - back, past->step + at, vector);
    }
}

/* A pair is x, then the gradient there. One that shows no upward curvature is passed over. */
static void remember(struct curvature *past, const double *before, const double *after)
{
    size_t n = past->size, at = past->count % PAIRS * n;
    double product = 0;
    for (size_t i = 0; i < n; i++)
        product += (after[i] - before[i]) * (after[n + i] - before[n + i]);
    if (!(product > 0))
        return;
    for (size_t i = 0; i < n; i++) {
        past->step[at + i] = after[i] - before[i];
        past->change[at + i] = after[n + i] - before[n + i];
    }
    past->count++;
}

double lyap_lbfgs(const struct lyap_minimand *minimand, size_t most_evaluations, double *x)
{
    size_t n = minimand->size, evaluations = 1;
    double *now = lyap_doubles((5 + 2 * PAIRS) * n), *trial = now + 2 * n, *uphill = trial + 2 * n;
    struct curvature past = {n, 0, uphill + n, uphill + (1 + PAIRS) * n};
    double value = minimand->evaluate(minimand->user, memcpy(now, x, n * sizeof *x), now + n);
    while (isfinite(value) && evaluations < most_evaluations) {
        precondition(&past, memcpy(uphill, now + n, n * sizeof *x));
        double length = sqrt(lyap_dot(n, uphill, uphill)), slope = lyap_dot(n, uphill, now + n);
        double step = fmin(1, 1 / length), lower = INFINITY;
        while (step * length > LEAST_STEP) {
            lyap_axpy(n, -step, uphill, memcpy(trial, now, n * sizeof *x));
            lower = minimand->evaluate(minimand->user, trial, trial + n);
            evaluations++;
            if (lower <= value - ARMIJO * step * slope)
                break;
            step *= BACKTRACK;
            lower = INFINITY;
        }
        if (isfinite(lower)) {
            remember(&past, now, trial);
            memcpy(now, trial, 2 * n * sizeof *x);
            value = lower;
        } else if (past.count > 0) {
            past.count = 0;
        } else {
            break;
        }
    }
    value = minimand->evaluate(minimand->user, memcpy(x, now, n * sizeof *x), now + n);
    free(now);
    return value;
}
