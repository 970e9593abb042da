#include "controller/gap.h"

#include "base/clock.h"
#include "controller/tick.h"

#include <lyap/loop.h>
#include <math.h>
#include <sys/param.h>

/* Of a period: a smaller stretch is not worth the second step that it costs. */
#define PUNCTUAL 1e-3
/* A gap in lockstep counts for no more than the longer of these. */
#define MAX_LOCKSTEP_GAP_NS (10 * LYAP_NS_PER_SECOND)
#define MAX_LOCKSTEP_GAP_TICKS 10

static int64_t period_ns(const struct lyap_controller *controller)
{
    return llround(controller->period * LYAP_NS_PER_SECOND);
}

void lyap_gap_by_time(const struct lyap_controller *controller, double seconds, int64_t most_ns,
                      struct lyap_input *input)
{
    double period = (double)period_ns(controller), passed = seconds * LYAP_NS_PER_SECOND;
    if (!(passed > 0 && passed <= (double)most_ns))
        return;
    double periods = fmax(round(passed / period), 1), stretch = passed - periods * period;
    input->missed = (uint32_t)fmin(periods - 1, UINT32_MAX);
    input->stretch_ns = fabs(stretch) > PUNCTUAL * period ? llround(stretch) : 0;
}

void lyap_lockstep_gap(const struct lyap_controller *controller, uint64_t skipped, double seconds,
                       struct lyap_input *input)
{
    int64_t period = period_ns(controller);
    int64_t most = MAX(MAX_LOCKSTEP_GAP_NS / period, MAX_LOCKSTEP_GAP_TICKS);
    input->missed = (uint32_t)MIN(skipped, (uint64_t)most);
    input->stretch_ns = 0;
    if (controller->plan->kalman.is_timed)
        lyap_gap_by_time(controller, seconds, most * period, input);
}
