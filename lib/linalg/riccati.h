/*
 * The solver of the algebraic Riccati equation, by the structured doubling algorithm, and the exact
 * zero-order-hold discretisation that it starts from. Matrices are row-major.
 */
#ifndef LYAP_LINALG_RICCATI_H
#define LYAP_LINALG_RICCATI_H

#include <stdbool.h>
#include <stddef.h>

/* Minimises the integral of exp(rate t) (x' Q x + u' R u) along x' = A x + B u. */
struct lyap_regulator {
    size_t states, inputs;
    const double *a, *b, *q, *r;
    double rate;   /* x' P x decays at least this fast, per second */
    double period; /* seconds for which u is held; 0 for continuous control */
};

/* The least cost is x' P x, at u = -K x. False if no command keeps it finite. */
bool lyap_riccati(const struct lyap_regulator *regulator, double *p, double *k);
/*
 * The same for a held command, checked: in any units, P is positive definite and x' P x falls, both
 * beyond rounding. Where the weights are too uneven for that, the lightest are raised.
 */
bool lyap_riccati_definite(const struct lyap_regulator *regulator, double *p, double *k);

/*
 * One period, exactly, for the vector of states then inputs: the matrix that advances it and,
 * unless `cost` is NULL, that of the period's cost. Both are square.
 */
void lyap_regulator_sample(const struct lyap_regulator *regulator, double *step, double *cost);

#endif
