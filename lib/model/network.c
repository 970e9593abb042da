#include "model/network.h"

#include "base/memory.h"
#include "model/icnn.h"
#include "model/imported.h"
#include "model/operator.h"

#include <assert.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

struct lyap_network lyap_network_open(struct lyap_graph *graph, const struct lyap_plant *plant,
                                      const struct lyap_weights *weights)
{
    struct lyap_network network = {.graph = graph, .plant = plant, .weights = weights};
    struct lyap_error error;
    int status = lyap_grid_read(&network.grid, weights, plant, &error);
    assert(status == 0);
    (void)status;
    network.node = lyap_alloc(weights->tensors, sizeof *network.node);
    for (size_t k = 0; k < weights->tensors; k++)
        network.node[k] = LYAP_NO_NODE;
    return network;
}

void lyap_network_close(struct lyap_network *network)
{
    free(network->node);
}

bool lyap_tensor_is_learned(const struct lyap_tensor *tensor)
{
    return !strstr(tensor->name, "fixed.") && tensor->rows && tensor->columns;
}

lyap_node lyap_network_tensor(struct lyap_network *network, const char *name, ...)
{
    va_list args;
    va_start(args, name);
    char *full = lyap_vformat(name, args);
    va_end(args);
    const struct lyap_tensor *tensor = lyap_weights_find(network->weights, "%s", full);
    free(full);
    assert(tensor);
    lyap_node *node = &network->node[tensor - network->weights->tensor];
    if (*node == LYAP_NO_NODE)
        *node = lyap_graph_constant(network->graph, tensor->rows, tensor->columns, tensor->values);
    return *node;
}

static lyap_node times(struct lyap_graph *g, lyap_node a, lyap_node b)
{
    return lyap_graph_matmul(g, a, false, b, false);
}

static lyap_node ones(struct lyap_graph *g, size_t rows)
{
    return lyap_graph_broadcast(g, lyap_graph_scalar(g, 1), rows, 1);
}

/* Column k of the result is column (k / repeats) % width of a. */
static lyap_node repeat_columns(struct lyap_graph *g, lyap_node a, size_t repeats, size_t count)
{
    size_t *index = lyap_alloc(count, sizeof *index), width = lyap_graph_width(g, a);
    for (size_t k = 0; k < count; k++)
        index[k] = k / repeats % width;
    lyap_node result = lyap_graph_gather(g, a, count, index);
    free(index);
    return result;
}

/* Each row of `matrices` holds a row-major matrix, which multiplies that row of x. */
static lyap_node row_matvec(struct lyap_graph *g, lyap_node matrices, lyap_node x)
{
    size_t count = lyap_graph_width(g, matrices), columns = lyap_graph_width(g, x);
    size_t *row = lyap_alloc(count, sizeof *row);
    for (size_t k = 0; k < count; k++)
        row[k] = k / columns;
    lyap_node terms = lyap_graph_mul(g, matrices, repeat_columns(g, x, 1, count));
    lyap_node result = lyap_graph_scatter(g, terms, count / columns, row);
    free(row);
    return result;
}

/* The clamp has the bound first, so that at an axis's very end the derivative is the inner one. */
static lyap_node axis_place(struct lyap_network *network, lyap_node context, size_t j)
{
    struct lyap_graph *g = network->graph;
    const struct lyap_axis *axis = &network->grid.axis[j];
    if (axis->min == axis->max)
        return lyap_graph_scalar(g, 0.5);
    lyap_node place = lyap_graph_shift(g, lyap_graph_columns(g, context, j, 1), -axis->min);
    place = lyap_graph_div(g, place, lyap_graph_scalar(g, axis->max - axis->min));
    place = lyap_graph_binary(g, LYAP_OP_MAX, lyap_graph_scalar(g, 0), place);
    return lyap_graph_binary(g, LYAP_OP_MIN, lyap_graph_scalar(g, 1), place);
}

