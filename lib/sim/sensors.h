/* The sensor model: bias, drift, noise, dead-band, wrap, quantisation, faults and delay. */
#ifndef LYAP_SIM_SENSORS_H
#define LYAP_SIM_SENSORS_H

#include "sim/scenario.h"

struct lyap_sensors {
    const struct lyap_scenario *scenario;
    uint64_t *own_lag;  /* a sample is delivered this many ticks after the one it is taken in */
    uint64_t lag;       /* the greatest of those */
    double *phase;      /* the share of that tick which has passed when it is taken */
    double *exact;      /* the outputs at the last sample */
    double *bias;       /* by output; the machine sets these three each tick */
    bool *stuck, *dead; /* repeats its reading; gives none */
    double *reading;    /* each sensor's last */
    double *noise;      /* each sensor's last, in sigmas */
    double *queue;
    struct lyap_random random;
};

struct lyap_sensors lyap_sensors_open(const struct lyap_scenario *scenario,
                                      struct lyap_random random, struct lyap_pool **pool);
/* The first phase after that share of a tick at which a sensor samples; infinite if none does. */
double lyap_sensors_next_phase(const struct lyap_sensors *sensors, double share);
/* Those of one phase. `age` counts ticks since release. `work` is the plant's. */
void lyap_sensors_sample(struct lyap_sensors *sensors, const struct lyap_plant *plant, double *work,
                         const double *point, uint64_t age, double phase);
/* The frame whose latest sensor samples at that age, until `lag` more ticks have passed. */
double *lyap_sensors_frame(const struct lyap_sensors *sensors, uint64_t age);

#endif
