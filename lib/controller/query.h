/* The certificate and the policy at exactly one point, with no estimator and no margin. */
#ifndef LYAP_CONTROLLER_QUERY_H
#define LYAP_CONTROLLER_QUERY_H

#include "controller/controller.h"

#include <lyap/query.h>

/* A NULL setpoint is the configured one. Questions at the last context and setpoint cost less. */
void lyap_query_certificate(struct lyap_query *query, const double *point, const double *setpoint,
                            struct lyap_answer *answer);
/*
 * A policy carries on from its last answer. This starts it anew: with an empty memory, and this
 * previous command, or with NULL none.
 */
void lyap_query_set_previous(struct lyap_query *query, const double *command);
/* The model's policy, or the LQR where `kind` is another or there is none. Not saturated. */
void lyap_query_policy(struct lyap_query *query, enum lyap_policy_kind kind, const double *point,
                       const double *setpoint, double *command, double *features);
/* The same for each tick of a run: a policy with a rate of its own is held in between. */
void lyap_query_paced(struct lyap_query *query, enum lyap_policy_kind kind, uint64_t tick,
                      const double *point, const double *setpoint, double *command);

#endif
