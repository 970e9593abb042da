/* A small weighted sample of a stream whose older items fade, each with the context's rates. */
#ifndef LYAP_LIFE_RESERVOIR_H
#define LYAP_LIFE_RESERVOIR_H

#include "base/random.h"
#include "plant/plant.h"

#define LYAP_RESERVOIR_ROOM 64

/* It chooses the items, and its owner keeps them. Flat. */
struct lyap_reservoir {
    struct lyap_random random;
    size_t contexts, room, count, weakest;
    double seconds;
    double boost;     /* of a new item's weight: it grows, so that the old need not shrink */
    double threshold; /* the greatest priority that was turned away */
    double mean[LYAP_MAX_DECLARED_CONTEXTS], deviation[LYAP_MAX_DECLARED_CONTEXTS]; /* of rates */
    double priority[LYAP_RESERVOIR_ROOM], weight[LYAP_RESERVOIR_ROOM];
    double importance[LYAP_RESERVOIR_ROOM];
};

struct lyap_reservoir lyap_reservoir_open(size_t room, size_t contexts);
/* The slot in which to keep an item of so many seconds, or -1. Items fade over `memory` seconds. */
long lyap_reservoir_offer(struct lyap_reservoir *reservoir, const double *rates, double seconds,
                          double memory);
/* The share of the time for which each item stands. */
void lyap_reservoir_shares(const struct lyap_reservoir *reservoir, double *share);

#endif
