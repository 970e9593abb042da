/*
 * Coordinates s that suit a quadratic certificate on a linear plant: V = |s|^2, the inputs move
 * only the first few, and the decay is diagonal in the others. They steer the search, and no proof
 * rests on their accuracy.
 */
#ifndef LYAP_VERIFY_COORDINATES_H
#define LYAP_VERIFY_COORDINATES_H

#include "base/memory.h"
#include "verify/theorem.h"

struct lyap_coordinates {
    size_t states, inputs, moved;
    double *axes, *inverse; /* z = axes s */
    bool has_held;          /* then z' held z, which the caller sets, is added to the decay */
    double *held;
    double *decay; /* s' decay s, at the equilibrium's command */
    double command[LYAP_MAX_INPUTS * LYAP_MAX_INPUTS]; /* column i gives s[i] a rate of 1 */
    double headroom[LYAP_MAX_INPUTS]; /* how far each input may move; the caller sets it */
    double *feedback, *gain, *worst;  /* the last design, in these coordinates */
};

struct lyap_coordinates lyap_coordinates_open(struct lyap_pool **pool, size_t states,
                                              size_t inputs);
/* `system` is [A B]. Only the `most` strongest mixes of inputs are used. False unless P > 0. */
bool lyap_coordinates_fit(struct lyap_coordinates *coords, const double *p, const double *system,
                          double alpha, size_t most);

/*
 * A small gain H (inputs x states) under which the decay is negative, by a margin that grows with
 * `caution` from 0. `worst` gets the z on which the margin is least. Returns
 * the level of V up to which it keeps within the headroom, or 0 if no gain does it.
 */
double lyap_coordinates_gain(const struct lyap_coordinates *coords, double caution, double *gain,
                             double *worst);

/* The same level for any gain. */
double lyap_coordinates_level(const struct lyap_coordinates *coords, const double *gain);

/* Axes (states x states) whose cube holds the region, at every operating point. */
void lyap_search_axes(const struct lyap_theorem *theorem, double level, double *axes);

#endif
