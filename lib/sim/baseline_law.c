#include "sim/baseline_law.h"

#include "base/memory.h"
#include "design/linear.h"
#include "math/kernels.h"
#include "plant/curves.h"
#include "reference/reference.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define RESCHEDULE 0.01 /* of a context value's range */

struct lyap_baseline_law {
    const struct lyap_baseline *baseline;
    struct lyap_machine *machine;
    double integrals[LYAP_MAX_INTEGRALS];
    double context[LYAP_MAX_CONTEXTS],
        setpoint[LYAP_MAX_INPUTS]; /* of `equilibrium`; NaN at first */
    double *work, *equilibrium, *gain, *error;
    bool solved;
};

int lyap_baseline_lqr_gain(const struct lyap_plant *plant, const double *weights,
                           const double *context, const double *setpoint, double *gain,
                           struct lyap_error *error)
{
    double *work = lyap_doubles(lyap_plant_work_size(plant));
    double *point = lyap_doubles(lyap_plant_point_size(plant));
    lyap_reference_point(plant, work, context, setpoint, point, NULL);
    int status = lyap_design_continuous_lqr(plant, point, weights, gain, error);
    free(point);
    free(work);
    return status;
}

struct lyap_baseline_law *lyap_baseline_law_new(const struct lyap_baseline *baseline,
                                                struct lyap_machine *machine,
                                                struct lyap_pool **pool)
{
    const struct lyap_plant *plant = machine->scenario->plant;
    struct lyap_baseline_law *law = lyap_pool_alloc(pool, 1, sizeof *law);
    *law = (struct lyap_baseline_law){.baseline = baseline, .machine = machine};
    law->work = lyap_pool_doubles(pool, lyap_plant_work_size(plant) +
                                            lyap_formula_work_size(baseline->command) +
                                            lyap_formula_work_size(baseline->integrands));
    law->equilibrium = lyap_pool_doubles(pool, lyap_plant_point_size(plant));
    law->gain = lyap_pool_doubles(pool, plant->inputs * plant->states);
    law->error = lyap_pool_doubles(pool, plant->states);
    law->context[0] = law->setpoint[0] = NAN;
    return law;
}

static void formula_command(struct lyap_baseline_law *law, double *command)
{
    const struct lyap_scenario *scenario = law->machine->scenario;
    const struct lyap_plant *plant = scenario->plant;
    struct lyap_formula_scope scope = lyap_machine_measured(law->machine);
    double integrands[LYAP_MAX_INTEGRALS] = {0};
    scope.integrals = law->integrals;
    lyap_formula_run(law->baseline->integrands, law->work, &scope, integrands);
    lyap_axpy(LYAP_MAX_INTEGRALS, scenario->period, integrands, law->integrals);
    for (size_t i = 0; i < plant->inputs; i++)
        command[i] = LYAP_INPUTS(plant, plant->variable)[i].safe;
    lyap_formula_run(law->baseline->command, law->work, &scope, command);
}

static bool context_has_moved(const struct lyap_baseline_law *law, const double *context)
{
    const struct lyap_plant *plant = law->machine->scenario->plant;
    for (size_t i = 0; i < plant->contexts; i++) {
        const struct lyap_variable *variable = LYAP_CONTEXT(plant, plant->variable) + i;
        double span = variable->max - variable->min;
        if (fabs(context[i] - law->context[i]) >
            RESCHEDULE * (isfinite(span) ? span : variable->scale))
            return true;
    }
    return isnan(law->context[0]);
}

static void schedule(struct lyap_baseline_law *law, const double *context)
{
    const struct lyap_plant *plant = law->machine->scenario->plant;
    const double *setpoint = law->machine->setpoint;
    bool moved = context_has_moved(law, context), same_reference = !moved;
    for (size_t i = 0; i < plant->setpoints; i++)
        same_reference &= law->setpoint[i] == setpoint[i];
    if (moved) {
        struct lyap_error unused;
        law->context[0] = 0;
        memcpy(law->context, context, plant->contexts * sizeof *context);
        law->solved =
            law->baseline->gain || !lyap_baseline_lqr_gain(plant, law->baseline->weights, context,
                                                           setpoint, law->gain, &unused);
    }
    if (!same_reference) {
        memcpy(law->setpoint, setpoint, sizeof law->setpoint);
        lyap_reference_point(plant, law->work, context, setpoint, law->equilibrium, NULL);
    }
}

static void lqr_command(struct lyap_baseline_law *law, const double *estimate, double *command)
{
    const struct lyap_baseline *baseline = law->baseline;
    const struct lyap_plant *plant = law->machine->scenario->plant;
    const double *state = baseline->gain ? lyap_machine_measured(law->machine).point : estimate;
    for (size_t i = 0; i < plant->inputs; i++)
        command[i] = NAN;
    if (!state)
        return;
    schedule(law, baseline->gain ? baseline->context : LYAP_CONTEXT(plant, estimate));
    if (!law->solved)
        return;
    for (size_t i = 0; i < plant->states; i++)
        law->error[i] = law->equilibrium[i] - state[i];
    lyap_matvec(plant->inputs, plant->states, baseline->gain ? baseline->gain : law->gain,
                law->error, command);
    lyap_axpy(plant->inputs, 1, LYAP_INPUTS(plant, law->equilibrium), command);
    lyap_commands_of(plant, command, command);
}

void lyap_baseline_command(struct lyap_baseline_law *law, const double *estimate, double *command)
{
    if (law->baseline->weights)
        lqr_command(law, estimate, command);
    else
        formula_command(law, command);
}
