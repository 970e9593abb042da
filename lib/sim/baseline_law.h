/* Runs a baseline in closed loop: a user's control law, or a fixed or gain-scheduled LQR. */
#ifndef LYAP_SIM_BASELINE_LAW_H
#define LYAP_SIM_BASELINE_LAW_H

#include "sim/baseline.h"

/* The continuous-time Riccati gain, inputs x states, at a context's equilibrium. */
int lyap_baseline_lqr_gain(const struct lyap_plant *plant, const double *weights,
                           const double *context, const double *setpoint, double *gain,
                           struct lyap_error *error);

struct lyap_baseline_law;

/* Borrows the first two, and lives in the pool. */
struct lyap_baseline_law *lyap_baseline_law_new(const struct lyap_baseline *baseline,
                                                struct lyap_machine *machine,
                                                struct lyap_pool **pool);
/* Once a tick. Not saturated; NaN while a scheduled one has no `estimate`. */
void lyap_baseline_command(struct lyap_baseline_law *law, const double *estimate, double *command);

#endif
