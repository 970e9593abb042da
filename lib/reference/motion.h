/*
 * The reference while setpoints move: a point that solves f(x, u) = x', and its own derivatives.
 * The tangent gives them near an equilibrium, and chord passes that start from the last tick's
 * answer add what is not linear. Real-time safe.
 */
#ifndef LYAP_REFERENCE_MOTION_H
#define LYAP_REFERENCE_MOTION_H

#include "base/flat.h"
#include "reference/reference.h"

/* The point, its rate and its acceleration. */
#define LYAP_PATH 3

/* Pointers into the flat memory of a state. A jet has a row of setpoints for each derivative. */
struct lyap_motion {
    const struct lyap_plant *plant;
    double *plant_work;
    /* From tick to tick: */
    double *path;   /* LYAP_PATH points */
    double *jet;    /* as much of the one asked for as the path has */
    double *offset; /* of the point, under the disturbances */
    /* For a tick: */
    double *holding; /* about the equilibrium of the setpoints as they are */
    double *wanted, *point, *rates[LYAP_PATH];
};

struct lyap_motion_request {
    const struct lyap_reference *base; /* near the setpoints, and with its tangent */
    const double *context, *setpoint;
    const double *jet; /* its first row is the lead on `setpoint` */
    const struct lyap_stream_state *streams;
    const struct lyap_stream_plan *plan;
    const double *low, *high; /* what the inputs can do */
    bool is_warm;             /* the path is that of the last tick, and near */
};

void lyap_motion_bind(struct lyap_motion *motion, const struct lyap_plant *plant,
                      struct lyap_flat *flat);
/* Sets `holding` alone. False if that is outside a range or a limit. */
bool lyap_motion_hold(struct lyap_motion *motion, const struct lyap_reference *base,
                      const double *context, const double *setpoint);
/* After that. It follows each derivative as far as ranges, limits and the plant's zeros allow. */
void lyap_motion_follow(struct lyap_motion *motion, const struct lyap_motion_request *request);
/* After that: the path's point with `terms` added to the states' rates. Overwrites those. */
void lyap_motion_disturb(struct lyap_motion *motion, const struct lyap_reference *base,
                         double *terms, double *point);
/* Adds to some states how far the path goes in so many seconds. */
void lyap_motion_advance(const struct lyap_motion *motion, double span, double *states);

#endif
