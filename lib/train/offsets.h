/* Keeps large offsets out of single precision, where they would swamp what moves about them. */
#ifndef LYAP_TRAIN_OFFSETS_H
#define LYAP_TRAIN_OFFSETS_H

#include "graph/graph.h"

/*
 * Returns a node of the same value as `output`. On the way to it, terms that depend only on the
 * input `fixed` are summed apart from the rest, for as long as the operations are linear. So
 * k ((fixed + z) - 1000) becomes k (fixed - 1000) + k z, whose first term bptt.c hoists.
 */
lyap_node lyap_separate_offsets(struct lyap_graph *graph, lyap_node fixed, lyap_node output);

#endif
