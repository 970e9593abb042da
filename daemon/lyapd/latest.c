#include "lyapd/latest.h"

#include "base/clock.h"

#include <string.h>

void latest_update(struct latest *latest, const struct lyap_tick *tick)
{
    const struct shared *shared = latest->shared;
    /* Else a setpoint that an operator has just given would be forgotten before its tick. */
    size_t size = shared->shape.setpoints * sizeof(double);
    if (!tick->is_ramping && (!latest->has_tick || tick->input.has_setpoint ||
                              memcmp(latest->tick.setpoint, tick->setpoint, size) != 0))
        memcpy(latest->setpoint, tick->setpoint, size);
    latest->has_given_setpoint &= !tick->input.new_sender;
    latest->has_given_setpoint |= tick->input.has_setpoint;
    latest->tick = *tick;
    latest->has_tick = true;
    if (tick->estimate)
        latest->tick.estimate =
            memcpy(latest->estimate, tick->estimate, shared->estimate_size * sizeof(double));
    if (tick->sent) {
        lyap_histogram_add(&latest->late, tick->late_ns);
        lyap_histogram_add(&latest->compute, tick->compute_ns);
    }
}

int64_t latest_time(const struct latest *latest)
{
    bool is_recent = latest->shared->mode == LYAP_CLOCK_LOCKSTEP ||
                     (latest->has_tick && !latest->shared->has_long_ticks);
    return is_recent ? latest->tick.t_ns : lyap_clock_now() - latest->shared->started_ns;
}
