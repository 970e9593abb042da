/* A theorem's claim over one box: its enclosures, the choice of a command, and the verdict. */
#ifndef LYAP_VERIFY_BOX_CLAIM_H
#define LYAP_VERIFY_BOX_CLAIM_H

#include "base/memory.h"
#include "verify/multipliers.h"
#include "verify/theorem.h"

enum lyap_box_verdict {
    LYAP_BOX_SETTLED,   /* it is outside a cut, or the claim holds in it at any level */
    LYAP_BOX_CLEARED,   /* the claim holds in it up to this level */
    LYAP_BOX_UNBOUNDED, /* not even V could be enclosed */
    LYAP_BOX_OPEN
};

/* What was learnt of a box. */
struct lyap_box_report {
    double least_V;
    float command[LYAP_BOX_INPUTS]; /* in half ranges: the first guess, and then the best found */
    /* Of an open box: */
    struct lyap_enclosure V;
    bool is_defined;           /* the plant is, all over it, and so there is: */
    struct lyap_bound failure; /* of a condition that was not shown */
};

/* For one thread. Borrows the theorem. */
struct lyap_box_claim;
struct lyap_box_claim *lyap_box_claim_new(struct lyap_pool **pool,
                                          const struct lyap_theorem *theorem,
                                          const struct lyap_bounder *bounder);
/* The caller writes the box there: a line for each state's error, then the equilibrium's point. */
struct lyap_affine *lyap_box_claim_lines(struct lyap_box_claim *claim);
enum lyap_box_verdict lyap_box_claim_judge(struct lyap_box_claim *claim, double level,
                                           struct lyap_box_report *report);

#endif
