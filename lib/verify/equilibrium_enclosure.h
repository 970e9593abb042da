/* Encloses the plant's Jacobian and, by Krawczyk's test, its equilibrium, over a cell of contexts.
 */
#ifndef LYAP_VERIFY_EQUILIBRIUM_ENCLOSURE_H
#define LYAP_VERIFY_EQUILIBRIUM_ENCLOSURE_H

#include "verify/bounder.h"
#include "verify/verify.h"

/* For one thread. */
struct lyap_rest;
struct lyap_rest *lyap_rest_new(const struct lyap_theorem *theorem);
void lyap_rest_free(struct lyap_rest *rest);

/* False where the equilibrium moves, and spare inputs leave it more than one way to. */
bool lyap_rest_is_determined(const struct lyap_theorem *theorem);

/*
 * The equilibrium as a point of lines, in which context j runs over its cell with coordinate
 * `first` + j. NULL if the cell is too wide to enclose it. Valid until the next call.
 */
const struct lyap_affine *lyap_rest_enclose(struct lyap_rest *rest,
                                            const struct lyap_interval *cell, size_t first);

/*
 * [A B] of a plant that is linear in its state, over a cell: states x (states + inputs). NULL if
 * it is unbounded there. Valid until the next call.
 */
const struct lyap_interval *lyap_rest_system(struct lyap_rest *rest,
                                             const struct lyap_interval *cell);

#endif
