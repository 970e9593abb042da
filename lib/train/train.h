/* Trains a policy and its control Lyapunov function together. See lyapctl-train(1). */
#ifndef LYAP_TRAIN_TRAIN_H
#define LYAP_TRAIN_TRAIN_H

#include "train/loss.h"
#include "train/validation.h"

struct lyap_progress {
    const char *notice;      /* if not NULL, a line for the user, and nothing else is new */
    size_t round, iteration; /* done so far */
    size_t iterations;       /* in all */
    bool round_ended;
    double seconds, seconds_left;
    struct lyap_loss_stats stats; /* over the latest iterations */
};

struct lyap_training {
    struct lyap_config *config; /* a missing alpha is filled in */
    const struct lyap_plant *plant;
    const char *output; /* the checkpoint and a rejected model go beside it */
    size_t threads;     /* 0 for one a core; the result is the same */
    /* Called after each iteration. Returning false stops, and leaves the checkpoint. */
    bool (*report)(void *user, const struct lyap_progress *progress);
    void *user;
};

/* The checks, on fresh episodes without noise. */
struct lyap_training_result {
    size_t episodes;
    struct lyap_validation_result trained, before; /* the second with the base controller */
    double plain_cost;                             /* see lyap_assess_plain_lqr() */
    size_t round; /* whose weights were kept, from 1; 0 for the LQR's design */
    double share; /* of what its operator adds to the LQR */
    struct lyap_reach reach;
    size_t resumed_rounds, retreats;
    double flops; /* in matrix products */
};

/* Replaces the output only with a model that passes its checks. */
int lyap_train(const struct lyap_training *training, struct lyap_training_result *result,
               struct lyap_error *error);

#endif
