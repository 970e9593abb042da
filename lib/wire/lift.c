#include "wire/lift.h"

#include "wire/number.h"

#include <math.h>
#include <string.h>

static const char *skip_blanks(const char *at)
{
    while (*at == ' ' || *at == '\n' || *at == '\r' || *at == '\t')
        at++;
    return at;
}

/* The list's bracket. With no inner object and no escape before it, the key is what it seems. */
static const char *find_list(const char *text, const char *quoted_key)
{
    const char *at = skip_blanks(text);
    size_t length = strlen(quoted_key);
    if (*at++ != '{')
        return NULL;
    for (; *at != '"' || strncmp(at, quoted_key, length) != 0; at++)
        if (!*at || *at == '{' || *at == '\\')
            return NULL;
    at = skip_blanks(at + length);
    at = *at == ':' ? skip_blanks(at + 1) : NULL;
    return at && *at == '[' ? at : NULL;
}

long lyap_lift_list(char *text, size_t *size, const char *quoted_key, double *values, size_t room)
{
    const char *list = find_list(text, quoted_key), *at = list;
    for (size_t count = 0; at && count < room;) {
        at = skip_blanks(at + 1);
        values[count] = NAN;
        at = *at == 'n' && !strncmp(at, "null", 4) ? at + 4 : lyap_scan_real(at, &values[count]);
        count++;
        at = at ? skip_blanks(at) : NULL;
        if (at && *at == ']') {
            size_t kept = (size_t)(list + 1 - text), rest = (size_t)(text + *size - at);
            memmove(text + kept, at, rest);
            *size = kept + rest;
            return (long)count;
        }
        at = at && *at == ',' ? at : NULL;
    }
    return 0;
}
