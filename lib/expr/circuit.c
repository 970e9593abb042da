#include "expr/circuit.h"

#include "base/memory.h"
#include "graph/operation.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

/* A lone product costs a sum no more than its value would, but its derivatives cost twice. */
#define MOST_COPIES_OF_A_PRODUCT 2
/* The count of uses of a node that must have a value of its own. */
#define NEEDED_WHOLE (UINT32_C(1) << 31)

/* The first two nodes of the rules' graph. */
static const lyap_node rule_inputs[] = {0, 1};

struct known_call {
    uint32_t key[3], node;
};

static uint32_t append(struct lyap_circuit *circuit, struct lyap_circuit_node node)
{
    LYAP_APPEND(circuit->node, circuit->nodes, node);
    return (uint32_t)circuit->nodes - 1;
}

static struct lyap_circuit_node take_sum(struct lyap_circuit *circuit)
{
    struct lyap_circuit_node sum = circuit->open;
    circuit->open =
        (struct lyap_circuit_node){.op = LYAP_OP_SUM, .first = (uint32_t)circuit->summands};
    return sum;
}

void lyap_circuit_open(struct lyap_circuit *circuit, size_t inputs)
{
    *circuit = (struct lyap_circuit){.open.op = LYAP_OP_SUM, .rules = lyap_graph_new()};
    for (size_t k = 0; k < LYAP_FIRST_INPUT + inputs; k++)
        append(circuit, (struct lyap_circuit_node){.op = LYAP_OP_INPUT});
    for (size_t k = 0; k < LYAP_COUNT(rule_inputs); k++)
        lyap_graph_input(circuit->rules, 1, 1);
}

void lyap_circuit_clear(struct lyap_circuit *circuit)
{
    tdestroy(circuit->call_tree, free);
    lyap_graph_free(circuit->rules);
    free(circuit->node);
    free(circuit->summand);
}

void lyap_circuit_put(struct lyap_circuit *circuit, double weight, uint32_t a, uint32_t b)
{
    if (a == LYAP_ONE && b == LYAP_ONE) {
        circuit->open.constant += weight;
        return;
    }
    LYAP_APPEND(circuit->summand, circuit->summands,
                (struct lyap_summand){weight, a == LYAP_ONE ? b : a, a == LYAP_ONE ? a : b});
    circuit->open.count++;
}

struct lyap_scaled lyap_circuit_end_sum(struct lyap_circuit *circuit)
{
    struct lyap_circuit_node sum = take_sum(circuit);
    if (!sum.count)
        return (struct lyap_scaled){sum.constant, LYAP_ONE};
    struct lyap_summand only = circuit->summand[sum.first];
    if (sum.count == 1 && sum.constant == 0 && only.b == LYAP_ONE)
        return (struct lyap_scaled){only.weight, only.a};
    return (struct lyap_scaled){1, append(circuit, sum)};
}

uint32_t lyap_circuit_node(struct lyap_circuit *circuit, struct lyap_scaled value)
{
    if (value.weight == 1)
        return value.node;
    lyap_circuit_put(circuit, value.weight, value.node, LYAP_ONE);
    return append(circuit, take_sum(circuit));
}

static int compare_calls(const void *first, const void *second)
{
    const struct known_call *a = first, *b = second;
    return memcmp(a->key, b->key, sizeof a->key);
}

/* Equal calls are one node, so that a sine's derivative is the cosine that is there already. */
static uint32_t call_node(struct lyap_circuit *circuit, enum lyap_op op, uint32_t a, uint32_t b)
{
    struct known_call *call = lyap_resize(NULL, 1, sizeof *call);
    *call = (struct known_call){{op, a, b}, (uint32_t)circuit->nodes};
    const struct known_call *kept =
        *(struct known_call **)tsearch(call, &circuit->call_tree, compare_calls);
    if (kept == call)
        return append(circuit, (struct lyap_circuit_node){.op = op, .operand = {a, b}});
    free(call);
    return kept->node;
}

struct lyap_scaled lyap_circuit_apply(struct lyap_circuit *circuit, enum lyap_op op,
                                      struct lyap_scaled x, struct lyap_scaled y)
{
    if (op == LYAP_OP_NEG)
        return (struct lyap_scaled){-x.weight, x.node};
    if (op == LYAP_OP_MUL || op == LYAP_OP_SQUARE) {
        lyap_circuit_put(circuit, 1, x.node, y.node);
        return (struct lyap_scaled){x.weight * y.weight, lyap_circuit_end_sum(circuit).node};
    }
    if (op == LYAP_OP_ADD || op == LYAP_OP_SUB) {
        lyap_circuit_put(circuit, x.weight, x.node, LYAP_ONE);
        lyap_circuit_put(circuit, op == LYAP_OP_ADD ? y.weight : -y.weight, y.node, LYAP_ONE);
        return lyap_circuit_end_sum(circuit);
    }
    uint32_t a = lyap_circuit_node(circuit, x);
    uint32_t b = lyap_operation(op)->operands == 2 ? lyap_circuit_node(circuit, y) : a;
    return (struct lyap_scaled){1, call_node(circuit, op, a, b)};
}

