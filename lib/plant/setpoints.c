#include "plant/setpoints.h"

#include "plant/constraints.h"

#include <math.h>
#include <stdlib.h>

/* A turn may change a value by this share of what a part of one does, as a period of 6.28 would. */
#define REPEATS 0.02
/* An irregular share, of a turn or a scale, at which no term vanishes by symmetry. */
#define ASIDE 0.3

static const char *pooled(char *text, struct lyap_pool **pool)
{
    const char *kept = lyap_pool_text(pool, text);
    free(text);
    return kept;
}

const char *lyap_suffixed_name(const struct lyap_variable *variable, const char *suffix,
                               struct lyap_pool **pool)
{
    return pooled(variable->size == 1
                      ? lyap_format("%s_%s", variable->group, suffix)
                      : lyap_format("%s%zu_%s", variable->group, variable->index, suffix),
                  pool);
}

/* Whether the setpoints from `first` on are all the elements of a sized state. */
static bool begins_whole_group(const struct lyap_plant *plant, size_t first)
{
    const struct lyap_variable *state = &plant->variable[plant->setpoint_state[first]];
    size_t last = first + state->size - 1;
    return state->size > 1 && !state->index && last < plant->setpoints &&
           plant->setpoint_state[last] == plant->setpoint_state[first] + state->size - 1;
}

size_t lyap_setpoints_bind(const struct lyap_plant *plant, struct lyap_graph *graph,
                           const lyap_node *rows, struct lyap_pool **pool,
                           struct lyap_binding *names)
{
    static const char *const suffix[] = {"setpoint", "setpoint_rate", "setpoint_acceleration"};
    size_t count = 0;
    for (size_t k = 0; k < LYAP_SETPOINT_ORDERS; k++) {
        for (size_t s = 0; s < plant->setpoints; s++) {
            const struct lyap_variable *state = &plant->variable[plant->setpoint_state[s]];
            names[count++] = (struct lyap_binding){lyap_suffixed_name(state, suffix[k], pool),
                                                   lyap_graph_columns(graph, rows[k], s, 1)};
            if (begins_whole_group(plant, s))
                names[count++] = (struct lyap_binding){
                    pooled(lyap_format("%s_%s", state->group, suffix[k]), pool),
                    lyap_graph_columns(graph, rows[k], s, state->size)};
        }
    }
    return count;
}

double *lyap_point_aside(const struct lyap_plant *plant)
{
    double *point = lyap_doubles(lyap_plant_point_size(plant));
    for (size_t v = 0; v < lyap_plant_point_size(plant); v++)
        point[v] =
            lyap_plant_nominal(plant)[v] + ASIDE * plant->variable[v].scale / (double)(2 + v);
    return point;
}

static size_t value_count(const struct lyap_plant *plant)
{
    return lyap_plant_order(plant) + plant->outputs + lyap_plant_constraints(plant)->count;
}

/* The rates, outputs and margins, off the nominal point and with one state turned. To free(). */
static double *values_at(const struct lyap_plant *plant, size_t state, double turned)
{
    size_t order = lyap_plant_order(plant);
    double *values = lyap_doubles(value_count(plant)), *point = lyap_point_aside(plant);
    double *work = lyap_doubles(lyap_plant_work_size(plant));
    point[state] += turned;
    lyap_plant_rates(plant, work, point, values);
    lyap_plant_measure(plant, work, point, values + order);
    lyap_constraint_margins(plant, work, point, values + order + plant->outputs);
    free(point), free(work);
    return values;
}

static bool repeats(const struct lyap_plant *plant, size_t state, double period)
{
    size_t order = lyap_plant_order(plant);
    double *before = values_at(plant, state, 0), *after = values_at(plant, state, period);
    double *between = values_at(plant, state, ASIDE * period);
    bool same = true;
    for (size_t k = 0; k < value_count(plant); k++) {
        double change = after[k] - before[k],
               wrap = k - order < plant->outputs ? plant->output[k - order].wrap : 0;
        same &= fabs(wrap > 0 ? remainder(change, wrap) : change) <=
                REPEATS * fabs(between[k] - before[k]);
    }
    free(before), free(after), free(between);
    return same;
}

void lyap_find_periods(struct lyap_plant *plant, struct lyap_variable *variable)
{
    for (const struct lyap_output *o = plant->output; o < plant->output + plant->outputs; o++) {
        if (o->wrap == 0 || o->variable < 0 || (size_t)o->variable >= plant->states)
            continue;
        struct lyap_variable *state = &variable[o->variable];
        if (isinf(state->min) && isinf(state->max) && isinf(state->limit_min) &&
            isinf(state->limit_max) && repeats(plant, (size_t)o->variable, o->wrap)) {
            state->period = o->wrap;
            plant->has_periods = true;
        }
    }
}

void lyap_nearest_turns(const struct lyap_plant *plant, const double *near, double *states)
{
    for (size_t i = 0; plant->has_periods && i < plant->states; i++) {
        double period = plant->variable[i].period;
        if (period > 0 && 2 * fabs(near[i] - states[i]) > period)
            states[i] += period * round((near[i] - states[i]) / period);
    }
}
