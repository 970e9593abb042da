#include "verify/equilibrium_enclosure.h"

#include "base/memory.h"
#include "linalg/dense.h"
#include "math/solve.h"
#include "reference/reference.h"

#include <stdlib.h>
#include <string.h>

#define D LYAP_BOX_DIMENSIONS
/* How near the equilibrium that a tick computes is taken to be to the exact one, relatively. */
#define SOLVER_ERROR 1e-9
#define STILL 1e-11 /* a rate under this many scales a second is rounding */
#define INFLATIONS 3

struct lyap_rest {
    const struct lyap_theorem *theorem;
    size_t states, contexts, width;
    struct lyap_tape *tape; /* point -> the states' rates */
    void *bounds;
    bool fixed; /* one equilibrium serves every context */
    bool cached, enclosed;
    struct lyap_interval cell[LYAP_MAX_CONTEXTS];
    struct lyap_affine *line, *flat;
    size_t *unknown, *argument;
    struct lyap_interval *jacobian;
    double *plant_work, *point, *at_end, *slopes;
    double *middle, *inverse, *product, *residual, *error, *spread, *reach;
    struct lyap_pool *pool;
};

/* d rates / d point[variable[k]] over the ranges of rest->flat, a few columns at a time. */
static bool enclose_jacobian(struct lyap_rest *rest, size_t count, const size_t *variable)
{
    bool bounded = true;
    for (size_t first = 0; first < count && bounded; first += D) {
        size_t last = first + D < count ? first + D : count;
        for (size_t k = first; k < last; k++)
            rest->flat[variable[k]].slope[k - first] = 1;
        bounded = lyap_slope_bounder.run(rest->bounds, rest->flat);
        for (size_t k = first; k < last; k++) {
            rest->flat[variable[k]].slope[k - first] = 0;
            for (size_t i = 0; i < rest->states && bounded; i++) {
                rest->jacobian[i * count + k] =
                    lyap_slope_bounder_slope(rest->bounds, i, k - first);
                bounded = lyap_interval_is_finite(rest->jacobian[i * count + k]);
            }
        }
    }
    return bounded;
}

const struct lyap_interval *lyap_rest_system(struct lyap_rest *rest,
                                             const struct lyap_interval *cell)
{
    for (size_t v = 0; v < rest->width; v++)
        rest->flat[v] = lyap_affine_flat(
            v - rest->states < rest->contexts ? cell[v - rest->states] : lyap_interval_point(0));
    return enclose_jacobian(rest, rest->width - rest->contexts, rest->argument) ? rest->jacobian
                                                                                : NULL;
}

/* The plant's own solution at the cell's low end (0), its middle (0.5) or its high end (1). */
static bool solve_at(struct lyap_rest *rest, const struct lyap_interval *cell, double share,
                     double *point, double *slopes)
{
    double context[LYAP_MAX_CONTEXTS];
    for (size_t j = 0; j < rest->contexts; j++)
        context[j] = (1 - share) * cell[j].lo + share * cell[j].hi;
    return lyap_reference_point(rest->theorem->plant, rest->plant_work, context,
                                rest->theorem->setpoint, point, slopes);
}

static void widen(struct lyap_affine *line, double radius)
{
    line->radius = lyap_round_up(line->radius + radius);
    line->range = lyap_interval_widen(line->range, radius);
}

/* The tangent to the equilibrium, from rest->point and rest->slopes. */
static void draw_lines(struct lyap_rest *rest, const struct lyap_interval *cell, size_t first)
{
    for (size_t v = 0; v < rest->width; v++) {
        struct lyap_affine *line = &rest->line[v];
        if (v - rest->states < rest->contexts) {
            *line = lyap_affine_along(cell[v - rest->states], first + v - rest->states);
            continue;
        }
        *line = lyap_affine_flat(lyap_interval_point(rest->point[v]));
        for (size_t j = 0; j < rest->contexts && !rest->fixed; j++) {
            line->slope[first + j] =
                rest->slopes[j * rest->width + v] * lyap_interval_radius(cell[j]);
            line->range = lyap_interval_widen(line->range, fabs(line->slope[first + j]));
        }
    }
}

static bool bound_residual(struct lyap_rest *rest)
{
    if (!lyap_slope_bounder.run(rest->bounds, rest->line))
        return false;
    for (size_t i = 0; i < rest->states; i++)
        rest->residual[i] = lyap_interval_magnitude(lyap_slope_bounder.range(rest->bounds, i));
    return true;
}

