#include "sim/machine.h"

#include "base/memory.h"
#include "math/kernels.h"
#include "plant/friction.h"
#include "reference/reference.h"
#include "sim/feedback.h"
#include "sim/integrator.h"

#include <math.h>
#include <string.h>

struct lyap_mechanism {
    struct lyap_pool *pool;
    struct lyap_feedback feedback;
    struct lyap_integrator integrator; /* holds the true plant of the moment */
    struct lyap_random actuator_random, link_random;
    uint64_t age; /* ticks since release */
    double share; /* of this tick that has passed */
    bool lost, drive_off, has_setpoint;
    double gain[LYAP_MAX_INPUTS], load[LYAP_MAX_INPUTS];
    double context_change[LYAP_MAX_CONTEXTS]; /* gathered, and not yet applied */
    double *work, *disturbance, *latest, *values, *rates;
    double *felt, *measured; /* points */
};

static void fill(double *values, size_t count, double value)
{
    for (size_t i = 0; i < count; i++)
        values[i] = value;
}

static bool is_released(const struct lyap_mechanism *inside)
{
    return inside->age >= inside->feedback.lag;
}

struct lyap_random lyap_machine_random(const struct lyap_machine *machine, enum lyap_stream stream)
{
    return lyap_random_seed(machine->scenario->seed, machine->episode * LYAP_STREAMS + stream);
}

static struct lyap_formula_scope scope_at(const struct lyap_machine *machine, const double *point)
{
    return (struct lyap_formula_scope){.time = (double)machine->tick * machine->scenario->period,
                                       .point = point,
                                       .setpoint = machine->setpoint,
                                       .y = machine->latest};
}

/* Folds one effect of an incident into `total`. */
static void take_effect(struct lyap_machine *machine, const struct lyap_event *incident,
                        enum lyap_effect effect, double *total, size_t count)
{
    struct lyap_mechanism *inside = machine->inside;
    if (!incident->effect[effect])
        return;
    struct lyap_formula_scope scope = scope_at(machine, machine->point);
    bool multiplies = effect == LYAP_EFFECT_GAIN;
    fill(inside->values, count, multiplies);
    lyap_formula_run(incident->effect[effect], inside->work, &scope, inside->values);
    for (size_t i = 0; i < count; i++)
        total[i] = multiplies ? total[i] * inside->values[i] : total[i] + inside->values[i];
}

static void suffer(struct lyap_machine *machine, const struct lyap_event *incident)
{
    struct lyap_mechanism *inside = machine->inside;
    const struct lyap_plant *plant = machine->scenario->truth;
    struct lyap_formula_scope scope = scope_at(machine, machine->point);
    if (incident->from == machine->tick && is_released(inside))
        take_effect(machine, incident, LYAP_EFFECT_KICK, machine->point, lyap_plant_order(plant));
    take_effect(machine, incident, LYAP_EFFECT_GAIN, inside->gain, plant->inputs);
    take_effect(machine, incident, LYAP_EFFECT_LOAD, inside->load, plant->inputs);
    take_effect(machine, incident, LYAP_EFFECT_DISTURBANCE, inside->disturbance,
                lyap_plant_order(plant));
    take_effect(machine, incident, LYAP_EFFECT_BIAS, inside->feedback.bias, plant->outputs);
    lyap_formula_run(incident->effect[LYAP_EFFECT_SETPOINT], inside->work, &scope,
                     machine->setpoint);
    for (size_t i = 0; incident->stuck && i < plant->outputs; i++)
        inside->feedback.stuck[i] |= incident->stuck[i];
    for (size_t i = 0; incident->dead && i < plant->outputs; i++)
        inside->feedback.dead[i] |= incident->dead[i];
    if (incident->effect[LYAP_EFFECT_DISTURBANCE])
        inside->integrator.extra = inside->disturbance;
    if (incident->source != LYAP_SOURCE_UNCHANGED)
        machine->proposer = incident;
    inside->has_setpoint |= incident->effect[LYAP_EFFECT_SETPOINT] != NULL;
    inside->lost |= incident->gap;
    inside->drive_off |= incident->drive_off;
}

