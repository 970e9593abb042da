#include "base/field.h"

#include <assert.h>
#include <string.h>

#define LONGEST_TIME (INT64_C(1) << 61)

void lyap_fields_add(struct lyap_fields *fields, const struct lyap_field *table, size_t count,
                     uint8_t group)
{
    assert(fields->count + count <= LYAP_MAX_FIELDS);
    for (size_t k = 0; k < count; k++) {
        fields->field[fields->count] = table[k];
        fields->field[fields->count++].group = group;
    }
}

const struct lyap_field *lyap_fields_find(const struct lyap_fields *fields, const char *name,
                                          size_t *cursor)
{
    for (size_t tried = 0; tried < fields->count; tried++) {
        if (*cursor >= fields->count)
            *cursor = 0;
        const struct lyap_field *field = &fields->field[(*cursor)++];
        if (field->name == name || strcmp(field->name, name) == 0)
            return field;
    }
    return NULL;
}

static unsigned char *place(const struct lyap_field *field, size_t index)
{
    return (unsigned char *)field->at + index * field->stride;
}

/* Where a value of the field's width lies within 64 bits. */
static void *low_bytes(const struct lyap_field *field, uint64_t *bits)
{
    return (char *)bits +
           (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? sizeof *bits - field->width : 0);
}

uint64_t lyap_field_get(const struct lyap_field *field, size_t index)
{
    uint64_t bits = 0;
    memcpy(low_bytes(field, &bits), place(field, index), field->width);
    return bits;
}

void lyap_field_set(const struct lyap_field *field, size_t index, uint64_t bits)
{
    memcpy(place(field, index), low_bytes(field, &bits), field->width);
}

static bool same_values(const struct lyap_field *a, const struct lyap_field *b)
{
    bool same = a->count == b->count;
    for (size_t k = 0; same && k < a->count; k++)
        same = lyap_field_get(a, k) == lyap_field_get(b, k);
    return same;
}

bool lyap_field_fits(const struct lyap_field *to, const struct lyap_field *from)
{
    if (to->type != from->type)
        return false;
    switch (to->fit) {
    case LYAP_FIT_ANY_COUNT:
        return true;
    case LYAP_FIT_RING:
        return from->count % to->row == 0;
    case LYAP_FIT_SAME_VALUES:
        return same_values(to, from);
    default:
        return to->count == from->count;
    }
}

static bool is_sound(const struct lyap_field *field, uint64_t bits)
{
    if (field->type == LYAP_STORED_FLAG)
        return bits <= 1;
    if (field->type == LYAP_STORED_TIME)
        return (int64_t)bits > -LONGEST_TIME && (int64_t)bits < LONGEST_TIME;
    return (!field->below || bits < field->below) &&
           (field->width == sizeof bits || !(bits >> 8 * field->width));
}

static bool copy(const struct lyap_field *to, size_t to_first, const struct lyap_field *from,
                 size_t from_first, size_t count)
{
    if (to->type == LYAP_STORED_REAL && to->stride == to->width && from->stride == to->width) {
        memcpy(place(to, to_first), place(from, from_first), count * to->width);
        return true;
    }
    for (size_t k = 0; k < count; k++) {
        uint64_t bits = lyap_field_get(from, from_first + k);
        if (!is_sound(to, bits))
            return false;
        lyap_field_set(to, to_first + k, bits);
    }
    return true;
}

bool lyap_field_take(const struct lyap_field *to, const struct lyap_field *from, int64_t now)
{
    size_t count = to->count < from->count ? to->count : from->count, row = to->row;
    if (to->present)
        *to->present = true;
    if (to->fit == LYAP_FIT_SAME_VALUES)
        return true;
    if (to->fit != LYAP_FIT_RING || to->count == from->count)
        return copy(to, 0, from, 0, count);
    bool sound = true;
    for (uint64_t age = 0, time = (uint64_t)now; age < count / row; age++, time--)
        sound &=
            copy(to, time % (to->count / row) * row, from, time % (from->count / row) * row, row);
    return sound;
}

bool lyap_fields_take(const struct lyap_fields *to, const struct lyap_fields *from)
{
    size_t cursor = 0;
    for (const struct lyap_field *field = to->field; field < to->field + to->count; field++) {
        const struct lyap_field *source = lyap_fields_find(from, field->name, &cursor);
        if (source && !(lyap_field_fits(field, source) && lyap_field_take(field, source, 0)))
            return false;
    }
    return true;
}
