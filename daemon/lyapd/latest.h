/* What the main thread last heard from the control threads. The ring drain keeps it current. */
#ifndef LYAPD_LATEST_H
#define LYAPD_LATEST_H

#include "base/histogram.h"
#include "life/life.h"
#include "lyapd/shared.h"

struct latest {
    const struct shared *shared;
    struct loaded_controller *loaded; /* that of the ticks being logged; a reload switches it */
    struct lyap_tick tick;
    bool has_tick;
    double estimate[LYAP_MAX_VALUES];
    double setpoint[LYAP_MAX_INPUTS]; /* with the requests and ramps that are on their way */
    bool has_given_setpoint;          /* the one in force is not the controller file's */
    struct lyap_constants constants;  /* as of the last slow period; zeros before it */
    bool has_constants;
    struct lyap_life *life; /* NULL for a plant that does not age */
    struct lyap_address_text bridge;
    struct lyap_histogram late, compute;
};

void latest_update(struct latest *latest, const struct lyap_tick *tick);
/* Nanoseconds since the run began. */
int64_t latest_time(const struct latest *latest);

#endif
