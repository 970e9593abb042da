/* Weights as bytes: a length, a JSON header, then each tensor's little-endian numbers. */
#include "model/weights.h"

#include "base/file.h"
#include "base/json_writer.h"
#include "base/memory.h"

#include <errno.h>
#include <jansson.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "numbers are copied as they are");

#define PREFIX sizeof(uint64_t)
#define HEADER_LIMIT ((size_t)1 << 20)
#define ENTRY_LIMIT 4096
#define METADATA "__metadata__"
/* The checksum is the SHA-256 of the whole file with this in its own place. */
#define CHECKSUM "checksum"
#define BLANK "0000000000000000000000000000000000000000000000000000000000000000"
#define DIGITS (sizeof BLANK - 1)

static void write_pair(struct lyap_writer *header, const char *key, size_t first, size_t second)
{
    lyap_write_reals(header, key, (double[]){(double)first, (double)second}, 2);
}

/* Returns the size of the data that follow it. */
static size_t write_header(struct lyap_writer *header, const struct lyap_weights *weights)
{
    size_t end = 0;
    lyap_write_open(header, NULL, '{');
    lyap_write_open(header, METADATA, '{');
    lyap_write_text(header, CHECKSUM, BLANK);
    for (size_t k = 0; k < weights->notes; k++)
        lyap_write_text(header, weights->note[k].key, weights->note[k].text);
    lyap_write_close(header, '}');
    for (const struct lyap_tensor *t = weights->tensor; t < weights->tensor + weights->tensors;
         t++) {
        size_t start = end;
        end += t->rows * t->columns * sizeof(double);
        lyap_write_open(header, t->name, '{');
        lyap_write_text(header, "dtype", "F64");
        write_pair(header, "shape", t->rows, t->columns);
        write_pair(header, "data_offsets", start, end);
        lyap_write_close(header, '}');
    }
    lyap_write_close(header, '}');
    return end;
}

char *lyap_weights_encode(const struct lyap_weights *weights, size_t *size)
{
    struct lyap_writer header = LYAP_GROWING_WRITER;
    size_t data_size = write_header(&header, weights), length = (size_t)(header.at - header.start);
    uint64_t padded = (length + PREFIX - 1) / PREFIX * PREFIX;
    *size = PREFIX + padded + data_size;
    char *bytes = lyap_alloc(*size, 1), *data = bytes + PREFIX + padded;
    memcpy(bytes, &padded, PREFIX);
    memset(bytes + PREFIX, ' ', padded);
    memcpy(bytes + PREFIX, header.start, length);
    free(header.start);
    for (const struct lyap_tensor *t = weights->tensor; t < weights->tensor + weights->tensors; t++)
        data = mempcpy(data, t->values, t->rows * t->columns * sizeof(double));
    struct lyap_hash hash = lyap_hash_bytes(bytes, *size);
    memcpy(memmem(bytes + PREFIX, length, BLANK, DIGITS), hash.hex, DIGITS);
    return bytes;
}

static bool checksum_holds(const char *bytes, size_t size, size_t header_size, const char *checksum)
{
    const char *place =
        strlen(checksum) == DIGITS ? memmem(bytes + PREFIX, header_size, checksum, DIGITS) : NULL;
    if (!place)
        return false;
    char *blanked = memcpy(lyap_alloc(size, 1), bytes, size);
    memset(blanked + (place - bytes), '0', DIGITS);
    struct lyap_hash hash = lyap_hash_bytes(blanked, size);
    free(blanked);
    return !strcmp(hash.hex, checksum);
}

struct tensor_entry {
    const char *name;
    size_t rows, columns, number_size, start, end;
};

static int read_entry(const char *name, json_t *value, struct tensor_entry *entry,
                      struct lyap_error *error)
{
    const char *type;
    json_t *shape;
    json_int_t start, end, size[2] = {1, 1};
    if (json_unpack(value, "{sssos[II!]}", "dtype", &type, "shape", &shape, "data_offsets", &start,
                    &end) ||
        !json_is_array(shape) || start < 0 || end < start)
        return lyap_fail(error, "the tensor %s lacks a proper dtype, shape or data_offsets", name);
    if (strcmp(type, "F64") != 0 && strcmp(type, "F32") != 0)
        return lyap_fail(error, "the tensor %s is %s; only F64 and F32 are read", name, type);
    size_t rank = json_array_size(shape);
    if (rank > 2)
        return lyap_fail(error, "the tensor %s has more than two dimensions", name);
    for (size_t k = 0; k < rank; k++) {
        json_t *length = json_array_get(shape, k);
        json_int_t count = json_is_integer(length) ? json_integer_value(length) : -1;
        if (count < 0 || (size_t)count > LYAP_MODEL_FILE_LIMIT)
            return lyap_fail(error, "the tensor %s has an impossible shape", name);
        size[2 - rank + k] = count;
    }
    size_t number_size = strcmp(type, "F64") ? sizeof(float) : sizeof(double);
    *entry = (struct tensor_entry){name,        (size_t)size[0], (size_t)size[1],
                                   number_size, (size_t)start,   (size_t)end};
    if (entry->rows * entry->columns * number_size != entry->end - entry->start)
        return lyap_fail(error, "the tensor %s has a shape that does not fit its bytes", name);
    return 0;
}

static int by_offset(const void *first, const void *second)
{
    const struct tensor_entry *a = first, *b = second;
    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    return a->end != b->end ? (a->end < b->end ? -1 : 1) : strcmp(a->name, b->name);
}

