/* What the safety filter's files share: its plan, made once, and the memory of one tick. */
#ifndef LYAP_FILTER_FILTER_H
#define LYAP_FILTER_FILTER_H

#include "certificate/conditions.h"
#include "certificate/evaluation.h"
#include "certificate/region.h"
#include "filter/rollout.h"
#include "math/qp.h"

/* Rounds of cuts in one search for a command. */
#define LYAP_MAX_ROUNDS 12

/* Where the rows of the QP conflict, those of an earlier rank win. */
enum lyap_rank {
    LYAP_RANK_BRAKE,   /* a constraint is kept as well as the brake would keep it */
    LYAP_RANK_BARRIER, /* and gets its clearance back */
    LYAP_RANK_DECAY,
    LYAP_RANK_HELD,
    LYAP_RANK_AUDIT,
    LYAP_RANK_RANGE = LYAP_RANK_AUDIT
};

struct lyap_filter {
    const struct lyap_kalman *kalman; /* which has the plant, its step and the period */
    const struct lyap_model *model;
    struct lyap_conditions conditions;
    struct lyap_input_limits limits;
    struct lyap_brake brake;          /* all zeros for a plant with no constraints */
    struct lyap_coarse_step recovery; /* and where the LQR is never rolled out */
    double home;                      /* a V so small that it needs no rollout */
    double barrier_share;             /* of a barrier, that one tick may use up */
    double usual_share;               /* of one tick in the usual command */
};

/* What the filter hands to the next tick. All zeros is the start. */
struct lyap_filter_memory {
    bool driving;
    uint64_t brake_age;               /* in ticks, since its gain was the working point's */
    uint64_t active[LYAP_MAX_INPUTS]; /* the QP's warm start */
    double usual[LYAP_MAX_INPUTS];    /* the mean of recent commands */
};

struct lyap_barrier_work {
    struct lyap_rollout rollout;
    struct lyap_authority authority;
    double *gain; /* the brake's schedule, which lasts from tick to tick; NULL if it is fixed */
    double brake[LYAP_MAX_INPUTS]; /* its command */
    double say; /* the policy's, against that: 0 where no command is sure to keep the constraints */
    size_t due_leg; /* to be solved again in this tick, or LYAP_BRAKE_LEGS */
    size_t count, most;
    struct lyap_barrier *barrier;
    double *gradient, *slope; /* in the states and in the command, a row for each barrier */
    double *adjoint, *column;
};

struct lyap_tightest {
    size_t constraint;
    double margin;    /* its own, now */
    double room;      /* the least that braking leaves of that, beyond the estimate's error */
    double doubt;     /* that error */
    bool unstoppable; /* the brake would not bring the machine to rest */
};

struct lyap_filter_work {
    const struct lyap_filter *filter;
    const struct lyap_plant *plant;
    const struct lyap_estimator *estimator;
    const struct lyap_evaluation *now; /* at the estimate */
    struct lyap_filter_memory *memory;
    double sent[LYAP_MAX_INPUTS]; /* the last command's drives */
    double *plant_work;
    struct lyap_proved_region region; /* to keep, if the estimate is in it; else its level is 0 */
    /* At the command last tried: */
    struct lyap_evaluation next;
    double *point, *rates, *next_state;
    double *motion; /* next_state - point */
    struct lyap_qp_row *rows;
    double *normals, *qp_work;
    double *decay_slope; /* in each variable of a point */
    double *recovery;
    double *margins; /* three sets of the constraints', for a region */
    struct lyap_barrier_work barriers;
};

static inline struct lyap_command_record lyap_filter_commands(const struct lyap_filter_work *work)
{
    return (struct lyap_command_record){work->sent, work->memory->usual,
                                        LYAP_INPUTS(work->plant, work->now->equilibrium)};
}

#endif
