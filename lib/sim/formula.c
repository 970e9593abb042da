#include "sim/formula.h"

#include "base/memory.h"
#include "config/text.h"
#include "graph/program.h"

#include <stdlib.h>
#include <string.h>

enum {
    TIME,
    POINT,
    SETPOINT,
    READINGS,
    INTEGRALS,
    SOURCES
};

struct lyap_formula {
    struct lyap_program *program; /* NULL for an empty mapping */
    size_t count, *place;
};

struct formula_builder {
    const struct lyap_plant *plant;
    struct lyap_graph *graph;
    lyap_node source[SOURCES], result;
    struct lyap_binding *binding;
    size_t bindings;
    struct lyap_pool *pool;
};

static size_t target_count(const struct lyap_plant *plant, enum lyap_target target)
{
    const size_t count[] = {plant->inputs, lyap_plant_order(plant), plant->outputs,
                            plant->setpoints};
    return count[target];
}

static const char *target_name(const struct lyap_plant *plant, enum lyap_target target, size_t at)
{
    if (target == LYAP_TARGET_OUTPUT)
        return plant->output[at].name;
    if (target == LYAP_TARGET_SETPOINT)
        return plant->variable[plant->setpoint_state[at]].name;
    size_t first = target == LYAP_TARGET_INPUT ? lyap_plant_order(plant) : 0;
    return plant->variable[first + at].name;
}

int lyap_target_find(const struct lyap_plant *plant, enum lyap_target target, const char *name,
                     struct lyap_place place, size_t *first, size_t *count,
                     struct lyap_error *error)
{
    static const char *const kind[] = {"input", "state or context value", "output", "setpoint"};
    size_t length = strlen(name);
    *count = 0;
    for (size_t i = target_count(plant, target); i--;) {
        const char *known = target_name(plant, target, i);
        if (!strncmp(known, name, length) && (!known[length] || known[length] == '[')) {
            *first = i;
            ++*count;
        }
    }
    if (*count)
        return 0;
    struct lyap_spelling spelling = {.typed = name};
    for (size_t i = 0; i < target_count(plant, target); i++)
        lyap_spelling_offer(&spelling, target_name(plant, target, i));
    return lyap_fail_at(error, place, "the plant has no %s '%.60s'%s", kind[target], name,
                        spelling.hint);
}

static void bind(struct formula_builder *builder, const char *name, int source, size_t column)
{
    builder->binding[builder->bindings++] = (struct lyap_binding){
        name, lyap_graph_columns(builder->graph, builder->source[source], column, 1)};
}

static void bind_names(struct formula_builder *builder, const struct lyap_yaml *integrals)
{
    const struct lyap_plant *plant = builder->plant;
    const size_t width[SOURCES] = {1, lyap_plant_point_size(plant), LYAP_MAX_INPUTS, plant->outputs,
                                   LYAP_MAX_INTEGRALS};
    size_t names = 0;
    for (int i = 0; i < SOURCES; i++) {
        builder->source[i] = lyap_graph_input(builder->graph, 1, width[i]);
        names += width[i];
    }
    builder->binding = lyap_pool_alloc(&builder->pool, names, sizeof *builder->binding);
    bind(builder, "t", TIME, 0);
    for (size_t i = 0; i < plant->setpoints; i++) {
        char *name = lyap_format("%s_setpoint", target_name(plant, LYAP_TARGET_SETPOINT, i));
        bind(builder, lyap_pool_text(&builder->pool, name), SETPOINT, i);
        free(name);
    }
    for (size_t i = 0; i < plant->outputs; i++)
        if (!strchr(plant->output[i].name, '['))
            bind(builder, plant->output[i].name, READINGS, i);
    for (size_t i = 0; integrals && i < integrals->count; i++)
        bind(builder, integrals->child[i].key, INTEGRALS, i);
}

