/* What stands behind a struct lyap_plant. Private to this folder. */
#ifndef LYAP_PLANT_DYNAMICS_H
#define LYAP_PLANT_DYNAMICS_H

#include "expr/map.h"
#include "expr/scope.h"
#include "plant/constraints.h"
#include "plant/equilibrium_jacobian.h"
#include "plant/plant.h"

/* Offsets into `work`. Each part has its own arrays, of a point's size unless noted. */
struct lyap_plant_scratch {
    struct {
        size_t rates, forward, residual, move, trial, krylov_basis; /* the last is of many points */
    } newton;
    struct {
        size_t now, next, first, second, shift;
    } step;
    struct {
        size_t now, next, first, second; /* each of `most_columns` points */
    } columns;
    struct {
        size_t rates, push;
    } friction;
    size_t output_gradient, margins;
};

#define LYAP_CURVE_WORK 512

/* See curves.h. Both maps are of one variable; drive = offset + factor shape(command). */
struct lyap_input_curve {
    struct lyap_map shape, inverse;
    double low, high, offset, factor;
    size_t work_size; /* the shape's */
};

double lyap_curve_shape(const struct lyap_input_curve *curve, double command);
double lyap_curve_drive(const struct lyap_input_curve *curve, double command);
double lyap_curve_command(const struct lyap_input_curve *curve, double drive);

struct lyap_dynamics {
    struct lyap_yaml_file *file[2]; /* the plant file and its base */
    struct lyap_scope scope;        /* its pool holds the plant's arrays and names */
    struct lyap_map state_rates, context_rates, outputs, margins;
    struct lyap_constraints constraints;
    struct lyap_input_curve *curve[LYAP_MAX_INPUTS]; /* each may be NULL */
    struct lyap_map written; /* the file's states and context, if an output has replaced a state */
    struct lyap_equilibrium_jacobian factors;
    double *nominal; /* the equilibrium at which that was factored */
    struct lyap_plant_scratch at;
    size_t work_size;
    size_t most_columns; /* of the step's Jacobian at a time; more where more rows are nonlinear */
};

/* Whether the Jacobians are so small or so full that dense products give the step's fastest. */
bool lyap_has_dense_jacobian(const struct lyap_map *map);

/* Iterations that Newton's linear solver may take. */
size_t lyap_krylov_steps(const struct lyap_map *map);
/* Finds the nominal equilibrium and prepares for others. `rate_place` is by state. */
int lyap_equilibrium_prepare(struct lyap_plant *plant, const struct lyap_place *rate_place,
                             struct lyap_error *error);

#endif
