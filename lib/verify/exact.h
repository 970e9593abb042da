/* The costly quantities that the probes stand in for. See lyap-probes(7). */
#ifndef LYAP_VERIFY_EXACT_H
#define LYAP_VERIFY_EXACT_H

#include "base/memory.h"
#include "probe/sampler.h"

/* For one thread. Each quantity is taken at the state that `sampler` last looked at. */
struct lyap_exact;
struct lyap_exact *lyap_exact_new(struct lyap_pool **pool, struct lyap_sampler *sampler);

/*
 * Of the loop broken at the input, with no delay; infinite if unstable. It is linearised where the
 * way to the equilibrium meets the noise floor, and `sampler` moves there.
 */
double lyap_exact_sensitivity_peak(struct lyap_exact *exact);
/* Of the closed-loop map's Jacobian. */
double lyap_exact_spectral_radius(struct lyap_exact *exact);
/* Of the closed-loop map along one Gaussian output direction, by power iteration. */
double lyap_exact_hessian_norm(struct lyap_exact *exact, struct lyap_random *random);
/* The time to the noise floor, over the time that alpha allows; at most 2. Moves `sampler`. */
double lyap_exact_reach_time(struct lyap_exact *exact);

/* Moves `sampler` on by one slow period of the closed loop. */
void lyap_exact_advance(struct lyap_exact *exact);

#endif
