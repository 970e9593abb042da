#include "expr/value_tape.h"

#include "base/memory.h"
#include "graph/operation.h"

#include <stdlib.h>
#include <sys/param.h>

/* A long sum is added up in this many chains, since each link waits for the one before. */
#define CHAINS 6
#define LONG_SUM 24
/* This many calls repay gathering their operands for the vector kernel. */
#define VECTOR_CALLS 4

struct lyap_operand_registers {
    uint32_t a, b, c;
};

/* So many instructions, and then so many calls of one operation, none of which needs another. */
struct lyap_tape_run {
    uint32_t instructions, calls;
    const struct lyap_operation *operation;
};

/* One value of the tape. Its `op` is INPUT if it is there already, and SUM for an instruction. */
struct step {
    enum lyap_op op;
    double number;
    uint32_t operand[3];    /* steps */
    uint32_t depth, height; /* the longest chains before and after it */
    uint32_t place;         /* its register */
};

/* The first two steps of any tape. */
enum {
    STEP_ONE,
    STEP_ZERO
};

struct tape_compiler {
    const struct lyap_circuit *circuit;
    uint32_t *step_of; /* by node */
    struct step *step;
    size_t steps;
};

static uint32_t add_step(struct tape_compiler *compiler, struct step step)
{
    for (size_t k = 0; k < 3 && step.op != LYAP_OP_INPUT && step.op != LYAP_OP_CONSTANT; k++)
        step.depth = MAX(step.depth, compiler->step[step.operand[k]].depth + 1);
    LYAP_APPEND(compiler->step, compiler->steps, step);
    return (uint32_t)compiler->steps - 1;
}

static uint32_t add_constant(struct tape_compiler *compiler, double value)
{
    return add_step(compiler, (struct step){.op = LYAP_OP_CONSTANT, .number = value});
}

static uint32_t add_product(struct tape_compiler *compiler, struct lyap_summand product,
                            uint32_t sum)
{
    return add_step(compiler, (struct step){.op = LYAP_OP_SUM,
                                            .number = product.weight,
                                            .operand = {product.a, product.b, sum}});
}

static int compare_readiness(const void *first, const void *second, void *steps)
{
    const struct lyap_summand *x = first, *y = second;
    const struct step *step = steps;
    uint32_t keys[][3] = {{MAX(step[x->a].depth, step[x->b].depth), x->a, x->b},
                          {MAX(step[y->a].depth, step[y->b].depth), y->a, y->b}};
    for (size_t k = 0; k < 3; k++)
        if (keys[0][k] != keys[1][k])
            return keys[0][k] > keys[1][k] ? 1 : -1;
    return (x->weight > y->weight) - (x->weight < y->weight);
}

/* What is ready last is added last. One plain summand may be where the sum starts. */
static uint32_t add_sum(struct tape_compiler *compiler, const struct lyap_circuit_node *node)
{
    struct lyap_summand *product = lyap_resize(NULL, node->count, sizeof *product);
    uint32_t chain[CHAINS] = {node->constant != 0 ? add_constant(compiler, node->constant)
                                                  : STEP_ZERO};
    for (size_t k = 0; k < node->count; k++) {
        struct lyap_summand summand = compiler->circuit->summand[node->first + k];
        product[k] = (struct lyap_summand){summand.weight, compiler->step_of[summand.a],
                                           compiler->step_of[summand.b]};
    }
    qsort_r(product, node->count, sizeof *product, compare_readiness, compiler->step);
    size_t chains = node->count < LONG_SUM ? 1 : CHAINS, start = node->count;
    for (size_t k = 0; k < node->count && node->count > 1 && chain[0] == STEP_ZERO; k++)
        if (product[k].weight == 1 && product[k].b == STEP_ONE)
            chain[0] = product[start = k].a;
    for (size_t k = 1; k < chains; k++)
        chain[k] = STEP_ZERO;
    for (size_t k = 0; k < node->count; k++)
        if (k != start)
            chain[k % chains] = add_product(compiler, product[k], chain[k % chains]);
    for (size_t k = 1; k < chains; k++)
        chain[0] = add_product(compiler, (struct lyap_summand){1, chain[k], STEP_ONE}, chain[0]);
    free(product);
    return chain[0];
}

