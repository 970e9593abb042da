#include "lyapd/ramp.h"

#include "base/number.h"

/* A quintic that starts any faster than this many times its mean rate overshoots its end. */
#define FASTEST_START 2.5

struct ramp ramp_begin(struct ramp_pace pace, double from, double present_rate, double to)
{
    struct ramp ramp = {.from = from, .to = to, .is_straight = pace.rate > 0};
    if (to == from)
        return ramp;
    ramp.seconds = ramp.is_straight ? fabs(to - from) / pace.rate : pace.over;
    ramp.first_rate = lyap_clamp(present_rate * ramp.seconds / (to - from), 0, FASTEST_START);
    return ramp;
}

/* The move of least jerk from 0 to 1 in a time of 1, which starts at rate k and ends at rest. */
static struct ramp_point quintic(double k, double s)
{
    double c3 = 10 - 6 * k, c4 = 8 * k - 15, c5 = 6 - 3 * k;
    return (struct ramp_point){s * (k + s * s * (c3 + s * (c4 + s * c5))),
                               k + s * s * (3 * c3 + s * (4 * c4 + s * 5 * c5)),
                               s * (6 * c3 + s * (12 * c4 + s * 20 * c5))};
}

struct ramp_point ramp_now(const struct ramp *ramp)
{
    if (ramp_has_arrived(ramp))
        return (struct ramp_point){ramp->to, 0, 0};
    double share = ramp->elapsed / ramp->seconds, distance = ramp->to - ramp->from;
    struct ramp_point unit =
        ramp->is_straight ? (struct ramp_point){share, 1, 0} : quintic(ramp->first_rate, share);
    return (struct ramp_point){ramp->from + distance * unit.value,
                               distance * unit.rate / ramp->seconds,
                               distance * unit.acceleration / ramp->seconds / ramp->seconds};
}
