/* The fast thread's ear for the bridge: turns the frames since the last tick into its input. */
#ifndef LYAPD_INTAKE_H
#define LYAPD_INTAKE_H

#include "lyapd/seat.h"
#include "wire/sequence.h"

#define MAX_FAULTS_TOLD 16

/* The least of arrival minus the sender's `t`, over the last moments: a delay of nothing. */
struct quickest {
    double present, previous;
    int64_t since_ns;
};

struct intake {
    struct core *core;
    struct lyap_counters *counters;
    struct lyap_link link;
    struct seat seat;
    const struct lyap_message *reply; /* the latest tick's */
    struct lyap_sequence sequence;
    struct quickest quickest;
    int64_t fresh_ns;  /* when a new frame was last read */
    bool has_proposed; /* a frame has brought a proposal */
    /* For the next tick, which has a frame if input.y is set. */
    struct lyap_input input;
    bool follows_stray;           /* its sender has taken the place of one that was no bridge */
    int64_t arrived_ns, delay_ns; /* the second is what the frame lost on its way */
    uint64_t skipped;             /* frames between the last tick's and this one */
    int64_t refused_ns;           /* when that was last told */
    const char *told[MAX_FAULTS_TOLD];
    char wrong_outputs[64];
    double y[LYAP_MAX_OUTPUTS];
    struct lyap_parcel parcel;
};

enum intake_result {
    INTAKE_EMPTY,
    INTAKE_FRESH,
    INTAKE_REPEATED,
    INTAKE_IGNORED
};

int intake_open(struct intake *intake, struct core *core, struct lyap_counters *counters,
                struct lyap_error *error);

/* Reads one datagram. */
enum intake_result intake_take(struct intake *intake);
/* Reads all that are waiting, up to a cap. */
void intake_gather(struct intake *intake);
/* After a tick. A change of plant or sender stays news until the step has taken a frame. */
void intake_clear(struct intake *intake, bool took_frame);

#endif
