/* Empties the rings from the control threads, and hands each entry to the parts that need it. */
#ifndef LYAPD_RING_DRAIN_H
#define LYAPD_RING_DRAIN_H

#include "lyapd/alarms.h"
#include "lyapd/reload.h"

struct ring_drain {
    struct shared *shared;
    struct latest *latest;
    struct telemetry *telemetry;
    struct flight_recorder *flight;
    struct alarms *alarms;
    struct reload *reload;
};

void ring_drain_run(const struct ring_drain *drain);

#endif
