/*
 * The course of the context over a machine's running time, in constant memory, and the pace of its
 * wear: how far it has really moved, over how far the plant file says that it should have.
 */
#ifndef LYAP_LIFE_WEAR_HISTORY_H
#define LYAP_LIFE_WEAR_HISTORY_H

#include "life/line_fit.h"
#include "plant/plant.h"

#define LYAP_WEAR_BLOCKS 32
#define LYAP_MEMORY_BLOCKS 4 /* see lyap_wear_memory() */
#define LYAP_RATE_PROBES 2

/* What a block keeps of each declared context. */
enum lyap_wear_mean {
    LYAP_WEAR_LEVEL,    /* its estimate */
    LYAP_WEAR_EXPOSURE, /* the integral of its declared rate, since the history began */
    LYAP_WEAR_DECLARED, /* that rate */
    LYAP_WEAR_OBSERVED, /* the rate of its estimate */
    LYAP_WEAR_MEANS
};

struct lyap_wear_block {
    double seconds;
    double mean[LYAP_WEAR_MEANS][LYAP_MAX_DECLARED_CONTEXTS];
};

/* Flat. It belongs to the machine, and outlasts a run. */
struct lyap_wear_history {
    double age;           /* seconds of running that it has seen */
    double block_seconds; /* doubles as need be */
    size_t count;         /* of whole blocks, oldest first. The next is being filled */
    struct lyap_wear_block block[LYAP_WEAR_BLOCKS + 1];
    double exposure[LYAP_MAX_DECLARED_CONTEXTS];
    double level[LYAP_MAX_DECLARED_CONTEXTS];               /* the estimate, smoothed */
    struct lyap_gaussian prior[LYAP_MAX_DECLARED_CONTEXTS]; /* of the pace */
    /* The declared rates at fixed points, which tell whether a file still says the same. */
    double probe[LYAP_RATE_PROBES][LYAP_MAX_DECLARED_CONTEXTS];
};

/* How a plant's declared context moves. */
struct lyap_ageing {
    size_t contexts;
    double glance; /* seconds: the shortest stretch that says anything of the work */
    bool moves[LYAP_MAX_CONTEXTS];    /* it has a rate */
    int direction[LYAP_MAX_CONTEXTS]; /* wear goes only this way; 0 for all else */
    double span[LYAP_MAX_CONTEXTS];
    double probe[LYAP_RATE_PROBES][LYAP_MAX_DECLARED_CONTEXTS];
};

struct lyap_ageing lyap_ageing_of(const struct lyap_plant *plant, double glance);

void lyap_wear_history_begin(struct lyap_wear_history *history, const struct lyap_ageing *ageing);
/* Whether it was learnt against these declared rates. */
bool lyap_wear_history_fits(const struct lyap_wear_history *history,
                            const struct lyap_ageing *ageing);
/*
 * A short stretch of running, with all but its exposure. The level is smoothed over so many
 * seconds, and does not lag where `pace` is right; NaN is not known.
 */
void lyap_wear_history_add(struct lyap_wear_history *history, const struct lyap_ageing *ageing,
                           struct lyap_wear_block *stretch, const double *pace, double smoothing);
/* The line of a wear's level against its exposure. The slope is its pace. */
struct lyap_line_fit lyap_wear_pace(const struct lyap_wear_history *history,
                                    const struct lyap_ageing *ageing, size_t context);
/* The seconds over which past work fades from what counts as the machine's present duty. */
double lyap_wear_memory(const struct lyap_wear_history *history);

#endif
