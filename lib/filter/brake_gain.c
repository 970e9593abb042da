/* The brake's Riccati equation at one point. */
#include "filter/brake.h"

#include "base/number.h"
#include "math/kernels.h"
#include "math/solve.h"
#include "plant/constraints.h"

#include <string.h>

/* Keeps the cost finite where no input reaches a motion, as sideways in a unicycle. */
#define DISCOUNT 0.98
/* The price of changing an input, beside that of the motion which the change causes in a step. */
#define INPUT_WEIGHT 0.4
/* No state's unit is below this share of its scale, times that of the most moved state. */
#define LEAST_UNIT 1e-3

static size_t gain_size(const struct lyap_plant *plant)
{
    size_t n = plant->states, m = plant->inputs;
    return (3 * n + 4 * m) * n + 2 * m * m;
}

size_t lyap_brake_schedule_size(const struct lyap_brake *brake)
{
    const struct lyap_plant *plant = brake->step.kalman->plant;
    return 3 * lyap_plant_constraints(plant)->count +
           (brake->follows ? LYAP_BRAKE_LEGS : 1) * gain_size(plant);
}

void lyap_brake_use_schedule(struct lyap_brake_work *work, double *schedule)
{
    const struct lyap_plant *plant = work->brake->step.kalman->plant;
    size_t n = plant->states, m = plant->inputs, count = lyap_plant_constraints(plant)->count;
    work->reach = schedule;
    work->prompt = schedule + count;
    work->scale = schedule + 2 * count;
    for (size_t leg = 0; leg < LYAP_BRAKE_LEGS; leg++) {
        struct lyap_brake_gain *gain = &work->leg[leg];
        gain->jacobian = work->scale + count + (work->brake->follows ? leg : 0) * gain_size(plant);
        gain->step = gain->jacobian + (n + m) * n;
        gain->cost = gain->step + (n + m) * n;
        gain->gain = gain->cost + n * n;
        gain->feedback = gain->gain + m * n;
        gain->compliance = gain->feedback + m * (n + m);
    }
}

const double *lyap_brake_nominal_jacobian(const struct lyap_brake *brake)
{
    return brake->nominal + 3 * lyap_plant_constraints(brake->step.kalman->plant)->count;
}

void lyap_brake_spread(const struct lyap_brake_work *work)
{
    for (size_t leg = 1; leg < LYAP_BRAKE_LEGS && work->brake->follows; leg++)
        memcpy(work->leg[leg].jacobian, work->leg[0].jacobian,
               gain_size(work->brake->step.kalman->plant) * sizeof(double));
}

size_t lyap_brake_scratch_size(const struct lyap_plant *plant)
{
    size_t n = plant->states, m = plant->inputs;
    return (n + m + 5) * n + m * m + lyap_plant_constraints(plant)->count;
}

struct brake_solver {
    const struct lyap_brake_work *work;
    const struct lyap_brake_gain *gain;
    const struct lyap_plant *plant;
    size_t n, m;
    double *unit; /* how far the inputs move each state in a time constant; then in a step */
    double *product, *pull, *hessian, *spare;
    double input_weight[LYAP_MAX_INPUTS];
};

static void find_jacobian(const struct brake_solver *s, const double *point)
{
    const struct lyap_brake_work *work = s->work;
    const struct lyap_stepper *stepper = work->brake->step.stepper;
    size_t n = s->n, state[LYAP_MAX_STATES];
    for (size_t i = 0; i < n; i++)
        state[i] = i;
    lyap_plant_linearise(s->plant, work->plant_work, point);
    struct lyap_columns columns = lyap_stepper_columns(stepper, work->plant_work, n, state);
    for (size_t j = 0; j < n; j++)
        memcpy(s->gain->jacobian + j * n, lyap_columns_next(&columns), n * sizeof(double));
    lyap_stepper_responses(stepper, work->plant_work, s->gain->jacobian + n * n);
    for (size_t i = 0; i < n; i++)
        for (size_t v = 0; v < n + s->m; v++)
            s->gain->step[i * (n + s->m) + v] = s->gain->jacobian[v * n + i];
}

