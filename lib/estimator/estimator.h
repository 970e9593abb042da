/* The extended Kalman filter, its predictor, and the check of the model against the sensors. */
#ifndef LYAP_ESTIMATOR_ESTIMATOR_H
#define LYAP_ESTIMATOR_ESTIMATOR_H

#include "estimator/innovations.h"
#include "estimator/kalman.h"
#include "estimator/validation.h"

/* The part of the estimator's memory whose size is fixed. Times are in periods. */
struct lyap_estimator_head {
    bool running;
    bool has_run;
    size_t unheard; /* sensors that have not yet given a sample */
    int64_t filtered_at, predicted_at;
    int64_t coasting_until; /* the drive was off, so anything may have moved it */
    bool held; /* so the filtered loads are that force, and the machine's own are kept here */
    double load[LYAP_MAX_INPUTS], load_variance[LYAP_MAX_INPUTS];
    bool distrusts_applied;
    int64_t inside[LYAP_MAX_CONTEXTS]; /* for how long each context has surely been in its range */
    double pace[LYAP_MAX_CONTEXTS];    /* recent greatest size of each context's rate */
    double trend[LYAP_MAX_CONTEXTS];   /* its smoothed rate */
    double correction[LYAP_MAX_CONTEXTS]; /* by the last sample */
    double mismatch;                      /* the model check's score; 1 is its alarm level */
};

struct lyap_belief {
    double *mean;       /* a point */
    double *covariance; /* of the core */
};

/* Pointers into the flat memory of a state, made afresh for each tick. */
struct lyap_estimator {
    const struct lyap_kalman *filter;
    struct lyap_estimator_head *head;
    struct lyap_innovations *sensor;
    struct lyap_health *health;
    struct lyap_belief filtered;  /* at the last sample */
    struct lyap_belief predicted; /* at the instant at which the next command acts */
    double *variance;             /* of each variable in the tail; 0 in the core */
    double *motion;               /* in the last period, or in the one that the sample falls in */
    double *history;              /* the command in force during each recent period */
    double *stall;                /* see stall.c */
    double *reference;            /* the states that the loop aims at, for that alone */
    /* For each state, sums over the model check's window: */
    double *corrected; /* how far samples have moved the estimate */
    double *explained; /* the variance that noise gives that sum, as the filter sees it */
    double *allowed;   /* and at the declared ceilings */
    double *moved;     /* how far the model has moved it, either way */
    /* For a tick: */
    double *plant_work, *transition, *disturbance, *product, *response;
    double *point, *next, *shift, *column, *spread, *gradient, *expected;
    struct lyap_record *record; /* which gets the symptoms */
    double input_noise[LYAP_MAX_INPUTS];
    bool linearised;
};

/* Lays the estimator out in `memory`, which may be NULL, and returns its size in doubles. */
size_t lyap_estimator_bind(struct lyap_estimator *estimator, const struct lyap_kalman *filter,
                           double *memory);
/* Goes back to the plant file's first guesses. */
void lyap_estimator_init(struct lyap_estimator *estimator);
/* Forgets the states; what is known of context that has no sensor stays. */
void lyap_estimator_restart(struct lyap_estimator *estimator, bool new_run);

/* The same for an estimate at which the model is not defined: the next does not start from it. */
void lyap_estimator_abandon(struct lyap_estimator *estimator);

/* Notes the command that is in force from `time` to the next period. */
void lyap_estimator_command(struct lyap_estimator *estimator, int64_t time, const double *u);
/* Corrects a recent command: to `applied` if that is plausible, else to `otherwise`. Either may be
 * NULL. */
void lyap_estimator_applied(struct lyap_estimator *estimator, int64_t now, double age,
                            const double *applied, const double *otherwise);
/* Takes a frame that is `age` periods older than the declared delay. */
void lyap_estimator_sample(struct lyap_estimator *estimator, int64_t now, double age,
                           const double *y);
void lyap_estimator_predict(struct lyap_estimator *estimator, int64_t now);

/* The variance of a variable's predicted error. */
double lyap_estimator_variance(const struct lyap_estimator *estimator, size_t variable);
/* How far a context may have moved, unseen, since its sample. */
double lyap_estimator_reach(const struct lyap_estimator *estimator, size_t context);

/* Between the estimator's own files. */
double *lyap_estimator_slot(const struct lyap_estimator *estimator, int64_t time);
static inline bool lyap_estimator_coasts(const struct lyap_estimator *estimator)
{
    return estimator->head->filtered_at <= estimator->head->coasting_until;
}
/* Puts an output's gradient at the last sample into `gradient`. */
void lyap_output_gradient(struct lyap_estimator *estimator, size_t output);
/* A change of that output which is too small to matter. */
double lyap_output_floor(const struct lyap_estimator *estimator);
double *lyap_filtered_variance(const struct lyap_estimator *estimator, size_t variable);
void lyap_time_update_mean(struct lyap_estimator *estimator, const double *mean, int64_t time,
                           double *next);
void lyap_time_update_linearise(struct lyap_estimator *estimator, const double *mean, int64_t time);
void lyap_time_update_advance(struct lyap_estimator *estimator, struct lyap_belief belief,
                              int64_t time);
void lyap_measurement_adopt(struct lyap_estimator *estimator, const double *y);
void lyap_measurement_update(struct lyap_estimator *estimator, double fraction, const double *y);

#endif
