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
    LYAP_OVERRULED, /* by a constraint */
    LYAP_UNMET      /* within the input limits */
};

struct lyap_filtered {
    struct lyap_trial sent;
    enum lyap_standing standing;
    bool barrier; /* a constraint shaped the command */
    bool keeps_region;
    struct lyap_tightest tightest;
};

/*
 * The rest of `filter` has been filled in. `barrier_rate` is per second, or 0 for the brake's own.
 */
void lyap_filter_open(struct lyap_filter *filter, const double *working_point, double barrier_rate,
                      bool recovers);
void lyap_filter_close(struct lyap_filter *filter);

/* Lays out its arrays. The caller fills in the members before `next`, from the third on. */
void lyap_filter_bind(struct lyap_filter_work *work, const struct lyap_filter *filter,
                      struct lyap_flat *flat);

/*
 * `inner` is the inner envelope, in units of the bound's level, or infinite for constraints alone.
 * `lqr` is the scheduled LQR's command. `work->now` has its gradients in the context.
 */
void lyap_filter_command(struct lyap_filter_work *work, double inner, const struct lyap_box *box,
                         const double *proposal, const double *lqr, struct lyap_filtered *filtered);
/* Whether the LQR could take the machine from here to its reference, under an envelope. */
bool lyap_filter_can_capture(struct lyap_filter_work *work);
/* After each tick: notes the command that went out. Unless `driving`, the filter starts afresh. */
void lyap_filter_remember(struct lyap_filter_work *work, const double *u, bool driving);

#endif