static void clear_effects(struct lyap_machine *machine)
{
    struct lyap_mechanism *inside = machine->inside;
    const struct lyap_scenario *scenario = machine->scenario;
    size_t outputs = scenario->truth->outputs;
    fill(inside->gain, LYAP_MAX_INPUTS, 1);
    memset(inside->load, 0, sizeof inside->load);
    memset(inside->disturbance, 0, lyap_plant_order(scenario->truth) * sizeof(double));
    memset(inside->feedback.bias, 0, outputs * sizeof(double));
    memset(inside->feedback.stuck, 0, outputs * sizeof(bool));
    memset(inside->feedback.dead, 0, outputs * sizeof(bool));
    memcpy(machine->setpoint, scenario->setpoint, sizeof machine->setpoint);
    machine->proposer = NULL;
    inside->integrator.extra = NULL;
    inside->drive_off = false;
    inside->lost = lyap_random_uniform(&inside->link_random, 0, 1) < scenario->loss;
}

static void fit_steps(struct lyap_machine *machine)
{
    struct lyap_integrator *integrator = &machine->inside->integrator;
    if (machine->scenario->substeps)
        integrator->least = integrator->most = machine->scenario->substeps;
    else
        lyap_integrator_fit(integrator, machine->point, machine->scenario->period);
}

static void sample(struct lyap_machine *machine)
{
    struct lyap_mechanism *inside = machine->inside;
    lyap_feedback_sample(&inside->feedback, inside->integrator.plant, inside->work, machine->point,
                         inside->age);
    if (!inside->age)
        memcpy(inside->latest, inside->feedback.reading,
               machine->scenario->truth->outputs * sizeof(double));
}

static void begin_tick(struct lyap_machine *machine)
{
    struct lyap_mechanism *inside = machine->inside;
    const struct lyap_scenario *scenario = machine->scenario;
    const struct lyap_plant *truth = scenario->truth;
    clear_effects(machine);
    for (size_t i = 0; i < scenario->incidents; i++) {
        const struct lyap_event *incident = &scenario->incident[i];
        if (machine->tick < incident->from || machine->tick >= incident->until)
            continue;
        suffer(machine, incident);
        truth = incident->truth ? incident->truth : truth;
    }
    if (truth != inside->integrator.plant) {
        inside->integrator.plant = truth;
        fit_steps(machine);
    }
    if (inside->feedback.phase == 0)
        sample(machine);
    if (!is_released(inside))
        return;
    for (size_t i = 0; i < truth->inputs; i++)
        machine->noise[i] = scenario->noise_level * scenario->actuator[i].noise *
                            lyap_random_normal(&inside->actuator_random);
    const double *y = lyap_feedback_frame(&inside->feedback, machine->tick);
    for (size_t i = 0; !inside->lost && i < truth->outputs; i++)
        inside->latest[i] = isnan(y[i]) ? inside->latest[i] : y[i];
}

static void draw_start(const struct lyap_machine *machine, const double *start, double *point)
{
    const struct lyap_scenario *scenario = machine->scenario;
    struct lyap_random random = lyap_machine_random(machine, LYAP_STREAM_START);
    if (start)
        memcpy(point, start, lyap_plant_order(scenario->truth) * sizeof *point);
    for (size_t i = 0; !start && i < scenario->draws; i++)
        lyap_draw_apply(&scenario->draw[i], machine->episode, &random, point);
}

