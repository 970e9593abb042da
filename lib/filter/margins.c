#include "filter/margins.h"

#include "base/number.h"
#include "math/kernels.h"
#include "plant/constraints.h"

#include <string.h>

/* A constraint is watched within so many reaches and stopping distances, */
#define NEAR 2.0
#define NEAR_SCALE 0.1 /* and this share of its scale */
#define MOST_LINEARISATIONS 3

/* Keeps the most urgent, in order. */
static void offer(struct lyap_filter_work *work, struct lyap_barrier barrier)
{
    struct lyap_barrier_work *barriers = &work->barriers;
    size_t most = barriers->most;
    struct lyap_barrier *list = barriers->barrier;
    if (barriers->count == most && barrier.urgency >= list[most - 1].urgency)
        return;
    size_t at = barriers->count < most ? barriers->count++ : most - 1;
    for (; at && list[at - 1].urgency > barrier.urgency; at--)
        list[at] = list[at - 1];
    list[at] = barrier;
}

/* A course is coarse, and its gains lag, so it errs by a share of its length in any direction. */
double lyap_course_error(const struct lyap_rollout *rollout, size_t k)
{
    const struct lyap_plant *plant = rollout->work.brake->step.kalman->plant;
    const struct lyap_constraints *all = lyap_plant_constraints(plant);
    if (!rollout->error_share || k == all->count || lyap_is_prompt(&rollout->work, k))
        return 0;
    double error = rollout->error_share * rollout->travel * rollout->work.reach[k];
    /* A range is no wall, and is only kept from a course that makes for it. */
    return k < all->hard ? error
                         : lyap_min(error, lyap_clamp(rollout->now[k] - rollout->least[k], 0,
                                                      rollout->work.scale[k]));
}

/* Up to three margins of a constraint count: the present one, the least, and the one at rest. */
static void offer_constraint(struct lyap_filter_work *work, uint32_t k)
{
    const struct lyap_rollout *rollout = &work->barriers.rollout;
    double now = rollout->now[k], least = rollout->least[k], last = rollout->margin[2][k];
    double reach = rollout->work.reach[k], scale = rollout->work.scale[k];
    double near = NEAR * (reach + lyap_max(now - least, 0) + lyap_course_error(rollout, k)) +
                  NEAR_SCALE * scale;
    double soon = rollout->soon[k], close = least + NEAR_SCALE * reach + LYAP_CLEARANCE * scale;
    if (least >= near && now >= near)
        return;
    bool is_prompt = lyap_is_prompt(&rollout->work, k);
    bool rests = !is_prompt && last < close;
    uint32_t end = (uint32_t)rollout->steps;
    if (is_prompt && now < near)
        offer(work, (struct lyap_barrier){k, 0, UINT32_MAX, false, now, now / near, .row = 0});
    /* A course's first step is too long to show a constraint that is about to be met. */
    if (!is_prompt && soon < close)
        offer(work, (struct lyap_barrier){k, 0, UINT32_MAX, true, soon, soon / near, .row = 0});
    if (rests)
        offer(work, (struct lyap_barrier){k, end, UINT32_MAX, false, last, last / near, .row = 0});
    if (least < near && least < now + (is_prompt ? 0 : reach) &&
        !(rests && rollout->least_at[k] == end))
        offer(work, (struct lyap_barrier){k, rollout->least_at[k], UINT32_MAX, rests, least,
                                          least / near, .row = 0});
}

void lyap_margins_choose(struct lyap_filter_work *work)
{
    const struct lyap_rollout *rollout = &work->barriers.rollout;
    uint32_t count = (uint32_t)lyap_plant_constraints(work->plant)->count;
    work->barriers.count = 0;
    /* A course that never ends is no guide to what would be better than braking. */
    if (!(rollout->left < 1))
        return;
    if (rollout->left >= LYAP_NEARLY_STOPPED)
        offer(work, (struct lyap_barrier){count, (uint32_t)rollout->steps, 0, false,
                                          1 - rollout->left, -INFINITY, .row = 0});
    for (uint32_t k = 0; k < count; k++)
        offer_constraint(work, k);
}