static double half_width(const struct lyap_variable *state)
{
    return (lyap_min(state->max, state->limit_max) - lyap_max(state->min, state->limit_min)) / 2;
}

/* An input counts at its limit, or at the size that would take a state across half of its range. */
static void add_input_to_units(struct brake_solver *s, size_t j)
{
    size_t n = s->n;
    const double *response = s->gain->jacobian + (n + j) * n;
    double *moved = s->spare, *next = moved + n, *most = next + n;
    double amplitude = s->work->brake->limits->half_range[j];
    memset(moved, 0, 3 * n * sizeof *moved);
    for (int step = 0; step < LYAP_BRAKE_STEPS; step++) {
        memcpy(next, response, n * sizeof *next);
        lyap_matvec_transposed_add(n, n, s->gain->jacobian, moved, next);
        for (size_t i = 0; i < n; i++) {
            moved[i] = next[i];
            most[i] = lyap_max(most[i], fabs(moved[i]));
        }
    }
    for (size_t i = 0; i < n; i++)
        if (amplitude * most[i] > half_width(&s->plant->variable[i]))
            amplitude = half_width(&s->plant->variable[i]) / most[i];
    for (size_t i = 0; i < n; i++) {
        s->unit[i] += lyap_square(amplitude * most[i]);
        s->unit[n + i] += lyap_square(amplitude * response[i]);
    }
    double slew = s->work->brake->limits->step[j] * (double)s->work->brake->step.periods;
    s->input_weight[j] = INPUT_WEIGHT / lyap_square(LYAP_BRAKE_STEPS) *
                         (1 / lyap_square(amplitude) + 1 / lyap_square(slew));
}

/* Weighting each state by how far the inputs move it gives all modes the same time constant. */
static void find_units(struct brake_solver *s)
{
    const struct lyap_variable *state = s->plant->variable;
    double most = 0;
    memset(s->unit, 0, 2 * s->n * sizeof *s->unit);
    for (size_t j = 0; j < s->m; j++)
        add_input_to_units(s, j);
    for (size_t i = 0; i < s->n; i++) {
        s->unit[i] = sqrt(s->unit[i]);
        s->unit[s->n + i] = sqrt(s->unit[s->n + i]);
        most = lyap_max(most, s->unit[i] / state[i].scale);
    }
    for (size_t i = 0; i < s->n; i++)
        s->unit[i] = lyap_max(lyap_max(s->unit[i], s->work->brake->least_unit[i]),
                              LEAST_UNIT * lyap_min(most, 1) * state[i].scale);
}

static void find_reaches(const struct brake_solver *s, const double *point)
{
    const struct lyap_constraints *all = lyap_plant_constraints(s->plant);
    double *reach = s->work->reach, *scale = s->work->scale, *column = s->spare;
    double *prompt = s->work->prompt;
    memset(reach, 0, 3 * all->count * sizeof *reach);
    if (all->expressions)
        lyap_constraints_linearise(s->plant, s->work->plant_work, point);
    for (size_t i = 0; i < s->n && all->expressions; i++) {
        lyap_constraints_column(s->plant, s->work->plant_work, i, column);
        for (size_t k = 0; k < all->expressions; k++) {
            reach[k] += lyap_square(column[k] * s->unit[i]);
            prompt[k] += lyap_square(column[k] * s->unit[s->n + i]);
            scale[k] += lyap_square(column[k] * s->plant->variable[i].scale);
        }
    }
    for (size_t k = 0; k < all->expressions; k++)
        reach[k] = sqrt(reach[k]), prompt[k] = sqrt(prompt[k]), scale[k] = sqrt(scale[k]);
    for (size_t k = all->expressions; k < all->count; k++) {
        const struct lyap_variable *state = &s->plant->variable[all->constraint[k].state];
        reach[k] = s->unit[all->constraint[k].state];
        prompt[k] = s->unit[s->n + (size_t)all->constraint[k].state];
        scale[k] = lyap_min(state->scale, 2 * half_width(state));
    }
}

