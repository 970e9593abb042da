#include "estimator/kalman.h"

#include "base/number.h"
#include "estimator/disturbance_plan.h"

#include <stdlib.h>
#include <sys/param.h>

/* Context moves slowly, so by default its sample may be this many seconds old. */
#define CONTEXT_AGE 1.0
/* In periods: a knock, and a bridge that repeats a sample, must have time to show as such. */
#define LEAST_CONFIRMATION 10
/* A state with no sensor of its own may be corrected by this share of its scale. */
#define UNSENSED_SHARE 0.01
/* The least sigma that a period adds, as a share of a variable's scale. */
#define ROUNDING 1e-8

static void find_sensors(struct lyap_kalman *kalman, const struct lyap_config *config)
{
    const struct lyap_plant *plant = kalman->plant;
    for (size_t v = 0; v < kalman->size; v++)
        kalman->sensor[v] = -1;
    for (size_t o = 0; o < plant->outputs; o++) {
        const struct lyap_output *output = &plant->output[o];
        kalman->indirect |= output->variable < 0;
        kalman->feedthrough |= output->feedthrough;
        if (output->variable >= 0)
            kalman->sensor[output->variable] = (long)o;
        double age = config->sensor_timeout;
        if (output->variable >= (long)plant->states)
            age = lyap_max(age, CONTEXT_AGE * lyap_max(kalman->patience, 1));
        if (output->max_age > 0)
            age = output->max_age;
        kalman->max_age[o] = (int64_t)ceil(age / kalman->period - 1e-9);
        /* The time-out is the network's. A fast machine cannot wait so long on a bad sensor. */
        bool is_default = output->max_age == 0 && output->variable < (long)plant->states &&
                          !lyap_config_given(config, "sensors.timeout");
        double hurried =
            lyap_max((double)kalman->max_age[o] * kalman->patience, LEAST_CONFIRMATION);
        kalman->confirmation[o] =
            (int64_t)lyap_min(is_default ? hurried : INFINITY, (double)kalman->max_age[o]);
    }
}

/* Whether a state's error dies out whatever the others outside the full block do. */
static bool damps_itself(const struct lyap_kalman *kalman, const bool *is_full, size_t state)
{
    const struct lyap_variable *variable = kalman->plant->variable;
    size_t states = kalman->plant->states;
    double gain = 0;
    for (size_t j = 0; j < states; j++)
        if (!is_full[j])
            gain += fabs(kalman->step[state * states + j]) * variable[j].scale;
    return gain < (1 - 1e-6) * variable[state].scale;
}

/* Wanted, where there is room: those that the inputs drive, and those that users care for. */
static void add_wanted_states(const struct lyap_kalman *kalman, const double *work, bool *is_full)
{
    const struct lyap_plant *plant = kalman->plant;
    size_t count = 0, room = MAX(LYAP_ROOMY_BLOCK, LYAP_ROOM_PER_INPUT * plant->inputs);
    for (size_t s = 0; s < plant->setpoints; s++, count++)
        is_full[plant->setpoint_state[s]] = true;
    double *column = lyap_doubles(lyap_plant_order(plant));
    for (size_t j = 0; j < plant->inputs; j++) {
        lyap_plant_column(plant, work, lyap_plant_order(plant) + j, column);
        for (size_t i = 0; i < plant->states && count < room; i++)
            if (!is_full[i] && (column[i] != 0 || plant->states <= room)) {
                is_full[i] = true;
                count++;
            }
    }
    free(column);
}

static void choose_full_block(struct lyap_kalman *kalman, const double *work)
{
    const struct lyap_plant *plant = kalman->plant;
    bool *is_full = lyap_alloc(kalman->size, sizeof *is_full);
    add_wanted_states(kalman, work, is_full);
    for (size_t v = 0; v < lyap_plant_order(plant); v++) {
        if (v < plant->states)
            is_full[v] |= kalman->sensor[v] < 0 && !damps_itself(kalman, is_full, v);
        else
            is_full[v] = kalman->sensor[v] < 0;
        kalman->slot[v] = is_full[v] ? kalman->full_size : LYAP_DIAGONAL;
        if (is_full[v])
            kalman->full[kalman->full_size++] = v;
        kalman->full_states += is_full[v] && v < plant->states;
    }
    free(is_full);
}

static void find_indirect_readings(struct lyap_kalman *kalman, double *work, const double *typical)
{
    const struct lyap_plant *plant = kalman->plant;
    double *gradient = lyap_doubles(kalman->size);
    for (size_t o = 0; o < plant->outputs; o++) {
        if (plant->output[o].variable >= 0)
            continue;
        lyap_plant_output_gradient(plant, work, typical, o, gradient);
        for (size_t v = 0; v < kalman->size; v++)
            kalman->read_indirectly[v] |= gradient[v] != 0;
    }
    free(gradient);
}

static const double *step_matrix(const struct lyap_kalman *kalman, double *work,
                                 struct lyap_pool **pool)
{
    size_t states = kalman->plant->states;
    double *step = lyap_pool_alloc(pool, states * states, sizeof *step);
    size_t *state = lyap_alloc(states, sizeof *state);
    for (size_t j = 0; j < states; j++)
        state[j] = j;
    struct lyap_columns columns = lyap_stepper_columns(kalman->stepper, work, states, state);
    for (size_t j = 0; j < states; j++) {
        const double *column = lyap_columns_next(&columns);
        for (size_t i = 0; i < states; i++)
            step[i * states + j] = column[i];
    }
    free(state);
    return step;
}

