/*
 * The probes' world model: the plant under its saturated policy for one slow period, with no
 * delay and no projection, which would hide the policy's faults. The policy is the model's where
 * that is in control, and else the LQR.
 */
#ifndef LYAP_PROBE_WORLD_H
#define LYAP_PROBE_WORLD_H

#include "controller/controller.h"

#define LYAP_WORLD_TICKS 100 /* a longer slow period is cut to this */

/* Pulls `rows` directions back through the map at once. For one thread at a time. */
struct lyap_world;
struct lyap_world *lyap_world_new(const struct lyap_controller *controller, size_t rows);
void lyap_world_free(struct lyap_world *world);

/* The rest is real-time safe. z and the directions are in units of the states' scales. */
void lyap_world_begin(struct lyap_world *world, const double *equilibrium, const double *z,
                      const double *directions);
/*
 * Works a tick at a time while `budget`, in arithmetic operations, is positive, and charges it.
 * Returns J' v for each direction v once they are ready, and NULL before.
 */
const double *lyap_world_advance(struct lyap_world *world, double *budget);
/* Once ready: d command / d state at the start, before saturation, as inputs x states. */
const double *lyap_world_gain(const struct lyap_world *world);

#endif
