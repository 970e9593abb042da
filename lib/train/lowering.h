/* From a graph to the steps of lane kernels that compute it. */
#ifndef LYAP_TRAIN_LOWERING_H
#define LYAP_TRAIN_LOWERING_H

#include "train/lanes.h"
#include "train/listing.h"

struct lyap_listing lyap_lower(const struct lyap_graph *graph, const struct lyap_lane_ports *ports);

#endif
