#include "design/onnx/import.h"

#include "base/memory.h"
#include "design/design.h"
#include "design/onnx/observations.h"
#include "design/onnx/onnx.h"
#include "model/stored_graph.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

struct importer {
    const struct lyap_config *config;
    const struct lyap_plant *plant;
    const struct lyap_onnx *onnx;
    struct lyap_weights *weights; /* of the policy alone */
    struct lyap_observations observations;
    /* For each input of the network: the entry of import.recurrent that feeds it, or NULL. */
    const struct lyap_named *fed_by[LYAP_ONNX_MAX_INPUTS];
    size_t recurrent; /* numbers in those inputs */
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
    double *offset = lyap_weights_add(im->weights, 2, m, "imported.fixed.scaling");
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

struct name_list {
    char text[160];
};

static struct name_list list_names(const struct lyap_onnx *onnx, __typeof__(lyap_onnx_input) *name)
{
    struct name_list list = {""};
    for (size_t k = 0, used = 0; name(onnx, k) && used < sizeof list.text; k++)
        used += (size_t)snprintf(list.text + used, sizeof list.text - used, "%s%.100s",
                                 k ? ", " : "", name(onnx, k));
    return list;
}

/* The count of the names, if it is none of them. */
static size_t find_name(const struct lyap_onnx *onnx, __typeof__(lyap_onnx_input) *name,
                        const char *wanted)
{
    size_t k = 0;
    while (name(onnx, k) && strcmp(name(onnx, k), wanted) != 0)
        k++;
    return k;
}

static int read_recurrent(struct importer *im, struct lyap_error *error)
{
    const struct lyap_named_list *pairs = &im->config->import_recurrent;
    const struct lyap_onnx *onnx = im->onnx;
    for (size_t k = 0; k < pairs->count; k++) {
        const struct lyap_named *pair = &pairs->entry[k];
        size_t input = find_name(onnx, lyap_onnx_input, pair->name);
        if (!lyap_onnx_input(onnx, input))
            return lyap_fail_at(error, pair->place,
                                "'%.100s' is not among the network's inputs: %s", pair->name,
                                list_names(onnx, lyap_onnx_input).text);
        if (!lyap_onnx_output(onnx, find_name(onnx, lyap_onnx_output, pair->text)))
            return lyap_fail_at(error, pair->place,
                                "'%.100s' is not among the network's outputs: %s", pair->text,
                                list_names(onnx, lyap_onnx_output).text);
        im->recurrent += im->fed_by[input] ? 0 : lyap_onnx_input_width(onnx, input);
        im->fed_by[input] = pair;
    }
    return 0;
}

static int explain_misfit(const struct importer *im, size_t room, struct lyap_error *error)
{
    const struct lyap_observations *all = &im->observations;
    const struct lyap_onnx *onnx = im->onnx;
    size_t given = all->width + all->past;
    lyap_fail_at(error, lyap_config_place(im->config, "import.observations"),
                 "the network takes %zu numbers%s, and %s %zu%s", room,
                 im->recurrent ? " beside its recurrent state" : "",
                 im->config->import_observations.count
                     ? "import.observations gives"
                     : "without import.observations it gets the states, which are",
                 given, all->past ? " with their history" : "");
    if (given < room && lyap_onnx_input(onnx, 1) && lyap_onnx_output(onnx, 1))
        return lyap_fail(error,
                         "%s. For a recurrent state, pair its inputs (%s) with its outputs "
                         "(%s) in import.recurrent",
                         error->text, list_names(onnx, lyap_onnx_input).text,
                         list_names(onnx, lyap_onnx_output).text);
    if (room && room % all->width == 0)
        return lyap_fail(error, "%s; import.history.length: %zu would fit", error->text,
                         room / all->width);
    return -1;
}

static int read_observations(struct importer *im, struct lyap_error *error)
{
    struct lyap_observations *all = &im->observations;
    size_t room = lyap_onnx_input_size(im->onnx) - im->recurrent;
    if (lyap_observations_read(all, im->config, im->plant, room, im->weights, &im->pool, error))
        return -1;
    if (all->past + im->recurrent > LYAP_MAX_KEPT)
        return lyap_fail_at(
            error,
            lyap_config_place(im->config, all->past ? "import.history.length" : "import.recurrent"),
            "the history and the recurrent state have %zu numbers, and may have %d",
            all->past + im->recurrent, LYAP_MAX_KEPT);
    return all->width + all->past == room ? 0 : explain_misfit(im, room, error);
}

static lyap_node clipped(struct lyap_graph *graph, lyap_node row, double limit)
{
    if (isnan(limit))
        return row;
    row = lyap_graph_binary(graph, LYAP_OP_MAX, row, lyap_graph_scalar(graph, -limit));
    return lyap_graph_binary(graph, LYAP_OP_MIN, row, lyap_graph_scalar(graph, limit));
}

static lyap_node followed(struct lyap_graph *graph, lyap_node row, lyap_node next)
{
    if (row == LYAP_NO_NODE)
        return next;
    return next == LYAP_NO_NODE ? row : lyap_graph_concat(graph, row, next);
}

/* The network's inputs one after another: recurrent ones from the end of `stored`. */
static lyap_node fill_inputs(const struct importer *im, struct lyap_graph *graph, lyap_node shown,
                             lyap_node stored)
{
    size_t next_shown = 0, next_stored = lyap_graph_width(graph, stored) - im->recurrent;
    lyap_node row = LYAP_NO_NODE;
    for (size_t k = 0; lyap_onnx_input(im->onnx, k); k++) {
        size_t width = lyap_onnx_input_width(im->onnx, k);
        size_t *next = im->fed_by[k] ? &next_stored : &next_shown;
        row = followed(graph, row,
                       lyap_graph_columns(graph, im->fed_by[k] ? stored : shown, *next, width));
        *next += width;
    }
    return row;
}

/* Returns the action, and adds the next recurrent state to `kept`. LYAP_NO_NODE on error. */
static lyap_node build_network(const struct importer *im, struct lyap_graph *graph, lyap_node row,
                               lyap_node *kept, struct lyap_error *error)
{
    const char *names[1 + LYAP_ONNX_MAX_INPUTS] = {im->config->import_output};
    lyap_node outputs[LYAP_COUNT(names)];
    size_t count = 1;
    for (size_t k = 0; lyap_onnx_input(im->onnx, k); k++)
        if (im->fed_by[k])
            names[count++] = im->fed_by[k]->text;
    if (lyap_onnx_build(im->onnx, graph, row, count, names, outputs, error))
        return LYAP_NO_NODE;
    for (size_t k = 0, next = 1; lyap_onnx_input(im->onnx, k); k++) {
        const struct lyap_named *pair = im->fed_by[k];
        if (pair && lyap_graph_width(graph, outputs[next]) != lyap_onnx_input_width(im->onnx, k)) {
            lyap_fail_at(error, pair->place, "'%.100s' takes %zu numbers, and '%.100s' has %zu",
                         pair->name, lyap_onnx_input_width(im->onnx, k), pair->text,
                         lyap_graph_width(graph, outputs[next]));
            return LYAP_NO_NODE;
        }
        *kept = pair ? followed(graph, *kept, outputs[next++]) : *kept;
    }
    return outputs[0];
}

static int store_network(const struct importer *im, struct lyap_graph *graph,
                         struct lyap_error *error)
{
    const struct lyap_config *config = im->config;
    const struct lyap_observations *all = &im->observations;
    size_t size = all->past + im->recurrent;
    lyap_node stored = lyap_graph_input(graph, 1, all->width + (size ? 1 + size : 0));
    lyap_node shown = lyap_graph_columns(graph, stored, 0, all->width), kept = LYAP_NO_NODE;
    if (lyap_observations_scale(all, graph, &shown, error))
        return -1;
    shown = clipped(graph, shown, config->import_clip);
    if (all->past) {
        kept = lyap_graph_columns(graph, stored, all->width + 1, all->past);
        shown = lyap_observations_stack(all, graph, shown,
                                        lyap_graph_columns(graph, stored, all->width, 1), &kept);
    }
    lyap_node action =
        build_network(im, graph, fill_inputs(im, graph, shown, stored), &kept, error);
    if (action == LYAP_NO_NODE)
        return -1;
    if (lyap_graph_width(graph, action) != im->plant->inputs)
        return lyap_fail_at(error, lyap_config_place(config, "import.output"),
                            "the network's output has %zu numbers, and the plant %zu input%s; "
                            "import.output chooses among %s",
                            lyap_graph_width(graph, action), im->plant->inputs,
                            im->plant->inputs == 1 ? "" : "s",
                            list_names(im->onnx, lyap_onnx_output).text);
    if (size)
        *lyap_weights_add(im->weights, 1, 1, "imported.fixed.kept") = (double)size;
    bool to_unit = config->import_unit_actions && isnan(config->import_action_clip);
    action = clipped(graph, action, to_unit ? 1 : config->import_action_clip);
    return lyap_stored_graph_write(im->weights, graph, followed(graph, action, kept), error);
}

/* The design comes last, since it may take long and a mistake should not wait for it. */
static struct lyap_model *add_design(const struct importer *im, const char *onnx_path,
                                     struct lyap_error *error)
{
    const struct lyap_weights *policy = im->weights;
    struct lyap_weights *weights = lyap_design(im->config, im->plant, error);
    if (!weights)
        return NULL;
    for (const struct lyap_tensor *t = policy->tensor; t < policy->tensor + policy->tensors; t++)
        memcpy(lyap_weights_add(weights, t->rows, t->columns, "%s", t->name), t->values,
               t->rows * t->columns * sizeof *t->values);
    for (size_t k = 0; k < policy->notes; k++)
        lyap_weights_set_note(weights, policy->note[k].key, "%s", policy->note[k].text);
    struct lyap_hash hash = lyap_onnx_hash(im->onnx);
    lyap_weights_set_note(weights, "imported.file", "%s", basename(onnx_path));
    lyap_weights_set_note(weights, "imported.sha256", "%s", hash.hex);
    struct lyap_model *model = lyap_model_new(onnx_path, weights, im->plant, error);
    lyap_weights_free(weights);
    return model;
}

struct lyap_model *lyap_import(const struct lyap_config *config, const struct lyap_plant *plant,
                               const char *onnx_path, struct lyap_error *error)
{
    struct lyap_onnx *onnx = lyap_onnx_load(onnx_path, error);
    struct importer im = {config, plant, onnx, .weights = lyap_weights_new()};
    struct lyap_graph *graph = lyap_graph_new();
    struct lyap_model *model = NULL;
    if (onnx && !read_scaling(&im, error) && !read_period(&im, error) &&
        !read_recurrent(&im, error) && !read_observations(&im, error) &&
        !store_network(&im, graph, error))
        model = add_design(&im, onnx_path, error);
    lyap_graph_free(graph);
    lyap_pool_free(im.pool);
    lyap_weights_free(im.weights);
    lyap_onnx_free(onnx);
    return model;
}
