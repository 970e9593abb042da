/*
 * The safety filter: the command nearest to a proposal that keeps V under its inner envelope. It is
 * a CLF-QP, solved by cutting planes, since V after the held step is convex in the command but not
 * linear. The command that comes out is checked as it is.
 */
#ifndef LYAP_FILTER_SAFETY_FILTER_H
#define LYAP_FILTER_SAFETY_FILTER_H

#include "filter/filter.h"

/* The conditions at one command, at the estimate. */
struct lyap_trial {
    double u[LYAP_MAX_INPUTS];
    double decay, drift, next_V;
};

enum lyap_standing {
    LYAP_MET,
    LYAP_OVERRULED, /* by a hard state limit */
    LYAP_UNMET      /* within the input limits */
};

struct lyap_filtered {
    struct lyap_trial sent;
    enum lyap_standing standing;
    bool barrier; /* a hard state limit shaped the command */
};

/* Lays out its arrays. The caller gives it the estimator, the evaluation and the plant's memory. */
void lyap_filter_bind(struct lyap_filter_work *work, const struct lyap_filter *filter,
                      struct lyap_flat *flat);

/*
 * `inner` is the inner envelope, in units of the bound's level. `lqr` is the scheduled LQR's
 * command. `work->now` has its gradients in the context.
 */
struct lyap_filtered lyap_filter_command(struct lyap_filter_work *work, double inner,
                                         const struct lyap_box *box, const double *proposal,
                                         const double *lqr);

#endif
