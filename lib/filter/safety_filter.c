#include "filter/safety_filter.h"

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

/* Each condition is a rate of V, which must not pass its limit. */
struct command_search {
    struct lyap_filter_work *work;
    const struct lyap_conditions *conditions;
    struct lyap_qp problem;
    size_t barrier_rows;
    size_t inputs;
    double most_V; /* after the held step */
    double aim;
    struct lyap_trial trial;
};

static void evaluate(struct command_search *search, const double *u)
{
    struct lyap_filter_work *work = search->work;
    const struct lyap_kalman *kalman = work->filter->kalman;
    const struct lyap_plant *plant = work->plant;
    const struct lyap_evaluation *now = work->now;
    const double *mean = work->estimator->predicted.mean;
    struct lyap_trial *trial = &search->trial;
    memmove(trial->u, u, plant->inputs * sizeof *u);
    memcpy(work->point, mean, lyap_plant_order(plant) * sizeof *mean);
    lyap_acting_inputs(kalman, mean, trial->u, LYAP_INPUTS(plant, work->point));
    lyap_plant_rates(plant, work->plant_work, work->point, work->rates);
    lyap_disturb_rates(kalman, mean, work->rates);
    trial->decay =
        lyap_decay(search->conditions->alpha, now->V, plant->states, now->gradient, work->rates) -
        lyap_evaluate_motion(now);
    trial->drift = lyap_drift(plant->contexts, now->grad_c, LYAP_CONTEXT(plant, work->rates));
    lyap_stepper_advance(kalman->stepper, work->plant_work, work->point, work->next_state);
    lyap_disturb_step(kalman, mean, work->next_state);
    trial->next_V = lyap_evaluate(&work->next, work->next_state);
}

static void try_command(struct command_search *search, const double *u)
{
    if (memcmp(u, search->trial.u, search->inputs * sizeof *u) != 0)
        evaluate(search, u);
}

/* By how much the present trial breaks a condition. NaN breaks it. */
static double excess(const struct command_search *search, enum lyap_rank rank)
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

static double worst_excess(const struct command_search *search)
{
    return lyap_max(excess(search, LYAP_RANK_DECAY), excess(search, LYAP_RANK_HELD));
}

static bool meets_all(const struct command_search *search)
{
    return worst_excess(search) <= 0 && excess(search, LYAP_RANK_AUDIT) <= 0;
}

static double drift_slope(const struct command_search *search, size_t j)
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
static double slope_of(const struct command_search *search, enum lyap_rank rank, size_t j)
{
    const struct lyap_filter_work *work = search->work;
    size_t states = work->plant->states;
    if (rank == LYAP_RANK_HELD)
        return lyap_held_step_slope(search->conditions, states, work->next.gradient,
                                    work->response + j * states);
    return LYAP_INPUTS(work->plant, work->decay_slope)[j] +
           (rank == LYAP_RANK_AUDIT && work->plant->contexts ? drift_slope(search, j) : 0);
}

/* The tangent of a condition at the present trial. */
static void add_cut(struct command_search *search, enum lyap_rank rank)
{
    struct lyap_filter_work *work = search->work;
    struct lyap_qp_row row = {.rank = (int)rank};
    double *normal = work->normals + search->problem.row_count * search->inputs;
    for (size_t j = 0; j < search->inputs; j++)
        normal[j] = slope_of(search, rank, j) *
                    lyap_input_gain(work->filter->kalman, work->estimator->predicted.mean, j);
    row.limit =
        lyap_dot(search->inputs, normal, search->trial.u) - excess(search, rank) - search->aim;
    if (isfinite(row.limit))
        work->rows[search->problem.row_count++] = row;
}

static void add_cuts(struct command_search *search)
{
    add_cut(search, LYAP_RANK_HELD);
    if (!search->conditions->pointwise)
        return;
    add_cut(search, LYAP_RANK_DECAY);
    add_cut(search, LYAP_RANK_AUDIT);
}

static bool has_moved(const struct command_search *search, const double *u)
{
    for (size_t j = 0; j < search->inputs; j++)
        if (fabs(u[j] - search->trial.u[j]) > SAME * search->problem.unit[j])
            return true;
    return false;
}

/* Cuts until all conditions hold or no command can do better. */
static void cut(struct command_search *search, const double *start)
{
    search->problem.row_count = search->barrier_rows;
    try_command(search, start);
    for (int round = 0; round < LYAP_MAX_ROUNDS && !meets_all(search); round++) {
        add_cuts(search);
        struct lyap_qp_solution nearest;
        if (round)
            lyap_qp_resume(&search->problem, &nearest);
        else
            lyap_qp_solve(&search->problem, NULL, &nearest);
        if (!has_moved(search, nearest.u))
            return;
        try_command(search, nearest.u);
    }
}

/* The nearest command to `target` that the barriers allow. */
static struct lyap_qp_solution within_barriers(const struct command_search *search,
                                               const double *target)
{
    struct lyap_qp problem = search->problem;
    problem.target = target;
    problem.row_count = search->barrier_rows;
    struct lyap_qp_solution nearest;
    lyap_qp_solve(&problem, NULL, &nearest);
    return nearest;
}

