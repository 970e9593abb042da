/* Whether a controller's ticks may be called proved. */
#ifndef LYAP_CONTROLLER_PROVED_H
#define LYAP_CONTROLLER_PROVED_H

#include "controller/controller.h"
#include "model/proof.h"

struct lyap_tick_parts;

/* What a proof file covers, beside its level. */
struct lyap_coverage {
    double below[LYAP_MAX_INPUTS], above[LYAP_MAX_INPUTS]; /* of each configured setpoint */
    bool states_inputs; /* it counts on lyap_assured_input(), which the estimate may gainsay */
};

/* What a proof for this controller must rest on, at its configured setpoint alone. */
struct lyap_premises lyap_controller_premises(const struct lyap_controller *controller);

/*
 * Real-time safe, for a controller with a proof. Gives the filter the region to keep, if the
 * estimate is in it. True if, besides, no estimate contradicts what the proof takes for granted.
 */
bool lyap_enter_region(struct lyap_tick_parts *tick);

#endif
