/* The claim as a graph, and the falsifier, which searches along rays for counterexamples to it. */
#ifndef LYAP_VERIFY_FALSIFIER_H
#define LYAP_VERIFY_FALSIFIER_H

#include "base/memory.h"
#include "verify/verify.h"

/* z, the equilibrium as a point, and the command that is tried (for a policy, its previous one). */
#define LYAP_CLAIM_INPUTS 3

enum {
    LYAP_CLAIM_V,
    LYAP_CLAIM_DECAY,
    LYAP_CLAIM_STATE,
    LYAP_CLAIM_LG_V, /* L_g V, the slope of the decay in the command; zero for a policy */
    LYAP_CLAIM_OUTPUTS
};

struct lyap_claim_graph {
    struct lyap_graph *graph; /* the caller frees it */
    lyap_node input[LYAP_CLAIM_INPUTS], output[LYAP_CLAIM_OUTPUTS];
};

struct lyap_claim_graph lyap_claim_graph_build(const struct lyap_theorem *theorem);

/* For one thread. Borrows the theorem. */
struct lyap_falsifier;
struct lyap_falsifier *lyap_falsifier_new(struct lyap_pool **pool,
                                          const struct lyap_theorem *theorem);

/* Moves to a context. False if it has no equilibrium. */
bool lyap_falsifier_move(struct lyap_falsifier *falsifier, const double *context);
/* The multiple of `direction` at which V reaches `level`. */
double lyap_falsifier_reach(struct lyap_falsifier *falsifier, const double *direction,
                            double level);
/* If the claim fails at z, follows the failure towards the origin; keeps the lower in `lowest`. */
void lyap_falsify_point(struct lyap_falsifier *falsifier, const double *z,
                        struct lyap_counterexample *lowest);
/* The same, from where a direction reaches `level` or the lowest counterexample's V. */
void lyap_falsify_ray(struct lyap_falsifier *falsifier, const double *direction, double level,
                      struct lyap_counterexample *lowest);

#endif
