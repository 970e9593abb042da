/* The interval back end: a graph unrolled, without rounding, into a tape of scalar operations. */
#ifndef LYAP_GRAPH_INTERVALS_TAPE_H
#define LYAP_GRAPH_INTERVALS_TAPE_H

#include "base/memory.h"
#include "graph/intervals/curve.h"

enum lyap_tape_kind {
    LYAP_TAPE_ONE,   /* step 0, of which constants are multiples */
    LYAP_TAPE_INPUT, /* steps 1 and up, in order */
    LYAP_TAPE_SUM,
    LYAP_TAPE_PRODUCT,
    LYAP_TAPE_CURVE
};

struct lyap_tape_term {
    size_t step;
    double weight; /* 1 except in a sum */
};

struct lyap_tape_step {
    enum lyap_tape_kind kind;
    size_t first, count; /* its operands, among the tape's terms */
    struct lyap_curve curve;
    bool partial; /* it, or a step under it, is not finite everywhere */
};

struct lyap_tape {
    size_t inputs, outputs, steps, terms;
    struct lyap_tape_step *step;
    struct lyap_tape_term *term;
    size_t *output;
};

/* The tape's inputs and outputs are the nodes' elements, one node after another. */
struct lyap_tape *lyap_tape_new(struct lyap_pool **pool, const struct lyap_graph *graph,
                                size_t input_count, const lyap_node *inputs, size_t output_count,
                                const lyap_node *outputs);

/* One step's range from those before it, in plain interval arithmetic. Not for an input. */
struct lyap_interval lyap_tape_range(const struct lyap_tape *tape, size_t step,
                                     const struct lyap_interval *ranges);

#endif
