#include "unit/onnx_networks.h"

#include "base/memory.h"
#include "design/onnx/import.h"
#include "suites.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PLANT                                                                                      \
    "inputs: {u: {min: -2, max: 6}}\n"                                                             \
    "states: {x: {rate: v, setpoint: 0}, v: {rate: u - v}}\n"
#define MOST 32

static struct lyap_pool *pool;

void *fresh(const ProtobufCMessageDescriptor *type)
{
    void *message = lyap_pool_alloc(&pool, 1, type->sizeof_message);
    protobuf_c_message_init(type, message);
    return message;
}

void *list(void)
{
    return lyap_pool_alloc(&pool, MOST, sizeof(int64_t));
}

static Onnx__ValueInfoProto *named_row(const char *name, int64_t width)
{
    Onnx__ValueInfoProto *value = fresh(&onnx__value_info_proto__descriptor);
    Onnx__TensorShapeProto *shape = fresh(&onnx__tensor_shape_proto__descriptor);
    value->name = lyap_pool_text(&pool, name);
    value->type = fresh(&onnx__type_proto__descriptor);
    value->type->value_case = ONNX__TYPE_PROTO__VALUE_TENSOR_TYPE;
    value->type->tensor_type = fresh(&onnx__type_proto__tensor__descriptor);
    value->type->tensor_type->shape = shape;
    for (shape->dim = list(); shape->n_dim < 2; shape->n_dim++)
        shape->dim[shape->n_dim] = fresh(&onnx__tensor_shape_proto__dimension__descriptor);
    shape->dim[1]->value_case = ONNX__TENSOR_SHAPE_PROTO__DIMENSION__VALUE_DIM_VALUE;
    shape->dim[1]->dim_value = width;
    return value;
}

/* Words: a name, "real" or "whole", the sizes, ":", then the numbers. */
static Onnx__TensorProto *make_tensor(char **word)
{
    Onnx__TensorProto *tensor = fresh(&onnx__tensor_proto__descriptor);
    bool whole = !strcmp(word[1], "whole");
    tensor->name = word[0];
    tensor->has_data_type = true;
    tensor->data_type =
        whole ? ONNX__TENSOR_PROTO__DATA_TYPE__INT64 : ONNX__TENSOR_PROTO__DATA_TYPE__FLOAT;
    tensor->dims = list(), tensor->float_data = list(), tensor->int64_data = list();
    for (word += 2; *word && **word != ':'; word++)
        tensor->dims[tensor->n_dims++] = strtol(*word, NULL, 10);
    while (*++word)
        if (whole)
            tensor->int64_data[tensor->n_int64_data++] = strtol(*word, NULL, 10);
        else
            tensor->float_data[tensor->n_float_data++] = strtof(*word, NULL);
    return tensor;
}

/* Words: the output, the operator, then operands and attributes such as axis=1 or alpha=0.5. */
static Onnx__NodeProto *make_node(char **word)
{
    Onnx__NodeProto *node = fresh(&onnx__node_proto__descriptor);
    node->op_type = word[1], node->input = list(), node->output = list(), node->attribute = list();
    for (char *rest = word[0]; rest;)
        node->output[node->n_output++] = strsep(&rest, ",");
    for (word += 2; *word; word++) {
        char *equals = strchr(*word, '=');
        if (!equals) {
            node->input[node->n_input++] = *word + (**word == '-');
            continue;
        }
        Onnx__AttributeProto *attribute = fresh(&onnx__attribute_proto__descriptor);
        *equals++ = '\0';
        attribute->name = *word;
        attribute->has_f = strchr(equals, '.') != NULL, attribute->f = strtof(equals, NULL);
        attribute->has_i = !attribute->has_f, attribute->i = strtol(equals, NULL, 10);
        attribute->has_s = *equals == '\'';
        attribute->s = (ProtobufCBinaryData){strlen(equals) - 1, (uint8_t *)equals + 1};
        attribute->ints = list();
        for (char *rest = strchr(equals, ',') ? equals : NULL; rest && *rest;)
            attribute->ints[attribute->n_ints++] = strtol(strsep(&rest, ","), NULL, 10);
        node->attribute[node->n_attribute++] = attribute;
    }
    return node;
}

