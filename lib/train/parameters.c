#include "train/parameters.h"

#include "base/memory.h"
#include "model/initialise.h"
#include "model/lqr_problem.h"
#include "train/function.h"
#include "train/gain_units.h"
#include "train/growing_icnn.h"
#include "train/initial_quadratic.h"

#include <stdlib.h>
#include <string.h>

#define MOST_CORE_STATES 8
#define MOST_READOUTS 16
#define KERNEL_WIDTH 8
#define ICNN_OUTPUT 0.01
/* One node's own change of L moves this much slower than one that all share, for a smooth P(c). */
#define LOCAL_RATE 0.3
/* The logarithms have far to go, and are safe at any value. */
#define LOG_RATE 3
#define NOT_LEARNED ((size_t)-1)

struct lyap_parameter_map {
    struct lyap_initial_quadratic initial;
    size_t *tensor_at;  /* each tensor's place in the vector, or NOT_LEARNED */
    double *gain_units; /* NULL where the policy is not learned */
    size_t diagonal_at, dense_at, factor_at;
    struct lyap_function exporter;
    double **exported;
    struct lyap_pool *pool;
};

static void add_networks(const struct lyap_problem *problem, struct lyap_weights *model)
{
    const struct lyap_config *config = problem->config;
    const struct lyap_variable *variable = problem->plant->variable;
    struct lyap_random random = lyap_problem_random(problem, LYAP_STREAM_WEIGHTS, 0);
    size_t core[MOST_CORE_STATES], cores = 0, groups = 0;
    for (size_t i = 0; i < problem->states; i += variable[i].size, groups++)
        for (size_t k = 0; k < variable[i].size && cores + variable[i].size - k <= MOST_CORE_STATES;
             k++)
            core[cores++] = i + k;

    size_t readouts = cores > groups ? cores : groups + 1;
    readouts = problem->states <= MOST_READOUTS ? problem->states : readouts;
    if (problem->learns_policy)
        lyap_operator_initialise(
            model, problem->plant,
            &(struct lyap_operator_shape){.cells = (size_t)config->train_operator_cells,
                                          .layers = (size_t)config->train_operator_layers,
                                          .channels = (size_t)config->train_operator_channels,
                                          .kernel_width = KERNEL_WIDTH,
                                          .head_width = (size_t)config->train_operator_head,
                                          .readouts =
                                              readouts < MOST_READOUTS ? readouts : MOST_READOUTS},
            &random);
    lyap_weights_remove(model, "icnn.");
    if (config->train_icnn_layers > 0 && cores > 0)
        lyap_icnn_initialise(model, problem->plant,
                             &(struct lyap_icnn_shape){.states = cores,
                                                       .state = core,
                                                       .layers = (size_t)config->train_icnn_layers,
                                                       .width = (size_t)config->train_icnn_width,
                                                       .skips = true,
                                                       .rectifier = LYAP_RAMP,
                                                       .output = ICNN_OUTPUT},
                             &random);
    if (config->train_growth > 0)
        lyap_growing_icnn_start(model, &random);
}

static void add_quadratic(const struct lyap_problem *problem,
                          const struct lyap_initial_quadratic *initial, struct lyap_weights *model)
{
    size_t n = problem->states, rank = initial->rank;
    lyap_weights_add(model, initial->dense ? n : 1, n, "quadratic.base");
    memcpy(lyap_weights_add(model, rank, n, "quadratic.basis"), initial->basis,
           rank * n * sizeof(double));
    lyap_weights_add(model, lyap_grid_nodes(problem->grid), rank * rank, "quadratic.core");
}

/* Returns the place of one more block of parameters, which start as `values`, or as zeros. */
static size_t append(struct lyap_parameters *parameters, size_t rows, size_t columns,
                     const double *values)
{
    size_t at = parameters->count, count = rows * columns;
    LYAP_APPEND(parameters->block, parameters->blocks,
                (struct lyap_block){at, rows, columns, false});
    parameters->count += count;
    parameters->values = lyap_resize(parameters->values, parameters->count, sizeof(double));
    for (size_t k = 0; k < count; k++)
        parameters->values[at + k] = values ? values[k] : 0;
    return at;
}

/* The readouts stay: equal steps in the many entries of a sized state would swamp the rest. */
static void append_network(struct lyap_parameters *parameters, const char *prefix)
{
    for (size_t k = 0; k < parameters->model->tensors; k++) {
        const struct lyap_tensor *tensor = &parameters->model->tensor[k];
        if (strncmp(tensor->name, prefix, strlen(prefix)) == 0 && lyap_tensor_is_learned(tensor) &&
            strcmp(tensor->name, "operator.readout") != 0)
            parameters->map->tensor_at[k] =
                append(parameters, tensor->rows, tensor->columns, tensor->values);
    }
}

/* L changes by a constant, a slope along each axis of the grid, and a term for each node. */
static size_t factor_terms(const struct lyap_grid *grid)
{
    return 1 + grid->axes + lyap_grid_nodes(grid);
}

