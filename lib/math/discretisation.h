/*
 * The exact response of x' = A x + (other columns) (context, inputs, 1) + r(t) over one span of
 * time, where r is nonzero only in some rows and is linear in time.
 */
#ifndef LYAP_MATH_DISCRETISATION_H
#define LYAP_MATH_DISCRETISATION_H

#include "math/sparse.h"

struct lyap_linear_system {
    size_t states, variables;
    const double *slopes; /* a row for each variable, of its effect on each rate */
    const double *offset, *scale;
    size_t forced_rows;
    const size_t *forced_row;
};

/* Each matrix has a row for each cause, of the change that it makes in each state. */
struct lyap_flow {
    struct lyap_sparse linear; /* causes: the point's entries */
    double *drift;             /* the offset */
    struct lyap_sparse force;  /* r held in a forced row */
    struct lyap_sparse ramp;   /* r rising there from 0 to 1 */
};

void lyap_flow_build(struct lyap_flow *flow, const struct lyap_linear_system *system, double span);
void lyap_flow_clear(struct lyap_flow *flow);

#endif
