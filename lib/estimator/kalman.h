/*
 * The plan of the extended Kalman filter for one plant. Its variables are indexed like a point, and
 * each input's place holds the steady load on that input. The covariance has a full block and a
 * diagonal block. Variables that damp their own error or are measured directly may be in the
 * diagonal one, so that the cost grows with the square of the full block only.
 */
#ifndef LYAP_ESTIMATOR_KALMAN_H
#define LYAP_ESTIMATOR_KALMAN_H

#include "base/memory.h"
#include "estimator/ranges.h"
#include "plant/stepper.h"

/* Commands that the filter remembers: it can take a sample that is this many periods old. */
#define LYAP_HISTORY 256
#define LYAP_MAX_DELAY_TICKS 128
#define LYAP_DIAGONAL ((size_t)-1)
/* The sigma of the instants at which samples are taken and commands arrive, at most, in periods. */
#define LYAP_JITTER 0.25
/* Errors that last add up faster than white noise does: by about this factor in variance. */
#define LYAP_LASTING 30.0

struct lyap_kalman {
    const struct lyap_plant *plant;
    const struct lyap_stepper *stepper;
    double period;       /* seconds */
    double delay;        /* periods */
    unsigned slow_ticks; /* for how long the true context may differ from a sample of it */
    size_t size;         /* of a point */
    size_t full_size, full_states;
    size_t *full;                  /* in rising order, so the states come first */
    size_t *slot;                  /* a variable's place in the full block, or LYAP_DIAGONAL */
    long *sensor;                  /* the output that is exactly this variable, or -1 */
    bool *read_indirectly;         /* some output's expression depends on this variable */
    bool indirect;                 /* some output is an expression */
    int64_t *max_age;              /* of each output, in periods */
    struct lyap_window *plausible; /* each output's readings */
    int ageing[LYAP_MAX_CONTEXTS]; /* the one way in which each context can move, or 0 */
    bool watches_frozen;
    size_t watched_count,
        *watched;        /* the outputs that show the full block's response to a command */
    const double *step;  /* d next / d state at a typical point, a row for each state */
    double *persistence; /* the squares of its diagonal */
    double *quantisation_variance; /* the variance of a lasting error that rounded readings leave in
                                      a variable */
    double *disturbance;           /* each state's declared bound */
    double *own_variance;          /* what that and rounding add to its error in a period */
    double *sensor_uncertainty;    /* the correction that its sensor can cause with no fault in the
                                      model */
    double *leak; /* the squares of its rows in the full block, in the diagonal block's columns */
};

static inline bool lyap_is_plausible(const struct lyap_kalman *kalman, size_t output, double y)
{
    return y >= kalman->plausible[output].low && y <= kalman->plausible[output].high;
}

/* `typical` is a point. Everything is allocated in `pool`. */
void lyap_kalman_plan(struct lyap_kalman *kalman, const struct lyap_config *config,
                      const double *typical, struct lyap_pool **pool);

#endif
