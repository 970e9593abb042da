/* Who gave the setpoint. A sender's ends with that sender, and an operator's stays. */
#ifndef LYAPD_SETPOINT_SOURCE_H
#define LYAPD_SETPOINT_SOURCE_H

#include "lyapd/shared.h"

/* In each mask, bit i stands for setpoint i. */
struct setpoint_source {
    uint32_t given;    /* an operator has set it, and its ramp holds the value */
    uint32_t moving;   /* the step has yet to take that ramp's end */
    uint32_t yielding; /* this tick's frame ends that ramp, unless the step refuses it */
    bool is_overridden, was_overridden; /* a frame has brought a setpoint since; before this tick */
    double value[LYAP_MAX_INPUTS];      /* as last handed to the step */
    struct ramp ramp[LYAP_MAX_INPUTS];
};

/* Once a tick, before any request. */
void setpoint_source_follow_frame(struct setpoint_source *source,
                                  const struct lyap_controller *controller, bool follows_stray,
                                  struct lyap_input *input);
/* `last` is the setpoint that was in force at the last tick. */
void setpoint_source_follow_request(struct setpoint_source *source, const struct lyap_plant *plant,
                                    const struct operator_request *request, const double *last,
                                    struct lyap_input *input);
/* After the step. What it refused is handed to it again. */
void setpoint_source_end_tick(struct setpoint_source *source, const struct lyap_plant *plant,
                              bool is_refused);

#endif
