/* Whole episodes of a policy through lyap_step(), on machines that differ from their model. */
#ifndef LYAP_TRAIN_KEEP_EPISODES_H
#define LYAP_TRAIN_KEEP_EPISODES_H

#include "base/symptoms.h"
#include "train/problem.h"

/* Ticks that are sampled from each episode, evenly in time. */
#define LYAP_KEPT_SAMPLES ((size_t)192)

struct lyap_kept_episode {
    double context[LYAP_MAX_CONTEXTS];
    /* The first sample is where the envelope would be anchored. Rows of `errors` are z at the
     * estimate, and then z as the step foresaw it after its command. */
    size_t samples;
    double seconds[LYAP_KEPT_SAMPLES], *errors;
    /* When a state first strayed beyond lyap_keep_room(), or the loop stopped; NaN for never. */
    double lost_at;
    size_t lost_state;
    enum lyap_reason stop;              /* why it stopped, if it did */
    double altered, certified, falsely; /* as in struct lyap_score */
    double braked, fell_back;           /* parts of `altered` */
    struct lyap_symptom fallback;       /* why it last fell back */
};

struct lyap_keep_batch {
    const struct lyap_problem *problem;
    const struct lyap_controller *controller;
    size_t first, count; /* episodes of one number have the same start and machine */
    uint64_t ticks;
    size_t threads;
    bool quiet;           /* none has noise; else train.noisy of them do */
    const char *proposal; /* for an external policy, as in a scenario; else NULL */
};

/* The episodes live in the pool. */
struct lyap_kept_episode *lyap_keep_run(const struct lyap_keep_batch *batch,
                                        struct lyap_pool **pool);

/* How far a state may be from this value of it, to the nearer end of its range or its limits. */
double lyap_keep_room(const struct lyap_plant *plant, size_t state, double value);

#endif
