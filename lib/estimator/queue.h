/*
 * Sensors whose delays differ. The filter runs at the time of the latest one, so that it takes and
 * judges all readings in order. Prompter readings wait in a queue until then, and meanwhile each
 * prediction to the present is corrected by them on its way.
 */
#ifndef LYAP_ESTIMATOR_QUEUE_H
#define LYAP_ESTIMATOR_QUEUE_H

#include "estimator/memory.h"

/* In doubles. */
size_t lyap_queue_size(const struct lyap_kalman *kalman);
void lyap_queue_clear(struct lyap_estimator *estimator);
/* Adds a frame that is `age` periods old, and filters all readings whose turn has come. */
void lyap_queue_take(struct lyap_estimator *estimator, int64_t now, double age, const double *y);
/* Moves the predicted belief through the waiting readings. Returns the time that it came to. */
int64_t lyap_queue_predict(struct lyap_estimator *estimator, int64_t from, int64_t to);

#endif
