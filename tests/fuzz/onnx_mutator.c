/* Changed bytes seldom leave a whole protobuf, so most changes are made to the network itself. */
#include "fuzz/fuzz.h"

#include "base/memory.h"
#include "base/random.h"
#include "design/onnx/operator.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LONGEST_LIST 4

static struct lyap_random chance;

static size_t below(size_t count)
{
    return (size_t)(lyap_random_bits(&chance) % count);
}

static int64_t any_integer(void)
{
    static const int64_t extremes[] = {INT64_MIN, INT64_MAX, INT32_MAX, 64};
    return below(8) ? (int64_t)below(7) - 2 : extremes[below(LYAP_COUNT(extremes))];
}

static void change_list(int64_t **list, size_t *count)
{
    *count = below(LONGEST_LIST + 1);
    *list = lyap_resize(*list, *count, sizeof **list);
    for (size_t k = 0; k < *count; k++)
        (*list)[k] = any_integer();
}

static void change_operator(Onnx__NodeProto *node)
{
    size_t tables = 1, count = 1;
    while (onnx_tables[tables])
        tables++;
    const struct onnx_operator *table = onnx_tables[below(tables)];
    while (table[count].name)
        count++;
    free(node->op_type);
    node->op_type = lyap_format("%s", table[below(count)].name);
}

static void change_operand(const Onnx__GraphProto *graph, Onnx__NodeProto *node)
{
    const Onnx__NodeProto *other = graph->node[below(graph->n_node)];
    const char *name = other->n_input ? other->input[below(other->n_input)] : "x";
    char *copy = lyap_format("%s", name);
    size_t place = below(node->n_input + 1);
    while (node->n_input > place)
        free(node->input[--node->n_input]);
    node->input = lyap_resize(node->input, ++node->n_input, sizeof(char *));
    node->input[place] = copy;
}

static void add_attribute(Onnx__NodeProto *node)
{
    static const char *const names[] = {
        "axis",         "axes",     "perm",   "shape",     "split",   "start",
        "starts",       "ends",     "steps",  "to",        "min",     "alpha",
        "transA",       "keepdims", "value",  "pads",      "strides", "dilations",
        "kernel_shape", "group",    "layout", "ceil_mode", "fmod",    "select_last_index"};
    Onnx__AttributeProto *attribute = lyap_alloc(1, sizeof *attribute);
    onnx__attribute_proto__init(attribute);
    attribute->name = lyap_format("%s", names[below(LYAP_COUNT(names))]);
    attribute->has_i = true;
    attribute->i = any_integer();
    change_list(&attribute->ints, &attribute->n_ints);
    node->attribute = lyap_resize(node->attribute, node->n_attribute + 1, sizeof(void *));
    node->attribute[node->n_attribute++] = attribute;
}

static void change_tensor(Onnx__TensorProto *tensor)
{
    change_list(&tensor->dims, &tensor->n_dims);
    change_list(&tensor->int64_data, &tensor->n_int64_data);
    tensor->data_type = ONNX__TENSOR_PROTO__DATA_TYPE__INT64;
    if (tensor->n_dims && below(4)) {
        for (size_t k = 0; k < tensor->n_dims; k++)
            tensor->dims[k] = 1;
        tensor->dims[below(tensor->n_dims)] = (int64_t)tensor->n_int64_data;
    }
}

static void change_settings(char **settings)
{
    char text[512];
    snprintf(text, sizeof text, "%s", *settings ? *settings : "import: {history: {length: 2}}");
    size_t size = LLVMFuzzerMutate((uint8_t *)text, strlen(text), sizeof text - 1);
    free(*settings);
    *settings = lyap_format("%.*s", (int)size, text);
}

static void change(Onnx__ModelProto *model)
{
    Onnx__GraphProto *graph = model->graph;
    Onnx__NodeProto *node = graph->node[below(graph->n_node)];
    size_t choice = below(5);
    if (choice == 0 && graph->n_initializer)
        change_tensor(graph->initializer[below(graph->n_initializer)]);
    else if (choice == 1)
        change_operand(graph, node);
    else if (choice == 2)
        add_attribute(node);
    else if (choice == 3)
        change_settings(&model->doc_string);
    else
        change_operator(node);
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
    chance = lyap_random_seed(seed, 0);
    Onnx__ModelProto *model = below(4) ? onnx__model_proto__unpack(NULL, size, data) : NULL;
    bool is_changed = model && model->graph && model->graph->n_node;
    if (is_changed)
        change(model);
    is_changed = is_changed && onnx__model_proto__get_packed_size(model) <= room;
    size = is_changed ? onnx__model_proto__pack(model, data) : LLVMFuzzerMutate(data, size, room);
    onnx__model_proto__free_unpacked(model, NULL);
    return size;
}
