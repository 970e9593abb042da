#include "graph/intervals/tape.h"

#include <assert.h>
#include <stdlib.h>

#define LARGEST_UNROLLED_POWER 64
#define WIDE 1e100

/* An element of a node: a step with weight 1, or a constant as a multiple of step 0. */
typedef struct lyap_tape_term scalar;

struct tape_builder {
    const struct lyap_graph *graph;
    struct lyap_tape *tape;
    scalar **elements; /* of each node that has been unrolled */
    struct lyap_pool *pool;
};

static scalar constant(double value)
{
    return (scalar){0, value};
}

static bool is_constant(scalar a)
{
    return a.step == 0;
}

/* The factor is 1 or -1 unless `a` is a step, so that the product is exact. */
static scalar times(scalar a, double factor)
{
    return (scalar){a.step, a.weight * factor};
}

static scalar emit(struct tape_builder *builder, struct lyap_tape_step step, const scalar *operands)
{
    struct lyap_tape *tape = builder->tape;
    step.first = tape->terms;
    for (size_t k = 0; k < step.count; k++) {
        LYAP_APPEND(tape->term, tape->terms, operands[k]);
        step.partial |= tape->step[operands[k].step].partial;
    }
    LYAP_APPEND(tape->step, tape->steps, step);
    return (scalar){tape->steps - 1, 1};
}

static scalar as_step(struct tape_builder *builder, scalar a)
{
    if (a.weight == 1)
        return a;
    return emit(builder, (struct lyap_tape_step){LYAP_TAPE_SUM, .count = 1}, &a);
}

/* Overwrites the terms. Zero times what may be undefined stays, to be undefined too. */
static scalar sum(struct tape_builder *builder, size_t count, scalar *terms)
{
    size_t kept = 0;
    for (size_t k = 0; k < count; k++)
        if (terms[k].weight != 0 || builder->tape->step[terms[k].step].partial)
            terms[kept++] = terms[k];
    if (kept == 0)
        return constant(0);
    if (kept == 1)
        return is_constant(terms[0]) ? terms[0] : as_step(builder, terms[0]);
    return emit(builder, (struct lyap_tape_step){LYAP_TAPE_SUM, .count = kept}, terms);
}

static scalar add(struct tape_builder *builder, scalar a, scalar b)
{
    return sum(builder, 2, (scalar[]){a, b});
}

/* A term for a sum. */
static scalar weighted(struct tape_builder *builder, scalar a, scalar b)
{
    if (is_constant(a) && is_constant(b) && (a.weight == 0 || b.weight == 0))
        return constant(0);
    if (is_constant(a))
        return times(as_step(builder, b), a.weight);
    if (is_constant(b))
        return times(a, b.weight);
    return emit(builder, (struct lyap_tape_step){LYAP_TAPE_PRODUCT, .count = 2}, (scalar[]){a, b});
}

static scalar multiply(struct tape_builder *builder, scalar a, scalar b)
{
    return sum(builder, 1, (scalar[]){weighted(builder, a, b)});
}

static scalar curve(struct tape_builder *builder, enum lyap_op op, double exponent, scalar a)
{
    a = as_step(builder, a);
    bool partial = !lyap_interval_is_finite(
        lyap_curve_enclose((struct lyap_curve){op, exponent}, (struct lyap_interval){-WIDE, WIDE})
            .value);
    return emit(builder,
                (struct lyap_tape_step){LYAP_TAPE_CURVE, .count = 1, {op, exponent}, partial}, &a);
}

static scalar divide(struct tape_builder *builder, scalar a, scalar b)
{
    return multiply(builder, a, curve(builder, LYAP_OP_DIV, 0, b));
}

/* max(a, b) = b + max(a - b, 0) for a sign of 1, and min(a, b) likewise for -1. */
static scalar extreme(struct tape_builder *builder, scalar a, scalar b, double sign)
{
    if (is_constant(a)) {
        scalar first = a; /* so that the varying operand stands once below */
        a = b;
        b = first;
    }
    scalar lead = sign > 0 ? add(builder, a, times(b, -1)) : add(builder, b, times(a, -1));
    return add(builder, b, times(curve(builder, LYAP_OP_MAX, 0, lead), sign));
}

