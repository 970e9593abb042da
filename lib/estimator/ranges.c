/* Expressions are sampled over the ranges, with a fixed seed. */
#include "estimator/ranges.h"

#include "base/memory.h"
#include "base/number.h"
#include "base/random.h"
#include "estimator/health.h"

#include <stdlib.h>

#define SAMPLES 128
/* A reading is far outside its range when it is beyond it by this share of the range's width. */
#define FAR 0.25
/* A variable with no range is sampled up to this many times its size. */
#define UNBOUNDED 1e6

double lyap_variable_span(const struct lyap_variable *variable)
{
    double span = variable->max - variable->min;
    return isfinite(span) && span > 0 && !variable->unranged
               ? span
               : lyap_max(variable->scale, fabs(variable->initial));
}

double lyap_variable_clamp(const struct lyap_variable *variable, double value)
{
    return variable->unranged ? value : lyap_clamp(value, variable->min, variable->max);
}

static struct lyap_window range_of(const struct lyap_variable *variable)
{
    return variable->unranged ? (struct lyap_window){-INFINITY, INFINITY}
                              : (struct lyap_window){variable->min, variable->max};
}

/* Half of the values are at an end of their range, where most expressions have their extremes. */
static void draw(const struct lyap_plant *plant, struct lyap_random *random, double *point)
{
    for (size_t v = 0; v < lyap_plant_point_size(plant); v++) {
        struct lyap_window range = range_of(&plant->variable[v]);
        double most = UNBOUNDED * lyap_variable_span(&plant->variable[v]);
        double low = isfinite(range.low) ? range.low : -most;
        double high = isfinite(range.high) ? range.high : most;
        point[v] = low + lyap_clamp(lyap_random_uniform(random, -0.5, 1.5), 0, 1) * (high - low);
    }
}

typedef void plant_function(const struct lyap_plant *plant, double *work, const double *point,
                            double *values);

static void find_extremes(const struct lyap_plant *plant, plant_function *function, size_t count,
                          struct lyap_window *extremes)
{
    struct lyap_random random = lyap_random_seed(1, 0);
    double *work = lyap_doubles(lyap_plant_work_size(plant));
    double *point = lyap_doubles(lyap_plant_point_size(plant)), *values = lyap_doubles(count);
    for (size_t k = 0; k < count; k++)
        extremes[k] = (struct lyap_window){INFINITY, -INFINITY};
    for (int sample = 0; sample < SAMPLES; sample++) {
        draw(plant, &random, point);
        function(plant, work, point, values);
        for (size_t k = 0; k < count; k++)
            extremes[k] = (struct lyap_window){fmin(extremes[k].low, values[k]),
                                               fmax(extremes[k].high, values[k])};
    }
    free(work), free(point), free(values);
}

void lyap_plausible_readings(const struct lyap_plant *plant, struct lyap_window *plausible)
{
    find_extremes(plant, lyap_plant_measure, plant->outputs, plausible);
    for (size_t o = 0; o < plant->outputs; o++) {
        const struct lyap_output *output = &plant->output[o];
        struct lyap_window range = plausible[o];
        /* Samples miss the extremes of an expression, so it gets more room. */
        double room = 8 * FAR * (range.high - range.low);
        if (output->variable >= 0) {
            range = range_of(&plant->variable[output->variable]);
            room = FAR * lyap_variable_span(&plant->variable[output->variable]);
        }
        room += LYAP_GATE_SIGMAS * output->noise + output->resolution + output->wrap;
        if (output->wrap > 0) /* the reading tells nothing of the number of turns */
            range = (struct lyap_window){fmin(range.low, 0), fmax(range.high, 0)};
        plausible[o] = room >= 0 ? (struct lyap_window){range.low - room, range.high + room}
                                 : (struct lyap_window){-INFINITY, INFINITY};
    }
}

void lyap_ageing_directions(const struct lyap_plant *plant, int *direction)
{
    struct lyap_window rate[LYAP_MAX_CONTEXTS];
    find_extremes(plant, lyap_plant_context_rates, plant->contexts, rate);
    for (size_t j = 0; j < plant->contexts; j++)
        direction[j] = (rate[j].high > 0) - (rate[j].low < 0);
}
