/*
 * The linearised equations of rest, factored once. They may be singular either way: a state that
 * they leave free stays put, spare inputs share the load, and surplus equations are left out.
 */
#ifndef LYAP_PLANT_EQUILIBRIUM_JACOBIAN_H
#define LYAP_PLANT_EQUILIBRIUM_JACOBIAN_H

#include "math/sparse.h"
#include "plant/plant.h"

struct lyap_balance {
    struct lyap_pool *pool;
    double *row_scale; /* brings each rate's largest slope, by scaled variables, to 1 */
    double *unit;      /* each variable's scale, or for a state the nearest that is balanced */
    double *weight;    /* 1 / unit */
    size_t rank, *row, *column;
    struct lyap_sparse lower, upper; /* the LU factors, off the diagonal */
    double *diagonal;
    size_t spares;
    double *spare; /* points that change no rate, orthonormal in their scaled inputs */
};

/* From the linearisation in `work`. Replaces earlier factors. */
void lyap_balance_factor(struct lyap_balance *balance, const struct lyap_plant *plant,
                         const double *work);
void lyap_balance_clear(struct lyap_balance *balance);

/* Real-time safe. The move of the point that changes the rates by `change`; `scratch` is by state.
 */
void lyap_balance_solve(const struct lyap_balance *balance, const struct lyap_plant *plant,
                        const double *change, double *scratch, double *move);

#endif