static double sensor_uncertainty(const struct lyap_kalman *kalman, size_t state)
{
    if (kalman->sensor[state] < 0)
        return UNSENSED_SHARE * kalman->plant->variable[state].scale;
    const struct lyap_output *output = &kalman->plant->output[kalman->sensor[state]];
    return output->noise / 2 + output->deadband + output->resolution +
           1e-6 * kalman->plant->variable[state].scale;
}

static void tabulate_states(struct lyap_kalman *kalman, struct lyap_pool **pool)
{
    size_t states = kalman->plant->states;
    kalman->rate_bound = lyap_pool_doubles(pool, 3 * states);
    kalman->own_variance = kalman->rate_bound + states;
    kalman->sensor_uncertainty = kalman->own_variance + states;
    for (size_t i = 0; i < states; i++) {
        const struct lyap_variable *variable = &kalman->plant->variable[i];
        kalman->rate_bound[i] = variable->disturbance;
        kalman->own_variance[i] =
            lyap_square(ROUNDING * variable->scale) +
            lyap_square(variable->disturbance * kalman->period) * (LYAP_LASTING / 9);
        kalman->sensor_uncertainty[i] = sensor_uncertainty(kalman, i);
    }
}

static void plan_validation(struct lyap_kalman *kalman, const struct lyap_config *config,
                            struct lyap_pool **pool)
{
    const struct lyap_plant *plant = kalman->plant;
    kalman->plausible = lyap_pool_alloc(pool, plant->outputs, sizeof *kalman->plausible);
    lyap_plausible_readings(plant, kalman->plausible);
    lyap_ageing_directions(plant, kalman->ageing);
    kalman->watches_frozen = config->frozen_guard;
    kalman->watched = lyap_pool_alloc(pool, plant->outputs, sizeof *kalman->watched);
    for (size_t o = 0; o < plant->outputs; o++) {
        long v = plant->output[o].variable;
        if (v < 0 || kalman->slot[v] != LYAP_DIAGONAL)
            kalman->watched[kalman->watched_count++] = o;
    }
}

static void list_varied(struct lyap_kalman *kalman, struct lyap_pool **pool)
{
    const struct lyap_plant *plant = kalman->plant;
    size_t *varied = lyap_pool_alloc(pool, lyap_plant_point_size(plant), sizeof *varied), count = 0;
    for (size_t j = 0; j < plant->inputs; j++)
        varied[count++] = kalman->first_load + j;
    for (size_t v = plant->states; v < kalman->first_load; v++)
        if (kalman->slot[v] == LYAP_DIAGONAL)
            varied[count++] = v;
    for (size_t c = 0; kalman->full[c] < kalman->first_load; c++)
        varied[count++] = kalman->full[c];
    kalman->varied = varied;
    kalman->varied_count = count;
}

static void find_plain_runs(struct lyap_kalman *kalman, struct lyap_pool **pool)
{
    const struct lyap_plant *plant = kalman->plant;
    kalman->plain_run = lyap_pool_alloc(pool, plant->outputs + 1, sizeof *kalman->plain_run);
    for (size_t o = plant->outputs; o--;) {
        const struct lyap_output *output = &plant->output[o];
        size_t v = (size_t)output->variable;
        if (v < plant->states && kalman->slot[v] == LYAP_DIAGONAL && output->deadband == 0 &&
            output->resolution == 0 && output->wrap == 0)
            kalman->plain_run[o] = 1 + kalman->plain_run[o + 1];
    }
}

void lyap_kalman_plan(struct lyap_kalman *kalman, const struct lyap_config *config,
                      const struct lyap_evaluation *typical, struct lyap_pool **pool)
{
    const struct lyap_plant *plant = kalman->plant;
    size_t states = plant->states;
    /* At most, until the disturbances have been chosen. */
    kalman->size = lyap_plant_point_size(plant) + plant->inputs + LYAP_ROOMY_BLOCK;
    kalman->full = lyap_pool_alloc(pool, kalman->size, sizeof *kalman->full);
    kalman->slot = lyap_pool_alloc(pool, kalman->size, sizeof *kalman->slot);
    kalman->sensor = lyap_pool_alloc(pool, kalman->size, sizeof *kalman->sensor);
    kalman->max_age = lyap_pool_alloc(pool, plant->outputs, sizeof *kalman->max_age);
    kalman->confirmation = lyap_pool_alloc(pool, plant->outputs, sizeof *kalman->confirmation);
    find_sensors(kalman, config);
    tabulate_states(kalman, pool);

    double *work = lyap_doubles(lyap_plant_work_size(plant));
    kalman->read_indirectly = lyap_pool_alloc(pool, kalman->size, sizeof(bool));
    find_indirect_readings(kalman, work, typical->equilibrium);
    lyap_plant_linearise(plant, work, typical->equilibrium);
    kalman->step = step_matrix(kalman, work, pool);
    choose_full_block(kalman, work);
    plan_validation(kalman, config, pool);
    lyap_disturbances_choose(kalman, work, typical->equilibrium, pool);
    lyap_disturbances_tune(kalman, work, typical, pool);
    free(work);
    list_varied(kalman, pool);
    find_plain_runs(kalman, pool);

    kalman->persistence = lyap_pool_alloc(pool, states, sizeof *kalman->persistence);
    kalman->leak = lyap_pool_alloc(pool, kalman->full_states * states, sizeof *kalman->leak);
    for (size_t i = 0; i < states; i++) {
        if (kalman->slot[i] != LYAP_DIAGONAL)
            continue;
        kalman->persistence[i] = lyap_square(kalman->step[i * states + i]);
        for (size_t r = 0; r < kalman->full_states; r++)
            kalman->leak[r * states + i] = lyap_square(kalman->step[kalman->full[r] * states + i]);
    }
}
