#include "filter/safety_filter.h"

#include "base/number.h"
#include "estimator/disturbances.h"
#include "filter/barrier.h"
#include "filter/command_search.h"
#include "filter/recovery.h"
#include "filter/region_search.h"
#include "plant/constraints.h"

#include <string.h>

/* The rest of `start` is the present trial's. */
static enum lyap_recovery recovery_after(struct lyap_command_search *search,
                                         struct lyap_recovery_start start)
{
    start.x = search->work->next_state, start.last = search->trial.u,
    start.V = search->trial.next_V;
    return lyap_recovery_from(search->work, start);
}

static bool is_lost(struct lyap_command_search *search, bool cautious, bool stops)
{
    return recovery_after(search, (struct lyap_recovery_start){.cautious = cautious,
                                                               .stops = stops}) == LYAP_LOST;
}

static void take_backup(struct lyap_command_search *search, const double *wanted)
{
    double u[LYAP_MAX_INPUTS];
    lyap_command_search_within_barriers(search, wanted, u);
    lyap_command_search_evaluate(search, u);
}

/*
 * The trial is the LQR's, which after a long run at its limit may be too fast to stop in range. It
 * goes on for as long as a stop would still do, and then stops. False if that is no help.
 */
static bool stop_in_time(struct lyap_command_search *search, const double *lqr)
{
    double stop[LYAP_MAX_INPUTS];
    if (!is_lost(search, true, true))
        return true;
    lyap_recovery_stop(search->work, stop);
    take_backup(search, stop);
    if (!is_lost(search, false, true))
        return true;
    take_backup(search, lqr);
    return false;
}

static bool is_saturated(const struct lyap_input_limits *limits, const double *u)
{
    bool saturated = false;
    for (size_t j = 0; j < limits->inputs; j++)
        saturated |= u[j] <= limits->box.low[j] || u[j] >= limits->box.high[j];
    return saturated;
}

/*
 * A policy may not take the machine to where the LQR would lose it, or let it out of the envelope.
 * The LQR then takes over as it is, since that is what was rolled out. A policy that is beyond the
 * LQR's help keeps control, since it may know a way back.
 */
static void keep_recoverable(struct lyap_command_search *search, double inner, const double *lqr)
{
    const struct lyap_filter *filter = search->work->filter;
    double chosen[LYAP_MAX_INPUTS];
    size_t bytes = search->inputs * sizeof *chosen;
    /* A brake's rollouts are dear enough without those of a stop. */
    bool may_stop = !filter->brake.nominal;
    if (!memcmp(search->trial.u, lqr, bytes) &&
        !(may_stop && (is_saturated(&filter->limits, lqr) ||
                       is_saturated(&filter->limits, search->work->sent))))
        return;
    enum lyap_recovery outcome =
        recovery_after(search, (struct lyap_recovery_start){.inner = inner, .cautious = true});
    if (outcome > LYAP_STRAYS)
        return;
    memcpy(chosen, search->trial.u, bytes);
    take_backup(search, lqr);
    if (outcome == LYAP_STRAYS ||
        (may_stop && (!is_lost(search, true, false) || stop_in_time(search, lqr))))
        return;
    if (is_lost(search, false, false))
        lyap_command_search_evaluate(search, chosen);
}

static void open_tick(struct lyap_filter_work *work)
{
    work->next.schedule = work->now->schedule;
    work->next.equilibrium = work->now->ahead;
    if (work->memory->driving)
        return;
    lyap_commands_for(work->filter->kalman, work->estimator->predicted.mean,
                      LYAP_INPUTS(work->plant, work->now->equilibrium), work->memory->usual);
    lyap_box_clamp(&work->filter->limits.box, work->plant->inputs, work->memory->usual,
                   work->memory->usual);
    work->memory->brake_age = 0;
}

