#include "sim/formula.h"

#include "base/memory.h"
#include "config/text.h"
#include "controller/controller.h"
#include "graph/program.h"
#include "plant/setpoints.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    TIME,
    POINT,
    SETPOINT,
    RATE,
    ACCELERATION,
    READINGS,
    INTEGRALS,
    LAPSE,   /* time from now on: always 0, and there to be differentiated by */
    WEIGHTS, /* of the results, in reverse passes */
    SOURCES
};

/* Only a setpoint's formula has more than the first. */
enum {
    VALUE,
    FIRST_DERIVATIVE,
    SECOND_DERIVATIVE,
    FEEDBACK, /* not 0 where the values depend on the machine */
    RESULTS
};

struct lyap_formula {
    struct lyap_program *program; /* NULL for an empty mapping */
    size_t count, *place;
    size_t results;
    double *weight;
};

struct formula_builder {
    const struct lyap_plant *plant;
    struct lyap_graph *graph;
    lyap_node source[SOURCES], result[RESULTS];
    struct lyap_binding *binding;
    size_t bindings;
    struct lyap_pool *pool;
};

static size_t target_count(const struct lyap_plant *plant, enum lyap_target target)
{
    const size_t count[] = {plant->inputs, lyap_plant_order(plant), plant->contexts, plant->outputs,
                            plant->setpoints};
    return count[target];
}

static const char *target_name(const struct lyap_plant *plant, enum lyap_target target, size_t at)
{
    if (target == LYAP_TARGET_OUTPUT)
        return plant->output[at].name;
    if (target == LYAP_TARGET_SETPOINT)
        return plant->variable[plant->setpoint_state[at]].name;
    size_t first = target == LYAP_TARGET_INPUT     ? lyap_plant_order(plant)
                   : target == LYAP_TARGET_CONTEXT ? plant->states
                                                   : 0;
    return plant->variable[first + at].name;
}

