#include "filter/barrier.h"

#include "base/number.h"
#include "estimator/disturbances.h"
#include "estimator/error_bound.h"
#include "filter/margins.h"
#include "math/kernels.h"
#include "plant/constraints.h"

#include <string.h>

#define SIGMAS 6.0
/* Noise must not uncertify a machine that rides a constraint, so the aim is this much further. */
#define AIM 1.33
/* The share of a margin that one tick may use, where the inputs move it at once: at least, */
#define PROMPT_SHARE 0.25
#define SETTLED_SHARE 0.7 /* and where the state also settles within the tick */
/* To get a clearance back, a row asks for at most this share of what the box has beyond braking. */
#define HASTE 0.25
/* A cart must go nearer to a wall before it can leave it. That may take this much clearance. */
#define UNDERSHOOT 0.1
/*
 * Rows err by more the further a command is from the brake's. So as a barrier falls through this
 * last share of its clearance, the policy loses its say.
 */
#define FADING 0.6
#define WARM_ITERATIONS 2

static size_t most_barriers(const struct lyap_plant *plant)
{
    size_t wanted = 3 * lyap_plant_constraints(plant)->count, most = 16 + 4 * plant->inputs;
    return 1 + (wanted < most ? wanted : most);
}

size_t lyap_barrier_most_rows(const struct lyap_filter *filter)
{
    return filter->brake.nominal ? 2 * most_barriers(filter->kalman->plant) : 0;
}

void lyap_barrier_bind(struct lyap_filter_work *work, struct lyap_flat *flat)
{
    const struct lyap_brake *brake = &work->filter->brake;
    const struct lyap_plant *plant = work->plant;
    struct lyap_barrier_work *barriers = &work->barriers;
    size_t n = plant->states, m = plant->inputs, most = most_barriers(plant);
    barriers->gain = NULL;
    barriers->most = most;
    if (!brake->nominal)
        return;
    lyap_rollout_bind(&barriers->rollout, brake, flat);
    barriers->barrier = lyap_flat_objects(flat, most, sizeof *barriers->barrier);
    barriers->gradient = lyap_flat_doubles(flat, most * n);
    barriers->slope = lyap_flat_doubles(flat, most * m);
    barriers->adjoint = lyap_flat_doubles(flat, 2 * most * (n + m));
    barriers->column = lyap_flat_doubles(flat, 2 * n + lyap_plant_constraints(plant)->count);
    if (!brake->follows)
        return;
    barriers->gain = lyap_flat_doubles(flat, lyap_brake_schedule_size(brake));
    barriers->rollout.work.scratch = lyap_flat_doubles(flat, lyap_brake_scratch_size(plant));
}

/* The legs take turns to be solved again. */
static void roll_out(struct lyap_filter_work *work)
{
    const struct lyap_brake *brake = &work->filter->brake;
    struct lyap_barrier_work *barriers = &work->barriers;
    struct lyap_rollout *rollout = &barriers->rollout;
    const double *mean = work->estimator->predicted.mean;
    size_t age = work->memory->brake_age++, turn = 1 + brake->step.periods / LYAP_BRAKE_STEPS;
    lyap_brake_use_schedule(&rollout->work, brake->follows ? barriers->gain : brake->nominal);
    rollout->work.plant_work = work->plant_work;
    rollout->authority = &barriers->authority;
    rollout->mean = mean;
    lyap_authority_find(&barriers->authority, &work->filter->limits, work->estimator,
                        lyap_filter_commands(work), true);
    if (brake->follows && !age) {
        memcpy(barriers->gain, brake->nominal, lyap_brake_schedule_size(brake) * sizeof(double));
        lyap_rollout_solve_leg(rollout, 0, mean, 2 * WARM_ITERATIONS);
        lyap_brake_spread(&rollout->work);
    }
    lyap_rollout_run(rollout, mean);
    barriers->due_leg = brake->follows && age % turn == turn - 1
                            ? (age / turn + 1) % LYAP_BRAKE_LEGS
                            : LYAP_BRAKE_LEGS;
}