/* States that the start leaves out rest at the equilibrium of its context. */
static void place(struct lyap_machine *machine, const double *start)
{
    struct lyap_mechanism *inside = machine->inside;
    const struct lyap_plant *plant = machine->scenario->truth;
    size_t order = lyap_plant_order(plant), size = lyap_plant_point_size(plant);
    double *guess = lyap_pool_doubles(&inside->pool, size);
    for (size_t i = 0; i < order; i++)
        guess[i] = plant->variable[i].initial;
    draw_start(machine, start, guess);
    if (!lyap_reference_point(plant, inside->work, LYAP_CONTEXT(plant, guess),
                              machine->scenario->setpoint, machine->point, NULL))
        memcpy(machine->point, guess, order * sizeof *guess);
    lyap_machine_drive(machine, NULL);
    fit_steps(machine);
    draw_start(machine, start, machine->point);
    fit_steps(machine);
    machine->start = memcpy(guess, machine->point, size * sizeof *guess);
}

struct lyap_machine *lyap_machine_new(const struct lyap_scenario *scenario, uint64_t episode,
                                      const double *start)
{
    const struct lyap_plant *plant = scenario->truth;
    struct lyap_pool *pool = NULL;
    struct lyap_machine *machine = lyap_pool_alloc(&pool, 1, sizeof *machine);
    struct lyap_mechanism *inside = lyap_pool_alloc(&pool, 1, sizeof *inside);
    *machine = (struct lyap_machine){.scenario = scenario, .episode = episode, .inside = inside};
    inside->pool = pool;
    size_t size = lyap_plant_point_size(plant);
    machine->point = lyap_pool_doubles(&inside->pool, size);
    machine->latest = inside->latest = lyap_pool_doubles(&inside->pool, plant->outputs);
    inside->work = lyap_pool_doubles(&inside->pool, scenario->work_size);
    inside->disturbance = lyap_pool_doubles(&inside->pool, size);
    inside->values = lyap_pool_doubles(&inside->pool, size + plant->outputs);
    inside->rates = lyap_pool_doubles(&inside->pool, size);
    inside->felt = lyap_pool_doubles(&inside->pool, size);
    inside->measured = lyap_pool_doubles(&inside->pool, size);
    inside->actuator_random = lyap_machine_random(machine, LYAP_STREAM_ACTUATORS);
    inside->link_random = lyap_machine_random(machine, LYAP_STREAM_LINK);
    inside->feedback = lyap_feedback_open(
        scenario, lyap_machine_random(machine, LYAP_STREAM_SENSORS), &inside->pool);
    inside->integrator = lyap_integrator_open(plant, inside->work, &inside->pool);
    place(machine, start);
    begin_tick(machine);
    while (!is_released(inside))
        lyap_machine_run(machine, 1);
    return machine;
}

void lyap_machine_free(struct lyap_machine *machine)
{
    if (machine)
        lyap_pool_free(machine->inside->pool);
}

void lyap_machine_sense(const struct lyap_machine *machine, struct lyap_input *input)
{
    const struct lyap_mechanism *inside = machine->inside;
    const struct lyap_plant *plant = machine->scenario->truth;
    *input = (struct lyap_input){0};
    if (inside->lost)
        return;
    input->y = lyap_feedback_frame(&inside->feedback, machine->tick);
    input->seq = machine->tick;
    input->drive_off = inside->drive_off;
    input->has_applied = machine->scenario->reports_applied;
    input->has_setpoint = inside->has_setpoint;
    memcpy(input->applied, LYAP_INPUTS(plant, machine->point), plant->inputs * sizeof(double));
    memcpy(input->setpoint, machine->setpoint, sizeof input->setpoint);
}

void lyap_machine_drive(struct lyap_machine *machine, const double *command)
{
    const struct lyap_scenario *scenario = machine->scenario;
    size_t first = lyap_plant_order(scenario->truth);
    for (size_t i = 0; i < scenario->truth->inputs; i++) {
        const struct lyap_variable *input = &scenario->truth->variable[first + i];
        double most = scenario->actuator[i].saturation;
        bool usable = command && !machine->inside->drive_off && !isnan(command[i]);
        machine->point[first + i] =
            usable ? fmin(fmax(command[i], fmax(input->min, -most)), fmin(input->max, most))
                   : input->safe;
    }
}

