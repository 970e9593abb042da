/* The terms of a proved region, on which the provers and the tick agree. See lyapctl-verify(1). */
#ifndef LYAP_CERTIFICATE_REGION_H
#define LYAP_CERTIFICATE_REGION_H

#include "certificate/envelope.h"
#include "math/interval.h"
#include "plant/plant.h"

/* A proof brings V down by this factor at least, however loose the bound is. */
#define LYAP_REGION_DEPTH 100

/* The states with V <= level that keep every range and constraint. There V decays to the floor. */
struct lyap_proved_region {
    double level, floor;
};

/* `bound_level` is tolerance / alpha. */
static inline struct lyap_proved_region lyap_region_at(double level, double bound_level)
{
    return (struct lyap_proved_region){
        level, lyap_min(LYAP_INNER_FLOOR * bound_level, level / LYAP_REGION_DEPTH)};
}

/* The values that an input can be made to act with, at any gain and load that its file allows. */
static inline struct lyap_interval lyap_assured_input(const struct lyap_plant *plant, size_t j)
{
    const struct lyap_variable *input = LYAP_INPUTS(plant, plant->variable) + j;
    double pivot = LYAP_INPUTS(plant, lyap_plant_nominal(plant))[j];
    double lost = input->tolerance > 0 ? input->tolerance : 0;
    return (struct lyap_interval){input->min + lost * (pivot - input->min) + input->disturbance,
                                  input->max - lost * (input->max - pivot) - input->disturbance};
}

#endif
