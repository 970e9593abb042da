/*
 * Inputs that act through a monotone curve. Bridges, policies and logs deal in commands. A point
 * holds their drives: the curve's value, stretched so that it equals the command at both limits.
 * Rates are affine in the drives. Beyond the limits, and with no curve, the two are the same.
 */
#ifndef LYAP_PLANT_CURVES_H
#define LYAP_PLANT_CURVES_H

#include "plant/plant.h"

/* Real-time safe, for all inputs, and in place if wanted. */
void lyap_drives_of(const struct lyap_plant *plant, const double *commands, double *drives);
void lyap_commands_of(const struct lyap_plant *plant, const double *drives, double *commands);

/* The least rise of an input's drive with its command, over each eighth of the limits; at least
 * 0.1. */
double lyap_curve_least_slope(const struct lyap_plant *plant, size_t input);

/* As graphs, with a row for each sample. The second interpolates a table. */
lyap_node lyap_graph_drives_of(const struct lyap_plant *plant, struct lyap_graph *graph,
                               lyap_node commands);
lyap_node lyap_graph_commands_of(const struct lyap_plant *plant, struct lyap_graph *graph,
                                 lyap_node drives);

#endif
