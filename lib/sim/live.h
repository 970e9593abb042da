/* Software in the loop: a simulated machine drives a running lyapd, in lockstep or real time. */
#ifndef LYAP_SIM_LIVE_H
#define LYAP_SIM_LIVE_H

#include "base/histogram.h"
#include "sim/score.h"

#include <lyap/bridge.h>

struct lyap_live {
    const struct lyap_scenario *scenario;
    const struct lyap_controller *controller; /* a copy of the daemon's, to evaluate V with */
    struct lyap_client *client;
    bool lockstep;
    double patience; /* seconds to wait for lyapd */
    /* Called after each tick. False ends the episode. */
    bool (*watch)(void *user, const struct lyap_sim_sample *sample,
                  const struct lyap_scorer *scorer);
    void *user;

    /* These add up over episodes. */
    struct lyap_histogram round_trip; /* from a frame to the reply that used it, in ns */
    uint64_t unanswered;              /* ticks in which no reply came */
    uint64_t overruns;                /* ticks that the simulator began a whole period late */
    enum lyap_reason stopped_for;     /* the reason of the last reply, if that was `safe` */
};

/* Fails only if lyapd does not answer in time. */
int lyap_live_run(struct lyap_live *live, uint64_t episode, struct lyap_score *score,
                  struct lyap_error *error);

#endif
