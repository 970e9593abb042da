/*
 * The model check. If the model describes the plant, the corrections that samples make to the
 * estimate cancel out, and the sensors are no noisier than declared.
 */
#ifndef LYAP_ESTIMATOR_MODEL_CHECK_H
#define LYAP_ESTIMATOR_MODEL_CHECK_H

#include "estimator/memory.h"

void lyap_model_check_clear(struct lyap_estimator *estimator);
/* After a time update by `motion`, under the command in `point`. */
void lyap_model_check_advance(struct lyap_estimator *estimator);
/* After a frame has moved the estimate by `shift`: sets the score. */
void lyap_model_check_judge(struct lyap_estimator *estimator);
/* Notes the state or sensor that gave the score. */
void lyap_model_check_explain(const struct lyap_estimator *estimator);

#endif
