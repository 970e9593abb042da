/*
 * Equilibria by Newton's method. Its linear systems differ from the factored one only in the
 * nonlinear rows, so a Krylov method on those factors ends after about as many iterations.
 */
#include "plant/dynamics.h"

#include "math/kernels.h"
#include "plant/equilibrium.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define NEWTON_STEPS 40
#define HALVINGS 12
#define KRYLOV_STEPS 16
#define FACTORINGS 8
/* Shares of the scaled point: what is mere rounding, and what imbalance still counts as rest. */
#define ROUNDING 1e-13
#define AT_REST 1e-9
#define NUDGE 0.1

struct newton_solver {
    const struct lyap_plant *plant;
    const struct lyap_balance *balance;
    const struct lyap_map *map;
    size_t variables;
    double *work, *rates, *forward, *residual, *move, *trial;
};

static struct newton_solver search_in(const struct lyap_plant *plant, double *work)
{
    return (struct newton_solver){.plant = plant,
                                  .balance = &plant->dynamics->balance,
                                  .map = &plant->dynamics->state_rates,
                                  .variables = lyap_plant_point_size(plant),
                                  .work = work,
                                  .rates = work + plant->dynamics->at.newton.rates,
                                  .forward = work + plant->dynamics->at.newton.forward,
                                  .residual = work + plant->dynamics->at.newton.residual,
                                  .move = work + plant->dynamics->at.newton.move,
                                  .trial = work + plant->dynamics->at.newton.trial};
}

size_t lyap_krylov_steps(const struct lyap_map *map)
{
    return map->nonlinear_rows < KRYLOV_STEPS ? map->nonlinear_rows + 1 : KRYLOV_STEPS;
}

static double product(const struct newton_solver *search, const double *a, const double *b)
{
    const double *weight = search->balance->weight;
    double sum = 0;
    for (size_t v = 0; v < search->variables; v++)
        sum += a[v] * weight[v] * b[v] * weight[v];
    return sum;
}

/* The greatest scaled state or input. */
static double size_of(const struct newton_solver *search, const double *point)
{
    const struct lyap_plant *plant = search->plant;
    double size = 0;
    for (size_t v = 0; v < search->variables; v++) {
        double scaled = fabs(point[v]) * search->balance->weight[v];
        if (scaled > size && (v < plant->states || v >= lyap_plant_order(plant)))
            size = scaled;
    }
    return size;
}

/* Turns `rates` into `out`, the move that the factors hold responsible for them. */
static void precondition(const struct newton_solver *search, double *out)
{
    lyap_balance_solve(search->balance, search->plant, search->rates, search->forward, out);
}

/* The move that cancels `residual`, which it uses up, at the linearisation in `work` (Orthodir). */
static void solve(const struct newton_solver *search, double *move)
{
    size_t variables = search->variables, steps = lyap_krylov_steps(search->map);
    double *basis = search->work + search->plant->dynamics->at.newton.krylov_basis;
    double *residual = search->residual, enough = product(search, residual, residual);
    const double *seed = residual;
    enough *= ROUNDING * ROUNDING;
    memset(move, 0, variables * sizeof *move);
    for (size_t k = 0; k < steps && product(search, residual, residual) > enough; k++) {
        double *direction = basis + 2 * k * variables, *effect = direction + variables;
        memcpy(direction, seed, variables * sizeof *direction);
        lyap_sparse_apply(&search->map->linear, direction, search->rates);
        lyap_map_tangent_add(search->map, search->work, direction, search->rates);
        precondition(search, effect);
        double before = product(search, effect, effect);
        for (const double *old = basis; old < direction; old += 2 * variables)
            lyap_axpy(2 * variables, -product(search, old + variables, effect), old, direction);
        double length = sqrt(product(search, effect, effect));
        if (!(length > ROUNDING * sqrt(before)))
            return;
        for (size_t v = 0; v < 2 * variables; v++)
            direction[v] /= length;
        double amount = product(search, effect, residual);
        lyap_axpy(variables, -amount, direction, move);
        lyap_axpy(variables, -amount, effect, residual);
        seed = effect;
    }
}

