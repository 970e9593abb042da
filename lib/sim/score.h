/* The scorer: tracking error, effort and the promise, on the machine's true state. */
#ifndef LYAP_SIM_SCORE_H
#define LYAP_SIM_SCORE_H

#include "controller/query.h"
#include "sim/machine.h"

/* One tick, at its start. */
struct lyap_sim_sample {
    uint64_t tick;
    double time;
    const double *point;    /* the truth in the model's variables, and the command in force */
    const double *setpoint; /* in force */
    const double *noise;    /* what the actuators add during this tick */
    bool new_setpoint;      /* it has just made a step */
    double error;           /* of the scored state */
    bool settled;           /* the last tube was within 1.25 bounds */
    double V, decay, drift; /* true, with the command sent */
    const struct lyap_record *record; /* NULL where the command did not come from the step */
};

/* Shares are percentages of the ticks, and NaN where they do not apply. */
struct lyap_score {
    uint64_t ticks;
    double rmse, overshoot, effort;
    double certified, truly, fully, projected;
    double falsely; /* of the certified ticks with a tube: a true error was outside it */
    double altered; /* the command was not the saturated proposal */
    /* These are NaN if the tube never came within 1.25 bounds. */
    double settled;                 /* certified, of the ticks on which it was */
    double settling_time;           /* the longest that it took, from the start or a new setpoint */
    double offset[LYAP_MAX_INPUTS]; /* each setpoint's mean true error over those ticks */
    double breach_time; /* when a true state first left its limits or range; NaN for never */
    double last_error;
    uint64_t verdicts[LYAP_VERDICTS];
    uint32_t alarms; /* bit r: reason r was in force at some tick */
    double dropped;  /* the share of the readings that failed validation */
    enum lyap_reason latch;
    double latch_time;
    struct lyap_symptom latch_symptom;
    bool diverged; /* the episode ended there */
};

struct lyap_scorer;

/* Borrows the first three, and lives in the pool. */
struct lyap_scorer *lyap_scorer_new(struct lyap_machine *machine,
                                    const struct lyap_controller *controller,
                                    struct lyap_query *query, struct lyap_pool **pool);
/* Once a tick, after lyap_machine_drive(). False once the episode has diverged. */
bool lyap_scorer_tick(struct lyap_scorer *scorer, const struct lyap_record *record,
                      struct lyap_sim_sample *sample);
/* The score so far. */
struct lyap_score lyap_scorer_score(const struct lyap_scorer *scorer);

#endif
