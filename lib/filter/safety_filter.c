#include "filter/safety_filter.h"

#include "base/number.h"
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

struct search {
    struct lyap_tick_work *tick;
    struct lyap_margin margin;
    struct lyap_qp problem;
    size_t barrier_rows;
    size_t inputs;
    double tolerance;
    double relief; /* how much of the margin is given up */
    struct lyap_trial trial;
};

static double drift_at(const struct lyap_tick_work *tick, const double *context_rates)
{
    return lyap_dot(tick->controller->plant->contexts, tick->grad_c, context_rates);
}

static void evaluate(struct search *search, const double *u)
{
    struct lyap_tick_work *tick = search->tick;
    const struct lyap_controller *controller = tick->controller;
    const struct lyap_plant *plant = controller->plant;
    struct lyap_trial *trial = &search->trial;
    double alpha = controller->config->alpha, shrink = controller->guard->shrink;
    double *z = tick->scratch[0];

    memmove(trial->u, u, plant->inputs * sizeof *u);
    memcpy(tick->point, tick->estimator.predicted.mean,
           tick->estimator.filter->size * sizeof(double));
    lyap_axpy(plant->inputs, 1, trial->u, LYAP_INPUTS(plant, tick->point));
    lyap_plant_rates(plant, tick->plant_work, tick->point, tick->rates);
    trial->decay = lyap_dot(plant->states, tick->gradient, tick->rates) + alpha * tick->V;
    trial->drift = drift_at(tick, LYAP_CONTEXT(plant, tick->rates));

    lyap_stepper_advance(controller->stepper, tick->plant_work, tick->point, tick->next);
    for (size_t i = 0; i < plant->states; i++)
        z[i] = tick->next[i] - tick->equilibrium[i];
    trial->next_V =
        lyap_clf_value(controller->model, tick->view, tick->next_work, z, tick->next_gradient);
    trial->held = (trial->next_V - shrink * tick->V) * alpha / (1 - shrink);
}

static void try_command(struct search *search, const double *u)
{
    if (memcmp(u, search->trial.u, search->inputs * sizeof *u) == 0)
        return;
    if (!search->margin.sloped)
        lyap_margin_slope(&search->margin);
    evaluate(search, u);
    search->trial.margin = lyap_margin_at(&search->margin, search->trial.u);
}

static double margin_kept(const struct search *search)
{
    return lyap_max(search->trial.margin - search->relief, 0);
}

/* By how much a figure of the present trial breaks its condition. NaN breaks it. */
static double excess(const struct search *search, double figure)
{
    double over = figure + margin_kept(search) - search->tolerance;
    return isnan(over) ? INFINITY : over;
}

static double worst_excess(const struct search *search)
{
    return lyap_max(excess(search, search->trial.decay), excess(search, search->trial.held));
}

static bool audited(const struct search *search)
{
    return excess(search, search->trial.decay + search->trial.drift) <= 0;
}

static void find_margin_slope(struct search *search, double *slope)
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

static double drift_slope(const struct search *search, size_t j)
{
    struct lyap_tick_work *tick = search->tick;
    const struct lyap_plant *plant = tick->controller->plant;
    double *input = &tick->point[lyap_plant_order(plant) + j], kept = *input;
    double rates[LYAP_MAX_CONTEXTS], step = NUDGE * search->problem.unit[j];
    *input += step;
    lyap_plant_context_rates(plant, tick->plant_work, tick->point, rates);
    *input = kept;
    return (drift_at(tick, rates) - search->trial.drift) / step;
}

/* The tangent of a condition at the present trial. */
static void add_cut(struct search *search, enum lyap_rank rank, double figure,
                    const double *margin_slope)
{
    struct lyap_tick_work *tick = search->tick;
    const struct lyap_controller *controller = tick->controller;
    size_t states = controller->plant->states;
    struct lyap_qp_row row = {.rank = (int)rank};
    for (size_t j = 0; j < search->inputs; j++) {
        if (rank == LYAP_RANK_HELD)
            row.normal[j] = lyap_dot(states, tick->next_gradient, tick->response + j * states) *
                            controller->config->alpha / (1 - controller->guard->shrink);
        else
            row.normal[j] = lyap_margin_decay_slope(&search->margin)[j];
        if (rank == LYAP_RANK_AUDIT && controller->plant->contexts)
            row.normal[j] += drift_slope(search, j);
        row.normal[j] += margin_slope[j];
    }
    row.limit = lyap_dot(search->inputs, row.normal, search->trial.u) - excess(search, figure) -
                AIM_MARGIN * margin_kept(search) - AIM_TOLERANCE * search->tolerance;
    if (isfinite(row.limit))
        tick->rows[search->problem.row_count++] = row;
}

