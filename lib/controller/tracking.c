#include "controller/tracking.h"

#include "base/number.h"
#include "controller/diagnosis.h"
#include "controller/tick.h"
#include "estimator/disturbances.h"
#include "math/kernels.h"
#include "plant/constraints.h"
#include "plant/setpoints.h"

#include <string.h>

/* Changes are samples of one path if they come this often, as far as the loop's pace allows. */
#define SLOWEST_STREAM 0.125 /* seconds */
#define PACE_FACTOR 4.0
#define LEAST_PERIODS 4.0
/* A moving setpoint that is this share of its scale from where it was going is solved anew. */
#define JUMP 0.05

struct lyap_stream_plan lyap_tracking_plan(const struct lyap_controller *controller)
{
    double time = controller->loop_time;
    double longest = lyap_clamp(SLOWEST_STREAM, time / PACE_FACTOR, time * PACE_FACTOR);
    return (struct lyap_stream_plan){.period = controller->period,
                                     .rate = 1 / time,
                                     .longest =
                                         lyap_max(longest / controller->period, LEAST_PERIODS),
                                     .depth = lyap_tangent_depth(controller->plant)};
}

void lyap_tracking_bind(struct lyap_tracking_work *work, const struct lyap_plant *plant,
                        struct lyap_flat *flat)
{
    work->streams = lyap_flat_objects(flat, plant->setpoints, sizeof *work->streams);
    lyap_motion_bind(&work->motion, plant, flat);
    work->jet = lyap_flat_doubles(flat, LYAP_JET * plant->setpoints);
    work->foreseen = lyap_flat_doubles(flat, plant->states);
    work->ahead = lyap_flat_doubles(flat, plant->states);
    work->heard = false;
}

void lyap_tracking_ask(struct lyap_tick_parts *tick, const struct lyap_input *input)
{
    struct lyap_state *state = tick->state;
    struct lyap_tracking *tracking = &state->tracking;
    tick->tracking.heard = input->y || input->has_setpoint;
    if (!input->has_setpoint)
        return;
    state->setpoint_given = true;
    tracking->given = input->has_setpoint_rate ? 1 + input->has_setpoint_acceleration : 0;
    for (size_t s = 0; s < tick->controller->plant->setpoints; s++) {
        state->wanted[s] = input->setpoint[s];
        tracking->rates[0][s] = tracking->given > 0 ? input->setpoint_rate[s] : 0;
        tracking->rates[1][s] = tracking->given > 1 ? input->setpoint_acceleration[s] : 0;
    }
}

void lyap_tracking_forget(struct lyap_tick_parts *tick)
{
    struct lyap_state *state = tick->state;
    state->setpoint_given = false;
    state->tracking.given = 0;
    memset(state->tracking.rates, 0, sizeof state->tracking.rates);
    memcpy(state->wanted, tick->controller->setpoint, sizeof state->wanted);
    memcpy(state->held, tick->controller->setpoint, sizeof state->held);
    memset(tick->tracking.streams, 0,
           tick->controller->plant->setpoints * sizeof *tick->tracking.streams);
}

static bool same_setpoint(const struct lyap_plant *plant, const double *a, const double *b)
{
    for (size_t s = 0; s < plant->setpoints; s++)
        if (a[s] != b[s])
            return false;
    return true;
}

static const double *context_of(const struct lyap_tick_parts *tick)
{
    return LYAP_CONTEXT(tick->controller->plant, tick->estimator.predicted.mean);
}

static double change_of(const struct lyap_tick_parts *tick, size_t s)
{
    const struct lyap_plant *plant = tick->controller->plant;
    return lyap_short_way(plant, plant->setpoint_state[s],
                          tick->state->wanted[s] - tick->state->held[s]);
}

static double jump_of(const struct lyap_tick_parts *tick, size_t s)
{
    const struct lyap_plant *plant = tick->controller->plant;
    return JUMP * plant->variable[plant->setpoint_state[s]].scale;
}

static void solve_own(struct lyap_tick_parts *tick, const double *setpoint)
{
    lyap_reference_solve(tick->own_reference, tick->controller->plant, tick->filter.plant_work,
                         tick->snapshot->context, setpoint);
    tick->state->tracking.solved_at = tick->state->tick;
}

