/* The states, context and inputs of a plant file, with all but their rates and sensors. */
#include "plant/file/reader.h"

#include "base/printable.h"
#include "config/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define STATE_KEYS                                                                                 \
    "rate|size|unit|range|scale|limits|setpoint|disturbance|initial|spread|"                       \
    "coordinate|" LYAP_SENSOR_KEYS
#define CONTEXT_KEYS "rate|size|unit|range|scale|initial|spread|" LYAP_SENSOR_KEYS
#define INPUT_KEYS "min|max|safe|size|unit|scale|noise|disturbance|tolerance"

#define MAX_VARIABLES (LYAP_MAX_STATES + LYAP_MAX_CONTEXTS + LYAP_MAX_INPUTS)
#define MAGNITUDE "[-1e12, 1e12]"
#define POSITIVE "[1e-12, 1e12]"
#define NOT_NEGATIVE "[0, 1e12]"
#define INPUT_NOISE_SHARE 0.01

/* One variable as it is being read. */
struct item {
    struct lyap_plant_reader *reader;
    const struct lyap_yaml *entry;
    struct lyap_element element;
    struct lyap_variable *variable;
};

struct section {
    const char *name, *keys;
    size_t most;
    int (*read)(const struct item *item);
};

static int attribute(const struct item *item, const char *key, const char *allowed, double *value)
{
    return lyap_read_attribute(item->reader, item->entry, key, allowed, item->element, value);
}

static int interval(const struct item *item, const char *key, const char *allowed, double *low,
                    double *high)
{
    return lyap_read_interval(item->reader, item->entry, key, allowed, item->element, low, high);
}

/* Blames the key or, if the value is a default, asks for the key. */
static int check_inside(const struct item *item, const char *key, double value, double low,
                        double high)
{
    const struct lyap_yaml *node = lyap_yaml_get(item->entry, key);
    if (value >= low && value <= high)
        return 0;
    if (node)
        return lyap_yaml_fail(node, item->reader->error, "%g is outside [%g, %g]", value, low,
                              high);
    return lyap_fail_at(item->reader->error, item->entry->key_place,
                        "%s needs a value for '%s', since %g is outside [%g, %g]",
                        item->variable->name, key, value, low, high);
}

/* A gain that may be nothing, or of either sign, leaves no command that is known to help. */
static int read_gain_tolerance(const struct item *item)
{
    double *share = &item->variable->tolerance;
    if (lyap_read_tolerance(item->reader, item->entry, item->element, 1, share))
        return -1;
    if (*share >= 1)
        return lyap_yaml_fail(lyap_yaml_get(item->entry, "tolerance"), item->reader->error,
                              "must be a share of the gain below 100%%, such as 20%% or 0.2");
    return 0;
}

static int read_input(const struct item *item)
{
    struct lyap_variable *input = item->variable;
    struct lyap_error *error = item->reader->error;
    const struct lyap_yaml *max;
    if (!lyap_yaml_need(item->entry, "min", error) ||
        !(max = lyap_yaml_need(item->entry, "max", error)) ||
        attribute(item, "min", MAGNITUDE, &input->min) ||
        attribute(item, "max", MAGNITUDE, &input->max))
        return -1;
    if (input->min >= input->max)
        return lyap_yaml_fail(max, error, "%g is not above min, %g", input->max, input->min);
    input->scale = (input->max - input->min) / 2;
    input->has_noise = lyap_yaml_get(item->entry, "noise");
    input->noise = INPUT_NOISE_SHARE * (input->max - input->min);
    if (attribute(item, "safe", NULL, &input->safe) ||
        attribute(item, "scale", POSITIVE, &input->scale) ||
        attribute(item, "noise", NOT_NEGATIVE, &input->noise) ||
        attribute(item, "disturbance", NOT_NEGATIVE, &input->disturbance) ||
        read_gain_tolerance(item))
        return -1;
    input->initial = input->safe;
    return check_inside(item, "safe", input->safe, input->min, input->max);
}

