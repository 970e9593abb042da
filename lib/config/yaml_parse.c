/* From libyaml's events to the tree, refusing what libyaml lets through. */
#include "config/yaml.h"

#include "base/memory.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <yaml.h>

#define MAX_ANCHORS 256
#define NO_BREAK_SPACE "\xc2\xa0"

static const char no_break_cause[] =
    "a no-break space, as pasted from a web page, is not a space to YAML; retype it";

/* A plain `<<` has this very text, which tells it from a quoted one. */
static const char merge_key[] = "<<";

struct anchor {
    const char *name;
    struct lyap_yaml node;
    size_t nodes, height;
};

struct yaml_reader {
    yaml_parser_t parser;
    yaml_event_t event;
    const char *path, *text;
    size_t size;
    struct lyap_pool **pool;
    struct lyap_error *error;
    size_t nodes, depth, deepest, brackets;
    struct anchor anchor[MAX_ANCHORS];
    size_t anchors;
};

static struct lyap_place place_of(const struct yaml_reader *reader, yaml_mark_t mark)
{
    return (struct lyap_place){reader->path, (int)mark.line + 1, (int)mark.column + 1};
}

static int fail_here(const struct yaml_reader *reader, const char *cause)
{
    return lyap_fail_at(reader->error, place_of(reader, reader->event.start_mark), "%s", cause);
}

/* What libyaml's own message would not name, in the line that it stopped at. */
static const char *hidden_cause(const struct yaml_reader *reader, size_t line)
{
    const char *at = reader->text, *end = at + reader->size;
    for (; line && (at = memchr(at, '\n', (size_t)(end - at))); line--)
        at++;
    while (at && at < end && *at == ' ')
        at++;
    if (!at || at == end)
        return NULL;
    const char *stop = memchr(at, '\n', (size_t)(end - at));
    if (memmem(at, (size_t)((stop ? stop : end) - at), NO_BREAK_SPACE, strlen(NO_BREAK_SPACE)))
        return no_break_cause;
    if (*at == '`')
        return "a Markdown fence is no part of the file; remove this line";
    return *at == '\t' ? "a tab indents this line; YAML needs spaces" : NULL;
}

static int fail_syntax(const struct yaml_reader *reader)
{
    const yaml_parser_t *parser = &reader->parser;
    struct lyap_place place = place_of(reader, parser->problem_mark);
    if (parser->error == YAML_READER_ERROR) {
        place = (struct lyap_place){reader->path, 1, 0};
        for (size_t i = 0; i < parser->problem_offset && i < reader->size; i++)
            place.line += reader->text[i] == '\n';
        return lyap_fail_at(reader->error, place, "%s; save the file as UTF-8 text",
                            parser->problem);
    }
    const char *cause = hidden_cause(reader, parser->problem_mark.line);
    if (!cause && parser->context)
        cause = hidden_cause(reader, parser->context_mark.line);
    if (cause)
        return lyap_fail_at(reader->error, place, "%s", cause);
    const char *remedy = reader->brackets ? "; close each bracket, and inside { } or [ ] quote a "
                                            "value that holds a comma or a bracket"
                                          : "; check the indentation, and the space after each ':'";
    return lyap_fail_at(reader->error, place, "%s%s", parser->problem ? parser->problem : "no YAML",
                        remedy);
}

static int advance(struct yaml_reader *reader)
{
    yaml_event_delete(&reader->event);
    return yaml_parser_parse(&reader->parser, &reader->event) ? 0 : fail_syntax(reader);
}

static bool has_open_parenthesis(const char *text)
{
    long open = 0;
    for (; *text; text++)
        open += (*text == '(') - (*text == ')');
    return open > 0;
}

static bool is_among(const char *text, const char *const *words)
{
    while (*words && strcmp(text, *words) != 0)
        words++;
    return *words;
}

static bool is_null(const char *text)
{
    return is_among(text, (const char *const[]){"", "~", "null", "Null", "NULL", NULL});
}

/* These say nothing that the key does not: each value is read as the type that its key takes. */
static bool is_common_tag(const char *tag)
{
    static const char prefix[] = "tag:yaml.org,2002:";
    static const char *const names[] = {"null", "bool", "str",          "int", "float",
                                        "seq",  "map",  "python/tuple", NULL};
    return !strncmp(tag, prefix, strlen(prefix)) && is_among(tag + strlen(prefix), names);
}

