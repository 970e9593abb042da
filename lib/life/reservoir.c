/*
 * Priority sampling: the items with the greatest weight over a uniform random number are kept.
 * Short bursts do most of the wear, so they are given more weight, which is divided out again.
 */
#include "life/reservoir.h"

#include "base/number.h"

#define GREATEST_BOOST 1e100

struct lyap_reservoir lyap_reservoir_open(size_t room, size_t contexts)
{
    return (struct lyap_reservoir){lyap_random_seed(1, 0), contexts, room, .boost = 1};
}

static double importance_of(struct lyap_reservoir *reservoir, const double *rates, double share)
{
    double importance = 1;
    for (size_t j = 0; j < reservoir->contexts; j++) {
        reservoir->mean[j] += share * (rates[j] - reservoir->mean[j]);
        double deviation = fabs(rates[j] - reservoir->mean[j]);
        reservoir->deviation[j] += share * (deviation - reservoir->deviation[j]);
        importance += reservoir->deviation[j] > 0 ? deviation / reservoir->deviation[j] : 0;
    }
    return importance;
}

static void fade(struct lyap_reservoir *reservoir, double share)
{
    reservoir->boost *= 1 + share;
    if (reservoir->boost < GREATEST_BOOST)
        return;
    for (size_t i = 0; i < reservoir->count; i++) {
        reservoir->priority[i] /= reservoir->boost;
        reservoir->weight[i] /= reservoir->boost;
    }
    reservoir->threshold /= reservoir->boost;
    reservoir->boost = 1;
}

long lyap_reservoir_offer(struct lyap_reservoir *reservoir, const double *rates, double seconds,
                          double memory)
{
    reservoir->seconds += seconds;
    fade(reservoir, seconds / memory);
    double share = lyap_min(seconds / lyap_min(reservoir->seconds, memory), 1);
    double importance = importance_of(reservoir, rates, share);
    double weight = reservoir->boost * seconds * importance;
    double priority = weight / (1 - lyap_random_uniform(&reservoir->random, 0, 1));
    size_t slot = reservoir->count < reservoir->room ? reservoir->count++ : reservoir->weakest;
    reservoir->threshold =
        lyap_max(reservoir->threshold, lyap_min(priority, reservoir->priority[slot]));
    if (priority <= reservoir->priority[slot])
        return -1;
    reservoir->priority[slot] = priority;
    reservoir->weight[slot] = weight;
    reservoir->importance[slot] = importance;
    for (size_t i = 0; i < reservoir->count; i++)
        if (reservoir->priority[i] < reservoir->priority[reservoir->weakest])
            reservoir->weakest = i;
    return (long)slot;
}

void lyap_reservoir_shares(const struct lyap_reservoir *reservoir, double *share)
{
    double total = 0;
    for (size_t i = 0; i < reservoir->count; i++)
        total += share[i] =
            lyap_max(reservoir->weight[i], reservoir->threshold) / reservoir->importance[i];
    for (size_t i = 0; i < reservoir->count; i++)
        share[i] /= total;
}
