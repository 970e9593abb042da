/* Sensor faults of random times and sizes, as the events of a scenario. */
#ifndef LYAP_TESTS_CAMPAIGN_FAULT_EVENTS_H
#define LYAP_TESTS_CAMPAIGN_FAULT_EVENTS_H

#include "campaign/bench.h"

enum fault_kind {
    SPIKE,
    FROZEN_AT_REST,
    FROZEN_IN_MOTION,
    GARBAGE,
    DROPOUT,
    REVERSED,
    FAULT_KINDS
};

extern const char *const fault_names[FAULT_KINDS];

/* Of one example, in seconds, from a move with no fault. */
struct move_timing {
    double tick;
    double move;   /* until it has settled; the machine rests that long first */
    double motion; /* until most of the way is behind it */
};

struct fault_event {
    double start;
    const char *keys; /* YAML, all but `at`; the bench owns it */
};

/* Each sensor of the examples is named for the variable that it reads. */
struct fault_event draw_fault(struct bench *bench, struct lyap_random *random, enum fault_kind kind,
                              const char *sensor, const struct move_timing *timing);

#endif