void lyap_barrier_prepare(struct lyap_filter_work *work)
{
    struct lyap_barrier_work *barriers = &work->barriers;
    if (barriers->due_leg < LYAP_BRAKE_LEGS)
        lyap_rollout_solve_leg(&barriers->rollout, barriers->due_leg, barriers->rollout.mean,
                               WARM_ITERATIONS);
}

struct row_writer {
    struct lyap_filter_work *work;
    const struct lyap_box *box;
    const double *u, *lqr;
    const double *brake;
    double acting[LYAP_MAX_INPUTS];
    size_t rows;
};

/* The greatest slope . command in the box or, for a side of -1, the least. */
static double extreme(const struct lyap_box *box, size_t inputs, const double *slope, double side)
{
    double sum = 0;
    for (size_t j = 0; j < inputs; j++)
        sum += slope[j] * (side * slope[j] > 0 ? box->high[j] : box->low[j]);
    return sum;
}

/* slope . command >= least. Rows that no command in the box breaks are left out. */
static void add_row(struct row_writer *writer, const double *slope, double least, double scale,
                    struct lyap_qp_row row)
{
    size_t m = writer->work->plant->inputs;
    double *normal = writer->work->normals + writer->rows * m;
    if (extreme(writer->box, m, slope, -1) >= least)
        return;
    for (size_t j = 0; j < m; j++)
        normal[j] = -slope[j] / scale;
    row.limit = -least / scale;
    if (isfinite(row.limit + lyap_short_dot(m, normal, normal)))
        writer->work->rows[writer->rows++] = row;
}

/*
 * The barrier's change over a tick is slope . command + the result. Each gain is taken at the end
 * of its tolerance that is worse for the last command.
 */
static double find_slope(const struct row_writer *writer, const double *gradient, double *slope)
{
    const struct lyap_filter_work *work = writer->work;
    const struct lyap_barrier_work *barriers = &work->barriers;
    const struct lyap_authority *authority = &barriers->authority;
    size_t n = work->plant->states, m = work->plant->inputs;
    double change = lyap_dot(n, gradient, work->motion);
    lyap_matvec(m, n, work->estimator->response, gradient, slope);
    for (size_t j = 0; j < m; j++) {
        double remembered = gradient[n + j];
        change += slope[j] * (authority->usual[j] - writer->acting[j]) +
                  remembered * (authority->usual[j] - authority->last[j]);
        slope[j] += remembered;
        bool helps = slope[j] * (authority->last[j] - authority->usual[j]) > 0;
        /* The slew's memory is of the command itself, whatever its gain. */
        slope[j] = (slope[j] - remembered) * (helps ? authority->weak[j] : authority->strong[j]) +
                   remembered * lyap_input_gain(work->filter->kalman, barriers->rollout.mean, j);
        change -= slope[j] * work->memory->usual[j];
    }
    return change;
}

/* The fall in a tick that the slew can still bring to an end within so much margin. */
static double slewable(const struct lyap_filter_work *work, const double *slope, double margin)
{
    double turn = 0;
    for (size_t j = 0; j < work->plant->inputs; j++)
        if (slope[j] != 0)
            turn = lyap_max(turn, fabs(slope[j]) * work->barriers.authority.slew[j]);
    return margin > 0 ? sqrt(turn * work->filter->kalman->period * margin) : 0;
}

/*
 * The share of a barrier that one tick may use up. It is more where a state settles within the
 * tick, as a current may: a slow approach would only let the model's errors add up.
 */