/* How far the point seems from rest, leaving `residual` ready for solve(). */
static double distance(const struct newton_solver *search, const double *point)
{
    lyap_map_evaluate(search->map, search->work, point, search->rates);
    if (lyap_dot(search->plant->states, search->rates, search->rates) == 0)
        return 0;
    precondition(search, search->residual);
    return sqrt(product(search, search->residual, search->residual));
}

/* What is zero but for rounding becomes zero, where friction and dead-bands need it to be. */
static void try_move(const struct newton_solver *search, const double *point, double share)
{
    double noise = 10 * ROUNDING * fmax(size_of(search, point), size_of(search, search->move));
    for (size_t v = 0; v < search->variables; v++) {
        double moved = point[v] + share * search->move[v];
        bool rounding = search->move[v] != 0 && fabs(moved) * search->balance->weight[v] < noise;
        search->trial[v] = rounding ? 0 : moved;
    }
}

static void newton(const struct newton_solver *search, double *point)
{
    double left = distance(search, point);
    for (int step = 0; step < NEWTON_STEPS && left > ROUNDING * size_of(search, point); step++) {
        int halvings = left > AT_REST * size_of(search, point) ? HALVINGS : 1;
        double after = left;
        lyap_map_linearise(search->map, search->work, point);
        solve(search, search->move);
        for (int k = 0; k < halvings && !(after < left); k++) {
            try_move(search, point, ldexp(1, -k));
            after = distance(search, search->trial);
        }
        if (!(after < left))
            return;
        left = after;
        memcpy(point, search->trial, search->variables * sizeof *point);
    }
}

/* The state whose rate is furthest from zero, or `states` if all are at rest. */
static size_t restless_state(const struct newton_solver *search, const double *point)
{
    size_t states = search->plant->states, worst = states;
    double most = AT_REST * (1 + size_of(search, point));
    lyap_map_evaluate(search->map, search->work, point, search->rates);
    for (size_t k = 0; k < states; k++) {
        double imbalance = fabs(search->rates[k]) * search->balance->row_scale[k];
        if (!isfinite(imbalance))
            return k;
        if (imbalance > most) {
            most = imbalance;
            worst = k;
        }
    }
    return worst;
}

/* The first state or input that is out of bounds, or NULL. */
static const struct lyap_variable *out_of_bounds(const struct lyap_plant *plant,
                                                 const double *point)
{
    for (size_t v = 0; v < lyap_plant_point_size(plant); v++) {
        const struct lyap_variable *variable = &plant->variable[v];
        double slack = AT_REST * variable->scale, low = point[v] + slack, high = point[v] - slack;
        bool context = v >= plant->states && v < lyap_plant_order(plant);
        if (!context && !(low >= variable->min && low >= variable->limit_min &&
                          high <= variable->max && high <= variable->limit_max))
            return variable;
    }
    return NULL;
}

static void find_slopes(const struct newton_solver *search, const double *point, double *slopes)
{
    const struct lyap_plant *plant = search->plant;
    lyap_map_linearise(search->map, search->work, point);
    for (size_t j = 0; j < plant->contexts; j++) {
        double *row = slopes + j * search->variables;
        lyap_map_column(search->map, search->work, plant->states + j, search->rates);
        memset(row, 0, search->variables * sizeof *row);
        if (lyap_dot(plant->states, search->rates, search->rates) != 0) {
            precondition(search, search->residual);
            solve(search, row);
        }
        row[plant->states + j] = 1;
    }
}

bool lyap_equilibrium_solve(const struct lyap_plant *plant, double *work, const double *context,
                            const double *setpoint, double *point, double *slopes)
{
    struct newton_solver search = search_in(plant, work);
    /* Built aside, since the context may be part of `point`. */
    double *start = search.trial;
    memcpy(start, plant->dynamics->nominal, search.variables * sizeof *start);
    for (size_t j = 0; j < plant->contexts; j++)
        start[plant->states + j] = context[j];
    for (size_t k = 0; k < plant->setpoints; k++)
        start[plant->setpoint_state[k]] = setpoint[k];
    memcpy(point, start, search.variables * sizeof *point);
    newton(&search, point);
    if (slopes)
        find_slopes(&search, point, slopes);
    return restless_state(&search, point) == plant->states && !out_of_bounds(plant, point);
}

