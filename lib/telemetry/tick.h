/* What the control threads report: each tick, each slow period, and the counters. */
#ifndef LYAP_TELEMETRY_TICK_H
#define LYAP_TELEMETRY_TICK_H

#include "controller/controller.h"
#include "plant/setpoints.h"
#include "probe/probes.h"

#include <lyap/step.h>
#include <math.h>

/* Each counter of lyap-telemetry(7). The verdicts come first, in the order of their enum. */
#define LYAP_EACH_COUNTER(COUNTER)                                                                 \
    COUNTER(PASSED, "passed")                                                                      \
    COUNTER(PROJECTED, "projected")                                                                \
    COUNTER(FALLBACK, "fallback")                                                                  \
    COUNTER(INFEASIBLE, "infeasible")                                                              \
    COUNTER(SAFE, "safe")                                                                          \
    COUNTER(TICKS, "ticks")                                                                        \
    COUNTER(CERTIFIED, "certified")                                                                \
    COUNTER(AUDITED, "audited")                                                                    \
    COUNTER(MISSED, "missed")                                                                      \
    COUNTER(FRAMES, "frames")                                                                      \
    COUNTER(SUPERSEDED, "superseded")                                                              \
    COUNTER(LOST, "lost")                                                                          \
    COUNTER(LATE, "late")                                                                          \
    COUNTER(REPEATED, "repeated")                                                                  \
    COUNTER(MALFORMED, "malformed")                                                                \
    COUNTER(REFUSED, "refused")                                                                    \
    COUNTER(DROPPED, "dropped")                                                                    \
    COUNTER(STRANGERS, "strangers")                                                                \
    COUNTER(RESTARTS, "restarts")                                                                  \
    COUNTER(SEND_ERRORS, "send_errors")                                                            \
    COUNTER(PROPOSALS, "proposals")                                                                \
    COUNTER(LATE_PROPOSALS, "late_proposals")                                                      \
    COUNTER(BAD_PROPOSALS, "bad_proposals")                                                        \
    COUNTER(LOST_RECORDS, "lost_records")                                                          \
    COUNTER(LOST_EVENTS, "lost_events")                                                            \
    COUNTER(RELOADS, "reloads")

enum lyap_counter {
#define LYAP_COUNTER_ENUM(name, key) LYAP_COUNT_##name,
    LYAP_EACH_COUNTER(LYAP_COUNTER_ENUM) LYAP_COUNTERS
#undef LYAP_COUNTER_ENUM
};

struct lyap_counters {
    uint64_t count[LYAP_COUNTERS];
};

static inline void lyap_count_record(struct lyap_counters *counters,
                                     const struct lyap_record *record)
{
    counters->count[record->verdict]++;
    counters->count[LYAP_COUNT_TICKS]++;
    counters->count[LYAP_COUNT_CERTIFIED] += record->certified;
    counters->count[LYAP_COUNT_AUDITED] += record->audit;
}

struct lyap_tick {
    struct lyap_input input;
    struct lyap_record record;
    struct lyap_outlook outlook; /* from which the snapshot that the step was given was built */
    bool has_snapshot;
    bool sent;              /* false until there is a bridge */
    bool is_interim;        /* no step ran: an operator's command came between two long ticks */
    bool is_untimed;        /* a frame with no `t` started it */
    bool is_ramping;        /* the setpoint is on its way to an operator's value */
    bool is_replayed;       /* so it has no timing */
    const double *estimate; /* or NULL */
    double setpoint[LYAP_MAX_INPUTS];
    int64_t t_ns; /* since the run began */
    int64_t late_ns, compute_ns;
};

/* Of the estimate, from a setpoint. */
static inline double lyap_tick_error(const struct lyap_plant *plant, const struct lyap_tick *tick,
                                     size_t setpoint)
{
    size_t state = plant->setpoint_state[setpoint];
    return tick->estimate
               ? lyap_short_way(plant, state, tick->estimate[state] - tick->setpoint[setpoint])
               : NAN;
}

struct lyap_slow_period {
    struct lyap_outlook outlook;
    struct lyap_constants constants;
    struct lyap_probe_report probes;
    struct lyap_counters counters;
    uint64_t after_tick;
    bool has_probes, enable;
    int64_t t_ns, compute_ns;
};

#endif
