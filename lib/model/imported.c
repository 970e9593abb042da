#include "model/imported.h"

#include "base/memory.h"
#include "base/number.h"
#include "graph/operation.h"
#include "graph/program.h"
#include "model/model.h"
#include "plant/curves.h"
#include "plant/setpoints.h"

#include <float.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A line for each step: its operation, its width, and the lines of its operands. */
#define PROGRAM "imported.program"
/* A constant step's values, or the index of a gather or scatter. */
#define STEP_TENSOR "imported.fixed.%zu"
#define WIDEST (1 << 16)
#define LONGEST_PERIOD 3600

bool lyap_imported_is_present(const struct lyap_weights *weights)
{
    return lyap_weights_note(weights, PROGRAM);
}

double lyap_imported_period(const struct lyap_weights *weights)
{
    const struct lyap_tensor *period = lyap_weights_find(weights, "imported.fixed.period");
    return period && period->rows * period->columns == 1
               ? lyap_clamp(period->values[0], 0, LONGEST_PERIOD)
               : 0;
}

const double *lyap_imported_origin(const struct lyap_weights *weights)
{
    const struct lyap_tensor *scaling = lyap_weights_find(weights, "imported.fixed.scaling");
    return scaling ? scaling->values : NULL;
}

static size_t bind_setpoints(struct lyap_graph *graph, const struct lyap_plant *plant,
                             const struct lyap_policy_nodes *query, struct lyap_pool **pool,
                             struct lyap_binding *names)
{
    static const double zeros[LYAP_MAX_INPUTS];
    lyap_node still = lyap_graph_constant(graph, 1, plant->setpoints, zeros);
    const lyap_node at_rest[] = {
        lyap_graph_gather(graph, query->equilibrium, plant->setpoints, plant->setpoint_state),
        still, still};
    return lyap_setpoints_bind(plant, graph, query->setpoint ? query->setpoint : at_rest, pool,
                               names);
}

