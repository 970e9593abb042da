#include "reference/tangent.h"

#include "base/memory.h"
#include "base/number.h"
#include "plant/equilibrium.h"

#include <stdlib.h>
#include <string.h>

/* An entry of a term is rounding below this share of the greatest, both in their scales. */
#define ROUNDING 1e-10

struct lyap_tangent_layout lyap_tangent_lay_out(const struct lyap_plant *plant)
{
    size_t point = lyap_plant_point_size(plant), terms = LYAP_JET * plant->setpoints;
    struct lyap_tangent_layout at = {.spill = terms * point,
                                     .inverse = terms * (point + 1),
                                     .has_inverse = !plant->linear_in_state &&
                                                    plant->states <= LYAP_DENSE_STATES};
    at.size = at.inverse + (at.has_inverse ? plant->states * point : 0);
    return at;
}

/* Clears what is mere rounding, so that a flat plant's terms end. Returns the states' size. */
static double trim(const struct lyap_plant *plant, double *term)
{
    size_t size = lyap_plant_point_size(plant);
    double greatest = 0, states = 0;
    for (size_t v = 0; v < size; v++)
        greatest = lyap_max(greatest, fabs(term[v]) / plant->variable[v].scale);
    for (size_t v = 0; v < size; v++) {
        double scaled = fabs(term[v]) / plant->variable[v].scale;
        term[v] = scaled > ROUNDING * greatest ? term[v] : 0;
        if (v < plant->states && term[v] != 0)
            states = lyap_max(states, scaled);
    }
    return states;
}

void lyap_tangent_build(const struct lyap_plant *plant, double *plant_work,
                        const double *equilibrium, double *tangent)
{
    const struct lyap_tangent_layout at = lyap_tangent_lay_out(plant);
    size_t size = lyap_plant_point_size(plant), setpoints = plant->setpoints;
    struct lyap_inverse inverse;
    lyap_inverse_open(&inverse, plant, plant_work, equilibrium);
    for (size_t k = 0; k < LYAP_JET * setpoints; k++) {
        double *term = tangent + at.terms + k * size;
        if (k < setpoints)
            lyap_inverse_slope(&inverse, plant->setpoint_state[k], term);
        else
            lyap_inverse_move(&inverse, term - setpoints * size, term);
        tangent[at.spill + k] = trim(plant, term);
    }
    for (size_t i = 0; i < plant->states && at.has_inverse; i++) {
        double *move = memset(tangent + at.inverse + i * size, 0, size * sizeof *move);
        move[i] = 1;
        lyap_inverse_move(&inverse, move, move);
    }
}

size_t lyap_tangent_depth(const struct lyap_plant *plant)
{
    const struct lyap_tangent_layout at = lyap_tangent_lay_out(plant);
    double *tangent = lyap_doubles(at.size), *work = lyap_doubles(lyap_plant_work_size(plant));
    size_t depth = 2;
    lyap_tangent_build(plant, work, lyap_plant_nominal(plant), tangent);
    for (size_t k = 2; k + 1 < LYAP_JET; k++)
        for (size_t s = 0; s < plant->setpoints; s++)
            depth = tangent[at.spill + k * plant->setpoints + s] > 0 ? k + 1 : depth;
    free(tangent), free(work);
    return depth;
}
