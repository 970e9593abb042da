#include "filter/recovery.h"

#include "base/number.h"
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
/* The coarse steps may pass the envelope by this factor. */
#define SLACK 1.1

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

void lyap_recovery_plan(struct lyap_filter *filter)
{
    const struct lyap_kalman *kalman = filter->kalman;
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
 double *drift; /* of a moving reference in a step. Taking it out leaves the error's own course */
    size_t pivot[LYAP_MAX_INPUTS];
};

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
        lyap_model_lqr(work->now->model, work->now->schedule, rollout->response + j * n, offset);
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
    lyap_evaluate_error(&work->next, rollout->next);
    lyap_evaluate_lqr(&work->next, change);
    lyap_axpy(m, -1, u, change);
    lyap_lu_solve(m, rollout->loop, rollout->pivot, change);
    for (size_t j = 0; j < m; j++) {
        double step = authority->slew[j] * seconds, wanted = u[j] + change[j];
        double boxed = lyap_clamp(wanted, authority->box.low[j], authority->box.high[j]);
        double allowed = lyap_clamp(boxed, u[j] - step, u[j] + step);
        is_free &= allowed == wanted;
        change[j] = allowed - u[j];
        u[j] = allowed;
    }
    lyap_matvec_transposed_add(m, n, rollout->response, change, rollout->next);
    memcpy(rollout->point, rollout->next, n * sizeof(double));
    return is_free;
}

static bool keeps_ranges(const struct lyap_plant *plant, const double *start, const double *x)
{
    bool inside = true;
    for (size_t i = 0; i < plant->states; i++)
        inside &= x[i] >= lyap_min(plant->variable[i].min, start[i]) &&
                  x[i] <= lyap_max(plant->variable[i].max, start[i]);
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
    lyap_authority_find(&rollout->authority, &work->filter->limits, work->estimator, commands, cautious);
    memcpy(rollout->point, work->estimator->predicted.mean, lyap_plant_order(plant) * sizeof *x);
    memcpy(rollout->point, x, n * sizeof *x);
    memcpy(LYAP_INPUTS(plant, rollout->point), rollout->authority.last, m * sizeof *x);
    find_drift(rollout);
    return factor_loop(rollout);
}

enum lyap_recovery lyap_recovery_from(struct lyap_filter_work *work, const double *x, double V,
                                      const double *last, bool cautious)
{
    const struct lyap_filter *filter = work->filter;
    const struct lyap_plant *plant = work->plant;
    double first = V, level = filter->kalman->level;
    struct lqr_rollout rollout;
    if (first <= HOME * level)
        return LYAP_HELD;
    if (!filter->recovery.stepper || !begin(&rollout, work, x, last, cautious))
        return LYAP_RECOVERING;
    double envelope = SLACK * first,
           shrink = exp(-filter->conditions.alpha * rollout.step->seconds);
    bool is_under = true;
    for (size_t k = 0; k < rollout.step->most_steps && k < MOST_STEPS; k++) {
        bool is_free = advance(&rollout, rollout.step->seconds / (k ? 1 : 2));
        if (!keeps_ranges(plant, x, rollout.point))
            return LYAP_LOST;
        V = lyap_evaluate(&work->next, rollout.point);
        envelope *= shrink;
        is_under &= V <= lyap_max(envelope, level);
        if (is_free && V <= lyap_max(HOME * level, FALLEN * first))
            return is_under ? LYAP_HELD : LYAP_RECOVERED;
    }
    return V < first ? LYAP_RECOVERING : LYAP_LOST;
}
