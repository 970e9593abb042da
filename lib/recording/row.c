#include "recording/row.h"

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

static size_t stored_count(const struct lyap_field *field)
{
    return !field->present || *field->present ? field->count : 0;
}

size_t lyap_schema_size(const struct lyap_fields *fields)
{
    size_t size = 1;
    for (size_t k = 0; k < fields->count; k++)
        size += strlen(fields->field[k].name) + 1 + COLUMN_SIZE;
    return size;
}

size_t lyap_row_size(const struct lyap_fields *fields)
{
    size_t size = 0;
    for (const struct lyap_field *field = fields->field; field < fields->field + fields->count;
         field++)
        size += (field->present != NULL) + stored_count(field) * stored_width(field->type);
    return size;
}

void lyap_schema_write(const struct lyap_fields *fields, char *bytes)
{
    for (size_t k = 0; k < fields->count; k++, bytes += COLUMN_SIZE) {
        const struct lyap_field *field = &fields->field[k];
        bytes = mempcpy(bytes, field->name, strlen(field->name) + 1);
        bytes[TYPE] = (char)field->type;
        bytes[IS_OPTIONAL] = (char)(field->present != NULL);
        memcpy(bytes + COUNT, &(uint32_t){(uint32_t)field->count}, sizeof(uint32_t));
    }
    *bytes = '\0';
}

void lyap_row_write(const struct lyap_fields *fields, char *bytes)
{
    for (size_t k = 0; k < fields->count; k++) {
        const struct lyap_field *field = &fields->field[k];
        size_t count = stored_count(field);
        uint8_t width = stored_width(field->type);
        if (field->present)
            *bytes++ = (char)*field->present;
        const struct lyap_field stored = {.at = bytes, .width = width, .stride = width};
        if (count > 1 && field->width == width && field->stride == width)
            memcpy(bytes, field->at, count * width);
        else
            for (size_t i = 0; i < count; i++)
                lyap_field_set(&stored, i, lyap_field_get(field, i));
        bytes += count * width;
    }
}

/* The first `size` bytes, which leave the stretch; NULL if it has fewer. */
static const char *consume(struct lyap_stretch *stretch, uint64_t size)
{
    if (size > stretch->size)
        return NULL;
    const char *bytes = stretch->bytes;
    *stretch = (struct lyap_stretch){bytes + size, stretch->size - (size_t)size};
    return bytes;
}

static bool has_column(struct lyap_stretch schema)
{
    return schema.size && schema.bytes[0];
}

static bool read_column(struct lyap_stretch *schema, struct lyap_field *field, bool *is_optional)
{
    const char *name = consume(schema, strnlen(schema->bytes, schema->size) + 1);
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

size_t lyap_schema_measure(struct lyap_stretch stretch)
{
    struct lyap_stretch rest = stretch;
    while (has_column(rest))
        if (!read_column(&rest, &(struct lyap_field){0}, &(bool){false}))
            return 0;
    return rest.size ? stretch.size - rest.size + 1 : 0;
}

bool lyap_row_read(struct lyap_stretch schema, struct lyap_stretch row, struct lyap_fields *fields)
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
