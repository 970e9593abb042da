/*
 * Equilibria by a damped Newton-Krylov method. The Jacobian differs from the factored nominal one
 * only in the nonlinear rows, so Orthodir, preconditioned with those factors, ends after about as
 * many iterations as there are such rows. A small or dense plant does better with new factors.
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
/* Shares of the scaled point: what is mere rounding, and what residual counts as equilibrium. */
#define ROUNDING 1e-13
#define TOLERANCE 1e-9
#define NUDGE 0.1

struct newton_solver {
    const struct lyap_plant *plant;
    const struct lyap_equilibrium_jacobian *factors;
    const struct lyap_map *map;
    size_t variables;
    const double *disturbance; /* added to the states' rates; NULL for none */
    double *work, *rates, *forward, *residual, *move, *trial;
};

static struct newton_solver solver_in(const struct lyap_plant *plant, double *work)
{
    return (struct newton_solver){.plant = plant,
                                  .factors = &plant->dynamics->factors,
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

static double inner_product(const struct newton_solver *solver, const double *a, const double *b)
{
    const double *weight = solver->factors->weight;
    double sum = 0;
    for (size_t v = 0; v < solver->variables; v++)
        sum += a[v] * weight[v] * b[v] * weight[v];
    return sum;
}

/* The greatest scaled state or input. */
static double max_norm(const struct newton_solver *solver, const double *point)
{
    const struct lyap_plant *plant = solver->plant;
    double size = 0;
    for (size_t v = 0; v < solver->variables; v++) {
        double scaled = fabs(point[v]) * solver->factors->weight[v];
        if (scaled > size && (v < plant->states || v >= lyap_plant_order(plant)))
            size = scaled;
    }
    return size;
}

/* Turns `rates` into `out`, the move that would cause them by the nominal Jacobian. */
static void precondition(const struct newton_solver *solver, double *out)
{
    lyap_equilibrium_jacobian_solve(solver->factors, solver->plant, solver->rates, solver->forward,
                                    out);
}

/* The move that cancels `residual`, which it uses up, at the linearisation in `work` (Orthodir). */
static void solve_iteratively(const struct newton_solver *solver, double *move)
{
    size_t variables = solver->variables, steps = lyap_krylov_steps(solver->map);
    double *basis = solver->work + solver->plant->dynamics->at.newton.krylov_basis;
    double *residual = solver->residual, enough = inner_product(solver, residual, residual);
    const double *seed = residual;
    enough *= ROUNDING * ROUNDING;
    memset(move, 0, variables * sizeof *move);
    for (size_t k = 0; k < steps && inner_product(solver, residual, residual) > enough; k++) {
        double *direction = basis + 2 * k * variables, *effect = direction + variables;
        memcpy(direction, seed, variables * sizeof *direction);
        lyap_sparse_apply(&solver->map->linear, direction, solver->rates);
        lyap_map_tangent_add(solver->map, solver->work, direction, solver->rates);
        precondition(solver, effect);
        double before = inner_product(solver, effect, effect);
        for (const double *old = basis; old < direction; old += 2 * variables)
            lyap_axpy(2 * variables, -inner_product(solver, old + variables, effect), old,
                      direction);
        double length = sqrt(inner_product(solver, effect, effect));
        if (!(length > ROUNDING * sqrt(before)))
            return;
        for (size_t v = 0; v < 2 * variables; v++)
            direction[v] /= length;
        double amount = inner_product(solver, effect, residual);
        lyap_axpy(variables, -amount, direction, move);
        lyap_axpy(variables, -amount, effect, residual);
        seed = effect;
    }
}

/* A dense Jacobian is factored afresh on the nominal basis, unless the inputs are redundant. */
static void linearise(const struct newton_solver *solver, const double *point,
                      struct lyap_dense_factors *dense)
{
    lyap_map_linearise(solver->map, solver->work, point);
    dense->lu = solver->work + solver->plant->dynamics->at.columns.now;
    dense->is_valid = lyap_has_dense_jacobian(solver->map) && !solver->factors->nullity &&
                      lyap_equilibrium_jacobian_refactor(solver->factors, solver->plant,
                                                         solver->work, solver->forward, dense);
}

/* The move that cancels `rates`, of which `residual` is the preconditioned form. */
static void solve(const struct newton_solver *solver, const struct lyap_dense_factors *dense,
                  double *move)
{
    if (dense->is_valid)
        lyap_equilibrium_jacobian_cancel(solver->factors, solver->plant, dense, solver->rates,
                                         solver->forward, move);
    else
        solve_iteratively(solver, move);
}

/* The size of the preconditioned residual, leaving `residual` ready for solve(). */
static double residual_norm(const struct newton_solver *solver, const double *point)
{
    lyap_map_evaluate(solver->map, solver->work, point, solver->rates);
    if (solver->disturbance)
        lyap_axpy(solver->plant->states, 1, solver->disturbance, solver->rates);
    if (lyap_dot(solver->plant->states, solver->rates, solver->rates) == 0)
        return 0;
    precondition(solver, solver->residual);
    return sqrt(inner_product(solver, solver->residual, solver->residual));
}

/* What is zero but for rounding becomes zero, where friction and dead-bands need it to be. */
static void try_move(const struct newton_solver *solver, const double *point, double share)
{
    double noise = 10 * ROUNDING * fmax(max_norm(solver, point), max_norm(solver, solver->move));
    for (size_t v = 0; v < solver->variables; v++) {
        double moved = point[v] + share * solver->move[v];
        bool rounding = solver->move[v] != 0 && fabs(moved) * solver->factors->weight[v] < noise;
        solver->trial[v] = rounding ? 0 : moved;
    }
}

static void newton(const struct newton_solver *solver, double *point)
{
    double left = residual_norm(solver, point);
    for (int step = 0; step < NEWTON_STEPS && left > ROUNDING * max_norm(solver, point); step++) {
        int halvings = left > TOLERANCE * max_norm(solver, point) ? HALVINGS : 1;
        double after = left;
        struct lyap_dense_factors dense;
        linearise(solver, point, &dense);
        solve(solver, &dense, solver->move);
        for (int k = 0; k < halvings && !(after < left); k++) {
            try_move(solver, point, ldexp(1, -k));
            after = residual_norm(solver, solver->trial);
        }
        if (!(after < left))
            return;
        left = after;
        memcpy(point, solver->trial, solver->variables * sizeof *point);
    }
}

/* The state whose rate is furthest from zero, or `states` at an equilibrium. */
static size_t worst_state(const struct newton_solver *solver, const double *point)
{
    size_t states = solver->plant->states, worst = states;
    double most = TOLERANCE * (1 + max_norm(solver, point));
    lyap_map_evaluate(solver->map, solver->work, point, solver->rates);
    for (size_t k = 0; k < states; k++) {
        double scaled_rate = fabs(solver->rates[k]) * solver->factors->row_scale[k];
        if (!isfinite(scaled_rate))
            return k;
        if (scaled_rate > most) {
            most = scaled_rate;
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
        double slack = TOLERANCE * variable->scale, low = point[v] + slack, high = point[v] - slack;
        bool context = v >= plant->states && v < lyap_plant_order(plant);
        if (!context && !(low >= variable->min && low >= variable->limit_min &&
                          high <= variable->max && high <= variable->limit_max))
            return variable;
    }
    return NULL;
}

bool lyap_equilibrium_is_within(const struct lyap_plant *plant, const double *point)
{
    return !out_of_bounds(plant, point);
}

void lyap_inverse_open(struct lyap_inverse *inverse, const struct lyap_plant *plant, double *work,
                       const double *point)
{
    struct newton_solver solver = solver_in(plant, work);
    inverse->plant = plant;
    inverse->work = work;
    linearise(&solver, point, &inverse->dense);
}

/* The move that cancels the solver's `rates`. */
static void cancel_rates(const struct newton_solver *solver, const struct lyap_dense_factors *dense,
                         double *move)
{
    memset(move, 0, solver->variables * sizeof *move);
    if (lyap_dot(solver->plant->states, solver->rates, solver->rates) != 0) {
        precondition(solver, solver->residual);
        solve(solver, dense, move);
    }
}

void lyap_inverse_move(const struct lyap_inverse *inverse, const double *change, double *move)
{
    struct newton_solver solver = solver_in(inverse->plant, inverse->work);
    for (size_t i = 0; i < inverse->plant->states; i++)
        solver.rates[i] = -change[i];
    cancel_rates(&solver, &inverse->dense, move);
}

void lyap_inverse_slope(const struct lyap_inverse *inverse, size_t variable, double *slope)
{
    struct newton_solver solver = solver_in(inverse->plant, inverse->work);
    lyap_map_column(solver.map, solver.work, variable, solver.rates);
    cancel_rates(&solver, &inverse->dense, slope);
    slope[variable] = 1;
}

static void find_sensitivity(const struct newton_solver *solver, const double *point,
                             double *sensitivity)
{
    const struct lyap_plant *plant = solver->plant;
    struct lyap_inverse inverse;
    lyap_inverse_open(&inverse, plant, solver->work, point);
    for (size_t j = 0; j < plant->contexts; j++)
        lyap_inverse_slope(&inverse, plant->states + j, sensitivity + j * solver->variables);
}

bool lyap_equilibrium_solve(const struct lyap_plant *plant, double *work, const double *context,
                            const double *setpoint, double *point, double *sensitivity)
{
    struct newton_solver solver = solver_in(plant, work);
    /* Built aside, since the context may be part of `point`. */
    double *start = solver.trial;
    memcpy(start, plant->dynamics->nominal, solver.variables * sizeof *start);
    for (size_t j = 0; j < plant->contexts; j++)
        start[plant->states + j] = context[j];
    for (size_t k = 0; k < plant->setpoints; k++)
        start[plant->setpoint_state[k]] = setpoint[k];
    memcpy(point, start, solver.variables * sizeof *point);
    newton(&solver, point);
    if (sensitivity)
        find_sensitivity(&solver, point, sensitivity);
    return worst_state(&solver, point) == plant->states && !out_of_bounds(plant, point) &&
           !lyap_constraint_broken(plant, work, point);
}

void lyap_equilibrium_disturb(const struct lyap_plant *plant, double *work,
                              const double *disturbance, double *point)
{
    struct newton_solver solver = solver_in(plant, work);
    solver.disturbance = disturbance;
    newton(&solver, point);
}

/* Moves off a point where derivatives vanish, as that of i^2 does at 0, towards the middle. */
static void nudge(const struct lyap_plant *plant, double *point)
{
    for (size_t v = 0; v < lyap_plant_point_size(plant); v++) {
        const struct lyap_variable *variable = &plant->variable[v];
        double step = NUDGE * fmin(plant->dynamics->factors.unit[v], variable->max - variable->min);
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

/* Leaves the best point in `nominal`, factored if it is an equilibrium. Returns worst_state(). */
static size_t find_nominal(struct lyap_plant *plant, const struct newton_solver *solver)
{
    struct lyap_equilibrium_jacobian *factors = &plant->dynamics->factors;
    double *point = plant->dynamics->nominal, *before = lyap_doubles(solver->variables);
    size_t bytes = solver->variables * sizeof *point, worst = 0;
    bool moved = true;
    for (int round = 0; round < FACTORINGS; round++) {
        if (!moved)
            nudge(plant, point);
        pin(plant, point);
        memcpy(before, point, bytes);
        lyap_map_linearise(solver->map, solver->work, point);
        lyap_equilibrium_jacobian_factor(factors, plant, solver->work);
        newton(solver, point);
        worst = worst_state(solver, point);
        moved = false;
        for (size_t v = 0; v < solver->variables; v++)
            moved |= fabs(point[v] - before[v]) * factors->weight[v] > TOLERANCE;
        if (!solver->map->terms.count || (worst == plant->states && !moved))
            break;
    }
    free(before);
    return worst;
}

static int explain(const struct lyap_plant *plant, const struct lyap_place *rate_place,
                   size_t worst, struct lyap_error *error)
{
    const char *held = plant->variable[plant->setpoint_state[0]].name;
    const double *nominal = lyap_plant_nominal(plant);
    if (worst < plant->states)
        return lyap_fail_at(error, rate_place[worst],
                            "no equilibrium: with %s at %g, nothing was found that brings the rate "
                            "of %s to 0; check it, or give 'setpoint' to another state or value, "
                            "or an 'initial' nearer to rest",
                            held, plant->setpoint_default[0], plant->variable[worst].name);
    const struct lyap_variable *outside = out_of_bounds(plant, nominal);
    if (!outside)
        return 0;
    return lyap_fail_at(error, outside->place,
                        "no equilibrium within limits: with %s at %g, rest needs %s = %g, which is "
                        "outside [%g, %g]; widen that, or give another 'setpoint'",
                        held, plant->setpoint_default[0], outside->name,
                        nominal[outside - plant->variable], fmax(outside->min, outside->limit_min),
                        fmin(outside->max, outside->limit_max));
}

int lyap_equilibrium_prepare(struct lyap_plant *plant, const struct lyap_place *rate_place,
                             struct lyap_error *error)
{
    struct lyap_dynamics *dynamics = plant->dynamics;
    dynamics->nominal = lyap_pool_doubles(&dynamics->scope.pool, lyap_plant_point_size(plant));
    for (size_t v = 0; v < lyap_plant_point_size(plant); v++)
        dynamics->nominal[v] = plant->variable[v].initial;
    struct newton_solver solver = solver_in(plant, lyap_doubles(dynamics->work_size));
    size_t worst = find_nominal(plant, &solver);
    const struct lyap_constraint *broken =
        lyap_constraint_broken(plant, solver.work, dynamics->nominal);
    free(solver.work);
    if (explain(plant, rate_place, worst, error))
        return -1;
    return broken ? lyap_fail_at(error, broken->place,
                                 "the constraint %s is broken at rest at the default setpoint; "
                                 "check its sense, or give another 'setpoint'",
                                 broken->name)
                  : 0;
}
