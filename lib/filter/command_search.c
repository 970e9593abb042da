#include "filter/command_search.h"

#include "base/number.h"
#include "certificate/envelope.h"
#include "estimator/disturbances.h"
#include "filter/barrier.h"
#include "math/kernels.h"

#include <string.h>

/* Cuts close in from outside, so each aims inside its condition by this share of V's due decay. */
#define AIM 0.01
/* The step of a difference quotient, as a share of an input's half range. */
#define NUDGE 1e-6
/* Commands that differ by less than this share of the half range are the same. */
#define SAME 1e-9

static void place_trial(const struct lyap_command_search *search)
{
    struct lyap_filter_work *work = search->work;
    const double *mean = work->estimator->predicted.mean;
    memcpy(work->point, mean, lyap_plant_order(work->plant) * sizeof *mean);
    lyap_acting_inputs(work->filter->kalman, mean, search->trial.u,
                       LYAP_INPUTS(work->plant, work->point));
}

/* Unless they are conditions, only the command that goes out needs these. */
static void find_decay_and_drift(struct lyap_command_search *search)
{
    struct lyap_filter_work *work = search->work;
    const struct lyap_plant *plant = work->plant;
    const struct lyap_evaluation *now = work->now;
    struct lyap_trial *trial = &search->trial;
    lyap_plant_rates(plant, work->plant_work, work->point, work->rates);
    lyap_disturb_rates(work->filter->kalman, work->estimator->predicted.mean, work->rates);
    trial->decay =
        lyap_decay(search->conditions->alpha, now->V, plant->states, now->gradient, work->rates) -
        lyap_evaluate_motion(now);
    trial->drift = lyap_drift(plant->contexts, now->grad_c, LYAP_CONTEXT(plant, work->rates));
}

void lyap_command_search_evaluate(struct lyap_command_search *search, const double *u)
{
    struct lyap_filter_work *work = search->work;
    const struct lyap_kalman *kalman = work->filter->kalman;
    memmove(search->trial.u, u, search->inputs * sizeof *u);
    place_trial(search);
    if (search->conditions->pointwise)
        find_decay_and_drift(search);
    lyap_stepper_advance(kalman->stepper, work->plant_work, work->point, work->next_state);
    lyap_disturb_step(kalman, work->estimator->predicted.mean, work->next_state);
    search->trial.next_V = lyap_evaluate_value(&work->next, work->next_state);
}

void lyap_command_search_try(struct lyap_command_search *search, const double *u)
{
    if (memcmp(u, search->trial.u, search->inputs * sizeof *u) != 0)
        lyap_command_search_evaluate(search, u);
}

/* By how much the present trial breaks a condition. NaN breaks it. */
static double excess(const struct lyap_command_search *search, enum lyap_rank rank)
{
    const struct lyap_conditions *conditions = search->conditions;
    const struct lyap_trial *trial = &search->trial;
    double over = -INFINITY;
    if (rank == LYAP_RANK_HELD)
        over = lyap_held_step(conditions, 0, trial->next_V - search->most_V);
    else if (conditions->pointwise)
        over = trial->decay + (rank == LYAP_RANK_AUDIT ? trial->drift : 0) -
               LYAP_INNER_FLOOR * conditions->tolerance;
    return isnan(over) ? INFINITY : over;
}

static double worst_excess(const struct lyap_command_search *search)
{
    return lyap_max(excess(search, LYAP_RANK_DECAY), excess(search, LYAP_RANK_HELD));
}

bool lyap_command_search_meets_all(const struct lyap_command_search *search)
{
    return worst_excess(search) <= 0 && excess(search, LYAP_RANK_AUDIT) <= 0;
}

static double drift_slope(const struct lyap_command_search *search, size_t j)
{
    struct lyap_filter_work *work = search->work;
    const struct lyap_plant *plant = work->plant;
    double *input = &work->point[lyap_plant_order(plant) + j], kept = *input;
    double rates[LYAP_MAX_CONTEXTS], step = NUDGE * search->problem.unit[j];
    *input += step;
    lyap_plant_context_rates(plant, work->plant_work, work->point, rates);
    *input = kept;
    return (lyap_drift(plant->contexts, work->now->grad_c, rates) - search->trial.drift) / step;
}

