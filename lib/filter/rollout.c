#include "filter/rollout.h"

#include "base/number.h"
#include "math/kernels.h"
#include "math/solve.h"
#include "plant/constraints.h"

#include <string.h>

/* A course has at least so many steps, and ends with so little motion. */
#define LEAST_STEPS 10
#define STOPPED 0.02
/* Once the machine has nearly stopped, steps are linear, and only one in so many is watched. */
#define WATCHED_EVERY 3
/* Beyond its range by this share of it, the model says nothing of a state. */
#define OVERRUN 0.25
#define MOST_RELEASES 4
/* The share of an input's room that one setpoint's motion may claim: alone, and beside others. */
#define LEAST_ROOM 0.1 /* of its range */
#define SOLE_CLAIM 0.8
#define SHARED_CLAIM 0.6

static const struct lyap_plant *plant_of(const struct lyap_rollout *rollout)
{
    return rollout->work.brake->step.kalman->plant;
}

/* The step with which each leg begins. */
static const size_t leg_start[LYAP_BRAKE_LEGS] = {0, 3, 8, 14, 22};

static const struct lyap_brake_gain *gain_at(const struct lyap_rollout *rollout, size_t step)
{
    size_t leg = LYAP_BRAKE_LEGS - 1;
    while (step < leg_start[leg])
        leg--;
    return &rollout->work.leg[leg];
}

/* For the step that comes next. */
static const struct lyap_brake_gain *gain_of(const struct lyap_rollout *rollout)
{
    return gain_at(rollout, rollout->steps);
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
    for (size_t k = 0; k < LYAP_COUNT(margins); k++)
        *margins[k] = lyap_flat_doubles(flat, count);
    rollout->least_at = lyap_flat_objects(flat, count, sizeof *rollout->least_at);
    rollout->point = lyap_flat_doubles(flat, lyap_plant_point_size(plant));
    rollout->motion = lyap_flat_doubles(flat, n);
    rollout->carried = lyap_flat_doubles(flat, n);
    rollout->compliance = lyap_flat_doubles(flat, m * m);
    rollout->course = lyap_flat_doubles(flat, (steps + 1) * n);
    rollout->capped = lyap_flat_objects(flat, steps, sizeof *rollout->capped);
    rollout->pin = lyap_flat_objects(flat, steps * (m + 1), sizeof *rollout->pin);
    rollout->shared = lyap_flat_doubles(flat, steps * (m + 1) * m);
}

/* Holds one input at `bound`, and moves the free ones to their best with it there. */
static void pin(struct lyap_rollout *rollout, size_t j, double bound, double *u)
{
    size_t m = plant_of(rollout)->inputs;
    double *compliance = rollout->compliance, *shared = rollout->shared + rollout->pins * m;
    double own = compliance[j * (m + 1)], excess = bound - u[j];
    for (size_t k = 0; k < m; k++) {
        shared[k] = own > 0 ? compliance[j * m + k] / own : k == j;
        u[k] += shared[k] * excess;
    }
    for (size_t r = 0; r < m; r++)
        for (size_t k = 0; k < m; k++)
            compliance[r * m + k] =
                r == j || k == j ? 0 : compliance[r * m + k] - own * shared[r] * shared[k];
    u[j] = bound;
    rollout->pin[rollout->pins++] = (struct lyap_pinned_input){
        (uint32_t)rollout->steps, (uint32_t)j, own > 0 ? excess / own : excess, 0};
}

/* The input that is furthest outside the box, or `inputs`. */
static size_t furthest_outside(const struct lyap_rollout *rollout, const double *u)
{
    const struct lyap_box *box = &rollout->authority->box;
    size_t m = plant_of(rollout)->inputs, worst = m;
    double most = 0;
    for (size_t j = 0; j < m; j++) {
        double excess = lyap_max(u[j] - box->high[j], box->low[j] - u[j]) /
                        rollout->work.brake->limits->half_range[j];
        if (excess > most)
            most = excess, worst = j;
    }
    return worst;
}

