/* A baseline law or LQR at work on one machine. */
#ifndef LYAP_SIM_CLASSIC_H
#define LYAP_SIM_CLASSIC_H

#include "sim/baseline.h"

/* The continuous-time Riccati gain, inputs x states, at a context's equilibrium. */
int lyap_classic_gain(const struct lyap_plant *plant, const double *weights, const double *context,
                      const double *setpoint, double *gain, struct lyap_error *error);

struct lyap_classic;

/* Borrows the first two, and lives in the pool. */
struct lyap_classic *lyap_classic_new(const struct lyap_baseline *baseline,
                                      struct lyap_machine *machine, struct lyap_pool **pool);
/* Whether it acts on the estimator's state, rather than on the readings. */
bool lyap_classic_is_scheduled(const struct lyap_baseline *baseline);
/* Once a tick. Not saturated; NaN while a scheduled one has no `estimate`. */
void lyap_classic_command(struct lyap_classic *classic, const double *estimate, double *command);

#endif