static int read_guess(const struct item *item)
{
    struct lyap_variable *variable = item->variable;
    variable->has_initial = lyap_yaml_get(item->entry, "initial");
    if (attribute(item, "initial", MAGNITUDE, &variable->initial) ||
        attribute(item, "spread", NOT_NEGATIVE, &variable->spread))
        return -1;
    return check_inside(item, "initial", variable->initial, variable->min, variable->max);
}

static int read_context(const struct item *item)
{
    struct lyap_variable *context = item->variable;
    context->unranged = !lyap_yaml_get(item->entry, "range");
    if (interval(item, "range", MAGNITUDE, &context->min, &context->max) ||
        attribute(item, "scale", POSITIVE, &context->scale))
        return -1;
    context->initial = context->unranged ? 0 : (context->min + context->max) / 2;
    context->spread = context->unranged ? context->scale : (context->max - context->min) / 4;
    int status = read_guess(item);
    if (context->unranged) {
        /* The controller is then designed for a sliver around the initial value. */
        double sliver = 1e-3 * (context->initial != 0 ? fabs(context->initial) : context->scale);
        context->min = context->initial - sliver;
        context->max = context->initial + sliver;
    }
    return status;
}

static int add_setpoint(const struct item *item, double value)
{
    struct lyap_plant *plant = item->reader->plant;
    const struct lyap_variable *state = item->variable;
    if (plant->setpoints == plant->inputs)
        return lyap_fail_at(item->reader->error, lyap_yaml_get(item->entry, "setpoint")->key_place,
                            "more setpoints than inputs, of which there are %zu", plant->inputs);
    plant->setpoint_state[plant->setpoints] = (size_t)(state - plant->variable);
    plant->setpoint_default[plant->setpoints++] = value;
    return check_inside(item, "setpoint", value, fmax(state->min, state->limit_min),
                        fmin(state->max, state->limit_max));
}

/* `true` marks a state, a number gives its default too, and a list has one for each element. */
static bool is_flag(struct lyap_plant_reader *reader, struct lyap_entry_element keys, bool *marked)
{
    const struct lyap_yaml *node = lyap_yaml_get(&keys.entry, "setpoint");
    *marked = node;
    if (node && node->kind == LYAP_YAML_LIST && node->count && node->count == keys.element.size)
        node = &node->child[keys.element.index];
    return !node || (lyap_name_length(node->text) && !lyap_yaml_flag(node, marked, reader->error));
}

bool lyap_marks_setpoint(struct lyap_plant_reader *reader, struct lyap_entry_element keys)
{
    bool marked;
    return !is_flag(reader, keys, &marked) || marked;
}

bool lyap_has_setpoint(const struct lyap_plant *plant, size_t state)
{
    bool found = false;
    for (size_t s = 0; s < plant->setpoints; s++)
        found |= plant->setpoint_state[s] == state;
    return found;
}

static int read_setpoint(const struct item *item)
{
    bool marked;
    double value = 0;
    if (is_flag(item->reader, (struct lyap_entry_element){*item->entry, item->element}, &marked))
        return marked ? add_setpoint(item, 0) : 0;
    return attribute(item, "setpoint", MAGNITUDE, &value) ? -1 : add_setpoint(item, value);
}

static int read_state(const struct item *item)
{
    struct lyap_variable *state = item->variable;
    if (interval(item, "range", "[-inf, inf]", &state->min, &state->max) ||
        interval(item, "limits", "[-inf, inf]", &state->limit_min, &state->limit_max) ||
        attribute(item, "scale", POSITIVE, &state->scale) ||
        attribute(item, "coordinate", MAGNITUDE, &state->coordinate) ||
        attribute(item, "disturbance", NOT_NEGATIVE, &state->disturbance))
        return -1;
    if (state->min > 0 || state->max < 0)
        state->initial = isfinite(state->max - state->min) ? (state->min + state->max) / 2
                                                           : fmin(fmax(0, state->min), state->max);
    state->spread = state->scale;
    return read_guess(item) ? -1 : read_setpoint(item);
}

