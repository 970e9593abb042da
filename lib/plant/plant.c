/* Looking up and evaluating a loaded plant. */
#include "plant/dynamics.h"

#include "base/number.h"
#include "config/text.h"

#include <math.h>
#include <string.h>

bool lyap_plant_same_variables(const struct lyap_plant *a, const struct lyap_plant *b)
{
    bool same = !strcmp(a->layout.hex, b->layout.hex) && a->parameters == b->parameters;
    for (size_t v = a->states; same && v < lyap_plant_order(a); v++)
        same = !strcmp(a->variable[v].name, b->variable[v].name);
    return same;
}

int lyap_plant_check_kept(const struct lyap_plant *plant, const char *name, struct lyap_place place,
                          struct lyap_error *error)
{
    for (size_t k = 0; k < plant->states; k++)
        if (plant->variable[k].replaces && !strcmp(name, plant->variable[k].replaces))
            return lyap_fail_at(
                error, place,
                "%s has a setpoint, and so stands in for %s among the states; name it instead",
                plant->variable[k].name, name);
    return 0;
}

int lyap_plant_find(const struct lyap_plant *plant, const char *name, struct lyap_place place,
                    size_t *first, size_t *count, struct lyap_error *error)
{
    size_t variables = lyap_plant_point_size(plant), length = strcspn(name, "[");
    for (size_t k = 0; k < variables; k++) {
        const struct lyap_variable *variable = &plant->variable[k];
        bool whole = !strcmp(name, variable->group);
        if (whole || !strcmp(name, variable->name)) {
            *first = k;
            *count = whole ? variable->size : 1;
            return 0;
        }
    }
    struct lyap_spelling spelling = {.typed = name};
    if (lyap_plant_check_kept(plant, name, place, error))
        return -1;
    for (size_t k = 0; k < variables; k += plant->variable[k].size) {
        const struct lyap_variable *variable = &plant->variable[k];
        if (variable->size > 1 && !strncmp(name, variable->group, length) &&
            !variable->group[length])
            return lyap_fail_at(error, place, "no '%.80s': '%s' has whole indices from 0 to %zu",
                                name, variable->group, variable->size - 1);
        lyap_spelling_offer(&spelling, variable->group);
    }
    return lyap_fail_at(error, place, "the plant has no variable '%.80s'%s", name, spelling.hint);
}

int lyap_plant_assign(const struct lyap_plant *plant, const struct lyap_named_list *list,
                      double *point, struct lyap_error *error)
{
    /* Groups first, so that an element overrides its group wherever it is written. */
    for (int elements = 0; elements < 2; elements++)
        for (size_t k = 0; k < list->count; k++) {
            const struct lyap_named *entry = &list->entry[k];
            size_t first = 0, count = 0;
            if (lyap_plant_find(plant, entry->name, entry->place, &first, &count, error))
                return -1;
            for (size_t j = 0; j < count && (count == 1) == elements; j++)
                point[first + j] = entry->value;
        }
    return 0;
}

const double *lyap_plant_nominal(const struct lyap_plant *plant)
{
    return plant->dynamics->nominal;
}

double lyap_plant_balanced_unit(const struct lyap_plant *plant, size_t state)
{
    return plant->dynamics->factors.unit[state];
}

size_t lyap_plant_work_size(const struct lyap_plant *plant)
{
    return plant->dynamics->work_size;
}

void lyap_plant_rates(const struct lyap_plant *plant, double *work, const double *point,
                      double *rates)
{
    lyap_map_evaluate(&plant->dynamics->state_rates, work, point, rates);
    lyap_plant_context_rates(plant, work, point, LYAP_CONTEXT(plant, rates));
}

void lyap_plant_context_rates(const struct lyap_plant *plant, double *work, const double *point,
                              double *context_rates)
{
    lyap_map_evaluate(&plant->dynamics->context_rates, work, point, context_rates);
}

void lyap_plant_measure(const struct lyap_plant *plant, double *work, const double *point,
                        double *y)
{
    lyap_map_evaluate(&plant->dynamics->outputs, work, point, y);
}

void lyap_plant_output_gradient(const struct lyap_plant *plant, double *work, const double *point,
                                size_t output, double *gradient)
{
    const struct lyap_map *outputs = &plant->dynamics->outputs;
    double *whole = work + plant->dynamics->at.output_gradient;
    memset(whole, 0, lyap_plant_point_size(plant) * sizeof *whole);
    lyap_map_row_gradient_add(outputs, work, point, output, whole);
    memcpy(gradient, whole, lyap_plant_order(plant) * sizeof *gradient);
}

