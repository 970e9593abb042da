#include "filter/rollout.h"

#include "base/number.h"
#include "math/kernels.h"
#include "plant/constraints.h"

#include <string.h>

/* A course has at least so many steps, and ends with so little motion. */
#define LEAST_STEPS 10
#define STOPPED 0.02
/* Once the machine has nearly stopped, steps are linear, and only one in so many is watched. */
#define WATCHED_EVERY 3
/* Beyond its range by this share of it, the model says nothing of a state. */
#define OVERRUN 0.25
/* A nonlinear plant's course errs by the first share of its length, and by its nonlinear share. */
#define LEAST_ERROR 0.1
#define MOST_ERROR 0.33

/* The step with which each leg begins. */
static const size_t leg_start[LYAP_BRAKE_LEGS] = {0, 3, 8, 14, 22};

const struct lyap_brake_gain *lyap_rollout_gain(const struct lyap_rollout *rollout, size_t step)
{
    size_t leg = LYAP_BRAKE_LEGS - 1;
    while (step < leg_start[leg])
        leg--;
    return &rollout->work.leg[leg];
}

void lyap_rollout_bind(struct lyap_rollout *rollout, const struct lyap_brake *brake,
                       struct lyap_flat *flat)
{
    const struct lyap_plant *plant = brake->step.kalman->plant;
    size_t n = plant->states, m = plant->inputs, steps = brake->step.most_steps;
    size_t count = lyap_plant_constraints(plant)->count;
    double **margins[] = {&rollout->now,       &rollout->soon,      &rollout->least,
                          &rollout->margin[0], &rollout->margin[1], &rollout->margin[2]};
    rollout->work.brake = brake;
    rollout->plant = plant;
    for (size_t k = 0; k < LYAP_COUNT(margins); k++)
        *margins[k] = lyap_flat_doubles(flat, count);
    rollout->least_at = lyap_flat_objects(flat, count, sizeof *rollout->least_at);
    rollout->point = lyap_flat_doubles(flat, lyap_plant_point_size(plant));
    rollout->motion = lyap_flat_doubles(flat, n);
    rollout->carried = lyap_flat_doubles(flat, n);
    rollout->remainder = lyap_flat_doubles(flat, 2 * n);
    rollout->compliance = lyap_flat_doubles(flat, m * m);
    rollout->course = lyap_flat_doubles(flat, (steps + 1) * n);
    rollout->capped = lyap_flat_objects(flat, steps, sizeof *rollout->capped);
    rollout->pin = lyap_flat_objects(flat, steps * (m + 1), sizeof *rollout->pin);
    rollout->shared = lyap_flat_doubles(flat, steps * (m + 1) * m);
}

/* A least margin that lies between two steps is that of the parabola through three. */
static void watch_margins(struct lyap_rollout *rollout, bool adjacent)
{
    const struct lyap_plant *plant = rollout->plant;
    const double *before = rollout->margin[1], *last = rollout->margin[2];
    double *margin = rollout->margin[0];
    lyap_constraint_margins(plant, rollout->work.plant_work, rollout->point, margin);
    for (size_t k = 0; k < lyap_plant_constraints(plant)->count; k++) {
        double least = margin[k];
        bool dips = adjacent && last[k] < before[k] && last[k] < least;
        if (dips)
            least =
                last[k] - lyap_square(least - before[k]) / (8 * (least - 2 * last[k] + before[k]));
        /* Once it is well broken, what follows would only blur the way back. */
        bool is_lost = rollout->least[k] < lyap_min(rollout->now[k], 0) - rollout->work.reach[k];
        if (!(least >= rollout->least[k]) && !is_lost) {
            rollout->least[k] = isnan(least) ? -rollout->work.scale[k] : least;
            rollout->least_at[k] = (uint32_t)rollout->steps - dips;
        }
    }
    rollout->margin[0] = rollout->margin[1];
    rollout->margin[1] = rollout->margin[2];
    rollout->margin[2] = margin;
}

static bool is_modelled(const struct lyap_plant *plant, const double *from, const double *x)
{
    bool inside = true;
    for (size_t i = 0; i < plant->states; i++) {
        const struct lyap_variable *state = &plant->variable[i];
        double slack = OVERRUN * (state->max - state->min);
        inside &= x[i] >= lyap_min(state->min, from[i]) - slack &&
                  x[i] <= lyap_max(state->max, from[i]) + slack && fabs(x[i]) < LYAP_MAX_MAGNITUDE;
    }
    return inside;
}

