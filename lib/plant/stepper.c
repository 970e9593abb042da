/* Stepping. stepper_scheme.h has the method. */
#include "plant/stepper_scheme.h"

#include "base/number.h"
#include "math/kernels.h"

#include <math.h>
#include <string.h>

/* One step under way. `now` and `next` are points; the others are by state. */
struct step_state {
    const struct lyap_stepper *stepper;
    const struct lyap_map *map;
    const struct lyap_discretisation *discrete;
    double *work, *now, *next, *first, *second, *shift;
    /* The slopes in the switches are found only if one acts, and need the terms in `work`. */
    bool has_terms, has_slopes;
};

size_t lyap_stepper_substeps(const struct lyap_stepper *stepper)
{
    return ((size_t)1 << stepper->substeps.halvings) + (size_t)stepper->substeps.grading;
}

int lyap_substep_level(struct lyap_substeps substeps, size_t substep)
{
    int finer = substeps.grading - (substep ? (int)substep - 1 : 0);
    return substeps.halvings + (finer > 0 ? finer : 0);
}

static struct step_state step_in(const struct lyap_stepper *stepper, double *work)
{
    const struct lyap_plant *plant = stepper->plant;
    return (struct step_state){.stepper = stepper,
                               .map = stepper->map,
                               .work = work,
                               .now = work + plant->dynamics->at.step.now,
                               .next = work + plant->dynamics->at.step.next,
                               .first = work + plant->dynamics->at.step.first,
                               .second = work + plant->dynamics->at.step.second,
                               .shift = work + plant->dynamics->at.step.shift};
}

void lyap_stepper_add_response(const struct lyap_stepper *stepper,
                               const struct lyap_discretisation *discrete, size_t count,
                               const double *r, const double *base, double *amounts, double *out)
{
    const struct lyap_map *map = stepper->map;
    size_t stride = map->linear.columns;
    for (size_t at = 0; at < count * stride; at += stride)
        for (size_t k = 0; k < map->nonlinear_rows; k++) {
            size_t from = at + map->nonlinear_row[k];
            amounts[at + k] = base ? r[from] - base[from] : r[from];
        }
    lyap_sparse_add_batch(base ? &discrete->ramp : &discrete->force, count, stride, amounts, out);
}

static void residual(struct step_state *step, const double *point, double *r)
{
    const struct lyap_map *map = step->map;
    lyap_map_terms(map, step->work, point);
    lyap_sparse_apply(&step->stepper->minus_lifted, point, r);
    lyap_map_terms_add(map, step->work, r);
    step->has_terms = true;
    step->has_slopes = false;
}

static void need_slopes(struct step_state *step)
{
    if (!step->has_terms)
        lyap_map_terms(step->map, step->work, step->now);
    if (!step->has_slopes)
        lyap_map_find_switch_slopes(step->map, step->work);
    step->has_terms = step->has_slopes = true;
}

/* Where a switch opposes its own surface, gives it the value that lands there, if it can. */
static void settle_switch(struct step_state *step, size_t which)
{
    const struct lyap_map *map = step->map;
    const struct lyap_sparse *surfaces = &map->terms.surfaces;
    double *value = step->work + map->at.switches + which;
    double start = lyap_map_surface(map, step->now, which), sign = lyap_sign(start);
    double end = lyap_map_surface(map, step->next, which);
    if (end == 0 || (*value == sign && end * sign > 0))
        return;
    need_slopes(step);
    lyap_map_clear_for_surface(map, which, step->shift);
    lyap_map_switch_slope_times(map, step->work, which, 1, &step->discrete->force, step->shift);
    double gain = lyap_sparse_row_dot(surfaces, which, step->shift);
    if (!(gain < 0))
        return;

    /* It keeps its first sign for the share of the substep that passes before the crossing. */
    double travel = fabs(start - end - (sign - *value) * gain);
    double share = travel > fabs(start) ? fabs(start) / travel : fabs(sign);
    double landing = *value - end / gain;
    double settled = fmin(fmax(landing, share * (sign + 1) - 1), share * (sign - 1) + 1);
    lyap_map_switch_slope_times(map, step->work, which, settled - *value, &step->discrete->force,
                                step->next);
    lyap_map_switch_slope_add(map, step->work, which, settled - *value, step->first);
    *value = settled;

    /* Stuck is exactly on the surface, so that the rates see sign(0). */
    size_t entry = surfaces->start[which];
    if (settled == landing && surfaces->start[which + 1] == entry + 1)
        step->next[surfaces->index[entry]] =
            0 - map->terms.surface_offset[which] / surfaces->value[entry];
}

static void settle_switches(struct step_state *step)
{
    size_t switches = step->map->terms.surfaces.rows;
    for (size_t k = 0; k < lyap_map_switch_turns(step->map); k++)
        settle_switch(step, k % switches);
}

static void advance(const struct lyap_stepper *stepper, double *work, const double *point,
                    bool is_linearised, double *next)
{
    const struct lyap_map *map = stepper->map;
    struct step_state step = step_in(stepper, work);
    memcpy(step.next, point, stepper->map->linear.columns * sizeof *point);
    for (size_t substep = 0; substep < lyap_stepper_substeps(stepper); substep++) {
        step.discrete = &stepper->discrete[lyap_substep_level(stepper->substeps, substep)];
        memcpy(step.now, step.next, map->linear.columns * sizeof *point);
        lyap_map_set_switches(map, work, step.now);
        if (is_linearised && !substep) {
            lyap_sparse_apply(&stepper->minus_lifted, step.now, step.first);
            lyap_map_extrapolate_add(map, work, step.now, step.first);
        } else {
            residual(&step, step.now, step.first);
        }
        lyap_sparse_add_rows(&step.discrete->linear, step.now, step.next);
        if (map->has_offset)
            lyap_axpy(map->rows, 1, step.discrete->drift, step.next);
        lyap_stepper_add_response(stepper, step.discrete, 1, step.first, NULL, step.second,
                                  step.next);
        if (!map->terms_hold_state)
            continue;
        settle_switches(&step);
        residual(&step, step.next, step.second);
        lyap_stepper_add_response(stepper, step.discrete, 1, step.second, step.first, step.second,
                                  step.next);
        settle_switches(&step);
    }
    memcpy(next, step.next, map->rows * sizeof *next);
}

void lyap_stepper_advance(const struct lyap_stepper *stepper, double *work, const double *point,
                          double *next)
{
    advance(stepper, work, point, false, next);
}

void lyap_stepper_advance_linearised(const struct lyap_stepper *stepper, double *work,
                                     const double *point, double *next)
{
    advance(stepper, work, point, true, next);
}
