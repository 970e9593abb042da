/* Sender arbitration: which one is the bridge, and when another may take over. See lyapd(8). */
#ifndef LYAPD_ARBITER_H
#define LYAPD_ARBITER_H

#include "lyapd/shared.h"

#define MAX_STRANGERS_TOLD 4

/* A sender that waits for the place. The step sees none of its frames until it has that. */
struct newcomer {
    struct lyap_peer sender;
    unsigned frames; /* in a row; 0 while nobody waits */
    uint64_t seq;
    int64_t heard_ns;
    bool has_setpoint;
    double setpoint[LYAP_MAX_INPUTS];
};

struct arbiter {
    struct shared *shared;
    struct lyap_link *link;
    int64_t timeout_ns; /* sensors.timeout */
    unsigned frames;    /* from the first sender, until they show it to be a bridge */
    bool is_latched;
    bool is_vacant; /* the bridge has not been heard since a latch or a resume */
    struct newcomer newcomer;
    struct lyap_peer told[MAX_STRANGERS_TOLD];
    size_t told_count;
};

enum arbiter_verdict {
    ARBITER_BRIDGE,
    ARBITER_AFTER_STRAY, /* it takes the place of a first sender that was no bridge */
    ARBITER_SUCCESSOR,
    ARBITER_WAITING, /* to be answered with the safe command */
    ARBITER_REFUSED
};

/* Judges a well-formed frame, and makes its sender the link's peer unless it must stay out. */
enum arbiter_verdict arbiter_judge(struct arbiter *arbiter, const struct lyap_arrival *arrival,
                                   const struct lyap_frame *frame, int64_t now_ns);
/* For a datagram that the link has turned away. */
void arbiter_note_stranger(struct arbiter *arbiter, const struct lyap_peer *sender, int64_t now_ns);
/* Between ticks, given the latest: opens the link to others, as far as they may come in. */
void arbiter_watch(struct arbiter *arbiter, const struct lyap_tick *tick, int64_t now_ns);

#endif
