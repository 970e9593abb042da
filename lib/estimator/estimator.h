/*
 * The state estimator: an extended Kalman filter, with a predictor across delay and lost frames.
 * timeline.c dates its samples; time_update.c and measurement_update.c are the filter's two halves.
 */
#ifndef LYAP_ESTIMATOR_ESTIMATOR_H
#define LYAP_ESTIMATOR_ESTIMATOR_H

#include "estimator/memory.h"

/* Lays the estimator out in `memory`, which may be NULL, and returns its size in doubles. */
size_t lyap_estimator_bind(struct lyap_estimator *estimator, const struct lyap_kalman *kalman,
                           double *memory);
/* Goes back to the plant file's first guesses. */
void lyap_estimator_init(struct lyap_estimator *estimator);
/* Forgets the states; what is known of context that has no sensor stays. */
void lyap_estimator_restart(struct lyap_estimator *estimator, bool new_run);

/* The same for an estimate at which the model is not defined: the next does not start from it. */
void lyap_estimator_abandon(struct lyap_estimator *estimator);

/* Notes the command that is in force from `time` to the next period. */
void lyap_estimator_command(struct lyap_estimator *estimator, int64_t time, const double *u);
/* Corrects a recent command: to `applied` if that is plausible, else to `otherwise`. Either may be
 * NULL. */
void lyap_estimator_applied(struct lyap_estimator *estimator, int64_t now, double age,
                            const double *applied, const double *otherwise);
/* Takes a frame that is `age` periods older than the declared delay. */
void lyap_estimator_sample(struct lyap_estimator *estimator, int64_t now, double age,
                           const double *y);
void lyap_estimator_predict(struct lyap_estimator *estimator, int64_t now);

#endif
