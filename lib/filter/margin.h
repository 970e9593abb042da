/* How much greater the true decay may be than the decay at the estimate. */
#ifndef LYAP_FILTER_MARGIN_H
#define LYAP_FILTER_MARGIN_H

#include "filter/filter.h"

struct lyap_margin {
    struct lyap_filter_work *work;
    double origin[LYAP_MAX_INPUTS]; /* the command at which it was opened */
    bool sloped;                    /* it can answer for other commands too */
    double fixed;                   /* the part that no command changes */
    double curved;                  /* what the second-order term adds under the root */
};

/* `work->rates` are those at `u`. Leaves the plant linearised there. */
struct lyap_margin lyap_margin_open(struct lyap_filter_work *work, const double *u);
/* Prepares for other commands. Overwrites the linearisation. */
void lyap_margin_slope(struct lyap_margin *margin);
/* Convex in u. */
double lyap_margin_at(const struct lyap_margin *margin, const double *u);
/* d decay / d u, at the estimate. */
const double *lyap_margin_decay_slope(const struct lyap_margin *margin);

/* What the estimate's error may add to the square root of V. */
double lyap_margin_of_size(const struct lyap_filter_work *work);

#endif
