#include "certificate/redesign.h"

#include "base/flat.h"
#include "base/number.h"
#include "certificate/envelope.h"
#include "math/kernels.h"
#include "math/riccati.h"
#include "model/local.h"
#include "plant/setpoints.h"
#include "reference/reference.h"

#include <stdlib.h>
#include <string.h>

/*
 * Where the inputs lose their hold on a mode, or have no room left, the LQR saturates ever nearer.
 * It is of no use once it does so within ten bounds, and this many times nearer than at home.
 */
#define EFFORT_GROWTH 10
/* A plant that falls at less than this share of the loop's rate counts as resting. */
#define SLOW_FALL 0.01

/* A gain's reach is sought between these shares of a scale. */
#define LEAST_REACH 0.0625
#define REACH_DOUBLINGS 7

/* P and K come first, in the plant's own units once solved. The regulator is in balanced units. */
struct redesigner {
    const struct lyap_redesign *plan;
    double *p, *k, *a, *b, *unit, *point, *column, *plant_work, *model_work, *schedule;
    struct lyap_scratch scratch;
    struct lyap_regulator regulator;
};

/* Returns the doubles that it takes. */
static size_t lay_out(struct redesigner *r, const struct lyap_redesign *plan, double *work)
{
    const struct lyap_plant *plant = plan->plant;
    size_t n = plant->states, m = plant->inputs, square = (n + m) * (n + m);
    size_t spare = lyap_regulator_scratch_size(n, m) + 2 * square;
    struct lyap_flat flat = {work, 0};
    r->plan = plan;
    r->p = lyap_flat_doubles(&flat, n * n);
    r->k = lyap_flat_doubles(&flat, m * n);
    r->a = lyap_flat_doubles(&flat, n * n);
    r->b = lyap_flat_doubles(&flat, n * m);
    r->unit = lyap_flat_doubles(&flat, n + m);
    r->point = lyap_flat_doubles(&flat, lyap_plant_point_size(plant));
    r->column = lyap_flat_doubles(&flat, lyap_plant_point_size(plant));
    r->plant_work = lyap_flat_doubles(&flat, lyap_plant_work_size(plant));
    r->model_work = lyap_flat_doubles(&flat, lyap_model_work_size(plan->model));
    r->schedule = lyap_flat_doubles(&flat, lyap_model_schedule_size(plan->model));
    double *scratch = lyap_flat_doubles(&flat, spare);
    r->scratch = (struct lyap_scratch){scratch, scratch ? scratch + spare : NULL, NULL};
    r->regulator = (struct lyap_regulator){n, m, r->a, r->b, .period = plan->period};
    return flat.used;
}

/* As in the design, parameters have the file's values. False if the setpoint cannot be held. */
static bool linearise(struct redesigner *r, const double *context, const double *setpoint)
{
    const struct lyap_plant *plant = r->plan->plant;
    size_t n = plant->states, m = plant->inputs;
    double designed[LYAP_MAX_CONTEXTS];
    for (size_t j = 0; j < plant->contexts; j++)
        designed[j] = lyap_is_parameter(plant, n + j) ? plant->variable[n + j].initial : context[j];
    bool reachable = lyap_reference_point(plant, r->plant_work, designed, setpoint, r->point, NULL);
    lyap_plant_linearise(plant, r->plant_work, r->point);
    for (size_t j = 0; j < n + m; j++)
        r->unit[j] = lyap_linear_unit(plant, j);
    for (size_t j = 0; j < n + m; j++) {
        lyap_plant_column(plant, r->plant_work, j < n ? j : j + plant->contexts, r->column);
        for (size_t i = 0; i < n; i++)
            *(j < n ? &r->a[i * n + j] : &r->b[i * m + j - n]) =
                lyap_linear_slope(r->column[i] * r->unit[j] / r->unit[i]);
    }
    return reachable;
}

