/* Kelley's method: a command within limits that meets several conditions, each convex in it. */
#ifndef LYAP_VERIFY_CUTTING_PLANES_H
#define LYAP_VERIFY_CUTTING_PLANES_H

#include "base/memory.h"
#include "verify/theorem.h"

/* For one thread. Borrows the theorem. */
struct lyap_cutting_planes;
struct lyap_cutting_planes *lyap_cutting_planes_new(struct lyap_pool **pool,
                                                    const struct lyap_theorem *theorem);

void lyap_cutting_planes_clear(struct lyap_cutting_planes *planes);
/* The tangent at `u` of a condition that has this positive value there. */
void lyap_cutting_planes_add(struct lyap_cutting_planes *planes, const double *u, double value,
                             const double *slope);
/* Moves `u` to inside the tangents. False if no command meets them all. */
bool lyap_cutting_planes_advance(struct lyap_cutting_planes *planes, double *u);

#endif