void lyap_filter_command(struct lyap_filter_work *work, double inner, const struct lyap_box *box,
                         const double *proposal, const double *lqr, struct lyap_filtered *filtered)
{
    const struct lyap_filter *filter = work->filter;
    double target[LYAP_MAX_INPUTS], start[LYAP_MAX_INPUTS];
    bool has_envelope = isfinite(inner);
    struct lyap_command_search search;
    lyap_box_clamp(&filter->limits.box, work->plant->inputs, proposal, target);
    lyap_command_search_open(&search, work, inner, box, target);
    open_tick(work);
    lyap_box_clamp(box, search.inputs, proposal, start);
    lyap_command_search_evaluate(&search, start);
    if (filter->brake.nominal) {
        search.barrier_rows = lyap_barrier_rows(work, box, start, has_envelope ? lqr : NULL);
        /* With no LQR to fall back on, the brake takes its place. */
        bool has_no_law = !has_envelope && !memcmp(proposal, lqr, search.inputs * sizeof *lqr) &&
                          !lyap_model_has_lqr(filter->model);
        double say = has_no_law ? 0 : work->barriers.say;
        for (size_t j = 0; j < search.inputs && say < 1; j++)
            target[j] += (1 - say) * (work->barriers.brake[j] - target[j]);
        lyap_command_search_within_barriers(&search, target, start);
    }
    if (has_envelope)
        lyap_command_search_run(&search, start, lqr);
    else
        lyap_command_search_try(&search, start);
    if (has_envelope && filter->recovery.stepper && !filter->conditions.pointwise)
        keep_recoverable(&search, inner, lqr);
    if (work->region.level > 0)
        lyap_region_search_run(&search, lqr);
    if (filter->brake.nominal && lyap_barrier_backtrack(work, search.trial.u, start))
        lyap_command_search_try(&search, start);
    filtered->keeps_region = work->region.level > 0 && lyap_region_holds_trial(&search);
    lyap_command_search_conclude(&search, has_envelope, filtered);
    if (filter->brake.nominal)
        lyap_barrier_prepare(work);
}

bool lyap_filter_can_capture(struct lyap_filter_work *work)
{
    open_tick(work);
    return lyap_recovery_from(work, (struct lyap_recovery_start){work->estimator->predicted.mean,
                                                                 work->sent, work->now->V,
                                                                 .cautious = true}) == LYAP_HELD;
}

void lyap_filter_remember(struct lyap_filter_work *work, const double *u, bool driving)
{
    struct lyap_filter_memory *memory = work->memory;
    for (size_t j = 0; j < work->plant->inputs; j++)
        memory->usual[j] += work->filter->usual_share * (u[j] - memory->usual[j]);
    memory->driving = driving;
}

void lyap_filter_open(struct lyap_filter *filter, const double *working_point, double barrier_rate,
                      bool recovers)
{
    const struct lyap_kalman *kalman = filter->kalman;
    filter->usual_share = -expm1(-kalman->period / kalman->loop_time);
    if (recovers)
        lyap_recovery_plan(filter, working_point);
    if (!lyap_plant_constraints(kalman->plant)->hard)
        return;
    lyap_brake_open(&filter->brake, kalman, &filter->limits, working_point);
    double own_rate = 1 / (LYAP_BRAKE_STEPS * filter->brake.step.seconds);
    filter->barrier_share = -expm1(-(barrier_rate > 0 ? barrier_rate : own_rate) * kalman->period);
}

void lyap_filter_close(struct lyap_filter *filter)
{
    lyap_brake_close(&filter->brake);
    lyap_coarse_step_close(&filter->recovery);
}

void lyap_filter_bind(struct lyap_filter_work *work, const struct lyap_filter *filter,
                      struct lyap_flat *flat)
{
    const struct lyap_plant *plant = filter->kalman->plant;
    work->filter = filter;
    work->plant = plant;
    work->region.level = 0;
    double **points[] = {&work->next_state, &work->point, &work->rates, &work->motion,
                         &work->decay_slope};
    for (size_t k = 0; k < LYAP_COUNT(points); k++)
        *points[k] = lyap_flat_doubles(flat, lyap_plant_point_size(plant));
    lyap_evaluation_bind(&work->next, plant, filter->model, flat);
    _Static_assert(LYAP_REGION_ROWS >= 3 * LYAP_MAX_ROUNDS, "the searches share their rows");
    size_t rows = lyap_barrier_most_rows(filter) + LYAP_REGION_ROWS;
    work->rows = lyap_flat_objects(flat, rows, sizeof *work->rows);
    work->normals = lyap_flat_doubles(flat, rows * plant->inputs);
    work->qp_work = lyap_flat_doubles(flat, lyap_qp_work_size(plant->inputs, rows));
    lyap_recovery_bind(work, flat);
    lyap_barrier_bind(work, flat);
    work->margins = lyap_flat_doubles(flat, 3 * lyap_plant_constraints(plant)->count);
}
