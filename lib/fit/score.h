/* How a model does on a log: running free of it, and predicting its next sample. */
#ifndef LYAP_FIT_SCORE_H
#define LYAP_FIT_SCORE_H

#include "fit/fit.h"

#define LYAP_TRACE_BINS 400

enum lyap_trace_kind {
    LYAP_TRACE_MEASURED,
    LYAP_TRACE_SIMULATED,
    LYAP_TRACE_FREE_ERROR,
    LYAP_TRACE_STEP_ERROR,
    LYAP_TRACE_KINDS
};

/* In the output's unit. The traces keep the extremes of each bin of time; NaN where it is empty. */
struct lyap_output_score {
    size_t samples;
    double deviation;  /* the readings' standard deviation */
    double free_error; /* RMS; not finite if the run overflowed */
    double step_error; /* RMS */
    double worst_error, worst_time;
    double low[LYAP_TRACE_KINDS][LYAP_TRACE_BINS], high[LYAP_TRACE_KINDS][LYAP_TRACE_BINS];
};

/* Experiments are laid end to end. */
struct lyap_log_score {
    double seconds;
    size_t bins;
    struct lyap_output_score *output; /* to free() */
};

/* Only the starting states are estimated from this log. */
int lyap_score_log(struct lyap_log_score *score, const struct lyap_dataset *dataset,
                   const struct lyap_fit *fit, const struct lyap_fit_progress *progress,
                   struct lyap_error *error);

#endif