/* The newest equilibrium that has its tangent, or NULL. */
static const struct lyap_reference *newest_base(struct lyap_tick_parts *tick)
{
    struct lyap_state *state = tick->state;
    const struct lyap_reference *offered =
        lyap_snapshot_reference(tick->controller, tick->snapshot);
    if (offered->has_tangent && tick->snapshot->id > state->tracking.solved_at) {
        state->own_reference = false;
        return offered;
    }
    return state->own_reference && tick->own_reference->has_tangent ? tick->own_reference : NULL;
}

/* Whether the setpoint wanted goes on along a path, to where the tangent finds an equilibrium. */
static bool continues(struct lyap_tick_parts *tick, const struct lyap_reference *base)
{
    const struct lyap_plant *plant = tick->controller->plant;
    for (size_t s = 0; s < plant->setpoints; s++)
        if (!(fabs(change_of(tick, s) - tick->tracking.streams[s].jet[0]) <= jump_of(tick, s)))
            return false;
    return base && base->reachable && tick->snapshot->is_valid &&
           lyap_motion_hold(&tick->tracking.motion, base, context_of(tick), tick->state->wanted) &&
           !lyap_constraint_broken(plant, tick->filter.plant_work, tick->tracking.motion.holding);
}

/* Whether the setpoint wanted has a valid V and LQR. The slow step has seen to those nearby. */
static bool can_certify(struct lyap_tick_parts *tick)
{
    const struct lyap_controller *controller = tick->controller;
    const struct lyap_plant *plant = controller->plant;
    const double *wanted = tick->state->wanted;
    bool is_near = tick->snapshot->is_valid;
    for (size_t s = 0; s < plant->setpoints; s++)
        is_near &=
            fabs(lyap_short_way(plant, plant->setpoint_state[s],
                                wanted[s] - tick->snapshot->gain_setpoint[s])) <= jump_of(tick, s);
    return is_near || lyap_redesign_is_home(controller->redesign, wanted) ||
           lyap_redesign_solve(controller->redesign,
                               lyap_snapshot_redesign_work(controller, tick->own_snapshot),
                               tick->snapshot->context, wanted);
}

/* What became of the setpoint wanted. */
enum admission {
    UNCHANGED,
    CONTINUED,
    SOLVED,
    REFUSED
};

static enum admission admit(struct lyap_tick_parts *tick, const struct lyap_reference *base)
{
    const struct lyap_plant *plant = tick->controller->plant;
    struct lyap_state *state = tick->state;
    if (same_setpoint(plant, state->wanted, state->held))
        return UNCHANGED;
    if (!tick->renewed && same_setpoint(plant, state->wanted, state->tried))
        return REFUSED;
    if (continues(tick, base))
        return CONTINUED;
    solve_own(tick, state->wanted);
    state->own_reference = tick->own_reference->reachable;
    return state->own_reference && can_certify(tick) ? SOLVED : REFUSED;
}

/* True if any setpoint moves. */
static bool feed_streams(struct lyap_tick_parts *tick, enum admission admission)
{
    const struct lyap_stream_plan *plan = &tick->controller->plan->stream;
    const struct lyap_tracking *tracking = &tick->state->tracking;
    size_t setpoints = tick->controller->plant->setpoints;
    bool moves = false;
    for (size_t s = 0; s < setpoints; s++) {
        struct lyap_stream_state *stream = &tick->tracking.streams[s];
        if (admission == REFUSED)
            lyap_stream_stop(stream);
        else if (tick->tracking.heard || admission != UNCHANGED)
            lyap_stream_take(
                stream, plan,
                &(struct lyap_stream_sample){change_of(tick, s),
                                             jump_of(tick, s),
                                             tracking->given,
                                             {tracking->rates[0][s], tracking->rates[1][s]}});
        moves |= lyap_stream_read(stream, setpoints, tick->tracking.jet + s);
    }
    return moves;
}

