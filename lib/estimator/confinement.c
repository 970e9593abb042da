#include "estimator/confinement.h"

#include "base/number.h"
#include "estimator/disturbances.h"

/* How far a context with no sensor may be taken out of its range, as a share of that range. */
#define OVERRUN 0.25
/* Noise moves an estimate off its bound, so it counts as there from this share of it. */
#define AT_BOUND 0.9

/* Wear may leave its range, but only the way that it goes: no machine is newer than new. */
static double confine_context(const struct lyap_estimator *estimator, size_t v, double wanted)
{
    const struct lyap_kalman *kalman = estimator->kalman;
    const struct lyap_variable *variable = &kalman->plant->variable[v];
    int ageing = kalman->ageing[v - kalman->plant->states];
    double overrun = OVERRUN * lyap_variable_span(variable), now = estimator->filtered.mean[v];
    if (lyap_is_parameter(kalman->plant, v))
        return lyap_clamp(wanted, variable->min, variable->max);
    if (kalman->read_indirectly[v] || variable->unranged)
        return wanted;
    return lyap_clamp(wanted, lyap_min(variable->min - (ageing > 0 ? 0 : overrun), now),
                      lyap_max(variable->max + (ageing < 0 ? 0 : overrun), now));
}

static double confine_disturbance(struct lyap_estimator *estimator, size_t v, double wanted)
{
    const struct lyap_kalman *kalman = estimator->kalman;
    size_t d = v - kalman->first_load;
    double most = kalman->disturbance[d].bound, *pressed = &estimator->pressed[d];
    if (v < kalman->first_gain) /* the gains have been confined by now */
        most *= lyap_input_gain(kalman, estimator->filtered.mean, d) +
                lyap_input_gain(kalman, estimator->correction, d) - 1;
    if (v < kalman->first_gain && estimator->head->held)
        most += lyap_variable_span(&kalman->plant->variable[v]);
    else if (v < kalman->first_rate)
        estimator->head->kept_variance[d] = *lyap_filtered_variance(estimator, v);
    *pressed = fabs(wanted) > AT_BOUND * most ? *pressed + kalman->period : 0;
    return lyap_clamp(wanted, -most, most);
}

/*
 * A gain and a load can stand in for each other, so what is cut from one must go to the other, or
 * the loop keeps an offset. This is the projection of the estimate, in the covariance's metric.
 */
static void hand_on(struct lyap_estimator *estimator, size_t slot, double cut)
{
    const struct lyap_kalman *kalman = estimator->kalman;
    const double *row = estimator->filtered.covariance + slot * kalman->full_size;
    for (size_t c = 0; c < kalman->full_size; c++)
        if (!kalman->needs_effort[kalman->full[c]] && row[slot] > 0)
            estimator->correction[kalman->full[c]] -= cut * row[c] / row[slot];
}

static void confine(struct lyap_estimator *estimator, size_t slot)
{
    const struct lyap_kalman *kalman = estimator->kalman;
    size_t v = kalman->full[slot];
    double mean = estimator->filtered.mean[v], wanted = mean + estimator->correction[v];
    double allowed = v >= kalman->first_load ? confine_disturbance(estimator, v, wanted)
                                             : confine_context(estimator, v, wanted);
    estimator->correction[v] = allowed - mean;
    if (v < kalman->first_load) {
        estimator->head->correction[v - kalman->plant->states] = allowed - mean;
        estimator->head->wear_is_pinned |=
            (allowed - wanted) * kalman->ageing[v - kalman->plant->states] > 0;
    }
    if (allowed != wanted && kalman->needs_effort[v])
        hand_on(estimator, slot, wanted - allowed);
}

void lyap_confine_correction(struct lyap_estimator *estimator)
{
    const struct lyap_kalman *kalman = estimator->kalman;
    estimator->head->wear_is_pinned = false;
    for (int needs_effort = 1; needs_effort >= 0; needs_effort--)
        for (size_t c = kalman->full_states; c < kalman->full_size; c++)
            if (kalman->needs_effort[kalman->full[c]] == needs_effort)
                confine(estimator, c);
}
