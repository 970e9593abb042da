/*
 * A recursive-descent check of JSON syntax, with no allocation. Each pass_ function returns the end
 * of what starts here, or NULL. The final NUL stops them all.
 */
#include "telemetry/scan.h"

#include "base/printable.h"

#include <ctype.h>

#define MAX_DEPTH 32

static const char *pass_blanks(const char *at)
{
    while (*at == ' ' || *at == '\t' || *at == '\r')
        at++;
    return at;
}

static const char *pass_digits(const char *at)
{
    if (!isdigit((unsigned char)*at))
        return NULL;
    while (isdigit((unsigned char)*at))
        at++;
    return at;
}

static const char *pass_number(const char *at)
{
    at += *at == '-';
    at = *at == '0' ? at + 1 : pass_digits(at);
    if (at && *at == '.')
        at = pass_digits(at + 1);
    if (at && (*at == 'e' || *at == 'E'))
        at = pass_digits(at + 1 + (at[1] == '-' || at[1] == '+'));
    return at;
}

static const char *pass_escape(const char *at)
{
    if (at[1] != 'u')
        return at[1] && strchr("\"\\/bfnrt", at[1]) ? at + 2 : NULL;
    for (size_t i = 2; i < 6; i++)
        if (!isxdigit((unsigned char)at[i]))
            return NULL;
    return at + 6;
}

static const char *pass_string(const char *at)
{
    if (*at++ != '"')
        return NULL;
    while (at && *at != '"') {
        unsigned char c = (unsigned char)*at;
        if (c >= ' ' && c < 0x80) {
            at = c == '\\' ? pass_escape(at) : at + 1;
        } else {
            struct lyap_character character = lyap_character_at(at);
            at = c < ' ' || character.kind == LYAP_MALFORMED ? NULL : at + character.size;
        }
    }
    return at ? at + 1 : NULL;
}

static const char *pass_word(const char *at, const char *word)
{
    while (*word && *at == *word)
        at++, word++;
    return *word ? NULL : at;
}

static const char *pass_key(const char *at)
{
    if (!(at = pass_string(at)))
        return NULL;
    at = pass_blanks(at);
    return *at == ':' ? pass_blanks(at + 1) : NULL;
}

static const char *pass_container(const char *at, int depth);

static const char *pass_value(const char *at, int depth)
{
    switch (*at) {
    case '"':
        return pass_string(at);
    case '{':
    case '[':
        return depth < MAX_DEPTH ? pass_container(at, depth + 1) : NULL;
    case 't':
        return pass_word(at, "true");
    case 'f':
        return pass_word(at, "false");
    case 'n':
        return pass_word(at, "null");
    default:
        return pass_number(at);
    }
}

static const char *pass_container(const char *at, int depth)
{
    char closing = *at == '{' ? '}' : ']';
    at = pass_blanks(at + 1);
    if (*at == closing)
        return at + 1;
    for (;; at = pass_blanks(at + 1)) {
        if ((closing == '}' && !(at = pass_key(at))) || !(at = pass_value(at, depth)))
            return NULL;
        at = pass_blanks(at);
        if (*at != ',')
            return *at == closing ? at + 1 : NULL;
    }
}

bool lyap_is_json_object(struct lyap_span text)
{
    const char *at = pass_blanks(text.at);
    return *at == '{' && pass_container(at, 1) == text.at + text.size;
}
