#include "model/weights.h"

#include "base/memory.h"

#include <math.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

struct lyap_weights *lyap_weights_new(void)
{
    return lyap_alloc(1, sizeof(struct lyap_weights));
}

struct lyap_weights *lyap_weights_copy(const struct lyap_weights *weights)
{
    struct lyap_weights *copy = lyap_weights_new();
    for (size_t k = 0; k < weights->tensors; k++) {
        const struct lyap_tensor *tensor = &weights->tensor[k];
        memcpy(lyap_weights_add(copy, tensor->rows, tensor->columns, "%s", tensor->name),
               tensor->values, tensor->rows * tensor->columns * sizeof(double));
    }
    for (size_t k = 0; k < weights->notes; k++)
        lyap_weights_set_note(copy, weights->note[k].key, "%s", weights->note[k].text);
    return copy;
}

void lyap_weights_free(struct lyap_weights *weights)
{
    if (!weights)
        return;
    lyap_weights_remove(weights, "");
    free(weights->tensor);
    free(weights->note);
    free(weights);
}

static size_t tensor_index(const struct lyap_weights *weights, const char *name)
{
    size_t k = 0;
    while (k < weights->tensors && strcmp(weights->tensor[k].name, name) != 0)
        k++;
    return k;
}

double *lyap_weights_add(struct lyap_weights *weights, size_t rows, size_t columns,
                         const char *name, ...)
{
    va_list args;
    va_start(args, name);
    struct lyap_tensor tensor = {lyap_vformat(name, args), rows, columns,
                                 lyap_doubles(rows * columns)};
    va_end(args);
    size_t k = tensor_index(weights, tensor.name);
    if (k == weights->tensors) {
        weights->tensor = lyap_resize(weights->tensor, ++weights->tensors, sizeof tensor);
    } else {
        free(weights->tensor[k].name);
        free(weights->tensor[k].values);
    }
    weights->tensor[k] = tensor;
    return tensor.values;
}

const struct lyap_tensor *lyap_weights_find(const struct lyap_weights *weights, const char *name,
                                            ...)
{
    va_list args;
    va_start(args, name);
    char *full = lyap_vformat(name, args);
    va_end(args);
    size_t k = tensor_index(weights, full);
    free(full);
    return k < weights->tensors ? &weights->tensor[k] : NULL;
}

const struct lyap_tensor *lyap_weights_need(const struct lyap_weights *weights,
                                            struct lyap_error *error, size_t rows, size_t columns,
                                            const char *name, ...)
{
    va_list args;
    va_start(args, name);
    char *full = lyap_vformat(name, args);
    va_end(args);
    const struct lyap_tensor *tensor = lyap_weights_find(weights, "%s", full);
    if (!tensor)
        lyap_fail(error, "the tensor %s is missing", full);
    free(full);
    if (!tensor)
        return NULL;
    rows = rows == LYAP_ANY_SIZE ? tensor->rows : rows;
    columns = columns == LYAP_ANY_SIZE ? tensor->columns : columns;
    if (tensor->rows == rows && tensor->columns == columns)
        return tensor;
    lyap_fail(error, "the tensor %s is %zu x %zu, and should be %zu x %zu", tensor->name,
              tensor->rows, tensor->columns, rows, columns);
    return NULL;
}

bool lyap_is_index(double value, size_t count)
{
    return value >= 0 && value < (double)count && value == (double)(size_t)value;
}

size_t lyap_weights_layers(const struct lyap_weights *weights, const char *prefix)
{
    size_t layers = 0, length = strlen(prefix);
    for (size_t k = 0; k < weights->tensors; k++) {
        const char *name = weights->tensor[k].name;
        if (strncmp(name, prefix, length) != 0 || !strspn(name + length, "0123456789"))
            continue;
        size_t layer = strtoul(name + length, NULL, 10);
        layers = layer < layers ? layers : layer + (layer < SIZE_MAX);
    }
    return layers;
}

void lyap_weights_remove(struct lyap_weights *weights, const char *prefix)
{
    size_t length = strlen(prefix), tensors = 0, notes = 0;
    for (size_t k = 0; k < weights->tensors; k++) {
        struct lyap_tensor tensor = weights->tensor[k];
        if (strncmp(tensor.name, prefix, length) != 0)
            weights->tensor[tensors++] = tensor;
        else
            free(tensor.name), free(tensor.values);
    }
    for (size_t k = 0; k < weights->notes; k++) {
        struct lyap_note note = weights->note[k];
        if (strncmp(note.key, prefix, length) != 0)
            weights->note[notes++] = note;
        else
            free(note.key), free(note.text);
    }
    weights->tensors = tensors;
    weights->notes = notes;
}

static size_t note_index(const struct lyap_weights *weights, const char *key)
{
    size_t k = 0;
    while (k < weights->notes && strcmp(weights->note[k].key, key) != 0)
        k++;
    return k;
}

const char *lyap_weights_note(const struct lyap_weights *weights, const char *key)
{
    size_t k = note_index(weights, key);
    return k < weights->notes ? weights->note[k].text : NULL;
}

void lyap_weights_set_note(struct lyap_weights *weights, const char *key, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    struct lyap_note note = {lyap_format("%s", key), lyap_vformat(format, args)};
    va_end(args);
    size_t k = note_index(weights, key);
    if (k == weights->notes) {
        weights->note = lyap_resize(weights->note, ++weights->notes, sizeof note);
    } else {
        free(weights->note[k].key);
        free(weights->note[k].text);
    }
    weights->note[k] = note;
}

int lyap_tensor_check_finite(const struct lyap_tensor *tensor, struct lyap_error *error)
{
    for (size_t i = 0; i < tensor->rows * tensor->columns; i++)
        if (!isfinite(tensor->values[i]))
            return lyap_fail(error, "the tensor %s holds %s in row %zu, column %zu", tensor->name,
                             isnan(tensor->values[i]) ? "a NaN" : "an infinity",
                             i / tensor->columns, i % tensor->columns);
    return 0;
}

double *lyap_tensor_padded(const struct lyap_tensor *tensor, size_t rows, size_t columns)
{
    double *padded = lyap_doubles(rows * columns);
    for (size_t i = 0; i < tensor->rows; i++)
        memcpy(padded + i * columns, tensor->values + i * tensor->columns,
               tensor->columns * sizeof *padded);
    return padded;
}
