#include "telemetry/export.h"

#include "base/memory.h"
#include "config/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_FIELDS 64
#define MAX_MEMBERS 64
#define TEXT_ROOM 2048

/* Which list of the start line names the values of each array. */
static const struct {
    const char *key, *list;
} arrays[] = {{"u", "inputs"},        {"proposal", "inputs"},    {"shadow", "inputs"},
              {"x", "states"},        {"u_rms", "inputs"},       {"setpoint", "setpoints"},
              {"y", "outputs"},       {"context", "context"},    {"context_rate", "context"},
              {"load", "inputs"},     {"gain_error", "inputs"},  {"tube", "setpoints"},
              {"error", "setpoints"}, {"tube_max", "setpoints"}, {"error_max", "setpoints"}};

/* Events differ in their fields, so theirs are not taken from the first line. */
static const char event_fields[] = "{\"t\":0,\"utc\":0,\"tick\":0,\"event\":0,\"reason\":0,"
                                   "\"probe\":0,\"peer\":0,\"user\":0,\"uid\":0,\"message\":0}";

/* A field's columns: one, or one for each value of its array or member of its object. */
struct group {
    bool is_array, is_object;
    size_t width;
    const char *member[MAX_MEMBERS];
};

struct table {
    struct lyap_cell_sink *sink;
    bool is_unwanted;
    struct lyap_pool *pool;
    char *start, *names; /* the latest start line; its names when the header was written */
    size_t count;
    const char *key[MAX_FIELDS];
    struct group group[MAX_FIELDS];
};

static void put_text(struct table *table, const char *text)
{
    table->sink->text(table->sink, text);
}

static bool looks_like_number(struct lyap_span value)
{
    for (size_t i = 0; i < value.size; i++) {
        char c = value.at[i];
        bool is_sign = (c == '-' || c == '+') && (!i || (value.at[i - 1] | ' ') == 'e');
        if ((c < '0' || c > '9') && c != '.' && (c | ' ') != 'e' && !is_sign)
            return false;
    }
    return true;
}

static void put_value(struct table *table, struct lyap_span value)
{
    if (lyap_span_is_word(value, "null") || lyap_span_is_word(value, "[]"))
        value.size = 0;
    else if (lyap_span_is_word(value, "true") || lyap_span_is_word(value, "false"))
        value = lyap_span_of(value.at[0] == 't' ? "1" : "0");
    char text[TEXT_ROOM];
    if (looks_like_number(value))
        table->sink->number(table->sink, value);
    else
        put_text(table, lyap_span_text(value, text, sizeof text));
}

static void end_row(struct table *table)
{
    table->is_unwanted = !table->sink->end_row(table->sink);
}

static const char *name_of(struct lyap_span entry, char *text)
{
    return lyap_span_text(entry.at[0] == '{' ? lyap_scan_find(entry, "name") : entry, text,
                          TEXT_ROOM);
}

static void put_heading(struct table *table, const char *key, const char *name)
{
    char *heading = lyap_format("%s.%s", key, name);
    put_text(table, heading);
    free(heading);
}

static void add_array(struct table *table, struct group *group, const char *key,
                      struct lyap_span names, struct lyap_span values)
{
    char text[TEXT_ROOM];
    bool is_named = names.size;
    group->is_array = true;
    for (struct lyap_span list = is_named ? names : values, entry;
         lyap_scan_next(&list, NULL, &entry); group->width++) {
        snprintf(text, sizeof text, "%zu", group->width);
        put_heading(table, key, is_named ? name_of(entry, text) : text);
    }
}

static void add_group(struct table *table, const char *key, struct lyap_span value)
{
    char text[TEXT_ROOM];
    struct group *group = &table->group[table->count];
    table->key[table->count++] = lyap_pool_text(&table->pool, key);
    struct lyap_span names = {0};
    for (size_t i = 0; i < LYAP_COUNT(arrays); i++)
        if (!strcmp(key, arrays[i].key))
            names = lyap_scan_find(lyap_span_of(table->start), arrays[i].list);
    if (names.size || value.at[0] == '[') {
        add_array(table, group, key, names, value);
        return;
    }
    group->is_object = value.at[0] == '{';
    if (!group->is_object)
        put_text(table, key);
    for (struct lyap_span name, member; group->is_object && group->width < MAX_MEMBERS &&
                                        lyap_scan_next(&value, &name, &member);) {
        lyap_span_text(name, text, sizeof text);
        group->member[group->width++] = lyap_pool_text(&table->pool, text);
        put_heading(table, key, text);
    }
}

