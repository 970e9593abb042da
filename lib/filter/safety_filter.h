/* Finds the command nearest to a proposal that meets the conditions, and checks that very value. */
#ifndef LYAP_FILTER_SAFETY_FILTER_H
#define LYAP_FILTER_SAFETY_FILTER_H

#include "controller/tick.h"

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

struct lyap_repair {
    struct lyap_trial sent; /* `tick->next` is the state that it leads to */
    enum lyap_standing standing;
    bool audit;
    bool barrier; /* a hard state limit shaped the command */
};

/* `lqr` is the scheduled LQR's command. The tick has its V and gradients. */
struct lyap_repair lyap_repair(struct lyap_tick_work *tick, const struct lyap_box *box,
                               const double *proposal, const double *lqr);

#endif
