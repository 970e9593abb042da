#include "design/onnx/onnx.h"

#include "base/memory.h"
#include "design/onnx/scope.h"

#include <jansson.h>
#include <stdlib.h>

#define FILE_LIMIT ((size_t)64 << 20)
/* Before this set, operators broadcast by other rules. */
#define OLDEST_OPERATOR_SET 7
#define MAX_PARSER_BYTES (4 * FILE_LIMIT)
#define MAX_PARSER_STACK (128 << 10)

struct lyap_onnx {
    char *path;
    struct lyap_hash hash;
    Onnx__ModelProto *model;
    int64_t operator_set;
    struct onnx_input input[LYAP_ONNX_MAX_INPUTS]; /* with their shapes alone */
    size_t inputs, input_size;
};

struct budget {
    uintptr_t stack_top;
    size_t used;
};

/* protobuf-c has no limits of its own, but it allocates for each message and each nested level. */
static void *allocate_within(void *data, size_t size)
{
    struct budget *budget = data;
    budget->used += size;
    bool shallow = budget->stack_top - (uintptr_t)__builtin_frame_address(0) < MAX_PARSER_STACK;
    return shallow && budget->used < MAX_PARSER_BYTES ? malloc(size) : NULL;
}

static void release(void *data, void *memory)
{
    (void)data;
    free(memory);
}

/* A dimension with no fixed size is the batch. */
static int read_input(struct lyap_onnx *onnx, const Onnx__ValueInfoProto *input,
                      struct lyap_error *error)
{
    const Onnx__TypeProto *type = input->type;
    if (!input->name || !type || type->value_case != ONNX__TYPE_PROTO__VALUE_TENSOR_TYPE ||
        !type->tensor_type->shape)
        return lyap_fail(error, "an input is not a tensor with a name and a shape");
    if (onnx->inputs == LYAP_ONNX_MAX_INPUTS)
        return lyap_fail(error, "the network has more than %d inputs", LYAP_ONNX_MAX_INPUTS);
    const Onnx__TensorShapeProto *shape = type->tensor_type->shape;
    struct onnx_value value = {.rank = shape->n_dim};
    for (size_t k = 0; k < shape->n_dim && k < ONNX_MAX_RANK; k++) {
        const Onnx__TensorShapeProto__Dimension *size = shape->dim[k];
        bool fixed = size->value_case == ONNX__TENSOR_SHAPE_PROTO__DIMENSION__VALUE_DIM_VALUE;
        value.size[k] = fixed && size->dim_value > 0 ? (size_t)size->dim_value : 1;
    }
    if (onnx_check_size(&value, error))
        return -1;
    onnx->input_size += onnx_count(&value);
    onnx->input[onnx->inputs++] = (struct onnx_input){input->name, value};
    return 0;
}

/* Old files list their weights among their inputs. */
static int read_inputs(struct lyap_onnx *onnx, const Onnx__GraphProto *graph,
                       struct lyap_error *error)
{
    json_t *weights = json_object();
    int status = 0;
    for (size_t k = 0; k < graph->n_initializer; k++)
        json_object_set_new_nocheck(weights, graph->initializer[k]->name, json_null());
    for (size_t k = 0; k < graph->n_input && !status; k++)
        if (!json_object_get(weights, graph->input[k]->name))
            status = read_input(onnx, graph->input[k], error);
    json_decref(weights);
    if (!status && (!onnx->input_size || onnx->input_size > ONNX_MAX_ELEMENTS))
        return lyap_fail(error, "the network has no input, or one of more than %zu elements",
                         ONNX_MAX_ELEMENTS);
    return status;
}

