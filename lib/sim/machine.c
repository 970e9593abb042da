#include "sim/machine.h"

#include "base/memory.h"
#include "base/number.h"
#include "math/kernels.h"
#include "plant/curves.h"
#include "plant/friction.h"
#include "reference/reference.h"
#include "sim/integrator.h"
#include "sim/sensors.h"

#include <math.h>
#include <string.h>

struct lyap_machine_state {
    struct lyap_pool *pool;
    struct lyap_sensors sensors;
    struct lyap_integrator integrator; /* holds the true plant now in force */
    struct lyap_random actuator_random, link_random;
    uint64_t age; /* ticks since release */
    double share; /* of this tick that has passed */
    bool lost, drive_off, has_setpoint, knows_rates;
    double gain[LYAP_MAX_INPUTS], load[LYAP_MAX_INPUTS], pace[LYAP_MAX_CONTEXTS];
    double context_change[LYAP_MAX_CONTEXTS]; /* gathered, and not yet applied */
    double *work, *disturbance, *values, *rates;
    double *latest;                                     /* each sensor's newest delivered reading */
    double *effective, *measured;                       /* points */
    double *model_point, *model_rates, *model_measured; /* in the model's variables */
    struct lyap_deviation deviation;
};

static void fill(double *values, size_t count, double value)
{
    for (size_t i = 0; i < count; i++)
        values[i] = value;
}

static bool is_released(const struct lyap_machine_state *state)
{
    return state->age >= state->sensors.lag;
}

struct lyap_random lyap_machine_random(const struct lyap_machine *machine, enum lyap_stream stream)
{
    return lyap_random_seed(machine->scenario->seed, machine->episode * LYAP_STREAMS + stream);
}

/* A parameter that the truth holds fixed stands at the model's value, and does not move. */
static double *to_model(const struct lyap_scenario *scenario, const double *values, bool are_rates,
                        double *result)
{
    const struct lyap_plant *model = scenario->plant;
    for (size_t i = 0; i < lyap_plant_point_size(model); i++) {
        double fixed = are_rates ? 0 : model->variable[i].initial;
        result[i] = scenario->place[i] < 0 ? fixed : values[scenario->place[i]];
    }
    return result;
}

static struct lyap_formula_scope scope_at(const struct lyap_machine *machine, const double *point)
{
    return (struct lyap_formula_scope){.time = (double)machine->tick * machine->scenario->period,
                                       .point = point,
                                       .setpoint = machine->setpoint,
                                       .setpoint_rate = machine->setpoint_rate,
                                       .setpoint_acceleration = machine->setpoint_acceleration,
                                       .y = machine->state->latest};
}

/* Folds one effect of an event into `total`. */
static void apply_effect(struct lyap_machine *machine, const struct lyap_event *event,
                         enum lyap_effect effect, double *total, size_t count)
{
    struct lyap_machine_state *state = machine->state;
    if (!event->effect[effect])
        return;
    struct lyap_formula_scope scope = scope_at(machine, machine->point);
    bool multiplies = effect == LYAP_EFFECT_GAIN || effect == LYAP_EFFECT_PACE;
    fill(state->values, count, multiplies);
    lyap_formula_run(event->effect[effect], state->work, &scope, state->values);
    for (size_t i = 0; i < count; i++)
        total[i] = multiplies ? total[i] * state->values[i] : total[i] + state->values[i];
}

