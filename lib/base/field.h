/* Named values in memory, so that data can pass between layouts that know nothing of each other. */
#ifndef LYAP_BASE_FIELD_H
#define LYAP_BASE_FIELD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define LYAP_MAX_FIELDS 256

/* Recordings hold these letters. */
enum lyap_field_type {
    LYAP_STORED_REAL = 'r', /* a double */
    LYAP_STORED_FLAG = 'f',
    LYAP_STORED_CODE = 'c',  /* of an enum, below 256 */
    LYAP_STORED_WHOLE = 'w', /* an integer of any width: a count, an index or a set of bits */
    LYAP_STORED_TIME = 't'   /* an int64_t so small that no sum or difference overflows */
};

/* Which values of the same name and type a field can take. */
enum lyap_field_fit {
    LYAP_FIT_SAME_COUNT,
    LYAP_FIT_ANY_COUNT,  /* each place has a fixed meaning, so those that both have are taken */
    LYAP_FIT_RING,       /* any number of rows, each at its time modulo that number */
    LYAP_FIT_SAME_VALUES /* never written: it says what other fields mean */
};

struct lyap_field {
    const char *name;
    void *at; /* need not be aligned */
    size_t count;
    bool *present;  /* NULL unless the values may be missing */
    uint64_t below; /* the bound on a code, an index or a set; 0 for none */
    uint32_t stride, row;
    uint8_t width, type, fit, group;
};

/* The start of a field's initialiser: for one member of each of `n` objects, an array, a value. */
#define LYAP_EACH(key, kind, first, n, step)                                                       \
    .name = (key), .type = LYAP_STORED_##kind, .at = (void *)&(first), .width = sizeof(first),     \
    .count = (n), .stride = (step)
#define LYAP_MANY(key, kind, array, n) LYAP_EACH(key, kind, (array)[0], n, sizeof((array)[0]))
#define LYAP_ONE(key, kind, value) LYAP_EACH(key, kind, value, 1, sizeof(value))

struct lyap_fields {
    size_t count;
    struct lyap_field field[LYAP_MAX_FIELDS];
};

/* All of these are real-time safe. */
void lyap_fields_add(struct lyap_fields *fields, const struct lyap_field *table, size_t count,
                     uint8_t group);
/* NULL if absent. Start `*cursor` at 0: searches in the list's own order take one step each. */
const struct lyap_field *lyap_fields_find(const struct lyap_fields *fields, const char *name,
                                          size_t *cursor);

/* A value's bits, widened with zeros. */
uint64_t lyap_field_get(const struct lyap_field *field, size_t index);
void lyap_field_set(const struct lyap_field *field, size_t index, uint64_t bits);

bool lyap_field_fits(const struct lyap_field *to, const struct lyap_field *from);
/* From a field that fits; `now` is the time of a ring's newest row. False at an unsound value. */
bool lyap_field_take(const struct lyap_field *to, const struct lyap_field *from, int64_t now);
/* Each field that `from` has too. False if one does not fit, or is unsound. */
bool lyap_fields_take(const struct lyap_fields *to, const struct lyap_fields *from);

#endif