static uint32_t add_node(struct tape_compiler *compiler, size_t k, uint32_t place)
{
    const struct lyap_circuit_node *node = &compiler->circuit->node[k];
    if (place != LYAP_NO_REGISTER)
        return add_step(compiler, (struct step){.op = LYAP_OP_INPUT, .place = place});
    if (node->op == LYAP_OP_SUM)
        return add_sum(compiler, node);
    return add_step(compiler, (struct step){.op = node->op,
                                            .operand = {compiler->step_of[node->operand[0]],
                                                        compiler->step_of[node->operand[1]]}});
}

static void mark_operands(const struct lyap_circuit *circuit, const uint32_t *register_of,
                          bool *needed)
{
    for (size_t k = circuit->nodes; k--;) {
        const struct lyap_circuit_node *node = &circuit->node[k];
        if (!needed[k] || register_of[k] != LYAP_NO_REGISTER)
            continue;
        needed[node->operand[0]] = needed[node->operand[1]] = true;
        for (size_t j = node->first; j < node->first + node->count; j++)
            needed[circuit->summand[j].a] = needed[circuit->summand[j].b] = true;
    }
}

/* Midway between its earliest and latest turns, a step is far from its operands and its users. */
static int compare_turns(const void *first, const void *second, void *steps)
{
    uint32_t i = *(const uint32_t *)first, j = *(const uint32_t *)second;
    const struct step *a = (const struct step *)steps + i, *b = (const struct step *)steps + j;
    if ((a->op == LYAP_OP_CONSTANT) != (b->op == LYAP_OP_CONSTANT))
        return a->op == LYAP_OP_CONSTANT ? -1 : 1;
    if (a->depth + b->height != b->depth + a->height)
        return a->depth + b->height > b->depth + a->height ? 1 : -1;
    return a->op != b->op ? (int)b->op - (int)a->op : (i > j) - (i < j);
}

/* Lists the steps that take registers, in order, and returns how many they are. */
static size_t schedule(const struct tape_compiler *compiler, uint32_t *order)
{
    size_t count = 0;
    for (size_t k = compiler->steps; k--;) {
        const struct step *step = &compiler->step[k];
        if (step->op == LYAP_OP_INPUT)
            continue;
        order[count++] = (uint32_t)k;
        for (size_t j = 0; j < 3; j++) {
            struct step *operand = &compiler->step[step->operand[j]];
            operand->height = MAX(operand->height, step->height + 1);
        }
    }
    qsort_r(order, count, sizeof *order, compare_turns, compiler->step);
    return count;
}

static void join_run(struct lyap_value_tape *tape, enum lyap_op op,
                     struct lyap_operand_registers operand)
{
    const struct lyap_operation *operation = op == LYAP_OP_SUM ? NULL : lyap_operation(op);
    struct lyap_tape_run *run = tape->runs ? &tape->run[tape->runs - 1] : NULL;
    if (!run || (run->calls && (run->operation != operation ||
                                MAX(operand.a, operand.b) >= tape->end - run->calls))) {
        LYAP_APPEND(tape->run, tape->runs, (struct lyap_tape_run){0});
        run = &tape->run[tape->runs - 1];
    }
    run->operation = operation;
    *(operation ? &run->calls : &run->instructions) += 1;
    tape->room = MAX(tape->room, tape->end + 1 + run->calls);
}