/* Takes P and K from the plant's units to balanced ones, or back. */
static void convert(struct redesigner *r, bool back)
{
    size_t n = r->regulator.states;
    for (size_t i = 0; i < n + r->regulator.inputs; i++)
        for (size_t j = 0; j < n; j++) {
            double factor = i < n ? r->unit[i] * r->unit[j] : r->unit[j] / r->unit[i];
            *(i < n ? &r->p[i * n + j] : &r->k[(i - n) * n + j]) *= back ? 1 / factor : factor;
        }
}

static void read_schedule(struct redesigner *r, const double *schedule)
{
    lyap_model_local(r->plan->plant, r->plan->model, schedule, r->model_work, r->column, r->p,
                     r->k);
    convert(r, false);
}

/*
 * In half spans. A plant that would rest by itself may be held at an input's limit. Any other needs
 * room on both sides.
 */
static void find_room(const struct redesigner *r, double *room)
{
    const struct lyap_plant *plant = r->plan->plant;
    struct lyap_scratch scratch = r->scratch;
    struct lyap_regulator slower = r->regulator;
    size_t n = slower.states, m = slower.inputs;
    slower.rate = -2 * SLOW_FALL * lyap_model_rate(r->plan->model);
    const double *no_gain = lyap_scratch_zeros(&scratch, m * n);
    bool rests = lyap_regulator_is_stable(scratch, &slower, no_gain);
    for (size_t j = 0; j < m; j++) {
        const struct lyap_variable *input = LYAP_INPUTS(plant, plant->variable) + j;
        double held = LYAP_INPUTS(plant, r->point)[j];
        room[j] =
            rests ? 1
                  : lyap_max(lyap_min(input->max - held, held - input->min), 0) / r->unit[n + j];
    }
}

/*
 * Scales P to the bounds. Returns the most of an input's room that the LQR asks inside them.
 */
static double fit_bounds(struct redesigner *r)
{
    const struct lyap_redesign *plan = r->plan;
    struct lyap_scratch scratch = r->scratch;
    size_t n = r->regulator.states, m = r->regulator.inputs;
    double room[LYAP_MAX_INPUTS];
    find_room(r, room);
    double *rows = lyap_scratch_zeros(&scratch, (plan->bounded + m) * n), scale = 0, effort = 0;
    double *spread = memcpy(rows + plan->bounded * n, r->k, m * n * sizeof *rows);
    for (size_t b = 0; b < plan->bounded; b++)
        rows[b * n + plan->bounded_state[b]] = 1;
    double *p = lyap_scratch_copy(&scratch, n * n, r->p);
    if (!lyap_scratch_divide(scratch, plan->bounded + m, n, rows, p))
        return INFINITY;
    for (size_t b = 0; b < plan->bounded; b++) {
        size_t i = plan->bounded_state[b];
        scale = lyap_max(scale, rows[b * n + i] * lyap_square(r->unit[i] / plan->bound[i]));
    }
    for (size_t j = 0; j < m; j++)
        effort = lyap_max(effort,
                          lyap_dot(n, spread + j * n, r->k + j * n) / scale / lyap_square(room[j]));
    for (size_t i = 0; i < n * n; i++)
        r->p[i] *= scale * plan->level;
    return scale > 0 ? sqrt(effort) : INFINITY;
}

/* Returns the effort, which is infinite if there is no LQR. */
static double solve(struct redesigner *r)
{
    const struct lyap_lqr_problem *problem = lyap_model_lqr_problem(r->plan->model);
    size_t n = r->regulator.states, m = r->regulator.inputs;
    double *q = lyap_scratch_zeros(&r->scratch, n * n + m * m), *cost = q + n * n;
    for (size_t i = 0; i < n + m; i++)
        *(i < n ? &q[i * (n + 1)] : &cost[(i - n) * (m + 1)]) =
            problem->weight[i] * lyap_square(r->unit[i]);
    struct lyap_regulator regulator = {n, m, r->a, r->b, q, cost, problem->rate, problem->period};
    if (!lyap_riccati_definite(r->scratch, &regulator, r->p, r->k))
        return INFINITY;
    double effort = fit_bounds(r);
    convert(r, true);
    return effort;
}

