/* The certificate and the policy at exactly one point, with no estimator and no margin. */
#ifndef LYAP_CONTROLLER_QUERY_H
#define LYAP_CONTROLLER_QUERY_H

#include "controller/controller.h"

struct lyap_answer {
    double V, decay, drift;
    const double *z, *grad_z;         /* valid until the next question */
    double grad_c[LYAP_MAX_CONTEXTS]; /* at fixed x, so with the equilibrium's motion */
};

/* Scratch memory for one thread. Only creating it allocates. */
struct lyap_query;
struct lyap_query *lyap_query_new(const struct lyap_controller *controller);
void lyap_query_free(struct lyap_query *query);

/* A NULL setpoint is the configured one. Questions at the last context and setpoint cost less. */
void lyap_query_certificate(struct lyap_query *query, const double *point, const double *setpoint,
                            struct lyap_answer *answer);
/* A policy's previous command is its last answer. This gives it another, or with NULL none. */
void lyap_query_set_previous(struct lyap_query *query, const double *command);
/* The model's policy, or the LQR where `kind` is another or there is none. Not saturated. */
void lyap_query_policy(struct lyap_query *query, enum lyap_policy_kind kind, const double *point,
                       const double *setpoint, double *command, double *features);

#endif
