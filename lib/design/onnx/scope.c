#include "design/onnx/scope.h"

#include "base/memory.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#define MAX_TENSORS 10000
#define MAX_GRAPH_NODES 100000
/* Over all that is built, in which a layer's weights appear three times. */
#define MAX_TOTAL_ELEMENTS 0x1p26
#define OPERATIONS_A_NAME 64

/* An initializer, an output of a node, or else an input. */
struct named_tensor {
    const Onnx__TensorProto *initializer;
    const Onnx__NodeProto *node;
    size_t output;
    bool needed, built;
    struct onnx_value value;
};

struct onnx_scope {
    struct onnx_network *network;
    const struct onnx_scope *outer;
    json_t *index;              /* name -> entry */
    struct named_tensor *entry; /* operands come before what uses them */
    size_t entries;
};

static int take_branch(const struct onnx_step *step, struct onnx_value *out);
static const struct onnx_operator control[] = {{"If", take_branch, .needs = 1}, {0}};

const struct onnx_operator *const onnx_tables[] = {
    control,       onnx_arithmetic, onnx_indexing,   onnx_layout,  onnx_logic,
    onnx_products, onnx_recurrent,  onnx_reductions, onnx_windows, NULL};

bool onnx_is_standard(const char *domain)
{
    return !domain || !*domain || !strcmp(domain, "ai.onnx");
}

static int spend(struct onnx_network *network, double operations)
{
    return onnx_spend(&network->operations, operations, network->error);
}

static struct named_tensor *find(const struct onnx_scope *scope, const char *name)
{
    json_t *at = name ? json_object_get(scope->index, name) : NULL;
    scope->network->operations += OPERATIONS_A_NAME;
    return at ? &scope->entry[json_integer_value(at)] : NULL;
}

/* NULL unless it has been built, here or in a scope round this one. */
static const struct onnx_value *value_of(const struct onnx_scope *scope, const char *name)
{
    for (; scope; scope = scope->outer) {
        const struct named_tensor *entry = find(scope, name);
        if (entry)
            return entry->built ? &entry->value : NULL;
    }
    return NULL;
}

static int define(struct onnx_scope *scope, const char *name, struct named_tensor entry)
{
    struct lyap_error *error = scope->network->error;
    if (find(scope, name))
        return lyap_fail(error, "two tensors are named '%.100s'", name);
    if (!name || !*name)
        return 0;
    if (scope->entries == MAX_TENSORS)
        return lyap_fail(error, "the network has more than %d tensors", MAX_TENSORS);
    json_object_set_new_nocheck(scope->index, name, json_integer((json_int_t)scope->entries));
    LYAP_APPEND(scope->entry, scope->entries, entry);
    return 0;
}

static int define_all(struct onnx_scope *scope, const Onnx__GraphProto *proto)
{
    for (size_t k = 0; k < proto->n_initializer; k++)
        if (define(scope, proto->initializer[k]->name,
                   (struct named_tensor){.initializer = proto->initializer[k]}))
            return -1;
    for (size_t k = 0; k < proto->n_node; k++)
        for (size_t output = 0; output < proto->node[k]->n_output; output++)
            if (define(scope, proto->node[k]->output[output],
                       (struct named_tensor){.node = proto->node[k], .output = output}))
                return -1;
    return spend(scope->network, (double)proto->n_node);
}

static void need(struct onnx_scope *scope, const char *name)
{
    struct named_tensor *entry = find(scope, name);
    if (entry)
        entry->needed = true;
}

/* A branch uses the tensors round it by name. The parser has limited the depth. */
static void need_operands(struct onnx_scope *scope, const Onnx__NodeProto *node)
{
    scope->network->operations += 1 + (double)node->n_attribute;
    for (size_t k = 0; k < node->n_input; k++)
        need(scope, node->input[k]);
    for (size_t a = 0; a < node->n_attribute; a++) {
        const Onnx__GraphProto *branch = node->attribute[a]->g;
        for (size_t k = 0; branch && k < branch->n_node; k++)
            need_operands(scope, branch->node[k]);
        for (size_t k = 0; branch && k < branch->n_output; k++)
            need(scope, branch->output[k]->name);
    }
}

static const struct onnx_operator *find_operator(const Onnx__NodeProto *node)
{
    for (size_t k = 0; onnx_tables[k] && node->op_type && onnx_is_standard(node->domain); k++)
        for (const struct onnx_operator *known = onnx_tables[k]; known->name; known++)
            if (!strcmp(known->name, node->op_type))
                return known;
    return NULL;
}

