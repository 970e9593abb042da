/*
 * V and the LQR away from the setpoint that a model was designed for. A model that holds its
 * design's weights has its Riccati equation solved again, at the equilibrium of another setpoint.
 * Any other keeps its V and its gain, which are checked there. A plant that is linear in its states
 * needs neither. All but planning is real-time safe, in `work`.
 */
#ifndef LYAP_CERTIFICATE_REDESIGN_H
#define LYAP_CERTIFICATE_REDESIGN_H

#include "model/model.h"

struct lyap_redesign {
    const struct lyap_plant *plant;
    const struct lyap_model *model;
    double period, level;
    /* V is scaled so that the tightest of these is just met. */
    size_t bounded;
    const size_t *bounded_state;
    const double *bound; /* by state */
    /* Planning finds the rest. */
    double home[LYAP_MAX_INPUTS]; /* the setpoint at which the model serves as it is */
    const double *below, *above;  /* or NULL: a proof has it serve so far from there too */
    bool follows;                 /* it is solved again elsewhere */
    bool checks_gain, checks_V;   /* or else these, which hold at home, are checked */
    double
        reach[LYAP_MAX_INPUTS]; /* how far from home V still falls under the LQR; may be infinite */
    double most_effort;
    size_t work_size; /* doubles; 0 if there is nothing to do */
};

/* The context is a typical one. Home is the design's setpoint if that is known, and not `fixed`. */
void lyap_redesign_plan(struct lyap_redesign *redesign, const double *context,
                        const double *setpoint, bool fixed);

/* Whether the model serves as it is, with no check. */
bool lyap_redesign_is_home(const struct lyap_redesign *redesign, const double *setpoint);
/* Whether there is a valid V and LQR for a setpoint. If the model follows, they stay in `work`. */
bool lyap_redesign_solve(const struct lyap_redesign *redesign, double *work, const double *context,
                         const double *setpoint);
/* Puts those in a schedule. */
void lyap_redesign_apply(const struct lyap_redesign *redesign, const double *work,
                         double *schedule);
/* Whether the plant can rest at a setpoint, but a schedule's LQR would be unstable there. */
bool lyap_redesign_is_needed(const struct lyap_redesign *redesign, double *work,
                             const double *context, const double *setpoint, const double *schedule);

#endif