/* The true point, with the inputs that the machine feels under a command, but for noise. */
static double *felt_point(struct lyap_machine *machine, const double *command)
{
    struct lyap_mechanism *inside = machine->inside;
    const struct lyap_plant *plant = machine->scenario->truth;
    memcpy(inside->felt, machine->point, lyap_plant_order(plant) * sizeof(double));
    for (size_t i = 0; i < plant->inputs; i++) {
        double passed = fabs(command[i]) < machine->scenario->actuator[i].deadband ? 0 : command[i];
        LYAP_INPUTS(plant, inside->felt)[i] = inside->gain[i] * passed + inside->load[i];
    }
    return inside->felt;
}

/* Heat and wear follow the command: loads and faults of the drive act on the states alone. */
static void context_rates(struct lyap_machine *machine, double *point, const double *command,
                          double *rates)
{
    struct lyap_mechanism *inside = machine->inside;
    const struct lyap_plant *plant = inside->integrator.plant;
    memcpy(LYAP_INPUTS(plant, point), command, plant->inputs * sizeof *command);
    lyap_plant_context_rates(plant, inside->work, point, rates);
    for (size_t i = 0; i < plant->contexts; i++)
        rates[i] += LYAP_CONTEXT(plant, inside->disturbance)[i];
}

const double *lyap_machine_rates(struct lyap_machine *machine, const double *command)
{
    struct lyap_mechanism *inside = machine->inside;
    const struct lyap_plant *plant = inside->integrator.plant;
    double *point = felt_point(machine, command);
    lyap_friction_rates(plant, inside->work, point, point, inside->disturbance, inside->rates);
    context_rates(machine, point, command, LYAP_CONTEXT(plant, inside->rates));
    return inside->rates;
}

static void advance(struct lyap_machine *machine, double share)
{
    struct lyap_mechanism *inside = machine->inside;
    const struct lyap_plant *plant = inside->integrator.plant;
    const double *command = LYAP_INPUTS(plant, machine->point);
    double seconds = (share - inside->share) * machine->scenario->period;
    if (seconds <= 0)
        return;
    inside->share = share;
    if (is_released(inside)) {
        context_rates(machine, felt_point(machine, command), command, inside->rates);
        lyap_axpy(plant->contexts, seconds, inside->rates, inside->context_change);
    }
    double *point = felt_point(machine, command);
    lyap_axpy(plant->inputs, 1, machine->noise, LYAP_INPUTS(plant, point));
    lyap_integrate(&inside->integrator, point, seconds);
    memcpy(machine->point, point, plant->states * sizeof *point);
}

static void end_tick(struct lyap_machine *machine)
{
    struct lyap_mechanism *inside = machine->inside;
    const struct lyap_plant *plant = inside->integrator.plant;
    machine->tick += is_released(inside);
    inside->age++;
    inside->share = 0;
    if (machine->tick % machine->scenario->context_ticks)
        return;
    lyap_axpy(plant->contexts, 1, inside->context_change, LYAP_CONTEXT(plant, machine->point));
    memset(inside->context_change, 0, sizeof inside->context_change);
}

void lyap_machine_run(struct lyap_machine *machine, double share)
{
    double phase = machine->inside->feedback.phase;
    if (machine->inside->share < phase && phase <= share) {
        advance(machine, phase);
        sample(machine);
    }
    advance(machine, fmin(share, 1));
    if (share < 1)
        return;
    end_tick(machine);
    begin_tick(machine);
}

void lyap_machine_step(struct lyap_machine *machine, const double *command)
{
    lyap_machine_drive(machine, command);
    lyap_machine_run(machine, 1);
}

struct lyap_formula_scope lyap_machine_view(struct lyap_machine *machine)
{
    struct lyap_mechanism *inside = machine->inside;
    const struct lyap_plant *plant = machine->scenario->plant;
    double *point = inside->measured;
    memcpy(point, machine->point, lyap_plant_point_size(plant) * sizeof *point);
    for (size_t i = 0; i < plant->outputs; i++)
        if (plant->output[i].variable >= 0)
            point[plant->output[i].variable] = machine->latest[i];
    return scope_at(machine, point);
}
