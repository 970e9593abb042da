#include "model/grid.h"

#include "math/kernels.h"

#include <math.h>
#include <string.h>

#define TENSOR "fixed.grid"

size_t lyap_grid_nodes(const struct lyap_grid *grid)
{
    size_t nodes = 1;
    for (size_t j = 0; j < grid->axes; j++)
        nodes *= grid->axis[j].nodes;
    return nodes;
}

/* Greville's abscissae: the blend of a linear function's values there is that function. */
static double node_place(size_t nodes, size_t k)
{
    if (nodes == 1)
        return 0.5;
    if (k == 0 || k + 1 == nodes)
        return k > 0;
    return ((double)k - 0.5) / (double)(nodes - 2);
}

void lyap_grid_context(const struct lyap_grid *grid, size_t node, double *context)
{
    for (size_t j = grid->axes + grid->parameters; j--; node /= grid->axis[j].nodes) {
        const struct lyap_axis *axis = &grid->axis[j];
        double place = node_place(axis->nodes, node % axis->nodes);
        context[j] = (1 - place) * axis->min + place * axis->max;
    }
}

void lyap_grid_hold_parameters(struct lyap_grid *grid, const struct lyap_plant *plant)
{
    grid->parameters = plant->parameters;
    for (size_t j = grid->axes; j < plant->contexts; j++) {
        double value = LYAP_CONTEXT(plant, plant->variable)[j].initial;
        grid->axis[j] = (struct lyap_axis){value, value, 1};
    }
}

void lyap_grid_store(const struct lyap_grid *grid, struct lyap_weights *weights)
{
    double *row = lyap_weights_add(weights, grid->axes, 3, TENSOR);
    for (size_t j = 0; j < grid->axes; j++, row += 3) {
        row[0] = grid->axis[j].min;
        row[1] = grid->axis[j].max;
        row[2] = (double)grid->axis[j].nodes;
    }
}

int lyap_grid_read(struct lyap_grid *grid, const struct lyap_weights *weights,
                   const struct lyap_plant *plant, struct lyap_error *error)
{
    size_t contexts = lyap_plant_declared_contexts(plant);
    const struct lyap_tensor *tensor = lyap_weights_need(weights, error, contexts, 3, TENSOR);
    if (!tensor)
        return -1;
    *grid = (struct lyap_grid){0};
    for (const double *row = tensor->values; grid->axes < contexts; row += 3) {
        double span = row[1] - row[0];
        if (!lyap_is_index(row[2] - 1, LYAP_MAX_AXIS_NODES) ||
            !((isnormal(span) && span > 0) || (span == 0 && row[2] == 1)))
            return lyap_fail(error,
                             "each row of " TENSOR " is min, a greater max, and 1 to %d nodes",
                             LYAP_MAX_AXIS_NODES);
        grid->axis[grid->axes++] = (struct lyap_axis){row[0], row[1], (size_t)row[2]};
        if (lyap_grid_nodes(grid) > LYAP_MAX_GRID_NODES)
            return lyap_fail(error, "the grid has more than %d nodes", LYAP_MAX_GRID_NODES);
    }
    lyap_grid_hold_parameters(grid, plant);
    return 0;
}

/*
 * The three splines that are not zero, at `place` in [0, 1]; derivatives are per unit of `place`.
 */
static void spline_shares(size_t nodes, double place, double *share, double *derivative)
{
    double spans = (double)(nodes - 2), span = fmin(floor(place * spans), spans - 1);
    double t = place * spans - span;
    double falling = span == 0 ? 1 : 0.5, rising = span == spans - 1 ? 1 : 0.5;
    size_t k = (size_t)span;
    share[k] = falling * (1 - t) * (1 - t);
    share[k + 2] = rising * t * t;
    share[k + 1] = 1 - share[k] - share[k + 2];
    derivative[k] = -2 * falling * (1 - t) * spans;
    derivative[k + 2] = 2 * rising * t * spans;
    derivative[k + 1] = -derivative[k] - derivative[k + 2];
}

void lyap_grid_locate(const struct lyap_grid *grid, const double *context, struct lyap_blend *blend)
{
    for (size_t j = 0; j < grid->axes; j++) {
        const struct lyap_axis *axis = &grid->axis[j];
        double *share = blend->share[j], *derivative = blend->share_derivative[j];
        double span = axis->max - axis->min, raw = span > 0 ? (context[j] - axis->min) / span : 0.5;
        double place = raw > 0 ? fmin(raw, 1) : 0, rate = span > 0 && place == raw ? 1 / span : 0;
        blend->unit[j] = 2 * place - 1;
        blend->unit_derivative[j] = 2 * rate;
        memset(share, 0, axis->nodes * sizeof *share);
        memset(derivative, 0, axis->nodes * sizeof *derivative);
        if (axis->nodes == 1) {
            share[0] = 1;
        } else if (axis->nodes == 2) {
            share[0] = 1 - place, share[1] = place;
            derivative[0] = -1, derivative[1] = 1;
        } else {
            spline_shares(axis->nodes, place, share, derivative);
        }
        for (size_t k = 0; k < axis->nodes; k++)
            derivative[k] *= rate;
    }
    blend->unit[grid->axes] = 1;
}

size_t lyap_grid_shares(const struct lyap_grid *grid, const struct lyap_blend *blend, size_t along,
                        double *share)
{
    size_t nodes = 1;
    share[0] = 1;
    for (size_t j = 0; j < grid->axes; nodes *= grid->axis[j++].nodes) {
        const double *factor = j == along ? blend->share_derivative[j] : blend->share[j];
        for (size_t count = grid->axis[j].nodes, outer = nodes; outer--;)
            for (size_t k = count; k--;)
                share[outer * count + k] = share[outer] * factor[k];
    }
    return nodes;
}

void lyap_grid_mix(const struct lyap_grid *grid, const struct lyap_blend *blend, size_t along,
                   size_t width, const double *table, double *mixed)
{
    double share[LYAP_MAX_GRID_NODES];
    size_t nodes = lyap_grid_shares(grid, blend, along, share);
    memset(mixed, 0, width * sizeof *mixed);
    lyap_sparse_transposed_add(nodes, width, table, share, mixed);
}
