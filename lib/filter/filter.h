/* What the safety filter's files share: its plan, made once, and the memory of one tick. */
#ifndef LYAP_FILTER_FILTER_H
#define LYAP_FILTER_FILTER_H

#include "certificate/conditions.h"
#include "certificate/evaluation.h"
#include "estimator/memory.h"
#include "filter/protection.h"
#include "math/qp.h"

/* Rounds of cuts in one search for a command. */
#define LYAP_MAX_ROUNDS 12

/* Where the rows of the QP conflict, those of an earlier rank win. */
enum lyap_rank {
    LYAP_RANK_BARRIER,
    LYAP_RANK_DECAY,
    LYAP_RANK_HELD,
    LYAP_RANK_BACKUP,
    LYAP_RANK_AUDIT
};

/* A limited state, or the LQR's command, some periods ahead, as weights on a vector of states. */
struct lyap_forecast {
    size_t state;      /* or the input's place in a point */
    bool under_backup; /* under the scheduled LQR; else with the command held */
    size_t periods;
    double *weights;
};

struct lyap_barriers {
    size_t count, row_count; /* two rows for each forecast of a state, and those come first */
    size_t first_backup;     /* periods to the nearest forecast under the LQR */
    struct lyap_forecast *forecast;
};

struct lyap_filter {
    const struct lyap_kalman *kalman; /* which has the plant, its step and the period */
    const struct lyap_model *model;
    struct lyap_conditions conditions;
    struct lyap_input_limits limits;
    struct lyap_barriers barriers;
    double barrier_rate;
    double sigmas; /* kept clear of a limit, from certificate.confidence */
};

struct lyap_filter_work {
    const struct lyap_filter *filter;
    const struct lyap_plant *plant;
    const struct lyap_estimator *estimator;
    const struct lyap_evaluation *now; /* at the estimate */
    double *plant_work;
    /* At the command last tried: */
    struct lyap_evaluation next;
    double *point, *rates, *next_state;
    double *response; /* d next_state / d input, a row each */
    double *motion;   /* next_state - point */
    struct lyap_qp_row *rows;
    double *normals, *qp_work;
    double *decay_slope; /* in each variable of a point */
};

#endif
