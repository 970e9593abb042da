/* The fast thread's frame receiver: merges the frames since the last tick into its input. */
#ifndef LYAPD_RECEIVER_H
#define LYAPD_RECEIVER_H

#include "lyapd/arbiter.h"
#include "wire/sequence.h"

#define MAX_FAULTS_TOLD 16

/* A sliding minimum of arrival time minus the sender's `t`, which counts as zero delay. */
struct min_delay {
    double present, previous;
    int64_t since_ns;
};

struct receiver {
    struct shared *shared;
    struct lyap_counters *counters;
    struct lyap_link link;
    struct arbiter arbiter;
    const struct lyap_message *reply; /* the latest tick's */
    struct lyap_sequence sequence;
    struct min_delay min_delay;
    int64_t fresh_ns;  /* when a new frame was last read */
    bool has_proposed; /* a frame has brought a proposal */
    bool wants_tube;   /* as the bridge's newest frame said */
    /* For the next tick, which has a frame if input.y is set. */
    struct lyap_input input;
    bool follows_stray;           /* its sender has taken the place of one that was no bridge */
    int64_t arrived_ns, delay_ns; /* the second is what the frame lost on its way */
    double t, last_t;             /* its `t`, and that of the last tick's frame; NaN for none */
    uint64_t skipped;             /* frames between the last tick's and this one */
    int64_t refused_ns;           /* when that was last told */
    const char *told[MAX_FAULTS_TOLD];
    char wrong_outputs[64];
    double y[LYAP_MAX_OUTPUTS];
    struct lyap_message_buffer buffer;
};

enum receiver_result {
    RECEIVER_EMPTY,
    RECEIVER_FRESH,
    RECEIVER_REPEATED,
    RECEIVER_IGNORED
};

int receiver_open(struct receiver *receiver, struct shared *shared, struct lyap_counters *counters,
                  struct lyap_error *error);

/* Reads one datagram. */
enum receiver_result receiver_take(struct receiver *receiver);
/* Reads all that are waiting, up to a cap. */
void receiver_gather(struct receiver *receiver);
/* The seconds from the last tick's `t` to this frame's, or NaN. Once for each tick. */
double receiver_take_interval(struct receiver *receiver);
/* The input that has gathered, for a tick. */
void receiver_hand_over(const struct receiver *receiver, struct lyap_input *input);
/* After a tick. A change of plant or sender stays flagged until the step has taken a frame. */
void receiver_clear(struct receiver *receiver, bool took_frame);

#endif
