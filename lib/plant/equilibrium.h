/* The equilibrium solver: Newton's method. Outside this folder, only reference/ calls it. */
#ifndef LYAP_PLANT_EQUILIBRIUM_H
#define LYAP_PLANT_EQUILIBRIUM_H

#include "plant/plant.h"

/*
 * The equilibrium point for a context and a setpoint; a function of these alone.
 * `sensitivity`, unless NULL, gets d point / d context[j] in row j. False if there is none, or if
 * it needs an input beyond its limits or a state beyond its range or limits; `point` is then the
 * nearest that was found, limits aside. Overwrites the linearisation.
 */
bool lyap_equilibrium_solve(const struct lyap_plant *plant, double *work, const double *context,
                            const double *setpoint, double *point, double *sensitivity);
/* Moves an equilibrium to where it is with `disturbance` added to the states' rates. */
void lyap_equilibrium_disturb(const struct lyap_plant *plant, double *work,
                              const double *disturbance, double *point);

#endif
