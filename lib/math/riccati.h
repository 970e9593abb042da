/*
 * The solver of the algebraic Riccati equation, by the structured doubling algorithm, and the exact
 * zero-order-hold discretisation that it starts from. Matrices are row-major. It works in the
 * caller's scratch memory, for the design and for the slow step alike.
 */
#ifndef LYAP_MATH_RICCATI_H
#define LYAP_MATH_RICCATI_H

#include "math/scratch_algebra.h"

/* Minimises the integral of exp(rate t) (x' Q x + u' R u) along x' = A x + B u. */
struct lyap_regulator {
    size_t states, inputs;
    const double *a, *b, *q, *r;
    double rate;   /* x' P x decays at least this fast, per second */
    double period; /* seconds for which u is held; 0 for continuous control */
};

/* The doubles of scratch that any call below may take. */
size_t lyap_regulator_scratch_size(size_t states, size_t inputs);

/* The least cost is x' P x, at u = -K x. False if no command keeps it finite. */
bool lyap_riccati(struct lyap_scratch scratch, const struct lyap_regulator *regulator, double *p,
                  double *k);
/*
 * The same for a held command, checked: in any units, P is positive definite and x' P x falls, both
 * beyond rounding. Where the weights are too uneven for that, the lightest are raised.
 */
bool lyap_riccati_definite(struct lyap_scratch scratch, const struct lyap_regulator *regulator,
                           double *p, double *k);

/*
 * One period, exactly, for the vector of states then inputs: the matrix that advances it and,
 * unless `cost` is NULL, that of the period's cost. Both are square.
 */
void lyap_regulator_sample(struct lyap_scratch scratch, const struct lyap_regulator *regulator,
                           double *step, double *cost);

/* These need no weights. Whether u = -K x, held, makes every motion die away. */
bool lyap_regulator_is_stable(struct lyap_scratch scratch, const struct lyap_regulator *regulator,
                              const double *k);
/* Whether it makes x' P x fall at each x. */
bool lyap_regulator_falls(struct lyap_scratch scratch, const struct lyap_regulator *regulator,
                          const double *p, const double *k);
/* Whether at each x some held command makes x' P x fall. */
bool lyap_regulator_can_fall(struct lyap_scratch scratch, const struct lyap_regulator *regulator,
                             const double *p);

#endif
