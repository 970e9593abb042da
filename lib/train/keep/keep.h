/*
 * train.policy: keep, for an imported policy. Such a policy was not made for any V: it rests off
 * the setpoint and settles at its own pace. So the promise is fitted to it: V, the bound and alpha.
 * See lyap-keep(7).
 */
#ifndef LYAP_TRAIN_KEEP_KEEP_H
#define LYAP_TRAIN_KEEP_KEEP_H

#include "train/train.h"

#include <stdio.h>

/* Whether these settings ask for that. */
bool lyap_keep_applies(const struct lyap_config *config);
/* Replaces the output only with a model that passes its checks. Reports to `out` either way. */
int lyap_keep(const struct lyap_training *training, FILE *out, struct lyap_error *error);

#endif
