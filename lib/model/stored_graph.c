#include "model/stored_graph.h"

#include "base/memory.h"
#include "graph/operation.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A line for each step: its operation, its width, and the lines of its operands. */
#define PROGRAM "imported.program"
/* A constant step's values, or the index of a gather or scatter. */
#define STEP_TENSOR "imported.fixed.%zu"
#define MAX_STEPS 4000

bool lyap_stored_graph_is_present(const struct lyap_weights *weights)
{
    return lyap_weights_note(weights, PROGRAM);
}

static void store_tensor(struct lyap_weights *weights, const struct lyap_graph *graph,
                         const struct lyap_graph_node *node, size_t step)
{
    size_t count = lyap_index_count(graph, node);
    if (count) {
        double *index = lyap_weights_add(weights, 1, count, STEP_TENSOR, step);
        for (size_t k = 0; k < count; k++)
            index[k] = (double)node->index[k];
    } else if (node->op == LYAP_OP_CONSTANT) {
        /* A file holds finite numbers only, and an open end of a clip is infinite. */
        double *values = lyap_weights_add(weights, node->rows, node->columns, STEP_TENSOR, step);
        for (size_t k = 0; k < node->rows * node->columns; k++)
            values[k] =
                isinf(node->values[k]) ? copysign(DBL_MAX, node->values[k]) : node->values[k];
    }
}

int lyap_stored_graph_write(struct lyap_weights *weights, const struct lyap_graph *graph,
                            lyap_node result, struct lyap_error *error)
{
    bool *needed = lyap_graph_needed(graph, 1, &result);
    size_t *step_of = lyap_alloc((size_t)result + 1, sizeof *step_of), steps = 0, widest = 0, size;
    char *text;
    FILE *program = open_memstream(&text, &size);
    for (lyap_node at = 0; at <= result && steps <= MAX_STEPS; at++) {
        if (!needed[at])
            continue;
        struct lyap_graph_node node = lyap_graph_at(graph, at);
        const struct lyap_operation *operation = lyap_operation(node.op);
        fprintf(program, "%s %zu", operation->name, node.columns);
        for (int k = 0; k < operation->operands; k++)
            fprintf(program, " %zu", step_of[k ? node.b : node.a]);
        fputc('\n', program);
        store_tensor(weights, graph, &node, steps);
        step_of[at] = steps++;
        widest = node.columns > widest ? node.columns : widest;
    }
    fclose(program);
    lyap_weights_set_note(weights, PROGRAM, "%s", text);
    free(needed), free(step_of), free(text);
    if (steps > MAX_STEPS)
        return lyap_fail(error, "the policy has more than %d steps", MAX_STEPS);
    if (widest > LYAP_WIDEST_STEP)
        return lyap_fail(error, "a step of the policy makes more than %d numbers",
                         LYAP_WIDEST_STEP);
    return 0;
}

struct stored_step {
    enum lyap_op op;
    size_t width;
    lyap_node node;
    bool matrix; /* a constant that is not a row */
};

static lyap_node indexed(struct lyap_graph *graph, const struct stored_step *step,
                         const struct stored_step *a, const struct lyap_tensor *tensor)
{
    bool gathers = step->op == LYAP_OP_GATHER;
    size_t count = gathers ? step->width : a->width, valid = 0;
    if (!tensor || tensor->rows != 1 || tensor->columns != count)
        return LYAP_NO_NODE;
    size_t *index = lyap_alloc(count, sizeof *index);
    for (; valid < count && lyap_is_index(tensor->values[valid], gathers ? a->width : step->width);
         valid++)
        index[valid] = (size_t)tensor->values[valid];
    lyap_node node = valid < count ? LYAP_NO_NODE
                     : gathers     ? lyap_graph_gather(graph, a->node, count, index)
                                   : lyap_graph_scatter(graph, a->node, step->width, index);
    free(index);
    return node;
}

