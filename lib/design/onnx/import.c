#include "design/onnx/import.h"

#include "base/memory.h"
#include "config/text.h"
#include "design/design.h"
#include "design/onnx/onnx.h"
#include "model/imported.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct importer {
    const struct lyap_config *config;
    const struct lyap_plant *plant;
    const struct lyap_onnx *onnx;
    struct lyap_weights *weights;
    struct lyap_named_list observations;
    size_t *first; /* each observation's first column, then the width of them all */
    double *scaling;
    struct lyap_pool *pool;
};

static int assign_to_inputs(const struct lyap_plant *plant, const struct lyap_named_list *list,
                            double *values, struct lyap_error *error)
{
    size_t first_input = lyap_plant_order(plant), first, count;
    for (size_t k = 0; k < list->count; k++) {
        const struct lyap_named *entry = &list->entry[k];
        if (lyap_plant_find(plant, entry->name, entry->place, &first, &count, error))
            return -1;
        if (first < first_input)
            return lyap_fail_at(error, entry->place, "%s is not an input", entry->name);
        while (count--)
            values[first++ - first_input] = entry->value;
    }
    return 0;
}

static int read_scaling(struct importer *im, struct lyap_error *error)
{
    const struct lyap_config *config = im->config;
    const struct lyap_plant *plant = im->plant;
    const struct lyap_variable *input = LYAP_INPUTS(plant, plant->variable);
    size_t m = plant->inputs;
    double *offset = im->scaling = lyap_weights_add(im->weights, 2, m, "imported.fixed.scaling");
    for (size_t j = 0; j < m; j++) {
        offset[j] = config->import_unit_actions ? (input[j].max + input[j].min) / 2 : 0;
        offset[m + j] = config->import_unit_actions ? (input[j].max - input[j].min) / 2 : 1;
    }
    if (assign_to_inputs(plant, &config->import_action_offset, offset, error) ||
        assign_to_inputs(plant, &config->import_action_scale, offset + m, error))
        return -1;
    for (size_t j = 0; j < m; j++)
        if (offset[m + j] == 0)
            return lyap_fail_at(error, lyap_config_place(config, "import.action.scale"),
                                "a scale must not be 0");
    return 0;
}

/* The hold is a whole number of ticks, so any other rate would run the policy at a wrong one. */
static int read_period(struct importer *im, struct lyap_error *error)
{
    double ticks = im->config->fast_hz / im->config->import_hz;
    if (isnan(ticks))
        return 0;
    if (fabs(ticks - round(ticks)) > 0.01 * ticks)
        return lyap_fail_at(error, lyap_config_place(im->config, "import.hz"),
                            "clock.fast_hz, %g, is not a multiple of import.hz",
                            im->config->fast_hz);
    *lyap_weights_add(im->weights, 1, 1, "imported.fixed.period") = 1 / im->config->import_hz;
    return 0;
}

/* The states, and the context too if the network has room for it. */
static struct lyap_named_list usual_observations(struct importer *im)
{
    const struct lyap_plant *plant = im->plant;
    size_t all = lyap_plant_order(plant) - plant->parameters;
    size_t end = lyap_onnx_input_size(im->onnx) == all ? all : plant->states;
    struct lyap_named_list list = {0, lyap_pool_alloc(&im->pool, end, sizeof *list.entry)};
    for (const struct lyap_variable *v = plant->variable; v < plant->variable + end; v += v->size)
        list.entry[list.count++] = (struct lyap_named){v->group, v->group, NAN, v->place};
    return list;
}

static int read_observations(struct importer *im, struct lyap_error *error)
{
    const struct lyap_plant *plant = im->plant;
    const struct lyap_named_list *given = &im->config->import_observations;
    struct lyap_graph *graph = lyap_graph_new();
    lyap_node point = lyap_graph_input(graph, 1, lyap_plant_point_size(plant)), part = point;
    const struct lyap_policy_nodes query = {LYAP_NO_NODE, point, point, LYAP_NO_NODE, NULL};
    im->observations = given->count ? *given : usual_observations(im);
    im->first = lyap_pool_alloc(&im->pool, im->observations.count + 1, sizeof *im->first);
    for (size_t k = 0; k < im->observations.count && part != LYAP_NO_NODE; k++) {
        const struct lyap_named *entry = &im->observations.entry[k];
        char key[64];
        snprintf(key, sizeof key, "imported.observation.%zu", k);
        lyap_weights_set_note(im->weights, key, "%s", entry->text);
        part = lyap_imported_observe(graph, plant, &query, im->scaling, entry->text,
                                     (struct lyap_place){entry->place.file, entry->place.line, 0},
                                     error);
        im->first[k + 1] =
            im->first[k] + (part == LYAP_NO_NODE ? 0 : lyap_graph_width(graph, part));
    }
    lyap_graph_free(graph);
    if (part == LYAP_NO_NODE)
        return -1;
    if (im->first[im->observations.count] == lyap_onnx_input_size(im->onnx))
        return 0;
    return lyap_fail_at(error, lyap_config_place(im->config, "import.observations"),
                        "the network takes %zu numbers, and %s %zu", lyap_onnx_input_size(im->onnx),
                        given->count ? "import.observations gives"
                                     : "without import.observations it gets the states, which are",
                        im->first[im->observations.count]);
}

