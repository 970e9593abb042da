/* Whole episodes through lyap_step(), scored by the training cost. */
#ifndef LYAP_TRAIN_TRIAL_H
#define LYAP_TRAIN_TRIAL_H

#include "sim/scenario.h"
#include "train/problem.h"

struct lyap_trial {
    const struct lyap_problem *problem;
    const struct lyap_scenario *scenario;
    uint64_t first; /* the number of the first episode */
    size_t episodes, threads;
    bool own_starts; /* drawn as in training, but afresh, in place of the scenario's */
};

struct lyap_trial_result {
    double cost, certified; /* means; the second in per cent of ticks */
    size_t diverged;
};

struct lyap_trial_result lyap_trial_run(const struct lyap_trial *trial,
                                        const struct lyap_controller *controller);

#endif
