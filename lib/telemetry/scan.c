#include "telemetry/scan.h"

#include "config/text.h"

#include <jansson.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

static bool is_blank(char c)
{
    return c == ' ' || c == '\t' || c == '\r' || c == '\n';
}

static const char *skip_blanks(const char *at, const char *end)
{
    while (at < end && is_blank(*at))
        at++;
    return at;
}

/* Each of these returns the end of the value that starts here, or NULL if it has none. */
static const char *skip_string(const char *at, const char *end)
{
    for (at++; at < end; at++) {
        if (*at == '"')
            return at + 1;
        if (*at == '\\' && ++at == end)
            break;
    }
    return NULL;
}

static const char *skip_container(const char *at, const char *end)
{
    for (size_t depth = 0; at && at < end;) {
        char c = *at;
        at = c == '"' ? skip_string(at, end) : at + 1;
        if (c == '[' || c == '{')
            depth++;
        else if ((c == ']' || c == '}') && !--depth)
            return at;
    }
    return NULL;
}

static const char *skip_value(const char *at, const char *end)
{
    if (at < end && *at == '"')
        return skip_string(at, end);
    if (at < end && (*at == '[' || *at == '{'))
        return skip_container(at, end);
    const char *first = at;
    while (at < end && *at != ',' && *at != '}' && *at != ']' && *at != '"' && !is_blank(*at))
        at++;
    return at > first ? at : NULL;
}

/* Reads the value after the separator at `at`. Returns what follows it, or NULL if nothing. */
static const char *take(const char *at, const char *end, struct lyap_span *value)
{
    at = skip_blanks(at + 1, end);
    const char *after = skip_value(at, end);
    if (!after)
        return NULL;
    *value = (struct lyap_span){at, (size_t)(after - at)};
    after = skip_blanks(after, end);
    return after < end ? after : NULL;
}

bool lyap_scan_next(struct lyap_span *rest, struct lyap_span *key, struct lyap_span *value)
{
    if (!rest->size)
        return false;
    const char *end = rest->at + rest->size, *at = skip_blanks(rest->at, end);
    char opening = key ? '{' : '[', closing = key ? '}' : ']';
    if (at == end)
        return false;
    const char *last = *at == opening ? skip_blanks(at + 1, end) : at;
    if (last < end && *last == closing && skip_blanks(last + 1, end) == end)
        rest->size = 0;
    if (!rest->size || (*at != opening && *at != ','))
        return false;
    if (key && (!(at = take(at, end, key)) || *at != ':' || key->at[0] != '"'))
        return false;
    if (!(at = take(at, end, value)))
        return false;
    *rest = (struct lyap_span){at, (size_t)(end - at)};
    return true;
}

bool lyap_span_is(struct lyap_span value, const char *text)
{
    return value.size >= 2 && value.at[0] == '"' && !strncmp(value.at + 1, text, value.size - 2) &&
           strlen(text) == value.size - 2;
}

struct lyap_span lyap_scan_find(struct lyap_span object, const char *key)
{
    for (struct lyap_span name, value; lyap_scan_next(&object, &name, &value);)
        if (lyap_span_is(name, key))
            return value;
    return (struct lyap_span){0};
}

bool lyap_scan_fields(struct lyap_span object, size_t count, const char *const *keys,
                      struct lyap_span *values)
{
    memset(values, 0, count * sizeof *values);
    size_t expected = 0;
    for (struct lyap_span name, value; lyap_scan_next(&object, &name, &value);) {
        for (size_t tried = 0, i = expected; tried < count; tried++, i++) {
            i = i < count ? i : 0;
            if (name.at[1] == keys[i][0] && lyap_span_is(name, keys[i])) {
                values[i] = value;
                expected = i + 1;
                break;
            }
        }
    }
    return !object.size;
}

struct lyap_span lyap_span_of(const char *text)
{
    return (struct lyap_span){text, text ? strlen(text) : 0};
}

double lyap_span_number(struct lyap_span value)
{
    char text[64];
    const char *end;
    if (!value.size || value.size >= sizeof text)
        return NAN;
    *(char *)mempcpy(text, value.at, value.size) = '\0';
    double number = lyap_text_decimal(text, &end);
    return *end ? NAN : number;
}

const char *lyap_span_text(struct lyap_span value, char *text, size_t room)
{
    json_t *decoded = NULL;
    if (value.size >= 2 && value.at[0] == '"') {
        if (memchr(value.at, '\\', value.size))
            decoded = json_loadb(value.at, value.size, JSON_DECODE_ANY, NULL);
        value = decoded
                    ? (struct lyap_span){json_string_value(decoded), json_string_length(decoded)}
                    : (struct lyap_span){value.at + 1, value.size - 2};
    }
    snprintf(text, room, "%.*s", (int)value.size, value.size ? value.at : "");
    json_decref(decoded);
    return lyap_make_printable(text);
}
