#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

int lyap_fail_at(struct lyap_error *error, struct lyap_place place, const char *format, ...)
{
    struct lyap_error fresh; /* because callers wrap the previous message by passing error->text */
    va_list args;
    va_start(args, format);
    vsnprintf(fresh.text, sizeof fresh.text, format, args);
    va_end(args);
    lyap_make_printable(fresh.text);
    *error = fresh;
    if (place.line && place.column)
        return lyap_fail(error, "%s:%d:%d: %s", place.file, place.line, place.column, error->text);
    if (place.line)
        return lyap_fail(error, "%s:%d: %s", place.file, place.line, error->text);
    return place.file ? lyap_fail(error, "%s: %s", place.file, error->text) : -1;
}
