/* The test policy, which stands in for an external one: a law, the model's, or an adversary. */
#ifndef LYAP_SIM_TEST_POLICY_H
#define LYAP_SIM_TEST_POLICY_H

#include "controller/query.h"
#include "sim/machine.h"

struct lyap_test_policy {
    struct lyap_machine *machine;
    struct lyap_query *query;
    struct lyap_random random;
    double *work;
    const struct lyap_event *law; /* to which the integrals belong */
    double integrals[LYAP_MAX_INTEGRALS];
};

/* Borrows the machine and the query. Its memory is in the pool. */
struct lyap_test_policy lyap_test_policy_open(struct lyap_machine *machine,
                                              struct lyap_query *query, struct lyap_pool **pool);
/* Adds this tick's proposal, if any, to a frame that was not lost. */
void lyap_test_policy_propose(struct lyap_test_policy *policy, struct lyap_input *input);

#endif
