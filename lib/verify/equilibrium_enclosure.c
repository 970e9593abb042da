#include "verify/equilibrium_enclosure.h"

#include "linalg/dense.h"
#include "math/solve.h"
#include "verify/jacobian_enclosure.h"

#include <string.h>

/* How near the equilibrium that a tick computes is taken to be to the exact one, relatively. */
#define SOLVER_ERROR 1e-9
#define STILL 1e-11 /* a rate under this many scales a second is rounding */
#define INFLATIONS 3

struct lyap_equilibrium_enclosure {
    const struct lyap_theorem *theorem;
    size_t states, coordinates, width;
    struct lyap_jacobian_enclosure rates;
    bool fixed; /* nothing moves with the operating point but its own variables */
    bool cached, enclosed;
    struct lyap_interval cell[LYAP_MAX_CONTEXTS];
    struct lyap_affine *line;
    size_t *unknown;
    struct lyap_interval *box;
    const struct lyap_interval *jacobian;
    double *plant_work, *point, *at_end, *slopes;
    double *middle, *inverse, *product, *residual, *error, *spread, *reach;
};

/* The plant's own solution at the cell's low end (0), its middle (0.5) or its high end (1). */
static bool solve_at(struct lyap_equilibrium_enclosure *eq, const struct lyap_interval *cell,
                     double share, double *point, double *slopes)
{
    double operating[LYAP_MAX_CONTEXTS];
    for (size_t j = 0; j < eq->coordinates; j++)
        operating[j] = (1 - share) * cell[j].lo + share * cell[j].hi;
    return lyap_theorem_equilibrium(eq->theorem, eq->plant_work, operating, point, slopes);
}

/* The solver gives slopes in the context alone. A secant will do, since the test checks the line.
 */
static bool find_setpoint_slopes(struct lyap_equilibrium_enclosure *eq,
                                 const struct lyap_interval *cell)
{
    double operating[LYAP_MAX_CONTEXTS];
    for (size_t j = 0; j < eq->coordinates; j++)
        operating[j] = lyap_interval_middle(cell[j]);
    for (size_t j = eq->theorem->plant->contexts; j < eq->coordinates; j++) {
        double *slope = eq->slopes + j * eq->width, span = cell[j].hi - cell[j].lo;
        double *ends[] = {eq->at_end, slope};
        for (int end = 0; end < 2; end++) {
            operating[j] = end ? cell[j].hi : cell[j].lo;
            if (!lyap_theorem_equilibrium(eq->theorem, eq->plant_work, operating, ends[end], NULL))
                return false;
        }
        operating[j] = lyap_interval_middle(cell[j]);
        for (size_t v = 0; v < eq->width; v++)
            slope[v] = span > 0 ? (slope[v] - eq->at_end[v]) / span : 0;
    }
    return true;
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
        *line = lyap_affine_flat(lyap_interval_point(eq->point[v]));
        for (size_t j = 0; j < eq->coordinates && !eq->fixed; j++) {
            line->slope[first + j] = eq->slopes[j * eq->width + v] * lyap_interval_radius(cell[j]);
            line->range = lyap_interval_widen(line->range, fabs(line->slope[first + j]));
        }
    }
    for (size_t j = 0; j < eq->coordinates; j++)
        eq->line[eq->theorem->variable[j]] = lyap_affine_along(cell[j], first + j);
}

static bool bound_residual(struct lyap_equilibrium_enclosure *eq)
{
    if (!lyap_slope_bounder.run(eq->rates.bounds, eq->line))
        return false;
    for (size_t i = 0; i < eq->states; i++)
        eq->residual[i] = lyap_interval_magnitude(lyap_slope_bounder.range(eq->rates.bounds, i));
    return true;
}

