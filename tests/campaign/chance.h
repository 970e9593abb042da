/* The distributions that the campaigns draw from, beside the uniform one. */
#ifndef LYAP_TESTS_CAMPAIGN_CHANCE_H
#define LYAP_TESTS_CAMPAIGN_CHANCE_H

#include "base/random.h"

#include <math.h>
#include <stdbool.h>
#include <stddef.h>

static inline bool draw_chance(struct lyap_random *random, double probability)
{
    return lyap_random_uniform(random, 0, 1) < probability;
}

static inline double draw_sign(struct lyap_random *random)
{
    return draw_chance(random, 0.5) ? -1 : 1;
}

/* Both ends are included. */
static inline size_t draw_whole(struct lyap_random *random, size_t low, size_t high)
{
    return low + (size_t)(lyap_random_bits(random) % (high - low + 1));
}

static inline double draw_log_uniform(struct lyap_random *random, double low, double high)
{
    return exp(lyap_random_uniform(random, log(low), log(high)));
}

#endif