/* The motion that the last step's input would cause in the next. */
static void carry_motion(struct lyap_rollout *rollout)
{
    size_t n = rollout->plant->states;
    memset(rollout->carried, 0, n * sizeof(double));
    lyap_matvec_transposed_add(n, n, rollout->gain->jacobian, rollout->motion, rollout->carried);
}

static void step_linearly(struct lyap_rollout *rollout, const double *last, double *next)
{
    const struct lyap_plant *plant = rollout->plant;
    size_t n = plant->states;
    double change[LYAP_MAX_INPUTS];
    for (size_t j = 0; j < plant->inputs; j++)
        change[j] = LYAP_INPUTS(plant, rollout->point)[j] - last[j];
    for (size_t i = 0; i < n; i++)
        next[i] = rollout->point[i] + rollout->carried[i];
    lyap_matvec_transposed_add(plant->inputs, n, rollout->gain->jacobian + n * n, change, next);
}

/*
 * Adds up what each step's motion has beyond that of the working point's linearisation. Those
 * remainders are to the greatest motion as all that follows from them is to the whole course.
 */
static void note_remainder(struct lyap_rollout *rollout, const double *last, const double *next)
{
    const struct lyap_plant *plant = rollout->plant;
    const double *jacobian = lyap_brake_nominal_jacobian(rollout->work.brake);
    size_t n = plant->states;
    double change[LYAP_MAX_INPUTS], *remainder = rollout->remainder, *weighted = remainder + n;
    for (size_t j = 0; j < plant->inputs; j++)
        change[j] = LYAP_INPUTS(plant, rollout->point)[j] - last[j];
    for (size_t i = 0; i < n; i++)
        remainder[i] = rollout->point[i] - next[i], weighted[i] = 0;
    lyap_matvec_transposed_add(n, n, jacobian, rollout->motion, remainder);
    lyap_matvec_transposed_add(plant->inputs, n, jacobian + n * n, change, remainder);
    lyap_matvec_transposed_add(n, n, rollout->gain->cost, remainder, weighted);
    rollout->remainders += sqrt(lyap_max(lyap_dot(n, remainder, weighted), 0));
    double nonlinear = rollout->remainders / lyap_max(rollout->most_left, STOPPED);
    rollout->error_share = fmin(LEAST_ERROR + nonlinear, MOST_ERROR);
}

static void note_motion(struct lyap_rollout *rollout, const double *next)
{
    size_t n = rollout->plant->states;
    for (size_t i = 0; i < n; i++) {
        rollout->motion[i] = next[i] - rollout->point[i];
        rollout->point[i] = next[i];
        rollout->carried[i] = 0;
    }
    rollout->gain = lyap_rollout_gain(rollout, ++rollout->steps);
    lyap_matvec_transposed_add(n, n, rollout->gain->cost, rollout->motion, rollout->carried);
    rollout->left = sqrt(lyap_max(lyap_dot(n, rollout->motion, rollout->carried), 0));
    rollout->most_left = lyap_max(rollout->left, rollout->most_left);
    rollout->travel += rollout->left;
    if (rollout->left < rollout->least_left)
        rollout->least_left = rollout->left, rollout->calmest = rollout->steps;
    carry_motion(rollout);
}

enum step_kind {
    MODELLED,
    LINEAR,
    UNMODELLED /* it would leave the model, and so is not taken */
};

static enum step_kind roll(struct lyap_rollout *rollout)
{
    const struct lyap_plant *plant = rollout->plant;
    double *u = LYAP_INPUTS(plant, rollout->point), last[LYAP_MAX_INPUTS];
    double *next = rollout->course + (rollout->steps + 1) * plant->states;
    size_t pins = rollout->pins;
    memcpy(last, u, plant->inputs * sizeof *u);
    lyap_brake_input(rollout, last, u);
    if (!rollout->steps)
        memcpy(rollout->first_input, u, plant->inputs * sizeof *u);
    bool is_linear = rollout->left < LYAP_NEARLY_STOPPED && rollout->pins == pins &&
                     !rollout->capped[rollout->steps];
    if (is_linear)
        step_linearly(rollout, last, next);
    else
        lyap_coarse_step_advance(&rollout->work.brake->step, rollout->work.plant_work,
                                 rollout->mean, rollout->point, next);
    if (!is_modelled(plant, rollout->course, next)) {
        rollout->pins = pins;
        return UNMODELLED;
    }
    if (rollout->steps && !plant->linear_in_state && rollout->error_share < MOST_ERROR)
        note_remainder(rollout, last, next);
    note_motion(rollout, next);
    return is_linear ? LINEAR : MODELLED;
}