static void apply_event(struct lyap_machine *machine, const struct lyap_event *event)
{
    struct lyap_machine_state *state = machine->state;
    const struct lyap_plant *plant = machine->scenario->truth;
    struct lyap_formula_scope scope = scope_at(machine, machine->point);
    if (event->from == machine->tick && is_released(state))
        apply_effect(machine, event, LYAP_EFFECT_KICK, machine->point, lyap_plant_order(plant));
    apply_effect(machine, event, LYAP_EFFECT_GAIN, state->gain, plant->inputs);
    apply_effect(machine, event, LYAP_EFFECT_LOAD, state->load, plant->inputs);
    apply_effect(machine, event, LYAP_EFFECT_DISTURBANCE, state->disturbance,
                 lyap_plant_order(plant));
    apply_effect(machine, event, LYAP_EFFECT_PACE, state->pace, plant->contexts);
    apply_effect(machine, event, LYAP_EFFECT_BIAS, state->sensors.bias, plant->outputs);
    state->knows_rates &= lyap_formula_move(event->effect[LYAP_EFFECT_SETPOINT], state->work,
                                            &scope, machine->setpoint, machine->setpoint_rate,
                                            machine->setpoint_acceleration);
    for (size_t i = 0; event->stuck && i < plant->outputs; i++)
        state->sensors.stuck[i] |= event->stuck[i];
    for (size_t i = 0; event->dead && i < plant->outputs; i++)
        state->sensors.dead[i] |= event->dead[i];
    if (event->effect[LYAP_EFFECT_DISTURBANCE])
        state->integrator.extra = state->disturbance;
    if (event->source != LYAP_SOURCE_UNCHANGED)
        machine->policy_event = event;
    state->has_setpoint |= event->effect[LYAP_EFFECT_SETPOINT] != NULL;
    state->lost |= event->gap;
    state->drive_off |= event->drive_off;
}

static void clear_effects(struct lyap_machine *machine)
{
    struct lyap_machine_state *state = machine->state;
    const struct lyap_scenario *scenario = machine->scenario;
    size_t outputs = scenario->truth->outputs;
    fill(state->gain, scenario->truth->inputs, 1);
    fill(state->pace, scenario->truth->contexts, 1);
    fill(state->load, scenario->truth->inputs, 0);
    memset(state->disturbance, 0, lyap_plant_order(scenario->truth) * sizeof(double));
    for (size_t i = 0; i < outputs; i++)
        state->sensors.bias[i] =
            isnan(scenario->sensor[i].bias) ? state->deviation.bias[i] : scenario->sensor[i].bias;
    memset(state->sensors.stuck, 0, outputs * sizeof(bool));
    memset(state->sensors.dead, 0, outputs * sizeof(bool));
    for (size_t s = 0; s < scenario->truth->setpoints; s++) {
        machine->setpoint[s] = scenario->setpoint[s];
        machine->setpoint_rate[s] = machine->setpoint_acceleration[s] = 0;
    }
    state->knows_rates = true;
    machine->policy_event = NULL;
    state->integrator.extra = NULL;
    state->drive_off = false;
    state->lost = lyap_random_uniform(&state->link_random, 0, 1) < scenario->loss;
}

static void fit_steps(struct lyap_machine *machine)
{
    struct lyap_integrator *integrator = &machine->state->integrator;
    if (machine->scenario->substeps)
        integrator->least = integrator->most = machine->scenario->substeps;
    else
        lyap_integrator_fit(integrator, machine->point, machine->scenario->period);
}

/* A parameter with a tolerance is part of the point, so its new value must be put there. */
static void change_plant(struct lyap_machine *machine, const struct lyap_plant *plant)
{
    const struct lyap_plant *before = machine->state->integrator.plant;
    for (size_t i = plant->states; i < lyap_plant_order(plant); i++)
        if (lyap_is_parameter(plant, i))
            machine->point[i] += plant->variable[i].initial - before->variable[i].initial;
    machine->state->integrator.plant = plant;
    fit_steps(machine);
}