static double share_of(const struct lyap_filter_work *work, const double *gradient, bool is_prompt)
{
    const struct lyap_filter *filter = work->filter;
    size_t n = work->plant->states, m = work->plant->inputs;
    double tick[LYAP_MAX_INPUTS], step[LYAP_MAX_INPUTS], at_once = 0, in_all = 0;
    lyap_matvec(m, n, work->estimator->response, gradient, tick);
    lyap_matvec(m, n, work->barriers.rollout.work.leg[0].jacobian + n * n, gradient, step);
    for (size_t j = 0; j < m; j++) {
        at_once += fabs(tick[j]) * filter->limits.half_range[j];
        in_all += fabs(step[j]) * filter->limits.half_range[j];
    }
    double settled = at_once > 0 ? at_once / lyap_max(in_all, at_once) : 0;
    if (is_prompt)
        return lyap_max(lyap_max(filter->barrier_share, PROMPT_SHARE), SETTLED_SHARE * settled);
    return lyap_min(
        filter->barrier_share * lyap_max(settled * (double)filter->brake.step.periods, 1), 1);
}

/* What a row may ask for beyond braking. A violent course of a nonlinear plant is a poor guide. */
static double most_gained(const struct lyap_filter_work *work, const double *slope, double braking)
{
    double violence = work->plant->linear_in_state ? 0 : work->barriers.rollout.most_left;
    return HASTE * (extreme(&work->filter->limits.box, work->plant->inputs, slope, 1) - braking) /
           (1 + lyap_square(violence));
}

/* What one barrier leaves of the policy's say. */
static double say_of(const struct row_writer *writer, const struct lyap_barrier *barrier,
                     double clearance, double coarseness)
{
    if (barrier->constraint >= lyap_plant_constraints(writer->work->plant)->hard)
        return coarseness > 0 && !writer->lqr ? lyap_max(barrier->margin / coarseness, 0) : 1;
    double kept = barrier->margin - barrier->doubt - FADING * coarseness;
    double band = FADING * ((AIM - 1) * barrier->doubt + clearance) + (1 - FADING) * coarseness;
    return barrier->yields ? 1 : lyap_max(kept, 0) / band;
}

static void add_rows(struct row_writer *writer, size_t b)
{
    struct lyap_filter_work *work = writer->work;
    struct lyap_barrier_work *barriers = &work->barriers;
    struct lyap_barrier *barrier = &barriers->barrier[b];
    const struct lyap_constraints *all = lyap_plant_constraints(work->plant);
    size_t n = work->plant->states, m = work->plant->inputs, k = barrier->constraint;
    double *gradient = barriers->adjoint + b * (n + m), *slope = barriers->slope + b * m;
    bool is_prompt = !barrier->step && !barrier->yields;
    double share = share_of(work, gradient, is_prompt);
    double change = find_slope(writer, gradient, slope);
    double doubt = lyap_error_along(work->estimator, barriers->column, gradient, 1 / share, SIGMAS);
    double scale = k < all->count ? barriers->rollout.work.scale[k] : 1;
    double clearance = k < all->count ? LYAP_CLEARANCE * scale : 1 - LYAP_NEARLY_STOPPED;
    barrier->room = barrier->margin + change - doubt;
    barrier->doubt = doubt;

    double coarseness = lyap_course_error(&barriers->rollout, k);
    double spare = barrier->margin - AIM * doubt - coarseness;
    barriers->say = lyap_min(say_of(writer, barrier, clearance, coarseness), barriers->say);
    spare = barrier->yields ? lyap_max(spare, UNDERSHOOT * clearance) : spare - clearance;
    double least =
        -lyap_min(share * spare, is_prompt ? slewable(work, slope, spare) : INFINITY) - change;
    double braking = lyap_short_dot(m, slope, writer->brake);
    struct lyap_qp_row row = {.rank = LYAP_RANK_BRAKE,
                              .key = 8 * (uint32_t)k + 4 * barrier->yields + 2 * !barrier->step};
    if (!is_prompt && least > braking)
        least =
            barrier->step ? lyap_min(least, braking + most_gained(work, slope, braking)) : braking;
    if (k >= all->hard && k < all->count) {
        row.rank = LYAP_RANK_RANGE;
        least = writer->lqr ? lyap_min(least, lyap_short_dot(m, slope, writer->lqr)) : least;
    } else if (least > braking) {
        /* The brake's own command meets all rows of the first rank, so those never conflict. */
        add_row(writer, slope, braking, scale, row);
        row.rank = LYAP_RANK_BARRIER, row.key++;
    }
    add_row(writer, slope, least, scale, row);
}

