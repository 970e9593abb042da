/* The claim as a graph, and the falsifier, which searches along rays for counterexamples to it. */
#ifndef LYAP_VERIFY_FALSIFIER_H
#define LYAP_VERIFY_FALSIFIER_H

#include "verify/verify.h"

/* z, the equilibrium as a point, and the command that is tried (for a policy, its previous one). */
#define LYAP_CONDITION_INPUTS 3

enum {
    LYAP_CONDITION_V,
    LYAP_CONDITION_DECAY,
    LYAP_CONDITION_STATE,
    LYAP_CONDITION_LEVER, /* L_g V, the slope of the decay in the command; zero for a policy */
    LYAP_CONDITION_OUTPUTS
};

struct lyap_condition {
    struct lyap_graph *graph; /* the caller frees it */
    lyap_node input[LYAP_CONDITION_INPUTS], output[LYAP_CONDITION_OUTPUTS];
};

struct lyap_condition lyap_condition_build(const struct lyap_theorem *theorem);

/* For one thread. Borrows the theorem. */
struct lyap_hunter;
struct lyap_hunter *lyap_hunter_new(const struct lyap_theorem *theorem);
void lyap_hunter_free(struct lyap_hunter *hunter);

/* Moves to a context. False if it has no equilibrium. */
bool lyap_hunter_move(struct lyap_hunter *hunter, const double *context);
/* The multiple of `direction` at which V reaches `level`. */
double lyap_hunter_reach(struct lyap_hunter *hunter, const double *direction, double level);
/* If the claim fails at z, follows the failure towards the origin; keeps the lower in `lowest`. */
void lyap_hunter_descend(struct lyap_hunter *hunter, const double *z, struct lyap_witness *lowest);
/* The same, from where a direction reaches `level` or the lowest witness's V. */
void lyap_hunter_shoot(struct lyap_hunter *hunter, const double *direction, double level,
                       struct lyap_witness *lowest);

#endif
