/* The first half of a tick: from the input to an estimate, a snapshot and a reference. */
#ifndef LYAP_CONTROLLER_INTAKE_H
#define LYAP_CONTROLLER_INTAKE_H

#include "controller/tick.h"

/* Both add to the tick's findings. */

/* Moves time on, takes the input and predicts. Sets state->estimated and record->refused. */
void lyap_take_input(struct lyap_tick_parts *tick, const struct lyap_input *input);
/*
 * With an estimate: chooses the snapshot and the reference, and sets tick->evaluation.equilibrium.
 */
void lyap_take_snapshot(struct lyap_tick_parts *tick, const struct lyap_snapshot *snapshot);

#endif
