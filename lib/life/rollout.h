/*
 * A policy may drive an old machine quite unlike a new one, which no history shows. So stretches of
 * recent setpoints are played again, by the controller against its model, at the ages to come.
 */
#ifndef LYAP_LIFE_ROLLOUT_H
#define LYAP_LIFE_ROLLOUT_H

#include "controller/controller.h"
#include "life/survey.h"

struct lyap_rollouts;

/* Borrows the controller. Stretches last about `seconds`. */
struct lyap_rollouts *lyap_rollouts_new(const struct lyap_controller *controller, double seconds);
void lyap_rollouts_free(struct lyap_rollouts *rollouts);

/* A real tick, with its context's rates. Older stretches fade over `memory` seconds. */
void lyap_rollouts_record(struct lyap_rollouts *rollouts, const double *point,
                          const double *setpoint, const double *rates, double memory);

/* Takes the ages and their contexts. There has been a whole stretch, and nothing is under way. */
void lyap_rollouts_begin(struct lyap_rollouts *rollouts, const struct lyap_survey *plan);
/*
 * Simulates up to so many ticks. Sets `survey` and returns true with the last. The ages end before
 * the first at which the loop stopped.
 */
bool lyap_rollouts_work(struct lyap_rollouts *rollouts, size_t ticks, struct lyap_survey *survey);

#endif
