#include "fit/plant_text.h"

#include "config/matrix_file.h"
#include "config/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <yaml.h>

#define HEAD "# Written by lyapctl fit. The tolerances are joint 99.5 % intervals.\n"
/* The logs have vouched for the gain, so its default tolerance gives way to one for drift. */
#define GAIN_TOLERANCE "5%"
#define LINE_WIDTH 1000
/* Sections and their entries get lines of their own. */
#define BLOCK_DEPTH 2

struct editor {
    const struct lyap_plant *plant;
    const struct lyap_fit *fit;
    struct lyap_yaml root;
    const struct lyap_yaml *base; /* or NULL */
    bool moves;                   /* to another folder */
    struct lyap_pool *pool;
};

static double with_digits(double value, int digits)
{
    char text[40];
    snprintf(text, sizeof text, "%.*g", digits, value);
    return strtod(text, NULL);
}

double lyap_rounded_value(double value, double tolerance)
{
    return with_digits(value, (int)fmin(fmax(ceil(log10(fabs(value) / tolerance)) + 3, 3), 15));
}

double lyap_rounded_bound(double bound)
{
    double unit = pow(10, floor(log10(bound)) - 1);
    return bound > 0 ? with_digits(ceil(bound / unit - 1e-9) * unit, 3) : bound;
}

/* Trees share their nodes, so a mapping is copied before an entry is changed or added. */
static struct lyap_yaml *entry_of(struct editor *editor, struct lyap_yaml *map, const char *key)
{
    const struct lyap_yaml *old = lyap_yaml_get(map, key);
    size_t at = old ? (size_t)(old - map->child) : map->count;
    struct lyap_yaml *child = lyap_pool_alloc(&editor->pool, map->count + 1, sizeof *child);
    for (size_t k = 0; k < map->count; k++)
        child[k] = map->child[k];
    if (!old)
        child[map->count++] =
            (struct lyap_yaml){.text = "", .key = lyap_pool_text(&editor->pool, key)};
    map->kind = LYAP_YAML_MAP;
    map->child = child;
    return &child[at];
}

static void set_text(struct editor *editor, struct lyap_yaml *node, const char *text)
{
    *node =
        (struct lyap_yaml){LYAP_YAML_SCALAR, lyap_pool_text(&editor->pool, text), .key = node->key};
}

/* One number, or a list of them. Nothing is set if one is not known. */
static void set_numbers(struct editor *editor, struct lyap_yaml *map, const char *key, size_t count,
                        const double *number, bool as_list)
{
    struct lyap_yaml *item = lyap_pool_alloc(&editor->pool, count, sizeof *item);
    for (size_t k = 0; k < count; k++) {
        if (!isfinite(number[k]))
            return;
        set_text(editor, &item[k], lyap_text_digits(number[k]).text);
    }
    struct lyap_yaml *node = entry_of(editor, map, key);
    if (as_list)
        *node =
            (struct lyap_yaml){LYAP_YAML_LIST, "", .key = node->key, .count = count, .child = item};
    else
        set_text(editor, node, item->text);
}

static void set_bounds(struct editor *editor, struct lyap_yaml *map, const char *key, size_t count,
                       const double *bound)
{
    double *rounded = lyap_pool_doubles(&editor->pool, count);
    for (size_t k = 0; k < count; k++)
        rounded[k] = lyap_rounded_bound(bound[k]);
    set_numbers(editor, map, key, count, rounded, count > 1);
}

/* An entry that is a bare value becomes the mapping that says the same. */
static struct lyap_yaml *keyed_entry(struct editor *editor, const char *section, const char *name)
{
    struct lyap_yaml *entry = entry_of(editor, entry_of(editor, &editor->root, section), name);
    struct lyap_yaml bare = *entry;
    if (bare.kind == LYAP_YAML_SCALAR || bare.kind == LYAP_YAML_LIST) {
        *entry = (struct lyap_yaml){.text = "", .key = bare.key};
        bare.key = "value";
        *entry_of(editor, entry, "value") = bare;
    }
    return entry;
}

static const struct lyap_yaml *declared(const struct editor *editor, const char *section)
{
    const struct lyap_yaml *own = lyap_yaml_get(&editor->root, section);
    return own ? own : lyap_yaml_get(editor->base, section);
}