static lyap_node slice(const struct lyap_learner *learner, size_t at, size_t rows, size_t columns)
{
    lyap_node row = lyap_graph_columns(learner->graph, learner->weights, at, rows * columns);
    return lyap_graph_reshape(learner->graph, row, rows, columns);
}

static lyap_node positive_multiple(const struct lyap_learner *learner, size_t at, size_t count,
                                   lyap_node start)
{
    struct lyap_graph *graph = learner->graph;
    lyap_node exponent = lyap_graph_scale(graph, slice(learner, at, 1, count), LOG_RATE);
    return lyap_graph_mul(graph, start, lyap_graph_unary(graph, LYAP_OP_EXP, exponent));
}

static lyap_node dense_node(const struct lyap_learner *learner)
{
    size_t n = learner->problem->states;
    return lyap_graph_constant(learner->graph, n, n, learner->map->initial.dense);
}

static lyap_node whole_base(const struct lyap_learner *learner, lyap_node diagonal)
{
    struct lyap_graph *graph = learner->graph;
    size_t n = learner->problem->states, *index = lyap_alloc(n, sizeof *index);
    for (size_t i = 0; i < n; i++)
        index[i] = i * n + i;
    diagonal = lyap_graph_reshape(graph, lyap_graph_scatter(graph, diagonal, n * n, index), n, n);
    free(index);
    return lyap_graph_add(
        graph, diagonal,
        positive_multiple(learner, learner->map->dense_at, 1, dense_node(learner)));
}

static void compile_exporter(struct lyap_parameters *parameters)
{
    struct lyap_parameter_map *map = parameters->map;
    struct lyap_learner learner = lyap_learner_open(parameters);
    size_t count = 0, tensors = parameters->model->tensors;
    lyap_node *outputs = lyap_alloc(tensors, sizeof *outputs);
    map->exported = lyap_pool_alloc(&map->pool, tensors, sizeof *map->exported);
    for (size_t k = 0; k < tensors; k++) {
        outputs[count] = learner.network.node[k];
        if (map->initial.dense && strcmp(parameters->model->tensor[k].name, "quadratic.base") == 0)
            outputs[count] = whole_base(&learner, outputs[count]);
        map->exported[count] = parameters->model->tensor[k].values;
        count += outputs[count] != LYAP_NO_NODE;
    }
    map->exporter =
        lyap_function_open(&map->pool, learner.graph, 1, &learner.weights, count, outputs);
    free(outputs);
    lyap_learner_close(&learner);
}

struct lyap_parameters *lyap_parameters_new(const struct lyap_problem *problem)
{
    struct lyap_parameters *parameters = lyap_alloc(1, sizeof *parameters);
    struct lyap_parameter_map *map = parameters->map = lyap_alloc(1, sizeof *map);
    parameters->problem = problem;
    parameters->model = lyap_weights_copy(lyap_model_weights(problem->base->model));
    lyap_lqr_problem_remove(parameters->model);
    lyap_weights_remove(parameters->model, "keep.bound");
    map->initial = lyap_initial_quadratic_open(problem, &map->pool);
    add_networks(problem, parameters->model);
    add_quadratic(problem, &map->initial, parameters->model);

    map->tensor_at =
        lyap_pool_alloc(&map->pool, parameters->model->tensors, sizeof *map->tensor_at);
    for (size_t k = 0; k < parameters->model->tensors; k++)
        map->tensor_at[k] = NOT_LEARNED;
    if (problem->learns_policy) {
        append_network(parameters, "operator.");
        map->gain_units = lyap_gain_units(problem, parameters->model);
        lyap_pool_adopt(&map->pool, map->gain_units);
    }
    parameters->policy_count = parameters->count;
    for (size_t k = 0; k < parameters->blocks; k++)
        parameters->block[k].of_policy = true;
    append_network(parameters, "icnn.");
    map->diagonal_at = append(parameters, 1, problem->states, NULL);
    map->dense_at = append(parameters, 1, 1, NULL);
    map->factor_at = append(parameters, factor_terms(problem->grid),
                            map->initial.rank * map->initial.rank, NULL);
    parameters->log_scale = append(parameters, 1, 1, NULL);
    compile_exporter(parameters);
    lyap_parameters_export(parameters);
    return parameters;
}

void lyap_parameters_free(struct lyap_parameters *parameters)
{
    lyap_weights_free(parameters->model);
    lyap_pool_free(parameters->map->pool);
    free(parameters->map);
    free(parameters->values);
    free(parameters->block);
    free(parameters);
}

void lyap_parameters_export(struct lyap_parameters *parameters)
{
    const double *values = parameters->values;
    lyap_function_run(&parameters->map->exporter, &values, parameters->map->exported);
}

/* The operator's last layer, in which its command is linear. */
static bool holds_gains(const struct lyap_tensor *tensor)
{
    return strncmp(tensor->name, "operator.gains", strlen("operator.gains")) == 0;
}

