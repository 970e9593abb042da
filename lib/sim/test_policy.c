#include "sim/test_policy.h"

#include "base/memory.h"
#include "math/kernels.h"

#include <math.h>
#include <stdlib.h>

struct lyap_test_policy lyap_test_policy_open(struct lyap_machine *machine,
                                              struct lyap_query *query)
{
    return (struct lyap_test_policy){machine, query,
                                     lyap_machine_random(machine, LYAP_STREAM_PROPOSALS),
                                     lyap_doubles(machine->scenario->work_size)};
}

void lyap_test_policy_close(struct lyap_test_policy *proposer)
{
    free(proposer->work);
}

static const struct lyap_variable *inputs_of(const struct lyap_plant *plant)
{
    return LYAP_INPUTS(plant, plant->variable);
}

/* V's rate is affine in the inputs, so each has its worst value at one of its limits. */
static void raise_v_fastest(const struct lyap_test_policy *proposer, double *command)
{
    struct lyap_machine *machine = proposer->machine;
    const struct lyap_plant *plant = machine->scenario->plant;
    struct lyap_answer answer;
    lyap_query_certificate(proposer->query, machine->point, machine->setpoint, &answer);
    for (size_t i = 0; i < plant->inputs; i++) {
        command[i] = inputs_of(plant)[i].min;
        double low = lyap_dot(plant->states, answer.grad_z, lyap_machine_rates(machine, command));
        command[i] = inputs_of(plant)[i].max;
        double high = lyap_dot(plant->states, answer.grad_z, lyap_machine_rates(machine, command));
        if (low > high)
            command[i] = inputs_of(plant)[i].min;
    }
}

static double one_input(struct lyap_test_policy *proposer, const struct lyap_variable *input,
                        double so_far)
{
    switch (proposer->machine->proposer->source) {
    case LYAP_SOURCE_MIN:
        return input->min;
    case LYAP_SOURCE_MAX:
        return input->max;
    case LYAP_SOURCE_RANDOM:
        return lyap_random_uniform(&proposer->random, input->min, input->max);
    case LYAP_SOURCE_FLIP:
        return proposer->machine->tick % 2 ? input->min : input->max;
    case LYAP_SOURCE_REVERSED:
        return -so_far;
    case LYAP_SOURCE_NAN:
        return NAN;
    default:
        return so_far;
    }
}

void lyap_propose(struct lyap_test_policy *proposer, struct lyap_input *input)
{
    struct lyap_machine *machine = proposer->machine;
    const struct lyap_plant *plant = machine->scenario->plant;
    if (!input->y || !machine->proposer || machine->proposer->source == LYAP_SOURCE_SILENT)
        return;
    enum lyap_source source = machine->proposer->source;
    input->has_proposal = true;
    for (size_t i = 0; i < plant->inputs; i++)
        input->proposal[i] = inputs_of(plant)[i].safe;
    if (source == LYAP_SOURCE_LAW) {
        struct lyap_formula_scope view = lyap_machine_view(machine);
        lyap_formula_run(machine->proposer->law, proposer->work, &view, input->proposal);
    } else if (source == LYAP_SOURCE_REVERSED) {
        lyap_query_policy(proposer->query, LYAP_POLICY_MODEL, machine->point, machine->setpoint,
                          input->proposal, NULL);
    } else if (source == LYAP_SOURCE_WORST) {
        raise_v_fastest(proposer, input->proposal);
    }
    for (size_t i = 0; i < plant->inputs; i++)
        input->proposal[i] = one_input(proposer, &inputs_of(plant)[i], input->proposal[i]);
}
