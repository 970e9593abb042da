/* The proved region of attraction as the machine ages: its outlines, and those of a fixed LQR. */
#ifndef LYAP_VERIFY_AGEING_H
#define LYAP_VERIFY_AGEING_H

#include "verify/verify.h"
#include "verify/volume.h"

/*
 * Fills in a proof of `level`, with the region's outline at several ages. Where the plant ages, it
 * also designs an LQR, fixes it at the first age, and proves that one's region at each.
 */
int lyap_proof_make(struct lyap_proof *proof, const struct lyap_config *config,
                    const struct lyap_theorem *theorem, const struct lyap_search *search,
                    double level, struct lyap_error *error);

/* The least of five ages, at the configured setpoint. 0 beyond LYAP_VOLUME_STATES. */
struct lyap_volume lyap_least_volume(const struct lyap_theorem *theorem, double level);
/* How far one state alone may be from the equilibrium within the level: the least of five ages. */
double lyap_region_reach(const struct lyap_theorem *theorem, size_t state, double level);

#endif
