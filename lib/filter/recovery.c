#include "filter/recovery.h"

#include "base/number.h"
#include "certificate/envelope.h"
#include "estimator/disturbances.h"
#include "math/kernels.h"
#include "math/solve.h"

#include <string.h>

#define MOST_STATES 64
/* Steps in a time constant of the loop, and in one of the plant's fastest growth. */
#define STEPS_IN_LOOP_TIME 6.0
#define MOST_GROWTH 1.5
#define MOST_STEPS 96
/* The machine is back when V is within this many levels, or has fallen by the second factor. */
#define HOME 4.0
#define FALLEN 0.01
/*
 * Coarse steps miss a peak, so a cautious rollout may use this share of the way to a range's end.
 */
#define ROOM 0.9
/* It has stopped when a step changes V by less than this share. */
#define STILL 1e-4

/* The factor by which the plant's fastest mode grows in a tick, by the power method. */
static double growth_per_tick(const struct lyap_kalman *kalman, size_t ticks)
{
    size_t n = kalman->plant->states;
    double x[MOST_STATES], next[MOST_STATES], logarithm = 0;
    for (size_t i = 0; i < n; i++)
        x[i] = lyap_plant_balanced_unit(kalman->plant, i) * sin((double)i + 1);
    for (size_t k = 0; k < 2 * ticks; k++) {
        lyap_matvec(n, n, kalman->step, x, next);
        double ratio = sqrt(lyap_dot(n, next, next) / lyap_dot(n, x, x));
        if (!(ratio > 0))
            return 0;
        for (size_t i = 0; i < n; i++)
            x[i] = next[i] / ratio;
        logarithm += k < ticks ? 0 : log(ratio);
    }
    return exp(logarithm / (double)ticks);
}

/* Under a wide bound, a few levels reach beyond the ranges. */
static double home_level(const struct lyap_filter *filter, const double *working_point)
{
    const struct lyap_plant *plant = filter->kalman->plant;
    double home = HOME;
    for (size_t i = 0; i < plant->states; i++) {
        const struct lyap_variable *state = &plant->variable[i];
        double room = lyap_min(state->max - working_point[i], working_point[i] - state->min);
        double extent = lyap_model_extent(filter->model, i, filter->kalman->level);
        home = lyap_min(home, lyap_square(ROOM * room / extent));
    }
    return lyap_max(home, LYAP_INNER_FLOOR) * filter->kalman->level;
}

void lyap_recovery_plan(struct lyap_filter *filter, const double *working_point)
{
    const struct lyap_kalman *kalman = filter->kalman;
    filter->home = home_level(filter, working_point);
    if (kalman->plant->states > MOST_STATES)
        return;
    double ticks = lyap_clamp(kalman->loop_time / kalman->period, 1, 1e4);
    double periods = ticks / STEPS_IN_LOOP_TIME,
           growth = growth_per_tick(kalman, 4 * (size_t)ticks);
    if (growth > 1)
        periods = lyap_min(periods, log(MOST_GROWTH) / log(growth));
    lyap_coarse_step_open(&filter->recovery, kalman, (size_t)lyap_max(periods, 1));
}

void lyap_recovery_bind(struct lyap_filter_work *work, struct lyap_flat *flat)
{
    size_t n = work->plant->states, m = work->plant->inputs;
    if (work->filter->recovery.stepper)
        work->recovery =
            lyap_flat_doubles(flat, lyap_plant_point_size(work->plant) + n * (m + 2) + m * m);
}

struct lqr_rollout {
    struct lyap_filter_work *work;
    const struct lyap_coarse_step *step;
    struct lyap_authority authority;
    double *point, *next, *response, *loop;
    double
        *drift; /* of a moving reference in a step. Taking it out leaves the error's own course */
    size_t pivot[LYAP_MAX_INPUTS];
    bool stops, has_saturated;
};

static void ignore_setpoints(const struct lyap_plant *plant, double *z)
{
    for (size_t s = 0; s < plant->setpoints; s++)
        z[plant->setpoint_state[s]] = 0;
}

static void ask_lqr(struct lyap_filter_work *work, const double *x, bool stops, double *u)
{
    lyap_evaluate_error(&work->next, x);
    if (stops)
        ignore_setpoints(work->plant, work->next.z);
    lyap_evaluate_lqr(&work->next, u);
}

void lyap_recovery_stop(struct lyap_filter_work *work, double *u)
{
    const double *mean = work->estimator->predicted.mean;
    ask_lqr(work, mean, true, u);
    lyap_commands_for(work->filter->kalman, mean, u, u);
}

/*
 * The LQR is too stiff for a coarse step, so it is made implicit, as in Euler's backward method:
 * the input is the one that it would ask for at the step's end. This factors I + K B.
 */
static bool factor_loop(struct lqr_rollout *rollout)
{
    struct lyap_filter_work *work = rollout->work;
    size_t n = work->plant->states, m = work->plant->inputs;
    lyap_plant_linearise(work->plant, work->plant_work, rollout->point);
    lyap_stepper_responses(rollout->step->stepper, work->plant_work, rollout->response);
    for (size_t j = 0; j < m; j++) {
        double offset[LYAP_MAX_INPUTS];
        double *z = memcpy(rollout->next, rollout->response + j * n, n * sizeof *z);
        if (rollout->stops)
            ignore_setpoints(work->plant, z);
        lyap_model_lqr(work->now->model, work->now->schedule, z, offset);
        for (size_t r = 0; r < m; r++)
            rollout->loop[r * m + j] = (r == j) - offset[r];
    }
    return lyap_lu(m, rollout->loop, rollout->pivot);
}

