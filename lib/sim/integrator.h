/* Runge-Kutta (RK4) with step halving. It shares no code with the controller's stepper. */
#ifndef LYAP_SIM_INTEGRATOR_H
#define LYAP_SIM_INTEGRATOR_H

#include "plant/plant.h"

struct lyap_integrator {
    const struct lyap_plant *plant;
    double *work;        /* the plant's, borrowed */
    const double *extra; /* added to the states' rates, or NULL */
    size_t least, most;  /* steps in a call; between them, the error decides */
    size_t steps;        /* in the last call */
    double *rates[4], *trial, *saved;
    double *vector, *image; /* of the power iteration */
};

struct lyap_integrator lyap_integrator_open(const struct lyap_plant *plant, double *work,
                                            struct lyap_pool **pool);
/* Raises the number of steps to what the plant's fastest mode at `point` needs. */
void lyap_integrator_fit(struct lyap_integrator *integrator, const double *point, double seconds);
/* Advances the states, with context and inputs held. */
void lyap_integrate(struct lyap_integrator *integrator, double *point, double seconds);

#endif
