/* A state as the model sees it. For one thread; only opening allocates. */
#ifndef LYAP_PROBE_EVALUATION_H
#define LYAP_PROBE_EVALUATION_H

#include "base/random.h"
#include "controller/controller.h"

struct lyap_sight {
    const struct lyap_controller *controller;
    double *equilibrium, *point;
    double *z, *gradient; /* in units of the states' scales */
    double error;         /* the square root of V */
    size_t feature_count; /* 0 unless a learned policy is in control */
    double *view, *plain_z, *model_work, *plant_work;
    struct lyap_pool *pool;
};

struct lyap_sight lyap_sight_open(const struct lyap_controller *controller);
void lyap_sight_close(struct lyap_sight *sight);

/* Moves to a context and setpoint. False if they have no equilibrium. */
bool lyap_sight_place(struct lyap_sight *sight, const double *context, const double *setpoint);
void lyap_sight_look(struct lyap_sight *sight, const double *states);
/* Looks along the same ray at a state with about this error; just this, if V is quadratic. */
void lyap_sight_rescale(struct lyap_sight *sight, double error);
/* At the state last looked at: sets the point's saturated command, and `features` unless NULL. */
void lyap_sight_act(struct lyap_sight *sight, double *features);
/*
 * Looks at a random state and context, with an error of `low` to `high` times the ultimate bound.
 * False if that context has no equilibrium.
 */
bool lyap_sight_draw(struct lyap_sight *sight, struct lyap_random *random, double low, double high);
/* A row of features for each of `count` random states. */
void lyap_sight_fill_bank(struct lyap_sight *sight, struct lyap_random *random, size_t count,
                          double *bank);

#endif