/* A condition's slope in an input that acts. */
static double slope_of(const struct lyap_command_search *search, enum lyap_rank rank, size_t j)
{
    const struct lyap_filter_work *work = search->work;
    size_t states = work->plant->states;
    if (rank == LYAP_RANK_HELD)
        return lyap_held_step_slope(search->conditions, states, work->next.gradient,
                                    work->estimator->response + j * states);
    return LYAP_INPUTS(work->plant, work->decay_slope)[j] +
           (rank == LYAP_RANK_AUDIT && work->plant->contexts ? drift_slope(search, j) : 0);
}

/* The tangent of a condition at the present trial, asked to fall by so much. */
static void add_cut(struct lyap_command_search *search, enum lyap_rank condition,
                    enum lyap_rank rank, double fall)
{
    struct lyap_filter_work *work = search->work;
    struct lyap_qp_row row = {.rank = (int)rank, .key = UINT32_MAX / 2 - rank};
    double *normal = work->normals + search->problem.row_count * search->inputs;
    for (size_t j = 0; j < search->inputs; j++)
        normal[j] = slope_of(search, condition, j) *
                    lyap_input_gain(work->filter->kalman, work->estimator->predicted.mean, j);
    row.limit = lyap_dot(search->inputs, normal, search->trial.u) - fall;
    if (isfinite(row.limit))
        work->rows[search->problem.row_count++] = row;
}

static void cut_condition(struct lyap_command_search *search, enum lyap_rank rank)
{
    add_cut(search, rank, rank, excess(search, rank) + search->aim);
}

/* The rates are affine in the inputs, so once in a tick will do. */
static void find_decay_slope(struct lyap_command_search *search)
{
    struct lyap_filter_work *work = search->work;
    if (!search->conditions->pointwise || search->has_decay_slope)
        return;
    search->has_decay_slope = true;
    lyap_plant_linearise(work->plant, work->plant_work, work->point);
    lyap_decay_slope(work->plant, work->plant_work, work->now->gradient, work->decay_slope);
}

void lyap_command_search_add_cuts(struct lyap_command_search *search)
{
    lyap_evaluate_gradient(&search->work->next);
    cut_condition(search, LYAP_RANK_HELD);
    if (!search->conditions->pointwise)
        return;
    find_decay_slope(search);
    cut_condition(search, LYAP_RANK_DECAY);
    cut_condition(search, LYAP_RANK_AUDIT);
}

void lyap_command_search_cut_level(struct lyap_command_search *search, double most_V)
{
    const struct lyap_conditions *conditions = search->conditions;
    lyap_evaluate_gradient(&search->work->next);
    add_cut(search, LYAP_RANK_HELD, LYAP_RANK_DECAY,
            lyap_held_step(conditions, 0, search->trial.next_V - most_V) +
                AIM * conditions->alpha * most_V);
}

static bool has_moved(const struct lyap_command_search *search, const double *u)
{
    for (size_t j = 0; j < search->inputs; j++)
        if (fabs(u[j] - search->trial.u[j]) > SAME * search->problem.unit[j])
            return true;
    return false;
}

/* A few cuts alone are quicker from cold. */
static const uint64_t *warm_start(const struct lyap_command_search *search)
{
    return search->barrier_rows ? search->work->memory->active : NULL;
}

bool lyap_command_search_advance(struct lyap_command_search *search, bool resumes)
{
    struct lyap_qp_solution nearest;
    if (resumes)
        lyap_qp_resume(&search->problem, &nearest);
    else
        lyap_qp_solve(&search->problem, warm_start(search), &nearest);
    if (!has_moved(search, nearest.u))
        return false;
    lyap_command_search_try(search, nearest.u);
    return true;
}

/* Cuts until all conditions hold or no command can do better. */
static void cut(struct lyap_command_search *search, const double *start)
{
    search->problem.row_count = search->barrier_rows;
    lyap_command_search_try(search, start);
    for (int round = 0; round < LYAP_MAX_ROUNDS && !lyap_command_search_meets_all(search);
         round++) {
        lyap_command_search_add_cuts(search);
        if (!lyap_command_search_advance(search, round > 0))
            return;
    }
}

void lyap_command_search_within_barriers(const struct lyap_command_search *search,
                                         const double *target, double *u)
{
    struct lyap_qp problem = search->problem;
    bool allowed = true;
    problem.target = target;
    problem.row_count = search->barrier_rows;
    for (size_t j = 0; j < search->inputs; j++)
        u[j] = lyap_clamp(target[j], problem.low[j], problem.high[j]);
    for (size_t r = 0; r < problem.row_count && allowed; r++)
        allowed = lyap_qp_row_excess(&problem, r, u) <= 0;
    if (allowed)
        return;
    struct lyap_qp_solution nearest;
    lyap_qp_solve(&problem, warm_start(search), &nearest);
    if (target == search->problem.target)
        lyap_qp_active_set(&problem, search->work->memory->active);
    memcpy(u, nearest.u, search->inputs * sizeof *u);
}