/* Over the tangent widened by eq->error: the Jacobian's middle, its inverse Y, and Y times it. */
static bool invert_jacobian(struct lyap_equilibrium_enclosure *eq)
{
    size_t n = eq->states;
    for (size_t v = 0; v < eq->width; v++)
        eq->box[v] = eq->line[v].range;
    for (size_t k = 0; k < n; k++)
        eq->box[eq->unknown[k]] = lyap_interval_widen(eq->box[eq->unknown[k]], eq->error[k]);
    eq->jacobian = lyap_enclose_jacobian(&eq->rates, eq->box, n, eq->unknown);
    if (!eq->jacobian)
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
    const struct lyap_plant *plant = eq->theorem->plant;
    for (size_t v = 0; v < eq->width; v++)
        if (v - plant->states >= plant->contexts)
            widen(&eq->line[v], SOLVER_ERROR * (plant->variable[v].scale + fabs(eq->point[v])));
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
    if (!eq->fixed &&
        !(solve_at(eq, cell, 0.5, eq->point, eq->slopes) && find_setpoint_slopes(eq, cell)))
        return false;
    draw_lines(eq, cell, first);
    bool moves = false;
    for (size_t j = 0; j < eq->coordinates; j++)
        moves |= !eq->fixed && cell[j].lo < cell[j].hi;
    if (moves && !enclose_motion(eq))
        return false;
    allow_for_solver(eq);
    return !moves || holds_both_ends(eq, cell);
}

const struct lyap_affine *lyap_enclose_equilibrium(struct lyap_equilibrium_enclosure *eq,
                                                   const struct lyap_interval *cell, size_t first)
{
    for (size_t j = 0; j < eq->coordinates; j++) {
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
    const struct lyap_interval *range = eq->theorem->range;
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

/* The states and inputs that no setpoint fixes. */
static void list_unknowns(struct lyap_equilibrium_enclosure *eq)
{
    const struct lyap_plant *plant = eq->theorem->plant;
    for (size_t k = 0, unknowns = 0; k < plant->states + plant->inputs; k++) {
        bool commanded = false;
        for (size_t s = 0; s < plant->setpoints; s++)
            commanded |= plant->setpoint_state[s] == k;
        if (!commanded)
            eq->unknown[unknowns++] = k < plant->states ? k : k + plant->contexts;
    }
}

static void allocate(struct lyap_pool **pool, struct lyap_equilibrium_enclosure *eq)
{
    size_t width = eq->width;
    double **vectors[] = {&eq->point,    &eq->at_end, &eq->reach,
                          &eq->residual, &eq->error,  &eq->spread};
    double **matrices[] = {&eq->middle, &eq->inverse, &eq->product, &eq->slopes};
    for (size_t k = 0; k < LYAP_COUNT(vectors); k++)
        *vectors[k] = lyap_pool_doubles(pool, width);
    for (size_t k = 0; k < LYAP_COUNT(matrices); k++)
        *matrices[k] = lyap_pool_doubles(pool, width * width);
    eq->unknown = lyap_pool_alloc(pool, width, sizeof(size_t));
    eq->line = lyap_pool_alloc(pool, width, sizeof *eq->line);
    eq->box = lyap_pool_alloc(pool, width, sizeof *eq->box);
    eq->plant_work = lyap_pool_doubles(pool, lyap_plant_work_size(eq->theorem->plant));
}

struct lyap_equilibrium_enclosure *
lyap_equilibrium_enclosure_new(struct lyap_pool **pool, const struct lyap_theorem *theorem)
{
    const struct lyap_plant *plant = theorem->plant;
    struct lyap_equilibrium_enclosure *eq = lyap_pool_alloc(pool, 1, sizeof *eq);
    *eq = (struct lyap_equilibrium_enclosure){theorem, plant->states, theorem->coordinates,
                                              .width = lyap_plant_point_size(plant)};
    allocate(pool, eq);
    list_unknowns(eq);
    eq->rates = lyap_jacobian_enclosure_open(pool, theorem, LYAP_FUNCTION_RATES);
    eq->fixed = is_fixed(eq);
    return eq;
}

bool lyap_equilibrium_is_determined(const struct lyap_theorem *theorem)
{
    if (!theorem->coordinates || theorem->plant->setpoints == theorem->plant->inputs)
        return true;
    struct lyap_pool *pool = NULL;
    bool fixed = lyap_equilibrium_enclosure_new(&pool, theorem)->fixed;
    lyap_pool_free(pool);
    return fixed;
}
