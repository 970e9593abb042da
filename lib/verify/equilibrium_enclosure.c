#include "verify/equilibrium_enclosure.h"

#include "linalg/dense.h"
#include "math/solve.h"
#include "reference/reference.h"

#include <string.h>

#define D LYAP_BOX_DIMENSIONS
/* How near the equilibrium that a tick computes is taken to be to the exact one, relatively. */
#define SOLVER_ERROR 1e-9
#define STILL 1e-11 /* a rate under this many scales a second is rounding */
#define INFLATIONS 3

struct lyap_equilibrium_enclosure {
    const struct lyap_theorem *theorem;
    size_t states, contexts, width;
    void *bounds; /* of the states' rates at a point */
    bool fixed;   /* one equilibrium serves every context */
    bool cached, enclosed;
    struct lyap_interval cell[LYAP_MAX_CONTEXTS];
    struct lyap_affine *line, *flat;
    size_t *unknown, *argument;
    struct lyap_interval *jacobian;
    double *plant_work, *point, *at_end, *slopes;
    double *middle, *inverse, *product, *residual, *error, *spread, *reach;
};

/* d rates / d point[variable[k]] over the ranges of eq->flat, a few columns at a time. */
static bool enclose_jacobian(struct lyap_equilibrium_enclosure *eq, size_t count,
                             const size_t *variable)
{
    bool bounded = true;
    for (size_t first = 0; first < count && bounded; first += D) {
        size_t last = first + D < count ? first + D : count;
        for (size_t k = first; k < last; k++)
            eq->flat[variable[k]].slope[k - first] = 1;
        bounded = lyap_slope_bounder.run(eq->bounds, eq->flat);
        for (size_t k = first; k < last; k++) {
            eq->flat[variable[k]].slope[k - first] = 0;
            for (size_t i = 0; i < eq->states && bounded; i++) {
                eq->jacobian[i * count + k] = lyap_slope_bounder_slope(eq->bounds, i, k - first);
                bounded = lyap_interval_is_finite(eq->jacobian[i * count + k]);
            }
        }
    }
    return bounded;
}

const struct lyap_interval *lyap_enclose_system(struct lyap_equilibrium_enclosure *eq,
                                                const struct lyap_interval *cell)
{
    for (size_t v = 0; v < eq->width; v++)
        eq->flat[v] = lyap_affine_flat(v - eq->states < eq->contexts ? cell[v - eq->states]
                                                                     : lyap_interval_point(0));
    return enclose_jacobian(eq, eq->width - eq->contexts, eq->argument) ? eq->jacobian : NULL;
}

/* The plant's own solution at the cell's low end (0), its middle (0.5) or its high end (1). */
static bool solve_at(struct lyap_equilibrium_enclosure *eq, const struct lyap_interval *cell,
                     double share, double *point, double *slopes)
{
    double context[LYAP_MAX_CONTEXTS];
    for (size_t j = 0; j < eq->contexts; j++)
        context[j] = (1 - share) * cell[j].lo + share * cell[j].hi;
    return lyap_reference_point(eq->theorem->plant, eq->plant_work, context, eq->theorem->setpoint,
                                point, slopes);
}

static void widen(struct lyap_affine *line, double radius)
{
    line->radius = lyap_round_up(line->radius + radius);
    line->range = lyap_interval_widen(line->range, radius);
}

/* The tangent to the equilibrium, from eq->point and eq->slopes. */
static void draw_lines(struct lyap_equilibrium_enclosure *eq, const struct lyap_interval *cell,
                       size_t first)
{
    for (size_t v = 0; v < eq->width; v++) {
        struct lyap_affine *line = &eq->line[v];
        if (v - eq->states < eq->contexts) {
            *line = lyap_affine_along(cell[v - eq->states], first + v - eq->states);
            continue;
        }
        *line = lyap_affine_flat(lyap_interval_point(eq->point[v]));
        for (size_t j = 0; j < eq->contexts && !eq->fixed; j++) {
            line->slope[first + j] = eq->slopes[j * eq->width + v] * lyap_interval_radius(cell[j]);
            line->range = lyap_interval_widen(line->range, fabs(line->slope[first + j]));
        }
    }
}

static bool bound_residual(struct lyap_equilibrium_enclosure *eq)
{
    if (!lyap_slope_bounder.run(eq->bounds, eq->line))
        return false;
    for (size_t i = 0; i < eq->states; i++)
        eq->residual[i] = lyap_interval_magnitude(lyap_slope_bounder.range(eq->bounds, i));
    return true;
}