lyap_node lyap_imported_observe(struct lyap_graph *graph, const struct lyap_plant *plant,
                                const struct lyap_policy_nodes *query, const double *scaling,
                                const char *text, struct lyap_place place, struct lyap_error *error)
{
    size_t m = plant->inputs, count = 0;
    struct lyap_binding names[LYAP_MAX_INPUTS + LYAP_MAX_SETPOINT_NAMES];
    struct lyap_pool *pool = NULL;
    lyap_node offset = lyap_graph_constant(graph, 1, m, scaling);
    lyap_node action = query->previous != LYAP_NO_NODE
                           ? lyap_graph_commands_of(plant, graph, query->previous)
                           : offset;
    action = lyap_graph_sub(graph, action, offset);
    action = lyap_graph_div(graph, action, lyap_graph_constant(graph, 1, m, scaling + m));
    for (size_t j = 0; j < m; j++)
        names[count++] = (struct lyap_binding){
            lyap_suffixed_name(LYAP_INPUTS(plant, plant->variable) + j, "previous", &pool),
            lyap_graph_columns(graph, action, j, 1)};
    count += bind_setpoints(graph, plant, query, &pool, names + count);
    lyap_node point = lyap_plant_graph_nominal_parameters(plant, graph, query->point);
    lyap_node value =
        lyap_plant_graph_formula(plant, graph, point, names, count, text, place, error);
    lyap_pool_free(pool);
    return value;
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

int lyap_imported_store(struct lyap_weights *weights, const struct lyap_graph *graph,
                        lyap_node action, struct lyap_error *error)
{
    bool *needed = lyap_graph_needed(graph, 1, &action);
    size_t *step_of = lyap_alloc((size_t)action + 1, sizeof *step_of), steps = 0, size;
    char *text;
    FILE *program = open_memstream(&text, &size);
    for (lyap_node at = 0; at <= action && steps <= LYAP_MAX_IMPORTED_STEPS; at++) {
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
    }
    fclose(program);
    lyap_weights_set_note(weights, PROGRAM, "%s", text);
    free(needed), free(step_of), free(text);
    return steps <= LYAP_MAX_IMPORTED_STEPS
               ? 0
               : lyap_fail(error, "the policy has more than %d steps", LYAP_MAX_IMPORTED_STEPS);
}

struct imported_step {
    enum lyap_op op;
    size_t width;
    lyap_node node;
    bool matrix; /* a constant that is not a row */
};

static lyap_node indexed(struct lyap_graph *graph, const struct imported_step *step,
                         const struct imported_step *a, const struct lyap_tensor *tensor)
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
static lyap_node operate(struct lyap_graph *graph, const struct imported_step *step,
                         const struct imported_step *a, const struct imported_step *b,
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

static bool read_step(struct lyap_graph *graph, const struct lyap_weights *weights,
                      lyap_node observation, struct imported_step *steps, size_t at,
                      const char **text)
{
    struct imported_step *step = &steps[at];
    const struct lyap_tensor *tensor = lyap_weights_find(weights, STEP_TENSOR, at);
    *step = (struct imported_step){.op = read_operation(text), .node = LYAP_NO_NODE};
    step->width = read_number(text);
    if (step->op == LYAP_OPS || !step->width || step->width > WIDEST)
        return false;
    if (step->op == LYAP_OP_INPUT) {
        step->node = observation;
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

static lyap_node read_program(struct lyap_graph *graph, const struct lyap_weights *weights,
                              lyap_node observation, size_t inputs, struct lyap_error *error)
{
    struct imported_step *steps = lyap_alloc(LYAP_MAX_IMPORTED_STEPS, sizeof *steps);
    const char *text = lyap_weights_note(weights, PROGRAM);
    size_t count = 0;
    bool sound = text && *text;
    while (sound && *text)
        sound = count++ < LYAP_MAX_IMPORTED_STEPS &&
                read_step(graph, weights, observation, steps, count - 1, &text);
    sound = sound && !steps[count - 1].matrix && steps[count - 1].width == inputs;
    lyap_node action = sound ? steps[count - 1].node : LYAP_NO_NODE;
    free(steps);
    if (!sound)
        lyap_fail(error, "line %zu of " PROGRAM " does not fit the rest, or the plant", count);
    return action;
}

static lyap_node read_observations(struct lyap_graph *graph, const struct lyap_plant *plant,
                                   const struct lyap_weights *weights,
                                   const struct lyap_policy_nodes *query, const double *scaling,
                                   struct lyap_error *error)
{
    lyap_node row = LYAP_NO_NODE;
    lyap_fail(error, "the imported policy has no observation, or more than %d",
              LYAP_MAX_OBSERVATIONS);
    for (size_t k = 0; !k || lyap_graph_width(graph, row) <= LYAP_MAX_OBSERVATIONS; k++) {
        char key[64];
        snprintf(key, sizeof key, "imported.observation.%zu", k);
        const char *text = lyap_weights_note(weights, key);
        if (!text)
            return row;
        lyap_node part = lyap_imported_observe(graph, plant, query, scaling, text,
                                               (struct lyap_place){key, 0, 0}, error);
        if (part == LYAP_NO_NODE)
            break;
        row = k ? lyap_graph_concat(graph, row, part) : part;
    }
    return LYAP_NO_NODE;
}

lyap_node lyap_imported_command(struct lyap_graph *graph, const struct lyap_plant *plant,
                                const struct lyap_weights *weights,
                                const struct lyap_policy_nodes *query, struct lyap_error *error)
{
    size_t m = plant->inputs;
    const struct lyap_tensor *scaling =
        lyap_weights_need(weights, error, 2, m, "imported.fixed.scaling");
    if (!scaling)
        return LYAP_NO_NODE;
    lyap_node node = read_observations(graph, plant, weights, query, scaling->values, error);
    if (node != LYAP_NO_NODE)
        node = read_program(graph, weights, node, m, error);
    if (node == LYAP_NO_NODE)
        return node;
    node = lyap_graph_mul(graph, node, lyap_graph_constant(graph, 1, m, scaling->values + m));
    node = lyap_graph_add(graph, node, lyap_graph_constant(graph, 1, m, scaling->values));
    node = lyap_graph_drives_of(plant, graph, node);
    return lyap_graph_broadcast(graph, node, lyap_graph_rows(graph, query->point), m);
}

struct lyap_program *lyap_imported_program(const struct lyap_plant *plant,
                                           const struct lyap_weights *weights,
                                           struct lyap_error *error)
{
    struct lyap_graph *graph = lyap_graph_new();
    size_t size = lyap_plant_point_size(plant);
    const size_t width[] = {
        size, size, plant->inputs, plant->setpoints, plant->setpoints, plant->setpoints};
    lyap_node input[LYAP_COUNT(width)];
    for (size_t k = 0; k < LYAP_COUNT(input); k++)
        input[k] = lyap_graph_input(graph, 1, width[k]);
    const struct lyap_policy_nodes query = {LYAP_NO_NODE, input[0], input[1], input[2], input + 3};
    lyap_node command = lyap_imported_command(graph, plant, weights, &query, error);
    struct lyap_program *program =
        command == LYAP_NO_NODE ? NULL
                                : lyap_program_new(graph, LYAP_COUNT(input), input, 1, &command);
    lyap_graph_free(graph);
    return program;
}

void lyap_imported_run(const struct lyap_program *program, const struct lyap_plant *plant,
                       const double *origin, double *work, const struct lyap_policy_query *query,
                       double *command)
{
    static const double still[LYAP_MAX_INPUTS];
    double at_rest[LYAP_MAX_INPUTS], first[LYAP_MAX_INPUTS];
    if (!query->previous)
        lyap_drives_of(plant, origin, first);
    for (size_t s = 0; s < plant->setpoints; s++)
        at_rest[s] = query->equilibrium[plant->setpoint_state[s]];
    const double *input[] = {query->point,
                             query->equilibrium,
                             query->previous ? query->previous : first,
                             query->setpoint ? query->setpoint : at_rest,
                             query->setpoint_rate ? query->setpoint_rate : still,
                             query->setpoint_acceleration ? query->setpoint_acceleration : still};
    lyap_program_run(program, work, input, &command);
}