/* True if no input was held back. */
static bool advance(struct lqr_rollout *rollout, double seconds)
{
    struct lyap_filter_work *work = rollout->work;
    const struct lyap_authority *authority = &rollout->authority;
    size_t n = work->plant->states, m = work->plant->inputs;
    double *u = LYAP_INPUTS(work->plant, rollout->point), change[LYAP_MAX_INPUTS];
    bool is_free = true;
    lyap_coarse_step_advance(rollout->step, work->plant_work, work->estimator->predicted.mean,
                             rollout->point, rollout->next);
    lyap_axpy(n, -1, rollout->drift, rollout->next);
    ask_lqr(work, rollout->next, rollout->stops, change);
    lyap_axpy(m, -1, u, change);
    lyap_lu_solve(m, rollout->loop, rollout->pivot, change);
    for (size_t j = 0; j < m; j++) {
        double step = authority->slew[j] * seconds, wanted = u[j] + change[j];
        double boxed = lyap_clamp(wanted, authority->box.low[j], authority->box.high[j]);
        double allowed = lyap_clamp(boxed, u[j] - step, u[j] + step);
        is_free &= allowed == wanted;
        rollout->has_saturated |= boxed != wanted;
        change[j] = allowed - u[j];
        u[j] = allowed;
    }
    lyap_matvec_transposed_add(m, n, rollout->response, change, rollout->next);
    memcpy(rollout->point, rollout->next, n * sizeof(double));
    return is_free;
}

/* A state that is already further out may stay there. */
static bool keeps_ranges(const struct lqr_rollout *rollout, double share)
{
    const struct lyap_filter_work *work = rollout->work;
    const double *now = work->estimator->predicted.mean, *x = rollout->point;
    bool inside = true;
    for (size_t i = 0; i < work->plant->states; i++) {
        const struct lyap_variable *state = &work->plant->variable[i];
        double middle = work->next.equilibrium[i];
        inside &= x[i] >= lyap_min(middle + share * (state->min - middle), now[i]) &&
                  x[i] <= lyap_max(middle + share * (state->max - middle), now[i]);
    }
    return inside;
}

static void find_drift(struct lqr_rollout *rollout)
{
    struct lyap_filter_work *work = rollout->work;
    size_t n = work->plant->states;
    memset(rollout->drift, 0, n * sizeof(double));
    if (!work->now->rate)
        return;
    lyap_coarse_step_advance(rollout->step, work->plant_work, work->estimator->predicted.mean,
                             work->next.equilibrium, rollout->drift);
    lyap_axpy(n, -1, work->next.equilibrium, rollout->drift);
}

static bool begin(struct lqr_rollout *rollout, struct lyap_filter_work *work, const double *x,
                  const double *last, bool cautious)
{
    const struct lyap_plant *plant = work->plant;
    size_t n = plant->states, m = plant->inputs;
    struct lyap_command_record commands = lyap_filter_commands(work);
    commands.last = last;
    rollout->work = work;
    rollout->step = &work->filter->recovery;
    rollout->point = work->recovery;
    rollout->next = rollout->point + lyap_plant_point_size(plant);
    rollout->drift = rollout->next + n;
    rollout->response = rollout->drift + n;
    rollout->loop = rollout->response + m * n;
    lyap_authority_find(&rollout->authority, &work->filter->limits, work->estimator, commands,
                        cautious);
    memcpy(rollout->point, work->estimator->predicted.mean, lyap_plant_order(plant) * sizeof *x);
    memcpy(rollout->point, x, n * sizeof *x);
    memcpy(LYAP_INPUTS(plant, rollout->point), rollout->authority.last, m * sizeof *x);
    find_drift(rollout);
    return factor_loop(rollout);
}

enum lyap_recovery lyap_recovery_from(struct lyap_filter_work *work,
                                      struct lyap_recovery_start start)
{
    const struct lyap_filter *filter = work->filter;
    double V = start.V, level = filter->kalman->level, inner = lyap_max(start.inner, V / level);
    struct lqr_rollout rollout = {.stops = start.stops};
    if (V <= filter->home)
        return LYAP_HELD;
    if (!filter->recovery.stepper || !begin(&rollout, work, start.x, start.last, start.cautious))
        return LYAP_RETURNS;
    double shrink = exp(-filter->conditions.alpha * rollout.step->seconds);
    bool was_free = true, strays = false;
    for (size_t k = 0; k < rollout.step->most_steps && k < MOST_STEPS; k++) {
        bool is_free = advance(&rollout, rollout.step->seconds / (k ? 1 : 2));
        if (!keeps_ranges(&rollout, start.cautious ? ROOM : 1))
            return LYAP_LOST;
        double before = V;
        V = lyap_evaluate_value(&work->next, rollout.point);
        if (start.stops && is_free && fabs(V - before) < STILL * V)
            return LYAP_RETURNS;
        inner = lyap_envelope_decayed(inner, shrink);
        was_free &= is_free;
        strays |= !was_free && V > level * lyap_square(lyap_envelope_width(inner));
        if (is_free && V <= lyap_max(filter->home, FALLEN * start.V))
            return strays ? LYAP_STRAYS : rollout.has_saturated ? LYAP_RETURNS : LYAP_HELD;
    }
    return start.stops || !(V < start.V) ? LYAP_LOST : strays ? LYAP_STRAYS : LYAP_RETURNS;
}
