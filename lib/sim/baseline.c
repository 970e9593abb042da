#include "sim/baseline.h"

#include "base/memory.h"
#include "sim/baseline_law.h"

#include <stdlib.h>
#include <string.h>

#define MAX_BASELINES 64

struct baseline_reader {
    const struct lyap_setup *setup;
    const char *const *overrides;
    size_t override_count;
    struct lyap_pool **pool;
    struct lyap_error *error;
};

static int read_law(const struct baseline_reader *reader, const struct lyap_yaml *node,
                    struct lyap_baseline *baseline)
{
    const struct lyap_plant *plant = reader->setup->plant;
    const struct lyap_yaml *integrals = lyap_yaml_get(node, "integrals");
    if (lyap_yaml_keys(node, "command|integrals", reader->error))
        return -1;
    return lyap_formula_law(plant, lyap_yaml_get(node, "command"), integrals, &baseline->command,
                            &baseline->integrands, reader->error);
}

static int assign(const struct baseline_reader *reader, const struct lyap_yaml *map,
                  const char *allowed, double *point)
{
    struct lyap_named_list list = {0};
    return lyap_named_read(map, allowed, reader->pool, &list, reader->error) ||
           lyap_plant_assign(reader->setup->plant, &list, point, reader->error);
}

static int read_lqr(const struct baseline_reader *reader, const struct lyap_yaml *node,
                    struct lyap_baseline *baseline)
{
    const struct lyap_plant *plant = reader->setup->plant;
    const struct lyap_yaml *context = lyap_yaml_get(node, "context");
    size_t first_input = lyap_plant_order(plant), size = first_input + plant->inputs;
    double *weights = lyap_pool_alloc(reader->pool, size, sizeof *weights);
    double *point = lyap_pool_alloc(reader->pool, size, sizeof *point);
    for (size_t i = 0; i < size; i++) {
        weights[i] = i >= first_input;
        point[i] = plant->variable[i].initial;
    }
    if (lyap_yaml_keys(node, "lqr|context", reader->error) ||
        assign(reader, lyap_yaml_get(node, "lqr"), "[0, inf)", weights) ||
        assign(reader, context, "(-inf, inf)", point))
        return -1;
    double *gain = lyap_pool_alloc(reader->pool, plant->inputs * plant->states, sizeof *gain);
    if (lyap_baseline_lqr_gain(plant, weights, LYAP_CONTEXT(plant, point),
                               reader->setup->controller->setpoint, gain, reader->error))
        return lyap_yaml_fail(node, reader->error, "%s", reader->error->text);
    baseline->weights = weights;
    baseline->scheduled = !context;
    baseline->gain = context ? gain : NULL;
    baseline->context = LYAP_CONTEXT(plant, point);
    return 0;
}

/* As --set would take it, but that a model's path is relative to this file. */
static const char *as_override(const struct baseline_reader *reader, const struct lyap_yaml *entry)
{
    bool is_path = !strcmp(entry->key, "model") && *entry->text;
    char *path = is_path ? lyap_path_beside(entry->place.file, entry->text) : NULL;
    char *text = lyap_format("%s=%s", entry->key, path ? path : entry->text);
    const char *kept = lyap_pool_text(reader->pool, text);
    free(text);
    free(path);
    return kept;
}

static int read_variant(const struct baseline_reader *reader, const struct lyap_yaml *node,
                        struct lyap_baseline *baseline)
{
    const struct lyap_yaml *set = lyap_yaml_get(node, "set");
    const struct lyap_config *config = reader->setup->config;
    if (lyap_yaml_keys(node, "set", reader->error) ||
        lyap_yaml_expect(set, LYAP_YAML_MAP, reader->error))
        return -1;
    size_t given = reader->override_count, count = given + set->count;
    const char **overrides = lyap_pool_alloc(reader->pool, count, sizeof *overrides);
    for (size_t i = 0; i < count; i++) {
        if (i >= given && set->child[i - given].kind > LYAP_YAML_SCALAR)
            return lyap_yaml_fail(&set->child[i - given], reader->error,
                                  "expected one value under a dotted key, as --set takes it");
        overrides[i] =
            i < given ? reader->overrides[i] : as_override(reader, &set->child[i - given]);
    }
    struct lyap_setup variant;
    if (lyap_setup_open(&variant, config->path, overrides, count, reader->error))
        return lyap_yaml_fail(node, reader->error, "%s", reader->error->text);
    baseline->variant = variant;
    if (!lyap_plant_same_variables(variant.plant, reader->setup->plant) ||
        variant.plant->outputs != reader->setup->plant->outputs ||
        variant.config->fast_hz != config->fast_hz)
        return lyap_yaml_fail(node, reader->error,
                              "may not change the plant's variables, its outputs or clock.fast_hz");
    return 0;
}

static int read_baseline(const struct baseline_reader *reader, const struct lyap_yaml *node,
                         struct lyap_baseline *baseline)
{
    baseline->name = node->key;
    if (lyap_yaml_keys(node, "command|integrals|lqr|context|set", reader->error))
        return -1;
    if (lyap_yaml_get(node, "command"))
        return read_law(reader, node, baseline);
    if (lyap_yaml_get(node, "lqr"))
        return read_lqr(reader, node, baseline);
    if (lyap_yaml_get(node, "set"))
        return read_variant(reader, node, baseline);
    return lyap_yaml_fail(node, reader->error, "give one of 'command', 'lqr' and 'set'");
}

struct lyap_baselines *lyap_baselines_load(const char *path, const struct lyap_setup *setup,
                                           const char *const *overrides, size_t count,
                                           struct lyap_error *error)
{
    struct lyap_yaml_file *file = lyap_yaml_load(path, error);
    if (!file)
        return NULL;
    const struct lyap_yaml *root = &file->root;
    struct baseline_reader reader = {setup, overrides, count, &file->pool, error};
    struct lyap_baselines *baselines = lyap_pool_alloc(&file->pool, 1, sizeof *baselines);
    baselines->file = file;
    baselines->entry = lyap_pool_alloc(&file->pool, MAX_BASELINES, sizeof *baselines->entry);
    int status = lyap_yaml_expect(root, LYAP_YAML_MAP, error);
    if (!status && root->count > MAX_BASELINES)
        status = lyap_yaml_fail(root, error, "more than the limit of %d baselines", MAX_BASELINES);
    for (size_t i = 0; i < root->count && !status; i++)
        status = read_baseline(&reader, &root->child[i], &baselines->entry[baselines->count++]);
    if (!status)
        return baselines;
    lyap_baselines_free(baselines);
    return NULL;
}

void lyap_baselines_free(struct lyap_baselines *baselines)
{
    if (!baselines)
        return;
    for (size_t i = 0; i < baselines->count; i++) {
        struct lyap_baseline *baseline = &baselines->entry[i];
        lyap_formula_free(baseline->command);
        lyap_formula_free(baseline->integrands);
        if (baseline->variant.controller)
            lyap_setup_close(&baseline->variant);
    }
    lyap_yaml_free(baselines->file);
}
