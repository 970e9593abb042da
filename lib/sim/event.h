/* The `events` of a scenario: loads, faults, setpoints and proposals, each for a span of ticks. */
#ifndef LYAP_SIM_EVENT_H
#define LYAP_SIM_EVENT_H

#include "sim/formula.h"

#define LYAP_EVENT_KEYS                                                                            \
    "gain|load|disturbance|pace|kick|bias|setpoint|stuck|dead|gap|drive_off|proposal|integrals"

enum lyap_source {
    LYAP_SOURCE_UNCHANGED,
    LYAP_SOURCE_SILENT,
    LYAP_SOURCE_MIN,
    LYAP_SOURCE_MAX,
    LYAP_SOURCE_RANDOM,
    LYAP_SOURCE_FLIP,
    LYAP_SOURCE_REVERSED,
    LYAP_SOURCE_WORST,
    LYAP_SOURCE_NAN,
    LYAP_SOURCE_MODEL,
    LYAP_SOURCE_LAW
};

enum lyap_effect {
    LYAP_EFFECT_GAIN,        /* multiplies inputs */
    LYAP_EFFECT_LOAD,        /* adds to inputs */
    LYAP_EFFECT_DISTURBANCE, /* adds to rates */
    LYAP_EFFECT_PACE,        /* multiplies the context's rates */
    LYAP_EFFECT_KICK,        /* adds to variables, once */
    LYAP_EFFECT_BIAS,        /* adds to readings */
    LYAP_EFFECT_SETPOINT,
    LYAP_EFFECT_PROPOSAL,   /* where `source` is LYAP_SOURCE_LAW */
    LYAP_EFFECT_INTEGRANDS, /* of that law */
    LYAP_EFFECTS
};

struct lyap_event {
    uint64_t from, until; /* ticks; `until` is the first without it */
    struct lyap_formula *effect[LYAP_EFFECTS];
    struct lyap_plant *truth; /* where parameters change */
    const bool *stuck, *dead; /* by output, or NULL */
    bool gap, drive_off;
    enum lyap_source source;
};

/* Reads LYAP_EVENT_KEYS from `map`. Clear the event afterwards, even on failure. */
int lyap_event_read(struct lyap_event *event, const struct lyap_yaml *map,
                    const struct lyap_plant *plant, struct lyap_pool **pool,
                    struct lyap_error *error);
void lyap_event_clear(struct lyap_event *event);
/* The doubles of scratch memory that its plant and formulas need. */
size_t lyap_event_work_size(const struct lyap_event *event);

#endif
