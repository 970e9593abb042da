#include "graph/program.h"

#include "graph/operation.h"
#include "graph/packed_weights.h"

#include <assert.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define DOUBLES_PER_LINE (LYAP_CACHE_LINE / sizeof(double))
#define NEVER SIZE_MAX

enum space {
    IN_WORK,
    IN_CONSTANTS,
    IN_INPUT
};

struct place {
    uint32_t space;
    size_t at; /* an offset, or the input's number */
};

struct instruction {
    lyap_kernel *kernel;
    const struct lyap_kernel_shapes
        *shapes; /* NULL for a single number, which keeps the list compact */
    struct place a, b;
    size_t out;
};

struct result {
    struct place place;
    size_t count;
};

struct lyap_program {
    struct instruction *instructions;
    struct lyap_kernel_shapes *shapes;
    struct result *results;
    double *constants;
    size_t instruction_count, shape_count, result_count, constant_count, work_size;
    double flops;
    struct lyap_pool *pool;
};

/* What compiling knows of each node. */
struct value {
    lyap_node owner; /* whose memory it shares: itself, but for RESHAPE and DETACH */
    size_t last_use; /* the last node to read that memory */
    struct place place;
    bool placed;
};

struct hole {
    size_t at, count;
};

struct compiler {
    const struct lyap_graph *graph;
    struct lyap_program *program;
    struct value *values;
    const float **strips; /* by node */
    struct hole *holes;
    size_t hole_count;
};

/* Small arrays lie packed, and larger ones on cache lines. */
static size_t append(size_t *total, size_t count)
{
    if (count >= DOUBLES_PER_LINE)
        *total = (*total + DOUBLES_PER_LINE - 1) / DOUBLES_PER_LINE * DOUBLES_PER_LINE;
    *total += count;
    return *total - count;
}

/* Prefers the hole made last, which is still in the cache. */
static size_t take_memory(struct compiler *compiler, size_t count)
{
    for (size_t k = compiler->hole_count; k-- > 0;) {
        struct hole *hole = &compiler->holes[k];
        if (hole->count != count)
            continue;
        size_t at = hole->at;
        memmove(hole, hole + 1, (--compiler->hole_count - k) * sizeof *hole);
        return at;
    }
    return append(&compiler->program->work_size, count);
}

static struct value *memory_of(struct compiler *compiler, lyap_node node)
{
    return &compiler->values[compiler->values[node].owner];
}

static void release_if_done(struct compiler *compiler, lyap_node operand, lyap_node reader)
{
    struct value *value = memory_of(compiler, operand);
    if (value->last_use != (size_t)reader || value->place.space != IN_WORK)
        return;
    value->last_use = NEVER;
    compiler->holes[compiler->hole_count++] =
        (struct hole){value->place.at, lyap_graph_entries(compiler->graph, operand)};
}

static const struct lyap_kernel_shapes *add_shapes(struct compiler *compiler,
                                                   const struct lyap_graph_node *node)
{
    struct lyap_program *program = compiler->program;
    struct lyap_kernel_shapes *shapes = &program->shapes[program->shape_count++];
    *shapes = lyap_kernel_shapes_of(compiler->graph, node);
    size_t bytes = lyap_index_count(compiler->graph, node) * sizeof *node->index;
    if (bytes)
        shapes->index = memcpy(lyap_pool_alloc(&program->pool, bytes, 1), node->index, bytes);
    if (node->op != LYAP_OP_MATMUL)
        return shapes;
    shapes->strips = lyap_takes_strips(compiler->graph, node) ? compiler->strips[node->b] : NULL;
    program->flops += 2 * (double)(node->rows * node->columns) *
                      (double)(node->transpose_a ? shapes->a_rows : shapes->a_columns);
    return shapes;
}

static void add_instruction(struct compiler *compiler, lyap_node k)
{
    struct lyap_graph_node node = lyap_graph_at(compiler->graph, k);
    const struct lyap_operation *operation = lyap_operation(node.op);
    lyap_node operands[] = {node.a, node.b == LYAP_NO_NODE ? node.a : node.b};
    size_t count = node.rows * node.columns;
    bool single = operation->single && count == 1;

    struct instruction instruction = {.kernel = single ? operation->single : operation->kernel,
                                      .shapes = single ? NULL : add_shapes(compiler, &node),
                                      .a = memory_of(compiler, operands[0])->place,
                                      .b = memory_of(compiler, operands[1])->place};
    /* An element-wise result may take the place of an operand that nothing else reads. */
    for (size_t j = 0; j < 2 && operation->single; j++)
        release_if_done(compiler, operands[j], k);
    instruction.out = take_memory(compiler, count);
    for (size_t j = 0; j < 2; j++)
        release_if_done(compiler, operands[j], k);
    compiler->values[k].place = (struct place){IN_WORK, instruction.out};
    compiler->program->instructions[compiler->program->instruction_count++] = instruction;
}

