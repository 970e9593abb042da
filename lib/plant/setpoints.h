/* A plant's setpoints: their names in users' expressions, and errors from them. */
#ifndef LYAP_PLANT_SETPOINTS_H
#define LYAP_PLANT_SETPOINTS_H

#include "base/memory.h"
#include "plant/plant.h"

#include <math.h>

/* A setpoint, its rate and its acceleration. */
#define LYAP_SETPOINT_ORDERS 3
#define LYAP_MAX_SETPOINT_NAMES (LYAP_SETPOINT_ORDERS * 2 * LYAP_MAX_INPUTS)

/* "theta_SUFFIX", or for an element of a sized variable "q3_SUFFIX". */
const char *lyap_suffixed_name(const struct lyap_variable *variable, const char *suffix,
                               struct lyap_pool **pool);

/*
 * Binds NAME_setpoint, NAME_setpoint_rate and NAME_setpoint_acceleration to the three `rows`, for
 * each element and for each sized state as a whole. Returns how many names that makes.
 */
size_t lyap_setpoints_bind(const struct lyap_plant *plant, struct lyap_graph *graph,
                           const lyap_node *rows, struct lyap_pool **pool,
                           struct lyap_binding *names);

/* A point near the nominal one, at which no term vanishes by symmetry. To free(). */
double *lyap_point_aside(const struct lyap_plant *plant);
/*
 * Gives a period to each state that turns without end: its sensor wraps, it has no range or limits,
 * and a whole turn changes no rate and no other reading. `variable` is the plant's own.
 */
void lyap_find_periods(struct lyap_plant *plant, struct lyap_variable *variable);

/* The rest is real-time safe. A difference in a state, the short way round if it has a period. */
static inline double lyap_short_way(const struct lyap_plant *plant, size_t state, double difference)
{
    double period = plant->has_periods ? plant->variable[state].period : 0;
    return period > 0 && !(2 * fabs(difference) <= period) ? remainder(difference, period)
                                                           : difference;
}

/* Adds whole turns to some states, to bring them nearest to others. */
void lyap_nearest_turns(const struct lyap_plant *plant, const double *near, double *states);

#endif
