#include "lyapd/aim.h"

#include <string.h>

static void complete(const struct aim *aim, const double *rest, struct lyap_input *input)
{
    for (size_t i = 0; i < LYAP_MAX_INPUTS; i++)
        input->setpoint[i] = aim->given & 1U << i ? aim->value[i] : rest[i];
    input->has_setpoint = true;
}

void aim_follow_frame(struct aim *aim, const double *usual, bool follows_stray,
                      struct lyap_input *input)
{
    if (input->new_sender && aim->is_overridden)
        aim->given = 0;
    if (input->has_setpoint) {
        aim->is_overridden = true;
        return;
    }
    if (!input->new_sender && !follows_stray)
        return;
    if (aim->given || (follows_stray && aim->is_overridden))
        complete(aim, usual, input);
    aim->is_overridden = false;
}

void aim_follow_order(struct aim *aim, const struct order *order, struct lyap_input *input)
{
    aim->given = order->given | (aim->is_overridden ? 0 : aim->given);
    aim->is_overridden = false;
    memcpy(aim->value, order->setpoint, sizeof aim->value);
    double rest[LYAP_MAX_INPUTS];
    memcpy(rest, input->has_setpoint ? input->setpoint : order->setpoint, sizeof rest);
    complete(aim, rest, input);
}
