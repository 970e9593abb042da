#include "filter/region_search.h"

#include "estimator/disturbances.h"
#include "filter/margins.h"
#include "math/kernels.h"
#include "plant/constraints.h"

#include <string.h>

/* At the region's edge few commands may serve, and cuts close in on those slowly. */
#define ROUNDS 20
/* The step of a difference quotient, and how far a cut aims inside an edge, in half ranges. */
#define NUDGE 1e-6
#define ROWS_ON_V 4

enum merit {
    LEAVES,
    STAYS,
    DECAYS
};

struct region_search {
    struct lyap_command_search *search;
    struct lyap_filter_work *work;
    const struct lyap_constraints *all;
    double most_V;
    double *now, *next, *nudged; /* margins */
    enum merit merit;
    double best[LYAP_MAX_INPUTS];
};

static double *margins_of(const struct lyap_filter_work *work, size_t which)
{
    return work->margins + which * lyap_plant_constraints(work->plant)->count;
}

/* Writes the margins at these states, and says whether all are kept. */
static bool find_margins(struct lyap_filter_work *work, const double *states, double *margin)
{
    const struct lyap_plant *plant = work->plant;
    bool kept = true;
    double *point = memcpy(work->rates, work->estimator->predicted.mean,
                           lyap_plant_point_size(plant) * sizeof *point);
    memcpy(point, states, plant->states * sizeof *point);
    lyap_constraint_margins(plant, work->plant_work, point, margin);
    for (size_t k = 0; k < lyap_plant_constraints(plant)->count; k++)
        kept &= margin[k] >= 0;
    return kept;
}

bool lyap_region_holds_estimate(struct lyap_filter_work *work)
{
    return work->now->V <= work->region.level &&
           find_margins(work, work->estimator->predicted.mean, margins_of(work, 0));
}

bool lyap_region_holds_trial(const struct lyap_command_search *search)
{
    struct lyap_filter_work *work = search->work;
    return find_margins(work, work->next_state, margins_of(work, 1)) &&
           search->trial.next_V <= work->region.level;
}

/*
 * Noise would carry a machine that rides an edge across it, so the filter also aims at a clearance.
 * A brake sees to that by itself.
 */
static double wanted_margin(const struct region_search *region, size_t k)
{
    const struct lyap_filter_work *work = region->work;
    const struct lyap_constraint *edge = &region->all->constraint[k];
    if (work->filter->brake.nominal || edge->state < 0)
        return 0;
    double at_rest = edge->side * (work->now->equilibrium[edge->state] - edge->edge);
    double clearance =
        lyap_min(LYAP_CLEARANCE * work->plant->variable[edge->state].scale, at_rest / 2);
    return clearance + work->filter->conditions.approach * (region->now[k] - clearance);
}

static double margin_slope(struct region_search *region, size_t k, size_t j)
{
    struct lyap_filter_work *work = region->work;
    const struct lyap_constraint *constraint = &region->all->constraint[k];
    size_t n = work->plant->states;
    const double *response = work->estimator->response + j * n;
    if (constraint->state >= 0)
        return constraint->side * response[constraint->state];
    double step = NUDGE * region->search->problem.unit[j];
    lyap_axpy(n, step, response, memcpy(work->motion, work->next_state, n * sizeof *response));
    find_margins(work, work->motion, region->nudged);
    return (region->nudged[k] - region->next[k]) / step;
}

static size_t spare_rows(const struct lyap_command_search *search)
{
    return search->barrier_rows + LYAP_REGION_ROWS - search->problem.row_count;
}

/* The tangent of margin k >= least. It is in half ranges, so that all edges weigh alike. */
static void cut_edge(struct region_search *region, size_t k, double least, enum lyap_rank rank)
{
    struct lyap_command_search *search = region->search;
    struct lyap_filter_work *work = region->work;
    double *normal = work->normals + search->problem.row_count * search->inputs, reach = 0;
    if (region->next[k] >= least || spare_rows(search) <= ROWS_ON_V)
        return;
    for (size_t j = 0; j < search->inputs; j++) {
        normal[j] = -margin_slope(region, k, j) *
                    lyap_input_gain(work->filter->kalman, work->estimator->predicted.mean, j);
        reach += fabs(normal[j]) * search->problem.unit[j];
    }
    for (size_t j = 0; j < search->inputs; j++)
        normal[j] /= reach;
    double limit = lyap_dot(search->inputs, normal, search->trial.u) +
                   (region->next[k] - least) / reach - NUDGE;
    if (isfinite(limit))
        work->rows[search->problem.row_count++] = (struct lyap_qp_row){
            limit, (int)rank, UINT32_MAX / 4 + 2 * (uint32_t)k + (rank == LYAP_RANK_RANGE)};
}

/* Adds a row for each condition that the trial breaks. False if it added none. */
static bool add_cuts(struct region_search *region, bool is_first)
{
    struct lyap_command_search *search = region->search;
    size_t before = search->problem.row_count;
    for (size_t k = 0; k < region->all->count; k++) {
        cut_edge(region, k, 0, LYAP_RANK_BARRIER);
        cut_edge(region, k, wanted_margin(region, k), LYAP_RANK_RANGE);
    }
    bool is_too_high = !(search->trial.next_V <= region->most_V);
    if (spare_rows(search) < ROWS_ON_V ||
        (is_first && !is_too_high && search->problem.row_count == before))
        return false;
    if (!lyap_command_search_meets_all(search))
        lyap_command_search_add_cuts(search);
    if (is_too_high)
        lyap_command_search_cut_level(search, region->most_V);
    return search->problem.row_count > before;
}

static enum merit merit_of(const struct region_search *region)
{
    if (!lyap_region_holds_trial(region->search))
        return LEAVES;
    return region->search->trial.next_V <= region->most_V ? DECAYS : STAYS;
}

/* Cuts towards the nearest command to the present trial, and notes the last of the best. */
static void cut_from_trial(struct region_search *region)
{
    struct lyap_command_search *search = region->search;
    size_t bytes = search->inputs * sizeof(double);
    const double *proposed = search->problem.target;
    double target[LYAP_MAX_INPUTS];
    search->problem.target = memcpy(target, search->trial.u, bytes);
    search->problem.row_count = search->barrier_rows;
    for (int round = 0;; round++) {
        enum merit merit = merit_of(region);
        if (merit >= region->merit) {
            memcpy(region->best, search->trial.u, bytes);
            region->merit = merit;
        }
        if (round == ROUNDS || !add_cuts(region, !round) ||
            !lyap_command_search_advance(search, round > 0))
            break;
    }
    search->problem.target = proposed;
}

void lyap_region_search_run(struct lyap_command_search *search, const double *lqr)
{
    struct lyap_filter_work *work = search->work;
    struct region_search region = {.search = search,
                                   .work = work,
                                   .all = lyap_plant_constraints(work->plant),
                                   .most_V =
                                       lyap_region_barrier(search->conditions, work->region.level,
                                                           work->region.floor, work->now->V),
                                   .now = margins_of(work, 0),
                                   .next = margins_of(work, 1),
                                   .nudged = margins_of(work, 2)};
    cut_from_trial(&region);
    /* With several inputs, cuts from far off may not close in. From the LQR's command they do. */
    if (region.merit < DECAYS) {
        double steady[LYAP_MAX_INPUTS];
        lyap_command_search_within_barriers(search, lqr, steady);
        lyap_command_search_try(search, steady);
        cut_from_trial(&region);
    }
    lyap_command_search_try(search, region.best);
}
