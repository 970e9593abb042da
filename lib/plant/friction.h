/* Dry friction in continuous time, as Filippov's solution of the rates. Real-time safe. */
#ifndef LYAP_PLANT_FRICTION_H
#define LYAP_PLANT_FRICTION_H

#include "plant/plant.h"

/*
 * The states' rates at `point`, plus `extra` unless that is NULL. Each sign() keeps the value that
 * it has at `start` or, if it is at zero there, takes the one in [-1, 1] that holds it best.
 */
void lyap_friction_rates(const struct lyap_plant *plant, double *work, const double *start,
                         const double *point, const double *extra, double *rates);
/* After a step from `start`: stops `point` on each zero that it crossed. False if none. */
bool lyap_friction_catch(const struct lyap_plant *plant, const double *start, double *point);

#endif