static int read_scalar(struct yaml_reader *reader, struct lyap_yaml *node)
{
    const char *text = (const char *)reader->event.data.scalar.value;
    yaml_scalar_style_t style = reader->event.data.scalar.style;
    bool plain = style == YAML_PLAIN_SCALAR_STYLE;
    if (strlen(text) != reader->event.data.scalar.length)
        return fail_here(reader, "text may not hold a NUL character");
    if (plain && (strstr(text, NO_BREAK_SPACE) == text || strstr(text, ":" NO_BREAK_SPACE)))
        return fail_here(reader, no_break_cause);
    if (plain && reader->brackets && has_open_parenthesis(text))
        return lyap_fail_at(reader->error, node->place,
                            "'%.60s' has an open '('; inside { } or [ ] a comma ends the value, so "
                            "quote the whole expression",
                            text);
    const char *tag = (const char *)reader->event.data.scalar.tag;
    if (tag ? !strcmp(tag, YAML_NULL_TAG) : plain && is_null(text))
        return 0;
    node->kind = LYAP_YAML_SCALAR;
    node->text = plain && !strcmp(text, merge_key) ? merge_key : lyap_pool_text(reader->pool, text);
    node->place.column +=
        style == YAML_SINGLE_QUOTED_SCALAR_STYLE || style == YAML_DOUBLE_QUOTED_SCALAR_STYLE;
    return 0;
}

static int compare_keys(const void *left, const void *right)
{
    const struct lyap_yaml *a = left, *b = right;
    int order = strcmp(a->key, b->key);
    return order ? order : a->key_place.line - b->key_place.line;
}

/* Sorts `child`, so that a mapping of any size is checked quickly. */
static int refuse_duplicates(const struct yaml_reader *reader, struct lyap_yaml *child,
                             size_t count)
{
    qsort(child, count, sizeof *child, compare_keys);
    for (size_t i = 1; i < count; i++)
        if (!strcmp(child[i - 1].key, child[i].key))
            return lyap_fail_at(reader->error, child[i].key_place,
                                "'%.60s' is given twice, first on line %d", child[i].key,
                                child[i - 1].key_place.line);
    return 0;
}

static int read_node(struct yaml_reader *reader, struct lyap_yaml *node);

static int read_entry(struct yaml_reader *reader, struct lyap_yaml *entry)
{
    struct lyap_yaml key = {.key = ""};
    if (read_node(reader, &key))
        return -1;
    if (key.kind != LYAP_YAML_SCALAR)
        return lyap_fail_at(reader->error, key.place, "a key must be a name");
    *entry = (struct lyap_yaml){.key = key.text, .key_place = key.place};
    if (advance(reader) || read_node(reader, entry))
        return -1;
    if (reader->brackets && entry->kind == LYAP_YAML_EMPTY && isdigit((unsigned char)*key.text))
        return lyap_fail_at(reader->error, key.place,
                            "stray '%.60s' after a comma; write numbers with a decimal point",
                            key.text);
    return 0;
}

static int read_children(struct yaml_reader *reader, struct lyap_yaml *node,
                         struct lyap_yaml **child)
{
    for (;; node->count++) {
        if (advance(reader))
            return -1;
        if (reader->event.type == YAML_MAPPING_END_EVENT ||
            reader->event.type == YAML_SEQUENCE_END_EVENT)
            return 0;
        *child = lyap_grow(*child, node->count, sizeof **child);
        struct lyap_yaml *next = *child + node->count;
        *next = (struct lyap_yaml){.key = node->key, .key_place = node->key_place};
        if (node->kind == LYAP_YAML_MAP ? read_entry(reader, next) : read_node(reader, next))
            return -1;
    }
}

static int read_collection(struct yaml_reader *reader, struct lyap_yaml *node,
                           enum lyap_yaml_kind kind, bool bracketed)
{
    struct lyap_yaml *child = NULL;
    node->kind = kind;
    reader->depth++;
    reader->brackets += bracketed;
    int status = read_children(reader, node, &child);
    reader->brackets -= bracketed;
    reader->depth--;
    if (!status && child) {
        node->child = memcpy(lyap_pool_alloc(reader->pool, node->count, sizeof *child), child,
                             node->count * sizeof *child);
        if (kind == LYAP_YAML_MAP)
            status = refuse_duplicates(reader, child, node->count);
    }
    free(child);
    for (size_t i = 0; !status && kind == LYAP_YAML_MAP && i < node->count; i++)
        if (node->child[i].key == merge_key)
            return lyap_yaml_merge(node, &node->child[i], reader->pool, reader->error);
    return status;
}

static int count_nodes(struct yaml_reader *reader, size_t nodes, size_t height)
{
    reader->nodes += nodes;
    if (reader->depth + height > reader->deepest)
        reader->deepest = reader->depth + height;
    struct lyap_place place = place_of(reader, reader->event.start_mark);
    if (reader->deepest > LYAP_YAML_MAX_DEPTH)
        return lyap_fail_at(reader->error, place, "nested deeper than the limit of %d",
                            LYAP_YAML_MAX_DEPTH);
    if (reader->nodes > LYAP_YAML_MAX_NODES)
        return lyap_fail_at(reader->error, place, "more than the limit of %d values",
                            LYAP_YAML_MAX_NODES);
    return 0;
}

