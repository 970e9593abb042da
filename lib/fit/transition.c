#include "fit/transition.h"

#include "base/memory.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define NUDGE 1e-7

struct lyap_transition lyap_transition_open(const struct lyap_plant *plant)
{
    size_t variables = lyap_plant_point_size(plant);
    return (struct lyap_transition){.plant = plant,
                                    .size = lyap_plant_order(plant) - plant->parameters,
                                    .work = lyap_doubles(lyap_plant_work_size(plant)),
                                    .probe = lyap_doubles(variables),
                                    .next = lyap_doubles(variables),
                                    .rates = lyap_doubles(variables),
                                    .variable = lyap_alloc(variables, sizeof(size_t))};
}

void lyap_transition_expect(struct lyap_transition *transition, double usual)
{
    if (usual <= transition->usual * 1.01 && usual >= transition->usual / 1.01)
        return;
    for (size_t k = 0; k < LYAP_COUNT(transition->stepper); k++) {
        lyap_stepper_free(transition->stepper[k]);
        transition->stepper[k] = NULL;
    }
    transition->usual = usual;
}

void lyap_transition_close(struct lyap_transition *transition)
{
    lyap_transition_expect(transition, NAN);
    free(transition->work);
    free(transition->probe);
    free(transition->next);
    free(transition->rates);
    free(transition->variable);
}

/* `stretch` is the span over the stepper's period. */
static const struct lyap_stepper *stepper_for(struct lyap_transition *transition, double span,
                                              double *stretch)
{
    double part = transition->usual / LYAP_TRANSITION_PARTS;
    size_t parts = span < part ? 1 : (size_t)lround(span / part);
    if (!transition->stepper[parts])
        transition->stepper[parts] = lyap_stepper_new(transition->plant, part * (double)parts);
    *stretch = span / (part * (double)parts);
    return transition->stepper[parts];
}

void lyap_transition_advance(struct lyap_transition *transition, const double *point, double span,
                             double *next)
{
    const struct lyap_plant *plant = transition->plant;
    double stretch;
    lyap_stepper_advance(stepper_for(transition, span, &stretch), transition->work, point, next);
    for (size_t i = 0; i < plant->states; i++)
        next[i] = point[i] + stretch * (next[i] - point[i]);
    if (transition->size > plant->states)
        lyap_plant_context_rates(plant, transition->work, point,
                                 LYAP_CONTEXT(plant, transition->rates));
    for (size_t i = plant->states; i < transition->size; i++)
        next[i] = point[i] + span * transition->rates[i];
}

void lyap_transition_jacobian(struct lyap_transition *transition, const double *point,
                              const double *next, double span, bool with_parameters,
                              double *jacobian)
{
    const struct lyap_plant *plant = transition->plant;
    size_t size = transition->size, count = 0;
    for (size_t v = 0; v < lyap_plant_point_size(plant); v++) {
        transition->probe[v] = v < size ? (point[v] + next[v]) / 2 : point[v];
        if (with_parameters || v < size || v >= lyap_plant_order(plant))
            transition->variable[count++] = v;
    }
    double stretch;
    const struct lyap_stepper *stepper = stepper_for(transition, span, &stretch);
    lyap_plant_linearise(plant, transition->work, transition->probe);
    struct lyap_columns columns =
        lyap_stepper_columns(stepper, transition->work, count, transition->variable);
    for (size_t k = 0; k < count; k++) {
        const double *column = lyap_columns_next(&columns);
        size_t v = transition->variable[k];
        for (size_t i = 0; i < plant->states; i++)
            jacobian[v * size + i] = (i == v) + stretch * (column[i] - (i == v));
    }
    for (size_t k = 0; k < count && size > plant->states; k++) {
        size_t v = transition->variable[k];
        lyap_plant_column(plant, transition->work, v, transition->rates);
        for (size_t i = plant->states; i < size; i++)
            jacobian[v * size + i] = (i == v) + span * transition->rates[i];
    }
}

void lyap_transition_differences(struct lyap_transition *transition, const double *point,
                                 const double *next, double span, double *jacobian)
{
    const struct lyap_plant *plant = transition->plant;
    size_t size = transition->size, variables = lyap_plant_point_size(plant);
    double *probe = memcpy(transition->probe, point, variables * sizeof *point);
    for (size_t v = 0; v < variables; v++) {
        probe[v] += NUDGE * (plant->variable[v].scale + fabs(point[v]));
        lyap_transition_advance(transition, probe, span, transition->next);
        for (size_t i = 0; i < size; i++)
            jacobian[v * size + i] = (transition->next[i] - next[i]) / (probe[v] - point[v]);
        probe[v] = point[v];
    }
}
