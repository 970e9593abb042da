/* Evaluates V and the policy at given or random states. For one thread; only opening allocates. */
#ifndef LYAP_PROBE_SAMPLER_H
#define LYAP_PROBE_SAMPLER_H

#include "base/random.h"
#include "certificate/evaluation.h"
#include "controller/controller.h"

struct lyap_sampler {
    const struct lyap_controller *controller;
    struct lyap_evaluator *evaluator;
    double *equilibrium, *plant_work; /* the evaluator's */
    double *point;
    double *z, *gradient; /* in units of the states' scales */
    double error;         /* the square root of V */
    size_t feature_count; /* 0 unless a learned policy is in control */
    struct lyap_pool *pool;
};

struct lyap_sampler lyap_sampler_open(const struct lyap_controller *controller);
void lyap_sampler_close(struct lyap_sampler *sampler);

/* Moves to a context and setpoint. False if they have no equilibrium. */
bool lyap_sampler_set_reference(struct lyap_sampler *sampler, const double *context,
                                const double *setpoint);
void lyap_sampler_set_states(struct lyap_sampler *sampler, const double *states);
/* Moves along the same ray to a state with about this error; just this, if V is quadratic. */
void lyap_sampler_rescale(struct lyap_sampler *sampler, double error);
/* At the state last set: sets the point's saturated command, and `features` unless NULL. */
void lyap_sampler_run_policy(struct lyap_sampler *sampler, double *features);
/*
 * Moves to a random state and context, with an error of `low` to `high` times the ultimate bound.
 * False if that context has no equilibrium.
 */
bool lyap_sampler_draw(struct lyap_sampler *sampler, struct lyap_random *random, double low,
                       double high);
/* A row of features for each of `count` random states. */
void lyap_sampler_fill_bank(struct lyap_sampler *sampler, struct lyap_random *random, size_t count,
                            double *bank);

#endif