static const struct lyap_derivative_rule *rule_of(struct lyap_circuit *circuit, enum lyap_op op)
{
    struct lyap_derivative_rule *rule = &circuit->rule[op];
    if (rule->value)
        return rule;
    rule->value = lyap_operation(op)->operands == 2
                      ? lyap_graph_binary(circuit->rules, op, rule_inputs[0], rule_inputs[1])
                      : lyap_graph_unary(circuit->rules, op, rule_inputs[0]);
    lyap_graph_gradient(circuit->rules, rule->value, LYAP_NO_NODE, 2, rule_inputs, rule->partial);
    return rule;
}

/* A part of a rule, on the operands of one call. */
static struct lyap_scaled follow_rule(struct lyap_circuit *circuit, uint32_t call, lyap_node part)
{
    struct lyap_graph_node node = lyap_graph_at(circuit->rules, part);
    if (node.op == LYAP_OP_INPUT)
        return (struct lyap_scaled){1, circuit->node[call].operand[part]};
    if (node.op == LYAP_OP_CONSTANT)
        return (struct lyap_scaled){node.values[0], LYAP_ONE};
    struct lyap_scaled x = follow_rule(circuit, call, node.a);
    return lyap_circuit_apply(circuit, node.op, x,
                              node.b == LYAP_NO_NODE ? x : follow_rule(circuit, call, node.b));
}

struct lyap_scaled lyap_circuit_partial(struct lyap_circuit *circuit, uint32_t call, size_t side)
{
    lyap_node partial = rule_of(circuit, circuit->node[call].op)->partial[side];
    return partial == LYAP_NO_NODE ? (struct lyap_scaled){0, LYAP_ONE}
                                   : follow_rule(circuit, call, partial);
}

static uint32_t *count_uses(const struct lyap_circuit *circuit)
{
    uint32_t *uses = lyap_alloc(circuit->nodes, sizeof *uses);
    for (size_t k = 0; k < circuit->nodes; k++) {
        const struct lyap_circuit_node *node = &circuit->node[k];
        uses[node->operand[0]] = uses[node->operand[1]] = NEEDED_WHOLE;
        for (size_t j = node->first; j < node->first + node->count; j++) {
            const struct lyap_summand *summand = &circuit->summand[j];
            if (summand->b == LYAP_ONE)
                uses[summand->a]++;
            else
                uses[summand->a] = uses[summand->b] = NEEDED_WHOLE;
        }
    }
    return uses;
}

static bool dissolves(const struct lyap_circuit *circuit, const uint32_t *uses, uint32_t k)
{
    const struct lyap_circuit_node *node = &circuit->node[k];
    bool is_product = node->count == 1 && circuit->summand[node->first].b != LYAP_ONE;
    return node->op == LYAP_OP_SUM && uses[k] <= (is_product ? MOST_COPIES_OF_A_PRODUCT : 1);
}

static void write_out(struct lyap_circuit *circuit, const uint32_t *uses, uint32_t k, double weight)
{
    const struct lyap_circuit_node *node = &circuit->node[k];
    lyap_circuit_put(circuit, weight * node->constant, LYAP_ONE, LYAP_ONE);
    for (size_t j = node->first; j < node->first + node->count; j++) {
        struct lyap_summand summand = circuit->summand[j];
        if (dissolves(circuit, uses, summand.a))
            write_out(circuit, uses, summand.a, weight * summand.weight);
        else
            lyap_circuit_put(circuit, weight * summand.weight, summand.a, summand.b);
    }
}

void lyap_circuit_fuse(struct lyap_circuit *circuit, size_t count, const uint32_t *kept)
{
    uint32_t *uses = count_uses(circuit);
    for (size_t k = 0; k < count; k++)
        uses[kept[k]] = NEEDED_WHOLE;
    for (uint32_t k = 0; k < circuit->nodes; k++)
        if (circuit->node[k].op == LYAP_OP_SUM && !dissolves(circuit, uses, k)) {
            write_out(circuit, uses, k, 1);
            circuit->node[k] = take_sum(circuit);
        }
    free(uses);
}
