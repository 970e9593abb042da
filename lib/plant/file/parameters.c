/* The parameters of a plant file. One with a tolerance becomes context that never moves. */
#include "plant/file/reader.h"

#include "base/printable.h"
#include "config/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define MAX_PARAMETER_VALUES 16000000
#define MAX_UNCERTAIN_VALUE 1e12
/* A narrower range than this share of the value is lost in rounding. */
#define FINEST_TOLERANCE 1e-9

/* One entry of `parameters` as it is being read. */
struct parameter {
    struct lyap_plant_reader *reader;
    const struct lyap_yaml *entry;
    const struct lyap_named *change; /* or NULL */
    struct lyap_symbol *symbol;
    size_t count;
};

static int check_changes(struct lyap_plant_reader *reader, const struct lyap_yaml *parameters,
                         const struct lyap_named_list *changes)
{
    for (size_t k = 0; changes && k < changes->count; k++) {
        const struct lyap_named *change = &changes->entry[k];
        struct lyap_spelling spelling = {.typed = change->name};
        if (lyap_yaml_get(parameters, change->name))
            continue;
        for (size_t j = 0; parameters && j < parameters->count; j++)
            lyap_spelling_offer(&spelling, parameters->child[j].key);
        return lyap_fail_at(reader->error, change->place, "%s has no parameter '%.80s'%s",
                            reader->plant->path, change->name, spelling.hint);
    }
    return 0;
}

static int fail_too_many(const struct lyap_plant_reader *reader, const struct lyap_yaml *entry)
{
    return lyap_fail_at(reader->error, entry->key_place,
                        "a plant has at most %d context values and parameters with a tolerance, "
                        "together",
                        LYAP_MAX_CONTEXTS);
}

static int add_uncertain(const struct parameter *parameter, struct lyap_element element,
                         double tolerance, const struct lyap_symbol **stand_in)
{
    struct lyap_plant_reader *reader = parameter->reader;
    const struct lyap_yaml *entry = parameter->entry, *unit = lyap_yaml_get(entry, "unit");
    double value =
        parameter->change ? parameter->change->value : parameter->symbol->values[element.index];
    if (reader->plant->parameters == LYAP_MAX_CONTEXTS)
        return fail_too_many(reader, entry);
    struct lyap_uncertain_parameter *added = &reader->parameter[reader->plant->parameters++];
    added->entry = entry;
    added->variable = (struct lyap_variable){
        .name = lyap_element_name(reader, entry->key, element),
        .group = entry->key,
        .unit = lyap_make_printable(lyap_pool_text(&reader->scope->pool, unit ? unit->text : "")),
        .index = element.index,
        .size = parameter->count,
        .min = value - tolerance,
        .max = value + tolerance,
        .scale = fmax(fabs(value), tolerance),
        .limit_min = -INFINITY,
        .limit_max = INFINITY,
        .tolerance = tolerance,
        .initial = value,
        .spread = tolerance / 2,
        .place = entry->key_place};
    *stand_in = added->stand_in =
        lyap_scope_add_stand_in(reader->scope, entry->key, LYAP_SYMBOL_VARIABLE);
    return 0;
}

/* Why an element cannot have this tolerance where the first has `first`, or NULL. */
static const char *tolerance_fault(const struct lyap_symbol *symbol, size_t index, double tolerance,
                                   double first)
{
    double size = fabs(symbol->values[index]);
    if ((tolerance > 0) != (first > 0))
        return "must be above 0 for every element or for none; name the uncertain ones by "
               "themselves, and put those names in the list";
    if (tolerance == 0)
        return NULL;
    if (symbol->rank == 2)
        return "a matrix takes none; name its uncertain entries, and put those names in it";
    if (size > MAX_UNCERTAIN_VALUE)
        return "a value beyond 1e12 takes none; use a larger unit";
    return tolerance < FINEST_TOLERANCE * size ? "too fine to estimate; write 0 for an exact value"
                                               : NULL;
}

static int read_tolerances(const struct parameter *parameter)
{
    struct lyap_plant_reader *reader = parameter->reader;
    const struct lyap_yaml *node = lyap_yaml_get(parameter->entry, "tolerance");
    struct lyap_symbol *symbol = parameter->symbol;
    const struct lyap_symbol **stand_in = (const struct lyap_symbol **)lyap_pool_alloc(
        &reader->scope->pool, LYAP_MAX_CONTEXTS + 1, sizeof(void *));
    double first = 0, tolerance = 0;
    for (size_t k = 0; k < parameter->count; k++) {
        struct lyap_element element = {k, symbol->rank ? parameter->count : 0};
        if (lyap_read_tolerance(reader, parameter->entry, element, symbol->values[k], &tolerance))
            return -1;
        first = k ? first : tolerance;
        const char *fault = tolerance_fault(symbol, k, tolerance, first);
        if (fault)
            return lyap_yaml_fail(node, reader->error, "%s", fault);
        if (tolerance > 0 && add_uncertain(parameter, element, tolerance, &stand_in[k]))
            return -1;
    }
    if (first > 0)
        symbol->uncertain = stand_in;
    return 0;
}