bool lyap_redesign_is_home(const struct lyap_redesign *redesign, const double *setpoint)
{
    const struct lyap_plant *plant = redesign->plant;
    for (size_t s = 0; s < plant->setpoints && redesign->work_size; s++) {
        double offset = setpoint[s] - redesign->home[s];
        bool is_proved =
            redesign->below && -offset <= redesign->below[s] && offset <= redesign->above[s];
        if (!is_proved && lyap_short_way(plant, plant->setpoint_state[s], offset) != 0)
            return false;
    }
    return true;
}

bool lyap_redesign_solve(const struct lyap_redesign *redesign, double *work, const double *context,
                         const double *setpoint)
{
    struct redesigner r;
    lay_out(&r, redesign, work);
    linearise(&r, context, setpoint);
    if (redesign->follows)
        return solve(&r) <= redesign->most_effort;
    lyap_model_schedule(redesign->model, context, r.schedule);
    read_schedule(&r, r.schedule);
    return (!redesign->checks_gain || lyap_regulator_is_stable(r.scratch, &r.regulator, r.k)) &&
           (!redesign->checks_V || lyap_regulator_can_fall(r.scratch, &r.regulator, r.p));
}

void lyap_redesign_apply(const struct lyap_redesign *redesign, const double *work, double *schedule)
{
    struct redesigner r;
    lay_out(&r, redesign, (double *)work);
    lyap_model_set_local(redesign->model, r.p, r.k, schedule);
}

bool lyap_redesign_is_needed(const struct lyap_redesign *redesign, double *work,
                             const double *context, const double *setpoint, const double *schedule)
{
    struct redesigner r;
    lay_out(&r, redesign, work);
    if (!linearise(&r, context, setpoint))
        return false;
    read_schedule(&r, schedule);
    return !lyap_regulator_is_stable(r.scratch, &r.regulator, r.k);
}

/*
 * For the P and K at hand, in balanced units. Where nothing can rest, nothing counts against them.
 */
static double find_reach(struct redesigner *r, const double *context, size_t s)
{
    const struct lyap_plant *plant = r->plan->plant;
    double setpoint[LYAP_MAX_INPUTS],
        least = LEAST_REACH * plant->variable[plant->setpoint_state[s]].scale;
    memcpy(setpoint, r->plan->home, sizeof setpoint);
    for (int k = 1; k < REACH_DOUBLINGS; k++)
        for (int side = -1; side <= 1; side += 2) {
            setpoint[s] = r->plan->home[s] + side * ldexp(least, k);
            if (linearise(r, context, setpoint) &&
                !lyap_regulator_falls(r->scratch, &r->regulator, r->p, r->k))
                return ldexp(least, k - 1);
        }
    return INFINITY;
}

void lyap_redesign_plan(struct lyap_redesign *redesign, const double *context,
                        const double *setpoint, bool fixed)
{
    const struct lyap_plant *plant = redesign->plant;
    const struct lyap_lqr_problem *problem = lyap_model_lqr_problem(redesign->model);
    struct redesigner r;
    if (plant->linear_in_state || plant->states > LYAP_DENSE_STATES)
        return;
    for (size_t s = 0; s < plant->setpoints; s++)
        redesign->home[s] =
            problem && !fixed ? problem->states[plant->setpoint_state[s]] : setpoint[s];
    redesign->work_size = lay_out(&r, redesign, NULL);
    double *work = lyap_doubles(redesign->work_size);
    lay_out(&r, redesign, work);
    linearise(&r, context, redesign->home);
    lyap_model_schedule(redesign->model, context, r.schedule);
    read_schedule(&r, r.schedule);
    redesign->checks_gain = lyap_regulator_is_stable(r.scratch, &r.regulator, r.k);
    redesign->checks_V = lyap_regulator_can_fall(r.scratch, &r.regulator, r.p);
    double effort = problem ? solve(&r) : INFINITY;
    redesign->follows = isfinite(effort);
    redesign->most_effort = lyap_max(1 / sqrt(LYAP_FAR_LEVELS), EFFORT_GROWTH * effort);
    convert(&r, false);
    for (size_t s = 0; s < plant->setpoints && redesign->follows; s++)
        redesign->reach[s] = find_reach(&r, context, s);
    free(work);
}
