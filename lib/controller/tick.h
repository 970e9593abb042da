/* The insides of a controller and of a state, and the parts that one tick joins. */
#ifndef LYAP_CONTROLLER_TICK_H
#define LYAP_CONTROLLER_TICK_H

#include "certificate/envelope.h"
#include "certificate/redesign.h"
#include "controller/promise.h"
#include "controller/proved.h"
#include "controller/snapshot.h"
#include "controller/tracking.h"
#include "estimator/estimator.h"
#include "filter/safety_filter.h"
#include "supervisor/supervisor.h"
#include "supervisor/symptom.h"

/* What set-up derives from a controller's files. */
struct lyap_plan {
    struct lyap_pool *pool;
    struct lyap_kalman kalman;
    struct lyap_filter filter;
    struct lyap_promise promise;
    struct lyap_rules rules;
    struct lyap_snapshot_layout snapshot;
    struct lyap_stream_plan stream;
    struct lyap_redesign redesign;
    struct lyap_coverage coverage;
    int64_t timeout, stale_after, deadline, policy_period; /* in periods */
    double valid_for;                                      /* seconds */
    size_t state_size;                                     /* bytes */
};

/* The policy's last word. */
struct lyap_last_proposal {
    double u[LYAP_MAX_INPUTS];
    double own[LYAP_MAX_INPUTS]; /* the model's drives, before the load's share was added */
    uint64_t author;             /* the identity of the policy that `own` and the memory are of */
    int64_t at;
    bool given;
};

/* Times are in periods, missed ones included. */
struct lyap_state {
    uint64_t tick, seq, epoch;
    int64_t now, frame_at;
    bool fed;            /* frames have come since the start or the last resume */
    bool drive_off;      /* as the last frame said */
    bool estimated;      /* the last tick had an estimate */
    bool setpoint_given; /* an input has replaced the controller file's */
    double sent[LYAP_MAX_INPUTS];
    double wanted[LYAP_MAX_INPUTS];       /* the setpoint last asked for */
    double tried[LYAP_MAX_INPUTS];        /* what `wanted` was at the last tick */
    double held[LYAP_MAX_INPUTS];         /* the last one that could be reached */
    bool own_reference;                   /* `held` is newer than the snapshot's setpoint */
    uint64_t snapshot_id, snapshot_epoch; /* of the last tick's */
    struct lyap_tracking tracking;
    struct lyap_last_proposal proposal;
    struct lyap_supervisor supervisor;
    struct lyap_protection protection;
    struct lyap_envelope envelope;
    struct lyap_filter_memory filter;
    _Alignas(LYAP_CACHE_LINE) double memory[];
};

/* Each part points into the state's memory. */
struct lyap_tick_parts {
    const struct lyap_controller *controller;
    struct lyap_state *state;
    struct lyap_record *record;
    struct lyap_findings findings;
    struct lyap_estimator estimator;
    struct lyap_evaluation evaluation; /* at the estimate */
    struct lyap_filter_work filter;
    struct lyap_tracking_work tracking;
    struct lyap_snapshot *own_snapshot;
    struct lyap_reference *own_reference;
    const struct lyap_snapshot *snapshot;
    double *last_schedule; /* of the last snapshot, if that was redesigned */
    double *policy_memory;
    double gain_drift;            /* what a change of P has added to V, as a rate over this tick */
    double stretch;               /* the part of `passed` that `now` does not count */
    double passed;                /* periods since the last tick */
    double step_V;                /* V of the reference's unforeseen move, or 0 */
    bool is_gross;                /* the motion contradicts the model grossly */
    bool setpoint_moved, renewed; /* the setpoint has stepped; the snapshot is a new one */
};

static inline void lyap_raise(struct lyap_tick_parts *tick, enum lyap_cause cause, size_t index,
                              double value, double low, double high)
{
    lyap_note(&tick->record->symptoms, cause, index, value, low, high);
}

/* Lays a tick out on `state`, which may be NULL, and returns the size of its memory in doubles. */
size_t lyap_tick_bind(struct lyap_tick_parts *tick, const struct lyap_controller *controller,
                      struct lyap_state *state);

#endif
