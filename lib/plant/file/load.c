/* A plant file from text to a plant, stage by stage. */
#include "plant/file/reader.h"

#include "plant/pitfalls.h"
#include "plant/setpoints.h"

#include <stdlib.h>
#include <string.h>

#define SECTIONS "base|parameters|robot|inputs|let|states|context|outputs|constraints|A|B|C|D|dt"
#define MAX_ENTRIES 10000

static int read_matrix(struct lyap_plant_reader *reader, const char *key,
                       struct lyap_system_matrix *matrix)
{
    const struct lyap_yaml *node = lyap_yaml_get(reader->root, key);
    if (lyap_read_table(reader, node, &matrix->table))
        return -1;
    return lyap_read_uncertain_cells(reader, node, matrix->table.rows * matrix->table.columns,
                                     &matrix->uncertain);
}

static int read_declarations(struct lyap_plant_reader *reader,
                             const struct lyap_named_list *changes)
{
    if (lyap_read_parameters(reader, changes) || lyap_read_robot(reader) ||
        read_matrix(reader, "A", &reader->a) || read_matrix(reader, "B", &reader->b) ||
        read_matrix(reader, "C", &reader->c) || read_matrix(reader, "D", &reader->d) ||
        lyap_read_variables(reader))
        return -1;
    return lyap_read_lets(reader);
}

static void reserve_scratch(const struct lyap_plant *plant)
{
    struct lyap_dynamics *dynamics = plant->dynamics;
    struct lyap_plant_scratch *at = &dynamics->at;
    size_t *total = &dynamics->work_size, point = lyap_plant_point_size(plant);
    size_t steps = lyap_krylov_steps(&dynamics->state_rates);
    size_t *points[] = {&at->step.now,       &at->step.next,       &at->step.first,
                        &at->step.second,    &at->step.shift,      &at->output_gradient,
                        &at->friction.rates, &at->friction.push,   &at->newton.rates,
                        &at->newton.forward, &at->newton.residual, &at->newton.move,
                        &at->newton.trial};
    size_t *batches[] = {&at->columns.now, &at->columns.next, &at->columns.first,
                         &at->columns.second};
    dynamics->most_columns = steps > 1 ? steps / 2 : 1;
    if (lyap_has_dense_jacobian(&dynamics->state_rates))
        dynamics->most_columns = point;
    for (size_t k = 0; k < LYAP_COUNT(points); k++)
        *points[k] = lyap_reserve(total, point);
    for (size_t k = 0; k < LYAP_COUNT(batches); k++)
        *batches[k] = lyap_reserve(total, dynamics->most_columns * point);
    at->newton.krylov_basis = lyap_reserve(total, 2 * steps * point);
}

static int read_equations(struct lyap_plant_reader *reader)
{
    struct lyap_plant *plant = reader->plant;
    struct lyap_place *rate_place =
        lyap_pool_alloc(&reader->scope->pool, plant->states, sizeof *rate_place);
    reader->equations.algebra = (struct lyap_algebra){.states = plant->states,
                                                      .first_input = lyap_plant_order(plant),
                                                      .variables = lyap_plant_point_size(plant)};
    if (lyap_read_rates(reader, rate_place) || lyap_read_outputs(reader) ||
        lyap_read_output_setpoints(reader) || lyap_finish_variables(reader) ||
        lyap_straighten_inputs(reader) || lyap_compile_equations(reader) ||
        lyap_read_constraints(reader) || lyap_expand_lets(&reader->equations))
        return -1;
    plant->has_jumps = plant->dynamics->state_rates.terms.surfaces.rows > 0;
    reserve_scratch(plant);
    if (lyap_equilibrium_prepare(plant, rate_place, reader->error))
        return lyap_blame_pitfall(plant, reader->error);
    lyap_find_periods(plant, reader->variable);
    return 0;
}

/* A parameter's plain value, as the mapping that says the same. */
static struct lyap_yaml as_mapping(struct lyap_pool **pool, const struct lyap_yaml *entry)
{
    if (entry->kind == LYAP_YAML_MAP)
        return *entry;
    struct lyap_yaml *value = lyap_pool_alloc(pool, 1, sizeof *value);
    *value = *entry;
    value->key = "value";
    return (struct lyap_yaml){LYAP_YAML_MAP,    "", entry->place, entry->key,
                              entry->key_place, 1,  value};
}

