/* The inverse of P at the grid's nodes, which scales V to its bound and preconditions ascent. */
#ifndef LYAP_TRAIN_INVERSE_QUADRATIC_H
#define LYAP_TRAIN_INVERSE_QUADRATIC_H

#include "base/memory.h"
#include "train/parameters.h"

struct lyap_inverse_quadratic;

struct lyap_inverse_quadratic *lyap_inverse_new(struct lyap_pool **pool,
                                                struct lyap_parameters *parameters);

/* After the parameters have moved: exports them, and sets log_scale. False if P is unusable. */
bool lyap_inverse_update(struct lyap_inverse_quadratic *inverse);
/* log_scale follows the other parameters, so its entry in a gradient is handed on to theirs. */
void lyap_inverse_chain(struct lyap_inverse_quadratic *inverse, double *gradient);
/* solution = (P at a grid node, scaled)^-1 vector. Any thread may call it. */
void lyap_inverse_solve(const struct lyap_inverse_quadratic *inverse, size_t node,
                        const double *vector, double *solution);

#endif
