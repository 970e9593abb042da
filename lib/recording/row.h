/*
 * Fields as bytes. A schema has each field's name, a NUL, its type's letter, 1 if it may be missing
 * or else 0, and a 32-bit count; one more NUL ends it. A row has the values alone: a byte for a
 * flag or a code, else eight. A byte before those that may be missing says whether they are there.
 */
#ifndef LYAP_RECORDING_ROW_H
#define LYAP_RECORDING_ROW_H

#include "base/field.h"
#include "telemetry/scan.h"

/* Bytes that grow. All zeros is empty. Release `bytes` with free(). */
struct lyap_chunks {
    char *bytes;
    size_t size, room;
};

/* The first returns where the new bytes go, and always leaves room for a NUL after them. */
char *lyap_chunks_extend(struct lyap_chunks *chunks, size_t size);
void lyap_chunks_put(struct lyap_chunks *chunks, const void *bytes, size_t size);

void lyap_schema_write(const struct lyap_fields *fields, struct lyap_chunks *chunks);
void lyap_row_write(const struct lyap_fields *fields, struct lyap_chunks *chunks);

/* The size of the schema that the span begins with, or 0. */
size_t lyap_schema_measure(struct lyap_span span);
/* The fields that are present, pointing into both spans. False if the row is not the schema's. */
bool lyap_row_read(struct lyap_span schema, struct lyap_span row, struct lyap_fields *fields);

#endif