static int build_step(struct onnx_scope *scope, struct named_tensor *entry)
{
    struct onnx_network *network = scope->network;
    struct lyap_error *error = network->error;
    const Onnx__NodeProto *node = entry->node;
    const struct onnx_operator *known = find_operator(node);
    if (!known)
        return lyap_fail(error, "it is not supported. Run this policy in its own process, with "
                                "policy.kind: external; see lyap-frames(7)");
    struct onnx_step step = {network->graph,
                             network->path,
                             network->operator_set,
                             scope,
                             .spent = &network->operations,
                             .proto = node,
                             .output = entry->output,
                             .operands = node->n_input,
                             .op = known->op,
                             .error = error};
    if (node->n_input > ONNX_MAX_OPERANDS || node->n_attribute > ONNX_MAX_OPERANDS)
        return lyap_fail(error, "it has more than %d operands or attributes", ONNX_MAX_OPERANDS);
    for (size_t k = 0; k < node->n_input; k++) {
        step.in[k] = value_of(scope, node->input[k]);
        if (*node->input[k] && !step.in[k])
            return lyap_fail(error, "its operand '%.100s' is not defined before it",
                             node->input[k]);
        if (step.in[k] && spend(network, (double)onnx_count(step.in[k])))
            return -1;
    }
    for (size_t k = 0; k < known->needs; k++)
        if (!step.in[k] || !onnx_count(step.in[k]))
            return lyap_fail(error, "its operand %zu is missing or empty", k + 1);
    entry->value = step.in[0] ? *step.in[0] : (struct onnx_value){0};
    return known->build(&step, &entry->value) ? -1
                                              : spend(network, (double)onnx_count(&entry->value));
}

static int build_entry(struct onnx_scope *scope, struct named_tensor *entry)
{
    struct onnx_network *network = scope->network;
    struct lyap_graph *graph = network->graph;
    struct lyap_error *error = network->error;
    size_t before = lyap_graph_size(graph);
    if (entry->initializer &&
        onnx_read_tensor(graph, network->path, entry->initializer, &entry->value, error))
        return lyap_fail(error, "'%.100s': %s", entry->initializer->name, error->text);
    if (entry->node && build_step(scope, entry))
        return lyap_fail(error, "the operator %.100s that makes '%.100s': %s",
                         entry->node->op_type ? entry->node->op_type : "with no name",
                         entry->node->output[entry->output], error->text);
    entry->built = true;
    for (size_t k = before; k < lyap_graph_size(graph); k++)
        network->elements += (double)lyap_graph_entries(graph, (lyap_node)k);
    if (network->elements > MAX_TOTAL_ELEMENTS || lyap_graph_size(graph) > MAX_GRAPH_NODES)
        return lyap_fail(error, "the network has too many elements or steps");
    return entry->initializer ? spend(network, (double)onnx_count(&entry->value)) : 0;
}

static int build_needed(struct onnx_scope *scope)
{
    const Onnx__NodeProto *seen = NULL;
    for (size_t k = scope->entries; k--;)
        if (scope->entry[k].needed && scope->entry[k].node && scope->entry[k].node != seen)
            need_operands(scope, seen = scope->entry[k].node);
    for (size_t k = 0; k < scope->entries; k++)
        if (scope->entry[k].needed && build_entry(scope, &scope->entry[k]))
            return -1;
    return 0;
}

static int build_names(struct onnx_scope *scope, const Onnx__GraphProto *proto, size_t count,
                       const char *const *names, struct onnx_value *results)
{
    if (define_all(scope, proto))
        return -1;
    for (size_t k = 0; k < count; k++)
        need(scope, names[k]);
    if (build_needed(scope))
        return -1;
    for (size_t k = 0; k < count; k++) {
        const struct onnx_value *value = value_of(scope, names[k]);
        if (!value)
            return lyap_fail(scope->network->error, "there is no output named '%.100s'",
                             names[k] ? names[k] : "");
        results[k] = *value;
    }
    return 0;
}

static int close_scope(struct onnx_scope *scope, int status)
{
    json_decref(scope->index);
    free(scope->entry);
    return status;
}

int onnx_build_graph(struct onnx_network *network, const Onnx__GraphProto *proto,
                     size_t input_count, const struct onnx_input *inputs, size_t count,
                     const char *const *names, struct onnx_value *results)
{
    struct onnx_scope scope = {network, .index = json_object()};
    for (size_t k = 0; k < input_count; k++)
        if (define(&scope, inputs[k].name, (struct named_tensor){.value = inputs[k].value}))
            return close_scope(&scope, -1);
    return close_scope(&scope, build_names(&scope, proto, count, names, results));
}

/* PyTorch's older exporter asks so whether an axis can be squeezed. */
static int take_branch(const struct onnx_step *step, struct onnx_value *out)
{
    const double *holds = onnx_known(step->graph, step->in[0]);
    if (!holds)
        return lyap_fail(step->error, "its condition depends on the input; use torch.where");
    const Onnx__AttributeProto *taken =
        onnx_attribute(step, *holds != 0 ? "then_branch" : "else_branch");
    if (!taken || !taken->g || step->output >= taken->g->n_output)
        return lyap_fail(step->error, "it lacks a branch, or an output of one");
    const char *name = taken->g->output[step->output]->name;
    struct onnx_scope scope = {step->scope->network, step->scope, .index = json_object()};
    return close_scope(&scope, build_names(&scope, taken->g, 1, &name, out));
}
