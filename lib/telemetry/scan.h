/* Picking fields out of JSON text in place, with no tree and no allocation: for long logs. */
#ifndef LYAP_TELEMETRY_SCAN_H
#define LYAP_TELEMETRY_SCAN_H

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

/* A value's text, quotes and brackets included. An absent value is empty. */
struct lyap_span {
    const char *at;
    size_t size;
};

/* Whether it is one object of strict JSON and nothing else. The byte after it must be a NUL. */
bool lyap_is_json_object(struct lyap_span text);

/* NULL gives an empty one. */
struct lyap_span lyap_span_of(const char *text);

/*
 * Takes the first member off `rest`, which starts as a whole object or array. `key` is NULL for an
 * array. False at the end, or where the text is broken: then `rest` is not left empty.
 */
bool lyap_scan_next(struct lyap_span *rest, struct lyap_span *key, struct lyap_span *value);
struct lyap_span lyap_scan_find(struct lyap_span object, const char *key);
/* Several at once, in one pass that is fastest in the text's own order. False if it is broken. */
bool lyap_scan_fields(struct lyap_span object, size_t count, const char *const *keys,
                      struct lyap_span *values);

/* Whether it is that string. */
bool lyap_span_is(struct lyap_span value, const char *text);
/* Whether it is that bare word, such as true or null. */
static inline bool lyap_span_is_word(struct lyap_span value, const char *word)
{
    return value.size == strlen(word) && !memcmp(value.at, word, value.size);
}

/* NaN unless it is a number. */
double lyap_span_number(struct lyap_span value);
/* A string's text, or any other value's own, cut to fit. What is not printable becomes '?'. */
const char *lyap_span_text(struct lyap_span value, char *text, size_t room);

#endif