static void find_gain(const struct brake_solver *s)
{
    const struct lyap_brake_gain *gain = s->gain;
    size_t n = s->n, m = s->m, pivot[LYAP_MAX_INPUTS];
    const double *responses = gain->jacobian + n * n;
    lyap_matmul(m, n, n, responses, gain->cost, s->pull);
    lyap_block_matmul(&(struct lyap_block_matmul){m, n, m, s->pull, n, gain->step + n, n + m,
                                                  s->hessian, m, .add = false});
    for (size_t j = 0; j < m; j++)
        s->hessian[j * (m + 1)] += s->input_weight[j];
    bool regular = lyap_lu(m, s->hessian, pivot);
    memset(gain->compliance, 0, m * m * sizeof(double));
    for (size_t j = 0; j < m && regular; j++) {
        gain->compliance[j * (m + 1)] = 1;
        lyap_lu_solve(m, s->hessian, pivot, gain->compliance + j * m);
    }
    lyap_matmul(m, m, n, gain->compliance, s->pull, gain->gain);
}

static void add_weights(const struct brake_solver *s)
{
    for (size_t i = 0; i < s->n; i++)
        s->gain->cost[i * (s->n + 1)] += 1 / lyap_square(s->unit[i]);
}

/* cost = weights + DISCOUNT A' (cost - pull' gain) A */
static void iterate(const struct brake_solver *s)
{
    const struct lyap_brake_gain *gain = s->gain;
    size_t n = s->n;
    find_gain(s);
    lyap_block_matmul(&(struct lyap_block_matmul){n, s->m, n, s->pull, n, gain->gain, n, s->product,
                                                  n, .transposed = true});
    for (size_t at = 0; at < n * n; at++)
        gain->cost[at] = DISCOUNT * (gain->cost[at] - s->product[at]);
    lyap_matmul(n, n, n, gain->jacobian, gain->cost, s->product);
    lyap_block_matmul(&(struct lyap_block_matmul){n, n, n, s->product, n, gain->step, n + s->m,
                                                  gain->cost, n, .lower = true});
    lyap_mirror_lower(n, gain->cost, n);
    add_weights(s);
}

/* input = last - gain ((A - I) state + B last) */
static void find_feedback(const struct brake_solver *s)
{
    const struct lyap_brake_gain *gain = s->gain;
    size_t n = s->n, m = s->m;
    lyap_matmul(m, n, n + m, gain->gain, gain->step, gain->feedback);
    for (size_t j = 0; j < m; j++) {
        double *row = gain->feedback + j * (n + m);
        for (size_t v = 0; v < n + m; v++)
            row[v] = (v < n ? gain->gain[j * n + v] : v == n + j) - row[v];
    }
}

/* Linearises at the point. */
static struct brake_solver open_solver(const struct lyap_brake_work *work, size_t leg,
                                       const double *point)
{
    const struct lyap_plant *plant = work->brake->step.kalman->plant;
    size_t n = plant->states, m = plant->inputs;
    struct brake_solver s = {work,
                             &work->leg[leg],
                             plant,
                             n,
                             m,
                             .unit = work->scratch,
                             .product = work->scratch + 2 * n};
    s.pull = s.product + n * n;
    s.hessian = s.pull + m * n;
    s.spare = s.hessian + m * m;
    find_jacobian(&s, point);
    find_units(&s);
    return s;
}

const double *lyap_brake_units(const struct lyap_brake_work *work, const double *point)
{
    return open_solver(work, 0, point).unit;
}

void lyap_brake_solve(const struct lyap_brake_work *work, size_t leg, const double *point,
                      int iterations)
{
    struct brake_solver s = open_solver(work, leg, point);
    const struct lyap_brake_gain *gain = s.gain;
    size_t n = s.n;
    if (!leg)
        find_reaches(&s, point);
    if (!(gain->cost[0] > 0 && isfinite(lyap_dot(n * n, gain->cost, gain->cost)))) {
        memset(gain->cost, 0, n * n * sizeof(double));
        add_weights(&s);
    }
    for (int k = 0; k < iterations; k++)
        iterate(&s);
    find_gain(&s);
    find_feedback(&s);
}