/* Of the last `count` pins, one whose bound pulls its input outwards, or `count`. */
static size_t needless_pin(const struct lyap_rollout *rollout, size_t count, const double *u)
{
    size_t m = plant_of(rollout)->inputs, first = rollout->pins - count;
    const struct lyap_pinned_input *pinned = rollout->pin + first;
    double force[LYAP_MAX_INPUTS];
    for (size_t p = count; p--;) {
        force[p] = pinned[p].force;
        for (size_t later = p + 1; later < count; later++)
            force[p] -= rollout->shared[(first + p) * m + pinned[later].input] * force[later];
        if ((force[p] > 0) == (u[pinned[p].input] == rollout->authority->box.high[pinned[p].input]))
            return p;
    }
    return count;
}

/*
 * Clamping each input alone would leave the others making up for a force that never comes. This
 * finds the cheapest inputs in the box, by an active set, so that they vary continuously.
 */
static void saturate(struct lyap_rollout *rollout, double *u)
{
    const struct lyap_box *box = &rollout->authority->box;
    size_t m = plant_of(rollout)->inputs, first = rollout->pins, kept = 0, held[LYAP_MAX_INPUTS];
    double wanted[LYAP_MAX_INPUTS], bound[LYAP_MAX_INPUTS];
    if (furthest_outside(rollout, u) == m)
        return;
    memcpy(wanted, u, m * sizeof *u);
    for (int round = 0;; round++) {
        memcpy(rollout->compliance, gain_of(rollout)->compliance, m * m * sizeof(double));
        for (size_t p = 0; p < kept; p++)
            pin(rollout, held[p], bound[p], u);
        for (size_t j; kept < m && (j = furthest_outside(rollout, u)) < m; kept++) {
            held[kept] = j, bound[kept] = lyap_clamp(u[j], box->low[j], box->high[j]);
            pin(rollout, j, bound[kept], u);
        }
        size_t needless = round < MOST_RELEASES ? needless_pin(rollout, kept, u) : kept;
        if (needless == kept)
            return;
        kept--;
        held[needless] = held[kept], bound[needless] = bound[kept];
        rollout->pins = first;
        memcpy(u, wanted, m * sizeof *u);
    }
}

/* For the same reason, all inputs keep pace with the one whose slew limit is tightest. */
static void slew(struct lyap_rollout *rollout, const double *last, double seconds, double *u)
{
    size_t m = plant_of(rollout)->inputs, slowest = 0;
    double share = 1, *shared = rollout->shared + rollout->pins * m;
    for (size_t j = 0; j < m; j++)
        if (share * fabs(u[j] - last[j]) > rollout->authority->slew[j] * seconds) {
            share = rollout->authority->slew[j] * seconds / fabs(u[j] - last[j]);
            slowest = j;
        }
    if (share == 1)
        return;
    for (size_t j = 0; j < m; j++)
        shared[j] = (u[j] - last[j]) / (u[slowest] - last[slowest]);
    for (size_t j = 0; j < m; j++)
        u[j] = last[j] + share * (u[j] - last[j]);
    rollout->pin[rollout->pins++] =
        (struct lyap_pinned_input){(uint32_t)rollout->steps, (uint32_t)slowest, 0, share};
}

/* A least margin that lies between two steps is that of the parabola through three. */
static void watch_margins(struct lyap_rollout *rollout, bool adjacent)
{
    const struct lyap_plant *plant = plant_of(rollout);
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
    size_t n = plant_of(rollout)->states;
    memset(rollout->carried, 0, n * sizeof(double));
    lyap_matvec_transposed_add(n, n, gain_of(rollout)->jacobian, rollout->motion, rollout->carried);
}

