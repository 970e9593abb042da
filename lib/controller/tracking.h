/* From the setpoints that were asked for to the tick's reference, at rest or in motion. */
#ifndef LYAP_CONTROLLER_TRACKING_H
#define LYAP_CONTROLLER_TRACKING_H

#include "controller/controller.h"
#include "reference/motion.h"

/* What one tick hands to the next, beside the streams and the path. */
struct lyap_tracking {
    size_t given;                          /* how many derivatives came with the setpoint wanted */
    double rates[2][LYAP_MAX_INPUTS];      /* those; else zeros */
    bool moves;                            /* the last reference did */
    int64_t at;                            /* the time of that */
    uint64_t solved_at;                    /* the tick at which the step last solved its own */
    double rate[LYAP_MAX_INPUTS];          /* of each setpoint, given or estimated */
    double gain_setpoint[LYAP_MAX_INPUTS]; /* see gain_following.h */
    bool redesigned;                       /* the last snapshot was */
};

/* Pointers into the flat memory of a state. */
struct lyap_tracking_work {
    struct lyap_stream_state *streams;
    struct lyap_motion motion;
    double *jet;              /* the streams', as in struct lyap_motion_request */
    double *foreseen, *ahead; /* states: where the last reference was going, and where this is */
    bool heard;               /* a frame or a setpoint came on this tick */
};

struct lyap_tick_parts;

struct lyap_stream_plan lyap_tracking_plan(const struct lyap_controller *controller);
void lyap_tracking_bind(struct lyap_tracking_work *work, const struct lyap_plant *plant,
                        struct lyap_flat *flat);

/* Takes the input's setpoint, if it has one, as the one that is wanted. */
void lyap_tracking_ask(struct lyap_tick_parts *tick, const struct lyap_input *input);
/* Goes back to the controller file's setpoint. */
void lyap_tracking_forget(struct lyap_tick_parts *tick);
/*
 * Once the tick has a snapshot: places tick->evaluation on the reference, and sets tick->step_V and
 * tick->setpoint_moved. A setpoint that cannot be held leaves the last one in force.
 */
void lyap_tracking_follow(struct lyap_tick_parts *tick);
/* How far the reference is from a setpoint as it was last sent. Its tube is wider by as much. */
double lyap_tracking_lead(const struct lyap_tick_parts *tick, size_t setpoint);

#endif
