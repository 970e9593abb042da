/* The search for the states that end the region, and the gradient that mends or excludes them. */
#ifndef LYAP_TRAIN_GROWTH_SEARCH_H
#define LYAP_TRAIN_GROWTH_SEARCH_H

#include "train/growth_sampler.h"

struct lyap_growth_search;

struct lyap_growth_search *lyap_growth_search_new(struct lyap_pool **pool,
                                                  const struct lyap_growth *region,
                                                  const struct lyap_growth_sampler *sampler);

struct lyap_growth_pressure {
    double level; /* the slope of the penalty in log(level) */
    double worst; /* the largest decay / V that was found inside, in 1/s */
};

/* Moves each particle a step. Its penalty is exponential in the lesser of its failure and depth. */
struct lyap_growth_pressure lyap_growth_search_step(struct lyap_growth_search *search,
                                                    struct lyap_random *random);
/* After a step: writes the gradient of weight times the penalty. */
void lyap_growth_search_gradient(struct lyap_growth_search *search, double weight,
                                 double *gradient);

#endif
