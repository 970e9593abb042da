#include "recording/row.h"

#include "base/memory.h"

#include <string.h>

/* What follows a name in a schema. */
enum {
    TYPE,
    IS_OPTIONAL,
    COUNT,
    COLUMN_SIZE = COUNT + sizeof(uint32_t)
};

/* 0 for an unknown type. */
static uint8_t stored_width(int type)
{
    if (type == LYAP_STORED_FLAG || type == LYAP_STORED_CODE)
        return 1;
    return type == LYAP_STORED_REAL || type == LYAP_STORED_WHOLE || type == LYAP_STORED_TIME ? 8
                                                                                             : 0;
}

char *lyap_chunks_extend(struct lyap_chunks *chunks, size_t size)
{
    if (chunks->size + size >= chunks->room) {
        chunks->room += chunks->room / 2 + size + 1;
        chunks->bytes = lyap_resize(chunks->bytes, chunks->room, 1);
    }
    chunks->size += size;
    return chunks->bytes + chunks->size - size;
}

void lyap_chunks_put(struct lyap_chunks *chunks, const void *bytes, size_t size)
{
    if (size)
        memcpy(lyap_chunks_extend(chunks, size), bytes, size);
}

void lyap_schema_write(const struct lyap_fields *fields, struct lyap_chunks *chunks)
{
    for (size_t k = 0; k < fields->count; k++) {
        const struct lyap_field *field = &fields->field[k];
        char column[COLUMN_SIZE] = {(char)field->type, (char)(field->present != NULL)};
        memcpy(column + COUNT, &(uint32_t){(uint32_t)field->count}, sizeof(uint32_t));
        lyap_chunks_put(chunks, field->name, strlen(field->name) + 1);
        lyap_chunks_put(chunks, column, sizeof column);
    }
    lyap_chunks_put(chunks, "", 1);
}

void lyap_row_write(const struct lyap_fields *fields, struct lyap_chunks *chunks)
{
    for (size_t k = 0; k < fields->count; k++) {
        const struct lyap_field *field = &fields->field[k];
        size_t count = !field->present || *field->present ? field->count : 0;
        uint8_t width = stored_width(field->type);
        if (field->present)
            *lyap_chunks_extend(chunks, 1) = (char)*field->present;
        char *bytes = lyap_chunks_extend(chunks, count * width);
        const struct lyap_field stored = {.at = bytes, .width = width, .stride = width};
        if (count > 1 && field->width == width && field->stride == width)
            memcpy(bytes, field->at, count * width);
        else
            for (size_t i = 0; i < count; i++)
                lyap_field_set(&stored, i, lyap_field_get(field, i));
    }
}

/* The first `size` bytes, which leave the span; NULL if it has fewer. */
static const char *consume(struct lyap_span *span, uint64_t size)
{
    if (size > span->size)
        return NULL;
    const char *bytes = span->at;
    *span = (struct lyap_span){bytes + size, span->size - (size_t)size};
    return bytes;
}

static bool has_column(struct lyap_span schema)
{
    return schema.size && schema.at[0];
}

static bool read_column(struct lyap_span *schema, struct lyap_field *field, bool *is_optional)
{
    const char *name = consume(schema, strnlen(schema->at, schema->size) + 1);
    const char *column = name ? consume(schema, COLUMN_SIZE) : NULL;
    if (!column)
        return false;
    uint32_t count;
    memcpy(&count, column + COUNT, sizeof count);
    uint8_t width = stored_width(column[TYPE]);
    *field = (struct lyap_field){.name = name,
                                 .type = (uint8_t)column[TYPE],
                                 .count = count,
                                 .width = width,
                                 .stride = width};
    *is_optional = column[IS_OPTIONAL];
    return width;
}

size_t lyap_schema_measure(struct lyap_span span)
{
    struct lyap_span rest = span;
    while (has_column(rest))
        if (!read_column(&rest, &(struct lyap_field){0}, &(bool){false}))
            return 0;
    return rest.size ? span.size - rest.size + 1 : 0;
}

bool lyap_row_read(struct lyap_span schema, struct lyap_span row, struct lyap_fields *fields)
{
    fields->count = 0;
    while (has_column(schema)) {
        struct lyap_field *field = &fields->field[fields->count];
        bool is_optional;
        if (fields->count == LYAP_MAX_FIELDS || !read_column(&schema, field, &is_optional))
            return false;
        const char *present = is_optional ? consume(&row, 1) : "\1";
        if (!present)
            return false;
        if (!*present)
            continue;
        field->at = (void *)consume(&row, (uint64_t)field->count * field->width);
        if (!field->at)
            return false;
        fields->count++;
    }
    return schema.size == 1 && !row.size;
}
