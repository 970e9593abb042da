/* The decay condition as a graph, and its value at single points. */
#ifndef LYAP_VERIFY_CONDITION_H
#define LYAP_VERIFY_CONDITION_H

#include "base/random.h"
#include "verify/verify.h"

enum {
    LYAP_CONDITION_Z,
    LYAP_CONDITION_REST,    /* the equilibrium, as a point */
    LYAP_CONDITION_COMMAND, /* the one tried; for a policy, its previous one */
    LYAP_CONDITION_INPUTS
};

enum {
    LYAP_CONDITION_V,
    LYAP_CONDITION_DECAY,
    LYAP_CONDITION_STATE,
    LYAP_CONDITION_LEVER, /* d decay / d command; zero for a policy */
    LYAP_CONDITION_OUTPUTS
};

struct lyap_condition {
    struct lyap_graph *graph; /* the caller frees it */
    lyap_node input[LYAP_CONDITION_INPUTS], output[LYAP_CONDITION_OUTPUTS];
};

struct lyap_condition lyap_condition_build(const struct lyap_theorem *theorem);

/* Looks for states that break the claim. For one thread. */
struct lyap_hunter;
struct lyap_hunter *lyap_hunter_new(const struct lyap_theorem *theorem,
                                    const struct lyap_condition *condition);
void lyap_hunter_free(struct lyap_hunter *hunter);

/* Moves to a context, and returns its equilibrium, or NULL if it has none. */
const double *lyap_hunter_move(struct lyap_hunter *hunter, const double *context);
/* The multiple of `direction` at which V reaches `level`. */
double lyap_hunter_reach(struct lyap_hunter *hunter, const double *direction, double level);
/* If the claim fails at z, follows the failure towards the origin; keeps the lower in `lowest`. */
void lyap_hunter_descend(struct lyap_hunter *hunter, const double *z, struct lyap_witness *lowest);
/* The same, from where a direction reaches `level` or the lowest witness's V. */
void lyap_hunter_shoot(struct lyap_hunter *hunter, const double *direction, double level,
                       struct lyap_witness *lowest);

#endif