/* Over the tangent widened by eq->error: the Jacobian's middle, its inverse Y, and Y times it. */
static bool invert_jacobian(struct lyap_equilibrium_enclosure *eq)
{
    size_t n = eq->states;
    for (size_t v = 0; v < eq->width; v++)
        eq->flat[v] = lyap_affine_flat(eq->line[v].range);
    for (size_t k = 0; k < n; k++)
        widen(&eq->flat[eq->unknown[k]], eq->error[k]);
    if (!enclose_jacobian(eq, n, eq->unknown))
        return false;
    for (size_t at = 0; at < n * n; at++) {
        eq->middle[at] = eq->product[at] = lyap_interval_middle(eq->jacobian[at]);
        eq->inverse[at] = at % (n + 1) == 0;
    }
    if (!lyap_dense_divide(n, n, eq->inverse, eq->product))
        return false;
    lyap_matmul(n, n, n, eq->inverse, eq->middle, eq->product);
    return true;
}

/*
 * Krawczyk's test: if e - Y rates(tangent + e) stays within |e| <= error, an equilibrium lies
 * there at every context of the cell. Either way the error becomes twice what that map reaches.
 */
static bool contracts(struct lyap_equilibrium_enclosure *eq)
{
    size_t n = eq->states;
    double rounding = 4 * (double)(n + 2) * DBL_EPSILON, *reach = eq->reach;
    bool inside = true;
    for (size_t i = 0; i < n; i++) {
        eq->spread[i] = eq->residual[i];
        for (size_t k = 0; k < n; k++)
            eq->spread[i] += eq->error[k] * (lyap_interval_radius(eq->jacobian[i * n + k]) +
                                             rounding * fabs(eq->middle[i * n + k]));
    }
    for (size_t k = 0; k < n; k++) {
        reach[k] = 0;
        for (size_t i = 0; i < n; i++)
            reach[k] += fabs(eq->inverse[k * n + i]) * eq->spread[i] +
                        fabs((i == k) - eq->product[k * n + i]) * eq->error[i];
        reach[k] *= 1 + rounding;
        inside &= reach[k] < eq->error[k];
    }
    for (size_t k = 0; k < n; k++)
        eq->error[k] =
            inside ? reach[k]
                   : 2 * reach[k] + STILL * eq->theorem->plant->variable[eq->unknown[k]].scale;
    return inside;
}

static bool enclose_motion(struct lyap_equilibrium_enclosure *eq)
{
    if (!bound_residual(eq))
        return false;
    memset(eq->error, 0, eq->states * sizeof(double));
    for (int attempt = 0; attempt <= INFLATIONS && invert_jacobian(eq); attempt++) {
        if (!contracts(eq))
            continue;
        for (size_t k = 0; k < eq->states; k++)
            widen(&eq->line[eq->unknown[k]], eq->error[k]);
        return true;
    }
    return false;
}

static void allow_for_solver(struct lyap_equilibrium_enclosure *eq)
{
    for (size_t k = 0; k < eq->width - eq->contexts; k++) {
        size_t v = eq->argument[k];
        widen(&eq->line[v],
              SOLVER_ERROR * (eq->theorem->plant->variable[v].scale + fabs(eq->point[v])));
    }
}

/* Guards against enclosing another equilibrium than the one that a tick would use. */
static bool holds_both_ends(struct lyap_equilibrium_enclosure *eq, const struct lyap_interval *cell)
{
    for (int end = 0; end <= 1; end++) {
        if (!solve_at(eq, cell, end, eq->at_end, NULL))
            return false;
        for (size_t v = 0; v < eq->width; v++)
            if (!(eq->at_end[v] >= eq->line[v].range.lo && eq->at_end[v] <= eq->line[v].range.hi))
                return false;
    }
    return true;
}

static bool enclose(struct lyap_equilibrium_enclosure *eq, const struct lyap_interval *cell,
                    size_t first)
{
    if (!eq->fixed && !solve_at(eq, cell, 0.5, eq->point, eq->slopes))
        return false;
    draw_lines(eq, cell, first);
    bool moves = false;
    for (size_t j = 0; j < eq->contexts; j++)
        moves |= !eq->fixed && cell[j].lo < cell[j].hi;
    if (moves && !enclose_motion(eq))
        return false;
    allow_for_solver(eq);
    return !moves || holds_both_ends(eq, cell);
}

