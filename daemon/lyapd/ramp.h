/* The move of one setpoint to an operator's value, as a function of time. */
#ifndef LYAPD_RAMP_H
#define LYAPD_RAMP_H

#include <stdbool.h>

/* At most one is above 0. With neither, the move is a step. */
struct ramp_pace {
    double over; /* seconds, for a smooth move */
    double rate; /* units a second, for a straight one */
};

struct ramp_point {
    double value, rate, acceleration;
};

struct ramp {
    double from, to;
    double seconds, elapsed;
    double first_rate; /* as a multiple of the mean rate */
    bool is_straight;
};

struct ramp ramp_begin(struct ramp_pace pace, double from, double present_rate, double to);
struct ramp_point ramp_now(const struct ramp *ramp);

static inline bool ramp_has_arrived(const struct ramp *ramp)
{
    return ramp->elapsed >= ramp->seconds;
}

#endif
