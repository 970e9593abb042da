/*
 * The plant's inverse near an equilibrium. With the setpoints at r(t), the point that solves
 * f(x, u) = x' there is the equilibrium plus the sum of G_k times the k-th derivative of r. G_0 is
 * the equilibrium's slope, and G_k is the move that changes the rates by the states of G_(k-1). For
 * a flat plant the sum ends. Where there are zeros, it converges only for paths that are slower.
 */
#ifndef LYAP_REFERENCE_TANGENT_H
#define LYAP_REFERENCE_TANGENT_H

#include "plant/plant.h"
#include "reference/stream.h"

/* With more states, nothing that is dense in them is made while the loop runs. */
#define LYAP_DENSE_STATES 64

/* Offsets into a tangent, which is a flat array of doubles. */
struct lyap_tangent_layout {
    size_t terms;   /* a point for each derivative and each setpoint, the latter changing fastest */
    size_t spill;   /* for each of those, the size of its states, in their scales */
    size_t inverse; /* for each state, the move of the point that adds 1 to its rate */
    size_t size;
    bool has_inverse; /* only a small plant that is not linear has one */
};

struct lyap_tangent_layout lyap_tangent_lay_out(const struct lyap_plant *plant);
/* Real-time safe. Overwrites the plant's linearisation. */
void lyap_tangent_build(const struct lyap_plant *plant, double *plant_work,
                        const double *equilibrium, double *tangent);
/* The highest derivative that has a term at the plant's nominal equilibrium; at least 2. */
size_t lyap_tangent_depth(const struct lyap_plant *plant);

#endif
