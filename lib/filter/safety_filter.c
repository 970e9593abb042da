#include "filter/safety_filter.h"

#include "base/number.h"
#include "certificate/envelope.h"
#include "estimator/disturbances.h"
#include "filter/barrier.h"
#include "filter/recovery.h"
#include "math/kernels.h"
#include "plant/constraints.h"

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

static void place_trial(const struct command_search *search)
{
    struct lyap_filter_work *work = search->work;
    const double *mean = work->estimator->predicted.mean;
    memcpy(work->point, mean, lyap_plant_order(work->plant) * sizeof *mean);
    lyap_acting_inputs(work->filter->kalman, mean, search->trial.u,
                       LYAP_INPUTS(work->plant, work->point));
}

/* Unless they are conditions, only the command that goes out needs these. */
static void find_decay_and_drift(struct command_search *search)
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

static void evaluate(struct command_search *search, const double *u)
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
                                    work->estimator->response + j * states);
    return LYAP_INPUTS(work->plant, work->decay_slope)[j] +
           (rank == LYAP_RANK_AUDIT && work->plant->contexts ? drift_slope(search, j) : 0);
}

/* The tangent of a condition at the present trial. */
static void add_cut(struct command_search *search, enum lyap_rank rank)
{
    struct lyap_filter_work *work = search->work;
    struct lyap_qp_row row = {.rank = (int)rank, .key = UINT32_MAX / 2 - rank};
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
    lyap_evaluate_gradient(&search->work->next);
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

/* A few cuts alone are quicker from cold. */
static const uint64_t *warm_start(const struct command_search *search)
{
    return search->barrier_rows ? search->work->memory->active : NULL;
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
            lyap_qp_solve(&search->problem, warm_start(search), &nearest);
        if (!has_moved(search, nearest.u))
            return;
        try_command(search, nearest.u);
    }
}

/* The nearest command to `target` that the box and the barriers allow. */
static void within_barriers(const struct command_search *search, const double *target, double *u)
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
    if (search->conditions->pointwise) {
        lyap_plant_linearise(work->plant, work->plant_work, work->point);
        lyap_decay_slope(work->plant, work->plant_work, work->now->gradient, work->decay_slope);
    }
    double steady[LYAP_MAX_INPUTS];
    within_barriers(search, lqr, steady);
    try_command(search, steady);
    struct lyap_trial backup = search->trial;
    /* Above the inner envelope the barrier asks for more than decay, but not for more than this. */
    double decayed =
        level * lyap_envelope_decayed(work->now->V / level, search->conditions->shrink);
    search->most_V = lyap_max(search->most_V, lyap_min(backup.next_V, decayed));
    cut(search, start);
    if (worst_excess(search) > 0)
        retreat(search, &backup);
}

static bool barrier_binds(const struct command_search *search)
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

/* The rest of `start` is the present trial's. */
static enum lyap_recovery recovery_after(struct command_search *search,
                                         struct lyap_recovery_start start)
{
    start.x = search->work->next_state, start.last = search->trial.u,
    start.V = search->trial.next_V;
    return lyap_recovery_from(search->work, start);
}

static bool is_lost(struct command_search *search, bool cautious, bool stops)
{
    return recovery_after(search, (struct lyap_recovery_start){.cautious = cautious,
                                                               .stops = stops}) == LYAP_LOST;
}

static void take_backup(struct command_search *search, const double *wanted)
{
    double u[LYAP_MAX_INPUTS];
    within_barriers(search, wanted, u);
    evaluate(search, u);
}

/*
 * The trial is the LQR's, which after a long run at its limit may be too fast to stop in range. It
 * goes on for as long as a stop would still do, and then stops. False if that is no help.
 */
static bool stop_in_time(struct command_search *search, const double *lqr)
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
static void keep_recoverable(struct command_search *search, double inner, const double *lqr)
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
        evaluate(search, chosen);
}

static void conclude(struct command_search *search, bool has_envelope,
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

static void open_search(struct command_search *search, struct lyap_filter_work *work, double inner,
                        const struct lyap_box *box, const double *target)
{
    const struct lyap_filter *filter = work->filter;
    double level = filter->kalman->level, V = work->now->V;
    search->work = work;
    search->conditions = &filter->conditions;
    search->inputs = work->plant->inputs;
    search->barrier_rows = 0;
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
    open_tick(work);
}

void lyap_filter_command(struct lyap_filter_work *work, double inner, const struct lyap_box *box,
                         const double *proposal, const double *lqr, struct lyap_filtered *filtered)
{
    const struct lyap_filter *filter = work->filter;
    double target[LYAP_MAX_INPUTS], start[LYAP_MAX_INPUTS];
    bool has_envelope = isfinite(inner);
    struct command_search search;
    open_search(&search, work, inner, box, target);
    lyap_box_clamp(&filter->limits.box, search.inputs, proposal, target);
    lyap_box_clamp(box, search.inputs, proposal, start);
    evaluate(&search, start);
    if (filter->brake.nominal) {
        search.barrier_rows = lyap_barrier_rows(work, box, start, has_envelope ? lqr : NULL);
        /* With no LQR to fall back on, the brake takes its place. */
        bool has_no_law = !has_envelope && !memcmp(proposal, lqr, search.inputs * sizeof *lqr) &&
                          !lyap_model_has_lqr(filter->model);
        double say = has_no_law ? 0 : work->barriers.say;
        for (size_t j = 0; j < search.inputs && say < 1; j++)
            target[j] += (1 - say) * (work->barriers.brake[j] - target[j]);
        within_barriers(&search, target, start);
    }
    if (has_envelope)
        find_command(&search, start, lqr);
    else
        try_command(&search, start);
    if (has_envelope && filter->recovery.stepper && !filter->conditions.pointwise)
        keep_recoverable(&search, inner, lqr);
    if (filter->brake.nominal && lyap_barrier_backtrack(work, search.trial.u, start))
        try_command(&search, start);
    conclude(&search, has_envelope, filtered);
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
        lyap_recovery_plan(filter);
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
    double **points[] = {&work->next_state, &work->point, &work->rates, &work->motion,
                         &work->decay_slope};
    for (size_t k = 0; k < LYAP_COUNT(points); k++)
        *points[k] = lyap_flat_doubles(flat, lyap_plant_point_size(plant));
    lyap_evaluation_bind(&work->next, plant, filter->model, flat);
    size_t rows = lyap_barrier_most_rows(filter) + (size_t)3 * LYAP_MAX_ROUNDS;
    work->rows = lyap_flat_objects(flat, rows, sizeof *work->rows);
    work->normals = lyap_flat_doubles(flat, rows * plant->inputs);
    work->qp_work = lyap_flat_doubles(flat, lyap_qp_work_size(plant->inputs, rows));
    lyap_recovery_bind(work, flat);
    lyap_barrier_bind(work, flat);
}
