/* Ways of writing a plant that load, but leave nothing to design for. */
#ifndef LYAP_PLANT_PITFALLS_H
#define LYAP_PLANT_PITFALLS_H

#include "plant/plant.h"

#define LYAP_LOOKS_SAMPLED                                                                         \
    "A and B look sampled, but are read as x' = A x + B u. If they are x[k+1] = A x[k] + B u[k], " \
    "give their period as 'dt' in the plant file; if not, write 'dt: 0'"

/* Where a pitfall is the likely cause of a refusal, says so, with the remedy. Returns -1. */
int lyap_blame_pitfall(const struct lyap_plant *plant, struct lyap_error *error);

#endif
