/* A machine's recent work, and the context's rates if it did that work at another age. */
#ifndef LYAP_LIFE_DUTY_H
#define LYAP_LIFE_DUTY_H

#include "base/memory.h"
#include "plant/plant.h"

/* A weighted sample of recent ticks. Release with free(). */
struct lyap_duty;

struct lyap_duty *lyap_duty_new(const struct lyap_plant *plant);
/* A tick of so many seconds, with its context's rates. Older ones fade over `memory` seconds. */
void lyap_duty_add(struct lyap_duty *duty, const struct lyap_plant *plant, const double *point,
                   const double *setpoint, const double *rates, double seconds, double memory);

/* The samples, each as its distance from an equilibrium, so that they can move with that. */
struct lyap_workload;

/* The duty is not empty, and must stay as it is while this is in use. */
struct lyap_workload *lyap_workload_new(const struct lyap_duty *duty,
                                        const struct lyap_plant *plant, struct lyap_pool **pool);

/* An aged machine is driven somewhere between these two ways. */
struct lyap_rate_pair {
    double same_effort[LYAP_MAX_DECLARED_CONTEXTS]; /* commands follow the holding one alone */
    double same_motion[LYAP_MAX_DECLARED_CONTEXTS]; /* they make up for all that is lost */
};

/* The declared rates at a context, averaged over the work. */
struct lyap_rate_pair lyap_workload_rates(struct lyap_workload *workload, const double *context);
/* The setpoints of the sample that has the least, or the greatest, value of one of them. */
const double *lyap_workload_extreme(const struct lyap_workload *workload, size_t setpoint,
                                    bool greatest);

#endif
