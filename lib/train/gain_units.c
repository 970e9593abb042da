#include "train/gain_units.h"

#include "design/linear.h"
#include "linalg/dense.h"
#include "math/kernels.h"

#include <stdlib.h>

/* The greatest value of row . z where z' P z = 1. */
static double extent(size_t n, const double *inverse, const double *row)
{
    double square = 0;
    for (size_t i = 0; i < n; i++)
        square += row[i] * lyap_dot(n, inverse + i * n, row);
    return sqrt(square);
}

/* The gain that commands as much as the LQR on a level set of V, or the LQR's own if greater. */
static double unit_of(const struct lyap_plant *plant, const double *inverse, const double *gain,
                      const double *readout)
{
    double own = 0, square = 0;
    for (size_t i = 0; i < plant->states; i++) {
        double scale = plant->variable[i].scale;
        own += gain[i] * readout[i] * scale * scale;
        square += pow(readout[i] * scale, 2);
    }
    return fmax(extent(plant->states, inverse, gain) / extent(plant->states, inverse, readout),
                fabs(own) / square);
}

double *lyap_gain_units(const struct lyap_problem *problem, const struct lyap_weights *model)
{
    const struct lyap_plant *plant = problem->plant;
    const struct lyap_tensor *readouts = lyap_weights_find(model, "operator.readout");
    size_t n = problem->states, count = readouts->columns;
    double *inverse = lyap_doubles(n * n), *gain = lyap_doubles(problem->inputs * n);
    double *readout = lyap_doubles(n), *units = lyap_doubles(problem->inputs * count);
    lyap_linear_model(plant, problem->base->model, LYAP_CONTEXT(plant, lyap_plant_nominal(plant)),
                      inverse, gain);
    bool inverted = lyap_dense_invert_definite(n, inverse);
    for (size_t r = 0; r < count; r++) {
        for (size_t i = 0; i < n; i++)
            readout[i] = readouts->values[i * count + r] / plant->variable[i].scale;
        for (size_t j = 0; j < problem->inputs; j++)
            units[j * count + r] = inverted ? unit_of(plant, inverse, gain + j * n, readout) /
                                                  lyap_model_unit(plant, n + j)
                                            : 1;
    }
    free(readout), free(gain), free(inverse);
    return units;
}