/* An entry is its value, or a mapping that holds it. NULL on error. */
static const struct lyap_yaml *value_of(const struct lyap_yaml *entry, struct lyap_error *error)
{
    if (entry->kind != LYAP_YAML_MAP)
        return entry;
    const char *unit;
    if (lyap_yaml_keys(entry, "value|tolerance|unit", error) ||
        lyap_yaml_text(lyap_yaml_get(entry, "unit"), &unit, error))
        return NULL;
    return lyap_yaml_need(entry, "value", error);
}

static int read_parameter(struct parameter *parameter, size_t *total)
{
    struct lyap_plant_reader *reader = parameter->reader;
    const struct lyap_yaml *entry = parameter->entry, *value = value_of(entry, reader->error);
    const struct lyap_symbol **uncertain = NULL;
    struct lyap_table table = {0};
    if (!value || lyap_read_table(reader, value, &table))
        return -1;
    size_t count = parameter->count = table.rows * table.columns;
    if ((*total += count) > MAX_PARAMETER_VALUES)
        return lyap_yaml_fail(entry, reader->error, "the parameters hold over %d numbers",
                              MAX_PARAMETER_VALUES);
    if (!parameter->change && lyap_read_uncertain_cells(reader, value, count, &uncertain))
        return -1;
    struct lyap_symbol *symbol = parameter->symbol =
        lyap_scope_add(reader->scope, entry, LYAP_SYMBOL_PARAMETER, reader->error);
    if (!symbol)
        return -1;
    symbol->rank = lyap_table_rank(value, &table);
    symbol->extent[0] = symbol->rank == 2 ? table.rows : count;
    symbol->extent[1] = symbol->rank == 2 ? table.columns : 1;
    symbol->values = table.value;
    symbol->uncertain = uncertain;
    if (lyap_yaml_get(entry, "tolerance") && read_tolerances(parameter))
        return -1;
    for (size_t k = 0; parameter->change && k < count; k++)
        table.value[k] = parameter->change->value;
    return 0;
}

int lyap_read_parameters(struct lyap_plant_reader *reader, const struct lyap_named_list *changes)
{
    const struct lyap_yaml *parameters = lyap_yaml_get(reader->root, "parameters");
    size_t total = 0;
    if (lyap_yaml_expect(parameters, LYAP_YAML_MAP, reader->error) ||
        check_changes(reader, parameters, changes))
        return -1;
    for (size_t k = 0; parameters && k < parameters->count; k++) {
        struct parameter parameter = {.reader = reader, .entry = &parameters->child[k]};
        for (size_t j = 0; changes && j < changes->count; j++)
            if (!strcmp(changes->entry[j].name, parameter.entry->key))
                parameter.change = &changes->entry[j];
        if (read_parameter(&parameter, &total))
            return -1;
    }
    return 0;
}

int lyap_place_parameters(struct lyap_plant_reader *reader, size_t *count)
{
    struct lyap_plant *plant = reader->plant;
    struct lyap_hash parts[2 * LYAP_MAX_CONTEXTS];
    for (size_t k = 0; k < plant->parameters; k++, (*count)++) {
        const struct lyap_uncertain_parameter *parameter = &reader->parameter[k];
        const struct lyap_variable *variable = &parameter->variable;
        if (*count - plant->states == LYAP_MAX_CONTEXTS)
            return fail_too_many(reader, parameter->entry);
        reader->variable[*count] = *variable;
        reader->entry[*count] = parameter->entry;
        parameter->stand_in->first = *count;
        const double range[] = {variable->min, variable->max};
        parts[2 * k] = lyap_hash_bytes(variable->name, strlen(variable->name));
        parts[2 * k + 1] = lyap_hash_bytes(range, sizeof range);
    }
    plant->tolerances = lyap_hash_bytes(parts, 2 * plant->parameters * sizeof *parts);
    return 0;
}

static bool is_defined(const struct lyap_plant *plant, double *work, const double *point)
{
    size_t count = lyap_plant_order(plant) + plant->outputs;
    double *values = lyap_doubles(count);
    lyap_plant_rates(plant, work, point, values);
    lyap_plant_measure(plant, work, point, values + lyap_plant_order(plant));
    bool finite = true;
    for (size_t k = 0; k < count; k++)
        finite &= isfinite(values[k]) != 0;
    free(values);
    return finite;
}

/* Tries the ends of each range, and 0 where it lies between, since parameters often divide. */
int lyap_check_tolerances(struct lyap_plant_reader *reader)
{
    const struct lyap_plant *plant = reader->plant;
    size_t size = lyap_plant_point_size(plant), end = lyap_plant_order(plant);
    double *work = lyap_doubles(lyap_plant_work_size(plant)), *point = lyap_doubles(size);
    memcpy(point, lyap_plant_nominal(plant), size * sizeof *point);
    int status = 0;
    size_t first = is_defined(plant, work, point) ? end - plant->parameters : end;
    for (size_t v = first; v < end && !status; v++) {
        const struct lyap_variable *parameter = &plant->variable[v];
        const double tried[] = {parameter->min, parameter->max,
                                fmin(fmax(0, parameter->min), parameter->max)};
        for (size_t k = 0; k < LYAP_COUNT(tried) && !status; k++) {
            point[v] = tried[k];
            if (!is_defined(plant, work, point))
                status = lyap_yaml_fail(lyap_yaml_get(reader->entry[v], "tolerance"), reader->error,
                                        "allows %s = %g, where the equations are not finite",
                                        parameter->name, tried[k]);
        }
        point[v] = parameter->initial;
    }
    free(work);
    free(point);
    return status;
}
