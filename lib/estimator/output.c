#include "estimator/output.h"

#include "base/number.h"
#include "estimator/disturbances.h"
#include "math/kernels.h"

#include <string.h>

/* A change of this share of a state's size does not matter. */
#define FLOOR 0.005

static void outputs_at(struct lyap_estimator *estimator, const double *point, double *y)
{
    const struct lyap_plant *plant = estimator->kalman->plant;
    if (estimator->kalman->indirect)
        lyap_plant_measure(plant, estimator->plant_work, point, y);
    else
        for (size_t o = 0; o < plant->outputs; o++)
            y[o] = point[plant->output[o].variable];
}

void lyap_outputs_expect(struct lyap_estimator *estimator, const double *mean, const double *motion,
                         double fraction, int64_t time)
{
    const struct lyap_kalman *kalman = estimator->kalman;
    double *point = estimator->point, *earlier = estimator->next;
#pragma omp simd
    for (size_t v = 0; v < kalman->size; v++) {
        point[v] = mean[v] + fraction * motion[v];
        earlier[v] = point[v] - motion[v];
    }
    if (kalman->feedthrough) {
        estimator->fed_through = lyap_command_at(estimator, time);
        lyap_acting_inputs(kalman, mean, estimator->fed_through, point + kalman->first_load);
        lyap_acting_inputs(kalman, mean, lyap_command_at(estimator, time - 1),
                           earlier + kalman->first_load);
    }
    outputs_at(estimator, point, estimator->expected);
    outputs_at(estimator, earlier, estimator->expected + kalman->plant->outputs);
}

/* An output sees an input as it acts, and so its load, the error of its gain, and its noise. */
static void add_feedthrough(struct lyap_estimator *estimator)
{
    const struct lyap_kalman *kalman = estimator->kalman;
    const double *slope = lyap_plant_feedthrough(kalman->plant, estimator->plant_work);
    for (size_t j = 0; j < kalman->plant->inputs; j++) {
        estimator->gradient[kalman->first_load + j] = slope[j];
        estimator->output_noise += slope[j] * slope[j] * estimator->input_noise[j];
        if (kalman->first_rate > kalman->first_gain &&
            estimator->head->filtered_at <= estimator->head->excited_until)
            estimator->gradient[kalman->first_gain + j] =
                slope[j] * (estimator->fed_through[j] - kalman->pivot[j]);
    }
}

void lyap_output_gradient(struct lyap_estimator *estimator, size_t o)
{
    const struct lyap_plant *plant = estimator->kalman->plant;
    memset(estimator->gradient, 0, estimator->kalman->size * sizeof(double));
    long variable = plant->output[o].variable;
    estimator->gradient_first = variable >= 0 ? (size_t)variable : 0;
    estimator->gradient_end = variable >= 0 ? (size_t)variable + 1 : lyap_plant_order(plant);
    if (variable >= 0)
        estimator->gradient[variable] = 1;
    else
        lyap_plant_output_gradient(plant, estimator->plant_work, estimator->point, o,
                                   estimator->gradient);
    estimator->output_noise = 0;
    if (plant->output[o].feedthrough)
        add_feedthrough(estimator);
}

double lyap_output_floor(const struct lyap_estimator *estimator)
{
    const struct lyap_plant *plant = estimator->kalman->plant;
    double size = 0;
    for (size_t v = estimator->gradient_first; v < estimator->gradient_end; v++)
        size += fabs(estimator->gradient[v]) *
                lyap_min(plant->variable[v].scale, lyap_variable_span(&plant->variable[v]));
    return FLOOR * size;
}

double lyap_output_motion(const struct lyap_estimator *estimator)
{
    const struct lyap_plant *plant = estimator->kalman->plant;
    const double *command = lyap_command_at(estimator, estimator->head->filtered_at - 1);
    double motion = fabs(lyap_dot(estimator->kalman->size, estimator->gradient, estimator->motion));
    for (size_t j = 0; j < plant->inputs; j++)
        motion += fabs(command[j] * lyap_dot(plant->states, estimator->gradient,
                                             estimator->response + j * plant->states));
    return motion;
}