/* The share of the nodes after node k: it rises from 0 to 1 as t crosses knots k - 1 to k + 1. */
static lyap_node later_share(struct lyap_graph *g, lyap_node place, size_t nodes, size_t k)
{
    if (nodes == 2)
        return place;
    lyap_node t = lyap_graph_shift(g, lyap_graph_scale(g, place, (double)nodes - 2), -(double)k);
    lyap_node ahead = lyap_graph_hinge(g, lyap_graph_shift(g, t, 1));
    lyap_node behind = lyap_graph_hinge(g, lyap_graph_sub(g, lyap_graph_scalar(g, 1), t));
    if (k == 0)
        return lyap_graph_sub(g, lyap_graph_scalar(g, 1),
                              lyap_graph_unary(g, LYAP_OP_SQUARE, behind));
    if (k + 2 == nodes)
        return lyap_graph_unary(g, LYAP_OP_SQUARE, ahead);
    /* Both halves are monotone in t, which keeps interval bounds tight. */
    ahead = lyap_graph_binary(g, LYAP_OP_MIN, lyap_graph_scalar(g, 1), ahead);
    behind = lyap_graph_binary(g, LYAP_OP_MIN, behind, lyap_graph_scalar(g, 1));
    lyap_node difference = lyap_graph_sub(g, lyap_graph_unary(g, LYAP_OP_SQUARE, ahead),
                                          lyap_graph_unary(g, LYAP_OP_SQUARE, behind));
    return lyap_graph_shift(g, lyap_graph_scale(g, difference, 0.5), 0.5);
}

lyap_node lyap_network_blend(struct lyap_network *network, lyap_node context)
{
    struct lyap_graph *g = network->graph;
    lyap_node blend = lyap_graph_scalar(g, 1);
    for (size_t j = 0; j < network->grid.axes; j++) {
        size_t nodes = network->grid.axis[j].nodes, count = lyap_graph_width(g, blend) * nodes;
        if (nodes == 1)
            continue;
        lyap_node place = axis_place(network, context, j), remaining = lyap_graph_scalar(g, 1);
        lyap_node shares = LYAP_NO_NODE;
        for (size_t k = 0; k + 1 < nodes; k++) {
            lyap_node later = later_share(g, place, nodes, k),
                      share = lyap_graph_sub(g, remaining, later);
            shares = k ? lyap_graph_concat(g, shares, share) : share;
            remaining = later;
        }
        shares = lyap_graph_concat(g, shares, remaining);
        blend = lyap_graph_mul(g, repeat_columns(g, blend, nodes, count),
                               repeat_columns(g, shares, 1, count));
    }
    return blend;
}

/* struct lyap_blend's `unit`, with a row for each of `rows` samples. */
static lyap_node unit_context(struct lyap_network *network, size_t rows, lyap_node context)
{
    struct lyap_graph *g = network->graph;
    lyap_node unit = ones(g, rows);
    for (size_t j = network->grid.axes; j--;) {
        lyap_node place = lyap_graph_scale(g, axis_place(network, context, j), 2);
        unit = lyap_graph_concat(g, lyap_graph_shift(g, place, -1), unit);
    }
    return unit;
}

/* The blend of a tensor that has a row for each node: "quadratic.core" gives S(c). */
static lyap_node scheduled(struct lyap_network *network, const char *name, lyap_node context)
{
    return times(network->graph, lyap_network_blend(network, context),
                 lyap_network_tensor(network, "%s", name));
}

lyap_node lyap_network_quadratic(struct lyap_network *network, lyap_node z, lyap_node context)
{
    struct lyap_graph *g = network->graph;
    lyap_node base = lyap_network_tensor(network, "quadratic.base");
    lyap_node value = lyap_graph_row_dot(
        g, z, lyap_graph_rows(g, base) == 1 ? lyap_graph_mul(g, z, base) : times(g, z, base));
    if (!lyap_weights_find(network->weights, "quadratic.basis")->rows)
        return value;
    lyap_node y =
        lyap_graph_matmul(g, z, false, lyap_network_tensor(network, "quadratic.basis"), true);
    lyap_node core = scheduled(network, "quadratic.core", context);
    return lyap_graph_add(g, value, lyap_graph_row_dot(g, y, row_matvec(g, core, y)));
}

static lyap_node scale_columns(struct lyap_network *network, size_t first, size_t count)
{
    return lyap_graph_columns(network->graph, lyap_network_tensor(network, "fixed.scale"), first,
                              count);
}

