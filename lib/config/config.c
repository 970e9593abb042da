#include "config/config.h"

#include "base/memory.h"
#include "config/option.h"
#include "config/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define MAX_FILE_BYTES ((size_t)1 << 20)
#define MAX_KEY 256
/* One late frame and one lost are no silence. */
#define PATIENCE_TICKS 3
/* Enough of a slow loop to see how an alarm came about. */
#define RECORDED_TICKS 300

const struct lyap_option lyap_options[LYAP_OPTION_COUNT] = {
#define LYAP_OPTION(type, field, key, fallback, allowed)                                           \
    {LYAP_TYPE_##type, offsetof(struct lyap_config, field), key, fallback, allowed},
#include "config/options/all.def"
#undef LYAP_OPTION
};

struct lyap_config_source {
    struct lyap_yaml_file *file;
    struct lyap_place given[LYAP_OPTION_COUNT]; /* no file: not given */
};

/* Options given with --set have this place, and no line. */
static const struct lyap_place command_line = {"--set", 0, 0};

static void *field_of(struct lyap_config *config, const struct lyap_option *option)
{
    return (char *)config + option->offset;
}

static bool is_list(const struct lyap_option *option)
{
    return option->type == LYAP_TYPE_NUMBERS || option->type == LYAP_TYPE_TEXTS;
}

static const struct lyap_option *find_option(const char *key)
{
    for (size_t i = 0; i < LYAP_OPTION_COUNT; i++)
        if (!strcmp(lyap_options[i].key, key))
            return &lyap_options[i];
    return NULL;
}

/* Whether `key` is `section`, a dot, and more. */
static bool is_inside(const char *key, const char *section)
{
    size_t length = strlen(section);
    return !strncmp(key, section, length) && key[length] == '.';
}

static int read_named(const struct lyap_yaml *node, const char *allowed, struct lyap_named *entry,
                      struct lyap_error *error)
{
    struct lyap_error not_a_number;
    *entry = (struct lyap_named){node->key, node->text, NAN, node->key_place};
    if (allowed)
        return lyap_yaml_number(node, allowed, &entry->value, error);
    lyap_text_number(node->text, NULL, &entry->value, &not_a_number);
    return lyap_yaml_expect(node, LYAP_YAML_SCALAR, error);
}

int lyap_named_read(const struct lyap_yaml *map, const char *allowed, struct lyap_pool **pool,
                    struct lyap_named_list *list, struct lyap_error *error)
{
    if (!map)
        return 0;
    if (lyap_yaml_expect(map, LYAP_YAML_MAP, error))
        return -1;
    list->count = map->count;
    list->entry = lyap_pool_alloc(pool, map->count, sizeof *list->entry);
    for (size_t i = 0; i < map->count; i++)
        if (read_named(&map->child[i], allowed, &list->entry[i], error))
            return -1;
    return 0;
}

static const char *list_interval(const struct lyap_option *option)
{
    if (option->type == LYAP_TYPE_TEXTS)
        return NULL;
    return option->allowed ? option->allowed : "(-inf, inf)";
}

static int store_text(struct lyap_config *config, const struct lyap_option *option,
                      const struct lyap_yaml *node, struct lyap_error *error)
{
    const char **text = field_of(config, option);
    *text = NULL;
    if (node->kind <= LYAP_YAML_SCALAR && !*node->text)
        return 0;
    if (lyap_yaml_text(node, text, error))
        return -1;
    if (option->type == LYAP_TYPE_PATH && node->place.line && strcmp(*text, "-") != 0) {
        char *path = lyap_path_beside(config->path, *text);
        *text = lyap_pool_text(&config->source->file->pool, path);
        free(path);
    }
    return 0;
}

static int store_real(const struct lyap_yaml *node, const char *allowed, double *value,
                      struct lyap_error *error)
{
    if (lyap_yaml_expect(node, LYAP_YAML_SCALAR, error))
        return -1;
    if (lyap_text_quotient(node->text, allowed, value, error))
        return lyap_yaml_fail(node, error, "%s", error->text);
    return 0;
}

static int store(struct lyap_config *config, const struct lyap_option *option,
                 const struct lyap_yaml *node, struct lyap_error *error)
{
    void *field = field_of(config, option);
    switch (option->type) {
    case LYAP_TYPE_REAL:
        return store_real(node, option->allowed, field, error);
    case LYAP_TYPE_INTEGER:
        return lyap_yaml_integer(node, option->allowed, field, error);
    case LYAP_TYPE_FLAG:
        return lyap_yaml_flag(node, field, error);
    case LYAP_TYPE_CHOICE:
        return lyap_yaml_choice(node, option->allowed, field, error);
    case LYAP_TYPE_TEXT:
    case LYAP_TYPE_PATH:
        return store_text(config, option, node, error);
    default:
        return lyap_named_read(node, list_interval(option), &config->source->file->pool, field,
                               error);
    }
}

/* `weights.theta: 860` changes or adds one entry, and keeps the others. */
static int store_entry(struct lyap_config *config, const struct lyap_option *option,
                       struct lyap_yaml node, struct lyap_error *error)
{
    struct lyap_named_list *list = field_of(config, option);
    node.key += strlen(option->key) + 1;
    size_t at = 0;
    while (at < list->count && strcmp(list->entry[at].name, node.key) != 0)
        at++;
    if (at < list->count && list->entry[at].place.line && node.place.line)
        return lyap_yaml_fail(&node, error, "given twice, first on line %d",
                              list->entry[at].place.line);
    if (at == list->count) {
        struct lyap_named *longer =
            lyap_pool_alloc(&config->source->file->pool, ++list->count, sizeof *longer);
        for (size_t i = 0; i < at; i++)
            longer[i] = list->entry[i];
        list->entry = longer;
    }
    config->source->given[option - lyap_options] = node.key_place;
    return read_named(&node, list_interval(option), &list->entry[at], error);
}

static int refuse_key(const struct lyap_yaml *node, struct lyap_error *error)
{
    struct lyap_spelling spelling = {.typed = node->key};
    const char *dot = strrchr(node->key, '.'), *last = dot ? dot + 1 : node->key;
    for (size_t i = 0; i < LYAP_OPTION_COUNT; i++) {
        const char *key = lyap_options[i].key;
        char section[MAX_KEY];
        snprintf(section, sizeof section, "%.*s", (int)strcspn(key, "."), key);
        lyap_spelling_offer(&spelling, dot ? key : section);
        if (dot && is_list(&lyap_options[i])) {
            char entry[2 * MAX_KEY];
            snprintf(entry, sizeof entry, "%s%s", key, dot);
            lyap_spelling_offer(&spelling, entry);
        }
    }
    /* A right name at the wrong indentation is likelier than a misspelling. */
    for (size_t i = 0; i < LYAP_OPTION_COUNT && spelling.distance != 1; i++) {
        const char *key = lyap_options[i].key, *its_dot = strrchr(key, '.');
        if (!strcmp(its_dot ? its_dot + 1 : key, last))
            return lyap_fail_at(error, node->key_place, "unknown key '%.100s'; did you mean '%s'?",
                                node->key, key);
    }
    return lyap_fail_at(error, node->key_place, "unknown key '%.100s'%s", node->key,
                        spelling.hint[0] ? spelling.hint : "; see lyap-controller(5)");
}

static int read_section(struct lyap_config *config, const struct lyap_yaml *section,
                        struct lyap_error *error);

/* The node's key is the whole dotted name. */
static int read_key(struct lyap_config *config, const struct lyap_yaml *node,
                    struct lyap_error *error)
{
    const struct lyap_option *option = find_option(node->key);
    if (option) {
        struct lyap_place *given = &config->source->given[option - lyap_options];
        if (given->line && node->key_place.line)
            return lyap_yaml_fail(node, error, "given twice, first on line %d", given->line);
        *given = node->key_place;
        return store(config, option, node, error);
    }
    for (option = lyap_options; option < lyap_options + LYAP_OPTION_COUNT; option++) {
        if (is_inside(option->key, node->key))
            return read_section(config, node, error);
        if (is_list(option) && is_inside(node->key, option->key))
            return store_entry(config, option, *node, error);
    }
    return refuse_key(node, error);
}

static int read_section(struct lyap_config *config, const struct lyap_yaml *section,
                        struct lyap_error *error)
{
    if (lyap_yaml_expect(section, LYAP_YAML_MAP, error))
        return -1;
    for (size_t i = 0; i < section->count; i++) {
        struct lyap_yaml node = section->child[i];
        char key[MAX_KEY];
        snprintf(key, sizeof key, "%s%s%s", section->key, *section->key ? "." : "", node.key);
        node.key = lyap_pool_text(&config->source->file->pool, key);
        if (read_key(config, &node, error))
            return -1;
    }
    return 0;
}

/* Text from the command line or the table, as a node. Only `{...}` is read as YAML. */
static int make_node(struct lyap_config *config, const char *key, const char *text,
                     struct lyap_yaml *node, struct lyap_error *error)
{
    struct lyap_pool **pool = &config->source->file->pool;
    *node = (struct lyap_yaml){.kind = *text ? LYAP_YAML_SCALAR : LYAP_YAML_EMPTY,
                               .text = lyap_pool_text(pool, text),
                               .place = command_line,
                               .key = lyap_pool_text(pool, key),
                               .key_place = command_line};
    if (*text != '{')
        return 0;
    struct lyap_yaml_file *file = lyap_yaml_parse(command_line.file, text, strlen(text), error);
    if (!file)
        return -1;
    struct lyap_yaml *child = lyap_pool_alloc(pool, file->root.count, sizeof *child);
    node->kind = LYAP_YAML_MAP;
    node->child = child;
    int status = 0;
    for (; !status && node->count < file->root.count; node->count++) {
        const struct lyap_yaml *entry = &file->root.child[node->count];
        status = lyap_yaml_expect(entry, LYAP_YAML_SCALAR, error) ||
                 make_node(config, entry->key, entry->text, &child[node->count], error);
    }
    lyap_yaml_free(file);
    return -status;
}

static int read_override(struct lyap_config *config, const char *text, struct lyap_error *error)
{
    const char *equals = strchr(text, '=');
    if (!equals)
        return lyap_fail(error, "--set: '%.100s' is not KEY=VALUE", text);
    char key[MAX_KEY];
    struct lyap_yaml node;
    snprintf(key, sizeof key, "%.*s", (int)(equals - text), text);
    return make_node(config, key, equals + 1, &node, error) ? -1 : read_key(config, &node, error);
}

static int set_defaults(struct lyap_config *config, struct lyap_error *error)
{
    for (size_t i = 0; i < LYAP_OPTION_COUNT; i++) {
        const struct lyap_option *option = &lyap_options[i];
        struct lyap_yaml node;
        if (option->type == LYAP_TYPE_REAL)
            *(double *)field_of(config, option) = NAN;
        if (option->fallback && (make_node(config, option->key, option->fallback, &node, error) ||
                                 store(config, option, &node, error)))
            return -1;
    }
    return 0;
}

/* A default in seconds is lengthened where the tick is too long for it. */
static void last_at_least(struct lyap_config *config, const char *key, double ticks)
{
    double *seconds = field_of(config, find_option(key));
    if (!lyap_config_given(config, key))
        *seconds = fmax(*seconds, ticks / config->fast_hz);
}

static int derive(struct lyap_config *config, struct lyap_error *error)
{
    if (!config->plant)
        return lyap_fail(error, "%s:1: 'plant' is missing; it names the plant file", config->path);
    if (!lyap_config_given(config, "policy.kind"))
        config->policy_kind = config->model ? LYAP_POLICY_MODEL : LYAP_POLICY_LQR;
    if (!lyap_config_given(config, "realtime.required"))
        config->realtime_required = config->clock_mode != LYAP_CLOCK_LOCKSTEP;
    if (config->policy_kind == LYAP_POLICY_MODEL && !config->model)
        return lyap_fail_at(error, lyap_config_place(config, "policy.kind"),
                            "policy.kind is 'model', but no 'model' file is named");
    last_at_least(config, "sensors.timeout", PATIENCE_TICKS);
    last_at_least(config, "policy.deadline", PATIENCE_TICKS);
    last_at_least(config, "recorder.seconds", RECORDED_TICKS);
    if (config->slow_hz > config->fast_hz && !lyap_config_given(config, "clock.slow_hz"))
        config->slow_hz = config->fast_hz;
    if (config->slow_hz > config->fast_hz)
        return lyap_fail_at(error, lyap_config_place(config, "clock.slow_hz"),
                            "clock.slow_hz is above clock.fast_hz");
    return 0;
}

struct lyap_config *lyap_config_parse(const char *path, const char *text, size_t size,
                                      const char *const *overrides, size_t count,
                                      struct lyap_error *error)
{
    struct lyap_yaml_file *file = lyap_yaml_parse(path, text, size, error);
    if (!file)
        return NULL;
    struct lyap_config *config = lyap_pool_alloc(&file->pool, 1, sizeof *config);
    config->source = lyap_pool_alloc(&file->pool, 1, sizeof *config->source);
    config->source->file = file;
    config->path = lyap_pool_text(&file->pool, path);
    config->hash = file->hash;
    bool failed = set_defaults(config, error) || read_section(config, &file->root, error);
    for (size_t i = 0; i < count && !failed; i++)
        failed = read_override(config, overrides[i], error);
    if (!failed && !derive(config, error))
        return config;
    lyap_config_free(config);
    return NULL;
}

struct lyap_config *lyap_config_load(const char *path, const char *const *overrides, size_t count,
                                     struct lyap_error *error)
{
    size_t size;
    char *text = lyap_file_read(path, MAX_FILE_BYTES, &size, error);
    struct lyap_config *config =
        text ? lyap_config_parse(path, text, size, overrides, count, error) : NULL;
    free(text);
    return config;
}

void lyap_config_free(struct lyap_config *config)
{
    if (config)
        lyap_yaml_free(config->source->file);
}

bool lyap_config_given(const struct lyap_config *config, const char *key)
{
    const struct lyap_option *option = find_option(key);
    return option && config->source->given[option - lyap_options].file;
}

struct lyap_place lyap_config_place(const struct lyap_config *config, const char *key)
{
    if (!lyap_config_given(config, key))
        return (struct lyap_place){config->path, 0, 0};
    return config->source->given[find_option(key) - lyap_options];
}
