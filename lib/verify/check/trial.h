/* Seeded episodes of a controller on machines as far from its model as it is meant to bear. */
#ifndef LYAP_VERIFY_CHECK_TRIAL_H
#define LYAP_VERIFY_CHECK_TRIAL_H

#include "sim/score.h"

#define LYAP_TRIAL_EPISODES 4
/* A steady load is this share of the least room that an input has at the equilibrium. */
#define LYAP_TRIAL_LOAD 0.1

struct lyap_trial_plan {
    const struct lyap_controller *controller;
    double period;  /* above the controller's where that would take too many ticks */
    double seconds; /* of an episode */
    double step;    /* the share of its scale by which each setpoint starts away; may be 0 */
    double load[LYAP_MAX_INPUTS];
    double lag; /* the loop's crossover frequency times its hold and delay, in radians */
    bool has_tolerances, has_load;
    bool is_unprotected; /* with no limit on slew or RMS */
    double widening;     /* multiplies every bound */
};

struct lyap_trial_result {
    struct lyap_score score;
    double share;     /* certified, in percent: once settled, or throughout if it never was */
    double saturated; /* the share of the ticks with an input at its limit */
    struct lyap_symptom symptom; /* what stopped it, or else most often kept it uncertified */
};

int lyap_trial_plan(struct lyap_trial_plan *plan, const struct lyap_controller *controller,
                    struct lyap_error *error);
/* Writes a result for each of `count` episodes from `first`. */
int lyap_trial_run(const struct lyap_trial_plan *plan, size_t first, size_t count,
                   struct lyap_trial_result *result, struct lyap_error *error);

#endif