static scalar power(struct tape_builder *builder, scalar base, scalar exponent)
{
    if (!is_constant(exponent))
        return curve(builder, LYAP_OP_EXP, 0,
                     multiply(builder, exponent, curve(builder, LYAP_OP_LOG, 0, base)));
    double size = fabs(exponent.weight);
    if (size != floor(size) || size > LARGEST_UNROLLED_POWER)
        return curve(builder, LYAP_OP_POW, exponent.weight, base);
    scalar result = constant(1);
    for (unsigned bits = (unsigned)size; bits; bits /= 2, base = multiply(builder, base, base))
        if (bits % 2)
            result = multiply(builder, result, base);
    return exponent.weight < 0 ? divide(builder, constant(1), result) : result;
}

/* By the half angle, which is undefined only along the function's own cut. */
static scalar angle(struct tape_builder *builder, scalar y, scalar x)
{
    scalar square = add(builder, multiply(builder, x, x), multiply(builder, y, y));
    scalar ratio = divide(builder, y, add(builder, curve(builder, LYAP_OP_SQRT, 0, square), x));
    return multiply(builder, constant(2), curve(builder, LYAP_OP_ATAN, 0, ratio));
}

#define CURVE curve(builder, op, 0, x)
#define UNROLLED(name, function, operands, simd, value, adjoint, lanes, tape, ...)                 \
    case LYAP_OP_##name:                                                                           \
        return tape;

static scalar elementwise(struct tape_builder *builder, enum lyap_op op, scalar x, scalar y)
{
    switch (op) {
        LYAP_ELEMENTWISE_OPERATIONS(UNROLLED) /* NOLINT(bugprone-branch-clone) */
    default:
        assert(op == LYAP_OP_BROADCAST);
        return x;
    }
}

/* A dimension of 1 repeats. */
static scalar element(const struct tape_builder *builder, lyap_node node, size_t row, size_t column)
{
    if (node == LYAP_NO_NODE)
        return constant(0);
    struct lyap_graph_node shape = lyap_graph_at(builder->graph, node);
    return builder->elements[node][row % shape.rows * shape.columns + column % shape.columns];
}

/* An element of MATMUL, SUM or SCATTER. `terms` has room for all of the first operand. */
static scalar reduce(struct tape_builder *builder, const struct lyap_graph_node *node, size_t row,
                     size_t column, scalar *terms)
{
    struct lyap_graph_node a = lyap_graph_at(builder->graph, node->a);
    size_t count = 0;
    if (node->op == LYAP_OP_MATMUL) {
        for (size_t k = 0; k < (node->transpose_a ? a.rows : a.columns); k++) {
            scalar left = node->transpose_a ? element(builder, node->a, k, row)
                                            : element(builder, node->a, row, k);
            scalar right = node->transpose_b ? element(builder, node->b, column, k)
                                             : element(builder, node->b, k, column);
            terms[count++] = weighted(builder, left, right);
        }
    } else if (node->op == LYAP_OP_SUM) {
        for (size_t i = row; i < a.rows; i += node->rows)
            for (size_t j = column; j < a.columns; j += node->columns)
                terms[count++] = element(builder, node->a, i, j);
    } else {
        for (size_t k = 0; k < a.columns; k++)
            if (node->index[k] == column)
                terms[count++] = element(builder, node->a, row, k);
    }
    return sum(builder, count, terms);
}

static scalar unroll_element(struct tape_builder *builder, const struct lyap_graph_node *node,
                             size_t row, size_t column, scalar *terms)
{
    assert(node->op != LYAP_OP_INPUT);
    size_t at = row * node->columns + column;
    if (node->op == LYAP_OP_CONSTANT)
        return constant(node->values[at]);
    size_t left_columns = lyap_graph_at(builder->graph, node->a).columns;
    switch (node->op) {
    case LYAP_OP_MATMUL:
    case LYAP_OP_SUM:
    case LYAP_OP_SCATTER:
        return reduce(builder, node, row, column, terms);
    case LYAP_OP_RESHAPE:
        return builder->elements[node->a][at];
    case LYAP_OP_TRANSPOSE:
        return element(builder, node->a, column, row);
    case LYAP_OP_GATHER:
        return element(builder, node->a, row, node->index[column]);
    case LYAP_OP_CONCAT:
        return column < left_columns ? element(builder, node->a, row, column)
                                     : element(builder, node->b, row, column - left_columns);
    default:
        return elementwise(builder, node->op, element(builder, node->a, row, column),
                           element(builder, node->b, row, column));
    }
}

static scalar *new_elements(struct tape_builder *builder, lyap_node node)
{
    return lyap_pool_alloc(&builder->pool, lyap_graph_entries(builder->graph, node),
                           sizeof(scalar));
}