static const struct lyap_reference *resting_reference(struct lyap_tick_parts *tick,
                                                      enum admission admission)
{
    const struct lyap_plant *plant = tick->controller->plant;
    struct lyap_state *state = tick->state;
    const struct lyap_reference *offered =
        lyap_snapshot_reference(tick->controller, tick->snapshot);
    bool own_is_current =
        admission == SOLVED || (state->own_reference && !tick->renewed &&
                                same_setpoint(plant, tick->own_reference->setpoint, state->held));
    state->own_reference = !same_setpoint(plant, offered->setpoint, state->held);
    if (state->own_reference && !own_is_current)
        solve_own(tick, state->held);
    return state->own_reference ? tick->own_reference : offered;
}

static void place(struct lyap_tick_parts *tick, const struct lyap_reference *reference)
{
    lyap_evaluation_place(&tick->evaluation,
                          lyap_snapshot_schedule(tick->controller, tick->snapshot), reference,
                          context_of(tick));
}

/* The reference counts as many whole turns as the estimate does. */
static void count_turns(struct lyap_tick_parts *tick)
{
    lyap_nearest_turns(tick->controller->plant, tick->estimator.predicted.mean,
                       tick->evaluation.equilibrium);
}

static void rest(struct lyap_tick_parts *tick, enum admission admission, double span)
{
    double *last = tick->estimator.reference;
    place(tick, resting_reference(tick, admission));
    lyap_disturb_reference(&tick->estimator, tick->evaluation.equilibrium);
    count_turns(tick);
    if (tick->state->tracking.moves)
        lyap_motion_advance(&tick->tracking.motion, span, last);
    tick->setpoint_moved =
        admission == SOLVED || admission == CONTINUED || tick->state->tracking.moves;
    tick->step_V = tick->setpoint_moved ? lyap_evaluate(&tick->evaluation, last) : 0;
    memcpy(last, tick->evaluation.equilibrium,
           lyap_plant_point_size(tick->controller->plant) * sizeof *last);
}

/* Where the last path leads, under the present context. A new estimate of that is no step. */
static void foresee(struct lyap_tick_parts *tick, const struct lyap_reference *base, double span)
{
    const struct lyap_plant *plant = tick->controller->plant;
    const struct lyap_motion *motion = &tick->tracking.motion;
    double *foreseen =
        memcpy(tick->tracking.foreseen, motion->path, plant->states * sizeof(double));
    lyap_motion_advance(motion, span, foreseen);
    for (size_t j = 0; j < plant->contexts; j++)
        lyap_axpy(plant->states, context_of(tick)[j] - LYAP_CONTEXT(plant, motion->path)[j],
                  lyap_reference_jacobian(base, plant, j), foreseen);
}

static void solve_path(struct lyap_tick_parts *tick, const struct lyap_reference *base,
                       bool is_warm)
{
    const struct lyap_plan *plan = tick->controller->plan;
    const double *mean = tick->estimator.predicted.mean;
    double low[LYAP_MAX_INPUTS], high[LYAP_MAX_INPUTS];
    lyap_acting_inputs(&plan->kalman, mean, plan->filter.limits.box.low, low);
    lyap_acting_inputs(&plan->kalman, mean, plan->filter.limits.box.high, high);
    lyap_motion_follow(&tick->tracking.motion,
                       &(struct lyap_motion_request){base, context_of(tick), tick->state->held,
                                                     tick->tracking.jet, tick->tracking.streams,
                                                     &plan->stream, low, high, is_warm});
}

static void take_path(struct lyap_tick_parts *tick, const struct lyap_reference *base)
{
    const struct lyap_plant *plant = tick->controller->plant;
    struct lyap_tracking_work *work = &tick->tracking;
    struct lyap_evaluation *evaluation = &tick->evaluation;
    size_t size = lyap_plant_point_size(plant);
    double period = tick->controller->period, *rate = work->motion.path + size;
    place(tick, base);
    double *terms = lyap_rate_terms(&tick->estimator);
    if (terms)
        lyap_motion_disturb(&work->motion, base, terms, evaluation->equilibrium);
    else
        memcpy(evaluation->equilibrium, work->motion.path, size * sizeof(double));
    count_turns(tick);
    /* A command is held, so it is the one for the middle of its period. */
    lyap_axpy(plant->inputs, period / 2, LYAP_INPUTS(plant, rate),
              LYAP_INPUTS(plant, evaluation->equilibrium));
    evaluation->ahead =
        memcpy(work->ahead, evaluation->equilibrium, plant->states * sizeof(double));
    lyap_motion_advance(&work->motion, period, work->ahead);
    evaluation->rate = rate;
    evaluation->setpoint_rates = work->jet + plant->setpoints;
}

