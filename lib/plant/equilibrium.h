/* The equilibrium solver: Newton's method. Outside this folder, only reference/ calls it. */
#ifndef LYAP_PLANT_EQUILIBRIUM_H
#define LYAP_PLANT_EQUILIBRIUM_H

#include "plant/equilibrium_jacobian.h"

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
/* Whether a point's states and inputs are within their ranges and limits. */
bool lyap_equilibrium_is_within(const struct lyap_plant *plant, const double *point);

/* The linearised plant's inverse, with setpoints and context kept still. It lives in `work`. */
struct lyap_inverse {
    const struct lyap_plant *plant;
    double *work;
    struct lyap_dense_factors dense;
};

void lyap_inverse_open(struct lyap_inverse *inverse, const struct lyap_plant *plant, double *work,
                       const double *point);
/* The move of the point that changes the states' rates so. It may be written over `change`. */
void lyap_inverse_move(const struct lyap_inverse *inverse, const double *change, double *move);
/* d equilibrium / d point[variable], for a setpoint's state or a context. */
void lyap_inverse_slope(const struct lyap_inverse *inverse, size_t variable, double *slope);

#endif