static void set_parameters(struct editor *editor)
{
    for (size_t k = 0, size = 0; k < editor->plant->parameters; k += size) {
        const struct lyap_variable *variable = lyap_fit_parameter(editor->plant, k);
        double value[LYAP_MAX_CONTEXTS], tolerance[LYAP_MAX_CONTEXTS];
        size = variable->size;
        for (size_t i = 0; i < size; i++) {
            const struct lyap_fit_interval *interval = &editor->fit->parameter[k + i];
            value[i] = lyap_rounded_value(interval->value, interval->tolerance);
            tolerance[i] = lyap_rounded_bound(interval->tolerance);
            /* Rounding must not bring 0 into the range. */
            if (interval->tolerance < fabs(value[i]) && tolerance[i] >= fabs(value[i]))
                tolerance[i] = with_digits(interval->tolerance, 4);
        }
        struct lyap_yaml *entry = keyed_entry(editor, "parameters", variable->group);
        set_numbers(editor, entry, "value", size, value, strchr(variable->name, '['));
        set_numbers(editor, entry, "tolerance", size, tolerance, size > 1);
    }
}

/* A declared disturbance may change at any time, and so would explain such a plant's wear away. */
static bool has_unseen_context(const struct lyap_plant *plant)
{
    for (size_t k = 0; k < lyap_plant_declared_contexts(plant); k++)
        if (lyap_fit_sensor_of(plant, plant->states + k) < 0)
            return true;
    return false;
}

/* The file may know of greater loads than the logs have met. */
static void set_disturbance(struct editor *editor, struct lyap_yaml *entry,
                            const struct lyap_variable *first, const double *seen)
{
    if (has_unseen_context(editor->plant))
        return;
    double *bound = lyap_pool_doubles(&editor->pool, first->size);
    for (size_t k = 0; k < first->size; k++)
        bound[k] = fmax(seen[k], first[k].disturbance);
    set_bounds(editor, entry, "disturbance", first->size, bound);
}

static void set_disturbances(struct editor *editor)
{
    const struct lyap_plant *plant = editor->plant;
    const struct lyap_allowances *allowances = &editor->fit->allowances;
    const struct lyap_variable *input = LYAP_INPUTS(plant, plant->variable);
    for (size_t j = 0; j < plant->inputs; j += input[j].size) {
        struct lyap_yaml *entry = keyed_entry(editor, "inputs", input[j].group);
        set_bounds(editor, entry, "noise", input[j].size, allowances->input_noise + j);
        set_disturbance(editor, entry, &input[j], allowances->load + j);
        if (isnan(input[j].tolerance))
            set_text(editor, entry_of(editor, entry, "tolerance"), GAIN_TOLERANCE);
    }
    for (size_t i = 0; i < plant->states && declared(editor, "states");
         i += plant->variable[i].size)
        if (!isnan(allowances->rate[i]))
            set_disturbance(editor, keyed_entry(editor, "states", plant->variable[i].group),
                            &plant->variable[i], allowances->rate + i);
}

/* `outputs` replaces its base's whole, so it is written out as a mapping of every sensor. */
static void set_sensors(struct editor *editor)
{
    const struct lyap_plant *plant = editor->plant;
    const struct lyap_yaml *given = declared(editor, "outputs");
    struct lyap_yaml outputs = given ? *given : (struct lyap_yaml){0};
    bool is_mapping = outputs.kind == LYAP_YAML_MAP;
    *entry_of(editor, &editor->root, "outputs") =
        is_mapping ? outputs : (struct lyap_yaml){.text = "", .key = "outputs"};
    for (size_t o = 0, size = 0; o < plant->outputs; o += size) {
        char *name = lyap_pool_text(&editor->pool, plant->output[o].name);
        bool is_named = false;
        for (size_t k = 0; k < outputs.count; k++)
            is_named |= !strcmp(name, is_mapping ? outputs.child[k].key : outputs.child[k].text);
        size_t stem = strcspn(name, "[");
        for (size = 1; !is_named && name[stem] && o + size < plant->outputs &&
                       !strncmp(name, plant->output[o + size].name, stem + 1);)
            size++;
        bool is_sized = !is_named && name[stem];
        if (is_sized)
            name[stem] = '\0';
        struct lyap_yaml *entry = keyed_entry(editor, "outputs", name);
        if (is_sized && !given)
            set_numbers(editor, entry, "size", 1, &(double){(double)size}, false);
        set_bounds(editor, entry, "noise", size, editor->fit->allowances.sensor_noise + o);
    }
}