/* Moves off a point where slopes vanish, as that of i^2 does at 0, towards the middle. */
static void nudge(const struct lyap_plant *plant, double *point)
{
    for (size_t v = 0; v < lyap_plant_point_size(plant); v++) {
        const struct lyap_variable *variable = &plant->variable[v];
        double step = NUDGE * fmin(plant->dynamics->balance.unit[v], variable->max - variable->min);
        point[v] += point[v] > (variable->min + variable->max) / 2 ? -step : step;
    }
}

static void pin(const struct lyap_plant *plant, double *point)
{
    for (size_t v = plant->states; v < lyap_plant_order(plant); v++)
        point[v] = (plant->variable[v].min + plant->variable[v].max) / 2;
    for (size_t k = 0; k < plant->setpoints; k++)
        point[plant->setpoint_state[k]] = plant->setpoint_default[k];
}

/* Leaves the best point in `rest`, factored there if it is at rest. Returns restless_state(). */
static size_t find_rest(struct lyap_plant *plant, const struct newton_solver *search)
{
    struct lyap_balance *balance = &plant->dynamics->balance;
    double *point = plant->dynamics->nominal, *before = lyap_doubles(search->variables);
    size_t bytes = search->variables * sizeof *point, restless = 0;
    bool moved = true;
    for (int round = 0; round < FACTORINGS; round++) {
        if (!moved)
            nudge(plant, point);
        pin(plant, point);
        memcpy(before, point, bytes);
        lyap_map_linearise(search->map, search->work, point);
        lyap_balance_factor(balance, plant, search->work);
        newton(search, point);
        restless = restless_state(search, point);
        moved = false;
        for (size_t v = 0; v < search->variables; v++)
            moved |= fabs(point[v] - before[v]) * balance->weight[v] > AT_REST;
        if (!search->map->terms.count || (restless == plant->states && !moved))
            break;
    }
    free(before);
    return restless;
}

static int explain(const struct lyap_plant *plant, const struct lyap_place *rate_place,
                   size_t restless, struct lyap_error *error)
{
    const char *held = plant->variable[plant->setpoint_state[0]].name;
    const double *rest = lyap_plant_nominal(plant);
    if (restless < plant->states)
        return lyap_fail_at(error, rate_place[restless],
                            "no equilibrium: with %s at %g, nothing was found that brings the rate "
                            "of %s to 0; check it, or give 'setpoint' to another state or value, "
                            "or an 'initial' nearer to rest",
                            held, plant->setpoint_default[0], plant->variable[restless].name);
    const struct lyap_variable *outside = out_of_bounds(plant, rest);
    if (!outside)
        return 0;
    return lyap_fail_at(error, outside->place,
                        "no equilibrium within limits: with %s at %g, rest needs %s = %g, which is "
                        "outside [%g, %g]; widen that, or give another 'setpoint'",
                        held, plant->setpoint_default[0], outside->name,
                        rest[outside - plant->variable], fmax(outside->min, outside->limit_min),
                        fmin(outside->max, outside->limit_max));
}

int lyap_equilibrium_prepare(struct lyap_plant *plant, const struct lyap_place *rate_place,
                             struct lyap_error *error)
{
    struct lyap_dynamics *dynamics = plant->dynamics;
    dynamics->nominal = lyap_pool_doubles(&dynamics->scope.pool, lyap_plant_point_size(plant));
    for (size_t v = 0; v < lyap_plant_point_size(plant); v++)
        dynamics->nominal[v] = plant->variable[v].initial;
    struct newton_solver search = search_in(plant, lyap_doubles(dynamics->work_size));
    size_t restless = find_rest(plant, &search);
    free(search.work);
    return explain(plant, rate_place, restless, error);
}
