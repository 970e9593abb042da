#include "design/spacing.h"

#include "design/linear.h"

#include <math.h>

/* A node costs about the cube of the states. These keep a design within a fraction of a second. */
#define WORK_BUDGET 3e7
#define MOST_NODES 256
#define FEWEST_NODES 4
/* Spans of the spline for each factor of e by which the plant changes along an axis. */
#define SPANS_PER_CHANGE 1.5
#define NO_CHANGE 1e-9
#define MOST_CHANGE 4

/* The distance between two vectors, as the logarithm of a ratio where they are parallel. */
static double change(size_t count, size_t stride, const double *a, const double *b)
{
    double apart = 0, first = 0, second = 0;
    for (size_t i = 0; i < count * stride; i += stride) {
        apart += fabs(a[i] - b[i]);
        first += fabs(a[i]);
        second += fabs(b[i]);
    }
    return apart > 0 ? fmin(log1p(apart / fmin(first, second)), MOST_CHANGE) : 0;
}

/* The greatest change in a row of A or a column of B. */
static double plant_change(const struct lyap_linear *from, const struct lyap_linear *to)
{
    size_t n = from->states, m = from->inputs;
    double most = 0;
    for (size_t i = 0; i < n; i++)
        most = fmax(most, change(n, 1, from->a + i * n, to->a + i * n));
    for (size_t i = 0; i < m; i++)
        most = fmax(most, change(n, m, from->b + i, to->b + i));
    return most;
}

/* Adds up the change from the middle to both ends of an axis. */
static int axis_change(const struct lyap_grid *grid, size_t j, const struct lyap_linear *middle,
                       const double *setpoint, double *total, struct lyap_error *error)
{
    int status = 0;
    for (int end = 0; end < 2 && !status; end++) {
        double context[LYAP_MAX_CONTEXTS];
        struct lyap_linear linear;
        lyap_spacing_sample(grid, 0, context);
        context[j] = end ? grid->axis[j].max : grid->axis[j].min;
        status = lyap_linear_open(&linear, middle->plant, context, setpoint, error);
        *total += status ? 0 : plant_change(middle, &linear);
        lyap_linear_close(&linear);
    }
    return status;
}

/* Takes nodes from the axes that miss them least. */
static void fit_budget(struct lyap_grid *grid, const double *change_along, double budget)
{
    while ((double)lyap_grid_nodes(grid) > budget) {
        size_t chosen = 0;
        double least = INFINITY;
        for (size_t j = 0; j < grid->axes; j++) {
            double spans = (double)grid->axis[j].nodes - 1;
            if (spans > 0 && change_along[j] / (spans * spans) < least)
                least = change_along[j] / (spans * spans), chosen = j;
        }
        grid->axis[chosen].nodes--;
    }
}

int lyap_spacing_plan(struct lyap_grid *grid, const struct lyap_plant *plant,
                      const double *setpoint, size_t fineness, struct lyap_error *error)
{
    double context[LYAP_MAX_CONTEXTS], change_along[LYAP_MAX_CONTEXTS] = {0};
    *grid = (struct lyap_grid){.axes = lyap_plant_declared_contexts(plant)};
    lyap_grid_hold_parameters(grid, plant);
    for (size_t j = 0; j < grid->axes; j++) {
        const struct lyap_variable *v = LYAP_CONTEXT(plant, plant->variable) + j;
        grid->axis[j] = isfinite(v->max - v->min) ? (struct lyap_axis){v->min, v->max, 1}
                                                  : (struct lyap_axis){v->initial, v->initial, 1};
    }
    struct lyap_linear middle;
    lyap_spacing_sample(grid, 0, context);
    int status = lyap_linear_open(&middle, plant, context, setpoint, error);
    for (size_t j = 0; j < grid->axes && !status; j++) {
        status = axis_change(grid, j, &middle, setpoint, &change_along[j], error);
        double spans = ceil(SPANS_PER_CHANGE * change_along[j]) * (double)fineness;
        if (change_along[j] > NO_CHANGE)
            grid->axis[j].nodes = (size_t)fmin(spans + 2, LYAP_MAX_AXIS_NODES);
    }
    lyap_linear_close(&middle);
    double budget =
        fmax(FEWEST_NODES, fmin(WORK_BUDGET / pow((double)plant->states, 3), MOST_NODES));
    fit_budget(grid, change_along, fmin(budget * (double)fineness, LYAP_MAX_GRID_NODES));
    return status;
}

/* A Kronecker sequence: steps of unrelated irrational lengths never line up. */
void lyap_spacing_sample(const struct lyap_grid *grid, size_t sample, double *context)
{
    static const double primes[LYAP_MAX_CONTEXTS] = {2,  3,  5,  7,  11, 13, 17, 19,
                                                     23, 29, 31, 37, 41, 43, 47, 53};
    for (size_t j = 0; j < grid->axes + grid->parameters; j++) {
        double place = fmod(0.5 + (double)sample * sqrt(primes[j]), 1);
        context[j] = grid->axis[j].min + place * (grid->axis[j].max - grid->axis[j].min);
    }
}
