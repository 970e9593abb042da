#include <lyap/simulator.h>

#include "base/memory.h"
#include "plant/constraints.h"
#include "plant/setpoints.h"
#include "sim/test_policy.h"

#include <stdlib.h>

struct lyap_simulator {
    const struct lyap_controller *controller;
    struct lyap_scenario *scenario;
    struct lyap_simulator_plan plan;
    double *plant_work, *margins, error[LYAP_MAX_INPUTS];
    /* Of one episode. */
    struct lyap_pool *pool;
    struct lyap_machine *machine;
    struct lyap_test_policy policy;
    struct lyap_input frame;
};

static void sense(struct lyap_simulator *simulator)
{
    lyap_machine_sense(simulator->machine, &simulator->frame);
    lyap_test_policy_propose(&simulator->policy, &simulator->frame);
}

static void begin_episode(struct lyap_simulator *simulator, uint64_t episode, const double *start)
{
    simulator->pool = NULL;
    simulator->machine = lyap_machine_new(simulator->scenario, episode, start);
    simulator->policy = lyap_test_policy_open(
        simulator->machine, lyap_query_new(simulator->controller), &simulator->pool);
    sense(simulator);
}

static void end_episode(struct lyap_simulator *simulator)
{
    lyap_query_free(simulator->policy.query);
    lyap_pool_free(simulator->pool);
    lyap_machine_free(simulator->machine);
}

struct lyap_simulator *lyap_simulator_new(const struct lyap_controller *controller,
                                          const char *path, const char *text,
                                          struct lyap_error *error)
{
    const struct lyap_plant *plant = controller->plant;
    struct lyap_scenario *scenario =
        text ? lyap_scenario_parse(path, text, controller->config, plant, error)
             : lyap_scenario_load(path, controller->config, plant, error);
    if (!scenario)
        return NULL;
    lyap_scenario_fit(scenario, controller);
    struct lyap_simulator *simulator = lyap_alloc(1, sizeof *simulator);
    *simulator =
        (struct lyap_simulator){.controller = controller,
                                .scenario = scenario,
                                .plan = {scenario->ticks, scenario->episodes, scenario->seed},
                                .plant_work = lyap_doubles(lyap_plant_work_size(plant)),
                                .margins = lyap_doubles(lyap_plant_constraints(plant)->count)};
    begin_episode(simulator, 0, NULL);
    return simulator;
}

void lyap_simulator_free(struct lyap_simulator *simulator)
{
    if (!simulator)
        return;
    end_episode(simulator);
    lyap_scenario_free(simulator->scenario);
    free(simulator->plant_work);
    free(simulator->margins);
    free(simulator);
}

struct lyap_simulator_plan lyap_simulator_plan(const struct lyap_simulator *simulator)
{
    return simulator->plan;
}

int lyap_simulator_reset(struct lyap_simulator *simulator, uint64_t episode, uint64_t seed,
                         const double *start, struct lyap_error *error)
{
    struct lyap_scenario *scenario = simulator->scenario;
    if (start && !lyap_plant_same_variables(scenario->plant, scenario->truth))
        return lyap_fail(error,
                         "%s: the true plant has other variables than the controller's, so only "
                         "the scenario can give its start",
                         scenario->path);
    if (start && !lyap_usable(lyap_plant_order(scenario->plant), start))
        return lyap_fail(error, "a start must be numbers within %g", LYAP_MAX_MAGNITUDE);
    end_episode(simulator);
    scenario->seed = seed;
    begin_episode(simulator, episode, start);
    return 0;
}

const struct lyap_input *lyap_simulator_frame(const struct lyap_simulator *simulator)
{
    return &simulator->frame;
}

void lyap_simulator_step(struct lyap_simulator *simulator, const double *u)
{
    lyap_machine_step(simulator->machine, u);
    sense(simulator);
}

struct lyap_simulator_truth lyap_simulator_truth(struct lyap_simulator *simulator)
{
    struct lyap_machine *machine = simulator->machine;
    const struct lyap_plant *plant = simulator->controller->plant;
    const struct lyap_constraints *all = lyap_plant_constraints(plant);
    const double *point = lyap_machine_point(machine);
    for (size_t s = 0; s < plant->setpoints; s++) {
        size_t state = plant->setpoint_state[s];
        simulator->error[s] = lyap_short_way(plant, state, point[state] - machine->setpoint[s]);
    }
    lyap_constraint_margins(plant, simulator->plant_work, point, simulator->margins);
    const struct lyap_constraint *broken =
        lyap_constraint_broken(plant, simulator->plant_work, point);
    for (size_t k = all->hard; !broken && k < all->count; k++)
        broken = simulator->margins[k] >= 0 ? NULL : &all->constraint[k];
    return (struct lyap_simulator_truth){.tick = machine->tick,
                                         .x = point,
                                         .readings = lyap_machine_measured_truth(machine).y,
                                         .setpoint = machine->setpoint,
                                         .error = simulator->error,
                                         .margins = simulator->margins,
                                         .constraints = all->count,
                                         .broken = broken ? broken->name : NULL};
}