static void add_cuts(struct search *search)
{
    const struct lyap_trial *trial = &search->trial;
    double margin_slope[LYAP_MAX_INPUTS] = {0};
    if (margin_kept(search) > 0)
        find_margin_slope(search, margin_slope);
    add_cut(search, LYAP_RANK_DECAY, trial->decay, margin_slope);
    add_cut(search, LYAP_RANK_HELD, trial->held, margin_slope);
    add_cut(search, LYAP_RANK_AUDIT, trial->decay + trial->drift, margin_slope);
}

static bool has_moved(const struct search *search, const double *u)
{
    for (size_t j = 0; j < search->inputs; j++)
        if (fabs(u[j] - search->trial.u[j]) > SAME * search->problem.unit[j])
            return true;
    return false;
}

/* Cuts until all conditions hold or no command can do better. False if the rounds ran out. */
static bool cut(struct search *search, const double *start)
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
static struct lyap_qp_solution within_barriers(const struct search *search, const double *target)
{
    struct lyap_qp problem = search->problem;
    problem.target = target;
    problem.row_count = search->barrier_rows;
    return lyap_qp_solve(&problem);
}

/* The conditions are convex, so they hold on part of the way from a good command to a bad one. */
static void retreat(struct search *search, const double *lqr)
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

static bool search_with(struct search *search, double relief, const double *start,
                        const double *lqr)
{
    search->relief = relief;
    if (!cut(search, start))
        retreat(search, lqr);
    return worst_excess(search) <= 0;
}

static void find_command(struct search *search, const double *start, const double *lqr)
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

static bool barrier_binds(const struct search *search, int last_rank)
{
    for (size_t r = 0; r < search->barrier_rows; r++) {
        const struct lyap_qp_row *row = &search->tick->rows[r];
        double reach = 0;
        for (size_t j = 0; j < search->inputs; j++)
            reach += fabs(row->normal[j]) * search->problem.unit[j];
        if (row->rank <= last_rank &&
            lyap_qp_row_excess(row, search->inputs, search->trial.u) > -SAME * reach)
            return true;
    }
    return false;
}

static struct lyap_repair conclude(struct search *search)
{
    struct lyap_repair repair = {.sent = search->trial};
    repair.barrier = barrier_binds(search, LYAP_RANK_FORESIGHT);
    search->relief = 0;
    repair.audit = audited(search);
    if (worst_excess(search) <= 0)
        return repair;
    search->relief = INFINITY;
    if (worst_excess(search) <= 0)
        repair.standing = LYAP_LIKELY;
    else
        repair.standing = barrier_binds(search, LYAP_RANK_BARRIER) ? LYAP_OVERRULED : LYAP_UNMET;
    return repair;
}

struct lyap_repair lyap_repair(struct lyap_tick_work *tick, const struct lyap_box *box,
                               const double *proposal, const double *lqr)
{
    const struct lyap_controller *controller = tick->controller;
    size_t inputs = controller->plant->inputs;
    double target[LYAP_MAX_INPUTS], start[LYAP_MAX_INPUTS], steady[LYAP_MAX_INPUTS];
    struct search search = {
        .tick = tick,
        .inputs = inputs,
        .tolerance = controller->tolerance,
        .problem = {.size = inputs,
                    .target = target,
                    .low = box->low,
                    .high = box->high,
                    .unit = controller->guard->limits.half_range,
                    .rows = tick->rows},
    };
    lyap_box_clamp(&controller->guard->limits.box, inputs, proposal, target);
    lyap_box_clamp(box, inputs, proposal, start);
    evaluate(&search, start);
    search.margin = lyap_margin_open(tick, start);
    search.trial.margin = lyap_margin_at(&search.margin, start);
    if (!controller->guard->barriers.count && worst_excess(&search) <= 0 && audited(&search))
        return (struct lyap_repair){.sent = search.trial, .audit = true};

    lyap_stepper_responses(controller->stepper, tick->plant_work, tick->response);
    lyap_box_clamp(box, inputs, lqr, steady);
    search.barrier_rows = lyap_barrier_rows(tick, box, start, steady);
    if (search.barrier_rows)
        memcpy(start, within_barriers(&search, target).u, sizeof start);
    find_command(&search, start, steady);
    return conclude(&search);
}
