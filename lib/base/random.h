/* Seeded random numbers (SplitMix64). The state is one word, so it copies with its owner. */
#ifndef LYAP_BASE_RANDOM_H
#define LYAP_BASE_RANDOM_H

#include <stdint.h>

struct lyap_random {
    uint64_t word;
};

/* Different streams of one seed are unrelated: use one for each episode or thread. */
struct lyap_random lyap_random_seed(uint64_t seed, uint64_t stream);
uint64_t lyap_random_bits(struct lyap_random *random);
double lyap_random_uniform(struct lyap_random *random, double low, double high);
double lyap_random_normal(struct lyap_random *random);

#endif