Onnx__ModelProto *make_network(int64_t width, const char *description)
{
    Onnx__ModelProto *model = fresh(&onnx__model_proto__descriptor);
    Onnx__GraphProto *graph = model->graph = fresh(&onnx__graph_proto__descriptor);
    graph->input = list(), graph->output = list(), graph->node = list(),
    graph->initializer = list();
    graph->input[graph->n_input++] = named_row("x", width);
    graph->output[graph->n_output++] = named_row("y", 1);
    for (char *rest = lyap_pool_text(&pool, description), *line; (line = strsep(&rest, ";"));) {
        char **word = list(), *place;
        for (size_t k = 0; (word[k] = strtok_r(k ? NULL : line, " ", &place));)
            k++;
        if (!word[1])
            continue;
        if (!strcmp(word[1], "real") || !strcmp(word[1], "whole"))
            graph->initializer[graph->n_initializer++] = make_tensor(word);
        else if (!strcmp(word[1], "input") && word[2])
            graph->input[graph->n_input++] = named_row(word[0], strtol(word[2], NULL, 10));
        else if (!strcmp(word[1], "output"))
            graph->output[graph->n_output++] = named_row(word[0], 1);
        else
            graph->node[graph->n_node++] = make_node(word);
    }
    return model;
}

const char *write_bytes(const char *name, const void *bytes, size_t size)
{
    const char *path = scratch_file(name, NULL);
    FILE *file = fopen(path, "wbe");
    ck_assert(file && fwrite(bytes, 1, size, file) == size && !fclose(file));
    return path;
}

const char *write_network(const Onnx__ModelProto *model)
{
    uint8_t *bytes = lyap_pool_alloc(&pool, onnx__model_proto__get_packed_size(model), 1);
    size_t size = onnx__model_proto__pack(model, bytes);
    const char *seeds = getenv("LYAP_ONNX_SEEDS"); /* a folder of the fuzzer's */
    if (seeds) {
        char *path = lyap_format("%s/%.8s", seeds, lyap_hash_bytes(bytes, size).hex);
        ck_assert(!lyap_file_replace(path, bytes, size, &(struct lyap_error){""}));
        free(path);
    }
    return write_bytes("policy.onnx", bytes, size);
}

const char *plant_text = PLANT;

int import(struct lyap_setup *setup, Onnx__ModelProto *network, const char *settings,
           struct lyap_error *error)
{
    char *text = lyap_format("plant: %s\n%s", scratch_file("plant.yaml", plant_text), settings);
    const char *path = scratch_file("controller.yaml", text);
    free(text);
    ck_assert_msg(!lyap_setup_open(setup, path, NULL, 0, error), "%s", error->text);
    network->doc_string = lyap_pool_text(&pool, settings); /* where the fuzzer looks for them */
    struct lyap_model *model =
        lyap_import(setup->config, setup->plant, write_network(network), error);
    const char *saved = scratch_file("policy.safetensors", NULL);
    int status = model ? lyap_weights_save(lyap_model_weights(model), saved, error) : -1;
    lyap_model_free(model);
    lyap_setup_close(setup);
    char *named = lyap_format("model=%s", saved);
    status = status ? status : lyap_setup_open(setup, path, (const char *[]){named}, 1, error);
    free(named);
    return status;
}

struct lyap_setup imported(int64_t width, const char *description, const char *settings)
{
    struct lyap_setup setup;
    struct lyap_error error;
    ck_assert_msg(!import(&setup, make_network(width, description), settings, &error), "%s",
                  error.text);
    return setup;
}

void expect_refusal(int64_t width, const char *description, const char *settings, const char *cause)
{
    struct lyap_setup setup;
    struct lyap_error error;
    ck_assert_int_eq(import(&setup, make_network(width, description), settings, &error), -1);
    ck_assert_msg(strstr(error.text, cause), "expected '%s' in '%s'", cause, error.text);
}
