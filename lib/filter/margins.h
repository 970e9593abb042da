/* The margins along the brake's course that matter in this tick, and their gradients. */
#ifndef LYAP_FILTER_MARGINS_H
#define LYAP_FILTER_MARGINS_H

#include "filter/filter.h"

/*
 * The margin that is aimed at, beyond the estimate's error, as a share of the constraint's scale.
 */
#define LYAP_CLEARANCE 0.01

/* One margin along the brake's course. */
struct lyap_barrier {
    uint32_t constraint; /* past the last one: that the brake stops the machine at all */
    uint32_t step;
    uint32_t gap; /* the steps between its own and the one at which its gradient was taken */
    bool yields;  /* to the same constraint's margin at rest */
    double margin, urgency;
    uint32_t row; /* of its gradient at its own step */
    double doubt;
    double room; /* the margin after a command of zeros, less what the estimate may be off */
};

/* Lists the most urgent of the rollout's margins in work->barriers. */
void lyap_margins_choose(struct lyap_filter_work *work);
/* Sorts them. Each row of `adjoint` is then a gradient in the present state and the last input. */
void lyap_margins_differentiate(struct lyap_filter_work *work);
/* How far the course may be wrong about a constraint. */
double lyap_course_error(const struct lyap_rollout *rollout, size_t k);

#endif