/* The true point, with the inputs that act on the machine under a command, but for noise. */
static double *effective_point(struct lyap_machine *machine, const double *command)
{
    struct lyap_machine_state *state = machine->state;
    const struct lyap_plant *plant = machine->scenario->truth;
    memcpy(state->effective, machine->point, lyap_plant_order(plant) * sizeof(double));
    double *drives = LYAP_INPUTS(plant, state->effective);
    for (size_t i = 0; i < plant->inputs; i++)
        drives[i] = fabs(command[i]) < machine->scenario->actuator[i].deadband ? 0 : command[i];
    lyap_drives_of(state->integrator.plant, drives, drives);
    for (size_t i = 0; i < plant->inputs; i++) {
        double passed = drives[i];
        /* An input that never reaches 0, such as a temperature, is exact at its nearest limit. */
        const struct lyap_variable *input = LYAP_INPUTS(plant, plant->variable) + i;
        passed += state->deviation.gain[i] * (passed - lyap_clamp(0, input->min, input->max));
        drives[i] = state->gain[i] * passed + state->load[i];
    }
    return state->effective;
}

static double *noisy_point(struct lyap_machine *machine)
{
    const struct lyap_plant *plant = machine->scenario->truth;
    double *point = effective_point(machine, machine->command);
    lyap_axpy(plant->inputs, 1, machine->noise, LYAP_INPUTS(plant, point));
    return point;
}

static void sample(struct lyap_machine *machine, double phase)
{
    struct lyap_machine_state *state = machine->state;
    lyap_sensors_sample(&state->sensors, state->integrator.plant, state->work, noisy_point(machine),
                        state->age, phase);
    if (!state->age)
        memcpy(state->latest, state->sensors.reading,
               machine->scenario->truth->outputs * sizeof(double));
}

