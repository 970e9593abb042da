#include "estimator/kalman.h"

#include "base/number.h"

#include <stdlib.h>

/* Rounding errors repeat, so averaging leaves this share of a count however sure the filter is. */
#define GRAIN 0.125
/* Context moves slowly, so by default its sample may be this many seconds old. */
#define CONTEXT_AGE 1.0
/* A state with no sensor of its own may be corrected by this share of its scale. */
#define UNSENSED_SHARE 0.01
/* The least sigma that a period adds, as a share of a variable's scale. */
#define ROUNDING 1e-8

static void find_sensors(struct lyap_kalman *filter, const struct lyap_config *config)
{
    const struct lyap_plant *plant = filter->plant;
    for (size_t v = 0; v < filter->size; v++)
        filter->sensor[v] = -1;
    for (size_t o = 0; o < plant->outputs; o++) {
        const struct lyap_output *output = &plant->output[o];
        filter->indirect |= output->variable < 0;
        if (output->variable >= 0) {
            filter->sensor[output->variable] = (long)o;
            filter->grain[output->variable] = lyap_square(GRAIN * output->resolution);
        }
        double age = config->sensor_timeout;
        if (output->variable >= (long)plant->states)
            age = lyap_max(age, CONTEXT_AGE);
        if (output->max_age > 0)
            age = output->max_age;
        filter->max_age[o] = (int64_t)ceil(age / filter->period - 1e-9);
    }
}

/* Whether a state's error dies out whatever the others outside the core do. */
static bool damps_itself(const struct lyap_kalman *filter, const bool *in_core, size_t state)
{
    const struct lyap_variable *variable = filter->plant->variable;
    size_t states = filter->plant->states;
    double gain = 0;
    for (size_t j = 0; j < states; j++)
        if (!in_core[j])
            gain += fabs(filter->step[state * states + j]) * variable[j].scale;
    return gain < (1 - 1e-6) * variable[state].scale;
}

/* Wanted, where there is room: those that the inputs drive, and those that users care for. */
static void add_wanted_states(const struct lyap_kalman *filter, const double *work, bool *in_core)
{
    const struct lyap_plant *plant = filter->plant;
    size_t count = 0;
    for (size_t s = 0; s < plant->setpoints; s++, count++)
        in_core[plant->setpoint_state[s]] = true;
    double *column = lyap_doubles(lyap_plant_order(plant));
    for (size_t j = 0; j < plant->inputs; j++) {
        lyap_plant_column(plant, work, lyap_plant_order(plant) + j, column);
        for (size_t i = 0; i < plant->states && count < LYAP_ROOMY_CORE; i++)
            if (!in_core[i] && (column[i] != 0 || plant->states <= LYAP_ROOMY_CORE)) {
                in_core[i] = true;
                count++;
            }
    }
    free(column);
}

static void choose_core(struct lyap_kalman *filter, const double *work)
{
    const struct lyap_plant *plant = filter->plant;
    bool *in_core = lyap_alloc(filter->size, sizeof *in_core);
    add_wanted_states(filter, work, in_core);
    for (size_t v = 0; v < filter->size; v++) {
        if (v < plant->states)
            in_core[v] |= filter->sensor[v] < 0 && !damps_itself(filter, in_core, v);
        else if (v < lyap_plant_order(plant))
            in_core[v] = filter->sensor[v] < 0;
        else
            in_core[v] = true;
        filter->slot[v] = in_core[v] ? filter->core_size : LYAP_IN_TAIL;
        if (in_core[v])
            filter->core[filter->core_size++] = v;
        filter->core_states += in_core[v] && v < plant->states;
    }
    free(in_core);
}

static void find_indirect_readings(struct lyap_kalman *filter, double *work, const double *typical)
{
    const struct lyap_plant *plant = filter->plant;
    double *gradient = lyap_doubles(filter->size);
    for (size_t o = 0; o < plant->outputs; o++) {
        if (plant->output[o].variable >= 0)
            continue;
        lyap_plant_output_gradient(plant, work, typical, o, gradient);
        for (size_t v = 0; v < filter->size; v++)
            filter->read_indirectly[v] |= gradient[v] != 0;
    }
    free(gradient);
}

