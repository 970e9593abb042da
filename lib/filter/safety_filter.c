#include "filter/safety_filter.h"

#include "base/number.h"
#include "filter/barrier.h"
#include "filter/margin.h"
#include "math/kernels.h"

#include <string.h>

/* A cut aims this far inside its condition, as shares of the margin and of the tolerance. */
#define AIM_MARGIN 0.02
#define AIM_TOLERANCE 1e-4
/* Where the margin cannot be kept, this share more is given up, so that the search has room. */
#define SPARE_MARGIN 0.1
/* The step of a difference quotient, as a share of an input's half range. */
#define NUDGE 1e-6
/* Commands that differ by less than this share of the half range are the same. */
#define SAME 1e-9

struct command_search {
    struct lyap_filter_work *work;
    struct lyap_margin margin;
    struct lyap_qp problem;
    size_t barrier_rows;
    size_t inputs;
    double tolerance;
    double relief; /* how much of the margin is given up */
    struct lyap_trial trial;
};

static void evaluate(struct command_search *search, const double *u)
{
    struct lyap_filter_work *work = search->work;
    const struct lyap_conditions *conditions = &work->filter->conditions;
    const struct lyap_plant *plant = work->plant;
    const struct lyap_evaluation *now = work->now;
    struct lyap_trial *trial = &search->trial;
    memmove(trial->u, u, plant->inputs * sizeof *u);
    memcpy(work->point, work->estimator->predicted.mean,
           lyap_plant_point_size(plant) * sizeof(double));
    lyap_axpy(plant->inputs, 1, trial->u, LYAP_INPUTS(plant, work->point));
    lyap_plant_rates(plant, work->plant_work, work->point, work->rates);
    trial->decay = lyap_decay(conditions->alpha, now->V, plant->states, now->gradient, work->rates);
    trial->drift = lyap_drift(plant->contexts, now->grad_c, LYAP_CONTEXT(plant, work->rates));
    lyap_stepper_advance(work->filter->kalman->stepper, work->plant_work, work->point,
                         work->next_state);
    trial->next_V = lyap_evaluate(&work->next, work->next_state);
    trial->held = lyap_held_step(conditions, now->V, trial->next_V);
}

static void try_command(struct command_search *search, const double *u)
{
    if (memcmp(u, search->trial.u, search->inputs * sizeof *u) == 0)
        return;
    if (!search->margin.sloped)
        lyap_margin_slope(&search->margin);
    evaluate(search, u);
    search->trial.margin = lyap_margin_at(&search->margin, search->trial.u);
}

static double margin_kept(const struct command_search *search)
{
    return lyap_max(search->trial.margin - search->relief, 0);
}

/* By how much a figure of the present trial breaks its condition. NaN breaks it. */
static double excess(const struct command_search *search, double figure)
{
    double over = figure + margin_kept(search) - search->tolerance;
    return isnan(over) ? INFINITY : over;
}

static double worst_excess(const struct command_search *search)
{
    return lyap_max(excess(search, search->trial.decay), excess(search, search->trial.held));
}

static bool audited(const struct command_search *search)
{
    return excess(search, search->trial.decay + search->trial.drift) <= 0;
}

