/* From a graph to the steps of lane kernels that compute it. */
#ifndef LYAP_GRAPH_LANES_LOWERING_H
#define LYAP_GRAPH_LANES_LOWERING_H

#include "graph/lanes/lanes.h"
#include "graph/lanes/listing.h"

struct lyap_listing lyap_lower(const struct lyap_graph *graph, const struct lyap_lane_ports *ports);

#endif
