/* A region along rays from the equilibrium, by the tick's own V. No proof rests on these. */
#ifndef LYAP_VERIFY_RAYS_H
#define LYAP_VERIFY_RAYS_H

#include "base/memory.h"
#include "base/random.h"
#include "verify/theorem.h"

/* For one thread. Borrows the theorem. */
struct lyap_rays {
    const struct lyap_theorem *theorem;
    double operating[LYAP_MAX_CONTEXTS];
    double *equilibrium; /* a point */
    double *spread;      /* states x states: it takes the unit ball to about the region's shape */
    double *schedule, *model_work, *plant_work, *z, *gradient, *point, *margin;
};

struct lyap_rays *lyap_rays_new(struct lyap_pool **pool, const struct lyap_theorem *theorem);
/* False if no equilibrium holds the setpoint there. */
bool lyap_rays_move(struct lyap_rays *rays, const double *operating);
/* A random operating point or, half of the time, a corner of their ranges. */
bool lyap_rays_move_at_random(struct lyap_rays *rays, struct lyap_random *random);

/* Each of these takes a direction and a multiple of it, or returns such a multiple. */
double lyap_rays_value(struct lyap_rays *rays, const double *direction, double multiple);
/* Whether every constraint and range is kept there. */
bool lyap_rays_allows(struct lyap_rays *rays, const double *direction, double multiple);
/* To the first range, limit or half turn; infinite if there is none, or the region is uncut. */
double lyap_rays_edge(const struct lyap_rays *rays, const double *direction);
/* To the level, or to that edge if it is nearer. */
double lyap_rays_reach(struct lyap_rays *rays, const double *direction, double level);
/* The same, but drawn back to the edge of a constraint that is broken there. */
double lyap_rays_allowed_reach(struct lyap_rays *rays, const double *direction, double level);

/* Fits `spread` to a level, here. Returns its determinant. */
double lyap_rays_fit_spread(struct lyap_rays *rays, double level);
/* `spread` times a random unit vector. */
void lyap_rays_draw(struct lyap_rays *rays, struct lyap_random *random, double *direction);

#endif