static void emit_scalar(yaml_emitter_t *emitter, const char *text, bool may_be_plain)
{
    yaml_event_t event;
    yaml_scalar_event_initialize(&event, NULL, NULL, (const yaml_char_t *)text, -1, may_be_plain, 1,
                                 YAML_ANY_SCALAR_STYLE);
    yaml_emitter_emit(emitter, &event);
}

static void emit_value(const struct editor *editor, yaml_emitter_t *emitter,
                       const struct lyap_yaml *node)
{
    bool is_path = node->place.file && (!strcmp(node->key, "base") || !strcmp(node->key, "urdf") ||
                                        lyap_table_is_file_name(node->text));
    char *beside = is_path && editor->moves ? lyap_path_beside(node->place.file, node->text) : NULL;
    char *whole = beside ? realpath(beside, NULL) : NULL;
    emit_scalar(emitter, whole ? whole : node->text,
                *node->text && strcasecmp(node->text, "null") != 0);
    free(whole);
    free(beside);
}

static void emit(const struct editor *editor, yaml_emitter_t *emitter, const struct lyap_yaml *node,
                 int depth)
{
    yaml_event_t event;
    bool is_list = node->kind == LYAP_YAML_LIST, is_block = depth < BLOCK_DEPTH;
    if (node->kind == LYAP_YAML_SCALAR) {
        emit_value(editor, emitter, node);
        return;
    }
    if (is_list)
        yaml_sequence_start_event_initialize(
            &event, NULL, NULL, 1, is_block ? YAML_BLOCK_SEQUENCE_STYLE : YAML_FLOW_SEQUENCE_STYLE);
    else
        yaml_mapping_start_event_initialize(
            &event, NULL, NULL, 1, is_block ? YAML_BLOCK_MAPPING_STYLE : YAML_FLOW_MAPPING_STYLE);
    yaml_emitter_emit(emitter, &event);
    for (size_t k = 0; k < node->count; k++) {
        if (!is_list)
            emit_scalar(emitter, node->child[k].key, true);
        emit(editor, emitter, &node->child[k], depth + 1);
    }
    (is_list ? yaml_sequence_end_event_initialize : yaml_mapping_end_event_initialize)(&event);
    yaml_emitter_emit(emitter, &event);
}

static char *as_text(const struct editor *editor)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    yaml_emitter_t emitter;
    yaml_event_t event;
    fputs(HEAD, out);
    yaml_emitter_initialize(&emitter);
    yaml_emitter_set_output_file(&emitter, out);
    yaml_emitter_set_unicode(&emitter, 1);
    yaml_emitter_set_width(&emitter, LINE_WIDTH);
    yaml_emitter_open(&emitter);
    yaml_document_start_event_initialize(&event, NULL, NULL, NULL, 1);
    yaml_emitter_emit(&emitter, &event);
    emit(editor, &emitter, &editor->root, 0);
    yaml_document_end_event_initialize(&event, 1);
    yaml_emitter_emit(&emitter, &event);
    yaml_emitter_close(&emitter);
    yaml_emitter_delete(&emitter);
    fclose(out);
    return text;
}

static char *folder_of(struct editor *editor, const char *file)
{
    char *folder = realpath(lyap_pool_adopt(&editor->pool, lyap_path_beside(file, ".")), NULL);
    return folder ? lyap_pool_adopt(&editor->pool, folder) : lyap_pool_text(&editor->pool, "");
}

char *lyap_fitted_plant_text(const struct lyap_plant *plant, const struct lyap_fit *fit,
                             const char *path, struct lyap_error *error)
{
    struct lyap_yaml_file *own = lyap_yaml_load(plant->path, error), *base = NULL;
    if (!own)
        return NULL;
    struct editor editor = {plant, fit, .root = own->root};
    const struct lyap_yaml *named = lyap_yaml_get(&own->root, "base");
    if (named)
        base = lyap_yaml_load(
            lyap_pool_adopt(&editor.pool, lyap_path_beside(plant->path, named->text)), error);
    editor.base = base ? &base->root : NULL;
    editor.moves = strcmp(folder_of(&editor, plant->path), folder_of(&editor, path)) != 0;
    set_parameters(&editor);
    set_disturbances(&editor);
    set_sensors(&editor);
    char *text = !named || base ? as_text(&editor) : NULL;
    lyap_pool_free(editor.pool);
    lyap_yaml_free(base);
    lyap_yaml_free(own);
    return text;
}