static lyap_node rectify(struct lyap_network *network, lyap_node sum)
{
    struct lyap_graph *g = network->graph;
    if (lyap_icnn_rectifier(network->weights) == LYAP_SOFTPLUS)
        return lyap_graph_unary(g, LYAP_OP_SOFTPLUS, sum);
    if (network->whole_ramps)
        return lyap_graph_unary(g, LYAP_OP_RAMP, sum);
    lyap_node above = lyap_graph_hinge(g, sum), one = lyap_graph_scalar(g, 1);
    lyap_node ratio = lyap_graph_sub(g, one, lyap_graph_div(g, one, lyap_graph_add(g, one, above)));
    return lyap_graph_mul(g, above, lyap_graph_unary(g, LYAP_OP_SQUARE, ratio));
}

static lyap_node gate(struct lyap_graph *g, lyap_node value, lyap_node unit, lyap_node weights)
{
    lyap_node sigmoid = lyap_graph_unary(g, LYAP_OP_SIGMOID, times(g, unit, weights));
    return lyap_graph_mul(g, value, lyap_graph_scale(g, sigmoid, 2));
}

/* g, on the core states in units of their scales. */
static lyap_node convex_function(struct lyap_network *net, lyap_node x, lyap_node unit)
{
    struct lyap_graph *g = net->graph;
    lyap_node h = LYAP_NO_NODE;
    for (size_t k = 0; k < lyap_weights_layers(net->weights, "icnn."); k++) {
        lyap_node sum = times(g, unit, lyap_network_tensor(net, "icnn.%zu.bias", k));
        if (lyap_weights_find(net->weights, "icnn.%zu.input", k))
            sum =
                lyap_graph_add(g, sum, times(g, x, lyap_network_tensor(net, "icnn.%zu.input", k)));
        if (k > 0) {
            h = gate(g, h, unit, lyap_network_tensor(net, "icnn.%zu.gate_in", k));
            h = times(g, h, lyap_graph_hinge(g, lyap_network_tensor(net, "icnn.%zu.hidden", k)));
            h = gate(g, h, unit, lyap_network_tensor(net, "icnn.%zu.gate_out", k));
            sum = lyap_graph_add(g, sum, h);
        }
        h = rectify(net, sum);
    }
    h = gate(g, h, unit, lyap_network_tensor(net, "icnn.out.gate_in"));
    return times(g, h, lyap_graph_hinge(g, lyap_network_tensor(net, "icnn.out.hidden")));
}

lyap_node lyap_network_icnn(struct lyap_network *network, lyap_node z, lyap_node context)
{
    struct lyap_graph *g = network->graph;
    if (!lyap_weights_layers(network->weights, "icnn."))
        return LYAP_NO_NODE;
    const struct lyap_tensor *states = lyap_weights_find(network->weights, "icnn.fixed.states");
    size_t rows = lyap_graph_rows(g, z), core = states->columns;
    size_t *index = lyap_alloc(core, sizeof *index);
    for (size_t i = 0; i < core; i++)
        index[i] = (size_t)states->values[i];
    lyap_node x = lyap_graph_div(
        g, lyap_graph_gather(g, z, core, index),
        lyap_graph_gather(g, lyap_network_tensor(network, "fixed.scale"), core, index));
    free(index);
    lyap_node unit = unit_context(network, rows, context);

    /* The tangent plane at a free point, which is then put at the origin. */
    lyap_node point = lyap_graph_input(g, rows, core), plane[2], at_origin[2];
    lyap_node origin = lyap_graph_broadcast(g, lyap_graph_scalar(g, 0), rows, core);
    plane[0] = convex_function(network, point, unit);
    lyap_graph_gradient(g, plane[0], LYAP_NO_NODE, 1, &point, &plane[1]);
    plane[1] = plane[1] == LYAP_NO_NODE ? origin : plane[1];
    lyap_graph_inline(g, g, 1, &point, &origin, 2, plane, at_origin);
    lyap_node tangent = lyap_graph_add(g, at_origin[0], lyap_graph_row_dot(g, at_origin[1], x));
    return lyap_graph_sub(g, convex_function(network, x, unit), tangent);
}

lyap_node lyap_network_clf(struct lyap_network *network, lyap_node z, lyap_node context)
{
    lyap_node quadratic = lyap_network_quadratic(network, z, context);
    lyap_node icnn = lyap_network_icnn(network, z, context);
    return icnn == LYAP_NO_NODE ? quadratic : lyap_graph_add(network->graph, quadratic, icnn);
}

