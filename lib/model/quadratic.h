/* The CLF's quadratic part z' P(c) z, with P(c) = P0 + U S(c) U', for real time. See model.h. */
#ifndef LYAP_MODEL_QUADRATIC_H
#define LYAP_MODEL_QUADRATIC_H

#include "model/grid.h"

/* P >= eps I, with z in the units given at opening and eps this share of P's largest entry. */
#define LYAP_QUADRATIC_FLOOR 1e-13

struct lyap_quadratic {
    size_t states, rank, work_size;
    size_t stride;    /* the states, padded with zeros to whole tiles */
    size_t core_size; /* of one node's core, and of each part of a schedule */
    bool diagonal;    /* the base is one row; else the tiles of lyap_symmetric_add() */
    bool whole;       /* the rank is too high to save work: each core is all of P, in tiles */
    double *base, *basis, *core;
    double *inverse_diagonal; /* each state's largest (P^-1)ii over the grid */
};

/* Refuses a P that is not positive definite at every node. Close it whether or not it opens. */
int lyap_quadratic_open(struct lyap_quadratic *form, const struct lyap_weights *weights,
                        size_t states, size_t nodes, const double *scale, struct lyap_error *error);
void lyap_quadratic_make_whole(struct lyap_quadratic *form, size_t nodes);
void lyap_quadratic_close(struct lyap_quadratic *form);
void lyap_quadratic_node_matrix(const struct lyap_quadratic *form, size_t node, double *p);

size_t lyap_quadratic_schedule_size(const struct lyap_quadratic *form,
                                    const struct lyap_grid *grid);
void lyap_quadratic_schedule(const struct lyap_quadratic *form, const struct lyap_grid *grid,
                             const struct lyap_blend *blend, double *schedule);
/* Where the form is `whole`: a schedule of factor P, at every context. */
void lyap_quadratic_replace(const struct lyap_quadratic *form, const struct lyap_grid *grid,
                            double factor, const double *p, double *schedule);
double lyap_quadratic_value(const struct lyap_quadratic *form, const double *schedule, double *work,
                            const double *z);
/* Straight after the value. */
void lyap_quadratic_gradient(const struct lyap_quadratic *form, const double *work, double *out);
void lyap_quadratic_hessian_product(const struct lyap_quadratic *form, const double *schedule,
                                    double *work, const double *direction, double *product);
double lyap_quadratic_context_gradient(const struct lyap_quadratic *form, const double *schedule,
                                       double *work, size_t context);

/* Value, gradient and each context's derivative from the nodes themselves, where the form is
 * `whole`. */
double lyap_quadratic_unblended(const struct lyap_quadratic *form, const struct lyap_grid *grid,
                                const double *context, double *work, const double *z,
                                double *gradient, double *context_gradient);

#endif