const struct lyap_affine *lyap_enclose_equilibrium(struct lyap_equilibrium_enclosure *eq,
                                                   const struct lyap_interval *cell, size_t first)
{
    for (size_t j = 0; j < eq->contexts; j++) {
        eq->cached &= cell[j].lo == eq->cell[j].lo && cell[j].hi == eq->cell[j].hi;
        eq->cell[j] = cell[j];
    }
    if (!eq->cached)
        eq->enclosed = enclose(eq, cell, first);
    eq->cached = true;
    return eq->enclosed ? eq->line : NULL;
}

static bool is_fixed(struct lyap_equilibrium_enclosure *eq)
{
    const struct lyap_interval *range = eq->theorem->context;
    if (!solve_at(eq, range, 0.5, eq->point, NULL))
        return false;
    eq->fixed = true;
    draw_lines(eq, range, 0);
    if (!bound_residual(eq))
        return false;
    for (size_t i = 0; i < eq->states; i++)
        if (eq->residual[i] > STILL * eq->theorem->plant->variable[i].scale)
            return false;
    allow_for_solver(eq);
    return holds_both_ends(eq, range);
}

/* The states and inputs, and among them those that no setpoint fixes. */
static void list_variables(struct lyap_equilibrium_enclosure *eq)
{
    const struct lyap_plant *plant = eq->theorem->plant;
    for (size_t k = 0, unknowns = 0; k < plant->states + plant->inputs; k++) {
        bool commanded = false;
        eq->argument[k] = k < plant->states ? k : k + plant->contexts;
        for (size_t s = 0; s < plant->setpoints; s++)
            commanded |= plant->setpoint_state[s] == k;
        if (!commanded)
            eq->unknown[unknowns++] = eq->argument[k];
    }
}

static void allocate(struct lyap_pool **pool, struct lyap_equilibrium_enclosure *eq)
{
    size_t n = eq->states, width = eq->width;
    double **vectors[] = {&eq->point,    &eq->at_end, &eq->reach,
                          &eq->residual, &eq->error,  &eq->spread};
    double **matrices[] = {&eq->middle, &eq->inverse, &eq->product, &eq->slopes};
    for (size_t k = 0; k < LYAP_COUNT(vectors); k++)
        *vectors[k] = lyap_pool_doubles(pool, width);
    for (size_t k = 0; k < LYAP_COUNT(matrices); k++)
        *matrices[k] = lyap_pool_doubles(pool, width * width);
    eq->unknown = lyap_pool_alloc(pool, width, sizeof(size_t));
    eq->argument = lyap_pool_alloc(pool, width, sizeof(size_t));
    eq->line = lyap_pool_alloc(pool, 2 * width, sizeof *eq->line);
    eq->flat = eq->line + width;
    eq->jacobian = lyap_pool_alloc(pool, n * width, sizeof *eq->jacobian);
    eq->plant_work = lyap_pool_doubles(pool, lyap_plant_work_size(eq->theorem->plant));
}

struct lyap_equilibrium_enclosure *
lyap_equilibrium_enclosure_new(struct lyap_pool **pool, const struct lyap_theorem *theorem)
{
    const struct lyap_plant *plant = theorem->plant;
    struct lyap_equilibrium_enclosure *eq = lyap_pool_alloc(pool, 1, sizeof *eq);
    *eq = (struct lyap_equilibrium_enclosure){theorem, plant->states, plant->contexts,
                                              .width = lyap_plant_point_size(plant)};
    allocate(pool, eq);
    list_variables(eq);
    struct lyap_graph *graph = lyap_graph_new();
    lyap_node point = lyap_graph_input(graph, 1, eq->width);
    lyap_node rates =
        lyap_graph_columns(graph, lyap_plant_graph_rates(plant, graph, point), 0, plant->states);
    const struct lyap_tape *tape = lyap_tape_new(pool, graph, 1, &point, 1, &rates);
    eq->bounds = lyap_pool_adopt(pool, lyap_slope_bounder.open(tape, D));
    lyap_graph_free(graph);
    eq->fixed = is_fixed(eq);
    return eq;
}

bool lyap_equilibrium_is_determined(const struct lyap_theorem *theorem)
{
    if (!theorem->plant->contexts || theorem->plant->setpoints == theorem->plant->inputs)
        return true;
    struct lyap_pool *pool = NULL;
    bool fixed = lyap_equilibrium_enclosure_new(&pool, theorem)->fixed;
    lyap_pool_free(pool);
    return fixed;
}
