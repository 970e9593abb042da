/* Making a stepper: what to lift into the linear part, and how finely to cut the period. */
#include "plant/stepper_scheme.h"

#include "base/random.h"
#include "expr/lowering.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define LIFT_SAMPLES 15
/* A state is a stiff cause if it moves the others by this share of their scales in a step. */
#define STIFF_PULL 0.1
/* Each trial draws the least number of points, and as many more as hold this many states. */
#define LEAST_TRIAL_SAMPLES 16
#define TRIAL_STATES 1000
/* Trial states come from the whole range and from ever nearer to equilibrium, for friction. */
#define TRIAL_DECADES 4
#define MOST_EASINGS 10
/* A state may err by this share of its greatest change in a step, plus this share of its scale. */
#define RELATIVE_ERROR 1e-3
#define ABSOLUTE_ERROR 1e-4
/* One more graded substep is taken, not twice as many equal ones, if it leaves at most this. */
#define GRADING_GAIN 0.75

struct step_planner {
    struct lyap_stepper *stepper;
    struct lyap_linear_system system;
    double *work, *point, *coarse, *fine;
};

static void draw(const struct step_planner *planner, size_t sample, double reach)
{
    const struct lyap_plant *plant = planner->stepper->plant;
    const double *nominal = lyap_plant_nominal(plant);
    struct lyap_random random = lyap_random_seed(1, sample);
    for (size_t v = 0; v < planner->system.variables; v++) {
        const struct lyap_variable *variable = &plant->variable[v];
        double low = isfinite(variable->min) ? variable->min : nominal[v] - variable->scale;
        double high = isfinite(variable->max) ? variable->max : nominal[v] + variable->scale;
        double value = lyap_random_uniform(&random, low, high);
        planner->point[v] = v < plant->states ? nominal[v] + reach * (value - nominal[v]) : value;
    }
}

static int compare_doubles(const void *first, const void *second)
{
    double a = *(const double *)first, b = *(const double *)second;
    return (a > b) - (a < b);
}

/* The median takes the middle of a slope that context scales, and ignores a narrow steep band. */
static void linearise_typically(const struct step_planner *planner)
{
    const struct lyap_map *map = planner->stepper->map;
    size_t count = map->jacobian.pattern.count;
    double *partials = planner->work + map->at.partials, *seen = lyap_doubles(count * LIFT_SAMPLES);
    for (size_t sample = 0; sample < LIFT_SAMPLES; sample++) {
        draw(planner, sample, 1);
        lyap_map_linearise(map, planner->work, planner->point);
        for (size_t k = 0; k < count; k++)
            seen[k * LIFT_SAMPLES + sample] = partials[k];
    }
    for (size_t k = 0; k < count; k++) {
        qsort(seen + k * LIFT_SAMPLES, LIFT_SAMPLES, sizeof *seen, compare_doubles);
        partials[k] = seen[k * LIFT_SAMPLES + LIFT_SAMPLES / 2];
    }
    free(seen);
}

/* A weak pull on a whole field is not stiff, and lifting it would only fill the matrices. */
static void keep_if_stiff(const struct step_planner *planner, size_t state, double *column)
{
    const double *scale = planner->system.scale;
    size_t states = planner->system.states, reached = 0;
    double pull = 0;
    for (size_t r = 0; r < states; r++) {
        reached += column[r] != 0;
        pull += r == state ? 0 : fabs(column[r]) / scale[r];
    }
    if (reached <= LYAP_FIELD_SIZE || pull * scale[state] * planner->stepper->period > STIFF_PULL)
        return;
    double own = column[state];
    memset(column, 0, states * sizeof *column);
    column[state] = own;
}

/* Returns the Jacobian of the linear part, with what was lifted into it. */
static double *lift(const struct step_planner *planner)
{
    const struct lyap_map *map = planner->stepper->map;
    size_t n = planner->system.states, variables = planner->system.variables;
    double *jacobian = lyap_doubles(variables * n), *extra = planner->coarse;
    struct lyap_sparse columns = lyap_sparse_open(n);
    linearise_typically(planner);
    for (size_t v = 0; v < variables; v++) {
        lyap_sparse_row_add(&map->linear_columns, v, 1, jacobian + v * n);
        if (v < n) {
            lyap_map_column_add(map, planner->work, v, memset(extra, 0, n * sizeof *extra));
            keep_if_stiff(planner, v, extra);
        }
        for (size_t r = 0; r < n && v < n; r++) {
            lyap_sparse_put(&columns, r, -extra[r]);
            jacobian[v * n + r] += extra[r];
        }
        lyap_sparse_end_row(&columns);
    }
    planner->stepper->minus_lifted = lyap_sparse_transpose(&columns);
    lyap_sparse_finish_unfilled(&planner->stepper->minus_lifted);
    lyap_sparse_clear(&columns);
    return jacobian;
}

static void adopt(const struct step_planner *planner, struct lyap_substeps substeps)
{
    struct lyap_stepper *stepper = planner->stepper;
    stepper->substeps = substeps;
    for (size_t k = 0; k < lyap_stepper_substeps(stepper); k++) {
        int level = lyap_substep_level(substeps, k);
        if (!stepper->discrete[level].drift)
            lyap_discretise(&stepper->discrete[level], &planner->system,
                            ldexp(planner->stepper->period, -level));
    }
}

/* At a switch the error is of first order, and halving would not end. So trials hold them. */
static void try_step(const struct step_planner *planner, struct lyap_substeps substeps,
                     double *next)
{
    adopt(planner, substeps);
    lyap_stepper_step(planner->stepper, LYAP_STEP_WITH_HELD_SWITCHES, planner->work, planner->point,
                      next);
}