/* Over the tangent widened by rest->error: the Jacobian's middle, its inverse Y, and Y times it. */
static bool invert_jacobian(struct lyap_rest *rest)
{
    size_t n = rest->states;
    for (size_t v = 0; v < rest->width; v++)
        rest->flat[v] = lyap_affine_flat(rest->line[v].range);
    for (size_t k = 0; k < n; k++)
        widen(&rest->flat[rest->unknown[k]], rest->error[k]);
    if (!enclose_jacobian(rest, n, rest->unknown))
        return false;
    for (size_t at = 0; at < n * n; at++) {
        rest->middle[at] = rest->product[at] = lyap_interval_middle(rest->jacobian[at]);
        rest->inverse[at] = at % (n + 1) == 0;
    }
    if (!lyap_dense_divide(n, n, rest->inverse, rest->product))
        return false;
    lyap_matmul(n, n, n, rest->inverse, rest->middle, rest->product);
    return true;
}

/*
 * Krawczyk's test: if e - Y rates(tangent + e) stays within |e| <= error, an equilibrium lies
 * there at every context of the cell. Either way the error becomes twice what that map reaches.
 */
static bool contracts(struct lyap_rest *rest)
{
    size_t n = rest->states;
    double rounding = 4 * (double)(n + 2) * DBL_EPSILON, *reach = rest->reach;
    bool inside = true;
    for (size_t i = 0; i < n; i++) {
        rest->spread[i] = rest->residual[i];
        for (size_t k = 0; k < n; k++)
            rest->spread[i] += rest->error[k] * (lyap_interval_radius(rest->jacobian[i * n + k]) +
                                                 rounding * fabs(rest->middle[i * n + k]));
    }
    for (size_t k = 0; k < n; k++) {
        reach[k] = 0;
        for (size_t i = 0; i < n; i++)
            reach[k] += fabs(rest->inverse[k * n + i]) * rest->spread[i] +
                        fabs((i == k) - rest->product[k * n + i]) * rest->error[i];
        reach[k] *= 1 + rounding;
        inside &= reach[k] < rest->error[k];
    }
    for (size_t k = 0; k < n; k++)
        rest->error[k] =
            inside ? reach[k]
                   : 2 * reach[k] + STILL * rest->theorem->plant->variable[rest->unknown[k]].scale;
    return inside;
}

static bool enclose_motion(struct lyap_rest *rest)
{
    if (!bound_residual(rest))
        return false;
    memset(rest->error, 0, rest->states * sizeof(double));
    for (int attempt = 0; attempt <= INFLATIONS && invert_jacobian(rest); attempt++) {
        if (!contracts(rest))
            continue;
        for (size_t k = 0; k < rest->states; k++)
            widen(&rest->line[rest->unknown[k]], rest->error[k]);
        return true;
    }
    return false;
}

static void allow_for_solver(struct lyap_rest *rest)
{
    for (size_t k = 0; k < rest->width - rest->contexts; k++) {
        size_t v = rest->argument[k];
        widen(&rest->line[v],
              SOLVER_ERROR * (rest->theorem->plant->variable[v].scale + fabs(rest->point[v])));
    }
}

/* Guards against enclosing another equilibrium than the one that a tick would use. */
static bool holds_both_ends(struct lyap_rest *rest, const struct lyap_interval *cell)
{
    for (int end = 0; end <= 1; end++) {
        if (!solve_at(rest, cell, end, rest->at_end, NULL))
            return false;
        for (size_t v = 0; v < rest->width; v++)
            if (!(rest->at_end[v] >= rest->line[v].range.lo &&
                  rest->at_end[v] <= rest->line[v].range.hi))
                return false;
    }
    return true;
}

static bool enclose(struct lyap_rest *rest, const struct lyap_interval *cell, size_t first)
{
    if (!rest->fixed && !solve_at(rest, cell, 0.5, rest->point, rest->slopes))
        return false;
    draw_lines(rest, cell, first);
    bool moves = false;
    for (size_t j = 0; j < rest->contexts; j++)
        moves |= !rest->fixed && cell[j].lo < cell[j].hi;
    if (moves && !enclose_motion(rest))
        return false;
    allow_for_solver(rest);
    return !moves || holds_both_ends(rest, cell);
}

