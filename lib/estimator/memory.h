/* What the estimator's files share: its memory, and the ways to read it. */
#ifndef LYAP_ESTIMATOR_MEMORY_H
#define LYAP_ESTIMATOR_MEMORY_H

#include "estimator/health.h"
#include "estimator/innovations.h"
#include "estimator/kalman.h"

/* The part of the estimator's memory whose size is fixed. Times are in periods. */
struct lyap_estimator_head {
    bool running;
    bool has_run;
    size_t unheard; /* sensors that have not yet given a sample */
    int64_t filtered_at, predicted_at;
    int64_t coasting_until; /* the drive was off, so anything may have moved it */
    bool held; /* so the filtered loads are that force, and the machine's own are kept here */
    double load[LYAP_MAX_INPUTS], load_variance[LYAP_MAX_INPUTS];
    double kept_variance[2 * LYAP_MAX_INPUTS]; /* of constant loads and gains, over a restart */
    int64_t excited_until; /* the command has lately been far from its holding value */
    double tube_width;     /* at the last tick, in bounds */
    bool wear_is_pinned;   /* the last frame would have made the machine newer than new */
    bool distrusts_applied;
    int64_t inside[LYAP_MAX_CONTEXTS]; /* for how long each context has surely been in its range */
    double peak_rate[LYAP_MAX_CONTEXTS];  /* recent greatest size of each context's rate */
    double trend[LYAP_MAX_CONTEXTS];      /* its smoothed rate */
    double correction[LYAP_MAX_CONTEXTS]; /* by the last sample */
    double mismatch;                      /* the model check's score; 1 is its alarm level */
};

struct lyap_belief {
    double *mean;       /* a point with loads for inputs, then the other disturbances */
    double *covariance; /* of the full block */
};

/* Pointers into the flat memory of a state, made afresh for each tick. */
struct lyap_estimator {
    const struct lyap_kalman *kalman;
    struct lyap_estimator_head *head;
    struct lyap_innovations *sensor;
    struct lyap_health *health;
    struct lyap_belief filtered;  /* at the last sample */
    struct lyap_belief predicted; /* at the instant at which the next command acts */
    double *variance;             /* of each variable in the diagonal block; 0 in the full block */
    double *motion;               /* in the last period, or in the one that the sample falls in */
    double *history;              /* the command in force during each recent period */
    double *stretch;              /* by what share each was too long, if they are timed */
    double *queue;                /* see queue.c */
    double *stall;                /* see stall.c */
    double *reference;            /* the point that the last tick aimed at */
    double *pressed;              /* seconds for which each disturbance has been at its bound */
    /* For each state, sums over the model check's window: */
    double *corrected; /* how far samples have moved the estimate */
    double *explained; /* the variance that noise gives that sum, as the filter sees it */
    double *allowed;   /* and at the declared ceilings */
    double *moved;     /* how far the model has moved it, either way */
    /* For a tick: */
    double *plant_work;
    double *transition;     /* F's columns, on the full states; below those F is the identity */
    double *sources;        /* on the full block, Q is the sum of these rows' squares, */
    double *own_noise;      /* and this diagonal */
    double *diagonal_noise; /* the diagonal block's Q, by variable */
    double *response;       /* d next / d input, a row each */
    double *point, *next;   /* where the model is evaluated, and where that leads */
    double *kept_step;      /* see time_update.c */
    double *expected;       /* each output at the sample, then a period earlier */
    double *correction;     /* what the frame's readings have added to the mean */
    double *gradient;       /* of the output at hand */
    size_t gradient_first, gradient_end; /* it is 0 outside these */
    double *product, *column;            /* see covariance.h */
    size_t source_count, waiting;
    struct lyap_record *record; /* which gets the symptoms */
    const double *fed_through;  /* the command that the sample saw */
    double output_noise;        /* the variance that the inputs' noise gives the output at hand */
    double input_noise[LYAP_MAX_INPUTS];
    bool linearised;
    bool at_linearisation; /* the next step starts from the point at which that was */
    bool biased;           /* some sensor's innovations are, in this frame */
};

/* The command in force during a recent period. */
static inline double *lyap_command_at(const struct lyap_estimator *estimator, int64_t time)
{
    const struct lyap_kalman *kalman = estimator->kalman;
    return estimator->history + ((uint64_t)time & (kalman->history - 1)) * kalman->plant->inputs;
}

static inline double *lyap_stretch_at(const struct lyap_estimator *estimator, int64_t time)
{
    return estimator->stretch + ((uint64_t)time & (estimator->kalman->history - 1));
}

static inline double *lyap_belief_variance(const struct lyap_estimator *estimator,
                                           struct lyap_belief belief, size_t variable)
{
    size_t slot = estimator->kalman->slot[variable];
    return slot == LYAP_DIAGONAL ? &estimator->variance[variable]
                                 : &belief.covariance[slot * (estimator->kalman->full_size + 1)];
}

static inline double *lyap_filtered_variance(const struct lyap_estimator *estimator,
                                             size_t variable)
{
    return lyap_belief_variance(estimator, estimator->filtered, variable);
}

static inline double lyap_predicted_variance(const struct lyap_estimator *estimator,
                                             size_t variable)
{
    return *lyap_belief_variance(estimator, estimator->predicted, variable);
}

/* How far a context may have moved, unseen, since its sample. */
static inline double lyap_context_lag(const struct lyap_estimator *estimator, size_t context)
{
    const struct lyap_kalman *kalman = estimator->kalman;
    return estimator->head->peak_rate[context] *
           (kalman->slow_ticks + kalman->delay + kalman->context_delay) * kalman->period;
}

static inline bool lyap_estimator_coasts(const struct lyap_estimator *estimator)
{
    return estimator->head->filtered_at <= estimator->head->coasting_until;
}

#endif
