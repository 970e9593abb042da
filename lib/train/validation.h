/* Validation: whole episodes through lyap_step(), scored by the training cost. */
#ifndef LYAP_TRAIN_VALIDATION_H
#define LYAP_TRAIN_VALIDATION_H

#include "train/problem.h"

struct lyap_validation {
    const struct lyap_problem *problem;
    const struct lyap_scenario *scenario;
    size_t episodes, threads;
    /* Starts are drawn as in training, from this stream; 0 leaves the scenario's own. */
    enum lyap_training_stream stream;
};

struct lyap_validation_result {
    double cost, certified; /* means; the second in per cent of ticks */
    size_t diverged, lost;  /* the second: diverged, stopped, or broke a constraint */
};

/* `costs`, unless NULL, gets that of each episode. */
struct lyap_validation_result lyap_validation_run(const struct lyap_validation *validation,
                                                  const struct lyap_controller *controller,
                                                  double *costs);

#endif
