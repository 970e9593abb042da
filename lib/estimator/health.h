/* What is known of each sensor's health, for validation.c, frozen.c and stall.c. */
#ifndef LYAP_ESTIMATOR_HEALTH_H
#define LYAP_ESTIMATOR_HEALTH_H

#include <lyap/step.h>
#include <math.h>

/* An innovation of this many sigmas is no noise: a hundred sensors reach 6 sigmas daily. */
#define LYAP_GATE_SIGMAS 7.5

/* Checkpoints hold these codes. */
enum lyap_fault {
    LYAP_FAULT_NONE,
    LYAP_FAULT_WRONG,
    LYAP_FAULT_NO_NOISE,
    LYAP_FAULT_NO_RESPONSE,
    LYAP_FAULTS
};

/* What one sensor's readings have shown of its health. All zeros is the start. */
struct lyap_health {
    enum lyap_fault fault; /* lasts until a reading is sound again */
    double low, high;      /* what was expected in its place */
    /* For the gate: */
    int64_t used_at;      /* the time of the last reading that was used, in periods */
    int64_t suspect_from; /* and of the first that added to the score */
    double score;         /* dropped readings, less a share of the good ones since */
    double dropped[2];    /* the innovations of the last two, newest first; 0 once one is used */
    unsigned agreed;      /* how many in a row have continued their trend */
    /* For the watch on frozen sensors: */
    bool has_reading;
    bool under_way;                  /* at its last change */
    unsigned repeats;                /* of the last reading */
    unsigned changes;                /* in a row, before those */
    unsigned stillness;              /* the repeats since the machine has been driven */
    int64_t changed_at;              /* when that count began, in periods */
    double reading, change, quantum; /* the last; its last change; the least change so far */
    double bend;                     /* the last change of that change */
    double reversing, repeating;     /* the recent shares of readings that did so */
    /* For stall detection: */
    double anchor, approach; /* where the reading last stopped, and its step to there */
    unsigned anchored;       /* readings that have stayed near it, up to a few */
    int64_t pushed;          /* periods for which the command has been pushing it */
};

/* After a reading has been used. */
static inline void lyap_health_pass(struct lyap_health *health, int64_t time)
{
    /* A sensor of which more than one reading in five is dropped never works its score off. */
    health->score = health->fault || health->score < 0.25 ? 0 : health->score - 0.25;
    health->fault = LYAP_FAULT_NONE;
    health->dropped[0] = health->dropped[1] = 0;
    health->used_at = time;
    double change = fabs(health->change);
    health->quantum = change < health->quantum || health->quantum == 0 ? change : health->quantum;
}

#endif
