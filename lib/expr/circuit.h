/*
 * An arithmetic circuit: scalar nodes, each a weighted sum of products or a call of an operation.
 * It lives only while tapes are compiled from it. Operands come before the nodes that use them.
 */
#ifndef LYAP_EXPR_CIRCUIT_H
#define LYAP_EXPR_CIRCUIT_H

#include "graph/graph.h"

#include <stdint.h>

/* The first node is the number 1, and the inputs follow it. Registers begin in the same way. */
#define LYAP_ONE 0U
#define LYAP_FIRST_INPUT 1U

/* A weight rides along with a node until a sum can take it for nothing. */
struct lyap_scaled {
    double weight;
    uint32_t node;
};

/* weight a b, where b is LYAP_ONE if either is. */
struct lyap_summand {
    double weight;
    uint32_t a, b;
};

struct lyap_circuit_node {
    enum lyap_op op;       /* INPUT, SUM, or the element-wise operation that it calls */
    uint32_t operand[2];   /* of a call; the same twice if it has only one */
    uint32_t first, count; /* a sum's summands, which are added to its constant */
    double constant;
};

struct lyap_circuit {
    size_t nodes, summands;
    struct lyap_circuit_node *node;
    struct lyap_summand *summand;
    struct lyap_circuit_node open; /* the sum in the making */
    void *call_tree;
    /* Each operation on two inputs, and its derivatives in them by the table of operations. */
    struct lyap_graph *rules;
    struct lyap_derivative_rule {
        lyap_node value, partial[2];
    } rule[LYAP_OPS];
};

void lyap_circuit_open(struct lyap_circuit *circuit, size_t inputs);
void lyap_circuit_clear(struct lyap_circuit *circuit);

/* A sum is put together and then ended, with nothing else built in between. */
void lyap_circuit_put(struct lyap_circuit *circuit, double weight, uint32_t a, uint32_t b);
struct lyap_scaled lyap_circuit_end_sum(struct lyap_circuit *circuit);
/* An operation of one operand is given it twice. */
struct lyap_scaled lyap_circuit_apply(struct lyap_circuit *circuit, enum lyap_op op,
                                      struct lyap_scaled x, struct lyap_scaled y);
/* A node with that value. */
uint32_t lyap_circuit_node(struct lyap_circuit *circuit, struct lyap_scaled value);
/* The derivative of a call in one operand. Its weight is 0 if there is none. */
struct lyap_scaled lyap_circuit_partial(struct lyap_circuit *circuit, uint32_t call, size_t side);

/* Writes sums out inside the sums that use them, where that saves work, except for those `kept`. */
void lyap_circuit_fuse(struct lyap_circuit *circuit, size_t count, const uint32_t *kept);

#endif