static void emit(struct lyap_value_tape *tape, const struct tape_compiler *compiler)
{
    uint32_t *order = lyap_alloc(compiler->steps, sizeof *order);
    size_t count = schedule(compiler, order);
    struct step *all = compiler->step;
    tape->number = lyap_doubles(count);
    tape->operand = lyap_alloc(count, sizeof *tape->operand);
    for (size_t k = 0; k < count; k++, tape->end++) {
        struct step *step = &all[order[k]];
        struct lyap_operand_registers operand = {
            all[step->operand[0]].place, all[step->operand[1]].place, all[step->operand[2]].place};
        step->place = (uint32_t)tape->end;
        tape->number[k] = step->number;
        if (step->op == LYAP_OP_CONSTANT) {
            tape->constants++;
            continue;
        }
        tape->operand[k - tape->constants] = operand;
        join_run(tape, step->op, operand);
    }
    tape->room = MAX(tape->room, tape->end);
    free(order);
}

void lyap_value_tape_build(struct lyap_value_tape *tape, const struct lyap_circuit *circuit,
                           size_t count, const uint32_t *wanted, size_t first,
                           uint32_t *register_of)
{
    struct tape_compiler compiler = {circuit, lyap_alloc(circuit->nodes, sizeof(uint32_t)), NULL,
                                     0};
    bool *needed = lyap_alloc(circuit->nodes, sizeof *needed);
    for (size_t k = 0; k < count; k++)
        needed[wanted[k]] = true;
    mark_operands(circuit, register_of, needed);
    add_node(&compiler, LYAP_ONE, LYAP_ONE);
    add_constant(&compiler, 0);
    for (size_t k = LYAP_FIRST_INPUT; k < circuit->nodes; k++)
        if (needed[k])
            compiler.step_of[k] = add_node(&compiler, k, register_of[k]);
    *tape = (struct lyap_value_tape){.first = first, .end = first, .nodes = circuit->nodes};
    emit(tape, &compiler);
    for (size_t k = 0; k < circuit->nodes; k++)
        if (needed[k])
            register_of[k] = compiler.step[compiler.step_of[k]].place;
    free(needed);
    free(compiler.step_of);
    free(compiler.step);
}

void lyap_value_tape_clear(struct lyap_value_tape *tape)
{
    free(tape->number);
    free(tape->operand);
    free(tape->run);
}

/* The operands are gathered where the results go, and just after. */
static void call_side_by_side(const struct lyap_tape_run *run,
                              const struct lyap_operand_registers *operand, const double *registers,
                              double *out)
{
    size_t count = run->calls;
    for (size_t k = 0; k < count; k++) {
        out[k] = registers[operand[k].a];
        out[count + k] = registers[operand[k].b];
    }
    struct lyap_kernel_shapes shapes = {.rows = 1,
                                        .columns = count,
                                        .a_rows = 1,
                                        .a_columns = count,
                                        .b_rows = 1,
                                        .b_columns = count};
    run->operation->kernel(&shapes, out, out + count, out);
}

void lyap_value_tape_run(const struct lyap_value_tape *tape, double *registers)
{
    const struct lyap_operand_registers *operand = tape->operand;
    const double *number = tape->number;
    double *out = registers + tape->first;
    registers[LYAP_ONE] = 1;
    for (size_t k = 0; k < tape->constants; k++)
        *out++ = *number++;
    for (size_t r = 0; r < tape->runs; r++) {
        const struct lyap_tape_run *run = &tape->run[r];
        size_t count = run->instructions;
        for (size_t k = 0; k < count; k++)
            out[k] = number[k] * registers[operand[k].a] * registers[operand[k].b] +
                     registers[operand[k].c];
        out += count, operand += count, number += count + run->calls;
        if (run->calls >= VECTOR_CALLS)
            call_side_by_side(run, operand, registers, out);
        else
            for (size_t k = 0; k < run->calls; k++)
                run->operation->single(NULL, registers + operand[k].a, registers + operand[k].b,
                                       out + k);
        out += run->calls, operand += run->calls;
    }
}