const struct lyap_affine *lyap_rest_enclose(struct lyap_rest *rest,
                                            const struct lyap_interval *cell, size_t first)
{
    for (size_t j = 0; j < rest->contexts; j++) {
        rest->cached &= cell[j].lo == rest->cell[j].lo && cell[j].hi == rest->cell[j].hi;
        rest->cell[j] = cell[j];
    }
    if (!rest->cached)
        rest->enclosed = enclose(rest, cell, first);
    rest->cached = true;
    return rest->enclosed ? rest->line : NULL;
}

static bool is_fixed(struct lyap_rest *rest)
{
    const struct lyap_interval *range = rest->theorem->context;
    if (!solve_at(rest, range, 0.5, rest->point, NULL))
        return false;
    rest->fixed = true;
    draw_lines(rest, range, 0);
    if (!bound_residual(rest))
        return false;
    for (size_t i = 0; i < rest->states; i++)
        if (rest->residual[i] > STILL * rest->theorem->plant->variable[i].scale)
            return false;
    allow_for_solver(rest);
    return holds_both_ends(rest, range);
}

/* The states and inputs, and among them those that no setpoint fixes. */
static void list_variables(struct lyap_rest *rest)
{
    const struct lyap_plant *plant = rest->theorem->plant;
    for (size_t k = 0, unknowns = 0; k < plant->states + plant->inputs; k++) {
        bool commanded = false;
        rest->argument[k] = k < plant->states ? k : k + plant->contexts;
        for (size_t s = 0; s < plant->setpoints; s++)
            commanded |= plant->setpoint_state[s] == k;
        if (!commanded)
            rest->unknown[unknowns++] = rest->argument[k];
    }
}

static void allocate(struct lyap_rest *rest)
{
    size_t n = rest->states, width = rest->width;
    double **vectors[] = {&rest->point,    &rest->at_end, &rest->reach,
                          &rest->residual, &rest->error,  &rest->spread};
    double **matrices[] = {&rest->middle, &rest->inverse, &rest->product, &rest->slopes};
    for (size_t k = 0; k < LYAP_COUNT(vectors); k++)
        *vectors[k] = lyap_pool_doubles(&rest->pool, width);
    for (size_t k = 0; k < LYAP_COUNT(matrices); k++)
        *matrices[k] = lyap_pool_doubles(&rest->pool, width * width);
    rest->unknown = lyap_pool_alloc(&rest->pool, width, sizeof(size_t));
    rest->argument = lyap_pool_alloc(&rest->pool, width, sizeof(size_t));
    rest->line = lyap_pool_alloc(&rest->pool, 2 * width, sizeof *rest->line);
    rest->flat = rest->line + width;
    rest->jacobian = lyap_pool_alloc(&rest->pool, n * width, sizeof *rest->jacobian);
    rest->plant_work = lyap_pool_doubles(&rest->pool, lyap_plant_work_size(rest->theorem->plant));
}

struct lyap_rest *lyap_rest_new(const struct lyap_theorem *theorem)
{
    const struct lyap_plant *plant = theorem->plant;
    struct lyap_rest *rest = lyap_alloc(1, sizeof *rest);
    *rest = (struct lyap_rest){theorem, plant->states, plant->contexts,
                               .width = lyap_plant_point_size(plant)};
    allocate(rest);
    list_variables(rest);
    struct lyap_graph *graph = lyap_graph_new();
    lyap_node point = lyap_graph_input(graph, 1, rest->width);
    lyap_node rates =
        lyap_graph_columns(graph, lyap_plant_graph_rates(plant, graph, point), 0, plant->states);
    rest->tape = lyap_tape_new(graph, 1, &point, 1, &rates);
    rest->bounds = lyap_slope_bounder.open(rest->tape, D);
    lyap_graph_free(graph);
    rest->fixed = is_fixed(rest);
    return rest;
}

void lyap_rest_free(struct lyap_rest *rest)
{
    free(rest->bounds);
    lyap_tape_free(rest->tape);
    lyap_pool_free(rest->pool);
    free(rest);
}

bool lyap_rest_is_determined(const struct lyap_theorem *theorem)
{
    if (!theorem->plant->contexts || theorem->plant->setpoints == theorem->plant->inputs)
        return true;
    struct lyap_rest *rest = lyap_rest_new(theorem);
    bool fixed = rest->fixed;
    lyap_rest_free(rest);
    return fixed;
}
