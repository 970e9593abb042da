/*
 * Random linear dynamics, with states of size 1 and a time scale of 1. Each input drives a chain of
 * up to four blocks to its setpoint: lags and lightly damped resonances, and last a lag, an
 * integrator or an unstable mode. The other states are side modes, which a chain drives and which
 * act back on it. Chains disturb each other.
 */
#ifndef LYAP_TESTS_CAMPAIGN_CHAINS_H
#define LYAP_TESTS_CAMPAIGN_CHAINS_H

#include "campaign/chance.h"

#define MOST_STATES 12
#define MOST_CHAINS 3
#define MOST_BLOCKS 4
#define MOST_COLUMNS (MOST_STATES + MOST_CHAINS)

enum chain_kind {
    STABLE,
    INTEGRATING,
    UNSTABLE
};

struct chain {
    enum chain_kind kind;
    size_t end;                         /* the state with the setpoint */
    size_t blocks, forced[MOST_BLOCKS]; /* the states on which forces act; `end` is the last */
};

struct chains {
    size_t states, inputs;
    /* The effect on a state of another; the inputs' columns follow the states'. */
    double rate[MOST_STATES][MOST_COLUMNS];
    struct chain chain[MOST_CHAINS]; /* by input */
};

void chains_draw(struct chains *chains, struct lyap_random *random, size_t states, size_t inputs);
/* The inputs that hold these setpoints. False if there are none. */
bool chains_hold(const struct chains *chains, const double *setpoints, double *inputs);

#endif
