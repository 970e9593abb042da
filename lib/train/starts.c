#include "train/starts.h"

#include "train/validation.h"

#define CAUTIOUS_REACH 0.25
#define ROOM_SHARE 0.5 /* of the way from the equilibrium to the nearest edge of a range */
#define MOST_HALVINGS 5
#define MOST_MISSED                                                                                \
    3.5 /* per cent of ticks that the LQR may leave uncertified for a wider reach                  \
         */
/* Trials start this much farther out, since they are few and training's episodes are many. */
#define TRIAL_EXCESS 1.4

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

double lyap_starts_full_size(const struct lyap_plant *plant, size_t index)
{
    const struct lyap_variable *state = &plant->variable[index];
    double low = fmax(state->min, state->limit_min), high = fmin(state->max, state->limit_max);
    double rest = lyap_plant_nominal(plant)[index], room = fmin(high - rest, rest - low);
    room = room > 0 ? room : (high - low) / 2;
    return fmin(state->scale, ROOM_SHARE * fmin(room, state->period ? state->period / 2 : room));
}

static void set_reach(struct lyap_problem *problem, struct lyap_reach reach)
{
    problem->reach = reach;
    for (size_t i = 0; i < problem->states; i++)
        problem->start_max[i] =
            fmax(reach.errors * lyap_starts_full_size(problem->plant, i), problem->start_min[i]);
}

int lyap_starts_read(struct lyap_problem *problem, struct lyap_error *error)
{
    const struct lyap_config *config = problem->config;
    const struct lyap_plant *plant = problem->plant;
    if (lyap_starts_read_sizes(plant, &config->train_start_min, problem->start_min, error) ||
        lyap_starts_read_sizes(plant, &config->train_start_max, problem->start_max, error))
        return -1;
    if (config->train_start_max.count == 0)
        set_reach(problem, (struct lyap_reach){.errors = CAUTIOUS_REACH});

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

struct trials {
    struct lyap_problem *problem;
    struct lyap_validation validation;
    struct lyap_validation_result nearest; /* what the LQR misses there, no start is to blame for */
};

static struct lyap_validation_result try_reach(struct trials *trials, bool steps, double share)
{
    share *= TRIAL_EXCESS;
    set_reach(trials->problem, (struct lyap_reach){steps ? 0 : share, steps ? share : 0});
    return lyap_validation_run(&trials->validation, trials->problem->base, NULL);
}

static double widest_reach(struct trials *trials, bool steps)
{
    for (int halvings = 0; halvings < MOST_HALVINGS; halvings++) {
        struct lyap_validation_result seen = try_reach(trials, steps, ldexp(1, -halvings));
        if (seen.lost <= trials->nearest.lost &&
            seen.certified >= trials->nearest.certified - MOST_MISSED)
            return ldexp(1, -halvings);
    }
    return ldexp(1, -MOST_HALVINGS);
}

void lyap_starts_fit(struct lyap_problem *problem, size_t threads)
{
    if (!problem->reach.errors || !problem->learns_policy)
        return;
    struct trials trials = {problem, .validation = {problem, problem->quiet, problem->checks / 4,
                                                    threads, LYAP_STREAM_TRIALS}};
    trials.nearest = try_reach(&trials, false, ldexp(1, -MOST_HALVINGS));
    struct lyap_reach reach = {.errors = widest_reach(&trials, false)};
    if (problem->config->train_start_min.count == 0)
        reach.steps = widest_reach(&trials, true);
    set_reach(problem, reach);
    for (size_t i = 0; i < problem->states && problem->config->train_region.count == 0; i++)
        problem->region[i] = fmin(problem->region[i], problem->start_max[i]);
}
