/*
 * How long a loop has left. It takes each tick's outcome, reads no clock and touches no file. It
 * allocates, so it is not for the real-time threads. See lyap-life(7).
 */
#ifndef LYAP_LIFE_LIFE_H
#define LYAP_LIFE_LIFE_H

#include "life/forecast.h"

/* What one run leaves to the next. Flat; all zeros is nothing. */
struct lyap_life_memory {
    struct lyap_wear_history history;
    struct lyap_life_forecast forecast;
};

struct lyap_life;

/*
 * Borrows the controller. NULL if none of its plant's context has a rate. `memory` may be NULL,
 * and is passed over if it was learnt against other declared rates.
 */
struct lyap_life *lyap_life_new(const struct lyap_controller *controller,
                                const struct lyap_life_memory *memory);
void lyap_life_free(struct lyap_life *life);

/*
 * `estimate` is lyap_state_estimate()'s, and `setpoint` the one in force. Only ticks that drive the
 * machine count. True if the forecast has been made anew.
 */
bool lyap_life_take(struct lyap_life *life, const struct lyap_record *record,
                    const double *estimate, const double *setpoint,
                    const struct lyap_constants *constants);

/* Its forecast is the last one made, less the running time since. */
const struct lyap_life_memory *lyap_life_memory(const struct lyap_life *life);
/* Whether the end is near enough to tell. This has hysteresis. */
bool lyap_life_is_short(const struct lyap_life *life);

#endif
