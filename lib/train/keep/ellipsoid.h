/*
 * The fit of a quadratic V to a policy's episodes: the narrowest bound under whose envelope the
 * filter would let nearly all of their commands pass, among the level sets that the inputs can
 * hold.
 */
#ifndef LYAP_TRAIN_KEEP_ELLIPSOID_H
#define LYAP_TRAIN_KEEP_ELLIPSOID_H

#include "design/linear.h"
#include "train/keep/episodes.h"

struct lyap_ellipsoid_task {
    const struct lyap_controller *controller; /* whose model has the grid */
    const struct lyap_linear *linear;         /* sampled, at each node */
    const struct lyap_kept_episode *episodes;
    size_t episode_count;
    double alpha;
    /* For each state; infinite for none. The level set reaches at least one of them. */
    const double *bound;
    bool is_binding; /* and passes none */
};

/* In the plant's own units, with V = z' P z at 1 on the bound's level. */
struct lyap_ellipsoid {
    double alpha;
    /* The bound's logarithm, plus penalties; infinite if there is no such V. */
    double cost;
    double *p, *k;  /* for each node; u = -K z makes V fall at four times alpha */
    double *extent; /* of each state, at its widest node */
};

/* The result lives in the pool. */
struct lyap_ellipsoid lyap_ellipsoid_fit(const struct lyap_ellipsoid_task *task,

                                         struct lyap_pool **pool);

#endif