lyap_node lyap_network_lqr(struct lyap_network *network, lyap_node z, lyap_node context)
{
    lyap_node gain = scheduled(network, "lqr.gain", context);
    return lyap_graph_unary(network->graph, LYAP_OP_NEG, row_matvec(network->graph, gain, z));
}

/* One field of every cell, as a row. */
static lyap_node cell_field(struct lyap_network *network, size_t field)
{
    lyap_node cells = lyap_network_tensor(network, "operator.fixed.cells");
    return lyap_graph_transpose(network->graph,
                                lyap_graph_columns(network->graph, cells, field, 1));
}

/* One column, with a row for each pair of a cell and a sample; the sample changes fastest. */
static lyap_node as_column(struct lyap_graph *g, lyap_node a, size_t cells, size_t samples)
{
    return lyap_graph_reshape(g, lyap_graph_broadcast(g, a, cells, samples), cells * samples, 1);
}

lyap_node lyap_network_kernel(struct lyap_network *network, size_t layer)
{
    struct lyap_graph *g = network->graph;
    lyap_node y = cell_field(network, LYAP_CELL_COORDINATE), one = lyap_graph_scalar(g, 1);
    size_t n = lyap_graph_width(g, y);
    lyap_node pairs =
        lyap_graph_concat(g, as_column(g, lyap_graph_transpose(g, y), n, n), as_column(g, y, n, n));
    lyap_node hidden = times(g, lyap_graph_concat(g, pairs, one),
                             lyap_network_tensor(network, "operator.%zu.kernel_in", layer));
    hidden = lyap_graph_concat(g, lyap_graph_unary(g, LYAP_OP_TANH, hidden), one);
    lyap_node kappa =
        times(g, hidden, lyap_network_tensor(network, "operator.%zu.kernel_out", layer));
    return lyap_graph_mul(g, lyap_graph_reshape(g, kappa, n, n),
                          cell_field(network, LYAP_CELL_WEIGHT));
}

/* The mean of each cell's states. */
static lyap_node pool_states(struct lyap_network *network, lyap_node scaled)
{
    struct lyap_graph *g = network->graph;
    const double *cell = lyap_weights_find(network->weights, "operator.fixed.cells")->values;
    size_t n = network->plant->states, cells = 0, *owner = lyap_alloc(n, sizeof *owner);
    double *share = lyap_doubles(n);
    for (size_t i = 0; i < n; cell += LYAP_CELL_FIELDS, cells++) {
        share[cells] = 1 / cell[LYAP_CELL_COUNT];
        for (size_t end = i + (size_t)cell[LYAP_CELL_COUNT]; i < end; i++)
            owner[i] = cells;
    }
    lyap_node means = lyap_graph_mul(g, lyap_graph_scatter(g, scaled, cells, owner),
                                     lyap_graph_constant(g, 1, cells, share));
    free(owner), free(share);
    return means;
}

/* Features, with a row for each pair of a cell and a sample. */
static lyap_node cell_features(struct lyap_network *net, lyap_node scaled, lyap_node context)
{
    struct lyap_graph *g = net->graph;
    lyap_node pooled = pool_states(net, scaled), weight = cell_field(net, LYAP_CELL_WEIGHT);
    size_t rows = lyap_graph_rows(g, scaled), cells = lyap_graph_width(g, weight);
    size_t state_cells = lyap_graph_width(g, pooled);
    size_t count = lyap_weights_find(net->weights, "operator.lift")->rows;
    lyap_node unit = unit_context(net, rows, context);
    lyap_node square = lyap_graph_matmul(g, lyap_graph_unary(g, LYAP_OP_SQUARE, pooled), false,
                                         lyap_graph_columns(g, weight, 0, state_cells), true);
    square = lyap_graph_shift(g, square, LYAP_OPERATOR_FLOOR);
    lyap_node value = lyap_graph_div(g, pooled, lyap_graph_unary(g, LYAP_OP_SQRT, square));
    if (cells > state_cells)
        value = lyap_graph_concat(g, value, lyap_graph_columns(g, unit, 0, cells - state_cells));
    lyap_node size = lyap_graph_unary(g, LYAP_OP_LOG, square);
    lyap_node shared =
        lyap_graph_concat(g, ones(g, rows), lyap_graph_scale(g, size, LYAP_OPERATOR_LOG_FACTOR));
    size_t width = count - LYAP_FEATURE_ONE;
    shared = lyap_graph_columns(g, lyap_graph_concat(g, shared, unit), 0, width);
    shared = lyap_graph_broadcast(g, lyap_graph_reshape(g, shared, 1, rows * width), cells,
                                  rows * width);
    lyap_node coordinate = lyap_graph_transpose(g, cell_field(net, LYAP_CELL_COORDINATE));
    lyap_node own = lyap_graph_concat(g, as_column(g, lyap_graph_transpose(g, value), cells, rows),
                                      as_column(g, coordinate, cells, rows));
    return lyap_graph_concat(g, own, lyap_graph_reshape(g, shared, cells * rows, width));
}