static int add_entry(struct formula_builder *builder, struct lyap_formula *formula,
                     const struct lyap_yaml *entry, enum lyap_target target,
                     struct lyap_error *error)
{
    size_t first = formula->count, count = 1;
    if (lyap_yaml_expect(entry, LYAP_YAML_SCALAR, error) ||
        (target != LYAP_TARGET_ORDER && lyap_target_find(builder->plant, target, entry->key,
                                                         entry->key_place, &first, &count, error)))
        return -1;
    lyap_node node = lyap_plant_graph_formula(builder->plant, builder->graph,
                                              builder->source[POINT], builder->binding,
                                              builder->bindings, entry->text, entry->place, error);
    if (node == LYAP_NO_NODE)
        return -1;
    size_t width = lyap_graph_width(builder->graph, node);
    if (width != 1 && width != count)
        return lyap_yaml_fail(entry, error, "gives %zu values where %zu are needed", width, count);
    node = lyap_graph_broadcast(builder->graph, node, 1, count);
    builder->result =
        formula->count ? lyap_graph_concat(builder->graph, builder->result, node) : node;
    formula->place = lyap_resize(formula->place, formula->count + count, sizeof *formula->place);
    for (size_t i = 0; i < count; i++)
        formula->place[formula->count++] = first + i;
    return 0;
}

struct lyap_formula *lyap_formula_new(const struct lyap_plant *plant, const struct lyap_yaml *map,
                                      enum lyap_target target, const struct lyap_yaml *integrals,
                                      struct lyap_error *error)
{
    if (lyap_yaml_expect(map, LYAP_YAML_MAP, error))
        return NULL;
    struct lyap_formula *formula = lyap_alloc(1, sizeof *formula);
    struct formula_builder builder = {.plant = plant, .graph = lyap_graph_new()};
    bind_names(&builder, integrals);
    int status = 0;
    for (size_t i = 0; i < map->count && !status; i++)
        status = add_entry(&builder, formula, &map->child[i], target, error);
    if (!status && formula->count)
        formula->program =
            lyap_program_new(builder.graph, SOURCES, builder.source, 1, &builder.result);
    lyap_graph_free(builder.graph);
    lyap_pool_free(builder.pool);
    if (!status)
        return formula;
    lyap_formula_free(formula);
    return NULL;
}

int lyap_formula_law(const struct lyap_plant *plant, const struct lyap_yaml *law,
                     const struct lyap_yaml *integrals, struct lyap_formula **command,
                     struct lyap_formula **integrands, struct lyap_error *error)
{
    if (integrals && integrals->count > LYAP_MAX_INTEGRALS)
        return lyap_yaml_fail(integrals, error, "more than the limit of %d", LYAP_MAX_INTEGRALS);
    if (integrals) {
        *integrands = lyap_formula_new(plant, integrals, LYAP_TARGET_ORDER, integrals, error);
        if (!*integrands)
            return -1;
    }
    *command = lyap_formula_new(plant, law, LYAP_TARGET_INPUT, integrals, error);
    return *command ? 0 : -1;
}

void lyap_formula_free(struct lyap_formula *formula)
{
    if (!formula)
        return;
    lyap_program_free(formula->program);
    free(formula->place);
    free(formula);
}

size_t lyap_formula_work_size(const struct lyap_formula *formula)
{
    return formula && formula->program ? lyap_program_work_size(formula->program) + formula->count
                                       : 0;
}

void lyap_formula_run(const struct lyap_formula *formula, double *work,
                      const struct lyap_formula_scope *scope, double *values)
{
    static const double no_integrals[LYAP_MAX_INTEGRALS];
    if (!formula || !formula->program)
        return;
    const double *source[SOURCES] = {&scope->time, scope->point, scope->setpoint, scope->y,
                                     scope->integrals ? scope->integrals : no_integrals};
    double *result = work + lyap_program_work_size(formula->program);
    lyap_program_run(formula->program, work, source, &result);
    for (size_t i = 0; i < formula->count; i++)
        values[formula->place[i]] = result[i];
}
