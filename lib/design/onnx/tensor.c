/* Tensors and attributes. */
#include "design/onnx/operator.h"

#include "base/file.h"
#include "base/memory.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_OPERATIONS 0x1p27

int onnx_spend(double *spent, double operations, struct lyap_error *error)
{
    if ((*spent += operations) <= MAX_OPERATIONS)
        return 0;
    return lyap_fail(error, "the network takes more than %.0f million operations",
                     MAX_OPERATIONS / 1e6);
}

size_t onnx_count(const struct onnx_value *value)
{
    double count = 1;
    for (size_t k = 0; k < value->rank; k++)
        count *= (double)value->size[k];
    return (size_t)fmin(count, ONNX_MAX_ELEMENTS + 1);
}

size_t onnx_span(const struct onnx_value *value, size_t first, size_t end)
{
    size_t count = 1;
    for (size_t k = first; k < end; k++)
        count *= value->size[k];
    return count;
}

int onnx_check_size(const struct onnx_value *value, struct lyap_error *error)
{
    if (value->rank <= ONNX_MAX_RANK && onnx_count(value) <= ONNX_MAX_ELEMENTS)
        return 0;
    return lyap_fail(error, "a tensor has more than %d dimensions or %zu elements", ONNX_MAX_RANK,
                     ONNX_MAX_ELEMENTS);
}

const double *onnx_known(const struct lyap_graph *graph, const struct onnx_value *value)
{
    return value->node == LYAP_NO_NODE ? NULL : lyap_graph_at(graph, value->node).values;
}

void onnx_set_constant(struct lyap_graph *graph, struct onnx_value *value, const double *numbers)
{
    size_t count = onnx_count(value);
    value->node = count ? lyap_graph_constant(graph, 1, count, numbers) : LYAP_NO_NODE;
}

static size_t element_size(int type)
{
    if (type == ONNX_TYPE(FLOAT) || type == ONNX_TYPE(INT32))
        return sizeof(float);
    if (type == ONNX_TYPE(DOUBLE) || type == ONNX_TYPE(INT64))
        return sizeof(double);
    return type == ONNX_TYPE(BOOL) ? 1 : 0;
}

static double element(int type, const uint8_t *bytes)
{
    union {
        float single;
        double real;
        int32_t small;
        int64_t large;
    } number = {.large = 0};
    memcpy(&number, bytes, element_size(type));
    if (type == ONNX_TYPE(FLOAT))
        return number.single;
    if (type == ONNX_TYPE(DOUBLE))
        return number.real;
    return type == ONNX_TYPE(INT64) ? (double)number.large : number.small;
}

static const char *external_entry(const Onnx__TensorProto *tensor, const char *key)
{
    for (size_t k = 0; k < tensor->n_external_data; k++) {
        const Onnx__StringStringEntryProto *entry = tensor->external_data[k];
        if (entry->key && entry->value && !strcmp(entry->key, key))
            return entry->value;
    }
    return "";
}

/* A network must not be able to name files elsewhere. */
static int read_external(const char *path, const Onnx__TensorProto *tensor,
                         ProtobufCBinaryData bytes, struct lyap_error *error)
{
    const char *location = external_entry(tensor, "location");
    if (!*location || *location == '/' || strstr(location, ".."))
        return lyap_fail(error, "its external data, '%s', is not inside the network's folder",
                         location);
    char *beside = lyap_path_beside(path, location);
    FILE *file = lyap_file_open(beside, error);
    int status = file ? 0 : -1;
    if (file && (fseek(file, strtol(external_entry(tensor, "offset"), NULL, 10), SEEK_SET) ||
                 fread(bytes.data, 1, bytes.len, file) != bytes.len))
        status = lyap_fail(error, "%s is cut off", beside);
    if (file)
        fclose(file);
    free(beside);
    return status;
}

/* The typed arrays hold the same bytes as raw data would, but for flags, which are widened. */
static ProtobufCBinaryData inline_bytes(const Onnx__TensorProto *tensor, int *type)
{
    if (tensor->has_raw_data)
        return tensor->raw_data;
    if (*type == ONNX_TYPE(FLOAT))
        return (ProtobufCBinaryData){tensor->n_float_data * sizeof(float),
                                     (uint8_t *)tensor->float_data};
    if (*type == ONNX_TYPE(DOUBLE))
        return (ProtobufCBinaryData){tensor->n_double_data * sizeof(double),
                                     (uint8_t *)tensor->double_data};
    if (*type == ONNX_TYPE(INT64))
        return (ProtobufCBinaryData){tensor->n_int64_data * sizeof(int64_t),
                                     (uint8_t *)tensor->int64_data};
    *type = ONNX_TYPE(INT32);
    return (ProtobufCBinaryData){tensor->n_int32_data * sizeof(int32_t),
                                 (uint8_t *)tensor->int32_data};
}

