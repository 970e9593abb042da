/* One step of a plant's states, with context and inputs held, by an exponential integrator. */
#ifndef LYAP_PLANT_STEPPER_H
#define LYAP_PLANT_STEPPER_H

#include "plant/plant.h"

struct lyap_stepper;

/* Borrows the plant. The period is in seconds. */
struct lyap_stepper *lyap_stepper_new(const struct lyap_plant *plant, double period);
/* For a rough step over a longer period: it has no more substeps than `fine`. */
struct lyap_stepper *lyap_stepper_new_coarse(const struct lyap_stepper *fine, double period);
void lyap_stepper_free(struct lyap_stepper *stepper);
/* Into how many parts a step is cut to keep nonlinear terms accurate. */
size_t lyap_stepper_substeps(const struct lyap_stepper *stepper);

/* Real-time safe, in the plant's `work`. `next` gets the states, and may be `point` itself. */
void lyap_stepper_advance(const struct lyap_stepper *stepper, double *work, const double *point,
                          double *next);
/*
 * The same for one evaluation less, from a point that has the states and context of the
 * linearisation in `work`. Its inputs may be any.
 */
void lyap_stepper_advance_linearised(const struct lyap_stepper *stepper, double *work,
                                     const double *point, double *next);
/* d next / d point[variable] at the linearisation in `work`; exact where the plant is linear. */
void lyap_stepper_column(const struct lyap_stepper *stepper, double *work, size_t variable,
                         double *column);
/*
 * All the columns, one after another: those of the states, the context and the inputs. A small or
 * dense plant finds them once for each linearisation, however they are asked for.
 */
void lyap_stepper_jacobian(const struct lyap_stepper *stepper, double *work, double *jacobian);
/* The inputs' columns, one after another. */
void lyap_stepper_responses(const struct lyap_stepper *stepper, double *work, double *responses);

/* The columns of a list of variables, for less than each would cost alone. */
struct lyap_columns {
    const struct lyap_stepper *stepper;
    double *work;
    const size_t *variable;
    size_t count, ready;
    const double *next; /* or, of a dense plant, all the columns */
};

static inline struct lyap_columns lyap_stepper_columns(const struct lyap_stepper *stepper,
                                                       double *work, size_t count,
                                                       const size_t *variable)
{
    return (struct lyap_columns){stepper, work, variable, count, 0, NULL};
}

/* They lie in `work`, which nothing else may use until the last has been read. */
const double *lyap_columns_next(struct lyap_columns *columns);

/* The same step as a graph: a row of states for each row of `point`. */
lyap_node lyap_stepper_graph(const struct lyap_stepper *stepper, struct lyap_graph *graph,
                             lyap_node point);

#endif