/* The conditions are convex, so they hold on part of the way from a good command to a bad one. */
static void retreat(struct lyap_command_search *search, const struct lyap_trial *backup)
{
    struct lyap_trial bad = search->trial;
    double over = worst_excess(search);
    lyap_command_search_try(search, backup->u);
    double under = worst_excess(search);
    if (under > 0) {
        if (under > over)
            lyap_command_search_try(search, bad.u);
        return;
    }
    double between[LYAP_MAX_INPUTS], share = (1 - AIM) * under / (under - over);
    for (size_t j = 0; j < search->inputs; j++)
        between[j] = backup->u[j] + share * (bad.u[j] - backup->u[j]);
    lyap_command_search_try(search, between);
    if (worst_excess(search) > 0)
        lyap_command_search_try(search, backup->u);
}

void lyap_command_search_run(struct lyap_command_search *search, const double *start,
                             const double *lqr)
{
    struct lyap_filter_work *work = search->work;
    double level = work->filter->kalman->level;
    lyap_command_search_try(search, start);
    if (lyap_command_search_meets_all(search))
        return;
    double steady[LYAP_MAX_INPUTS];
    lyap_command_search_within_barriers(search, lqr, steady);
    lyap_command_search_try(search, steady);
    struct lyap_trial backup = search->trial;
    /* Above the inner envelope the barrier asks for more than decay, but not for more than this. */
    double decayed =
        level * lyap_envelope_decayed(work->now->V / level, search->conditions->shrink);
    search->most_V = lyap_max(search->most_V, lyap_min(backup.next_V, decayed));
    cut(search, start);
    if (worst_excess(search) > 0)
        retreat(search, &backup);
}

static bool barrier_binds(const struct lyap_command_search *search)
{
    for (size_t r = 0; r < search->barrier_rows; r++) {
        const struct lyap_qp_row *row = &search->work->rows[r];
        double reach = 0;
        for (size_t j = 0; j < search->inputs; j++)
            reach += fabs(search->work->normals[r * search->inputs + j]) * search->problem.unit[j];
        if (row->rank <= LYAP_RANK_BARRIER &&
            lyap_qp_row_excess(&search->problem, r, search->trial.u) > -SAME * reach)
            return true;
    }
    return false;
}

void lyap_command_search_open(struct lyap_command_search *search, struct lyap_filter_work *work,
                              double inner, const struct lyap_box *box, const double *target)
{
    const struct lyap_filter *filter = work->filter;
    double level = filter->kalman->level, V = work->now->V;
    search->work = work;
    search->conditions = &filter->conditions;
    search->inputs = work->plant->inputs;
    search->barrier_rows = 0;
    search->has_decay_slope = false;
    search->most_V = level * lyap_envelope_barrier(&filter->conditions, inner, V / level);
    search->aim = AIM * filter->conditions.alpha * lyap_max(V, LYAP_INNER_FLOOR * level);
    search->problem = (struct lyap_qp){.size = search->inputs,
                                       .target = target,
                                       .low = box->low,
                                       .high = box->high,
                                       .unit = filter->limits.half_range,
                                       .normals = work->normals,
                                       .rows = work->rows,
                                       .work = work->qp_work};
}

void lyap_command_search_conclude(struct lyap_command_search *search, bool has_envelope,
                                  struct lyap_filtered *filtered)
{
    const struct lyap_trial *trial = &search->trial;
    if (!search->conditions->pointwise) {
        place_trial(search);
        find_decay_and_drift(search);
    }
    memcpy(filtered->sent.u, trial->u, search->inputs * sizeof *trial->u);
    filtered->sent.decay = trial->decay;
    filtered->sent.drift = trial->drift;
    filtered->sent.next_V = trial->next_V;
    filtered->barrier = barrier_binds(search);
    filtered->standing = !has_envelope || worst_excess(search) <= 0 ? LYAP_MET
                         : filtered->barrier                        ? LYAP_OVERRULED
                                                                    : LYAP_UNMET;
    filtered->tightest = search->work->filter->brake.nominal
                             ? lyap_barrier_tightest(search->work, trial->u)
                             : (struct lyap_tightest){.room = INFINITY};
}