/* Takes the expressions' gradients at one step, for each barrier that has none from nearer. */
static void linearise_at(struct lyap_filter_work *work, uint32_t step)
{
    struct lyap_barrier_work *barriers = &work->barriers;
    const struct lyap_plant *plant = work->plant;
    size_t n = plant->states, expressions = lyap_plant_constraints(plant)->expressions;
    lyap_constraints_linearise(plant, work->plant_work,
                               lyap_rollout_point(&barriers->rollout, step));
    for (size_t i = 0; i < n; i++) {
        lyap_constraints_column(plant, work->plant_work, i, barriers->column);
        for (size_t b = 0; b < barriers->count; b++) {
            struct lyap_barrier *barrier = &barriers->barrier[b];
            uint32_t gap = barrier->step > step ? barrier->step - step : step - barrier->step;
            if (barrier->constraint >= expressions || gap > barrier->gap)
                continue;
            barrier->gap = gap;
            barriers->gradient[b * n + i] = barriers->column[barrier->constraint];
        }
    }
}

static void find_gradients(struct lyap_filter_work *work)
{
    const struct lyap_constraints *all = lyap_plant_constraints(work->plant);
    struct lyap_barrier_work *barriers = &work->barriers;
    size_t n = work->plant->states, linearisations = 0;
    for (size_t b = 0; b < barriers->count; b++) {
        struct lyap_barrier *barrier = &barriers->barrier[b];
        double *gradient = barriers->gradient + b * n;
        barrier->row = (uint32_t)b;
        if (barrier->constraint == all->count) {
            lyap_rollout_left_gradient(&barriers->rollout, gradient);
            for (size_t i = 0; i < n; i++)
                gradient[i] = -gradient[i];
        } else if (barrier->constraint >= all->expressions) {
            const struct lyap_constraint *limit = &all->constraint[barrier->constraint];
            memset(gradient, 0, n * sizeof *gradient);
            gradient[limit->state] = limit->side;
        } else if (barrier->gap > 1 && linearisations++ < MOST_LINEARISATIONS) {
            linearise_at(work, barrier->step);
        }
    }
    for (size_t b = 0; b < barriers->count; b++)
        if (!barriers->barrier[b].step && barriers->barrier[b].yields)
            lyap_rollout_soon_gradient(&barriers->rollout, barriers->gradient + b * n);
}

/* Latest first, so that each step of the way back takes only those that have begun. */
static void sort_by_step(struct lyap_barrier_work *barriers)
{
    struct lyap_barrier *list = barriers->barrier;
    for (size_t b = 1; b < barriers->count; b++) {
        struct lyap_barrier barrier = list[b];
        size_t at = b;
        for (; at && list[at - 1].step < barrier.step; at--)
            list[at] = list[at - 1];
        list[at] = barrier;
    }
}

static void pull_back(struct lyap_filter_work *work)
{
    struct lyap_barrier_work *barriers = &work->barriers;
    const struct lyap_barrier *list = barriers->barrier;
    size_t n = work->plant->states, width = n + work->plant->inputs, begun = 0;
    size_t pin = barriers->rollout.pins, size = barriers->count * width;
    sort_by_step(barriers);
    while (pin && barriers->rollout.pin[pin - 1].step >= list[0].step)
        pin--;
    memset(barriers->adjoint, 0, size * sizeof(double));
    for (size_t step = list[0].step + 1; step--;) {
        for (; begun < barriers->count && list[begun].step == step; begun++)
            memcpy(barriers->adjoint + begun * width, barriers->gradient + list[begun].row * n,
                   n * sizeof(double));
        if (!step)
            return;
        lyap_rollout_pull_back(&barriers->rollout, step, &pin, begun, barriers->adjoint,
                               barriers->adjoint + size);
        /* What is left of the motion is a difference between the last two steps. */
        if (list[0].step == step &&
            list[0].constraint == lyap_plant_constraints(work->plant)->count)
            lyap_axpy(n, -1, barriers->gradient + list[0].row * n, barriers->adjoint);
    }
}

void lyap_margins_differentiate(struct lyap_filter_work *work)
{
    find_gradients(work);
    pull_back(work);
}