static void begin_tick(struct lyap_machine *machine)
{
    struct lyap_machine_state *state = machine->state;
    const struct lyap_scenario *scenario = machine->scenario;
    const struct lyap_plant *truth = scenario->truth;
    clear_effects(machine);
    for (size_t i = 0; i < scenario->events; i++) {
        const struct lyap_event *event = &scenario->event[i];
        if (machine->tick < event->from || machine->tick >= event->until)
            continue;
        apply_event(machine, event);
        truth = event->truth ? event->truth : truth;
    }
    if (truth != state->integrator.plant)
        change_plant(machine, truth);
    if (lyap_sensors_next_phase(&state->sensors, -1) == 0)
        sample(machine, 0);
    if (!is_released(state))
        return;
    for (size_t i = 0; i < truth->inputs; i++)
        machine->noise[i] = scenario->noise_level * scenario->actuator[i].noise *
                            lyap_random_normal(&state->actuator_random);
    const double *y = lyap_sensors_frame(&state->sensors, machine->tick);
    for (size_t i = 0; !state->lost && i < truth->outputs; i++)
        state->latest[i] = isnan(y[i]) ? state->latest[i] : y[i];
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
static void set_start(struct lyap_machine *machine, const double *start)
{
    struct lyap_machine_state *state = machine->state;
    const struct lyap_scenario *scenario = machine->scenario;
    const struct lyap_plant *plant = scenario->truth;
    size_t order = lyap_plant_order(plant), size = lyap_plant_point_size(plant);
    double *guess = lyap_pool_doubles(&state->pool, size);
    for (size_t i = 0; i < order; i++)
        guess[i] = plant->variable[i].initial;
    for (size_t c = 0; c < scenario->plant->contexts; c++)
        if (LYAP_CONTEXT(scenario->plant, scenario->place)[c] >= 0)
            guess[LYAP_CONTEXT(scenario->plant, scenario->place)[c]] +=
                state->deviation.parameter[c];
    draw_start(machine, start, guess);
    if (!lyap_reference_point(plant, state->work, LYAP_CONTEXT(plant, guess),
                              machine->scenario->setpoint, machine->point, NULL))
        memcpy(machine->point, guess, order * sizeof *guess);
    lyap_machine_drive(machine, NULL);
    fit_steps(machine);
    draw_start(machine, start, machine->point);
    fit_steps(machine);
    machine->start =
        to_model(scenario, machine->point, false,
                 lyap_pool_doubles(&state->pool, lyap_plant_point_size(scenario->plant)));
}

struct lyap_machine *lyap_machine_new(const struct lyap_scenario *scenario, uint64_t episode,
                                      const double *start)
{
    const struct lyap_plant *plant = scenario->truth;
    struct lyap_pool *pool = NULL;
    struct lyap_machine *machine = lyap_pool_alloc(&pool, 1, sizeof *machine);
    struct lyap_machine_state *state = lyap_pool_alloc(&pool, 1, sizeof *state);
    *machine = (struct lyap_machine){.scenario = scenario, .episode = episode, .state = state};
    state->pool = pool;
    size_t size = lyap_plant_point_size(plant);
    machine->point = lyap_pool_doubles(&state->pool, size);
    state->latest = lyap_pool_doubles(&state->pool, plant->outputs);
    state->work = lyap_pool_doubles(&state->pool, scenario->work_size);
    state->disturbance = lyap_pool_doubles(&state->pool, size);
    state->values = lyap_pool_doubles(&state->pool, size + plant->outputs);
    state->rates = lyap_pool_doubles(&state->pool, size);
    state->effective = lyap_pool_doubles(&state->pool, size);
    state->measured = lyap_pool_doubles(&state->pool, size);
    size_t model_size = lyap_plant_point_size(scenario->plant);
    state->model_point = lyap_pool_doubles(&state->pool, model_size);
    state->model_rates = lyap_pool_doubles(&state->pool, model_size);
    state->model_measured = lyap_pool_doubles(&state->pool, model_size);
    /* Its stream counts down from the top, clear of the others. */
    state->deviation =
        lyap_deviation_draw(scenario->plant, scenario->tolerances,
                            lyap_random_seed(scenario->seed, ~episode), &state->pool);
    state->actuator_random = lyap_machine_random(machine, LYAP_STREAM_ACTUATORS);
    state->link_random = lyap_machine_random(machine, LYAP_STREAM_LINK);
    state->sensors = lyap_sensors_open(scenario, lyap_machine_random(machine, LYAP_STREAM_SENSORS),
                                       &state->pool);
    state->integrator = lyap_integrator_open(plant, state->work, &state->pool);
    set_start(machine, start);
    begin_tick(machine);
    while (!is_released(state))
        lyap_machine_run(machine, 1);
    return machine;
}

void lyap_machine_free(struct lyap_machine *machine)
{
    if (machine)
        lyap_pool_free(machine->state->pool);
}

void lyap_machine_sense(const struct lyap_machine *machine, struct lyap_input *input)
{
    const struct lyap_machine_state *state = machine->state;
    const struct lyap_plant *plant = machine->scenario->truth;
    *input = (struct lyap_input){0};
    if (state->lost)
        return;
    input->y = lyap_sensors_frame(&state->sensors, machine->tick);
    input->seq = machine->tick;
    input->drive_off = state->drive_off;
    input->has_applied = machine->scenario->reports_applied;
    input->has_setpoint = state->has_setpoint;
    memcpy(input->applied, machine->command, plant->inputs * sizeof(double));
    input->has_setpoint_rate = input->has_setpoint_acceleration =
        state->has_setpoint && state->knows_rates && machine->scenario->reports_rates;
    for (size_t s = 0; s < plant->setpoints; s++) {
        input->setpoint[s] = machine->setpoint[s];
        input->setpoint_rate[s] = machine->setpoint_rate[s];
        input->setpoint_acceleration[s] = machine->setpoint_acceleration[s];
    }
}

void lyap_machine_drive(struct lyap_machine *machine, const double *command)
{
    const struct lyap_scenario *scenario = machine->scenario;
    size_t first = lyap_plant_order(scenario->truth);
    for (size_t i = 0; i < scenario->truth->inputs; i++) {
        const struct lyap_variable *input = &scenario->truth->variable[first + i];
        double most = scenario->actuator[i].saturation;
        bool usable = command && !machine->state->drive_off && !isnan(command[i]);
        machine->command[i] =
            usable ? fmin(fmax(command[i], fmax(input->min, -most)), fmin(input->max, most))
                   : input->safe;
    }
    lyap_drives_of(scenario->truth, machine->command, machine->point + first);
}

/* Heat and wear follow the command: loads and faults of the drive act on the states alone. */
static void context_rates(struct lyap_machine *machine, double *point, const double *command,
                          double *rates)
{
    struct lyap_machine_state *state = machine->state;
    const struct lyap_plant *plant = state->integrator.plant;
    lyap_drives_of(plant, command, LYAP_INPUTS(plant, point));
    lyap_plant_context_rates(plant, state->work, point, rates);
    for (size_t i = 0; i < plant->contexts; i++)
        rates[i] = state->pace[i] * rates[i] + LYAP_CONTEXT(plant, state->disturbance)[i];
}

const double *lyap_machine_point(struct lyap_machine *machine)
{
    return to_model(machine->scenario, machine->point, false, machine->state->model_point);
}

const double *lyap_machine_rates(struct lyap_machine *machine, const double *command)
{
    struct lyap_machine_state *state = machine->state;
    const struct lyap_plant *plant = state->integrator.plant;
    double *point = effective_point(machine, command);
    lyap_friction_rates(plant, state->work, point, point, state->disturbance, state->rates);
    context_rates(machine, point, command, LYAP_CONTEXT(plant, state->rates));
    return to_model(machine->scenario, state->rates, true, state->model_rates);
}

static void advance(struct lyap_machine *machine, double share)
{
    struct lyap_machine_state *state = machine->state;
    const struct lyap_plant *plant = state->integrator.plant;
    const double *command = machine->command;
    double seconds = (share - state->share) * machine->scenario->period;
    if (seconds <= 0)
        return;
    state->share = share;
    if (is_released(state)) {
        context_rates(machine, effective_point(machine, command), command, state->rates);
        lyap_axpy(plant->contexts, seconds, state->rates, state->context_change);
    }
    double *point = noisy_point(machine);
    lyap_integrate(&state->integrator, point, seconds);
    memcpy(machine->point, point, plant->states * sizeof *point);
}

static void end_tick(struct lyap_machine *machine)
{
    struct lyap_machine_state *state = machine->state;
    const struct lyap_plant *plant = state->integrator.plant;
    machine->tick += is_released(state);
    state->age++;
    state->share = 0;
    if (machine->tick % machine->scenario->context_ticks)
        return;
    lyap_axpy(plant->contexts, 1, state->context_change, LYAP_CONTEXT(plant, machine->point));
    memset(state->context_change, 0, sizeof state->context_change);
}

void lyap_machine_run(struct lyap_machine *machine, double share)
{
    const struct lyap_sensors *sensors = &machine->state->sensors;
    for (double phase = lyap_sensors_next_phase(sensors, machine->state->share); phase <= share;) {
        advance(machine, phase);
        sample(machine, phase);
        phase = lyap_sensors_next_phase(sensors, phase);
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

struct lyap_formula_scope lyap_machine_measured_truth(struct lyap_machine *machine)
{
    struct lyap_machine_state *state = machine->state;
    const struct lyap_plant *plant = machine->scenario->truth;
    double *point = state->measured;
    memcpy(point, machine->point, lyap_plant_point_size(plant) * sizeof *point);
    for (size_t i = 0; i < plant->outputs; i++)
        if (plant->output[i].variable >= 0)
            point[plant->output[i].variable] = state->latest[i];
    return scope_at(machine, point);
}

struct lyap_formula_scope lyap_machine_measured(struct lyap_machine *machine)
{
    const double *point = lyap_machine_measured_truth(machine).point;
    return scope_at(machine,
                    to_model(machine->scenario, point, false, machine->state->model_measured));
}
