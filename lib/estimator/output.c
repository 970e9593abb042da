#include "estimator/output.h"

#include "base/number.h"
#include "math/kernels.h"

#include <string.h>

/* A change of this share of a state's size does not matter. */
#define FLOOR 0.005

void lyap_outputs_at(struct lyap_estimator *estimator, const double *point, double *y)
{
    const struct lyap_plant *plant = estimator->kalman->plant;
    if (estimator->kalman->indirect)
        lyap_plant_measure(plant, estimator->plant_work, point, y);
    else
        for (size_t o = 0; o < plant->outputs; o++)
            y[o] = point[plant->output[o].variable];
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
