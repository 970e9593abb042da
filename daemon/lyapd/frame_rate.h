/* The rate of frames that each count as one period, since they start a tick and have no `t`. */
#ifndef LYAPD_FRAME_RATE_H
#define LYAPD_FRAME_RATE_H

#include "telemetry/tick.h"

/* All zeros is the start. The gaps are in seconds, and their moments are recent ones. */
struct frame_rate {
    int64_t last_ns;
    double gaps, mean, mean_square;
    bool follows; /* the last tick had such a frame */
};

void frame_rate_take(struct frame_rate *rate, const struct lyap_tick *tick);
/* Writes the start of an alarm's cause, if the rate is wrong or unsteady. Returns its length. */
size_t frame_rate_tell(const struct frame_rate *rate, double fast_hz, char *text, size_t room);

#endif
