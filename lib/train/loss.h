/* The terms of the training loss. Each has its own memory, so that they can run in parallel. */
#ifndef LYAP_TRAIN_LOSS_H
#define LYAP_TRAIN_LOSS_H

#include "train/experience.h"
#include "train/function.h"
#include "train/inverse_quadratic.h"

/* What terms saw, for the progress report. Each adds its share. */
struct lyap_loss_stats {
    double cost;     /* the mean over rollouts */
    double decaying; /* the share of their ticks on which the command meets the condition */
    double worst;    /* the largest decay / V found in the region under the best command, in 1/s */
    double probes;   /* the weighted probe losses */
};

/* The batch: all that a term may read. It holds for one round. */
struct lyap_batch {
    const struct lyap_problem *problem;
    const struct lyap_parameters *parameters;
    const struct lyap_inverse_quadratic *inverse;
    const struct lyap_experience *experience;
    size_t stride; /* frames in a step */
    size_t steps;  /* in a rollout */
    size_t rows;   /* rollouts in one term */
    double share;  /* of train.batch that those are */
    double done;   /* the share of the rounds, with this one */
};

/* The first member of each term's own structure. */
struct lyap_loss {
    /* Writes `gradient`, and adds to `stats`. */
    void (*run)(struct lyap_loss *term, struct lyap_random *random);
    const struct lyap_batch *batch;
    struct lyap_pool *pool;        /* holds all of the term */
    struct lyap_function function; /* its compiled graph, if it has one */
    double *endpoints;             /* a row for each sample */
    double *gradient;              /* in the parameters */
    double *plant_work;
    struct lyap_loss_stats stats;
};

/* Allocates a term's structure of `size` bytes, which starts as `base`, for `rows` samples. */
void *lyap_loss_new(size_t size, size_t rows, struct lyap_loss base);
/* Draws one row of `endpoints` at a context, and returns it. */
double *lyap_loss_draw(struct lyap_loss *term, struct lyap_random *random, const double *context,
                       size_t row);

/* The cost, and the decay condition along the way, differentiated through rollouts. */
struct lyap_loss *lyap_rollout_loss(const struct lyap_batch *batch);
/* The decay condition under a policy that is kept, at the states that it has visited. */
struct lyap_loss *lyap_fixed_policy_loss(const struct lyap_batch *batch);
/* That some command within limits meets the condition, all over the box of
 * train.region. NULL where the region is grown instead. */
struct lyap_loss *lyap_falsifier_loss(const struct lyap_batch *batch);
/* That the region be as large as it can; NULL where train.growth is 0. */
struct lyap_loss *lyap_region_volume_loss(const struct lyap_batch *batch);
/* That growth leave V near the equilibrium much as it was designed; NULL likewise. */
struct lyap_loss *lyap_growth_anchor_loss(const struct lyap_batch *batch);
/* The probes that have a weight; NULL where none has. */
struct lyap_loss *lyap_probe_loss(const struct lyap_batch *batch);

#endif