/* The entries of `base` in their order, overridden by those of `own`, and then its new ones. */
static struct lyap_yaml merge(struct lyap_pool **pool, const struct lyap_yaml *base,
                              const struct lyap_yaml *own)
{
    if (base->kind != LYAP_YAML_MAP || own->kind != LYAP_YAML_MAP || !strcmp(own->key, "outputs"))
        return *own;
    struct lyap_yaml merged = *own;
    struct lyap_yaml *child = lyap_pool_alloc(pool, base->count + own->count, sizeof *child);
    merged.child = memcpy(child, base->child, base->count * sizeof *child);
    merged.count = base->count;
    for (size_t k = 0; k < own->count; k++) {
        const struct lyap_yaml *old = lyap_yaml_get(base, own->child[k].key);
        if (!old) {
            child[merged.count++] = own->child[k];
            continue;
        }
        struct lyap_yaml below = *old, above = own->child[k];
        if (!strcmp(own->key, "parameters") &&
            (below.kind == LYAP_YAML_MAP || above.kind == LYAP_YAML_MAP)) {
            below = as_mapping(pool, old);
            above = as_mapping(pool, &own->child[k]);
        }
        child[old - base->child] = merge(pool, &below, &above);
    }
    return merged;
}

/* File 0 is the plant file, and file 1 its base. */
static const struct lyap_yaml *parse_file(struct lyap_plant_reader *reader, size_t which,
                                          const char *path, const char *text, size_t size)
{
    struct lyap_yaml_file *file = lyap_yaml_parse(path, text, size, reader->error);
    struct lyap_scope *scope = reader->scope;
    reader->plant->dynamics->file[which] = file;
    if (!file || lyap_yaml_keys(&file->root, SECTIONS, reader->error))
        return NULL;
    for (size_t k = 0; k < file->root.count; k++)
        if (file->root.child[k].kind == LYAP_YAML_MAP && file->root.child[k].count > MAX_ENTRIES) {
            lyap_yaml_fail(&file->root.child[k], reader->error, "over %d entries", MAX_ENTRIES);
            return NULL;
        }
    scope->file[which].path = file->root.place.file;
    scope->file[which].text = memcpy(lyap_pool_alloc(&scope->pool, size + 1, 1), text, size);
    if (which)
        lyap_hash_also(reader->plant, file->hash);
    else
        reader->plant->hash = file->hash;
    return &file->root;
}

static int read_base(struct lyap_plant_reader *reader)
{
    const struct lyap_yaml *node = lyap_yaml_get(reader->root, "base"), *base = NULL;
    if (!node || lyap_yaml_expect(node, LYAP_YAML_SCALAR, reader->error))
        return node ? -1 : 0;
    size_t size;
    char *path = lyap_path_beside(reader->plant->path, node->text);
    char *text = lyap_file_read(path, LYAP_YAML_MAX_BYTES, &size, reader->error);
    if (text)
        base = parse_file(reader, 1, path, text, size);
    else
        lyap_yaml_fail(node, reader->error, "%s", reader->error->text);
    free(text);
    free(path);
    if (!base)
        return -1;
    if (lyap_yaml_get(base, "base"))
        return lyap_yaml_fail(node, reader->error, "that file has a base of its own");
    struct lyap_yaml *merged = lyap_pool_alloc(&reader->scope->pool, 1, sizeof *merged);
    *merged = merge(&reader->scope->pool, base, reader->root);
    reader->root = merged;
    return 0;
}

static struct lyap_plant *compile(const char *path, const char *text, size_t size,
                                  const struct lyap_named_list *changes, struct lyap_error *error)
{
    struct lyap_plant *plant = lyap_alloc(1, sizeof *plant);
    plant->dynamics = lyap_alloc(1, sizeof *plant->dynamics);
    struct lyap_scope *scope = &plant->dynamics->scope;
    plant->path = lyap_pool_text(&scope->pool, path);

    struct lyap_expander expander = {.scope = scope, .error = error};
    struct lyap_plant_reader reader = {.plant = plant,
                                       .scope = scope,
                                       .error = error,
                                       .constants = expander,
                                       .equations = expander};
    reader.root = parse_file(&reader, 0, path, text, size);
    bool failed = !reader.root || read_base(&reader) || read_declarations(&reader, changes) ||
                  read_equations(&reader);
    /* A changed plant is one known machine, and the ends of its tolerances are never reached. */
    failed = failed || (!changes && lyap_check_tolerances(&reader));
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
    lyap_map_clear(&dynamics->written);
    for (size_t j = 0; j < LYAP_MAX_INPUTS; j++)
        if (dynamics->curve[j])
            lyap_map_clear(&dynamics->curve[j]->shape),
                lyap_map_clear(&dynamics->curve[j]->inverse);
    lyap_map_clear(&dynamics->margins);
    lyap_equilibrium_jacobian_clear(&dynamics->factors);
    lyap_scope_clear(&dynamics->scope);
    lyap_yaml_free(dynamics->file[0]);
    lyap_yaml_free(dynamics->file[1]);
    free(dynamics);
    free(plant);
}
