#include "estimator/coasting.h"

#include "base/number.h"

/* The force wanders through the inputs' noise in this many periods; knocks cover faster changes. */
#define WANDER_PERIODS 100.0

void lyap_coasting_release(const struct lyap_estimator *estimator, struct lyap_belief belief)
{
    const struct lyap_kalman *kalman = estimator->kalman;
    size_t size = kalman->full_size;
    for (size_t j = 0; estimator->head->held && j < kalman->plant->inputs; j++) {
        size_t v = kalman->first_load + j, slot = kalman->slot[v];
        belief.mean[v] = estimator->head->load[j];
        for (size_t c = 0; c < size; c++)
            belief.covariance[slot * size + c] = belief.covariance[c * size + slot] = 0;
        belief.covariance[slot * (size + 1)] = estimator->head->load_variance[j];
    }
}

static void hold(struct lyap_estimator *estimator)
{
    const struct lyap_kalman *kalman = estimator->kalman;
    for (size_t j = 0; j < kalman->plant->inputs; j++) {
        size_t v = kalman->first_load + j;
        double *variance = lyap_filtered_variance(estimator, v);
        estimator->head->load[j] = estimator->filtered.mean[v];
        estimator->head->load_variance[j] = *variance;
        *variance += lyap_square(lyap_variable_span(&kalman->plant->variable[v]) / 2);
    }
    estimator->head->held = true;
}

void lyap_coasting_prepare(struct lyap_estimator *estimator, struct lyap_belief belief,
                           int64_t time)
{
    bool is_filtered = belief.mean == estimator->filtered.mean;
    if (time >= estimator->head->coasting_until) {
        lyap_coasting_release(estimator, belief);
        estimator->head->held &= !is_filtered;
    } else if (is_filtered && !estimator->head->held) {
        hold(estimator);
    }
}

void lyap_coasting_spread(struct lyap_estimator *estimator)
{
    const struct lyap_kalman *kalman = estimator->kalman;
    for (size_t v = kalman->first_load; v < kalman->first_gain; v++) {
        const struct lyap_variable *input = &kalman->plant->variable[v];
        double noise = lyap_max(input->noise, lyap_variable_span(input) / 100);
        *lyap_filtered_variance(estimator, v) += noise * noise / WANDER_PERIODS;
    }
    /* The force may act where no input does. States with a sensor follow that by themselves. */
    for (size_t r = 0; r < kalman->full_states; r++)
        if (kalman->sensor[kalman->full[r]] < 0)
            *lyap_filtered_variance(estimator, kalman->full[r]) +=
                LYAP_LASTING * lyap_square(estimator->motion[kalman->full[r]]);
}