/*
 * A fast setpoint would claim more than the inputs have, and leave nothing to keep the machine
 * upright while it slows. So its motion is capped, as in a cascade of loops.
 */
static uint32_t cap_motion(struct lyap_rollout *rollout)
{
    const struct lyap_plant *plant = plant_of(rollout);
    const struct lyap_authority *authority = rollout->authority;
    const double *gain = gain_of(rollout)->gain;
    double claim = plant->inputs > 1 ? SHARED_CLAIM : SOLE_CLAIM;
    uint32_t capped = 0;
    for (size_t s = 0; s < plant->setpoints; s++) {
        size_t i = plant->setpoint_state[s];
        double most = 1;
        for (size_t j = 0; j < plant->inputs; j++) {
            double low = authority->box.low[j], high = authority->box.high[j];
            double change = -gain[j * plant->states + i] * rollout->carried[i];
            double room = change > 0 ? high - authority->usual[j] : authority->usual[j] - low;
            room = claim * lyap_max(room, LEAST_ROOM * (high - low));
            most = fabs(change) > most * room && room > 0 ? fabs(change) / room : most;
        }
        rollout->carried[i] /= most;
        capped |= (uint32_t)(most > 1) << s;
    }
    return capped;
}

static void choose_input(struct lyap_rollout *rollout, const double *last, double *u)
{
    const struct lyap_plant *plant = plant_of(rollout);
    double change[LYAP_MAX_INPUTS], seconds = rollout->work.brake->step.seconds;
    rollout->capped[rollout->steps] = cap_motion(rollout);
    lyap_matvec(plant->inputs, plant->states, gain_of(rollout)->gain, rollout->carried, change);
    for (size_t j = 0; j < plant->inputs; j++)
        u[j] = last[j] - change[j];
    saturate(rollout, u);
    /* A held input stands for the mean of a ramp, so the first has had half of the time. */
    slew(rollout, last, rollout->steps ? seconds : seconds / 2, u);
}

static void step_linearly(struct lyap_rollout *rollout, const double *last, double *next)
{
    const struct lyap_plant *plant = plant_of(rollout);
    size_t n = plant->states;
    double change[LYAP_MAX_INPUTS];
    for (size_t j = 0; j < plant->inputs; j++)
        change[j] = LYAP_INPUTS(plant, rollout->point)[j] - last[j];
    for (size_t i = 0; i < n; i++)
        next[i] = rollout->point[i] + rollout->carried[i];
    lyap_matvec_transposed_add(plant->inputs, n, gain_of(rollout)->jacobian + n * n, change, next);
}

static void note_motion(struct lyap_rollout *rollout, const double *next)
{
    size_t n = plant_of(rollout)->states;
    for (size_t i = 0; i < n; i++) {
        rollout->motion[i] = next[i] - rollout->point[i];
        rollout->point[i] = next[i];
        rollout->carried[i] = 0;
    }
    rollout->steps++;
    lyap_matvec_transposed_add(n, n, gain_of(rollout)->cost, rollout->motion, rollout->carried);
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
    const struct lyap_plant *plant = plant_of(rollout);
    double *u = LYAP_INPUTS(plant, rollout->point), last[LYAP_MAX_INPUTS];
    double *next = rollout->course + (rollout->steps + 1) * plant->states;
    size_t pins = rollout->pins;
    memcpy(last, u, plant->inputs * sizeof *u);
    choose_input(rollout, last, u);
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
    note_motion(rollout, next);
    return is_linear ? LINEAR : MODELLED;
}

static void begin(struct lyap_rollout *rollout, const double *start)
{
    const struct lyap_plant *plant = plant_of(rollout);
    size_t n = plant->states, count = lyap_plant_constraints(plant)->count;
    double *work = rollout->work.plant_work;
    rollout->steps = rollout->pins = rollout->calmest = 0;
    rollout->left = rollout->least_left = INFINITY;
    rollout->most_left = rollout->travel = 0;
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
    size_t n = plant_of(rollout)->states;
    return memcpy(rollout->point, rollout->course + step * n, n * sizeof(double));
}

