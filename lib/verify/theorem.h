/* What a proof claims. See lyapctl-verify(1). */
#ifndef LYAP_VERIFY_THEOREM_H
#define LYAP_VERIFY_THEOREM_H

#include "controller/controller.h"
#include "math/interval.h"
#include "model/proof.h"

enum lyap_claim_subject {
    LYAP_SUBJECT_ANY,    /* some command within limits meets the conditions */
    LYAP_SUBJECT_POLICY, /* the model's policy does, once saturated; its LQR if it has none */
    LYAP_SUBJECT_FIXED   /* the LQR does, with gain and V both kept from `fixed_context` */
};

/*
 * At every operating point, and every state of the region, one command brings V towards the floor
 * at the rate alpha over the held step, and keeps every range and constraint. The region is a level
 * set of V, cut by those.
 *
 * With no stepper, V decays at the instant, and the level set is uncut: it keeps them by itself.
 * That is the claim for rates that jump, and of version 1, which has no constraints and one floor.
 */
struct lyap_theorem {
    const struct lyap_plant *plant;
    const struct lyap_model *model;
    const struct lyap_stepper *stepper;
    struct lyap_premises premises;
    bool is_version_1;
    double floor; /* the search may lower it, for a small region */
    struct lyap_interval command[LYAP_MAX_INPUTS];
    /* An operating point is the context, with the parameters, then the setpoints with a range. */
    size_t coordinates;
    size_t variable[LYAP_MAX_CONTEXTS]; /* each one's place in a point */
    struct lyap_interval range[LYAP_MAX_CONTEXTS];
    enum lyap_claim_subject subject;
    double fixed_context[LYAP_MAX_CONTEXTS];
};

/* For any command, over the declared contexts and the setpoints of `verify.setpoint`. */
int lyap_theorem_init(struct lyap_theorem *theorem, const struct lyap_controller *controller,
                      struct lyap_error *error);
/* Makes it the claim of a proof file, whose premises match. */
int lyap_theorem_restate(struct lyap_theorem *theorem, const struct lyap_proof *proof,
                         struct lyap_error *error);

/* States and the operating point together. */
static inline size_t lyap_theorem_dimensions(const struct lyap_theorem *theorem)
{
    return theorem->plant->states + theorem->coordinates;
}

/* tolerance / alpha: the level of V at the bound. */
static inline double lyap_theorem_unit(const struct lyap_theorem *theorem)
{
    return theorem->premises.tolerance / theorem->premises.alpha;
}

/* The share of V that is due to go in one held step. */
static inline double lyap_theorem_due(const struct lyap_theorem *theorem)
{
    return -expm1(-theorem->premises.alpha * theorem->premises.period);
}

/* A state's range and limits together. */
static inline struct lyap_interval lyap_state_room(const struct lyap_variable *state)
{
    return (struct lyap_interval){fmax(state->min, state->limit_min),
                                  fmin(state->max, state->limit_max)};
}

/* An upper bound on a state's error in the region. */
double lyap_region_extent(const struct lyap_theorem *theorem, size_t state, double level);

/* The middle of the ranges, but for the setpoints, which are the configured ones. */
void lyap_theorem_middle(const struct lyap_theorem *theorem, double *operating);
void lyap_theorem_setpoint(const struct lyap_theorem *theorem, const double *operating,
                           double *setpoint);
/* As lyap_reference_point(), at an operating point. */
bool lyap_theorem_equilibrium(const struct lyap_theorem *theorem, double *plant_work,
                              const double *operating, double *point, double *jacobian);

#endif
