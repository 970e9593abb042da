#include "fit/problem.h"

#include "base/number.h"

#include <stdlib.h>
#include <string.h>

/* First guesses of the process noise, as shares of a scale. Generous ones keep the filter near. */
#define INPUT_NOISE 0.05
#define STATE_NOISE 1e-3
/* No sensor is taken as finer than this share of its readings. */
#define FINEST_SENSOR 1e-8
#define NOISE_SPREAD 10.0

/* A starting state that a sensor reads, or that the file guesses, may be this many spreads off. */
#define START_SPREADS 2.0

/* The sigma that a sensor would have if its second differences were all noise. */
static double roughness(struct lyap_fit_problem *problem, size_t output)
{
    double squares = 0, sizes = 0, count = 0, wrap = problem->plant->output[output].wrap;
    for (size_t e = 0; e < problem->experiments; e++) {
        double last = NAN, before = NAN;
        for (long k = 0; k < (long)problem->experiment[e].rows; k++) {
            const double *row = lyap_experiment_row(&problem->experiment[e], k);
            double y = lyap_row_outputs(problem->plant, row)[output], bend = y - 2 * last + before;
            if (isnan(y))
                continue;
            if (!isnan(bend)) {
                squares += lyap_square(wrap > 0 ? remainder(bend, wrap) : bend);
                sizes += y * y;
                count++;
            }
            before = last, last = y;
        }
    }
    double finest = FINEST_SENSOR * (sizes > 0 ? sqrt(sizes / count) : 1);
    problem->least_variance[output] =
        lyap_square(problem->plant->output[output].resolution) / 12 + finest * finest;
    return lyap_max(squares > 0 ? sqrt(squares / count / 6) : 0, finest);
}

static size_t add_noise(struct lyap_fit_problem *problem, double sigma)
{
    problem->unknown[problem->count] =
        (struct lyap_unknown){sigma, NOISE_SPREAD, INFINITY, .is_logarithmic = true};
    return problem->count++;
}

long lyap_fit_sensor_of(const struct lyap_plant *plant, size_t variable)
{
    for (size_t o = 0; o < plant->outputs; o++)
        if (plant->output[o].variable == (long)variable)
            return (long)o;
    return -1;
}

static void find_driven(struct lyap_fit_problem *problem)
{
    const struct lyap_plant *plant = problem->plant;
    double *work = problem->transition.work, *column = problem->transition.rates;
    lyap_plant_linearise(plant, work, lyap_plant_nominal(plant));
    for (size_t j = 0; j < plant->inputs; j++) {
        size_t *most = &problem->driven[j];
        lyap_plant_column(plant, work, lyap_plant_order(plant) + j, column);
        for (size_t i = 1; i < plant->states; i++)
            if (fabs(column[i]) / plant->variable[i].scale >
                fabs(column[*most]) / plant->variable[*most].scale)
                *most = i;
        problem->declared_gain[j] = column[*most];
    }
}

/* Noise on a state that an input drives would be that input's again. Wear follows its rate. */
static bool has_own_noise(const struct lyap_fit_problem *problem, size_t v)
{
    const struct lyap_plant *plant = problem->plant;
    for (size_t j = 0; j < plant->inputs; j++)
        if (problem->driven[j] == v)
            return false;
    return v < plant->states || v >= lyap_plant_order(plant) || lyap_fit_sensor_of(plant, v) >= 0;
}

static void add_noises(struct lyap_fit_problem *problem)
{
    const struct lyap_plant *plant = problem->plant;
    for (size_t o = 0; o < plant->outputs; o++) {
        const char *name = plant->output[o].name, *index = strchr(name, '[');
        double sigma = roughness(problem, o);
        bool follows =
            o && index && !strncmp(name, plant->output[o - 1].name, (size_t)(index - name) + 1);
        problem->sensor_noise[o] =
            follows ? problem->sensor_noise[o - 1] : add_noise(problem, sigma);
    }
    for (size_t v = 0; v < lyap_plant_point_size(plant); v++) {
        const struct lyap_variable *variable = &plant->variable[v];
        long sensor = lyap_fit_sensor_of(plant, v);
        double sigma = v >= lyap_plant_order(plant) ? INPUT_NOISE * variable->scale
                       : sensor >= 0 ? problem->unknown[problem->sensor_noise[sensor]].guess
                                     : STATE_NOISE * variable->scale;
        size_t shared = 0;
        for (size_t k = v - variable->index; k < v && !shared; k++)
            shared = problem->process_noise[k];
        if (has_own_noise(problem, v))
            problem->process_noise[v] = shared ? shared : add_noise(problem, sigma);
    }
}

