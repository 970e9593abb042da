/* The falsifier, which searches along rays for counterexamples to a theorem. */
#ifndef LYAP_VERIFY_FALSIFIER_H
#define LYAP_VERIFY_FALSIFIER_H

#include "verify/rays.h"

enum lyap_failure {
    LYAP_FAILS_TO_DECAY,
    LYAP_FAILS_AT_CUT,   /* no command keeps the cut */
    LYAP_FAILS_TOGETHER, /* none does that and also decays V */
    LYAP_FAILS_UNDEFINED
};

/* A state at which the claim fails, found in ordinary arithmetic. */
struct lyap_counterexample {
    double V; /* infinite while there is none */
    enum lyap_failure failure;
    size_t cut;                                    /* as in claim.h */
    double x[LYAP_MAX_STATES + LYAP_MAX_CONTEXTS]; /* then the operating point */
};

/* For one thread. Borrows the theorem. */
struct lyap_falsifier;
struct lyap_falsifier *lyap_falsifier_new(struct lyap_pool **pool,
                                          const struct lyap_theorem *theorem);

/* Moves to an operating point. False if it has no equilibrium. */
bool lyap_falsifier_move(struct lyap_falsifier *falsifier, const double *operating);
/*
 * Tries a direction where it reaches `level`, a cut, or nearly the lowest counterexample's V. If
 * the claim fails there, follows the failure towards the origin, and keeps the lower in `lowest`.
 */
void lyap_falsify_ray(struct lyap_falsifier *falsifier, const double *direction, double level,
                      struct lyap_counterexample *lowest);
/* The same from z itself, unless that is further out. */
void lyap_falsify_point(struct lyap_falsifier *falsifier, const double *z,
                        struct lyap_counterexample *lowest);

/*
 * Random rays up to `level`, then rays near the lowest failure. It stops at one under `enough`.
 * `touch` gets the least V seen at a range or limit. False if an operating point has no
 * equilibrium.
 */
bool lyap_falsify_at_random(const struct lyap_theorem *theorem, double level, double enough,
                            struct lyap_counterexample *lowest, double *touch);

#endif