/* Compares V with what it would be had the reference gone to `foreseen`. Overwrites that. */
static double unforeseen_step(struct lyap_tick_parts *tick, double *foreseen)
{
    const double *estimate = tick->estimator.predicted.mean;
    double level = tick->controller->plan->kalman.level;
    for (size_t i = 0; i < tick->controller->plant->states; i++)
        foreseen[i] = estimate[i] + (tick->evaluation.equilibrium[i] - foreseen[i]);
    double before = lyap_evaluate(&tick->evaluation, foreseen) / level;
    double after = lyap_evaluate(&tick->evaluation, estimate) / level;
    return level * lyap_envelope_shift(&tick->state->envelope, before, after);
}

static void move(struct lyap_tick_parts *tick, const struct lyap_reference *base,
                 enum admission admission, double span)
{
    const struct lyap_plant *plant = tick->controller->plant;
    struct lyap_state *state = tick->state;
    struct lyap_tracking_work *work = &tick->tracking;
    double *last = tick->estimator.reference, *equilibrium = tick->evaluation.equilibrium;
    bool is_warm = base && admission != SOLVED;
    if (!is_warm) {
        if (admission != SOLVED)
            solve_own(tick, state->held);
        lyap_reference_add_tangent(tick->own_reference, plant, tick->filter.plant_work);
        state->own_reference = true;
        base = tick->own_reference;
    }
    if (admission != CONTINUED)
        lyap_motion_hold(&work->motion, base, context_of(tick), state->held);
    foresee(tick, base, span);
    solve_path(tick, base, is_warm);
    take_path(tick, base);
    /* Between two paths, the disturbances are left out: a new estimate of them is no step. */
    for (size_t i = 0; i < plant->states && state->tracking.moves; i++)
        last[i] = equilibrium[i] + (work->foreseen[i] - work->motion.path[i]);
    tick->step_V = unforeseen_step(tick, last);
    tick->setpoint_moved = admission == SOLVED;
    /* The estimator measures effort from the command that holds, not from the feed-forward. */
    memcpy(last, equilibrium, lyap_plant_order(plant) * sizeof *last);
    memcpy(LYAP_INPUTS(plant, last), LYAP_INPUTS(plant, work->motion.holding),
           plant->inputs * sizeof *last);
}

void lyap_tracking_follow(struct lyap_tick_parts *tick)
{
    const struct lyap_plant *plant = tick->controller->plant;
    struct lyap_state *state = tick->state;
    struct lyap_tracking *tracking = &state->tracking;
    double periods = lyap_max((double)(state->now - tracking->at), 1) + tick->stretch;
    double span = periods * tick->controller->period;
    tick->tracking.motion.plant_work = tick->filter.plant_work;
    for (size_t s = 0; s < plant->setpoints; s++)
        lyap_stream_advance(&tick->tracking.streams[s], &tick->controller->plan->stream, periods);
    const struct lyap_reference *base = tracking->moves ? newest_base(tick) : NULL;
    enum admission admission = admit(tick, base);
    bool moves = feed_streams(tick, admission);
    memcpy(state->tried, state->wanted, plant->setpoints * sizeof *state->tried);
    if (admission != REFUSED)
        memcpy(state->held, state->wanted, plant->setpoints * sizeof *state->held);
    if (moves)
        move(tick, base, admission, span);
    else
        rest(tick, admission, span);
    tracking->moves = moves;
    tracking->at = state->now;
    if (admission == REFUSED || !tick->evaluation.reference->reachable || !tick->snapshot->is_valid)
        lyap_diagnose_setpoint(tick);
}

double lyap_tracking_lead(const struct lyap_tick_parts *tick, size_t setpoint)
{
    return tick->state->tracking.moves ? fabs(tick->tracking.motion.jet[setpoint]) : 0;
}
