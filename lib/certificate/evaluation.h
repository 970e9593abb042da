/*
 * The control Lyapunov function and the policies at one state: the error z from the reference, V
 * and its gradients. For one thread. All but opening and closing is real-time safe.
 */
#ifndef LYAP_CERTIFICATE_EVALUATION_H
#define LYAP_CERTIFICATE_EVALUATION_H

#include "base/flat.h"
#include "certificate/redesign.h"
#include "reference/reference.h"

struct lyap_evaluation {
    const struct lyap_plant *plant;
    const struct lyap_model *model;
    /* Where it stands: */
    const double *schedule; /* the model's weights at this context */
    bool redesigned;        /* they are not the model's own, and so are never unblended */
    const struct lyap_reference *reference;
    double *equilibrium;          /* a point: the reference, with the feed-forward if it moves */
    double *ahead;                /* its states after the held step */
    const double *rate;           /* of those states; NULL at rest */
    const double *setpoint_rates; /* a row of rates, then one of accelerations; NULL at rest */
    /* At the state last evaluated: */
    double V;
    double *z, *gradient; /* the second is as long as a point, with zeros after the states */
    double grad_c[LYAP_MAX_CONTEXTS];      /* at fixed x, so with the equilibrium's motion */
    double grad_c_at_z[LYAP_MAX_CONTEXTS]; /* at fixed z */
    double *work;                          /* the model's */
};

/* Lays one out in the caller's memory. It is then placed on the caller's schedule and reference. */
void lyap_evaluation_bind(struct lyap_evaluation *evaluation, const struct lyap_plant *plant,
                          const struct lyap_model *model, struct lyap_flat *flat);
void lyap_evaluation_place(struct lyap_evaluation *evaluation, const double *schedule,
                           const struct lyap_reference *reference, const double *context);

/* Sets z alone, which is all that the policies need. States with a period go the short way. */
void lyap_evaluate_error(struct lyap_evaluation *evaluation, const double *x);
/* Sets z and V, and returns V. Its gradient may follow. */
double lyap_evaluate_value(struct lyap_evaluation *evaluation, const double *x);
void lyap_evaluate_gradient(struct lyap_evaluation *evaluation);
/* Both of those. */
double lyap_evaluate(struct lyap_evaluation *evaluation, const double *x);
/* After that: what the reference's motion takes off the rate of V. */
double lyap_evaluate_motion(const struct lyap_evaluation *evaluation);
/* And the gradients in the context. */
void lyap_evaluate_context(struct lyap_evaluation *evaluation);
/* On an unblended schedule, in place of those two: sets z, V, its gradient and grad_c. */
void lyap_evaluate_unblended(struct lyap_evaluation *evaluation, const double *x);

/* Commands at z, not saturated. The policy's arguments are as in lyap_model_policy(). */
void lyap_evaluate_lqr(const struct lyap_evaluation *evaluation, double *u);
void lyap_evaluate_policy(const struct lyap_evaluation *evaluation, double *work,
                          const double *point, const double *previous, double *memory, double *u,
                          double *features);

/* An evaluation with a schedule, a reference and memory of its own, for use outside the step. */
struct lyap_evaluator {
    struct lyap_evaluation at;
    struct lyap_reference *reference;
    double *schedule, *plant_work;
    const struct lyap_redesign *redesign; /* NULL unless V and the LQR follow the setpoint */
    double *redesign_work;                /* which holds them for `solved_for`, if `is_solved` */
    double solved_for[LYAP_MAX_INPUTS + LYAP_MAX_CONTEXTS]; /* a setpoint, then a context */
    bool is_solved;
};

/* Release with free(). With no `redesign`, it is of the model as stored, at every setpoint. */
struct lyap_evaluator *lyap_evaluator_new(const struct lyap_plant *plant,
                                          const struct lyap_model *model,
                                          const struct lyap_redesign *redesign);
/*
 * False if the setpoint cannot be held there. Unblended is cheaper for a context that is seen once.
 */
bool lyap_evaluator_move(struct lyap_evaluator *evaluator, const double *context,
                         const double *setpoint, bool unblended);

#endif
