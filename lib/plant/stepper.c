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
    enum lyap_step_kind kind;
    const struct lyap_discretisation *discrete;
    double *work, *now, *next, *first, *second, *shift;
    double *shifts; /* a point for each switch, or NULL */
    /* Shifts are found only if a switch acts, from the terms at `now`, which `work` may hold. */
    bool has_terms, has_shifts;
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

static struct step_state step_in(const struct lyap_stepper *stepper, enum lyap_step_kind kind,
                                 double *work)
{
    const struct lyap_plant *plant = stepper->plant;
    bool keeps_shifts =
        stepper->dense && stepper->map->terms.surfaces.rows <= plant->dynamics->most_columns;
    return (struct step_state){.stepper = stepper,
                               .map = stepper->map,
                               .kind = kind,
                               .work = work,
                               .now = work + plant->dynamics->at.step.now,
                               .next = work + plant->dynamics->at.step.next,
                               .first = work + plant->dynamics->at.step.first,
                               .second = work + plant->dynamics->at.step.second,
                               .shift = work + plant->dynamics->at.step.shift,
                               .shifts =
                                   keeps_shifts ? work + plant->dynamics->at.columns.now : NULL};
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

static void residual(const struct step_state *step, const double *point, double *r)
{
    const struct lyap_map *map = step->map;
    lyap_map_terms(map, step->work, point);
    lyap_sparse_apply(&step->stepper->minus_lifted, point, r);
    lyap_map_terms_add(map, step->work, r);
}

/* How the end of the substep moves with each switch. A dense plant keeps that for all the turns. */
static void find_shifts(struct step_state *step)
{
    const struct lyap_map *map = step->map;
    if (!step->has_terms)
        lyap_map_terms(map, step->work, step->now);
    lyap_map_find_switch_slopes(map, step->work);
    step->has_shifts = true;
    for (size_t k = 0; step->shifts && k < map->terms.surfaces.rows; k++)
        lyap_map_switch_slope_times(map, step->work, k, 1, &step->discrete->force,
                                    memset(step->shifts + k * map->linear.columns, 0,
                                           map->linear.columns * sizeof *step->shifts));
}

static void add_shift(const struct step_state *step, size_t which, double amount, double *out)
{
    const struct lyap_map *map = step->map;
    if (step->shifts)
        lyap_axpy(map->rows, amount, step->shifts + which * map->linear.columns, out);
    else
        lyap_map_switch_slope_times(map, step->work, which, amount, &step->discrete->force, out);
}

/* How a switch moves its own surface. */
static double gain_of(struct step_state *step, size_t which)
{
    const struct lyap_map *map = step->map;
    if (!step->has_shifts)
        find_shifts(step);
    if (step->shifts)
        return lyap_sparse_row_dot(&map->terms.surfaces, which,
                                   step->shifts + which * map->linear.columns);
    lyap_map_clear_for_surface(map, which, step->shift);
    add_shift(step, which, 1, step->shift);
    return lyap_sparse_row_dot(&map->terms.surfaces, which, step->shift);
}

/*
 * Where a switch opposes its own surface, gives it the value that lands there, if it can. `r`,
 * unless NULL, follows it. True if it changed.
 */
static bool settle_switch(struct step_state *step, size_t which, double *r)
{
    const struct lyap_map *map = step->map;
    const struct lyap_sparse *surfaces = &map->terms.surfaces;
    double *value = step->work + map->at.switches + which;
    double start = lyap_map_surface(map, step->now, which), sign = lyap_sign(start);
    double end = lyap_map_surface(map, step->next, which);
    if (end == 0 || (*value == sign && end * sign > 0))
        return false;
    double gain = gain_of(step, which);
    if (!(gain < 0))
        return false;

    /* It keeps its first sign for the share of the substep that passes before the crossing. */
    double travel = fabs(start - end - (sign - *value) * gain);
    double share = travel > fabs(start) ? fabs(start) / travel : fabs(sign);
    double landing = *value - end / gain;
    double settled = lyap_clamp(landing, share * (sign + 1) - 1, share * (sign - 1) + 1);
    double change = settled - *value;
    add_shift(step, which, change, step->next);
    if (r)
        lyap_map_switch_slope_add(map, step->work, which, change, r);
    *value = settled;

    /* Stuck is exactly on the surface, so that the rates see sign(0). */
    size_t entry = surfaces->start[which];
    if (settled == landing && surfaces->start[which + 1] == entry + 1)
        step->next[surfaces->index[entry]] =
            0 - map->terms.surface_offset[which] / surfaces->value[entry];
    return change != 0;
}

static void settle_switches(struct step_state *step, double *r)
{
    size_t switches = step->map->terms.surfaces.rows;
    bool changed = step->kind != LYAP_STEP_WITH_HELD_SWITCHES;
    for (size_t turn = 0; turn < lyap_map_switch_turns(step->map) && changed; turn += switches) {
        changed = false;
        for (size_t k = 0; k < switches; k++)
            changed |= settle_switch(step, k, r);
    }
}

void lyap_stepper_step(const struct lyap_stepper *stepper, enum lyap_step_kind kind, double *work,
                       const double *point, double *next)
{
    const struct lyap_map *map = stepper->map;
    struct step_state step = step_in(stepper, kind, work);
    memcpy(step.next, point, stepper->map->linear.columns * sizeof *point);
    for (size_t substep = 0; substep < lyap_stepper_substeps(stepper); substep++) {
        step.discrete = &stepper->discrete[lyap_substep_level(stepper->substeps, substep)];
        memcpy(step.now, step.next, map->linear.columns * sizeof *point);
        if (!substep || kind != LYAP_STEP_WITH_HELD_SWITCHES)
            lyap_map_set_switches(map, work, step.now);
        step.has_shifts = false;
        step.has_terms = substep || kind != LYAP_STEP_FROM_LINEARISATION;
        if (step.has_terms) {
            residual(&step, step.now, step.first);
        } else {
            lyap_sparse_apply(&stepper->minus_lifted, step.now, step.first);
            lyap_map_extrapolate_add(map, work, step.now, step.first);
        }
        lyap_sparse_add_rows(&step.discrete->linear, step.now, step.next);
        if (map->has_offset)
            lyap_axpy(map->rows, 1, step.discrete->drift, step.next);
        lyap_stepper_add_response(stepper, step.discrete, 1, step.first, NULL, step.second,
                                  step.next);
        if (!map->terms_hold_state)
            continue;
        settle_switches(&step, step.first);
        residual(&step, step.next, step.second);
        step.has_terms = false;
        lyap_stepper_add_response(stepper, step.discrete, 1, step.second, step.first, step.second,
                                  step.next);
        settle_switches(&step, NULL);
    }
    memcpy(next, step.next, map->rows * sizeof *next);
}

void lyap_stepper_advance(const struct lyap_stepper *stepper, double *work, const double *point,
                          double *next)
{
    lyap_stepper_step(stepper, LYAP_STEP_PLAIN, work, point, next);
}

void lyap_stepper_advance_linearised(const struct lyap_stepper *stepper, double *work,
                                     const double *point, double *next)
{
    lyap_stepper_step(stepper, LYAP_STEP_FROM_LINEARISATION, work, point, next);
}
