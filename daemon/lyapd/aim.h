/* Whose the setpoint is. A sender's goes with that sender, and an operator's stays. */
#ifndef LYAPD_AIM_H
#define LYAPD_AIM_H

#include "lyapd/core.h"

struct aim {
    uint32_t given; /* bit i: an operator has set value[i] */
    double value[LYAP_MAX_INPUTS];
    bool is_overridden; /* a frame has brought a setpoint since */
};

/* Before any order of the tick. `usual` is the controller file's setpoint. */
void aim_follow_frame(struct aim *aim, const double *usual, bool follows_stray,
                      struct lyap_input *input);
void aim_follow_order(struct aim *aim, const struct order *order, struct lyap_input *input);

#endif
