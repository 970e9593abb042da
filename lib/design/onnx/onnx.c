#include "design/onnx/onnx.h"

#include "base/memory.h"
#include "design/onnx/operator.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#define FILE_LIMIT ((size_t)64 << 20)
#define MAX_VALUES 10000
/* Over all of a network's tensors, those between its layers included. */
#define MAX_TOTAL_ELEMENTS ((size_t)1 << 24)
/* Before this set, operators broadcast by other rules. */
#define OLDEST_OPERATOR_SET 7
#define MAX_PARSER_BYTES (4 * FILE_LIMIT)
#define MAX_PARSER_STACK (128 << 10)

/* A named tensor, and which of the three things makes it. */
struct named_tensor {
    const Onnx__TensorProto *initializer;
    const Onnx__NodeProto *node;
    size_t place;            /* among the node's outputs; for an input, in the row */
    struct onnx_value shape; /* an input's */
};

struct lyap_onnx {
    char *path;
    struct lyap_hash hash;
    Onnx__ModelProto *model;
    json_t *index;              /* name -> entry */
    struct named_tensor *entry; /* operands come before what uses them */
    size_t entries, input_size;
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

static bool is_standard(const char *domain)
{
    return !domain || !*domain || !strcmp(domain, "ai.onnx");
}

/* `entries` where there is none. */
static size_t find(const struct lyap_onnx *onnx, const char *name)
{
    json_t *at = name ? json_object_get(onnx->index, name) : NULL;
    return at ? (size_t)json_integer_value(at) : onnx->entries;
}

static int define(struct lyap_onnx *onnx, const char *name, struct named_tensor entry,
                  struct lyap_error *error)
{
    if (!name || !*name)
        return 0;
    if (find(onnx, name) < onnx->entries)
        return lyap_fail(error, "two tensors are named '%.100s'", name);
    if (onnx->entries == MAX_VALUES)
        return lyap_fail(error, "the network has more than %d tensors", MAX_VALUES);
    json_object_set_new_nocheck(onnx->index, name, json_integer((json_int_t)onnx->entries));
    onnx->entry[onnx->entries++] = entry;
    return 0;
}

/* A dimension with no fixed size is the batch. */
static int define_input(struct lyap_onnx *onnx, const Onnx__ValueInfoProto *input,
                        struct lyap_error *error)
{
    const Onnx__TypeProto *type = input->type;
    if (find(onnx, input->name) < onnx->entries)
        return 0;
    if (!type || type->value_case != ONNX__TYPE_PROTO__VALUE_TENSOR_TYPE ||
        !type->tensor_type->shape)
        return lyap_fail(error, "an input is not a tensor with a shape");
    const Onnx__TensorShapeProto *shape = type->tensor_type->shape;
    struct named_tensor entry = {.place = onnx->input_size, .shape.rank = shape->n_dim};
    for (size_t k = 0; k < shape->n_dim && k < ONNX_MAX_RANK; k++) {
        const Onnx__TensorShapeProto__Dimension *size = shape->dim[k];
        bool fixed = size->value_case == ONNX__TENSOR_SHAPE_PROTO__DIMENSION__VALUE_DIM_VALUE;
        entry.shape.size[k] = fixed && size->dim_value > 0 ? (size_t)size->dim_value : 1;
    }
    if (onnx_check_size(&entry.shape, error))
        return -1;
    onnx->input_size += onnx_count(&entry.shape);
    return define(onnx, input->name, entry, error);
}

static int define_all(struct lyap_onnx *onnx, struct lyap_error *error)
{
    const Onnx__GraphProto *graph = onnx->model ? onnx->model->graph : NULL;
    if (!graph || !graph->n_output)
        return lyap_fail(error, "not an ONNX model, or damaged, too large or nested too deeply");
    for (size_t k = 0; k < onnx->model->n_opset_import; k++) {
        const Onnx__OperatorSetIdProto *set = onnx->model->opset_import[k];
        if (is_standard(set->domain) && set->version < OLDEST_OPERATOR_SET)
            return lyap_fail(error, "export it with opset_version %d or later",
                             OLDEST_OPERATOR_SET);
    }
    for (size_t k = 0; k < graph->n_initializer; k++)
        if (define(onnx, graph->initializer[k]->name,
                   (struct named_tensor){.initializer = graph->initializer[k]}, error))
            return -1;
    for (size_t k = 0; k < graph->n_input; k++)
        if (define_input(onnx, graph->input[k], error))
            return -1;
    if (!onnx->input_size || onnx->input_size > ONNX_MAX_ELEMENTS)
        return lyap_fail(error, "the network has no input, or one of more than %zu elements",
                         ONNX_MAX_ELEMENTS);
    for (size_t k = 0; k < graph->n_node; k++)
        for (size_t output = 0; output < graph->node[k]->n_output; output++)
            if (define(onnx, graph->node[k]->output[output],
                       (struct named_tensor){.node = graph->node[k], .place = output}, error))
                return -1;
    return 0;
}

struct lyap_onnx *lyap_onnx_load(const char *path, struct lyap_error *error)
{
    size_t size;
    char *bytes = lyap_file_read(path, FILE_LIMIT, &size, error);
    if (!bytes)
        return NULL;
    struct budget budget = {(uintptr_t)__builtin_frame_address(0), 0};
    ProtobufCAllocator allocator = {allocate_within, release, &budget};
    size_t most_values = size < MAX_VALUES ? size : MAX_VALUES; /* each takes a byte to name */
    struct lyap_onnx *onnx = lyap_alloc(1, sizeof *onnx);
    *onnx =
        (struct lyap_onnx){.path = lyap_format("%s", path),
                           .hash = lyap_hash_bytes(bytes, size),
                           .model = onnx__model_proto__unpack(&allocator, size, (uint8_t *)bytes),
                           .index = json_object(),
                           .entry = lyap_alloc(most_values, sizeof *onnx->entry)};
    free(bytes);
    if (!define_all(onnx, error))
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
    json_decref(onnx->index);
    free(onnx->path), free(onnx->entry), free(onnx);
}

struct lyap_hash lyap_onnx_hash(const struct lyap_onnx *onnx)
{
    return onnx->hash;
}

size_t lyap_onnx_input_size(const struct lyap_onnx *onnx)
{
    return onnx->input_size;
}

static const struct onnx_operator *find_operator(const Onnx__NodeProto *node)
{
    const struct onnx_operator *const tables[] = {onnx_arithmetic, onnx_layout};
    for (size_t k = 0; k < LYAP_COUNT(tables) && node->op_type && is_standard(node->domain); k++)
        for (const struct onnx_operator *known = tables[k]; known->name; known++)
            if (!strcmp(known->name, node->op_type))
                return known;
    return NULL;
}

static int build_step(const struct lyap_onnx *onnx, struct lyap_graph *graph, size_t at,
                      struct onnx_value *value, struct lyap_error *error)
{
    const Onnx__NodeProto *node = onnx->entry[at].node;
    const struct onnx_operator *known = find_operator(node);
    if (!known)
        return lyap_fail(error, "it is not supported. Run this policy in its own process, with "
                                "policy.kind: external; see lyap-frames(7)");
    struct onnx_step step = {graph,         onnx->path,      node,          onnx->entry[at].place,
                             node->n_input, .op = known->op, .error = error};
    if (node->n_input > ONNX_MAX_OPERANDS)
        return lyap_fail(error, "it has more than %d operands", ONNX_MAX_OPERANDS);
    for (size_t k = 0; k < node->n_input; k++) {
        size_t operand = find(onnx, node->input[k]);
        if (*node->input[k] && operand >= at)
            return lyap_fail(error, "its operand '%.100s' is not defined before it",
                             node->input[k]);
        step.in[k] = operand < at ? &value[operand] : NULL;
    }
    for (size_t k = 0; k < known->needs; k++)
        if (!step.in[k] || !onnx_count(step.in[k]))
            return lyap_fail(error, "its operand %zu is missing or empty", k + 1);
    value[at] = step.in[0] ? *step.in[0] : (struct onnx_value){0};
    return known->build(&step, &value[at]);
}

static int build_entry(const struct lyap_onnx *onnx, struct lyap_graph *graph, lyap_node row,
                       size_t at, struct onnx_value *value, struct lyap_error *error)
{
    const struct named_tensor *entry = &onnx->entry[at];
    if (entry->initializer &&
        onnx_read_tensor(graph, onnx->path, entry->initializer, &value[at], error))
        return lyap_fail(error, "'%.100s': %s", entry->initializer->name, error->text);
    if (entry->node && build_step(onnx, graph, at, value, error))
        return lyap_fail(error, "the operator %.100s that makes '%.100s': %s",
                         entry->node->op_type ? entry->node->op_type : "with no name",
                         entry->node->output[entry->place], error->text);
    if (!entry->initializer && !entry->node) {
        value[at] = entry->shape;
        value[at].node = lyap_graph_columns(graph, row, entry->place, onnx_count(&entry->shape));
    }
    return 0;
}

static int build_entries(const struct lyap_onnx *onnx, struct lyap_graph *graph, lyap_node row,
                         size_t last, struct onnx_value *value, struct lyap_error *error)
{
    bool *needed = lyap_alloc(onnx->entries + 1, sizeof *needed);
    needed[last] = true;
    for (size_t at = last + 1; at--;)
        for (size_t k = 0; needed[at] && onnx->entry[at].node && k < onnx->entry[at].node->n_input;
             k++)
            needed[find(onnx, onnx->entry[at].node->input[k])] = true;
    int status = 0;
    for (size_t at = 0, elements = 0; at <= last && !status; at++) {
        status = needed[at] ? build_entry(onnx, graph, row, at, value, error) : 0;
        if (!status && (elements += onnx_count(&value[at])) > MAX_TOTAL_ELEMENTS)
            status = lyap_fail(error, "the network has more than %zu elements", MAX_TOTAL_ELEMENTS);
    }
    free(needed);
    return status;
}

lyap_node lyap_onnx_build(const struct lyap_onnx *onnx, struct lyap_graph *graph, lyap_node row,
                          const char *output, struct lyap_error *error)
{
    const char *first = onnx->model->graph->output[0]->name;
    size_t last = find(onnx, output ? output : first);
    struct onnx_value *value = lyap_alloc(onnx->entries, sizeof *value);
    lyap_node result = LYAP_NO_NODE;
    lyap_fail(error, "there is no output named '%.100s' with numbers in it; the first is '%.100s'",
              output ? output : "", first ? first : "");
    if (last < onnx->entries && !build_entries(onnx, graph, row, last, value, error))
        result = value[last].node;
    free(value);
    if (result == LYAP_NO_NODE)
        lyap_fail(error, "%s: %s", onnx->path, error->text);
    return result;
}
