#include "design/onnx/observations.h"

#include "base/memory.h"
#include "config/text.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* As the choices of import.history. */
enum {
    FRAMES,
    TERMS,
    ELEMENTS
};
enum {
    OLDEST_FIRST,
    NEWEST_FIRST
};
enum {
    REPEAT,
    ZEROS
};

/* The states, and the context too if the network has room for it. */
static struct lyap_named_list usual_observations(const struct lyap_plant *plant, size_t room,
                                                 struct lyap_pool **pool)
{
    size_t all = lyap_plant_order(plant) - plant->parameters;
    size_t end = room == all ? all : plant->states;
    struct lyap_named_list list = {0, lyap_pool_alloc(pool, end, sizeof *list.entry)};
    for (const struct lyap_variable *v = plant->variable; v < plant->variable + end; v += v->size)
        list.entry[list.count++] = (struct lyap_named){v->group, v->group, NAN, v->place};
    return list;
}

static int read_widths(struct lyap_observations *all, const struct lyap_plant *plant,
                       struct lyap_weights *weights, struct lyap_error *error)
{
    struct lyap_graph *graph = lyap_graph_new();
    lyap_node point = lyap_graph_input(graph, 1, lyap_plant_point_size(plant));
    const struct lyap_policy_nodes query = {LYAP_NO_NODE, point, point, LYAP_NO_NODE, NULL};
    int status = 0;
    for (size_t k = 0; k < all->list.count && !status; k++) {
        const struct lyap_named *entry = &all->list.entry[k];
        const struct lyap_place place = {entry->place.file, entry->place.line, 0};
        char key[64];
        snprintf(key, sizeof key, "imported.observation.%zu", k);
        lyap_weights_set_note(weights, key, "%s", entry->text);
        lyap_node part = lyap_imported_observe(graph, plant, &query, lyap_imported_origin(weights),
                                               entry->text, place, error);
        if (part == LYAP_NO_NODE)
            status = -1;
        else if ((all->width += lyap_graph_width(graph, part)) > LYAP_MAX_OBSERVATIONS)
            status = lyap_fail_at(error, place, "the observations have more than %d numbers",
                                  LYAP_MAX_OBSERVATIONS);
        all->first[k + 1] = all->width;
    }
    lyap_graph_free(graph);
    return status;
}

static size_t width_of(const struct lyap_observations *all, size_t k)
{
    return all->first[k + 1] - all->first[k];
}

static int assign_length(struct lyap_observations *all, const struct lyap_named *entry,
                         struct lyap_error *error)
{
    struct lyap_spelling spelling = {.typed = entry->name};
    if (entry->value != floor(entry->value))
        return lyap_fail_at(error, entry->place, "a history's length is a whole number");
    for (size_t k = 0; k < all->list.count; k++) {
        lyap_spelling_offer(&spelling, all->list.entry[k].name);
        if (!strcmp(entry->name, all->list.entry[k].name)) {
            all->length[k] = (size_t)entry->value;
            return 0;
        }
    }
    return lyap_fail_at(error, entry->place, "'%.100s' is not an observation%s", entry->name,
                        spelling.hint);
}

static int read_lengths(struct lyap_observations *all, struct lyap_error *error)
{
    const struct lyap_named_list *own = &all->config->import_history_lengths;
    for (size_t k = 0; k < all->list.count; k++)
        all->length[k] = (size_t)all->config->import_history_length;
    for (size_t k = 0; k < own->count; k++)
        if (assign_length(all, &own->entry[k], error))
            return -1;
    for (size_t k = 0; k < all->list.count; k++) {
        all->first_past[k] = all->past;
        all->past += (all->length[k] - 1) * width_of(all, k);
    }
    return 0;
}

int lyap_observations_read(struct lyap_observations *observations, const struct lyap_config *config,
                           const struct lyap_plant *plant, size_t room,
                           struct lyap_weights *weights, struct lyap_pool **pool,
                           struct lyap_error *error)
{
    struct lyap_named_list list =
        config->import_observations.count
            ? config->import_observations
            : usual_observations(plant, room / (size_t)config->import_history_length, pool);
    *observations = (struct lyap_observations){
        config, list, .first = lyap_pool_alloc(pool, list.count + 1, sizeof(size_t)),
        .length = lyap_pool_alloc(pool, list.count, sizeof(size_t)),
        .first_past = lyap_pool_alloc(pool, list.count, sizeof(size_t))};
    return read_widths(observations, plant, weights, error) ? -1
                                                            : read_lengths(observations, error);
}