void lyap_rollout_solve_leg(struct lyap_rollout *rollout, size_t leg, const double *start,
                            int iterations)
{
    const struct lyap_plant *plant = plant_of(rollout);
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

void lyap_rollout_left_gradient(struct lyap_rollout *rollout, double *gradient)
{
    size_t n = plant_of(rollout)->states;
    const double *end = rollout->course + rollout->steps * n, *before = end - n;
    for (size_t i = 0; i < n; i++)
        rollout->motion[i] = (end[i] - before[i]) / rollout->left;
    lyap_matvec(n, n, gain_at(rollout, rollout->steps)->cost, rollout->motion, gradient);
}

void lyap_rollout_soon_gradient(struct lyap_rollout *rollout, double *gradient)
{
    size_t n = plant_of(rollout)->states;
    lyap_matvec(n, n, rollout->work.leg[0].jacobian, gradient, rollout->motion);
    for (size_t i = 0; i < n; i++)
        gradient[i] = (gradient[i] + rollout->motion[i]) / 2;
}

/* Takes a gradient in a step's input back through one of its pins. */
static void unpin(const struct lyap_rollout *rollout, size_t pin, double *of_input, double *of_last)
{
    const struct lyap_pinned_input *pinned = &rollout->pin[pin];
    size_t m = plant_of(rollout)->inputs;
    double of_bound = lyap_short_dot(m, of_input, rollout->shared + pin * m);
    of_input[pinned->input] -= of_bound;
    if (pinned->slowed == 0)
        return;
    of_last[pinned->input] += of_bound;
    for (size_t j = 0; j < m; j++) {
        of_last[j] += (1 - pinned->slowed) * of_input[j];
        of_input[j] *= pinned->slowed;
    }
}

/* Takes the feedback of a state whose motion was capped back out. */
static void uncap(const struct lyap_rollout *rollout, const struct lyap_brake_gain *gain,
                  size_t state, const double *of_input, double *adjoint)
{
    size_t n = plant_of(rollout)->states, m = plant_of(rollout)->inputs;
    double of_motion = 0;
    for (size_t j = 0; j < m; j++)
        of_motion += gain->gain[j * n + state] * of_input[j];
    lyap_axpy(n + m, of_motion, gain->step + state * (n + m), adjoint);
    adjoint[state] -= of_motion;
}

void lyap_rollout_pull_back(const struct lyap_rollout *rollout, size_t step, size_t *pin,
                            size_t count, double *adjoint, double *spare)
{
    const struct lyap_plant *plant = plant_of(rollout);
    const struct lyap_brake_gain *gain = gain_at(rollout, step - 1);
    size_t n = plant->states, m = plant->inputs, width = n + m, end = *pin;
    while (*pin && rollout->pin[*pin - 1].step == step - 1)
        --*pin;
    lyap_block_matmul(&(struct lyap_block_matmul){count, n, width, adjoint, width, gain->step,
                                                  width, spare, width, .add = false});
    for (size_t at = 0; at < count * width; at += width) {
        double *of_input = spare + at + n, *of_last = adjoint + at + n;
        memcpy(adjoint + at, spare + at, n * sizeof *adjoint);
        for (size_t j = 0; j < m; j++)
            of_input[j] += of_last[j], of_last[j] = 0;
        for (size_t p = end; p-- > *pin;)
            unpin(rollout, p, of_input, of_last);
        for (uint32_t set = rollout->capped[step - 1]; set; set &= set - 1)
            uncap(rollout, gain, plant->setpoint_state[__builtin_ctz(set)], of_input, adjoint + at);
    }
    lyap_block_matmul(&(struct lyap_block_matmul){count, m, width, spare + n, width, gain->feedback,
                                                  width, adjoint, width, .add = true});
}