static int read_model(struct lyap_onnx *onnx, struct lyap_error *error)
{
    const Onnx__GraphProto *graph = onnx->model ? onnx->model->graph : NULL;
    if (!graph || !graph->n_output)
        return lyap_fail(error, "not an ONNX model, or damaged, too large or nested too deeply");
    for (size_t k = 0; k < onnx->model->n_opset_import; k++)
        if (onnx_is_standard(onnx->model->opset_import[k]->domain))
            onnx->operator_set = onnx->model->opset_import[k]->version;
    if (onnx->operator_set < OLDEST_OPERATOR_SET)
        return lyap_fail(error, "export it with opset_version %d or later", OLDEST_OPERATOR_SET);
    return read_inputs(onnx, graph, error);
}

struct lyap_onnx *lyap_onnx_load(const char *path, struct lyap_error *error)
{
    size_t size;
    char *bytes = lyap_file_read(path, FILE_LIMIT, &size, error);
    if (!bytes)
        return NULL;
    struct budget budget = {(uintptr_t)__builtin_frame_address(0), 0};
    ProtobufCAllocator allocator = {allocate_within, release, &budget};
    struct lyap_onnx *onnx = lyap_alloc(1, sizeof *onnx);
    onnx->path = lyap_format("%s", path);
    onnx->hash = lyap_hash_bytes(bytes, size);
    onnx->model = onnx__model_proto__unpack(&allocator, size, (uint8_t *)bytes);
    onnx->operator_set = INT64_MAX;
    free(bytes);
    if (!read_model(onnx, error))
        return onnx;
    lyap_fail(error, "%s: %s", path, error->text);
    lyap_onnx_free(onnx);
    return NULL;
}

void lyap_onnx_free(struct lyap_onnx *onnx)
{
    if (!onnx)
        return;
    onnx__model_proto__free_unpacked(onnx->model, NULL);
    free(onnx->path), free(onnx);
}

struct lyap_hash lyap_onnx_hash(const struct lyap_onnx *onnx)
{
    return onnx->hash;
}

size_t lyap_onnx_input_size(const struct lyap_onnx *onnx)
{
    return onnx->input_size;
}

const char *lyap_onnx_input(const struct lyap_onnx *onnx, size_t k)
{
    return k < onnx->inputs ? onnx->input[k].name : NULL;
}

const char *lyap_onnx_output(const struct lyap_onnx *onnx, size_t k)
{
    const Onnx__GraphProto *graph = onnx->model->graph;
    return k < graph->n_output ? graph->output[k]->name : NULL;
}

size_t lyap_onnx_input_width(const struct lyap_onnx *onnx, size_t k)
{
    return onnx_count(&onnx->input[k].value);
}

int lyap_onnx_build(const struct lyap_onnx *onnx, struct lyap_graph *graph, lyap_node row,
                    size_t count, const char *const *outputs, lyap_node *results,
                    struct lyap_error *error)
{
    struct lyap_pool *pool = NULL;
    struct onnx_input *inputs = lyap_pool_alloc(&pool, onnx->inputs, sizeof *inputs);
    struct onnx_value *values = lyap_pool_alloc(&pool, count, sizeof *values);
    const char **names = lyap_pool_alloc(&pool, count, sizeof *names);
    for (size_t k = 0, first = 0; k < onnx->inputs; first += lyap_onnx_input_width(onnx, k++)) {
        inputs[k] = onnx->input[k];
        inputs[k].value.node =
            lyap_graph_columns(graph, row, first, lyap_onnx_input_width(onnx, k));
    }
    for (size_t k = 0; k < count; k++)
        names[k] = outputs[k] ? outputs[k] : lyap_onnx_output(onnx, 0);
    struct onnx_network network = {graph, onnx->path, onnx->operator_set, .error = error};
    int status =
        onnx_build_graph(&network, onnx->model->graph, onnx->inputs, inputs, count, names, values);
    for (size_t k = 0; k < count && !status; k++)
        if ((results[k] = values[k].node) == LYAP_NO_NODE)
            status = lyap_fail(error, "the output '%.100s' is empty", names[k]);
    lyap_pool_free(pool);
    return status ? lyap_fail(error, "%s: %s", onnx->path, error->text) : 0;
}
