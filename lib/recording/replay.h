/* Computing every command and verdict of a recording again, in constant memory. */
#ifndef LYAP_RECORDING_REPLAY_H
#define LYAP_RECORDING_REPLAY_H

#include "base/error.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* Of an input's span between its limits: what another vector target or release may change. */
#define LYAP_REPLAY_ROUNDING 1e-5

struct lyap_controller;
struct lyap_tick;

struct lyap_replay_options {
    const char *other_model; /* whose proposals to compare with those recorded, or NULL */
    FILE *log;               /* gets the recorded ticks as telemetry, or NULL */
    /* Is shown each recorded tick, unless it is NULL, and may fail the replay. */
    int (*visit)(void *user, const struct lyap_controller *controller, const struct lyap_tick *tick,
                 struct lyap_error *error);
    void *user;
};

struct lyap_replay_result {
    uint64_t ticks, first_tick, last_tick;
    uint64_t setups, gaps, differences;
    uint64_t own_differences; /* those in what this release recorded, which promises none */
    bool is_exact;            /* by this release on this vector target, so bits were compared */
    bool cut_short;           /* a file ends inside a chunk, as after a kill */
    double largest;           /* difference in a command, in its own unit */
    uint64_t largest_tick;
    char largest_input[64];
    char other_release[24]; /* that recorded it; "" for this one */
    struct lyap_error first_difference;
    uint64_t compared; /* proposals of the other model; and its distance from those recorded */
    double other_squares, other_largest;
    uint64_t other_largest_tick;
};

/* A path is a recording, or a folder of them. Differences are results, not failures. */
int lyap_replay(size_t count, char *const *paths, const struct lyap_replay_options *options,
                struct lyap_replay_result *result, struct lyap_error *error);

#endif