void lyap_parameters_scale_operator(struct lyap_parameters *parameters, double share)
{
    for (size_t k = 0; k < parameters->model->tensors; k++) {
        const struct lyap_tensor *tensor = &parameters->model->tensor[k];
        size_t at = parameters->map->tensor_at[k];
        for (size_t i = 0;
             at != NOT_LEARNED && holds_gains(tensor) && i < tensor->rows * tensor->columns; i++)
            parameters->values[at + i] *= share;
    }
    lyap_parameters_export(parameters);
}

/* How much each of factor_terms() counts at each grid node. */
static lyap_node term_shares(struct lyap_graph *graph, const struct lyap_grid *grid)
{
    size_t nodes = lyap_grid_nodes(grid), terms = factor_terms(grid);
    double *shares = lyap_doubles(nodes * terms), context[LYAP_MAX_CONTEXTS];
    for (size_t node = 0; node < nodes; node++) {
        struct lyap_blend blend;
        lyap_grid_context(grid, node, context);
        lyap_grid_locate(grid, context, &blend);
        memcpy(shares + node * terms, blend.unit, (grid->axes + 1) * sizeof *shares);
        shares[node * terms + grid->axes + 1 + node] = LOCAL_RATE;
    }
    lyap_node result = lyap_graph_constant(graph, nodes, terms, shares);
    free(shares);
    return result;
}

/* L L' for each grid node, as the sum of the outer products of L's columns. */
static lyap_node core_node(const struct lyap_learner *learner)
{
    const struct lyap_parameter_map *map = learner->map;
    struct lyap_graph *graph = learner->graph;
    const struct lyap_grid *grid = learner->problem->grid;
    size_t rank = map->initial.rank, entries = rank * rank;
    lyap_node terms = slice(learner, map->factor_at, factor_terms(grid), entries);
    lyap_node change = lyap_graph_matmul(graph, term_shares(graph, grid), false, terms, false);
    lyap_node factor = lyap_graph_add(
        graph, change,
        lyap_graph_constant(graph, lyap_grid_nodes(grid), entries, map->initial.factor));
    lyap_node core = lyap_graph_scalar(graph, 0);
    size_t *left = lyap_alloc(2 * entries, sizeof *left), *right = left + entries;
    for (size_t column = 0; column < rank; column++) {
        for (size_t k = 0; k < entries; k++) {
            left[k] = k / rank * rank + column;
            right[k] = k % rank * rank + column;
        }
        lyap_node outer = lyap_graph_gather(graph, factor, entries, left);
        outer = lyap_graph_mul(graph, outer, lyap_graph_gather(graph, factor, entries, right));
        core = lyap_graph_add(graph, core, outer);
    }
    free(left);
    return core;
}

static lyap_node learned_tensor(const struct lyap_learner *learner, size_t at,
                                const struct lyap_tensor *tensor)
{
    lyap_node values = slice(learner, at, tensor->rows, tensor->columns);
    if (learner->problem->config->train_growth > 0 &&
        !strncmp(tensor->name, "icnn.", strlen("icnn.")))
        return lyap_growing_icnn_tensor(learner->problem, learner->graph, learner->network.weights,
                                        tensor, values);
    if (!holds_gains(tensor))
        return values;
    return lyap_graph_mul(
        learner->graph, values,
        lyap_graph_constant(learner->graph, 1, tensor->columns, learner->map->gain_units));
}

struct lyap_learner lyap_learner_open(const struct lyap_parameters *parameters)
{
    const struct lyap_parameter_map *map = parameters->map;
    struct lyap_learner learner = {
        .problem = parameters->problem, .map = map, .graph = lyap_graph_new()};
    learner.network = lyap_network_open(learner.graph, learner.problem->plant, parameters->model);
    learner.weights = lyap_graph_input(learner.graph, 1, parameters->count);
    learner.scale =
        lyap_graph_unary(learner.graph, LYAP_OP_EXP, slice(&learner, parameters->log_scale, 1, 1));
    for (size_t k = 0; k < parameters->model->tensors; k++) {
        const struct lyap_tensor *tensor = &parameters->model->tensor[k];
        if (map->tensor_at[k] != NOT_LEARNED)
            learner.network.node[k] = learned_tensor(&learner, map->tensor_at[k], tensor);
        else if (strcmp(tensor->name, "quadratic.base") == 0)
            learner.network.node[k] = positive_multiple(
                &learner, map->diagonal_at, tensor->columns,
                lyap_graph_constant(learner.graph, 1, tensor->columns, map->initial.diagonal));
        else if (strcmp(tensor->name, "quadratic.core") == 0)
            learner.network.node[k] = core_node(&learner);
    }
    return learner;
}

void lyap_learner_close(struct lyap_learner *learner)
{
    lyap_network_close(&learner->network);
    lyap_graph_free(learner->graph);
}

lyap_node lyap_learner_dense_form(const struct lyap_learner *learner, lyap_node z)
{
    struct lyap_graph *graph = learner->graph;
    if (!learner->map->initial.dense)
        return lyap_graph_scalar(graph, 0);
    lyap_node product = lyap_graph_matmul(graph, z, false, dense_node(learner), false);
    return positive_multiple(learner, learner->map->dense_at, 1,
                             lyap_graph_row_dot(graph, z, product));
}