static int decode(struct lyap_graph *graph, int type, ProtobufCBinaryData bytes,
                  struct onnx_value *value, struct lyap_error *error)
{
    size_t count = onnx_count(value), width = element_size(type), usable = 0;
    if (bytes.len != count * width)
        return lyap_fail(error, "a tensor's data does not fit its shape");
    double *numbers = lyap_doubles(count);
    for (size_t i = 0; i < count; i++) {
        numbers[i] = element(type, bytes.data + i * width);
        usable += count == 1 ? !isnan(numbers[i]) : isfinite(numbers[i]) != 0;
    }
    onnx_set_constant(graph, value, numbers);
    free(numbers);
    return usable == count ? 0 : lyap_fail(error, "a tensor holds a NaN or an infinity");
}

int onnx_read_tensor(struct lyap_graph *graph, const char *path, const Onnx__TensorProto *tensor,
                     struct onnx_value *value, struct lyap_error *error)
{
    int type = tensor->data_type;
    *value = (struct onnx_value){.rank = tensor->n_dims,
                                 .whole = type != ONNX_TYPE(FLOAT) && type != ONNX_TYPE(DOUBLE)};
    for (size_t k = 0; k < value->rank && k < ONNX_MAX_RANK; k++)
        value->size[k] = (size_t)tensor->dims[k];
    if (onnx_check_size(value, error))
        return -1;
    if (!element_size(type))
        return lyap_fail(error, "a tensor has data type %d; export the network in float32", type);
    if (tensor->data_location != ONNX__TENSOR_PROTO__DATA_LOCATION__EXTERNAL) {
        ProtobufCBinaryData bytes = inline_bytes(tensor, &type);
        return decode(graph, type, bytes, value, error);
    }
    ProtobufCBinaryData bytes = {.len = onnx_count(value) * element_size(type)};
    bytes.data = lyap_alloc(bytes.len, 1);
    int status = read_external(path, tensor, bytes, error);
    status = status ? status : decode(graph, type, bytes, value, error);
    free(bytes.data);
    return status;
}

const Onnx__AttributeProto *onnx_attribute(const struct onnx_step *step, const char *name)
{
    for (size_t k = 0; k < step->proto->n_attribute; k++)
        if (step->proto->attribute[k]->name && !strcmp(step->proto->attribute[k]->name, name))
            return step->proto->attribute[k];
    return NULL;
}

double onnx_number(const struct onnx_step *step, const char *name, double fallback)
{
    const Onnx__AttributeProto *attribute = onnx_attribute(step, name);
    if (!attribute)
        return fallback;
    return attribute->has_f ? attribute->f : (double)attribute->i;
}

bool onnx_text_is(const struct onnx_step *step, const char *name, const char *text)
{
    const Onnx__AttributeProto *given = onnx_attribute(step, name);
    return given && given->s.len == strlen(text) && !memcmp(given->s.data, text, given->s.len);
}

int onnx_list(const struct onnx_step *step, const char *name, size_t operand,
              struct onnx_list *list)
{
    const Onnx__AttributeProto *attribute = onnx_attribute(step, name);
    const struct onnx_value *value = step->in[operand];
    list->count = attribute ? attribute->n_ints : value ? onnx_count(value) : 0;
    const double *known = value ? onnx_known(step->graph, value) : NULL;
    if (list->count > ONNX_MAX_OPERANDS || (list->count && !attribute && (!known || !value->whole)))
        return lyap_fail(step->error, "its %s must be a short constant list of integers", name);
    for (size_t k = 0; k < list->count; k++)
        list->entry[k] = attribute ? (double)attribute->ints[k] : known[k];
    return 0;
}

double onnx_from_end(double index, size_t size)
{
    return index < 0 ? index + (double)size : index;
}

int onnx_axis(const struct onnx_step *step, double given, size_t rank, size_t *axis)
{
    *axis = 0;
    if (!(given >= -(double)rank && given < (double)rank))
        return lyap_fail(step->error, "%g is outside a size of %zu", given, rank);
    *axis = (size_t)(given < 0 ? fmin(given + (double)rank, (double)rank - 1) : given);
    return 0;
}

int onnx_axes(const struct onnx_step *step, const struct onnx_list *axes, size_t rank, bool *chosen)
{
    for (size_t k = 0, axis; k < axes->count; k++) {
        if (onnx_axis(step, axes->entry[k], rank, &axis))
            return -1;
        if (chosen[axis])
            return lyap_fail(step->error, "it names an axis twice");
        chosen[axis] = true;
    }
    return 0;
}
