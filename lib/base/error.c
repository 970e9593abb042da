#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

LYAP_PRINTF(2, 0) static void set_text(struct lyap_error *error, const char *format, va_list args)
{
    /* A copy, because callers wrap the previous message by passing error->text. */
    struct lyap_error fresh;
    vsnprintf(fresh.text, sizeof fresh.text, format, args);
    lyap_make_printable(fresh.text);
    *error = fresh;
}

int lyap_fail(struct lyap_error *error, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    set_text(error, format, args);
    va_end(args);
    return -1;
}

int lyap_fail_at(struct lyap_error *error, struct lyap_place place, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    set_text(error, format, args);
    va_end(args);
    if (place.line && place.column)
        return lyap_fail(error, "%s:%d:%d: %s", place.file, place.line, place.column, error->text);
    if (place.line)
        return lyap_fail(error, "%s:%d: %s", place.file, place.line, error->text);
    return place.file ? lyap_fail(error, "%s: %s", place.file, error->text) : -1;
}