static void begin(struct lyap_rollout *rollout, const double *start)
{
    const struct lyap_plant *plant = rollout->plant;
    size_t n = plant->states, count = lyap_plant_constraints(plant)->count;
    double *work = rollout->work.plant_work;
    rollout->steps = rollout->pins = rollout->calmest = 0;
    rollout->gain = lyap_rollout_gain(rollout, 0);
    rollout->left = rollout->least_left = INFINITY;
    rollout->most_left = rollout->travel = rollout->remainders = 0;
    rollout->error_share = plant->linear_in_state ? 0 : LEAST_ERROR;
    memcpy(rollout->course, start, n * sizeof *start);
    memcpy(rollout->point, start, lyap_plant_order(plant) * sizeof *start);
    memcpy(LYAP_INPUTS(plant, rollout->point), rollout->authority->usual,
           plant->inputs * sizeof *start);
    lyap_constraint_margins(plant, work, rollout->point, rollout->now);
    memcpy(rollout->margin[2], rollout->now, count * sizeof(double));
    for (size_t k = 0; k < count; k++)
        rollout->least[k] = INFINITY;
    lyap_coarse_step_advance(&rollout->work.brake->step, work, rollout->mean, rollout->point,
                             rollout->carried);
    lyap_axpy(n, -1, start, rollout->carried);
    lyap_axpy(n, 0.5, rollout->carried, rollout->point);
    lyap_constraint_margins(plant, work, rollout->point, rollout->soon);
    memcpy(rollout->point, start, n * sizeof *start);
    double *u = LYAP_INPUTS(plant, rollout->point), change[LYAP_MAX_INPUTS];
    for (size_t j = 0; j < plant->inputs; j++) {
        change[j] = rollout->authority->last[j] - u[j];
        u[j] = rollout->authority->last[j];
    }
    lyap_matvec_transposed_add(plant->inputs, n, rollout->work.leg[0].jacobian + n * n, change,
                               rollout->carried);
}

void lyap_rollout_run(struct lyap_rollout *rollout, const double *start)
{
    size_t in_a_row = 1; /* steps that have been watched */
    begin(rollout, start);
    for (bool ends = false; !ends;) {
        enum step_kind kind = roll(rollout);
        if (kind == UNMODELLED) {
            rollout->left = lyap_max(rollout->left, 1);
            return;
        }
        ends = rollout->steps == rollout->work.brake->step.most_steps ||
               (rollout->steps >= LEAST_STEPS && rollout->left < STOPPED);
        if (kind == MODELLED || ends || rollout->steps % WATCHED_EVERY == 0)
            watch_margins(rollout, ++in_a_row > 2);
        else
            in_a_row = 0;
    }
}

const double *lyap_rollout_point(struct lyap_rollout *rollout, size_t step)
{
    size_t n = rollout->plant->states;
    return memcpy(rollout->point, rollout->course + step * n, n * sizeof(double));
}

void lyap_rollout_solve_leg(struct lyap_rollout *rollout, size_t leg, const double *start,
                            int iterations)
{
    const struct lyap_plant *plant = rollout->plant;
    memcpy(rollout->point, start, lyap_plant_order(plant) * sizeof *start);
    size_t middle =
        leg + 1 < LYAP_BRAKE_LEGS ? (leg_start[leg] + leg_start[leg + 1]) / 2 : SIZE_MAX;
    /* A course that runs away says nothing past its calmest step. */
    if (leg)
        lyap_rollout_point(rollout, middle < rollout->calmest ? middle : rollout->calmest);
    memcpy(LYAP_INPUTS(plant, rollout->point), rollout->authority->usual,
           plant->inputs * sizeof *start);
    lyap_brake_solve(&rollout->work, leg, rollout->point, iterations);
}
