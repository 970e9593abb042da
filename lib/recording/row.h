/*
 * Fields as bytes. A schema has each field's name, a NUL, its type's letter, 1 if it may be missing
 * or else 0, and a 32-bit count; one more NUL ends it. A row has the values alone: a byte for a
 * flag or a code, else eight. A byte before those that may be missing says whether they are there.
 */
#ifndef LYAP_RECORDING_ROW_H
#define LYAP_RECORDING_ROW_H

#include "base/field.h"

/* In bytes. */
size_t lyap_schema_size(const struct lyap_fields *fields);
size_t lyap_row_size(const struct lyap_fields *fields);
void lyap_schema_write(const struct lyap_fields *fields, char *bytes);
void lyap_row_write(const struct lyap_fields *fields, char *bytes);

struct lyap_stretch {
    const char *bytes;
    size_t size;
};

/* The size of the schema that the stretch begins with, or 0. */
size_t lyap_schema_measure(struct lyap_stretch stretch);
/* The fields that are present, pointing into both stretches. False if the row is not the schema's.
 */
bool lyap_row_read(struct lyap_stretch schema, struct lyap_stretch row, struct lyap_fields *fields);

#endif