int lyap_target_find(const struct lyap_plant *plant, enum lyap_target target, const char *name,
                     struct lyap_place place, size_t *first, size_t *count,
                     struct lyap_error *error)
{
    static const char *const kind[] = {"input", "state or context value", "context value", "output",
                                       "setpoint"};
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
    if (lyap_plant_check_kept(plant, name, place, error))
        return -1;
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

/* Time and the setpoints so far move on with LAPSE, so that derivatives follow the chain rule. */
static void bind_moving_names(struct formula_builder *builder)
{
    struct lyap_graph *graph = builder->graph;
    const lyap_node *source = builder->source;
    lyap_node gained = lyap_graph_mul(graph, source[ACCELERATION], source[LAPSE]);
    lyap_node mean_rate = lyap_graph_add(graph, source[RATE], lyap_graph_scale(graph, gained, 0.5));
    const lyap_node rows[LYAP_SETPOINT_ORDERS] = {
        lyap_graph_add(graph, source[SETPOINT], lyap_graph_mul(graph, mean_rate, source[LAPSE])),
        lyap_graph_add(graph, source[RATE], gained), source[ACCELERATION]};
    builder->binding[builder->bindings++] =
        (struct lyap_binding){"t", lyap_graph_add(graph, source[TIME], source[LAPSE])};
    builder->bindings += lyap_setpoints_bind(builder->plant, graph, rows, &builder->pool,
                                             builder->binding + builder->bindings);
}

static void bind_names(struct formula_builder *builder, const struct lyap_yaml *integrals,
                       size_t lets)
{
    const struct lyap_plant *plant = builder->plant;
    const size_t width[WEIGHTS] = {[TIME] = 1,
                                   [POINT] = lyap_plant_point_size(plant),
                                   [SETPOINT] = plant->setpoints,
                                   [RATE] = plant->setpoints,
                                   [ACCELERATION] = plant->setpoints,
                                   [READINGS] = plant->outputs,
                                   [INTEGRALS] = LYAP_MAX_INTEGRALS,
                                   [LAPSE] = 1};
    size_t names = 1 + LYAP_MAX_SETPOINT_NAMES + plant->outputs + LYAP_MAX_INTEGRALS + lets;
    for (int i = 0; i < WEIGHTS; i++)
        builder->source[i] = lyap_graph_input(builder->graph, 1, width[i]);
    builder->binding = lyap_pool_alloc(&builder->pool, names, sizeof *builder->binding);
    bind_moving_names(builder);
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
    builder->result[VALUE] =
        formula->count ? lyap_graph_concat(builder->graph, builder->result[VALUE], node) : node;
    formula->place = lyap_resize(formula->place, formula->count + count, sizeof *formula->place);
    for (size_t i = 0; i < count; i++)
        formula->place[formula->count++] = first + i;
    return 0;
}

/* Each may use those before it. */
static int add_lets(struct formula_builder *builder, const struct lyap_yaml *lets,
                    struct lyap_error *error)
{
    for (const struct lyap_yaml *let = lets->child; let < lets->child + lets->count; let++) {
        if (lyap_yaml_expect(let, LYAP_YAML_SCALAR, error))
            return -1;
        if (lyap_plant_has_name(builder->plant, let->key))
            return lyap_fail_at(error, let->key_place, "the plant already has a '%.60s'", let->key);
        lyap_node node = lyap_plant_graph_formula(builder->plant, builder->graph,
                                                  builder->source[POINT], builder->binding,
                                                  builder->bindings, let->text, let->place, error);
        if (node == LYAP_NO_NODE)
            return -1;
        builder->binding[builder->bindings++] = (struct lyap_binding){let->key, node};
    }
    return 0;
}

/* A reverse pass is linear in its weights, so a second one over those gives each column's rate. */
static lyap_node time_derivative(const struct formula_builder *builder, lyap_node row)
{
    lyap_node weights = builder->source[WEIGHTS];
    lyap_node sum = lyap_graph_derivative(builder->graph, row, weights, builder->source[LAPSE]);
    return lyap_graph_derivative(builder->graph, sum, LYAP_NO_NODE, weights);
}

/* A parameter with a tolerance is part of the point, but does not move. */
static lyap_node feedback_of(const struct formula_builder *builder, lyap_node row)
{
    struct lyap_graph *graph = builder->graph;
    const struct lyap_plant *plant = builder->plant;
    const lyap_node *source = builder->source;
    lyap_node by_point = lyap_graph_derivative(graph, row, source[WEIGHTS], source[POINT]);
    lyap_node slopes = lyap_graph_concat(
        graph, lyap_graph_columns(graph, by_point, 0, lyap_plant_order(plant) - plant->parameters),
        lyap_graph_columns(graph, by_point, lyap_plant_order(plant), plant->inputs));
    slopes = lyap_graph_concat(
        graph, slopes, lyap_graph_derivative(graph, row, source[WEIGHTS], source[READINGS]));
    return lyap_graph_row_dot(graph, slopes, slopes);
}

static void compile(struct formula_builder *builder, struct lyap_formula *formula, bool moves)
{
    lyap_node *result = builder->result;
    builder->source[WEIGHTS] = lyap_graph_input(builder->graph, 1, formula->count);
    formula->weight = lyap_doubles(formula->count);
    formula->results = moves ? RESULTS : 1;
    /* No two are in a rational ratio, so one value's slope cannot cancel another's. */
    for (size_t i = 0; i < formula->count; i++)
        formula->weight[i] = exp((double)i / (double)formula->count);
    if (moves) {
        result[FIRST_DERIVATIVE] = time_derivative(builder, result[VALUE]);
        result[SECOND_DERIVATIVE] = time_derivative(builder, result[FIRST_DERIVATIVE]);
        result[FEEDBACK] = feedback_of(builder, result[VALUE]);
    }
    formula->program =
        lyap_program_new(builder->graph, SOURCES, builder->source, formula->results, result);
}

struct lyap_formula *lyap_formula_new(const struct lyap_plant *plant, const struct lyap_yaml *map,
                                      enum lyap_target target, const struct lyap_yaml *integrals,
                                      struct lyap_error *error)
{
    if (lyap_yaml_expect(map, LYAP_YAML_MAP, error))
        return NULL;
    struct lyap_formula *formula = lyap_alloc(1, sizeof *formula);
    struct formula_builder builder = {.plant = plant, .graph = lyap_graph_new()};
    const struct lyap_yaml *lets = target == LYAP_TARGET_ORDER ? NULL : lyap_yaml_get(map, "let");
    if (lets && lets->kind != LYAP_YAML_MAP)
        lets = NULL;
    bind_names(&builder, integrals, lets ? lets->count : 0);
    int status = lets ? add_lets(&builder, lets, error) : 0;
    for (size_t i = 0; i < map->count && !status; i++)
        if (&map->child[i] != lets)
            status = add_entry(&builder, formula, &map->child[i], target, error);
    if (!status && formula->count)
        compile(&builder, formula, target == LYAP_TARGET_SETPOINT);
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
    free(formula->weight);
    free(formula);
}

size_t lyap_formula_work_size(const struct lyap_formula *formula)
{
    return formula && formula->program
               ? lyap_program_work_size(formula->program) + formula->results * formula->count
               : 0;
}

static void evaluate(const struct lyap_formula *formula, double *work,
                     const struct lyap_formula_scope *scope, double **result)
{
    static const double zeros[LYAP_MAX_INTEGRALS];
    const double *source[SOURCES] = {&scope->time,
                                     scope->point,
                                     scope->setpoint,
                                     scope->setpoint_rate,
                                     scope->setpoint_acceleration,
                                     scope->y,
                                     scope->integrals ? scope->integrals : zeros,
                                     zeros,
                                     formula->weight};
    for (size_t k = 0; k < formula->results; k++)
        result[k] = work + lyap_program_work_size(formula->program) + k * formula->count;
    lyap_program_run(formula->program, work, source, result);
}

void lyap_formula_run(const struct lyap_formula *formula, double *work,
                      const struct lyap_formula_scope *scope, double *values)
{
    double *result[RESULTS];
    if (!formula || !formula->program)
        return;
    evaluate(formula, work, scope, result);
    for (size_t i = 0; i < formula->count; i++)
        values[formula->place[i]] = result[VALUE][i];
}

bool lyap_formula_move(const struct lyap_formula *formula, double *work,
                       const struct lyap_formula_scope *scope, double *setpoint, double *rate,
                       double *acceleration)
{
    double *result[RESULTS];
    if (!formula || !formula->program)
        return true;
    evaluate(formula, work, scope, result);
    bool is_known = *result[FEEDBACK] == 0 &&
                    lyap_usable(formula->count, result[FIRST_DERIVATIVE]) &&
                    lyap_usable(formula->count, result[SECOND_DERIVATIVE]);
    for (size_t i = 0; i < formula->count; i++) {
        setpoint[formula->place[i]] = result[VALUE][i];
        rate[formula->place[i]] = is_known ? result[FIRST_DERIVATIVE][i] : 0;
        acceleration[formula->place[i]] = is_known ? result[SECOND_DERIVATIVE][i] : 0;
    }
    return is_known;
}
