/*
 * Gain scheduling: a grid of contexts, and a convex blend over it by tensor-product clamped
 * B-splines, of degree 2 on an axis with three nodes or more. It is constant beyond an axis's ends.
 */
#ifndef LYAP_MODEL_GRID_H
#define LYAP_MODEL_GRID_H

#include "model/weights.h"
#include "plant/plant.h"

#include <lyap/step.h>

#define LYAP_MAX_AXIS_NODES 33
#define LYAP_MAX_GRID_NODES 1024

struct lyap_axis {
    double min, max;
    size_t nodes;
};

/* Nodes are numbered with the last axis changing fastest. With no context there is one node. */
struct lyap_grid {
    size_t axes;
    struct lyap_axis axis[LYAP_MAX_CONTEXTS];
    /* The rest of the context. Nothing follows these: their entries of `axis` hold one value. */
    size_t parameters;
};

size_t lyap_grid_nodes(const struct lyap_grid *grid);
/* The context that a node stands for. */
void lyap_grid_context(const struct lyap_grid *grid, size_t node, double *context);
/* Adds the plant's parameters after the axes. */
void lyap_grid_hold_parameters(struct lyap_grid *grid, const struct lyap_plant *plant);

void lyap_grid_store(const struct lyap_grid *grid, struct lyap_weights *weights);
int lyap_grid_read(struct lyap_grid *grid, const struct lyap_weights *weights,
                   const struct lyap_plant *plant, struct lyap_error *error);

/* The rest is real-time safe. A context's place along each axis. */
struct lyap_blend {
    /* Each axis mapped to [-1, 1], then a constant 1: what networks see of the context. */
    double unit[LYAP_MAX_CONTEXTS + 1], unit_derivative[LYAP_MAX_CONTEXTS];
    double share[LYAP_MAX_CONTEXTS][LYAP_MAX_AXIS_NODES];
    double share_derivative[LYAP_MAX_CONTEXTS][LYAP_MAX_AXIS_NODES];
};

void lyap_grid_locate(const struct lyap_grid *grid, const double *context,
                      struct lyap_blend *blend);
/*
 * Writes each node's share of the blend, and returns their number. `along` is LYAP_NO_AXIS for the
 * value, or an axis for the derivative along it.
 */
#define LYAP_NO_AXIS ((size_t)-1)
size_t lyap_grid_shares(const struct lyap_grid *grid, const struct lyap_blend *blend, size_t along,
                        double *share);
/* Blends a table that has a row of `width` for each node. */
void lyap_grid_mix(const struct lyap_grid *grid, const struct lyap_blend *blend, size_t along,
                   size_t width, const double *table, double *mixed);

#endif