/* The builders assert that shapes fit, so a file's are checked first. `b` may be `a`. */
static lyap_node operate(struct lyap_graph *graph, const struct stored_step *step,
                         const struct stored_step *a, const struct stored_step *b,
                         const struct lyap_tensor *tensor)
{
    const struct lyap_operation *operation = lyap_operation(step->op);
    if (a->matrix || (b->matrix && step->op != LYAP_OP_MATMUL))
        return LYAP_NO_NODE;
    if (operation->single && operation->operands == 1)
        return lyap_graph_unary(graph, step->op, a->node);
    if (operation->single && (a->width == b->width || a->width == 1 || b->width == 1))
        return lyap_graph_binary(graph, step->op, a->node, b->node);
    if (step->op == LYAP_OP_MATMUL && b->op == LYAP_OP_CONSTANT &&
        lyap_graph_rows(graph, b->node) == a->width)
        return lyap_graph_matmul(graph, a->node, false, b->node, false);
    if (step->op == LYAP_OP_CONCAT)
        return lyap_graph_concat(graph, a->node, b->node);
    if (step->op == LYAP_OP_BROADCAST && a->width == 1)
        return lyap_graph_broadcast(graph, a->node, lyap_graph_rows(graph, a->node), step->width);
    if (step->op == LYAP_OP_GATHER || step->op == LYAP_OP_SCATTER)
        return indexed(graph, step, a, tensor);
    return LYAP_NO_NODE;
}

static size_t read_number(const char **text)
{
    char *end;
    size_t number = strtoul(*text, &end, 10);
    number = end == *text ? (size_t)-1 : number;
    *text = end;
    return number;
}

static enum lyap_op read_operation(const char **text)
{
    size_t length = strcspn(*text, " ");
    enum lyap_op op = 0;
    while (op < LYAP_OPS && (strlen(lyap_operation(op)->name) != length ||
                             strncmp(lyap_operation(op)->name, *text, length) != 0))
        op++;
    *text += length;
    return op;
}

static bool read_step(struct lyap_graph *graph, const struct lyap_weights *weights, lyap_node input,
                      struct stored_step *steps, size_t at, const char **text)
{
    struct stored_step *step = &steps[at];
    const struct lyap_tensor *tensor = lyap_weights_find(weights, STEP_TENSOR, at);
    *step = (struct stored_step){.op = read_operation(text), .node = LYAP_NO_NODE};
    step->width = read_number(text);
    if (step->op == LYAP_OPS || !step->width || step->width > LYAP_WIDEST_STEP)
        return false;
    if (step->op == LYAP_OP_INPUT) {
        step->node = input;
    } else if (step->op == LYAP_OP_CONSTANT) {
        step->matrix = tensor && tensor->rows > 1;
        if (tensor && tensor->rows && tensor->columns)
            step->node = lyap_graph_constant(graph, tensor->rows, tensor->columns, tensor->values);
    } else {
        size_t a = read_number(text);
        size_t b = lyap_operation(step->op)->operands == 2 ? read_number(text) : a;
        if (a < at && b < at)
            step->node = operate(graph, step, &steps[a], &steps[b], tensor);
    }
    return step->node != LYAP_NO_NODE && lyap_graph_width(graph, step->node) == step->width &&
           *(*text)++ == '\n';
}

lyap_node lyap_stored_graph_read(struct lyap_graph *graph, const struct lyap_weights *weights,
                                 lyap_node input, size_t width, struct lyap_error *error)
{
    struct stored_step *steps = lyap_alloc(MAX_STEPS, sizeof *steps);
    const char *text = lyap_weights_note(weights, PROGRAM);
    size_t count = 0;
    bool sound = text && *text;
    while (sound && *text)
        sound = count++ < MAX_STEPS && read_step(graph, weights, input, steps, count - 1, &text);
    sound = sound && !steps[count - 1].matrix && steps[count - 1].width == width;
    lyap_node result = sound ? steps[count - 1].node : LYAP_NO_NODE;
    free(steps);
    if (!sound)
        lyap_fail(error, "line %zu of " PROGRAM " does not fit the rest, or the plant", count);
    return result;
}