static struct lyap_unknown start_of(const struct lyap_plant *plant,
                                    const struct lyap_experiment *experiment, size_t v)
{
    const struct lyap_variable *variable = &plant->variable[v];
    double guess = v < plant->states && !variable->has_initial ? lyap_plant_nominal(plant)[v]
                                                               : variable->initial;
    long sensor = lyap_fit_sensor_of(plant, v);
    for (long k = 0; sensor >= 0 && k < (long)experiment->rows; k++) {
        double y = lyap_row_outputs(plant, lyap_experiment_row(experiment, k))[sensor];
        if (!isnan(y))
            return (struct lyap_unknown){y, START_SPREADS * variable->scale, .reach = INFINITY};
    }
    /* Context with no spread is known. A state is still estimated, as one step shows any error. */
    double spread = variable->spread > 0 ? variable->spread : variable->scale;
    return (struct lyap_unknown){guess, START_SPREADS * spread, INFINITY,
                                 .is_fixed = variable->spread == 0 && v >= plant->states};
}

/* A parameter whose tolerance keeps it from 0 keeps its sign, as a mass must. */
static struct lyap_unknown unknown_of(const struct lyap_variable *parameter)
{
    double size = fabs(parameter->initial);
    if (parameter->tolerance < size)
        return (struct lyap_unknown){parameter->initial, parameter->tolerance / size, 1,
                                     .is_logarithmic = true};
    return (struct lyap_unknown){parameter->initial, parameter->tolerance,
                                 .reach = 2 * parameter->scale};
}

static void allocate(struct lyap_fit_problem *problem)
{
    const struct lyap_plant *plant = problem->plant;
    struct lyap_pool **pool = &problem->pool;
    size_t variables = lyap_plant_point_size(plant);
    size_t most = 1 + variables + plant->outputs + problem->experiments * problem->size;
    problem->unknown = lyap_pool_alloc(pool, most, sizeof *problem->unknown);
    problem->value = lyap_pool_doubles(pool, most);
    problem->process_noise = lyap_pool_alloc(pool, variables, sizeof(size_t));
    problem->sensor_noise = lyap_pool_alloc(pool, plant->outputs, sizeof(size_t));
    problem->least_variance = lyap_pool_doubles(pool, plant->outputs);
    problem->declared_gain = lyap_pool_doubles(pool, plant->inputs);
    problem->driven = lyap_pool_alloc(pool, plant->inputs, sizeof(size_t));
}

int lyap_fit_problem_open(struct lyap_fit_problem *problem, const struct lyap_plant *plant,
                          const struct lyap_experiment *experiment, size_t count,
                          struct lyap_error *error)
{
    *problem = (struct lyap_fit_problem){plant, count, .experiment = experiment, .refinement = 1,
                                         .transition = lyap_transition_open(plant)};
    size_t size = problem->size = problem->transition.size;
    if (size > LYAP_FIT_MAX_STATES)
        return lyap_fail(error, "%s: a fit takes at most %d states and context values", plant->path,
                         LYAP_FIT_MAX_STATES);
    if (count * size > LYAP_FIT_MAX_UNKNOWNS)
        return lyap_fail(error,
                         "pauses cut the logs into %zu experiments, and a fit of this plant "
                         "takes at most %zu",
                         count, LYAP_FIT_MAX_UNKNOWNS / size);
    allocate(problem);
    for (size_t k = 0; k < plant->parameters; k++)
        problem->unknown[problem->count++] = unknown_of(lyap_fit_parameter(plant, k));
    problem->delay = problem->count++;
    problem->unknown[problem->delay] = (struct lyap_unknown){
        0, (double)experiment->rows * experiment->period, .reach = 2 * experiment->period};
    problem->first_noise = problem->count;
    find_driven(problem);
    add_noises(problem);
    problem->shared = problem->count;
    for (size_t e = 0; e < count; e++) {
        problem->rows += experiment[e].rows;
        for (size_t v = 0; v < size; v++)
            problem->unknown[problem->count++] = start_of(plant, &experiment[e], v);
    }
    for (size_t k = 0; k < problem->count; k++)
        problem->value[k] = problem->unknown[k].guess;
    return 0;
}

void lyap_fit_problem_close(struct lyap_fit_problem *problem)
{
    lyap_transition_close(&problem->transition);
    lyap_pool_free(problem->pool);
}

void lyap_fit_problem_fix(struct lyap_fit_problem *problem, size_t first, size_t end, bool fixed)
{
    for (size_t k = first; k < end; k++)
        problem->unknown[k].is_fixed = fixed;
}

void lyap_fit_input_noise_units(struct lyap_fit_problem *problem, double *unit)
{
    const struct lyap_plant *plant = problem->plant;
    struct lyap_transition *transition = &problem->transition;
    memcpy(transition->probe, lyap_plant_nominal(plant),
           lyap_plant_point_size(plant) * sizeof(double));
    memcpy(transition->probe + problem->size, problem->value, plant->parameters * sizeof(double));
    lyap_plant_linearise(plant, transition->work, transition->probe);
    for (size_t j = 0; j < plant->inputs; j++) {
        lyap_plant_column(plant, transition->work, lyap_plant_order(plant) + j, transition->rates);
        double ratio = fabs(problem->declared_gain[j] / transition->rates[problem->driven[j]]);
        unit[j] = isnormal(ratio) ? ratio : 1;
    }
}
