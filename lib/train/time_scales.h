/* The keys of `train` that are times or rates, and their defaults, which follow the closed loop. */
#ifndef LYAP_TRAIN_TIME_SCALES_H
#define LYAP_TRAIN_TIME_SCALES_H

#include "controller/controller.h"

#define LYAP_MOST_FRAMES 20000 /* in a horizon */

/* In a copy of the controller's settings, sets train.horizon, hold, stride and margin if unset. */
void lyap_time_scales_fill(const struct lyap_controller *controller, struct lyap_config *config);

#endif