static void unroll(struct tape_builder *builder, lyap_node index)
{
    if (index == LYAP_NO_NODE || builder->elements[index])
        return;
    struct lyap_graph_node node = lyap_graph_at(builder->graph, index);
    unroll(builder, node.a);
    unroll(builder, node.b);
    scalar *elements = new_elements(builder, index);
    scalar *terms = lyap_alloc(
        node.a == LYAP_NO_NODE ? 0 : lyap_graph_entries(builder->graph, node.a), sizeof *terms);
    for (size_t at = 0; at < node.rows * node.columns; at++)
        elements[at] = unroll_element(builder, &node, at / node.columns, at % node.columns, terms);
    free(terms);
    builder->elements[index] = elements;
}

/* A node's elements are unrolled together, but an output may need few of them. */
static void drop_unused_steps(struct lyap_tape *tape)
{
    bool *used = lyap_alloc(tape->steps, sizeof *used);
    size_t *moved = lyap_alloc(tape->steps, sizeof *moved);
    for (size_t k = 0; k < tape->outputs; k++)
        used[tape->output[k]] = true;
    for (size_t s = tape->steps; s-- > 0;)
        for (size_t k = 0; used[s] && k < tape->step[s].count; k++)
            used[tape->term[tape->step[s].first + k].step] = true;
    size_t steps = 0, terms = 0;
    for (size_t s = 0; s < tape->steps; s++) {
        if (!used[s] && s > tape->inputs)
            continue;
        struct lyap_tape_step step = tape->step[s];
        for (size_t k = 0; k < step.count; k++) {
            scalar term = tape->term[step.first + k];
            tape->term[terms + k] = (scalar){moved[term.step], term.weight};
        }
        step.first = terms;
        terms += step.count;
        tape->step[steps] = step;
        moved[s] = steps++;
    }
    for (size_t k = 0; k < tape->outputs; k++)
        tape->output[k] = moved[tape->output[k]];
    tape->steps = steps;
    tape->terms = terms;
    free(used);
    free(moved);
}

struct lyap_tape *lyap_tape_new(struct lyap_pool **pool, const struct lyap_graph *graph,
                                size_t input_count, const lyap_node *inputs, size_t output_count,
                                const lyap_node *outputs)
{
    struct lyap_tape *tape = lyap_pool_alloc(pool, 1, sizeof *tape);
    struct tape_builder builder = {.graph = graph, .tape = tape};
    builder.elements = lyap_pool_alloc(&builder.pool, lyap_graph_size(graph), sizeof(scalar *));
    emit(&builder, (struct lyap_tape_step){.kind = LYAP_TAPE_ONE}, NULL);
    for (size_t k = 0; k < input_count; k++) {
        scalar *elements = builder.elements[inputs[k]] = new_elements(&builder, inputs[k]);
        for (size_t at = 0; at < lyap_graph_entries(graph, inputs[k]); at++, tape->inputs++)
            elements[at] = emit(&builder, (struct lyap_tape_step){.kind = LYAP_TAPE_INPUT}, NULL);
    }
    for (size_t k = 0; k < output_count; k++) {
        unroll(&builder, outputs[k]);
        for (size_t at = 0; at < lyap_graph_entries(graph, outputs[k]); at++)
            LYAP_APPEND(tape->output, tape->outputs,
                        as_step(&builder, builder.elements[outputs[k]][at]).step);
    }
    lyap_pool_free(builder.pool);
    drop_unused_steps(tape);
    lyap_pool_adopt(pool, tape->step);
    lyap_pool_adopt(pool, tape->term);
    lyap_pool_adopt(pool, tape->output);
    return tape;
}

struct lyap_interval lyap_tape_range(const struct lyap_tape *tape, size_t step,
                                     const struct lyap_interval *ranges)
{
    const struct lyap_tape_step *at = &tape->step[step];
    const scalar *term = tape->term + at->first;
    if (at->kind == LYAP_TAPE_CURVE)
        return lyap_curve_enclose(at->curve, ranges[term->step]).value;
    if (at->kind == LYAP_TAPE_PRODUCT)
        return term[0].step == term[1].step
                   ? lyap_interval_square(ranges[term[0].step])
                   : lyap_interval_mul(ranges[term[0].step], ranges[term[1].step]);
    struct lyap_interval total = lyap_interval_scale(ranges[term->step], term->weight);
    for (size_t k = 1; k < at->count; k++)
        total = lyap_interval_add(total, lyap_interval_scale(ranges[term[k].step], term[k].weight));
    return total;
}
