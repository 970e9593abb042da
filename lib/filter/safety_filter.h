/*
 * The safety filter: the command nearest to a proposal that meets the conditions on the control
 * Lyapunov function. It is a CLF-QP, solved by cutting planes, since the held step and the margin
 * are convex in the command but not linear. The command that comes out is checked as it is.
 */
#ifndef LYAP_FILTER_SAFETY_FILTER_H
#define LYAP_FILTER_SAFETY_FILTER_H

#include "filter/filter.h"

/* The conditions at one command, at the estimate. */
struct lyap_trial {
    double u[LYAP_MAX_INPUTS];
    double decay;
    double held; /* condition 2, scaled so that it too must not pass the tolerance */
    double drift, margin;
    double next_V;
};

enum lyap_standing {
    LYAP_SURE,      /* conditions 1 and 2 hold with the margin */
    LYAP_LIKELY,    /* they hold at the estimate only */
    LYAP_OVERRULED, /* they do not, because of a hard state limit */
    LYAP_UNMET      /* they do not, within the input limits */
};

struct lyap_filtered {
    struct lyap_trial sent; /* `work->next_state` is the state that it leads to */
    enum lyap_standing standing;
    bool audit;
    bool barrier; /* a hard state limit shaped the command */
};

/* Lays out its arrays. The caller gives it the estimator, the evaluation and the plant's memory. */
void lyap_filter_bind(struct lyap_filter_work *work, const struct lyap_filter *filter,
                      struct lyap_flat *flat);

/* `lqr` is the scheduled LQR's command. `work->now` has its gradients in the context. */
struct lyap_filtered lyap_filter_command(struct lyap_filter_work *work, const struct lyap_box *box,
                                         const double *proposal, const double *lqr);

#endif
