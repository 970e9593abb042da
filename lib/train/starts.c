#include "train/starts.h"

#include "base/number.h"
#include "plant/constraints.h"
#include "reference/reference.h"

#include <string.h>

#define CAUTIOUS_REACH 0.25
#define ROOM_SHARE 0.5 /* of the way from the equilibrium to the nearest edge of a range */
#define MOST_PULLS 8
/* Contexts are drawn beyond their range and put back, so that a tenth land at each edge. */
#define CONTEXT_REACH 0.625
/* A context beyond its range stops the loop, so episodes start this share of it inside. */
#define CONTEXT_INSET 0.01

int lyap_starts_read_sizes(const struct lyap_plant *plant, const struct lyap_named_list *list,
                           double *sizes, struct lyap_error *error)
{
    for (size_t k = 0; k < list->count; k++) {
        const struct lyap_named *entry = &list->entry[k];
        size_t first, count;
        if (lyap_plant_find(plant, entry->name, entry->place, &first, &count, error))
            return -1;
        if (first >= plant->states)
            return lyap_fail_at(error, entry->place,
                                "'%s' is not a state; training covers all of the context's range",
                                entry->name);
    }
    return lyap_plant_assign(plant, list, sizes, error);
}

/* Of a default start: the state's scale, or less where an edge of its range is near. */
static double full_size(const struct lyap_plant *plant, size_t index)
{
    const struct lyap_variable *state = &plant->variable[index];
    double low = fmax(state->min, state->limit_min), high = fmin(state->max, state->limit_max);
    double rest = lyap_plant_nominal(plant)[index], room = fmin(high - rest, rest - low);
    room = room > 0 ? room : (high - low) / 2;
    return fmin(state->scale, ROOM_SHARE * fmin(room, state->period ? state->period / 2 : room));
}

void lyap_starts_set_reach(struct lyap_problem *problem, struct lyap_reach reach)
{
    problem->reach = reach;
    for (size_t i = 0; i < problem->states; i++)
        problem->start_max[i] =
            fmax(reach.errors * full_size(problem->plant, i), problem->start_min[i]);
}

int lyap_starts_read(struct lyap_problem *problem, struct lyap_error *error)
{
    const struct lyap_config *config = problem->config;
    const struct lyap_plant *plant = problem->plant;
    if (lyap_starts_read_sizes(plant, &config->train_start_min, problem->start_min, error) ||
        lyap_starts_read_sizes(plant, &config->train_start_max, problem->start_max, error))
        return -1;
    if (config->train_start_max.count == 0)
        lyap_starts_set_reach(problem, (struct lyap_reach){.errors = CAUTIOUS_REACH});

    double largest = 0;
    for (size_t i = 0; i < plant->states; i++) {
        if (problem->start_min[i] > problem->start_max[i])
            return lyap_fail_at(error, lyap_config_place(config, "train.start.min"),
                                "train.start.min of %s is above train.start.max, %g",
                                plant->variable[i].name, problem->start_max[i]);
        largest = fmax(largest, problem->start_max[i]);
    }
    return largest > 0 ? 0
                       : lyap_fail_at(error, lyap_config_place(config, "train.start.max"),
                                      "train.start.max needs a size above 0 for some state");
}

/* What falls outside the range lands on its edge, where a network needs samples most. */
void lyap_problem_draw_context(const struct lyap_problem *problem, struct lyap_random *random,
                               const double *centre, double reach, double *context)
{
    for (size_t k = 0; k < problem->contexts; k++) {
        double low = problem->grid->axis[k].min, high = problem->grid->axis[k].max;
        double value = (centre ? centre[k] : (low + high) / 2) +
                       (high - low) * lyap_random_uniform(random, -reach, reach);
        context[k] = lyap_clamp(value, low, high);
    }
}

/* At rest at another setpoint, so that the episode is a step to the configured one. */
static bool draw_step(const struct lyap_problem *problem, struct lyap_random *random, double *work,
                      const double *context, double *start)
{
    const struct lyap_plant *plant = problem->plant;
    double from[LYAP_MAX_INPUTS];
    for (size_t k = 0; k < plant->setpoints; k++)
        from[k] = problem->base->setpoint[k] + problem->reach.steps *
                                                   full_size(plant, plant->setpoint_state[k]) *
                                                   lyap_random_uniform(random, -1, 1);
    return lyap_reference_point(plant, work, context, from, start, NULL);
}

static void draw_error(const struct lyap_problem *problem, struct lyap_random *random,
                       double *endpoints)
{
    memcpy(endpoints, endpoints + problem->point, problem->point * sizeof *endpoints);
    for (size_t i = 0; i < problem->states; i++) {
        if (problem->start_max[i] == 0)
            continue;
        const struct lyap_variable *state = &problem->plant->variable[i];
        double size = lyap_random_uniform(random, problem->start_min[i], problem->start_max[i]);
        endpoints[i] += lyap_random_bits(random) & 1 ? size : -size;
        endpoints[i] = fmax(endpoints[i], fmax(state->min, state->limit_min));
        endpoints[i] = fmin(endpoints[i], fmin(state->max, state->limit_max));
    }
}

static void scale_error(const struct lyap_problem *problem, double factor, double *endpoints)
{
    for (size_t i = 0; i < problem->states; i++)
        endpoints[i] += (factor - 1) * (endpoints[i] - endpoints[problem->point + i]);
}

/* Rollouts have no barrier, so a start is halved until twice its error breaks no constraint. */
static void keep_clear(const struct lyap_problem *problem, double *work, double *endpoints)
{
    if (lyap_plant_constraints(problem->plant)->expressions == 0)
        return;
    scale_error(problem, 2, endpoints);
    for (int k = 0; k < MOST_PULLS && lyap_constraint_broken(problem->plant, work, endpoints); k++)
        scale_error(problem, 0.5, endpoints);
    scale_error(problem, 0.5, endpoints);
}

void lyap_problem_draw_endpoints(const struct lyap_problem *problem, struct lyap_random *random,
                                 double *work, const double *context, double *endpoints)
{
    lyap_reference_point(problem->plant, work, context, problem->base->setpoint,
                         endpoints + problem->point, NULL);
    struct lyap_reach reach = problem->reach;
    bool steps = reach.steps && (!reach.errors || lyap_random_bits(random) & 1);
    if (!steps || !draw_step(problem, random, work, context, endpoints))
        draw_error(problem, random, endpoints);
    if (reach.errors || reach.steps)
        keep_clear(problem, work, endpoints);
}

void lyap_problem_draw_episode(const struct lyap_problem *problem, struct lyap_random *random,
                               double *work, double *endpoints)
{
    double context[LYAP_MAX_CONTEXTS];
    lyap_problem_draw_context(problem, random, NULL, CONTEXT_REACH, context);
    for (size_t k = 0; k < problem->contexts; k++) {
        const struct lyap_axis *axis = &problem->grid->axis[k];
        double inset = CONTEXT_INSET * (axis->max - axis->min);
        context[k] = lyap_clamp(context[k], axis->min + inset, axis->max - inset);
    }
    lyap_problem_draw_endpoints(problem, random, work, context, endpoints);
}
