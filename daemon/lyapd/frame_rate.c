#include "lyapd/frame_rate.h"

#include "base/clock.h"

#include <math.h>
#include <stdio.h>

#define MEMORY 200.0 /* gaps */
#define FEWEST_GAPS 5
/* As shares of a period: the error of the mean gap, and the gaps' sigma, that are worth telling. */
#define WRONG 0.05
#define UNSTEADY 0.15

void frame_rate_take(struct frame_rate *rate, const struct lyap_tick *tick)
{
    if (tick->input.y && !tick->is_untimed)
        *rate = (struct frame_rate){0};
    if (tick->is_untimed && rate->follows && !tick->input.restarted) {
        double gap =
            (double)(tick->t_ns - rate->last_ns) / LYAP_NS_PER_SECOND / (1.0 + tick->input.missed);
        rate->gaps = fmin(rate->gaps + 1, MEMORY);
        rate->mean += (gap - rate->mean) / rate->gaps;
        rate->mean_square += (gap * gap - rate->mean_square) / rate->gaps;
    }
    rate->follows = tick->is_untimed;
    rate->last_ns = tick->t_ns;
}

size_t frame_rate_tell(const struct frame_rate *rate, double fast_hz, char *text, size_t room)
{
    double jitter = sqrt(fmax(rate->mean_square - rate->mean * rate->mean, 0)) / rate->mean;
    if (rate->gaps < FEWEST_GAPS || !(fabs(rate->mean * fast_hz - 1) > WRONG || jitter > UNSTEADY))
        return 0;
    return (size_t)snprintf(text, room,
                            "frames come at %.4g Hz with %.0f %% of jitter, but count as "
                            "clock.fast_hz, %g: send each with its t. Also, ",
                            1 / rate->mean, 100 * jitter, fast_hz);
}
