/* Model selection: which of a training's weights are kept, by held-out episodes. */
#ifndef LYAP_TRAIN_SELECTION_H
#define LYAP_TRAIN_SELECTION_H

#include "train/trainer.h"

/* Sets the result's `round` and `share`, and leaves the parameters there unless the round is 0. */
void lyap_select_weights(struct lyap_trainer *trainer, struct lyap_training_result *result);
/* Fails, naming the cause and a remedy, unless a controller is fit to replace the base one. */
int lyap_check_against_base(const struct lyap_problem *problem,
                            const struct lyap_validation_result *trained,
                            const struct lyap_validation_result *base, struct lyap_error *flaw);

#endif
