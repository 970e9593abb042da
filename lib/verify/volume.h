/* The size of a region, by integration along rays from its equilibrium. */
#ifndef LYAP_VERIFY_VOLUME_H
#define LYAP_VERIFY_VOLUME_H

#include "verify/rays.h"

/* Beyond this, a volume is too small a number to mean much. */
#define LYAP_VOLUME_STATES 32

struct lyap_volume {
    double value;
    double error; /* standard; 0 where the rays are spread evenly, as for one or two states */
};

/* In all the states' units, at the operating point at which the rays stand. */
struct lyap_volume lyap_region_volume(struct lyap_rays *rays, double level);
/* Its cut through the equilibrium, in the plane of the first two states. */
void lyap_region_outline(struct lyap_rays *rays, double level, struct lyap_outline *outline);

#endif
