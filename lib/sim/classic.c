#include "sim/classic.h"

#include "base/memory.h"
#include "design/linear.h"
#include "math/kernels.h"
#include "reference/reference.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define RESCHEDULE 0.01 /* of a context value's range */

struct lyap_classic {
    const struct lyap_baseline *baseline;
    struct lyap_machine *machine;
    double integrals[LYAP_MAX_INTEGRALS];
    double context[LYAP_MAX_CONTEXTS], setpoint[LYAP_MAX_INPUTS]; /* of `rest`; NaN at first */
    double *work, *rest, *gain, *error;
    bool solved;
};

int lyap_classic_gain(const struct lyap_plant *plant, const double *weights, const double *context,
                      const double *setpoint, double *gain, struct lyap_error *error)
{
    double *work = lyap_doubles(lyap_plant_work_size(plant));
    double *point = lyap_doubles(lyap_plant_point_size(plant));
    lyap_reference_point(plant, work, context, setpoint, point, NULL);
    int status = lyap_design_continuous_lqr(plant, point, weights, gain, error);
    free(point);
    free(work);
    return status;
}

struct lyap_classic *lyap_classic_new(const struct lyap_baseline *baseline,
                                      struct lyap_machine *machine, struct lyap_pool **pool)
{
    const struct lyap_plant *plant = machine->scenario->plant;
    struct lyap_classic *classic = lyap_pool_alloc(pool, 1, sizeof *classic);
    *classic = (struct lyap_classic){.baseline = baseline, .machine = machine};
    classic->work = lyap_pool_doubles(pool, lyap_plant_work_size(plant) +
                                                lyap_formula_work_size(baseline->command) +
                                                lyap_formula_work_size(baseline->integrands));
    classic->rest = lyap_pool_doubles(pool, lyap_plant_point_size(plant));
    classic->gain = lyap_pool_doubles(pool, plant->inputs * plant->states);
    classic->error = lyap_pool_doubles(pool, plant->states);
    classic->context[0] = classic->setpoint[0] = NAN;
    return classic;
}

bool lyap_classic_is_scheduled(const struct lyap_baseline *baseline)
{
    return baseline->weights && !baseline->gain;
}

static void follow_law(struct lyap_classic *classic, double *command)
{
    const struct lyap_scenario *scenario = classic->machine->scenario;
    const struct lyap_plant *plant = scenario->plant;
    struct lyap_formula_scope view = lyap_machine_view(classic->machine);
    double integrands[LYAP_MAX_INTEGRALS] = {0};
    view.integrals = classic->integrals;
    lyap_formula_run(classic->baseline->integrands, classic->work, &view, integrands);
    lyap_axpy(LYAP_MAX_INTEGRALS, scenario->period, integrands, classic->integrals);
    for (size_t i = 0; i < plant->inputs; i++)
        command[i] = LYAP_INPUTS(plant, plant->variable)[i].safe;
    lyap_formula_run(classic->baseline->command, classic->work, &view, command);
}

static bool context_has_moved(const struct lyap_classic *classic, const double *context)
{
    const struct lyap_plant *plant = classic->machine->scenario->plant;
    for (size_t i = 0; i < plant->contexts; i++) {
        const struct lyap_variable *variable = LYAP_CONTEXT(plant, plant->variable) + i;
        double span = variable->max - variable->min;
        if (fabs(context[i] - classic->context[i]) >
            RESCHEDULE * (isfinite(span) ? span : variable->scale))
            return true;
    }
    return isnan(classic->context[0]);
}

static void schedule(struct lyap_classic *classic, const double *context)
{
    const struct lyap_plant *plant = classic->machine->scenario->plant;
    const double *setpoint = classic->machine->setpoint;
    bool moved = context_has_moved(classic, context), aimed = !moved;
    for (size_t i = 0; i < plant->setpoints; i++)
        aimed &= classic->setpoint[i] == setpoint[i];
    if (moved) {
        struct lyap_error unused;
        classic->context[0] = 0;
        memcpy(classic->context, context, plant->contexts * sizeof *context);
        classic->solved = classic->baseline->gain ||
                          !lyap_classic_gain(plant, classic->baseline->weights, context, setpoint,
                                             classic->gain, &unused);
    }
    if (!aimed) {
        memcpy(classic->setpoint, setpoint, sizeof classic->setpoint);
        lyap_reference_point(plant, classic->work, context, setpoint, classic->rest, NULL);
    }
}

static void regulate(struct lyap_classic *classic, const double *estimate, double *command)
{
    const struct lyap_baseline *baseline = classic->baseline;
    const struct lyap_plant *plant = classic->machine->scenario->plant;
    const double *state = baseline->gain ? lyap_machine_view(classic->machine).point : estimate;
    for (size_t i = 0; i < plant->inputs; i++)
        command[i] = NAN;
    if (!state)
        return;
    schedule(classic, baseline->gain ? baseline->context : LYAP_CONTEXT(plant, estimate));
    if (!classic->solved)
        return;
    for (size_t i = 0; i < plant->states; i++)
        classic->error[i] = classic->rest[i] - state[i];
    lyap_matvec(plant->inputs, plant->states, baseline->gain ? baseline->gain : classic->gain,
                classic->error, command);
    lyap_axpy(plant->inputs, 1, LYAP_INPUTS(plant, classic->rest), command);
}

void lyap_classic_command(struct lyap_classic *classic, const double *estimate, double *command)
{
    if (classic->baseline->weights)
        regulate(classic, estimate, command);
    else
        follow_law(classic, command);
}