static void find_margin_slope(struct command_search *search, double *slope)
{
    if (!search->margin.sloped)
        lyap_margin_slope(&search->margin);
    for (size_t j = 0; j < search->inputs; j++) {
        double u[LYAP_MAX_INPUTS], step = NUDGE * search->problem.unit[j];
        memcpy(u, search->trial.u, sizeof u);
        u[j] += step;
        slope[j] = (lyap_margin_at(&search->margin, u) - search->trial.margin) / step;
    }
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

/* The tangent of a condition at the present trial. */
static void add_cut(struct command_search *search, enum lyap_rank rank, double figure,
                    const double *margin_slope)
{
    struct lyap_filter_work *work = search->work;
    size_t states = work->plant->states;
    struct lyap_qp_row row = {.rank = (int)rank};
    for (size_t j = 0; j < search->inputs; j++) {
        if (rank == LYAP_RANK_HELD)
            row.normal[j] = lyap_held_step_slope(&work->filter->conditions, states,
                                                 work->next.gradient, work->response + j * states);
        else
            row.normal[j] = lyap_margin_decay_slope(&search->margin)[j];
        if (rank == LYAP_RANK_AUDIT && work->plant->contexts)
            row.normal[j] += drift_slope(search, j);
        row.normal[j] += margin_slope[j];
    }
    row.limit = lyap_dot(search->inputs, row.normal, search->trial.u) - excess(search, figure) -
                AIM_MARGIN * margin_kept(search) - AIM_TOLERANCE * search->tolerance;
    if (isfinite(row.limit))
        work->rows[search->problem.row_count++] = row;
}

static void add_cuts(struct command_search *search)
{
    const struct lyap_trial *trial = &search->trial;
    double margin_slope[LYAP_MAX_INPUTS] = {0};
    if (margin_kept(search) > 0)
        find_margin_slope(search, margin_slope);
    add_cut(search, LYAP_RANK_DECAY, trial->decay, margin_slope);
    add_cut(search, LYAP_RANK_HELD, trial->held, margin_slope);
    add_cut(search, LYAP_RANK_AUDIT, trial->decay + trial->drift, margin_slope);
}

static bool has_moved(const struct command_search *search, const double *u)
{
    for (size_t j = 0; j < search->inputs; j++)
        if (fabs(u[j] - search->trial.u[j]) > SAME * search->problem.unit[j])
            return true;
    return false;
}

/* Cuts until all conditions hold or no command can do better. False if the rounds ran out. */
static bool cut(struct command_search *search, const double *start)
{
    search->problem.row_count = search->barrier_rows;
    try_command(search, start);
    for (int round = 0; round < LYAP_MAX_ROUNDS; round++) {
        if (worst_excess(search) <= 0 && audited(search))
            return true;
        add_cuts(search);
        struct lyap_qp_solution nearest = lyap_qp_solve(&search->problem);
        double conflict =
            lyap_max(nearest.violation[LYAP_RANK_DECAY], nearest.violation[LYAP_RANK_HELD]);
        /* Tangents lie below their conditions, so their conflict is proof. */
        if (isfinite(search->relief) &&
            conflict > AIM_MARGIN * search->trial.margin + AIM_TOLERANCE * search->tolerance)
            return true;
        if (!has_moved(search, nearest.u))
            return true;
        try_command(search, nearest.u);
    }
    return worst_excess(search) <= 0;
}

/* The nearest command to `target` that the barriers allow. */
static struct lyap_qp_solution within_barriers(const struct command_search *search,
                                               const double *target)
{
    struct lyap_qp problem = search->problem;
    problem.target = target;
    problem.row_count = search->barrier_rows;
    return lyap_qp_solve(&problem);
}

/* The conditions are convex, so they hold on part of the way from a good command to a bad one. */
static void retreat(struct command_search *search, const double *lqr)
{
    struct lyap_trial bad = search->trial;
    double over = worst_excess(search);
    struct lyap_qp_solution good = within_barriers(search, lqr);
    try_command(search, good.u);
    double under = worst_excess(search);
    if (under > 0) {
        if (under > over)
            try_command(search, bad.u);
        return;
    }
    double between[LYAP_MAX_INPUTS], share = (1 - AIM_MARGIN) * under / (under - over);
    for (size_t j = 0; j < search->inputs; j++)
        between[j] = good.u[j] + share * (bad.u[j] - good.u[j]);
    try_command(search, between);
    if (worst_excess(search) > 0)
        try_command(search, good.u);
}

static bool search_with(struct command_search *search, double relief, const double *start,
                        const double *lqr)
{
    search->relief = relief;
    if (!cut(search, start))
        retreat(search, lqr);
    return worst_excess(search) <= 0;
}

static void find_command(struct command_search *search, const double *start, const double *lqr)
{
    if (search_with(search, 0, start, lqr))
        return;
    /* With no room for the whole margin, a policy must still leave as much as the LQR does. */
    try_command(search, within_barriers(search, lqr).u);
    double margin = search->trial.margin;
    double relief = lyap_max(worst_excess(search), 0) + SPARE_MARGIN * margin;
    if (relief >= margin || !search_with(search, relief, start, lqr))
        search_with(search, INFINITY, start, lqr);
}

static bool barrier_binds(const struct command_search *search, int last_rank)
{
    for (size_t r = 0; r < search->barrier_rows; r++) {
        const struct lyap_qp_row *row = &search->work->rows[r];
        double reach = 0;
        for (size_t j = 0; j < search->inputs; j++)
            reach += fabs(row->normal[j]) * search->problem.unit[j];
        if (row->rank <= last_rank &&
            lyap_qp_row_excess(row, search->inputs, search->trial.u) > -SAME * reach)
            return true;
    }
    return false;
}

static struct lyap_filtered conclude(struct command_search *search)
{
    struct lyap_filtered filtered = {.sent = search->trial};
    filtered.barrier = barrier_binds(search, LYAP_RANK_BACKUP);
    search->relief = 0;
    filtered.audit = audited(search);
    if (worst_excess(search) <= 0)
        return filtered;
    search->relief = INFINITY;
    if (worst_excess(search) <= 0)
        filtered.standing = LYAP_LIKELY;
    else
        filtered.standing = barrier_binds(search, LYAP_RANK_BARRIER) ? LYAP_OVERRULED : LYAP_UNMET;
    return filtered;
}

struct lyap_filtered lyap_filter_command(struct lyap_filter_work *work, const struct lyap_box *box,
                                         const double *proposal, const double *lqr)
{
    size_t inputs = work->plant->inputs;
    double target[LYAP_MAX_INPUTS], start[LYAP_MAX_INPUTS], steady[LYAP_MAX_INPUTS];
    struct command_search search = {
        .work = work,
        .inputs = inputs,
        .tolerance = work->filter->conditions.tolerance,
        .problem = {.size = inputs,
                    .target = target,
                    .low = box->low,
                    .high = box->high,
                    .unit = work->filter->limits.half_range,
                    .rows = work->rows},
    };
    work->next.schedule = work->now->schedule;
    work->next.equilibrium = work->now->equilibrium;
    lyap_box_clamp(&work->filter->limits.box, inputs, proposal, target);
    lyap_box_clamp(box, inputs, proposal, start);
    evaluate(&search, start);
    search.margin = lyap_margin_open(work, start);
    search.trial.margin = lyap_margin_at(&search.margin, start);
    if (!work->filter->barriers.count && worst_excess(&search) <= 0 && audited(&search))
        return (struct lyap_filtered){.sent = search.trial, .audit = true};

    lyap_stepper_responses(work->filter->kalman->stepper, work->plant_work, work->response);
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
    size_t size = lyap_plant_point_size(plant), sensitivities = size + plant->contexts;
    work->filter = filter;
    work->plant = plant;
    double **points[] = {&work->next_state,  &work->point,     &work->rates,    &work->motion,
                         &work->other_point, &work->at_origin, &work->by_state, &work->weighted};
    for (size_t k = 0; k < LYAP_COUNT(points); k++)
        *points[k] = lyap_flat_doubles(flat, size);
    work->response = lyap_flat_doubles(flat, plant->inputs * plant->states);
    work->sensitivity = lyap_flat_doubles(flat, (1 + plant->inputs) * sensitivities);
    work->combined = lyap_flat_doubles(flat, sensitivities);
    work->product = lyap_flat_doubles(flat, filter->kalman->full_size * filter->kalman->full_size);
    lyap_evaluation_bind(&work->next, plant, filter->model, flat);
    work->rows = lyap_flat_objects(flat, filter->barriers.row_count + (size_t)3 * LYAP_MAX_ROUNDS,
                                   sizeof *work->rows);
}