/* Where its plan saturates, the brake itself spends the reserve too. */
static void find_brake(struct lyap_filter_work *work, const struct lyap_box *box)
{
    struct lyap_barrier_work *barriers = &work->barriers;
    const struct lyap_box *planned = &barriers->authority.box;
    const double *input = barriers->rollout.first_input;
    lyap_commands_for(work->filter->kalman, barriers->rollout.mean, input, barriers->brake);
    for (size_t j = 0; j < work->plant->inputs; j++)
        barriers->brake[j] = input[j] == planned->low[j] ? box->low[j]
                             : input[j] == planned->high[j]
                                 ? box->high[j]
                                 : lyap_clamp(barriers->brake[j], box->low[j], box->high[j]);
}

static bool is_lost(const struct lyap_rollout *rollout, const struct lyap_constraints *all)
{
    bool lost = !(rollout->left < 1);
    for (size_t k = 0; k < all->hard; k++)
        lost |= rollout->least[k] < 0;
    return lost;
}

size_t lyap_barrier_rows(struct lyap_filter_work *work, const struct lyap_box *box, const double *u,
                         const double *lqr)
{
    struct lyap_barrier_work *barriers = &work->barriers;
    const double *mean = work->estimator->predicted.mean;
    struct row_writer writer = {work, box, u, lqr, barriers->brake, .rows = 0};
    roll_out(work);
    lyap_margins_choose(work);
    lyap_acting_inputs(work->filter->kalman, mean, u, writer.acting);
    find_brake(work, box);
    barriers->say = !is_lost(&barriers->rollout, lyap_plant_constraints(work->plant));
    if (!barriers->count)
        return 0;
    for (size_t i = 0; i < work->plant->states; i++)
        work->motion[i] = work->next_state[i] - mean[i];
    lyap_margins_differentiate(work);
    lyap_error_excess(work->estimator, SIGMAS, barriers->column);
    for (size_t b = 0; b < barriers->count; b++)
        add_rows(&writer, b);
    return writer.rows;
}

struct lyap_tightest lyap_barrier_tightest(const struct lyap_filter_work *work, const double *u)
{
    const struct lyap_constraints *all = lyap_plant_constraints(work->plant);
    const struct lyap_barrier_work *barriers = &work->barriers;
    const struct lyap_rollout *rollout = &barriers->rollout;
    struct lyap_tightest tightest = {.room = INFINITY};
    double least = INFINITY;
    size_t m = work->plant->inputs;
    for (size_t b = 0; b < barriers->count; b++) {
        const struct lyap_barrier *barrier = &barriers->barrier[b];
        size_t k = barrier->constraint;
        double room = barrier->room + lyap_short_dot(m, barriers->slope + b * m, u);
        if (k < all->hard && !(room / rollout->work.scale[k] >= least)) {
            least = room / rollout->work.scale[k];
            tightest.constraint = k, tightest.margin = rollout->now[k], tightest.room = room,
            tightest.doubt = barrier->doubt;
        }
    }
    for (size_t k = 0; k < all->hard && tightest.room >= 0; k++)
        if (rollout->now[k] < 0 || rollout->least[k] < 0)
            tightest = (struct lyap_tightest){
                k, rollout->now[k], lyap_min(rollout->now[k], rollout->least[k]), 0, false};
    tightest.unstoppable = !(rollout->left < 1);
    return tightest;
}
