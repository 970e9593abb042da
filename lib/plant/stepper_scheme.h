/*
 * How a stepper works. Private to this folder.
 *
 * The rates are split as (linear + lifted) point + r, where `lifted` is the typical Jacobian of the
 * nonlinear terms, so that r is small even where those terms are stiff. Each substep is the
 * exponential Runge-Kutta method ETD2RK: hold r and step exactly, evaluate r there, and add
 * the exact response to a ramp between the two. Each sign() is given the mean value over the
 * substep that its own effect allows, which is how dry friction sticks.
 */
#ifndef LYAP_PLANT_STEPPER_SCHEME_H
#define LYAP_PLANT_STEPPER_SCHEME_H

#include "math/discretisation.h"
#include "plant/dynamics.h"
#include "plant/stepper.h"

#define LYAP_MAX_HALVINGS 6
#define LYAP_MAX_GRADING 6

/*
 * 2^halvings equal substeps, of which the first is halved `grading` times more: a new command
 * excites fast modes only at the start.
 */
struct lyap_substeps {
    int halvings, grading;
};

#define LYAP_LEVELS (LYAP_MAX_HALVINGS + LYAP_MAX_GRADING + 2)

/* Copies of a stepper's matrices, for a plant with a dense Jacobian. */
struct lyap_dense_stepper {
    struct lyap_pool *pool;
    double *minus_lifted; /* a row for each variable, of its effect on the nonlinear rows */
    struct lyap_dense_level {
        double *linear, *force, *ramp;
    } level[LYAP_LEVELS];
};

struct lyap_stepper {
    const struct lyap_plant *plant;
    const struct lyap_map *map;
    double period;
    struct lyap_sparse minus_lifted;
    size_t batch; /* columns that are found together */
    struct lyap_substeps substeps;
    /* Over the period halved k times, for those k that are in use. */
    struct lyap_discretisation discrete[LYAP_LEVELS];
    struct lyap_dense_stepper *dense; /* or NULL */
};

/* Released with its pool. */
struct lyap_dense_stepper *lyap_dense_stepper_new(const struct lyap_stepper *stepper);
/*
 * All the columns of the step's Jacobian, one after another, kept in `work` with the linearisation.
 */
const double *lyap_dense_stepper_jacobian(const struct lyap_stepper *stepper, double *work);

enum lyap_step_kind {
    LYAP_STEP_PLAIN,
    LYAP_STEP_FROM_LINEARISATION,
    LYAP_STEP_WITH_HELD_SWITCHES /* each keeps its first sign, so the step is smooth */
};

void lyap_stepper_step(const struct lyap_stepper *stepper, enum lyap_step_kind kind, double *work,
                       const double *point, double *next);
/* How many times the period is halved for one substep. */
int lyap_substep_level(struct lyap_substeps substeps, size_t substep);
/*
 * For `count` arrays, each a point after the last: out += the response to r, or to its rise from
 * `base` unless that is NULL. `amounts` is scratch, and may be r.
 */
void lyap_stepper_add_response(const struct lyap_stepper *stepper,
                               const struct lyap_discretisation *discrete, size_t count,
                               const double *r, const double *base, double *amounts, double *out);

#endif
