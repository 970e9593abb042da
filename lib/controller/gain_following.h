/*
 * Where P and the gain are solved, and what their change does to V. They must suit the machine,
 * which after a step is far from its setpoint. So their setpoint keeps a little ahead of the
 * machine, and moves only towards the one that is held: no policy can drag it about.
 */
#ifndef LYAP_CONTROLLER_GAIN_FOLLOWING_H
#define LYAP_CONTROLLER_GAIN_FOLLOWING_H

#include "controller/tick.h"

/* Whether a snapshot's gain reaches to here. A quick machine may outrun the slow step. */
bool lyap_gain_is_near(const struct lyap_tick_parts *tick, const struct lyap_snapshot *snapshot);
/*
 * For a drive that takes over far from the gain's setpoint. True if it moves that to the machine.
 */
bool lyap_gain_rescue(struct lyap_tick_parts *tick);
/* Once the tick has its reference: moves the gain's setpoint on, and counts a change of P. */
void lyap_gain_follow(struct lyap_tick_parts *tick);
/* For an outlook: where the gain's setpoint will be while its snapshot is in use. */
void lyap_gain_outlook(const struct lyap_controller *controller, const struct lyap_state *state,
                       double *setpoint);

static inline size_t lyap_last_schedule_size(const struct lyap_controller *controller)
{
    return controller->redesign->follows ? lyap_model_schedule_size(controller->model) : 0;
}

#endif