const double *lyap_plant_feedthrough(const struct lyap_plant *plant, const double *work)
{
    return LYAP_INPUTS(plant, work + plant->dynamics->at.output_gradient);
}

void lyap_plant_linearise(const struct lyap_plant *plant, double *work, const double *point)
{
    lyap_map_linearise(&plant->dynamics->state_rates, work, point);
    lyap_map_linearise(&plant->dynamics->context_rates, work, point);
}

void lyap_plant_linearised_rates(const struct lyap_plant *plant, double *work, const double *point,
                                 double *state_rates)
{
    lyap_map_extrapolate(&plant->dynamics->state_rates, work, point, state_rates);
}

void lyap_plant_jacobian(const struct lyap_plant *plant, const double *work, double *jacobian)
{
    lyap_map_jacobian(&plant->dynamics->state_rates, work, lyap_plant_point_size(plant),
                      plant->states, jacobian);
}

void lyap_plant_column(const struct lyap_plant *plant, const double *work, size_t variable,
                       double *column)
{
    lyap_map_column(&plant->dynamics->state_rates, work, variable, column);
    lyap_map_column(&plant->dynamics->context_rates, work, variable, LYAP_CONTEXT(plant, column));
}

void lyap_plant_adjoint(const struct lyap_plant *plant, const double *work, const double *weights,
                        double *gradient)
{
    memset(gradient, 0, lyap_plant_point_size(plant) * sizeof *gradient);
    lyap_map_adjoint_add(&plant->dynamics->state_rates, work, weights, gradient);
    lyap_map_adjoint_add(&plant->dynamics->context_rates, work, LYAP_CONTEXT(plant, weights),
                         gradient);
}

lyap_node lyap_plant_graph_limits(const struct lyap_plant *plant, struct lyap_graph *graph,
                                  bool upper)
{
    const struct lyap_variable *input = LYAP_INPUTS(plant, plant->variable);
    double limits[LYAP_MAX_INPUTS];
    for (size_t j = 0; j < plant->inputs; j++)
        limits[j] = upper ? input[j].max : input[j].min;
    return lyap_graph_constant(graph, 1, plant->inputs, limits);
}

lyap_node lyap_plant_graph_saturate(const struct lyap_plant *plant, struct lyap_graph *graph,
                                    lyap_node command)
{
    lyap_node low = lyap_plant_graph_limits(plant, graph, false);
    command = lyap_graph_binary(graph, LYAP_OP_MAX, command, low);
    return lyap_graph_binary(graph, LYAP_OP_MIN, command,
                             lyap_plant_graph_limits(plant, graph, true));
}

lyap_node lyap_plant_graph_rates(const struct lyap_plant *plant, struct lyap_graph *graph,
                                 lyap_node point)
{
    lyap_node states = lyap_map_graph(&plant->dynamics->state_rates, graph, point);
    if (!plant->contexts)
        return states;
    return lyap_graph_concat(graph, states,
                             lyap_map_graph(&plant->dynamics->context_rates, graph, point));
}

lyap_node lyap_plant_graph_nominal_parameters(const struct lyap_plant *plant,
                                              struct lyap_graph *graph, lyap_node point)
{
    if (!plant->parameters)
        return point;
    size_t end = lyap_plant_order(plant), first = end - plant->parameters;
    double value[LYAP_MAX_CONTEXTS];
    for (size_t v = first; v < end; v++)
        value[v - first] = plant->variable[v].initial;
    lyap_node values =
        lyap_graph_broadcast(graph, lyap_graph_constant(graph, 1, plant->parameters, value),
                             lyap_graph_rows(graph, point), plant->parameters);
    lyap_node before = lyap_graph_concat(graph, lyap_graph_columns(graph, point, 0, first), values);
    return lyap_graph_concat(graph, before, lyap_graph_columns(graph, point, end, plant->inputs));
}

static double setpoints_lag(const struct lyap_plant *plant, bool of_delay)
{
    double quickest = INFINITY, slowest = 0;
    for (size_t o = 0; o < plant->outputs; o++) {
        const struct lyap_output *output = &plant->output[o];
        double lag = of_delay ? output->delay : output->period;
        if (output->variable < (long)plant->states)
            quickest = fmin(quickest, lag);
        for (size_t s = 0; s < plant->setpoints; s++)
            if (output->variable == (long)plant->setpoint_state[s])
                slowest = fmax(slowest, lag);
    }
    return isfinite(quickest) ? fmax(quickest, slowest) : 0;
}

double lyap_plant_sample_period(const struct lyap_plant *plant)
{
    return setpoints_lag(plant, false);
}

double lyap_plant_sample_delay(const struct lyap_plant *plant)
{
    return setpoints_lag(plant, true);
}