/* Leaves the entries in the data's order, having checked that they cover it exactly. */
static int read_entries(json_t *header, size_t data_size, struct tensor_entry *entry, size_t *count,
                        struct lyap_error *error)
{
    const char *name;
    json_t *value;
    json_object_foreach (header, name, value)
        if (strcmp(name, METADATA) != 0 && read_entry(name, value, &entry[(*count)++], error))
            return -1;
    qsort(entry, *count, sizeof *entry, by_offset);
    size_t covered = 0;
    for (size_t k = 0; k < *count; covered = entry[k++].end)
        if (entry[k].start != covered)
            return lyap_fail(error, "the tensor %s overlaps another, or follows a gap",
                             entry[k].name);
    if (covered > data_size)
        return lyap_fail(error, "the file is cut off: %zu bytes are missing", covered - data_size);
    if (covered < data_size)
        return lyap_fail(error, "%zu bytes follow the last tensor", data_size - covered);
    return 0;
}

static int read_values(struct lyap_weights *weights, const struct tensor_entry *entry,
                       const char *data, struct lyap_error *error)
{
    double *values = lyap_weights_add(weights, entry->rows, entry->columns, "%s", entry->name);
    for (size_t i = 0; i < entry->rows * entry->columns; i++) {
        float single;
        if (entry->number_size == sizeof single) {
            memcpy(&single, data + entry->start + i * sizeof single, sizeof single);
            values[i] = single;
        } else {
            memcpy(&values[i], data + entry->start + i * sizeof *values, sizeof *values);
        }
    }
    return lyap_tensor_check_finite(lyap_weights_find(weights, "%s", entry->name), error);
}

static int read_notes(struct lyap_weights *weights, json_t *notes, struct lyap_error *error)
{
    const char *key;
    json_t *value;
    json_object_foreach (notes, key, value) {
        if (!json_is_string(value))
            return lyap_fail(error, "the note %s is not a string", key);
        if (strcmp(key, CHECKSUM) != 0)
            lyap_weights_set_note(weights, key, "%s", json_string_value(value));
    }
    return 0;
}

static int read_contents(struct lyap_weights *weights, json_t *header, const char *bytes,
                         size_t size, size_t header_size, struct lyap_error *error)
{
    json_t *notes = json_object_get(header, METADATA);
    if (json_object_size(header) + json_object_size(notes) > ENTRY_LIMIT)
        return lyap_fail(error, "more than %d tensors and notes", ENTRY_LIMIT);
    struct tensor_entry *entry = lyap_alloc(json_object_size(header), sizeof *entry);
    const char *checksum = json_string_value(json_object_get(notes, CHECKSUM));
    size_t count = 0;
    int status = read_entries(header, size - PREFIX - header_size, entry, &count, error);
    if (!status && checksum && !checksum_holds(bytes, size, header_size, checksum))
        status = lyap_fail(error, "the checksum does not match: the file is damaged or was edited");
    for (size_t k = 0; k < count && !status; k++)
        status = read_values(weights, &entry[k], bytes + PREFIX + header_size, error);
    free(entry);
    return status ? status : read_notes(weights, notes, error);
}

static int read_bytes(struct lyap_weights *weights, const char *bytes, size_t size,
                      struct lyap_error *error)
{
    uint64_t header_size;
    if (size <= PREFIX || bytes[PREFIX] != '{')
        return lyap_fail(error, "not a safetensors file");
    memcpy(&header_size, bytes, PREFIX);
    if (header_size > HEADER_LIMIT)
        return lyap_fail(error, "not a safetensors file, or its header is over %zu bytes",
                         HEADER_LIMIT);
    if (header_size > size - PREFIX)
        return lyap_fail(error, "the file is cut off inside its header");
    json_error_t mistake;
    json_t *header = json_loadb(bytes + PREFIX, header_size, JSON_REJECT_DUPLICATES, &mistake);
    if (!header)
        return lyap_fail(error, "the header is damaged at byte %d: %s", mistake.position,
                         mistake.text);
    int status = read_contents(weights, header, bytes, size, header_size, error);
    json_decref(header);
    return status;
}

struct lyap_weights *lyap_weights_decode(const char *path, const void *bytes, size_t size,
                                         struct lyap_error *error)
{
    struct lyap_weights *weights = lyap_weights_new();
    if (!read_bytes(weights, bytes, size, error))
        return weights;
    lyap_fail(error, "%s: %s", path, error->text);
    lyap_weights_free(weights);
    return NULL;
}

struct lyap_weights *lyap_weights_load(const char *path, struct lyap_error *error)
{
    size_t size;
    char *bytes = lyap_file_read(path, LYAP_MODEL_FILE_LIMIT, &size, error);
    struct lyap_weights *weights = bytes ? lyap_weights_decode(path, bytes, size, error) : NULL;
    free(bytes);
    return weights;
}

int lyap_weights_save(const struct lyap_weights *weights, const char *path,
                      struct lyap_error *error)
{
    size_t size;
    char *bytes = lyap_weights_encode(weights, &size);
    int status = 0;
    if (strcmp(path, "-") != 0)
        status = lyap_file_replace(path, bytes, size, error);
    else if (fwrite(bytes, 1, size, stdout) != size || fflush(stdout))
        status = lyap_fail(error, "standard output: %s", strerror(errno));
    free(bytes);
    return status;
}
