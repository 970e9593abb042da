/* How long a controller's steps take on this machine, on frames recorded from a closed loop. */
#ifndef LYAP_SIM_TIMING_H
#define LYAP_SIM_TIMING_H

#include "base/histogram.h"
#include "controller/controller.h"

#define LYAP_LONGEST_PACE 0.1 /* seconds: by then the caches are as cold as they get */

struct lyap_timing_plan {
    const char *scenario; /* a path; NULL for a release from a small error, with declared noise */
    double seconds;
    bool paced; /* one step in each period, with sleep between; else one after another */
};

/* Durations are in nanoseconds. */
struct lyap_timing {
    struct lyap_histogram step, slow;
    struct lyap_histogram projection; /* those of the steps that changed their proposal */
    uint64_t verdicts[LYAP_VERDICTS];
    uint64_t constrained; /* steps whose command a constraint shaped */
};

/* Adds to `timing`. */
int lyap_time_steps(const struct lyap_controller *controller, const struct lyap_timing_plan *plan,
                    struct lyap_timing *timing, struct lyap_error *error);
/* What the safety filter's QP, on the worst proposal, adds to a step's median, in nanoseconds. */
int lyap_time_projection(const struct lyap_controller *controller, double *added,
                         struct lyap_error *error);

#endif
