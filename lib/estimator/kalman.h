/*
 * The plan of the extended Kalman filter for one plant. Its variables are the states, the context
 * and then the disturbances, of which the inputs' loads come first, as in a point. The covariance
 * has a full block and a diagonal block. Variables that damp their own error or are measured
 * directly may be in the diagonal one, so that the cost grows with the square of the full block
 * only.
 */
#ifndef LYAP_ESTIMATOR_KALMAN_H
#define LYAP_ESTIMATOR_KALMAN_H

#include "base/memory.h"
#include "certificate/evaluation.h"
#include "estimator/ranges.h"
#include "plant/stepper.h"

#define LYAP_MAX_DELAY_TICKS 4096
/* The most readings that may wait for a later sensor's: outputs times ticks. */
#define LYAP_MAX_QUEUED 65536
#define LYAP_DIAGONAL ((size_t)-1)
/* The sigma of the instants at which samples are taken and commands arrive, at most, in periods. */
#define LYAP_JITTER 0.25
/*
 * The share of that which the filter expects, unless the model is exact. Chosen on random plants.
 */
#define LYAP_USUAL_JITTER 0.4
/* Input noise that no file states is a ceiling, of which this share is expected. */
#define LYAP_USUAL_NOISE 0.25
/* Errors that last add up faster than white noise does: by about this factor in variance. */
#define LYAP_LASTING 30.0

/* Up to this many states, or so many for each input, the full block holds them all. */
#define LYAP_ROOMY_BLOCK 24
#define LYAP_ROOM_PER_INPUT 3

/* What the model may miss: the load on an input, the error of its gain, or a term of a rate. */
struct lyap_disturbance {
    size_t index;     /* of that input or state */
    double bound;     /* 0 where the model is exact */
    double spread;    /* the sigma of the first guess, which is 0 */
    double wander;    /* the variance that a period adds */
    bool is_constant; /* it belongs to the machine, and outlasts a run */
    bool is_reserve;  /* context does its work, so it wanders only while that is at its bound */
};

struct lyap_kalman {
    const struct lyap_plant *plant;
    const struct lyap_stepper *stepper;
    double period;        /* seconds */
    double delay;         /* periods, of the latest sensor of the states */
    double context_delay; /* what the latest sensor of context has beyond that */
    double *lead;         /* by how many periods each output is prompter than `delay` */
    size_t queue_slots;   /* periods for which such readings may wait; 0 if there are none */
    size_t history;       /* commands that are remembered, a power of two: no sample is older */
    bool is_timed;        /* a period may be longer or shorter than the others */
    bool feedthrough;     /* some output depends on an input */
    unsigned slow_ticks;  /* for how long the true context may differ from a sample of it */
    double loop_time;     /* the closed loop's time constant, in seconds */
    double patience;      /* how many seconds stand for one of a loop that takes about a second */
    double level;         /* of V at the bound */
    bool exact;           /* the model has no errors but those that its file declares */
    size_t size;          /* of a mean */
    size_t first_load, first_gain, first_rate; /* among the variables; each ends at the next */
    struct lyap_disturbance *disturbance;      /* from first_load on */
    double pivot[LYAP_MAX_INPUTS];             /* the commands from which the gains' errors count */
    bool *needs_effort; /* by variable: it shows only while the command is far from holding */
    double plain_effort[LYAP_MAX_INPUTS];       /* how far that is */
    double parameter_wander[LYAP_MAX_CONTEXTS]; /* as a disturbance's */
    double *forced;                             /* d next / d each rate's disturbance, a row each */
    size_t full_size, full_states;
    size_t *full; /* in rising order, so the states come first */
    size_t *slot; /* a variable's place in the full block, or LYAP_DIAGONAL */
    size_t varied_count,
        *varied; /* F and Q need these columns: inputs, diagonal context, the rest */
    size_t
        *plain_run; /* how many outputs in a row, from each on, read a diagonal state unrounded */
    long *sensor;   /* the output that is exactly this variable, or -1 */
    bool *read_indirectly;         /* some output's expression depends on this variable */
    bool indirect;                 /* some output is an expression */
    int64_t *max_age;              /* of each output, in periods */
    int64_t *confirmation;         /* for how long each must be wrong or frozen, in periods */
    struct lyap_window *plausible; /* each output's readings */
    int ageing[LYAP_MAX_CONTEXTS]; /* the one way in which each context can move, or 0 */
    bool watches_frozen;
    size_t watched_count,
        *watched;               /* the outputs that show the full block's response to a command */
    const double *step;         /* d next / d state at a typical point, a row for each state */
    double *persistence;        /* the squares of its diagonal */
    double *least_noise;        /* the variance below which each sensor is not believed */
    double *steady_gain;        /* d full state / d lasting error of a watched output, a row each */
    double *steady_response;    /* of each of those outputs to its own column */
    double *displacement;       /* how far disturbances within their bounds may move each state */
    double *rate_bound;         /* each state's declared bound */
    double *own_variance;       /* what that and rounding add to its error in a period */
    double *sensor_uncertainty; /* the correction that its sensor can cause with no fault in the
                                   model */
    double *leak; /* the squares of its rows in the full block, in the diagonal block's columns */
};

static inline bool lyap_is_plausible(const struct lyap_kalman *kalman, size_t output, double y)
{
    return y >= kalman->plausible[output].low && y <= kalman->plausible[output].high;
}

static inline const struct lyap_disturbance *lyap_disturbance_at(const struct lyap_kalman *kalman,
                                                                 size_t variable)
{
    return &kalman->disturbance[variable - kalman->first_load];
}

static inline bool lyap_is_gain(const struct lyap_kalman *kalman, size_t variable)
{
    return variable >= kalman->first_gain && variable < kalman->first_rate;
}

static inline double lyap_gain_bound(const struct lyap_kalman *kalman, size_t input)
{
    return kalman->first_rate > kalman->first_gain
               ? lyap_disturbance_at(kalman, kalman->first_gain + input)->bound
               : 0;
}

/* `typical` stands at the working point. Everything is allocated in `pool`. */
void lyap_kalman_plan(struct lyap_kalman *kalman, const struct lyap_config *config,
                      const struct lyap_evaluation *typical, struct lyap_pool **pool);

#endif
