/* Whether bytes from a file may be taken for a state. The step checks its numbers itself. */
#include "guard/guard.h"

#define LONGEST_TIME (INT64_C(1) << 61) /* periods: no sum or difference of times overflows */

static bool is_flag(const bool *flag)
{
    return *(const unsigned char *)flag <= 1;
}

static bool is_time(int64_t time)
{
    return time > -LONGEST_TIME && time < LONGEST_TIME;
}

static bool supervisor_is_sound(const struct lyap_supervisor *supervisor)
{
    bool sound = is_flag(&supervisor->shutting_down) && supervisor->latch < LYAP_REASONS &&
                 (supervisor->in_force | supervisor->fallback) < LYAP_BIT(LYAP_REASONS);
    for (int r = 0; r < LYAP_REASONS; r++)
        sound &= is_time(supervisor->since[r]) && is_time(supervisor->until[r]);
    return sound;
}

static bool estimator_is_sound(const struct lyap_estimator *estimator)
{
    const struct lyap_estimator_head *head = estimator->head;
    bool sound = is_flag(&head->running) && is_flag(&head->has_run) && is_time(head->filtered_at) &&
                 is_time(head->predicted_at) && is_time(head->coasting_until);
    for (size_t o = 0; o < estimator->filter->plant->outputs; o++)
        sound &= is_flag(&estimator->sensor[o].ever_heard) && is_time(estimator->sensor[o].heard);
    return sound;
}

bool lyap_state_is_sound(const struct lyap_controller *controller, struct lyap_state *state)
{
    struct lyap_tick_work tick;
    lyap_tick_bind(&tick, controller, state);
    return is_time(state->now) && is_time(state->frame_at) && is_time(state->proposal.at) &&
           is_flag(&state->fed) && is_flag(&state->drive_off) && is_flag(&state->estimated) &&
           is_flag(&state->setpoint_given) && is_flag(&state->own_goal) &&
           is_flag(&state->proposal.given) && is_flag(&state->envelope.started) &&
           is_flag(&state->envelope.unmet) && is_flag(&tick.own_goal->reachable) &&
           is_flag(&lyap_snapshot_goal(controller, tick.own_snapshot)->reachable) &&
           supervisor_is_sound(&state->supervisor) && estimator_is_sound(&tick.estimator);
}