/* A name is an observation's, for all of its columns, or one such as "field[3]". */
static int assign_column(const struct lyap_observations *all, const struct lyap_named *entry,
                         double *values, struct lyap_error *error)
{
    struct lyap_spelling spelling = {.typed = entry->name};
    bool found = false;
    for (size_t k = 0; k < all->list.count; k++) {
        const char *name = all->list.entry[k].name;
        lyap_spelling_offer(&spelling, name);
        for (size_t i = all->first[k];
             i < all->first[k + 1] && !strncmp(entry->name, name, strlen(name)); i++) {
            const char *rest = entry->name + strlen(name);
            char index[32];
            snprintf(index, sizeof index, "[%zu]", i - all->first[k]);
            if (!*rest || !strcmp(rest, index))
                values[i] = entry->value, found = true;
        }
    }
    return found ? 0
                 : lyap_fail_at(error, entry->place, "'%.100s' is not an observation%s",
                                entry->name, spelling.hint);
}

/* row = row op (the list's values, or `usual` where it names none) */
static int apply_list(const struct lyap_observations *all, struct lyap_graph *graph, lyap_node *row,
                      enum lyap_op op, const struct lyap_named_list *list, double usual,
                      struct lyap_error *error)
{
    size_t width = lyap_graph_width(graph, *row);
    double *values = lyap_doubles(width);
    int status = 0;
    for (size_t i = 0; i < width; i++)
        values[i] = usual;
    for (size_t k = 0; k < list->count && !status; k++)
        status = assign_column(all, &list->entry[k], values, error);
    *row = lyap_graph_binary(graph, op, *row, lyap_graph_constant(graph, 1, width, values));
    free(values);
    return status;
}

int lyap_observations_scale(const struct lyap_observations *observations, struct lyap_graph *graph,
                            lyap_node *frame, struct lyap_error *error)
{
    const struct lyap_config *config = observations->config;
    if (apply_list(observations, graph, frame, LYAP_OP_SUB, &config->import_mean, 0, error))
        return -1;
    return apply_list(observations, graph, frame, LYAP_OP_DIV, &config->import_std, 1, error);
}

/* Where element j of observation k, as it was `age` steps ago, lies in a frame and its past. */
static size_t place_of(const struct lyap_observations *all, size_t k, size_t j, size_t age)
{
    return age ? all->width + all->first_past[k] + (age - 1) * width_of(all, k) + j
               : all->first[k] + j;
}

/* A stand-in for each number of the past: itself a step newer, or else its present value. */
static lyap_node newer(const struct lyap_observations *all, struct lyap_graph *graph, lyap_node row,
                       bool by_a_step)
{
    size_t *index = lyap_alloc(all->past, sizeof *index), *next = index;
    for (size_t k = 0; k < all->list.count; k++)
        for (size_t age = 1; age < all->length[k]; age++)
            for (size_t j = 0; j < width_of(all, k); j++)
                *next++ = place_of(all, k, j, by_a_step ? age - 1 : 0);
    lyap_node result = lyap_graph_gather(graph, row, all->past, index);
    free(index);
    return result;
}

/* Lists the places of observations `first` to `end`, which are stacked as one. */
static size_t *list_block(const struct lyap_observations *all, size_t first, size_t end,
                          size_t *index)
{
    size_t length = all->length[first], width = all->first[end] - all->first[first];
    bool by_element = all->config->import_history_layout == ELEMENTS;
    for (size_t time = 0; time < length; time++) {
        size_t age = all->config->import_history_order == NEWEST_FIRST ? time : length - 1 - time;
        for (size_t k = first, column = 0; k < end; k++)
            for (size_t j = 0; j < width_of(all, k); j++, column++)
                index[by_element ? column * length + time : time * width + column] =
                    place_of(all, k, j, age);
    }
    return index + length * width;
}

lyap_node lyap_observations_stack(const struct lyap_observations *observations,
                                  struct lyap_graph *graph, lyap_node frame, lyap_node steps,
                                  lyap_node *past)
{
    const struct lyap_observations *all = observations;
    if (all->config->import_history_start == REPEAT) { /* the past is zeros at a start */
        lyap_node starts = lyap_graph_sub(graph, lyap_graph_scalar(graph, 1),
                                          lyap_graph_unary(graph, LYAP_OP_STEP, steps));
        lyap_node filling = lyap_graph_binary(graph, LYAP_OP_GATE, frame, starts);
        *past = lyap_graph_add(graph, *past, newer(all, graph, filling, false));
    }
    lyap_node row = lyap_graph_concat(graph, frame, *past);
    size_t *index = lyap_alloc(all->width + all->past, sizeof *index), *next = index;
    for (size_t first = 0, end = 0; first < all->list.count; first = end) {
        while (++end < all->list.count && all->config->import_history_layout == FRAMES &&
               all->length[end] == all->length[first])
            continue;
        next = list_block(all, first, end, next);
    }
    lyap_node stack = lyap_graph_gather(graph, row, all->width + all->past, index);
    free(index);
    *past = newer(all, graph, row, true);
    return stack;
}
