/* The insides of a controller and of a state, and what the parts of one tick share. */
#ifndef LYAP_CONTROLLER_TICK_H
#define LYAP_CONTROLLER_TICK_H

#include "certificate/envelope.h"
#include "controller/snapshot.h"
#include "estimator/estimator.h"
#include "filter/barrier.h"
#include "filter/protection.h"
#include "supervisor/supervisor.h"
#include "supervisor/symptom.h"

/* Rounds of cuts in one search for a command. */
#define LYAP_MAX_ROUNDS 12

enum lyap_rank {
    LYAP_RANK_BARRIER,
    LYAP_RANK_DECAY,
    LYAP_RANK_HELD,
    LYAP_RANK_FORESIGHT,
    LYAP_RANK_AUDIT
};

struct lyap_guard {
    struct lyap_pool *pool;
    struct lyap_kalman filter;
    struct lyap_rules rules;
    struct lyap_limits limits;
    struct lyap_barriers barriers;
    struct lyap_snapshot_layout snapshot;
    double sigmas;       /* the margin's width, from certificate.confidence */
    double shrink;       /* exp(-alpha period) */
    double *weight;      /* the greatest weight of each state's square in V, near the goal */
    double *disturbance; /* each state's declared bound; NULL if none has one */
    int64_t timeout, stale_after, deadline, policy_period; /* in periods */
    double valid_for;                                      /* seconds */
    size_t state_size;                                     /* bytes */
};

/* The policy's last word. */
struct lyap_last_proposal {
    double u[LYAP_MAX_INPUTS];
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
    bool own_goal;                        /* `held` is newer than the snapshot's setpoint */
    uint64_t snapshot_id, snapshot_epoch; /* of the last tick's */
    struct lyap_last_proposal proposal;
    struct lyap_supervisor supervisor;
    struct lyap_protection protection;
    struct lyap_envelope envelope;
    _Alignas(LYAP_CACHE_LINE) double memory[];
};

/* Pointers into a state's memory, and the figures that hold for a whole tick. */
struct lyap_tick_work {
    const struct lyap_controller *controller;
    struct lyap_state *state;
    struct lyap_record *record;
    struct lyap_findings findings;
    struct lyap_estimator estimator;
    struct lyap_snapshot *own_snapshot;
    struct lyap_reference *own_goal;
    const struct lyap_snapshot *snapshot;
    const struct lyap_reference *goal;
    const double *view;
    bool goal_moved; /* the setpoint is not the last tick's */
    bool renewed;    /* the snapshot is not the last tick's */

    double V;
    double grad_c[LYAP_MAX_CONTEXTS];  /* at fixed x */
    double slope_c[LYAP_MAX_CONTEXTS]; /* at fixed z */
    double *equilibrium;               /* a point */
    double *z, *gradient;
    double *gradient_slopes; /* d gradient / d context, a row each */

    /* At the command last tried: */
    double *point, *rates, *next, *next_gradient;
    double *response;    /* d next / d input, a row each */
    double *sensitivity; /* see margin.c */
    struct lyap_qp_row *rows;
    double *plant_work, *model_work, *next_work, *scratch[3];
};

/* Notes a symptom, and raises its reason. */
static inline void lyap_raise(struct lyap_tick_work *tick, enum lyap_cause cause, size_t index,
                              double value, double low, double high)
{
    tick->findings.causes |= lyap_note(&tick->record->symptoms, cause, index, value, low, high);
}

/* Lays a tick out on `state`, which may be NULL, and returns the size of its memory in doubles. */
size_t lyap_tick_bind(struct lyap_tick_work *tick, const struct lyap_controller *controller,
                      struct lyap_state *state);

#endif
