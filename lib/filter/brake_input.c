#include "filter/rollout.h"

#include "base/number.h"
#include "math/kernels.h"

#include <string.h>

#define MOST_RELEASES 4
/* The share of an input's room that one setpoint's motion may claim: alone, and beside others. */
#define SOLE_CLAIM 0.8
#define SHARED_CLAIM 0.6
#define LEAST_ROOM 0.1 /* of its range */

/* Holds one input at `bound`, and moves the free ones to their best with it there. */
static void pin(struct lyap_rollout *rollout, size_t j, double bound, double *u)
{
    size_t m = rollout->plant->inputs;
    double *compliance = rollout->compliance, *shared = rollout->shared + rollout->pins * m;
    double own = compliance[j * (m + 1)], excess = bound - u[j];
    for (size_t k = 0; k < m; k++) {
        shared[k] = own > 0 ? compliance[j * m + k] / own : k == j;
        u[k] += shared[k] * excess;
    }
    for (size_t r = 0; r < m; r++)
        for (size_t k = 0; k < m; k++)
            compliance[r * m + k] =
                r == j || k == j ? 0 : compliance[r * m + k] - own * shared[r] * shared[k];
    u[j] = bound;
    rollout->pin[rollout->pins++] = (struct lyap_pinned_input){
        (uint32_t)rollout->steps, (uint32_t)j, own > 0 ? excess / own : excess, 0};
}

/* The input that is furthest outside the box, or `inputs`. */
static size_t furthest_outside(const struct lyap_rollout *rollout, const double *u)
{
    const struct lyap_box *box = &rollout->authority->box;
    size_t m = rollout->plant->inputs, worst = m;
    double most = 0;
    for (size_t j = 0; j < m; j++) {
        double excess = lyap_max(u[j] - box->high[j], box->low[j] - u[j]) /
                        rollout->work.brake->limits->half_range[j];
        if (excess > most)
            most = excess, worst = j;
    }
    return worst;
}

/* Of the last `count` pins, one whose bound pulls its input outwards, or `count`. */
static size_t needless_pin(const struct lyap_rollout *rollout, size_t count, const double *u)
{
    size_t m = rollout->plant->inputs, first = rollout->pins - count;
    const struct lyap_pinned_input *pinned = rollout->pin + first;
    double force[LYAP_MAX_INPUTS];
    for (size_t p = count; p--;) {
        force[p] = pinned[p].force;
        for (size_t later = p + 1; later < count; later++)
            force[p] -= rollout->shared[(first + p) * m + pinned[later].input] * force[later];
        if ((force[p] > 0) == (u[pinned[p].input] == rollout->authority->box.high[pinned[p].input]))
            return p;
    }
    return count;
}

/*
 * Clamping each input alone would leave the others making up for a force that never comes. This
 * finds the cheapest inputs in the box, by an active set, so that they vary continuously.
 */
static void saturate(struct lyap_rollout *rollout, double *u)
{
    const struct lyap_box *box = &rollout->authority->box;
    size_t m = rollout->plant->inputs, first = rollout->pins, kept = 0, held[LYAP_MAX_INPUTS];
    double wanted[LYAP_MAX_INPUTS], bound[LYAP_MAX_INPUTS];
    if (furthest_outside(rollout, u) == m)
        return;
    memcpy(wanted, u, m * sizeof *u);
    for (int round = 0;; round++) {
        memcpy(rollout->compliance, rollout->gain->compliance, m * m * sizeof(double));
        for (size_t p = 0; p < kept; p++)
            pin(rollout, held[p], bound[p], u);
        for (size_t j; kept < m && (j = furthest_outside(rollout, u)) < m; kept++) {
            held[kept] = j, bound[kept] = lyap_clamp(u[j], box->low[j], box->high[j]);
            pin(rollout, j, bound[kept], u);
        }
        size_t needless = round < MOST_RELEASES ? needless_pin(rollout, kept, u) : kept;
        if (needless == kept)
            return;
        kept--;
        held[needless] = held[kept], bound[needless] = bound[kept];
        rollout->pins = first;
        memcpy(u, wanted, m * sizeof *u);
    }
}

/* For the same reason, all inputs keep pace with the one whose slew limit is tightest. */
static void slew(struct lyap_rollout *rollout, const double *last, double seconds, double *u)
{
    size_t m = rollout->plant->inputs, slowest = 0;
    double share = 1, *shared = rollout->shared + rollout->pins * m;
    for (size_t j = 0; j < m; j++)
        if (share * fabs(u[j] - last[j]) > rollout->authority->slew[j] * seconds) {
            share = rollout->authority->slew[j] * seconds / fabs(u[j] - last[j]);
            slowest = j;
        }
    if (share == 1)
        return;
    for (size_t j = 0; j < m; j++)
        shared[j] = (u[j] - last[j]) / (u[slowest] - last[slowest]);
    for (size_t j = 0; j < m; j++)
        u[j] = last[j] + share * (u[j] - last[j]);
    rollout->pin[rollout->pins++] =
        (struct lyap_pinned_input){(uint32_t)rollout->steps, (uint32_t)slowest, 0, share};
}

/*
 * A fast setpoint would claim more than the inputs have, and leave nothing to keep the machine
 * upright while it slows. So its motion is capped, as in a cascade of loops.
 */
static uint32_t cap_motion(struct lyap_rollout *rollout)
{
    const struct lyap_plant *plant = rollout->plant;
    const struct lyap_authority *authority = rollout->authority;
    const double *gain = rollout->gain->gain;
    double claim = plant->inputs > 1 ? SHARED_CLAIM : SOLE_CLAIM;
    uint32_t capped = 0;
    for (size_t s = 0; s < plant->setpoints; s++) {
        size_t i = plant->setpoint_state[s];
        double most = 1;
        for (size_t j = 0; j < plant->inputs; j++) {
            double low = authority->box.low[j], high = authority->box.high[j];
            double change = -gain[j * plant->states + i] * rollout->carried[i];
            double room = change > 0 ? high - authority->usual[j] : authority->usual[j] - low;
            room = claim * lyap_max(room, LEAST_ROOM * (high - low));
            most = fabs(change) > most * room && room > 0 ? fabs(change) / room : most;
        }
        rollout->carried[i] /= most;
        capped |= (uint32_t)(most > 1) << s;
    }
    return capped;
}

void lyap_brake_input(struct lyap_rollout *rollout, const double *last, double *u)
{
    const struct lyap_plant *plant = rollout->plant;
    double change[LYAP_MAX_INPUTS], seconds = rollout->work.brake->step.seconds;
    rollout->capped[rollout->steps] = cap_motion(rollout);
    lyap_matvec(plant->inputs, plant->states, rollout->gain->gain, rollout->carried, change);
    for (size_t j = 0; j < plant->inputs; j++)
        u[j] = last[j] - change[j];
    saturate(rollout, u);
    /* A held input stands for the mean of a ramp, so the first has had half of the time. */
    slew(rollout, last, rollout->steps ? seconds : seconds / 2, u);
}
