/* Encloses the equilibrium over a cell of operating points, by Krawczyk's test. */
#ifndef LYAP_VERIFY_EQUILIBRIUM_ENCLOSURE_H
#define LYAP_VERIFY_EQUILIBRIUM_ENCLOSURE_H

#include "base/memory.h"
#include "verify/bounder.h"
#include "verify/theorem.h"

/* For one thread. */
struct lyap_equilibrium_enclosure;
struct lyap_equilibrium_enclosure *
lyap_equilibrium_enclosure_new(struct lyap_pool **pool, const struct lyap_theorem *theorem);

/* False where the equilibrium moves, and spare inputs leave it more than one way to. */
bool lyap_equilibrium_is_determined(const struct lyap_theorem *theorem);

/*
 * The equilibrium as a point of affine forms, in which the cell's coordinate j is the box's
 * `first` + j. NULL if the cell is too wide to enclose it. Valid until the next call.
 */
const struct lyap_affine *lyap_enclose_equilibrium(struct lyap_equilibrium_enclosure *eq,
                                                   const struct lyap_interval *cell, size_t first);

#endif
