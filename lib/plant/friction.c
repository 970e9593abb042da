#include "plant/friction.h"

#include "base/number.h"
#include "math/kernels.h"
#include "plant/dynamics.h"

#include <string.h>

/* Nearer to a surface than this share of its variables' sizes is on it. */
#define ROUNDING 1e-13

static int side_of(const struct lyap_plant *plant, const double *point, size_t which)
{
    const struct lyap_map *map = &plant->dynamics->state_rates;
    const struct lyap_sparse *surfaces = &map->terms.surfaces;
    double surface = lyap_map_surface(map, point, which), size = 0;
    for (size_t k = surfaces->start[which]; k < surfaces->start[which + 1]; k++) {
        size_t v = surfaces->index[k];
        size += fabs(surfaces->value[k]) * (plant->variable[v].scale + fabs(point[v]));
    }
    return (surface > ROUNDING * size) - (surface < -ROUNDING * size);
}

/* `rates` is a whole point, with zeros after the states. */
static void hold(const struct lyap_plant *plant, double *work, size_t which, double *rates)
{
    const struct lyap_map *map = &plant->dynamics->state_rates;
    const struct lyap_sparse *surfaces = &map->terms.surfaces;
    double *value = work + map->at.switches + which;
    double *push = work + plant->dynamics->at.friction.push;
    lyap_map_clear_for_surface(map, which, push);
    lyap_map_switch_slope_add(map, work, which, 1, push);
    double gain = lyap_sparse_row_dot(surfaces, which, push);
    if (!(gain < 0))
        return;
    double held = lyap_clamp(*value - lyap_sparse_row_dot(surfaces, which, rates) / gain, -1, 1);
    lyap_map_switch_slope_add(map, work, which, held - *value, rates);
    *value = held;
}

void lyap_friction_rates(const struct lyap_plant *plant, double *work, const double *start,
                         const double *point, const double *extra, double *rates)
{
    const struct lyap_map *map = &plant->dynamics->state_rates;
    size_t switches = map->terms.surfaces.rows, resting = 0;
    double *value = work + map->at.switches;
    for (size_t k = 0; k < switches; k++) {
        value[k] = side_of(plant, start, k);
        resting += value[k] == 0;
    }
    lyap_map_terms(map, work, point);
    lyap_map_assemble(map, work, point, rates);
    if (extra)
        lyap_axpy(map->rows, 1, extra, rates);
    if (!resting)
        return;
    lyap_map_find_switch_slopes(map, work);
    double *whole =
        memset(work + plant->dynamics->at.friction.rates, 0, map->linear.columns * sizeof *whole);
    memcpy(whole, rates, map->rows * sizeof *whole);
    for (size_t k = 0; k < lyap_map_switch_turns(map); k++)
        if (!side_of(plant, start, k % switches))
            hold(plant, work, k % switches, whole);
    memcpy(rates, whole, map->rows * sizeof *rates);
}

/* By the least move of the states. */
static void land(const struct lyap_plant *plant, size_t which, double *point)
{
    const struct lyap_map *map = &plant->dynamics->state_rates;
    const struct lyap_sparse *surfaces = &map->terms.surfaces;
    size_t first = surfaces->start[which], end = first;
    double surface = lyap_map_surface(map, point, which), square = 0;
    for (; end < surfaces->start[which + 1] && surfaces->index[end] < plant->states; end++)
        square += lyap_square(surfaces->value[end]);
    for (size_t k = first; k < end; k++)
        point[surfaces->index[k]] -= surface * surfaces->value[k] / square;
}

bool lyap_friction_catch(const struct lyap_plant *plant, const double *start, double *point)
{
    bool caught = false;
    for (size_t k = 0; k < plant->dynamics->state_rates.terms.surfaces.rows; k++) {
        int after = side_of(plant, point, k);
        bool crossed = after * side_of(plant, start, k) < 0;
        if (crossed || !after)
            land(plant, k, point);
        caught |= crossed;
    }
    return caught;
}
