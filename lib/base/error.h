/* Filling in a struct lyap_error. */
#ifndef LYAP_BASE_ERROR_H
#define LYAP_BASE_ERROR_H

#include "base/printable.h"

#include <lyap/error.h>

#define LYAP_PRINTF(format_at, first) __attribute__((format(printf, format_at, first)))

/* Where a user wrote something. Line and column count from 1; 0 leaves them out. */
struct lyap_place {
    const char *file;
    int line, column;
};

/* Both return -1, and leave a printable message. */
#define lyap_fail(error, ...) lyap_fail_at(error, (struct lyap_place){0}, __VA_ARGS__)
int lyap_fail_at(struct lyap_error *error, struct lyap_place place, const char *format, ...)
    LYAP_PRINTF(3, 4);

#endif
