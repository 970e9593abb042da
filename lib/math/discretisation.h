/*
 * Exact discretisation of x' = A x + (other columns) (context, inputs, 1) + r(t) over one span of
 * time: a zero-order hold, and a first-order hold for r, which is nonzero only in some rows.
 */
#ifndef LYAP_MATH_DISCRETISATION_H
#define LYAP_MATH_DISCRETISATION_H

#include "math/sparse.h"

struct lyap_linear_system {
    size_t states, variables;
    const double *jacobian; /* a row for each variable, of its effect on each rate */
    const double *offset, *scale;
    size_t forced_rows;
    const size_t *forced_row;
};

/* Each matrix has a row for each cause, of the change that it makes in each state. */
struct lyap_discretisation {
    struct lyap_sparse linear; /* causes: the point's entries */
    double *drift;             /* the offset */
    struct lyap_sparse force;  /* r held in a forced row */
    struct lyap_sparse ramp;   /* r rising there from 0 to 1 */
};

void lyap_discretise(struct lyap_discretisation *discrete, const struct lyap_linear_system *system,
                     double span);
void lyap_discretisation_clear(struct lyap_discretisation *discrete);

#endif
