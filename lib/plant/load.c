/* A plant file from text to a plant, stage by stage. */
#include "plant/reader.h"

#include <stdlib.h>
#include <string.h>

#define SECTIONS "parameters|inputs|let|states|context|outputs|A|B|C"

static int read_declarations(struct lyap_reader *reader, const struct lyap_named_list *changes)
{
    const struct lyap_yaml *root = reader->root;
    if (lyap_yaml_keys(root, SECTIONS, reader->error) || lyap_read_parameters(reader, changes) ||
        lyap_read_table(reader, lyap_yaml_get(root, "A"), &reader->a) ||
        lyap_read_table(reader, lyap_yaml_get(root, "B"), &reader->b) ||
        lyap_read_table(reader, lyap_yaml_get(root, "C"), &reader->c) ||
        lyap_read_variables(reader))
        return -1;
    return lyap_read_lets(reader);
}

static void reserve_scratch(struct lyap_dynamics *dynamics)
{
    for (size_t k = 0; k < LYAP_SCRATCH_POINTS; k++)
        dynamics->scratch_at[k] = lyap_reserve(&dynamics->work_size, dynamics->variables);
    dynamics->spare_partials_at =
        lyap_reserve(&dynamics->work_size, dynamics->state_rates.terms.partials + 1);
}

static int read_equations(struct lyap_reader *reader)
{
    struct lyap_plant *plant = reader->plant;
    struct lyap_place *rate_place =
        lyap_pool_alloc(&reader->scope->pool, plant->states, sizeof *rate_place);
    reader->equations.algebra =
        (struct lyap_algebra){.states = plant->states,
                              .first_input = plant->states + plant->contexts,
                              .variables = plant->dynamics->variables};
    if (lyap_read_rates(reader, rate_place) || lyap_read_outputs(reader) ||
        lyap_expand_lets(&reader->equations))
        return -1;
    reserve_scratch(plant->dynamics);
    return lyap_equilibrium_prepare(plant, rate_place, reader->error);
}

static struct lyap_plant *compile(const char *path, const char *text, size_t size,
                                  const struct lyap_named_list *changes, struct lyap_error *error)
{
    struct lyap_yaml_file *file = lyap_yaml_parse(path, text, size, error);
    if (!file)
        return NULL;
    struct lyap_plant *plant = lyap_alloc(1, sizeof *plant);
    plant->dynamics = lyap_alloc(1, sizeof *plant->dynamics);
    struct lyap_scope *scope = &plant->dynamics->scope;
    plant->dynamics->file = file;
    plant->path = lyap_pool_text(&scope->pool, path);
    plant->hash = file->hash;
    scope->file_text = memcpy(lyap_pool_alloc(&scope->pool, size + 1, 1), text, size);

    struct lyap_expander expander = {.scope = scope, .error = error};
    struct lyap_reader reader = {.plant = plant,
                                 .scope = scope,
                                 .root = &file->root,
                                 .error = error,
                                 .constants = expander,
                                 .equations = expander};
    bool failed = read_declarations(&reader, changes) || read_equations(&reader);
    lyap_expander_clear(&reader.constants);
    lyap_expander_clear(&reader.equations);
    if (!failed)
        return plant;
    lyap_plant_free(plant);
    return NULL;
}

struct lyap_plant *lyap_plant_parse(const char *path, const char *text, size_t size,
                                    struct lyap_error *error)
{
    return compile(path, text, size, NULL, error);
}

struct lyap_plant *lyap_plant_load_changed(const char *path,
                                           const struct lyap_named_list *parameters,
                                           struct lyap_error *error)
{
    size_t size;
    char *text = lyap_file_read(path, LYAP_YAML_MAX_BYTES, &size, error);
    struct lyap_plant *plant = text ? compile(path, text, size, parameters, error) : NULL;
    free(text);
    return plant;
}

struct lyap_plant *lyap_plant_load(const char *path, struct lyap_error *error)
{
    return lyap_plant_load_changed(path, NULL, error);
}

void lyap_plant_free(struct lyap_plant *plant)
{
    if (!plant)
        return;
    struct lyap_dynamics *dynamics = plant->dynamics;
    lyap_map_clear(&dynamics->state_rates);
    lyap_map_clear(&dynamics->context_rates);
    lyap_map_clear(&dynamics->outputs);
    lyap_balance_clear(&dynamics->balance);
    lyap_scope_clear(&dynamics->scope);
    lyap_yaml_free(dynamics->file);
    free(dynamics);
    free(plant);
}
