/*
 * A plant over a cell of operating points and a level set, as a linear differential inclusion: by
 * the mean value theorem, its motion is [A B] (z, u - u_ref) for some matrix in an interval one.
 */
#ifndef LYAP_VERIFY_INCLUSION_H
#define LYAP_VERIFY_INCLUSION_H

#include "verify/jacobian_enclosure.h"

/* For one thread. Borrows the theorem. */
struct lyap_inclusion;
struct lyap_inclusion *lyap_inclusion_new(struct lyap_pool **pool,
                                          const struct lyap_theorem *theorem, double level);

/* Moves to an enclosed equilibrium. `room` gets how far each input may go from it. */
void lyap_inclusion_move(struct lyap_inclusion *inclusion, const struct lyap_affine *equilibrium,
                         double *room);
/* [A B] of the rates or of the mean rate: states x (states + inputs). NULL if it is unbounded. */
const struct lyap_interval *lyap_inclusion_system(struct lyap_inclusion *inclusion,
                                                  enum lyap_point_function function);
/* Constraint k is kept in the level set where |row k . z| <= limit[k]. For each expression. */
bool lyap_inclusion_constraints(struct lyap_inclusion *inclusion, double *rows, double *limit);

#endif
