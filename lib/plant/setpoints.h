/* A plant's setpoints: their names in users' expressions, and errors from them. */
#ifndef LYAP_PLANT_SETPOINTS_H
#define LYAP_PLANT_SETPOINTS_H

#include "base/memory.h"
#include "plant/plant.h"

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

/* A difference in a state, taken the short way round if its sensor wraps. Real-time safe. */
double lyap_short_way(const struct lyap_plant *plant, size_t state, double difference);

#endif
