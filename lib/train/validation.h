/* Validation: whole episodes through lyap_step(), scored by the training cost. */
#ifndef LYAP_TRAIN_VALIDATION_H
#define LYAP_TRAIN_VALIDATION_H

#include "train/problem.h"

struct lyap_validation {
    const struct lyap_problem *problem;
    const struct lyap_scenario *scenario;
    size_t episodes, threads;
    bool own_starts; /* drawn as in training, but afresh, in place of the scenario's */
};

struct lyap_validation_result {
    double cost, certified; /* means; the second in per cent of ticks */
    size_t diverged;
};

struct lyap_validation_result lyap_validation_run(const struct lyap_validation *validation,
                                                  const struct lyap_controller *controller);

#endif
