/* Over a cell of contexts: encloses the plant's Jacobian, and its equilibrium (Krawczyk's test). */
#ifndef LYAP_VERIFY_EQUILIBRIUM_ENCLOSURE_H
#define LYAP_VERIFY_EQUILIBRIUM_ENCLOSURE_H

#include "base/memory.h"
#include "verify/bounder.h"
#include "verify/verify.h"

/* For one thread. */
struct lyap_equilibrium_enclosure;
struct lyap_equilibrium_enclosure *
lyap_equilibrium_enclosure_new(struct lyap_pool **pool, const struct lyap_theorem *theorem);

/* False where the equilibrium moves, and spare inputs leave it more than one way to. */
bool lyap_equilibrium_is_determined(const struct lyap_theorem *theorem);

/*
 * The equilibrium as a point of affine forms, in which context j runs over its cell with coordinate
 * `first` + j. NULL if the cell is too wide to enclose it. Valid until the next call.
 */
const struct lyap_affine *lyap_enclose_equilibrium(struct lyap_equilibrium_enclosure *eq,
                                                   const struct lyap_interval *cell, size_t first);

/*
 * [A B] of a plant that is linear in its state, over a cell: states x (states + inputs). NULL if
 * it is unbounded there. Valid until the next call.
 */
const struct lyap_interval *lyap_enclose_system(struct lyap_equilibrium_enclosure *eq,
                                                const struct lyap_interval *cell);

#endif