/* Finds who shares whose memory and for how long, and makes room for what is needed. */
static void plan(struct compiler *compiler, const bool *needed)
{
    struct lyap_program *program = compiler->program;
    size_t operations = 0;
    for (lyap_node k = 0; (size_t)k < lyap_graph_size(compiler->graph); k++) {
        struct lyap_graph_node node = lyap_graph_at(compiler->graph, k);
        struct value *value = &compiler->values[k];
        value->owner = k;
        if (!needed[k] || value->placed)
            continue;
        assert(node.op != LYAP_OP_INPUT);
        if (node.op == LYAP_OP_CONSTANT) {
            size_t at = append(&program->constant_count, node.rows * node.columns);
            value->place = (struct place){IN_CONSTANTS, at};
        } else if (node.op == LYAP_OP_RESHAPE || node.op == LYAP_OP_DETACH) {
            value->owner = compiler->values[node.a].owner;
        } else {
            memory_of(compiler, node.a)->last_use = (size_t)k;
            if (node.b != LYAP_NO_NODE)
                memory_of(compiler, node.b)->last_use = (size_t)k;
            operations++;
        }
    }
    program->constants = lyap_pool_doubles(&program->pool, program->constant_count);
    program->instructions =
        lyap_pool_alloc(&program->pool, operations, sizeof *program->instructions);
    program->shapes = lyap_pool_alloc(&program->pool, operations, sizeof *program->shapes);
    compiler->holes = lyap_alloc(operations, sizeof *compiler->holes);
}

static void emit(struct compiler *compiler, const bool *needed)
{
    for (lyap_node k = 0; (size_t)k < lyap_graph_size(compiler->graph); k++) {
        const struct value *value = &compiler->values[k];
        if (!needed[k] || value->placed || value->owner != k)
            continue;
        const double *constant = lyap_graph_at(compiler->graph, k).values;
        if (constant)
            memcpy(compiler->program->constants + value->place.at, constant,
                   lyap_graph_entries(compiler->graph, k) * sizeof *constant);
        else
            add_instruction(compiler, k);
    }
}

struct lyap_program *lyap_program_in(struct lyap_pool **pool, const struct lyap_graph *graph,
                                     size_t input_count, const lyap_node *inputs,
                                     size_t output_count, const lyap_node *outputs)
{
    struct lyap_program *program = lyap_pool_alloc(pool, 1, sizeof *program);
    program->pool = *pool;
    struct compiler compiler = {.graph = graph, .program = program};
    compiler.values = lyap_alloc(lyap_graph_size(graph), sizeof *compiler.values);
    for (size_t k = 0; k < input_count; k++) {
        assert(lyap_graph_at(graph, inputs[k]).op == LYAP_OP_INPUT);
        compiler.values[inputs[k]] = (struct value){.place = {IN_INPUT, k}, .placed = true};
    }
    bool *needed = lyap_graph_needed(graph, output_count, outputs);
    plan(&compiler, needed);
    compiler.strips = lyap_pack_weights(&program->pool, graph, needed);
    for (size_t k = 0; k < output_count; k++)
        memory_of(&compiler, outputs[k])->last_use = NEVER;
    emit(&compiler, needed);

    program->result_count = output_count;
    program->results = lyap_pool_alloc(&program->pool, output_count, sizeof *program->results);
    for (size_t k = 0; k < output_count; k++)
        program->results[k] = (struct result){memory_of(&compiler, outputs[k])->place,
                                              lyap_graph_entries(graph, outputs[k])};
    free(needed);
    free(compiler.values);
    free(compiler.holes);
    free((void *)compiler.strips);
    *pool = program->pool;
    return program;
}

struct lyap_program *lyap_program_new(const struct lyap_graph *graph, size_t input_count,
                                      const lyap_node *inputs, size_t output_count,
                                      const lyap_node *outputs)
{
    struct lyap_pool *own = NULL;
    return lyap_program_in(&own, graph, input_count, inputs, output_count, outputs);
}

void lyap_program_free(struct lyap_program *program)
{
    if (program)
        lyap_pool_free(program->pool);
}

void lyap_program_use_matmul(struct lyap_program *program, lyap_matmul_function *matmul)
{
    for (size_t k = 0; k < program->shape_count; k++)
        program->shapes[k].matmul = matmul;
}

double lyap_program_flops(const struct lyap_program *program)
{
    return program->flops;
}

size_t lyap_program_work_size(const struct lyap_program *program)
{
    return program->work_size;
}

static inline const double *locate(struct place place, const double *const *spaces,
                                   const double *const *inputs)
{
    return place.space == IN_INPUT ? inputs[place.at] : spaces[place.space] + place.at;
}

void lyap_program_run(const struct lyap_program *program, double *work, const double *const *inputs,
                      double *const *outputs)
{
    const double *const spaces[] = {[IN_WORK] = work, [IN_CONSTANTS] = program->constants};
    for (size_t k = 0; k < program->instruction_count; k++) {
        const struct instruction *step = &program->instructions[k];
        step->kernel(step->shapes, locate(step->a, spaces, inputs), locate(step->b, spaces, inputs),
                     work + step->out);
    }
    for (size_t k = 0; k < program->result_count; k++) {
        const struct result *result = &program->results[k];
        if (outputs[k])
            memmove(outputs[k], locate(result->place, spaces, inputs),
                    result->count * sizeof(double));
    }
}
