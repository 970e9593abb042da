/* What the declared ranges imply for the estimator. */
#ifndef LYAP_ESTIMATOR_RANGES_H
#define LYAP_ESTIMATOR_RANGES_H

#include "plant/plant.h"

struct lyap_window {
    double low, high;
};

/* The width of a variable's range, or its typical size where it has none. */
double lyap_variable_span(const struct lyap_variable *variable);
/* The nearest value in its range. */
double lyap_variable_clamp(const struct lyap_variable *variable, double value);

/* For each output, the readings that are not far outside what the ranges allow. */
void lyap_plausible_readings(const struct lyap_plant *plant, struct lyap_window *plausible);
/* For each context value: 1 if its rate only ever raises it, -1 if it only lowers it, else 0. */
void lyap_ageing_directions(const struct lyap_plant *plant, int *direction);

#endif
