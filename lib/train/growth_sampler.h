/* Samples that fill the region evenly, and the gradient of its volume that they give. */
#ifndef LYAP_TRAIN_GROWTH_SAMPLER_H
#define LYAP_TRAIN_GROWTH_SAMPLER_H

#include "train/growth.h"

struct lyap_growth_sampler;

/* They start in the level set of the quadratic part of V. */
struct lyap_growth_sampler *lyap_growth_sampler_new(struct lyap_pool **pool,
                                                    struct lyap_growth *region,
                                                    struct lyap_random *random);

/*
 * Moves them a step, after stretching them about the equilibrium, and updates the region's moments.
 * Returns d log(volume) / d log(level), as a share of what that is for an ellipsoid with no cut.
 */
double lyap_growth_sampler_step(struct lyap_growth_sampler *sampler, struct lyap_random *random,
                                double stretch);
/* After a step: writes the gradient of -weight log(volume), in the same share. */
void lyap_growth_sampler_gradient(struct lyap_growth_sampler *sampler, double weight,
                                  double *gradient);
void lyap_growth_sampler_draw(const struct lyap_growth_sampler *sampler, struct lyap_random *random,
                              size_t lane, double *z);

#endif
