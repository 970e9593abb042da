#include "base/random.h"

#include <math.h>

#define POLAR_TRIES 64

uint64_t lyap_random_bits(struct lyap_random *random)
{
    uint64_t bits = random->word += 0x9e3779b97f4a7c15U;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebU;
    return bits ^ (bits >> 31);
}

struct lyap_random lyap_random_seed(uint64_t seed, uint64_t stream)
{
    struct lyap_random random = {seed};
    random.word = lyap_random_bits(&random) ^ stream;
    random.word = lyap_random_bits(&random);
    return random;
}

double lyap_random_uniform(struct lyap_random *random, double low, double high)
{
    return low + (high - low) * ((double)(lyap_random_bits(random) >> 11) * 0x1p-53);
}

/* Marsaglia's polar method. */
double lyap_random_normal(struct lyap_random *random)
{
    for (int i = 0; i < POLAR_TRIES; i++) {
        double a = lyap_random_uniform(random, -1, 1), b = lyap_random_uniform(random, -1, 1);
        double radius2 = a * a + b * b;
        if (radius2 > 0 && radius2 < 1)
            return a * sqrt(-2 * log(radius2) / radius2);
    }
    return 0;
}
