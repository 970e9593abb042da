/* A theorem's claim at one state, as a graph. The falsifier runs it, and the bounders enclose it.
 */
#ifndef LYAP_VERIFY_CLAIM_H
#define LYAP_VERIFY_CLAIM_H

#include "verify/theorem.h"

/*
 * z, the equilibrium as a point, the states, and the command that is tried (for a policy, its
 * previous one). The states are the sum of the first two. They stand apart so that the plant can be
 * enclosed over the part of a box that is within the ranges.
 */
#define LYAP_CLAIM_INPUTS 4

enum {
    LYAP_CLAIM_V,
    LYAP_CLAIM_MARGINS,    /* one for each cut: the region is where none is negative */
    LYAP_CLAIM_CONDITIONS, /* each holds where it is not positive */
    LYAP_CLAIM_HELD_BOUND, /* no less than the held step's condition, and enclosed more tightly */
    LYAP_CLAIM_OUTPUTS
};

/* The conditions are that each cut is kept, in order, and then these. */
enum {
    LYAP_CONDITION_DECAY,
    LYAP_CONDITION_HELD,
    LYAP_CONDITIONS_ON_V
};

struct lyap_claim_graph {
    struct lyap_graph *graph; /* the caller frees it */
    size_t cuts; /* the plant's constraints and ranges, then the half turns of wrapped states */
    lyap_node input[LYAP_CLAIM_INPUTS], output[LYAP_CLAIM_OUTPUTS];
};

struct lyap_claim_graph lyap_claim_graph_build(const struct lyap_theorem *theorem);

#endif