/* A name is an observation's, for all of its columns, or one such as "field[3]". */
static int assign_column(const struct importer *im, const struct lyap_named *entry, double *values,
                         struct lyap_error *error)
{
    struct lyap_spelling spelling = {.typed = entry->name};
    bool found = false;
    for (size_t k = 0; k < im->observations.count; k++) {
        const char *name = im->observations.entry[k].name;
        lyap_spelling_offer(&spelling, name);
        for (size_t i = im->first[k];
             i < im->first[k + 1] && !strncmp(entry->name, name, strlen(name)); i++) {
            const char *rest = entry->name + strlen(name);
            char index[32];
            snprintf(index, sizeof index, "[%zu]", i - im->first[k]);
            if (!*rest || !strcmp(rest, index))
                values[i] = entry->value, found = true;
        }
    }
    return found ? 0
                 : lyap_fail_at(error, entry->place, "'%.100s' is not an observation%s",
                                entry->name, spelling.hint);
}

/* row = row op (the list's values, or `usual` where it names none) */
static int apply_list(const struct importer *im, struct lyap_graph *graph, lyap_node *row,
                      enum lyap_op op, const struct lyap_named_list *list, double usual,
                      struct lyap_error *error)
{
    size_t width = lyap_graph_width(graph, *row);
    double *values = lyap_doubles(width);
    int status = 0;
    for (size_t i = 0; i < width; i++)
        values[i] = usual;
    for (size_t k = 0; k < list->count && !status; k++)
        status = assign_column(im, &list->entry[k], values, error);
    *row = lyap_graph_binary(graph, op, *row, lyap_graph_constant(graph, 1, width, values));
    free(values);
    return status;
}

static lyap_node clipped(struct lyap_graph *graph, lyap_node row, double limit)
{
    if (isnan(limit))
        return row;
    row = lyap_graph_binary(graph, LYAP_OP_MAX, row, lyap_graph_scalar(graph, -limit));
    return lyap_graph_binary(graph, LYAP_OP_MIN, row, lyap_graph_scalar(graph, limit));
}

static int store_network(const struct importer *im, struct lyap_graph *graph,
                         struct lyap_error *error)
{
    const struct lyap_config *config = im->config;
    lyap_node row = lyap_graph_input(graph, 1, lyap_onnx_input_size(im->onnx));
    if (apply_list(im, graph, &row, LYAP_OP_SUB, &config->import_mean, 0, error) ||
        apply_list(im, graph, &row, LYAP_OP_DIV, &config->import_std, 1, error))
        return -1;
    row = lyap_onnx_build(im->onnx, graph, clipped(graph, row, config->import_clip),
                          config->import_output, error);
    if (row == LYAP_NO_NODE)
        return -1;
    if (lyap_graph_width(graph, row) != im->plant->inputs)
        return lyap_fail_at(error, lyap_config_place(config, "import.output"),
                            "the network's output has %zu numbers, and the plant %zu input%s; "
                            "import.output chooses another",
                            lyap_graph_width(graph, row), im->plant->inputs,
                            im->plant->inputs == 1 ? "" : "s");
    bool to_unit = config->import_unit_actions && isnan(config->import_action_clip);
    return lyap_imported_store(
        im->weights, graph, clipped(graph, row, to_unit ? 1 : config->import_action_clip), error);
}

struct lyap_model *lyap_import(const struct lyap_config *config, const struct lyap_plant *plant,
                               const char *onnx_path, struct lyap_error *error)
{
    struct lyap_onnx *onnx = lyap_onnx_load(onnx_path, error);
    struct importer im = {config, plant, onnx,
                          .weights = onnx ? lyap_design(config, plant, error) : NULL};
    struct lyap_graph *graph = lyap_graph_new();
    struct lyap_model *model = NULL;
    if (im.weights && !read_scaling(&im, error) && !read_period(&im, error) &&
        !read_observations(&im, error) && !store_network(&im, graph, error)) {
        struct lyap_hash hash = lyap_onnx_hash(onnx);
        lyap_weights_set_note(im.weights, "imported.file", "%s", basename(onnx_path));
        lyap_weights_set_note(im.weights, "imported.sha256", "%s", hash.hex);
        model = lyap_model_new(onnx_path, im.weights, plant, error);
    }
    lyap_graph_free(graph);
    lyap_pool_free(im.pool);
    lyap_weights_free(im.weights);
    lyap_onnx_free(onnx);
    return model;
}
