/* A machine on a path, under its own controller: one episode, and the error of its position. */
#ifndef LYAP_TESTS_CAMPAIGN_PATHS_H
#define LYAP_TESTS_CAMPAIGN_PATHS_H

#include "campaign/bench.h"
#include "sim/episode.h"

struct path {
    const char *name, *controller, *scenario; /* the files are in the source tree */
    const char *position;                     /* the `outputs` whose error is judged, in metres */
    double sigma;                             /* what the sensors' noise amounts to in those */
    double stiffness; /* of computed torque, per second squared; 0 for the scenario's own law */
};

/* What the frames hold of the setpoint. */
enum path_stream {
    WITH_RATES,
    NO_RATES,
    SLOW,
    ROUNDED
};

struct path_run {
    enum path_stream stream;
    bool alone;              /* the proposal goes to the machine as it is */
    enum lyap_source source; /* in place of the controller, with gains 20 % off */
};

/* All but the score is taken once the start is over. */
struct path_result {
    struct lyap_score score;
    double error;  /* RMS */
    double tube;   /* the mean of the widest, in bounds */
    double inside; /* the percentage of ticks with every error in its tube, certified or not */
    double worst;  /* error of a setpoint, in bounds */
};

/* The bench is open on the path's controller, and explains a failure. */
int path_follow(struct bench *bench, const struct path *path, struct path_run run, uint64_t episode,
                struct path_result *result);

#endif