/* An anchor is known only once its node is complete, so no alias can form a cycle. */
static int read_alias(struct yaml_reader *reader, struct lyap_yaml *node)
{
    const char *name = (const char *)reader->event.data.alias.anchor;
    for (size_t i = reader->anchors; i--;) {
        const struct anchor *anchor = &reader->anchor[i];
        if (strcmp(anchor->name, name) != 0)
            continue;
        struct lyap_yaml copy = anchor->node;
        copy.key = node->key;
        copy.key_place = node->key_place;
        *node = copy;
        return count_nodes(reader, anchor->nodes, anchor->height);
    }
    return lyap_fail_at(reader->error, node->place, "'*%.60s' names no finished anchor above it",
                        name);
}

static int read_value(struct yaml_reader *reader, struct lyap_yaml *node)
{
    const yaml_event_t *event = &reader->event;
    if (count_nodes(reader, 1, 0))
        return -1;
    if (event->type == YAML_SCALAR_EVENT)
        return read_scalar(reader, node);
    if (event->type == YAML_SEQUENCE_START_EVENT)
        return read_collection(reader, node, LYAP_YAML_LIST,
                               event->data.sequence_start.style == YAML_FLOW_SEQUENCE_STYLE);
    return read_collection(reader, node, LYAP_YAML_MAP,
                           event->data.mapping_start.style == YAML_FLOW_MAPPING_STYLE);
}

static int read_anchored(struct yaml_reader *reader, struct lyap_yaml *node, const char *name)
{
    size_t nodes = reader->nodes, deepest = reader->deepest;
    reader->deepest = reader->depth;
    if (read_value(reader, node))
        return -1;
    if (reader->anchors == MAX_ANCHORS)
        return lyap_fail_at(reader->error, node->place, "more than the limit of %d anchors",
                            MAX_ANCHORS);
    reader->anchor[reader->anchors++] =
        (struct anchor){name, *node, reader->nodes - nodes, reader->deepest - reader->depth};
    if (deepest > reader->deepest)
        reader->deepest = deepest;
    return 0;
}

static int read_node(struct yaml_reader *reader, struct lyap_yaml *node)
{
    const yaml_event_t *event = &reader->event;
    node->text = "";
    node->place = place_of(reader, event->start_mark);
    if (event->type == YAML_ALIAS_EVENT)
        return read_alias(reader, node);
    /* Scalars and both kinds of collection begin alike, with anchor and tag. */
    const char *tag = (const char *)event->data.scalar.tag;
    if (tag && !is_common_tag(tag))
        return fail_here(reader, "this YAML tag is not read; write plain numbers and lists, and "
                                 "quote a value that starts with '!'");
    const char *anchor = (const char *)event->data.scalar.anchor;
    return anchor ? read_anchored(reader, node, lyap_pool_text(reader->pool, anchor))
                  : read_value(reader, node);
}

static int read_stream(struct yaml_reader *reader, struct lyap_yaml *root)
{
    if (advance(reader))
        return -1;
    while (!advance(reader)) {
        if (reader->event.type == YAML_STREAM_END_EVENT)
            return 0;
        struct lyap_yaml document = {.key = ""};
        if (advance(reader) || read_node(reader, &document) || advance(reader))
            return -1;
        if (document.kind == LYAP_YAML_EMPTY)
            continue;
        if (root->kind != LYAP_YAML_EMPTY)
            return lyap_fail_at(reader->error, document.place,
                                "a second document starts here; remove the '---' above it");
        *root = document;
    }
    return -1;
}

struct lyap_yaml_file *lyap_yaml_parse(const char *path, const char *text, size_t size,
                                       struct lyap_error *error)
{
    if (size > LYAP_YAML_MAX_BYTES) {
        lyap_fail(error, "%s: larger than the limit of %zu bytes", path, LYAP_YAML_MAX_BYTES);
        return NULL;
    }
    struct lyap_yaml_file *file = lyap_alloc(1, sizeof *file);
    struct yaml_reader reader = {.text = text, .size = size, .pool = &file->pool, .error = error};
    reader.path = lyap_pool_text(&file->pool, path);
    file->hash = lyap_hash_bytes(text, size);
    file->root = (struct lyap_yaml){.text = "", .key = "", .place = {reader.path, 1, 1}};
    yaml_parser_initialize(&reader.parser);
    yaml_parser_set_input_string(&reader.parser, (const unsigned char *)text, size);
    int status = read_stream(&reader, &file->root);
    yaml_event_delete(&reader.event);
    yaml_parser_delete(&reader.parser);
    if (!status)
        return file;
    lyap_yaml_free(file);
    return NULL;
}

struct lyap_yaml_file *lyap_yaml_load(const char *path, struct lyap_error *error)
{
    size_t size;
    char *text = lyap_file_read(path, LYAP_YAML_MAX_BYTES, &size, error);
    struct lyap_yaml_file *file = text ? lyap_yaml_parse(path, text, size, error) : NULL;
    free(text);
    return file;
}

void lyap_yaml_free(struct lyap_yaml_file *file)
{
    if (file)
        lyap_pool_free(file->pool);
    free(file);
}
