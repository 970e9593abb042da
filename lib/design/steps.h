/* What saturation leaves of an LQR on the linearised plant: its step responses and its region. */
#ifndef LYAP_DESIGN_STEPS_H
#define LYAP_DESIGN_STEPS_H

#include "design/linear.h"

/* V = z' P z and u = -K z about one equilibrium, in balanced units. The plant is sampled. */
struct lyap_lqr {
    const struct lyap_linear *linear;
    const double *setpoint, *p, *k;
};

/* How much of an error one tick's command on this input undoes: K B, with B over a period. */
double lyap_lqr_undone(const struct lyap_lqr *lqr, size_t input);
/* The greatest of those, per second: about the loop's crossover frequency. */
double lyap_lqr_crossover(const struct lyap_lqr *lqr);

/* What three in four of the steps achieve, up and down on each setpoint. */
struct lyap_pace {
    double alpha; /* the fastest envelope that V stays under, up to `most` */
    double merit; /* less than alpha where only steps well short of a scale recover */
};

struct lyap_pace lyap_steps_pace(const struct lyap_lqr *lqr, double most);
/* About the greatest level of V up to which the inputs can make it fall at alpha everywhere. */
double lyap_lqr_region(const struct lyap_lqr *lqr, double alpha);
/* For each state, its peak over the room in its range, in steps of this share of a scale. */
void lyap_steps_excursions(const struct lyap_lqr *lqr, double share, double *excursion);

#endif