static void put_header(struct table *table, struct lyap_span line)
{
    char key[TEXT_ROOM];
    bool has_shadow = lyap_scan_find(line, "shadow").size;
    for (struct lyap_span rest = line, name, value;
         table->count < MAX_FIELDS - 1 && lyap_scan_next(&rest, &name, &value);)
        if (!lyap_span_is(name, "type"))
            add_group(table, lyap_span_text(name, key, sizeof key), value);
    /* A reload may bring one at any line. */
    if (!has_shadow && lyap_scan_find(line, "proposal").size)
        add_group(table, "shadow", lyap_scan_find(line, "proposal"));
    end_row(table);
}

static void put_group(struct table *table, const struct group *group, struct lyap_span value)
{
    if (group->is_object) {
        struct lyap_span member[MAX_MEMBERS];
        lyap_scan_fields(value, group->width, group->member, member);
        for (size_t i = 0; i < group->width; i++)
            put_value(table, member[i]);
    } else if (group->is_array) {
        struct lyap_span cell;
        for (size_t i = 0; i < group->width; i++)
            put_value(table, lyap_scan_next(&value, NULL, &cell) ? cell : lyap_span_of(""));
    } else {
        put_value(table, value);
    }
}

static void put_row(struct table *table, const struct lyap_line *line)
{
    struct lyap_span value[MAX_FIELDS];
    lyap_scan_fields(line->text, table->count, table->key, value);
    for (size_t i = 0; i < table->count; i++)
        put_group(table, &table->group[i], value[i]);
    end_row(table);
}

/* All the names in a start line, to free(). */
static char *names_in(const char *start)
{
    char *names = NULL, text[TEXT_ROOM];
    size_t size;
    FILE *out = open_memstream(&names, &size);
    for (size_t i = 0; out && i < LYAP_COUNT(arrays); i++)
        for (struct lyap_span list = lyap_scan_find(lyap_span_of(start), arrays[i].list), entry;
             lyap_scan_next(&list, NULL, &entry);)
            fprintf(out, "%zu:%s,", i, name_of(entry, text));
    if (out)
        fclose(out);
    return names ? names : lyap_format("%s", "");
}

static int take_start(struct table *table, const struct lyap_line *line, struct lyap_error *error)
{
    free(table->start);
    table->start = lyap_format("%.*s", (int)line->text.size, line->text.at);
    char *names = names_in(table->start);
    bool differs = table->names && table->names[0] && strcmp(names, table->names) != 0;
    free(names);
    return differs ? lyap_fail_at(error, line->place,
                                  "a run of another plant begins, which needs other columns; "
                                  "export it apart, as with 'tail -n +%d'",
                                  line->place.line)
                   : 0;
}

static int take_line(struct table *table, const struct lyap_log_selection *selection,
                     const struct lyap_line *line, struct lyap_error *error)
{
    if (lyap_span_is(line->type, "start"))
        return take_start(table, line, error);
    if (!lyap_span_is(line->type, selection->type))
        return 0;
    double t = lyap_span_number(lyap_scan_find(line->text, "t"));
    if (t < selection->from || t > selection->to)
        return 0;
    if (!table->count) {
        put_header(table, line->text);
        table->names = names_in(table->start);
    }
    put_row(table, line);
    return 0;
}

int lyap_export(struct lyap_reader *const *readers, size_t count,
                const struct lyap_log_selection *selection, struct lyap_cell_sink *sink,
                struct lyap_error *error)
{
    if (lyap_text_choice(selection->type, "tick|slow|event|summary", "type", error) < 0)
        return -1;
    struct table *table = lyap_alloc(1, sizeof *table);
    table->sink = sink;
    if (!strcmp(selection->type, "event"))
        put_header(table, lyap_span_of(event_fields));
    struct lyap_line line;
    int status = 0;
    for (size_t i = 0; i < count && !status; i++)
        while ((status = lyap_reader_next(readers[i], &line, error)) > 0 && !table->is_unwanted &&
               !(status = take_line(table, selection, &line, error)))
            ;
    if (status >= 0 && !table->count)
        status = lyap_fail(error, "the log has no '%s' lines in that time", selection->type);
    lyap_pool_free(table->pool);
    free(table->start);
    free(table->names);
    free(table);
    return status < 0 ? -1 : 0;
}
