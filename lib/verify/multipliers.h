/*
 * The S-procedure. To show c <= 0 wherever each of some terms is not negative, it is enough that
 * c plus a positive multiple of each is <= 0 all over the box.
 */
#ifndef LYAP_VERIFY_MULTIPLIERS_H
#define LYAP_VERIFY_MULTIPLIERS_H

#include "verify/bounder.h"

#define LYAP_MAX_MULTIPLIERS 8

/* What is known in the part of a box that counts: level - V, and the cuts' margins. */
struct lyap_domain {
    size_t dimensions, count;
    struct lyap_enclosure term[LYAP_MAX_MULTIPLIERS];
};

struct lyap_bound {
    double ceiling;                      /* of the total, and so of c in the domain */
    double worst[LYAP_BOX_COORDINATES];  /* about where that is reached */
    double weight[LYAP_MAX_MULTIPLIERS]; /* the search starts from these */
    struct lyap_enclosure total;
};

/* Lowers the ceiling until it is at most `enough`, or can go no lower. Returns it. */
double lyap_bound_within(const struct lyap_domain *domain, const struct lyap_enclosure *condition,
                         double enough, struct lyap_bound *bound);

#endif
