/*
 * Recoverability: whether the LQR, with its saturation and slew, would bring the machine back to
 * its reference from a state. V cannot tell, since V may rise where the inputs saturate.
 */
#ifndef LYAP_FILTER_RECOVERY_H
#define LYAP_FILTER_RECOVERY_H

#include "filter/filter.h"

enum lyap_recovery {
    LYAP_LOST,    /* it leaves its ranges, or V ends higher than it began */
    LYAP_STRAYS,  /* it comes back, but the inputs' limits let V out of the envelope on the way */
    LYAP_RETURNS, /* it comes back, or is on its way when the rollout ends */
    LYAP_HELD /* and no input saturates, so feedback is left to make up for the model's errors */
};

/* Leaves `filter->recovery` closed for a plant that is too large to roll out in a tick. */
void lyap_recovery_plan(struct lyap_filter *filter, const double *working_point);
void lyap_recovery_bind(struct lyap_filter_work *work, struct lyap_flat *flat);

/* Where a rollout begins. */
struct lyap_recovery_start {
    const double *x, *last; /* the states, and the command before them */
    double V;
    double inner;  /* the inner envelope, in levels. One that is under V counts as V */
    bool cautious; /* or else the estimated gains are taken to be right */
    bool stops;    /* the LQR ignores the setpoints, and so stops at the nearest rest */
};

/* Overwrites work->next and the plant's linearisation. */
enum lyap_recovery lyap_recovery_from(struct lyap_filter_work *work,
                                      struct lyap_recovery_start start);

/* The command that begins such a stop, at the estimate. Overwrites work->next. */
void lyap_recovery_stop(struct lyap_filter_work *work, double *u);

#endif
