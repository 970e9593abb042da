/* The gain-scheduling grid: more nodes along contexts that change the plant more, to a budget. */
#ifndef LYAP_DESIGN_SPACING_H
#define LYAP_DESIGN_SPACING_H

#include "model/grid.h"
#include "plant/plant.h"

/* `fineness` is 1 for the usual grid, and multiplies its spans and its budget. */
int lyap_spacing_plan(struct lyap_grid *grid, const struct lyap_plant *plant,
                      const double *setpoint, size_t fineness, struct lyap_error *error);
/* Sample 0 is the middle of the grid; later ones spread evenly over it, between its nodes. */
void lyap_spacing_sample(const struct lyap_grid *grid, size_t sample, double *context);

#endif
