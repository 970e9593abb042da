/* Initial conditions: the `start` of a scenario's episodes, as lists, grids or random draws. */
#ifndef LYAP_SIM_DRAW_H
#define LYAP_SIM_DRAW_H

#include "base/random.h"
#include "plant/plant.h"

/* How one variable's starting value follows from the episode's number. */
struct lyap_draw {
    size_t first, count; /* the variables */
    enum {
        LYAP_DRAW_EACH,
        LYAP_DRAW_SPREAD,
        LYAP_DRAW_UNIFORM
    } kind;
    enum {
        LYAP_SIGN_KEEP,
        LYAP_SIGN_ALTERNATE,
        LYAP_SIGN_RANDOM
    } sign;
    size_t cycle; /* episodes before EACH or SPREAD repeats */
    const double *values;
    double low, high;
};

int lyap_draw_read(struct lyap_draw *draw, const struct lyap_yaml *node,
                   const struct lyap_plant *plant, struct lyap_pool **pool,
                   struct lyap_error *error);
/* Writes its variables' values into a point. */
void lyap_draw_apply(const struct lyap_draw *draw, uint64_t episode, struct lyap_random *random,
                     double *point);

#endif
