/*
 * The Jacobian of the equilibrium equations f(x, c, u) = 0, as rank-revealing LU factors. It may be
 * singular either way: a free state stays put, redundant inputs take the solution of least norm,
 * and surplus equations are left out.
 */
#ifndef LYAP_PLANT_EQUILIBRIUM_JACOBIAN_H
#define LYAP_PLANT_EQUILIBRIUM_JACOBIAN_H

#include "math/sparse.h"
#include "plant/plant.h"

struct lyap_equilibrium_jacobian {
    struct lyap_pool *pool;
    double *row_scale; /* brings each rate's largest derivative, by scaled variables, to 1 */
    double *unit;      /* each variable's scale, or for a state the nearest that is balanced */
    double *weight;    /* 1 / unit */
    size_t rank, *row, *column;
    struct lyap_sparse lower, upper; /* the LU factors, off the diagonal */
    double *diagonal;
    size_t nullity;
    double *null_vector; /* points that change no rate, orthonormal in their scaled inputs */
};

/* From the linearisation in `work`. Replaces earlier factors. */
void lyap_equilibrium_jacobian_factor(struct lyap_equilibrium_jacobian *factors,
                                      const struct lyap_plant *plant, const double *work);
void lyap_equilibrium_jacobian_clear(struct lyap_equilibrium_jacobian *factors);

/* Real-time safe. The move of the point that changes the rates so. `forward` is scratch. */
void lyap_equilibrium_jacobian_solve(const struct lyap_equilibrium_jacobian *factors,
                                     const struct lyap_plant *plant, const double *change,
                                     double *forward, double *move);

#define LYAP_MOST_DENSE_STATES 96

/* The Jacobian at another point, on the rows and columns that those factors chose. */
struct lyap_dense_factors {
    bool is_valid;
    double *lu; /* the caller's */
    size_t pivot[LYAP_MOST_DENSE_STATES];
};

/* Real-time safe, from the linearisation in `work`. False if it is singular there. */
bool lyap_equilibrium_jacobian_refactor(const struct lyap_equilibrium_jacobian *factors,
                                        const struct lyap_plant *plant, const double *work,
                                        double *scratch, struct lyap_dense_factors *dense);
/* The move of the point that takes these rates away. */
void lyap_equilibrium_jacobian_cancel(const struct lyap_equilibrium_jacobian *factors,
                                      const struct lyap_plant *plant,
                                      const struct lyap_dense_factors *dense, const double *rates,
                                      double *scratch, double *move);

#endif