int lyap_read_state(struct lyap_plant_reader *reader, struct lyap_entry_element keys, size_t state)
{
    return read_state(&(struct item){reader, &keys.entry, keys.element, &reader->variable[state]});
}

int lyap_read_setpoint(struct lyap_plant_reader *reader, struct lyap_entry_element keys,
                       size_t state)
{
    if (lyap_has_setpoint(reader->plant, state))
        return lyap_fail_at(reader->error, keys.entry.key_place, "%s has a setpoint already",
                            reader->variable[state].name);
    return read_setpoint(
        &(struct item){reader, &keys.entry, keys.element, &reader->variable[state]});
}

/* Gives each variable of a section its name and its place in the point, from `*count` on. */
static int declare(struct lyap_plant_reader *reader, const struct section *section,
                   const struct lyap_yaml *entries, size_t *count)
{
    size_t first = *count, size;
    if (lyap_yaml_expect(entries, LYAP_YAML_MAP, reader->error))
        return -1;
    for (size_t k = 0; entries && k < entries->count; k++) {
        const struct lyap_yaml *entry = &entries->child[k];
        struct lyap_symbol *symbol =
            lyap_scope_add(reader->scope, entry, LYAP_SYMBOL_VARIABLE, reader->error);
        const char *unit = "";
        if (!symbol || lyap_yaml_keys(entry, section->keys, reader->error) ||
            lyap_yaml_text(lyap_yaml_get(entry, "unit"), &unit, reader->error) ||
            lyap_read_size(reader, entry, &size))
            return -1;
        symbol->first = *count;
        symbol->rank = size > 0;
        symbol->extent[0] = size ? size : 1;
        if (*count - first + symbol->extent[0] > section->most)
            return lyap_fail_at(reader->error, entry->key_place, "a plant has at most %zu %s",
                                section->most, section->name);
        for (size_t index = 0; index < symbol->extent[0]; index++) {
            reader->entry[*count] = entry;
            reader->variable[(*count)++] = (struct lyap_variable){
                .name = lyap_element_name(reader, entry->key, (struct lyap_element){index, size}),
                .group = entry->key,
                .unit = lyap_make_printable(lyap_pool_text(&reader->scope->pool, unit)),
                .index = index,
                .size = symbol->extent[0],
                .min = -INFINITY,
                .max = INFINITY,
                .scale = 1,
                .tolerance = NAN,
                .coordinate = NAN,
                .limit_min = -INFINITY,
                .limit_max = INFINITY,
                .place = entry->key_place};
        }
    }
    return 0;
}

static struct item item_at(struct lyap_plant_reader *reader, size_t at)
{
    struct lyap_variable *variable = &reader->variable[at];
    bool sized = lyap_yaml_get(reader->entry[at], "size");
    return (struct item){
        reader, reader->entry[at], {variable->index, sized ? variable->size : 0}, variable};
}

/* Scalars share [-1, 0), and each field spans a unit of its own, whatever its resolution. */
static void place_nodes(struct lyap_plant_reader *reader)
{
    size_t states = reader->plant->states, scalars = 0, scalar = 0, field = 0;
    for (size_t k = 0; k < states; k++)
        scalars += reader->variable[k].size == 1;
    for (size_t k = 0; k < states; k++) {
        struct lyap_variable *state = &reader->variable[k];
        double place = state->size == 1
                           ? (double)scalar++ / (double)scalars - 1
                           : 2 * (double)field + (double)state->index / (double)(state->size - 1);
        field += state->size > 1 && state->index + 1 == state->size;
        if (isnan(state->coordinate))
            state->coordinate = place;
    }
}

