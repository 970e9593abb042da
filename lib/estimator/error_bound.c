#include "estimator/error_bound.h"

#include "base/number.h"
#include "math/kernels.h"

#include <string.h>

/* A disturbance is being learnt while it acts, so only this share of its error adds up. */
#define UNLEARNT 0.5

struct error_parts {
    double steady;   /* known to be there, or declared */
    double variance; /* of noise that does not average out */
    double excess;   /* the factor by which the filter's variance is too small */
};

/* What an output's errors add to a state that follows them with this gain. */
static void add_output(const struct lyap_estimator *estimator, size_t o, double gain,
                       struct error_parts *parts)
{
    const struct lyap_kalman *kalman = estimator->kalman;
    const struct lyap_output *output = &kalman->plant->output[o];
    const struct lyap_innovations *sensor = &estimator->sensor[o];
    const double *dropped = estimator->health[o].dropped;
    /* One dropped reading is a spike. Two may be the start of a knock. */
    double missed =
        sensor->missed * (1 + kalman->delay) + lyap_min(fabs(dropped[0]), fabs(dropped[1]));
    double coloured = kalman->exact ? 0 : lyap_innovations_coloured(sensor, output->noise);
    parts->steady += fabs(gain) * (output->bias + missed);
    parts->variance += gain * gain * (coloured + lyap_square(output->resolution) / 12);
    parts->excess = gain != 0 ? lyap_max(parts->excess, sensor->excess) : parts->excess;
}

/* An output that is an expression may be flatter here than where the steady gain was found. */
static double flattening(const struct lyap_estimator *estimator, size_t w)
{
    const struct lyap_kalman *kalman = estimator->kalman;
    if (kalman->plant->output[kalman->watched[w]].variable >= 0)
        return 1;
    double response = 0;
    lyap_plant_output_gradient(kalman->plant, estimator->plant_work, estimator->predicted.mean,
                               kalman->watched[w], estimator->gradient);
    for (size_t r = 0; r < kalman->full_states; r++)
        response += estimator->gradient[kalman->full[r]] *
                    kalman->steady_gain[r * kalman->watched_count + w];
    return response == kalman->steady_response[w] ? 1 : kalman->steady_response[w] / response;
}

double lyap_error_bound(const struct lyap_estimator *estimator, size_t state, double sigmas)
{
    const struct lyap_kalman *kalman = estimator->kalman;
    struct error_parts parts = {.excess = 1};
    size_t slot = kalman->slot[state], outputs = kalman->watched_count;
    if (kalman->sensor[state] >= 0)
        add_output(estimator, (size_t)kalman->sensor[state], 1, &parts);
    else
        for (size_t w = 0; w < outputs && slot != LYAP_DIAGONAL; w++)
            add_output(estimator, kalman->watched[w],
                       kalman->steady_gain[slot * outputs + w] * flattening(estimator, w), &parts);
    return parts.steady +
           sigmas * sqrt(parts.excess * lyap_predicted_variance(estimator, state) + parts.variance);
}

void lyap_error_excess(const struct lyap_estimator *estimator, double sigmas, double *excess)
{
    for (size_t i = 0; i < estimator->kalman->plant->states; i++)
        excess[i] = lyap_error_bound(estimator, i, sigmas) -
                    sigmas * sqrt(lyap_predicted_variance(estimator, i));
}

double lyap_error_along(const struct lyap_estimator *estimator, const double *excess,
                        const double *gradient, double periods, double sigmas)
{
    const struct lyap_kalman *kalman = estimator->kalman;
    const struct lyap_plant *plant = kalman->plant;
    size_t states = kalman->full_states, size = kalman->full_size;
    double *weight = estimator->next, steady = 0, variance = 0, effect[LYAP_MAX_INPUTS];
    for (size_t i = 0; i < plant->states; i++) {
        steady +=
            fabs(gradient[i]) * (excess[i] + kalman->rate_bound[i] * kalman->period * periods);
        variance += lyap_square(gradient[i]) * estimator->variance[i];
    }
    for (size_t r = 0; r < states; r++)
        weight[r] = gradient[kalman->full[r]];
    lyap_matvec(size - states, states, estimator->transition + states * states, weight,
                weight + states);
    for (size_t r = states; r < size; r++)
        weight[r] *= UNLEARNT * periods;
    memset(estimator->column, 0, size * sizeof *weight);
    lyap_matvec_transposed_add(size, size, estimator->predicted.covariance, weight,
                               estimator->column);
    variance += lyap_max(lyap_dot(size, weight, estimator->column), 0);
    lyap_matvec(plant->inputs, plant->states, estimator->response, gradient, effect);
    for (size_t j = 0; j < plant->inputs; j++) {
        const struct lyap_variable *input = LYAP_INPUTS(plant, plant->variable) + j;
        double noise = (input->has_noise ? 1 : LYAP_USUAL_NOISE) * input->noise;
        variance += lyap_square(effect[j] * noise) * periods / 2;
    }
    return steady + sigmas * sqrt(variance);
}