/* Whether the step to `fine` moves some state by more than all that it may ever span. */
static bool flings(const struct step_planner *planner)
{
    for (size_t k = 0; k < planner->system.states; k++) {
        const struct lyap_variable *state = &planner->stepper->plant->variable[k];
        double span = fmin(state->max - state->min, state->limit_max - state->limit_min);
        if (fabs(planner->fine[k] - planner->point[k]) > span)
            return true;
    }
    return false;
}

/* Full torque on a light link is such a command. No loop outlasts it, so it is eased. */
static void step_within_reason(const struct step_planner *planner, struct lyap_substeps substeps)
{
    const struct lyap_plant *plant = planner->stepper->plant;
    const double *nominal = lyap_plant_nominal(plant);
    try_step(planner, substeps, planner->fine);
    for (int easing = 0; easing < MOST_EASINGS && flings(planner); easing++) {
        for (size_t v = lyap_plant_order(plant); v < planner->system.variables; v++)
            planner->point[v] = (planner->point[v] + nominal[v]) / 2;
        try_step(planner, substeps, planner->fine);
    }
}

/* The worst error of these substeps, over what is allowed, against finer ones. */
static double trial(const struct step_planner *planner, struct lyap_substeps substeps)
{
    size_t states = planner->system.states, samples = LEAST_TRIAL_SAMPLES + TRIAL_STATES / states;
    struct lyap_substeps finer = {substeps.halvings + 2, substeps.grading - (substeps.grading > 0)};
    double worst = 0, *error = lyap_doubles(2 * states), *change = error + states;
    for (size_t sample = 0; sample < samples; sample++) {
        draw(planner, sample, pow(10, -(double)(sample % TRIAL_DECADES)));
        step_within_reason(planner, finer);
        try_step(planner, substeps, planner->coarse);
        /* fmax passes over a NaN from a point outside some function's domain. */
        for (size_t k = 0; k < states; k++) {
            error[k] = fmax(error[k], fabs(planner->coarse[k] - planner->fine[k]));
            change[k] = fmax(change[k], fabs(planner->fine[k] - planner->point[k]));
        }
    }
    for (size_t k = 0; k < states; k++)
        worst = fmax(worst, error[k] / (RELATIVE_ERROR * change[k] +
                                        ABSOLUTE_ERROR * planner->system.scale[k]));
    free(error);
    return worst;
}

static struct lyap_substeps choose_substeps(const struct step_planner *planner)
{
    struct lyap_substeps substeps = {0, 0};
    double error = planner->stepper->map->terms_hold_state ? trial(planner, substeps) : 0;
    while (error > 1 && substeps.halvings < LYAP_MAX_HALVINGS) {
        struct lyap_substeps graded = {substeps.halvings, substeps.grading + 1};
        double graded_error = graded.grading <= LYAP_MAX_GRADING ? trial(planner, graded) : error;
        if (graded_error < GRADING_GAIN * error) {
            substeps = graded;
            error = graded_error;
        } else {
            substeps.halvings++;
            error = trial(planner, substeps);
        }
    }
    return substeps;
}

static void drop_unused_levels(struct lyap_stepper *stepper)
{
    int finest = lyap_substep_level(stepper->substeps, 0);
    for (int level = 0; level < (int)LYAP_COUNT(stepper->discrete); level++)
        if (level < stepper->substeps.halvings || level > finest)
            lyap_discretisation_clear(&stepper->discrete[level]);
}

/* `given` is NULL for as many substeps as accuracy needs. */
static struct lyap_stepper *plan(const struct lyap_plant *plant, double period,
                                 const struct lyap_substeps *given)
{
    const struct lyap_map *map = &plant->dynamics->state_rates;
    size_t variables = lyap_plant_point_size(plant);
    struct lyap_stepper *stepper = lyap_alloc(1, sizeof *stepper);
    stepper->plant = plant;
    stepper->map = map;
    stepper->period = period;
    double *scale = lyap_doubles(4 * variables);
    for (size_t v = 0; v < variables; v++)
        scale[v] = plant->variable[v].scale;
    struct step_planner planner = {.stepper = stepper,
                                   .system = {.states = plant->states,
                                              .variables = variables,
                                              .offset = map->offset,
                                              .scale = scale,
                                              .forced_rows = map->nonlinear_rows,
                                              .forced_row = map->nonlinear_row},

                                   .work = lyap_doubles(lyap_plant_work_size(plant)),
                                   .point = scale + variables,
                                   .coarse = scale + 2 * variables,
                                   .fine = scale + 3 * variables};
    double *jacobian = lift(&planner);
    planner.system.jacobian = jacobian;
    adopt(&planner, given ? *given : choose_substeps(&planner));
    drop_unused_levels(stepper);
    bool dense = lyap_sparse_is_full(&stepper->discrete[stepper->substeps.halvings].linear);
    stepper->batch = dense ? plant->dynamics->most_columns : 1;
    if (lyap_has_dense_jacobian(map))
        stepper->dense = lyap_dense_stepper_new(stepper);
    free(jacobian);
    free(planner.work);
    free(scale);
    return stepper;
}

struct lyap_stepper *lyap_stepper_new(const struct lyap_plant *plant, double period)
{
    return plan(plant, period, NULL);
}

struct lyap_stepper *lyap_stepper_new_coarse(const struct lyap_stepper *fine, double period)
{
    return plan(fine->plant, period, &fine->substeps);
}

void lyap_stepper_free(struct lyap_stepper *stepper)
{
    if (!stepper)
        return;
    for (size_t level = 0; level < LYAP_COUNT(stepper->discrete); level++)
        lyap_discretisation_clear(&stepper->discrete[level]);
    lyap_sparse_clear(&stepper->minus_lifted);
    if (stepper->dense)
        lyap_pool_free(stepper->dense->pool);
    free(stepper);
}
