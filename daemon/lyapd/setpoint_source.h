/* Who gave the setpoint. A sender's ends with that sender, and an operator's stays. */
#ifndef LYAPD_SETPOINT_SOURCE_H
#define LYAPD_SETPOINT_SOURCE_H

#include "lyapd/shared.h"

struct setpoint_source {
    uint32_t given; /* bit i: an operator has set value[i] */
    double value[LYAP_MAX_INPUTS];
    bool is_overridden; /* a frame has brought a setpoint since */
};

/* Before any request of the tick. `usual` is the controller file's setpoint. */
void setpoint_source_follow_frame(struct setpoint_source *source, const double *usual,
                                  bool follows_stray, struct lyap_input *input);
void setpoint_source_follow_request(struct setpoint_source *source,
                                    const struct operator_request *request,
                                    struct lyap_input *input);

#endif
