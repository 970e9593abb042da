/* What `lyapctl sim` shows to people: a row a second while it runs, and then the scores. */
#ifndef LYAPCTL_SIM_DISPLAY_H
#define LYAPCTL_SIM_DISPLAY_H

#include "sim/live.h"
#include "sim/results.h"

struct sim_progress {
    const struct lyap_trace *alone; /* the same episode without lyapd, or NULL */
    bool terminal;                  /* between rows, the newest is redrawn in place */
    int64_t next_row, next_redraw;  /* 0 before the headings */
};

void sim_progress_show(struct sim_progress *progress, const struct lyap_scenario *scenario,
                       const struct lyap_sim_sample *sample, const struct lyap_scorer *scorer);
void sim_progress_end(const struct sim_progress *progress);

/* The last group is lyapd's. One before it is the policy alone. */
void sim_print_summary(const struct lyap_results *results, const struct lyap_live *live);

#endif
