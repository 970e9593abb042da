#include "train/growth.h"

#include <math.h>

/* Where a state has no range, the volume counts up to this many scales, or starts. */
#define UNRANGED_REACH 4
/* In more states, a proof of an ICNN's region takes far longer than the region is larger. */
#define MOST_ICNN_STATES 4
/* In so few, any proof is quick, and more units find the largest region more often. */
#define MOST_WIDE_STATES 2

void lyap_growth_fill(struct lyap_problem *problem)
{
    struct lyap_config *config = problem->config;
    bool wanted = problem->learns_policy || lyap_config_given(config, "train.growth");
    if (!wanted || problem->states > LYAP_GROWN_STATES)
        config->train_growth = 0;
    if (config->train_growth == 0 || lyap_config_given(config, "train.icnn.layers"))
        return;
    config->train_icnn_layers = problem->states <= MOST_ICNN_STATES;
    if (problem->states <= MOST_WIDE_STATES && !lyap_config_given(config, "train.icnn.width"))
        config->train_icnn_width *= 2;
}

double lyap_growth_reach(const struct lyap_problem *problem, size_t state)
{
    const struct lyap_variable *variable = &problem->plant->variable[state];
    double centre = lyap_plant_nominal(problem->plant)[state];
    double reach = fmax(fmin(variable->max, variable->limit_max) - centre,
                        centre - fmax(variable->min, variable->limit_min));
    if (variable->period > 0)
        reach = fmin(reach, variable->period / 2);
    return isfinite(reach) ? reach
                           : UNRANGED_REACH * fmax(variable->scale, problem->start_max[state]);
}
