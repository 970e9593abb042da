#include "sim/test_policy.h"

#include "base/memory.h"
#include "certificate/conditions.h"
#include "math/kernels.h"

#include <math.h>
#include <string.h>

struct lyap_test_policy lyap_test_policy_open(struct lyap_machine *machine,
                                              struct lyap_query *query, struct lyap_pool **pool)
{
    return (struct lyap_test_policy){.machine = machine,
                                     .query = query,
                                     .random = lyap_machine_random(machine, LYAP_STREAM_PROPOSALS),
                                     .work = lyap_pool_doubles(pool, machine->scenario->work_size)};
}

/* The decay condition is affine in the inputs, so each is worst at one of its limits. */
static void worst_command(const struct lyap_test_policy *policy, double *command)
{
    struct lyap_machine *machine = policy->machine;
    const struct lyap_plant *plant = machine->scenario->plant;
    const struct lyap_variable *input = LYAP_INPUTS(plant, plant->variable);
    struct lyap_answer answer;
    lyap_query_certificate(policy->query, lyap_machine_point(machine), machine->setpoint, &answer);
    for (size_t i = 0; i < plant->inputs; i++) {
        double rate[2]; /* of V: the condition with no alpha */
        for (int upper = 0; upper < 2; upper++) {
            command[i] = upper ? input[i].max : input[i].min;
            rate[upper] = lyap_decay(0, 0, plant->states, answer.grad_z,
                                     lyap_machine_rates(machine, command));
        }
        command[i] = rate[0] > rate[1] ? input[i].min : input[i].max;
    }
}

static void law_command(struct lyap_test_policy *policy, double *command)
{
    const struct lyap_event *event = policy->machine->policy_event;
    struct lyap_formula_scope scope = lyap_machine_measured_truth(policy->machine);
    double integrands[LYAP_MAX_INTEGRALS] = {0};
    if (event != policy->law)
        memset(policy->integrals, 0, sizeof policy->integrals);
    policy->law = event;
    scope.integrals = policy->integrals;
    lyap_formula_run(event->effect[LYAP_EFFECT_INTEGRANDS], policy->work, &scope, integrands);
    lyap_axpy(LYAP_MAX_INTEGRALS, policy->machine->scenario->period, integrands, policy->integrals);
    lyap_formula_run(event->effect[LYAP_EFFECT_PROPOSAL], policy->work, &scope, command);
}

static double one_input(struct lyap_test_policy *policy, const struct lyap_variable *input,
                        double so_far)
{
    switch (policy->machine->policy_event->source) {
    case LYAP_SOURCE_MIN:
        return input->min;
    case LYAP_SOURCE_MAX:
        return input->max;
    case LYAP_SOURCE_RANDOM:
        return lyap_random_uniform(&policy->random, input->min, input->max);
    case LYAP_SOURCE_FLIP:
        return policy->machine->tick % 2 ? input->min : input->max;
    case LYAP_SOURCE_REVERSED:
        return -so_far;
    case LYAP_SOURCE_NAN:
        return NAN;
    default:
        return so_far;
    }
}

void lyap_test_policy_propose(struct lyap_test_policy *policy, struct lyap_input *input)
{
    struct lyap_machine *machine = policy->machine;
    const struct lyap_plant *plant = machine->scenario->plant;
    if (!input->y || !machine->policy_event || machine->policy_event->source == LYAP_SOURCE_SILENT)
        return;
    enum lyap_source source = machine->policy_event->source;
    input->has_proposal = true;
    for (size_t i = 0; i < plant->inputs; i++)
        input->proposal[i] = LYAP_INPUTS(plant, plant->variable)[i].safe;
    if (source == LYAP_SOURCE_LAW) {
        law_command(policy, input->proposal);
    } else if (source == LYAP_SOURCE_MODEL) {
        lyap_query_policy(policy->query, LYAP_POLICY_MODEL, lyap_machine_measured(machine).point,
                          machine->setpoint, input->proposal, NULL);
    } else if (source == LYAP_SOURCE_REVERSED) {
        lyap_query_paced(policy->query, LYAP_POLICY_MODEL, machine->tick,
                         lyap_machine_point(machine), machine->setpoint, input->proposal);
    } else if (source == LYAP_SOURCE_WORST) {
        worst_command(policy, input->proposal);
    }
    for (size_t i = 0; i < plant->inputs; i++)
        input->proposal[i] =
            one_input(policy, LYAP_INPUTS(plant, plant->variable) + i, input->proposal[i]);
}