const struct lyap_yaml *lyap_implied_section(struct lyap_plant_reader *reader, const char *matrix,
                                             const char *name, size_t count)
{
    struct lyap_place place = lyap_yaml_get(reader->root, matrix)->key_place;
    struct lyap_yaml *node = lyap_pool_alloc(&reader->scope->pool, 3, sizeof *node);
    const char *size = lyap_pool_text(&reader->scope->pool, lyap_text_digits((double)count).text);
    node[0] = (struct lyap_yaml){LYAP_YAML_MAP, "", place, matrix, place, 1, &node[1]};
    node[1] = (struct lyap_yaml){LYAP_YAML_MAP, "", place, name, place, 1, &node[2]};
    node[2] = (struct lyap_yaml){LYAP_YAML_SCALAR, size, place, "size", place, 0, NULL};
    return node;
}

/* Without the parameters, so that giving one a tolerance leaves models and saved state usable. */
static void hash_layout(struct lyap_plant *plant)
{
    size_t variables = lyap_plant_point_size(plant), size = 0;
    for (size_t k = 0; k < variables; k++)
        size += strlen(plant->variable[k].name) + 2;
    char *text = lyap_alloc(size + 1, 1), *end = text;
    for (size_t k = 0; k < variables; k++) {
        if (lyap_is_parameter(plant, k))
            continue;
        const char *role = k < plant->states ? " x" : " c";
        end = stpcpy(end, plant->variable[k].name);
        end = stpcpy(end, k < lyap_plant_order(plant) ? role : " u");
    }
    plant->layout = lyap_hash_bytes(text, (size_t)(end - text));
    free(text);
}

int lyap_read_variables(struct lyap_plant_reader *reader)
{
    static const struct section sections[] = {
        {"states", STATE_KEYS, LYAP_MAX_STATES, read_state},
        {"context values", CONTEXT_KEYS, LYAP_MAX_DECLARED_CONTEXTS, read_context},
        {"inputs", INPUT_KEYS, LYAP_MAX_INPUTS, read_input}};
    struct lyap_plant *plant = reader->plant;
    struct lyap_pool **pool = &reader->scope->pool;
    const struct lyap_yaml *inputs = lyap_yaml_need(reader->root, "inputs", reader->error);
    reader->states = reader->a.table.rows && !lyap_yaml_get(reader->root, "states")
                         ? lyap_implied_section(reader, "A", "x", reader->a.table.columns)
                         : lyap_yaml_need(reader->root, "states", reader->error);
    if (!inputs || !reader->states)
        return -1;
    plant->variable = reader->variable =
        lyap_pool_alloc(pool, MAX_VARIABLES, sizeof *plant->variable);
    reader->entry = (const struct lyap_yaml **)lyap_pool_alloc(pool, MAX_VARIABLES, sizeof(void *));

    const struct lyap_yaml *entries[] = {reader->states, lyap_yaml_get(reader->root, "context"),
                                         inputs};
    size_t *sizes[] = {&plant->states, &plant->contexts, &plant->inputs}, count = 0;
    for (size_t s = 0; s < LYAP_COUNT(sections); s++) {
        size_t first = count;
        if (declare(reader, &sections[s], entries[s], &count) ||
            (sizes[s] == &plant->contexts && lyap_place_parameters(reader, &count)))
            return -1;
        *sizes[s] = count - first;
    }
    if (!plant->states || !plant->inputs)
        return lyap_yaml_fail(plant->states ? inputs : reader->states, reader->error,
                              "needs at least one entry");
    for (size_t k = 0; k < count; k++) {
        struct item item = item_at(reader, k);
        if (!lyap_is_parameter(plant, k) &&
            sections[(k >= plant->states) + (k >= count - plant->inputs)].read(&item))
            return -1;
    }
    place_nodes(reader);
    return 0;
}

int lyap_finish_variables(struct lyap_plant_reader *reader)
{
    struct lyap_plant *plant = reader->plant;
    hash_layout(plant);
    struct item first = item_at(reader, 0);
    return plant->setpoints ? 0 : add_setpoint(&first, 0);
}
