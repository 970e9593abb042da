/* The course of one episode, thinned out for plotting. */
#ifndef LYAP_SIM_TRACE_H
#define LYAP_SIM_TRACE_H

#include "sim/score.h"

#define LYAP_TRACE_POINTS 1000

enum lyap_trace_channel {
    LYAP_TRACE_TIME,
    LYAP_TRACE_ERROR,
    LYAP_TRACE_COMMAND, /* of the first input, as is the proposal */
    LYAP_TRACE_PROPOSAL,
    LYAP_TRACE_V,
    LYAP_TRACE_ENVELOPE,
    LYAP_TRACE_DECAY,
    LYAP_TRACE_AUDIT,
    LYAP_TRACE_TOLERANCE,
    LYAP_TRACE_VERDICT,
    LYAP_TRACE_CERTIFIED,
    LYAP_TRACE_TUBE, /* of the scored state, if it has a setpoint */
    LYAP_TRACE_CHANNELS
};

extern const char *const lyap_channel_names[LYAP_TRACE_CHANNELS];

struct lyap_trace {
    size_t count;
    double value[LYAP_TRACE_CHANNELS][LYAP_TRACE_POINTS];
};

/* The `user` of lyap_trace_watch(), an episode's watch hook. */
struct lyap_tracer {
    struct lyap_trace *trace;
    const struct lyap_scenario *scenario;
    const struct lyap_controller *controller;
};

/* The ticks from one point of a trace to the next. */
uint64_t lyap_trace_stride(const struct lyap_scenario *scenario);
void lyap_trace_watch(void *user, const struct lyap_sim_sample *sample,
                      const struct lyap_state *state);

#endif