static const double *step_matrix(const struct lyap_kalman *filter, double *work,
                                 struct lyap_pool **pool)
{
    size_t states = filter->plant->states;
    double *step = lyap_pool_alloc(pool, states * states, sizeof *step);
    size_t *state = lyap_alloc(states, sizeof *state);
    for (size_t j = 0; j < states; j++)
        state[j] = j;
    struct lyap_columns columns = lyap_stepper_columns(filter->stepper, work, states, state);
    for (size_t j = 0; j < states; j++) {
        const double *column = lyap_columns_next(&columns);
        for (size_t i = 0; i < states; i++)
            step[i * states + j] = column[i];
    }
    free(state);
    return step;
}

static double blur(const struct lyap_kalman *filter, size_t state)
{
    if (filter->sensor[state] < 0)
        return UNSENSED_SHARE * filter->plant->variable[state].scale;
    const struct lyap_output *output = &filter->plant->output[filter->sensor[state]];
    return output->noise / 2 + output->deadband + output->resolution +
           1e-6 * filter->plant->variable[state].scale;
}

static void tabulate_states(struct lyap_kalman *filter, struct lyap_pool **pool)
{
    size_t states = filter->plant->states;
    filter->disturbance = lyap_pool_doubles(pool, 3 * states);
    filter->own_variance = filter->disturbance + states;
    filter->blur = filter->own_variance + states;
    for (size_t i = 0; i < states; i++) {
        const struct lyap_variable *variable = &filter->plant->variable[i];
        filter->disturbance[i] = variable->disturbance;
        filter->own_variance[i] =
            lyap_square(ROUNDING * variable->scale) +
            lyap_square(variable->disturbance * filter->period) * (LYAP_LASTING / 9);
        filter->blur[i] = blur(filter, i);
    }
}

static void plan_validation(struct lyap_kalman *filter, const struct lyap_config *config,
                            struct lyap_pool **pool)
{
    const struct lyap_plant *plant = filter->plant;
    filter->plausible = lyap_pool_alloc(pool, plant->outputs, sizeof *filter->plausible);
    lyap_plausible_readings(plant, filter->plausible);
    lyap_ageing_directions(plant, filter->ageing);
    filter->watches_frozen = config->frozen_guard;
    filter->watched = lyap_pool_alloc(pool, plant->outputs, sizeof *filter->watched);
    for (size_t o = 0; o < plant->outputs; o++) {
        long v = plant->output[o].variable;
        if (v < 0 || filter->slot[v] != LYAP_IN_TAIL)
            filter->watched[filter->watched_count++] = o;
    }
}

void lyap_kalman_plan(struct lyap_kalman *filter, const struct lyap_config *config,
                      const double *typical, struct lyap_pool **pool)
{
    const struct lyap_plant *plant = filter->plant;
    size_t states = plant->states;
    filter->size = lyap_plant_point_size(plant);
    filter->core = lyap_pool_alloc(pool, filter->size, sizeof *filter->core);
    filter->slot = lyap_pool_alloc(pool, filter->size, sizeof *filter->slot);
    filter->sensor = lyap_pool_alloc(pool, filter->size, sizeof *filter->sensor);
    filter->max_age = lyap_pool_alloc(pool, plant->outputs, sizeof *filter->max_age);
    filter->grain = lyap_pool_alloc(pool, filter->size, sizeof *filter->grain);
    find_sensors(filter, config);
    tabulate_states(filter, pool);

    double *work = lyap_doubles(lyap_plant_work_size(plant));
    filter->read_indirectly = lyap_pool_alloc(pool, filter->size, sizeof(bool));
    find_indirect_readings(filter, work, typical);
    lyap_plant_linearise(plant, work, typical);
    filter->step = step_matrix(filter, work, pool);
    choose_core(filter, work);
    plan_validation(filter, config, pool);
    free(work);

    filter->persistence = lyap_pool_alloc(pool, states, sizeof *filter->persistence);
    filter->leak = lyap_pool_alloc(pool, filter->core_states * states, sizeof *filter->leak);
    for (size_t i = 0; i < states; i++) {
        if (filter->slot[i] != LYAP_IN_TAIL)
            continue;
        filter->persistence[i] = lyap_square(filter->step[i * states + i]);
        for (size_t r = 0; r < filter->core_states; r++)
            filter->leak[r * states + i] = lyap_square(filter->step[filter->core[r] * states + i]);
    }
}