/* `matrix` acts along the cells of a field. */
static lyap_node across_cells(struct lyap_graph *g, lyap_node matrix, lyap_node field)
{
    size_t cells = lyap_graph_width(g, matrix), samples = lyap_graph_rows(g, field) / cells;
    size_t channels = lyap_graph_width(g, field);
    lyap_node product = times(g, matrix, lyap_graph_reshape(g, field, cells, samples * channels));
    return lyap_graph_reshape(g, product, lyap_graph_rows(g, matrix) * samples, channels);
}

/* What the operator adds to the LQR's command. `features` may be NULL. */
static lyap_node operator_offset(struct lyap_network *net, lyap_node z, lyap_node context,
                                 lyap_node *features)
{
    struct lyap_graph *g = net->graph;
    lyap_node scaled = lyap_graph_div(g, z, scale_columns(net, 0, net->plant->states));
    lyap_node v =
        times(g, cell_features(net, scaled, context), lyap_network_tensor(net, "operator.lift"));
    for (size_t k = 0; k < lyap_weights_layers(net->weights, "operator."); k++) {
        lyap_node sum =
            lyap_graph_add(g, times(g, v, lyap_network_tensor(net, "operator.%zu.mix", k)),
                           across_cells(g, lyap_network_kernel(net, k), v));
        sum = lyap_graph_add(g, sum, lyap_network_tensor(net, "operator.%zu.bias", k));
        v = lyap_graph_unary(g, LYAP_OP_TANH, sum);
    }
    lyap_node mean = across_cells(g, cell_field(net, LYAP_CELL_WEIGHT), v);
    if (features)
        *features = mean;
    lyap_node hidden = lyap_graph_add(g, times(g, mean, lyap_network_tensor(net, "operator.head")),
                                      lyap_network_tensor(net, "operator.head_bias"));
    hidden = lyap_graph_unary(g, LYAP_OP_TANH, hidden);
    lyap_node gains =
        lyap_graph_add(g, times(g, hidden, lyap_network_tensor(net, "operator.gains")),
                       lyap_network_tensor(net, "operator.gains_bias"));
    lyap_node readout = times(g, scaled, lyap_network_tensor(net, "operator.readout"));
    return lyap_graph_mul(g, row_matvec(g, gains, readout),
                          scale_columns(net, net->plant->states, net->plant->inputs));
}

lyap_node lyap_network_policy(struct lyap_network *network, const struct lyap_policy_nodes *query,
                              lyap_node *features)
{
    struct lyap_graph *g = network->graph;
    const struct lyap_plant *plant = network->plant;
    lyap_node context = plant->contexts
                            ? lyap_graph_columns(g, query->point, plant->states, plant->contexts)
                            : LYAP_NO_NODE;
    lyap_node command = lyap_graph_add(
        g, lyap_graph_columns(g, query->equilibrium, lyap_plant_order(plant), plant->inputs),
        lyap_network_lqr(network, query->z, context));
    if (features)
        *features = LYAP_NO_NODE;
    if (lyap_imported_is_present(network->weights))
        return lyap_imported_command(g, plant, network->weights, query, &(struct lyap_error){0});
    if (!lyap_weights_layers(network->weights, "operator."))
        return command;
    return lyap_graph_add(g, command, operator_offset(network, query->z, context, features));
}
