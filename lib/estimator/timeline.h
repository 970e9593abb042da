/* When samples were taken, among periods that begin where a command starts to act. */
#ifndef LYAP_ESTIMATOR_TIMELINE_H
#define LYAP_ESTIMATOR_TIMELINE_H

#include "estimator/memory.h"

/* A sample this near to a period's start, in periods, is taken at that start. */
#define LYAP_ON_TIME 1e-6

struct lyap_instant {
    int64_t period;
    double fraction;
};

/* Sets the plan's delays and the sizes that follow from them. Refuses those that are too long. */
int lyap_timeline_plan(struct lyap_kalman *kalman, const struct lyap_config *config,
                       struct lyap_pool **pool, struct lyap_error *error);

/* Notes that so many periods before `now` together lasted `stretch` periods too long. */
void lyap_timeline_pass(struct lyap_estimator *estimator, int64_t now, uint64_t periods,
                        double stretch);
/* The instant that lies `lag` ordinary periods before `now`, as far back as is remembered. */
struct lyap_instant lyap_instant_before(const struct lyap_estimator *estimator, int64_t now,
                                        double lag);
/* Brings the filtered belief to that instant, and corrects it by readings taken then. */
void lyap_timeline_take(struct lyap_estimator *estimator, struct lyap_instant at, const double *y);

#endif
