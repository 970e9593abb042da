#include "filter/authority.h"

#include "base/number.h"
#include "estimator/disturbances.h"

/* The share of its authority that a plan may use. The rest is for the plan's own errors. */
#define PLANNED 0.9
/* Too slow a slew loses a machine all at once, with no margin to warn of it. */
#define PLANNED_SLEW 0.7
/* A gain that has been learnt is trusted to this many sigmas, and no closer than the second. */
#define GAIN_SIGMAS 4.0
#define LEAST_GAIN_ERROR 0.05

static double gain_tolerance(const struct lyap_kalman *kalman, size_t j)
{
    double stated = LYAP_INPUTS(kalman->plant, kalman->plant->variable)[j].tolerance;
    return !isnan(stated) ? stated : kalman->exact ? 0 : LYAP_DEFAULT_GAIN_TOLERANCE;
}

/* The reserve is taken from the room on either side of the holding input. */
static void set_reach(struct lyap_authority *authority, const struct lyap_input_limits *limits,
                      size_t j, double usual, double holding, double share, double period)
{
    double weak = authority->weak[j], acting = authority->usual[j];
    double low = acting + weak * (lyap_max(limits->box.low[j], -limits->rms[j]) - usual);
    double high = acting + weak * (lyap_min(limits->box.high[j], limits->rms[j]) - usual);
    holding = lyap_clamp(holding, low, high);
    authority->box.low[j] = holding + share * (low - holding);
    authority->box.high[j] = holding + share * (high - holding);
    authority->slew[j] = (share < 1 ? PLANNED_SLEW : 1) * weak * limits->step[j] / period;
}

void lyap_authority_find(struct lyap_authority *authority, const struct lyap_input_limits *limits,
                         const struct lyap_estimator *estimator,
                         struct lyap_command_record commands, bool cautious)
{
    const struct lyap_kalman *kalman = estimator->kalman;
    const double *mean = estimator->predicted.mean;
    lyap_acting_inputs(kalman, mean, commands.usual, authority->usual);
    lyap_acting_inputs(kalman, mean, commands.last, authority->last);
    for (size_t j = 0; j < limits->inputs; j++) {
        double gain = lyap_input_gain(kalman, mean, j), tolerance = gain_tolerance(kalman, j);
        double doubt = cautious ? INFINITY : 0;
        if (cautious && lyap_gain_bound(kalman, j) > 0)
            doubt = LEAST_GAIN_ERROR +
                    GAIN_SIGMAS * sqrt(lyap_predicted_variance(estimator, kalman->first_gain + j));
        authority->weak[j] = lyap_clamp(1 - tolerance, gain - doubt, gain);
        authority->strong[j] = lyap_clamp(1 + tolerance, gain, gain + doubt);
        set_reach(authority, limits, j, commands.usual[j], commands.holding[j],
                  cautious ? PLANNED : 1, kalman->period);
    }
}

void lyap_authority_nominal(struct lyap_authority *authority,
                            const struct lyap_input_limits *limits,
                            const struct lyap_kalman *kalman, const double *holding)
{
    for (size_t j = 0; j < limits->inputs; j++) {
        authority->usual[j] = authority->last[j] = holding[j];
        authority->weak[j] = 1 - gain_tolerance(kalman, j);
        authority->strong[j] = 1 + gain_tolerance(kalman, j);
        set_reach(authority, limits, j, holding[j], holding[j], PLANNED, kalman->period);
    }
}
