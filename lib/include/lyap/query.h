/* The certificate and the policy at exactly one point, as lyapctl query gives them. */
#ifndef LYAP_QUERY_H
#define LYAP_QUERY_H

#include <lyap/error.h>
#include <lyap/step.h>

struct lyap_question {
    const double *x; /* states, context, then all or none of the parameters with a tolerance */
    size_t size;     /* of x */
    const double *u; /* NULL for the policy's command, saturated */
    const double *setpoint; /* NULL for the configured one */
    bool follows; /* the policy carries on from its last answer, and does not start anew */
};

struct lyap_answer {
    double V, decay, drift;
    const double *z, *grad_z;         /* valid until the next question */
    double grad_c[LYAP_MAX_CONTEXTS]; /* at fixed x, so with the equilibrium's motion */
};

/* Scratch memory for one thread. It borrows the controller, and only creating it allocates. */
struct lyap_query;
struct lyap_query *lyap_query_new(const struct lyap_controller *controller);
void lyap_query_free(struct lyap_query *query);

/* Writes the policy's unsaturated command to `policy`. Fails for a wrong size or a wild number. */
int lyap_query_ask(struct lyap_query *query, const struct lyap_question *question,
                   struct lyap_answer *answer, double *policy, struct lyap_error *error);

#endif
