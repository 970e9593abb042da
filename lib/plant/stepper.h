/* One step of a plant's states with context and inputs held. The linear part steps exactly. */
#ifndef LYAP_PLANT_STEPPER_H
#define LYAP_PLANT_STEPPER_H

#include "plant/plant.h"

struct lyap_stepper;

/* Borrows the plant. The period is in seconds. */
struct lyap_stepper *lyap_stepper_new(const struct lyap_plant *plant, double period);
void lyap_stepper_free(struct lyap_stepper *stepper);
/* Into how many parts a step is cut to keep nonlinear terms accurate. */
size_t lyap_stepper_substeps(const struct lyap_stepper *stepper);

/* Real-time safe, in the plant's `work`. `next` gets the states, and may be `point` itself. */
void lyap_stepper_advance(const struct lyap_stepper *stepper, double *work, const double *point,
                          double *next);
/* d next / d point[variable] at the linearisation in `work`; exact where the plant is linear. */
void lyap_stepper_column(const struct lyap_stepper *stepper, double *work, size_t variable,
                         double *column);

/* The same step as a graph: a row of states for each row of `point`. */
lyap_node lyap_stepper_graph(const struct lyap_stepper *stepper, struct lyap_graph *graph,
                             lyap_node point);

#endif