/* The conditions are convex, so they hold on part of the way from a good command to a bad one. */
static void retreat(struct command_search *search, const struct lyap_trial *backup)
{
    struct lyap_trial bad = search->trial;
    double over = worst_excess(search);
    try_command(search, backup->u);
    double under = worst_excess(search);
    if (under > 0) {
        if (under > over)
            try_command(search, bad.u);
        return;
    }
    double between[LYAP_MAX_INPUTS], share = (1 - AIM) * under / (under - over);
    for (size_t j = 0; j < search->inputs; j++)
        between[j] = backup->u[j] + share * (bad.u[j] - backup->u[j]);
    try_command(search, between);
    if (worst_excess(search) > 0)
        try_command(search, backup->u);
}

static void find_command(struct command_search *search, const double *start, const double *lqr)
{
    struct lyap_filter_work *work = search->work;
    double level = work->filter->kalman->level;
    try_command(search, start);
    if (meets_all(search))
        return;
    try_command(search, within_barriers(search, lqr).u);
    struct lyap_trial backup = search->trial;
    /* Above the inner envelope the barrier asks for more than decay, but not for more than this. */
    double decayed =
        level * lyap_envelope_decayed(work->now->V / level, search->conditions->shrink);
    search->most_V = lyap_max(search->most_V, lyap_min(backup.next_V, decayed));
    cut(search, start);
    if (worst_excess(search) > 0)
        retreat(search, &backup);
}

static bool barrier_binds(const struct command_search *search, int last_rank)
{
    for (size_t r = 0; r < search->barrier_rows; r++) {
        const struct lyap_qp_row *row = &search->work->rows[r];
        double reach = 0;
        for (size_t j = 0; j < search->inputs; j++)
            reach += fabs(search->work->normals[r * search->inputs + j]) * search->problem.unit[j];
        if (row->rank <= last_rank &&
            lyap_qp_row_excess(&search->problem, r, search->trial.u) > -SAME * reach)
            return true;
    }
    return false;
}

static struct lyap_filtered conclude(const struct command_search *search)
{
    struct lyap_filtered filtered = {.sent = search->trial,
                                     .barrier = barrier_binds(search, LYAP_RANK_BACKUP)};
    if (worst_excess(search) > 0)
        filtered.standing = barrier_binds(search, LYAP_RANK_BARRIER) ? LYAP_OVERRULED : LYAP_UNMET;
    return filtered;
}

struct lyap_filtered lyap_filter_command(struct lyap_filter_work *work, double inner,
                                         const struct lyap_box *box, const double *proposal,
                                         const double *lqr)
{
    const struct lyap_filter *filter = work->filter;
    size_t inputs = work->plant->inputs;
    double target[LYAP_MAX_INPUTS], start[LYAP_MAX_INPUTS], steady[LYAP_MAX_INPUTS];
    double level = filter->kalman->level, V = work->now->V;
    struct command_search search = {
        .work = work,
        .conditions = &filter->conditions,
        .inputs = inputs,
        .most_V = level * lyap_envelope_barrier(&filter->conditions, inner, V / level),
        .aim = AIM * filter->conditions.alpha * lyap_max(V, LYAP_INNER_FLOOR * level),
        .problem = {.size = inputs,
                    .target = target,
                    .low = box->low,
                    .high = box->high,
                    .unit = filter->limits.half_range,
                    .normals = work->normals,
                    .rows = work->rows,
                    .work = work->qp_work},
    };
    work->next.schedule = work->now->schedule;
    work->next.equilibrium = work->now->ahead;
    lyap_box_clamp(&filter->limits.box, inputs, proposal, target);
    lyap_box_clamp(box, inputs, proposal, start);
    evaluate(&search, start);
    if (!filter->barriers.count && meets_all(&search))
        return (struct lyap_filtered){.sent = search.trial};

    lyap_plant_linearise(work->plant, work->plant_work, work->point);
    lyap_stepper_responses(filter->kalman->stepper, work->plant_work, work->response);
    if (filter->conditions.pointwise)
        lyap_decay_slope(work->plant, work->plant_work, work->now->gradient, work->decay_slope);
    lyap_box_clamp(box, inputs, lqr, steady);
    search.barrier_rows = lyap_barrier_rows(work, box, start, steady);
    if (search.barrier_rows)
        memcpy(start, within_barriers(&search, target).u, sizeof start);
    find_command(&search, start, steady);
    return conclude(&search);
}

void lyap_filter_bind(struct lyap_filter_work *work, const struct lyap_filter *filter,
                      struct lyap_flat *flat)
{
    const struct lyap_plant *plant = filter->kalman->plant;
    work->filter = filter;
    work->plant = plant;
    double **points[] = {&work->next_state, &work->point, &work->rates, &work->motion,
                         &work->decay_slope};
    for (size_t k = 0; k < LYAP_COUNT(points); k++)
        *points[k] = lyap_flat_doubles(flat, lyap_plant_point_size(plant));
    work->response = lyap_flat_doubles(flat, plant->inputs * plant->states);
    lyap_evaluation_bind(&work->next, plant, filter->model, flat);
    size_t rows = filter->barriers.row_count + (size_t)3 * LYAP_MAX_ROUNDS;
    work->rows = lyap_flat_objects(flat, rows, sizeof *work->rows);
    work->normals = lyap_flat_doubles(flat, rows * plant->inputs);
    work->qp_work = lyap_flat_doubles(flat, lyap_qp_work_size(plant->inputs, rows));
}
