/*
 * Recoverability: whether the LQR, with its saturation and slew, would bring the machine back to
 * its reference from a state. V cannot tell, since V may rise where the inputs saturate.
 */
#ifndef LYAP_FILTER_RECOVERY_H
#define LYAP_FILTER_RECOVERY_H

#include "filter/filter.h"

enum lyap_recovery {
    LYAP_LOST,       /* it leaves its ranges, or V ends higher than it began */
    LYAP_RECOVERING, /* V is lower when the rollout ends */
    LYAP_RECOVERED,
    LYAP_HELD /* and V stays under an envelope that starts from it */
};

/* Leaves `filter->recovery` closed for a plant that is too large to roll out in a tick. */
void lyap_recovery_plan(struct lyap_filter *filter);
void lyap_recovery_bind(struct lyap_filter_work *work, struct lyap_flat *flat);

/*
 * From the states `x`, which have this V, after the command `last`. Unless `cautious`, the estimated gains are taken
 * to be right. Overwrites work->next and the plant's linearisation.
 */
enum lyap_recovery lyap_recovery_from(struct lyap_filter_work *work, const double *x, double V,
                                      const double *last, bool cautious);

#endif
