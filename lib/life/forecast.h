/* Remaining life: the context, run forward at its mean rates until something gives out. */
#ifndef LYAP_LIFE_FORECAST_H
#define LYAP_LIFE_FORECAST_H

#include "controller/controller.h"
#include "life/rate_model.h"

enum lyap_life_end {
    LYAP_END_NONE,
    LYAP_END_RANGE,    /* a context leaves its range, where any proof ends too */
    LYAP_END_SETPOINT, /* no equilibrium within the limits holds a setpoint in use */
    LYAP_ENDS
};

struct lyap_life_forecast {
    /* Seconds of running: infinite where no end is in sight, and NaN before there is a forecast. */
    double expected, least, most;
    enum lyap_life_end end;                  /* the expected one, or else the earliest */
    size_t context;                          /* that leaves its range */
    double pace[LYAP_MAX_DECLARED_CONTEXTS]; /* of wear: true over declared. NaN for all else */
};

/* Where a forecast starts. */
struct lyap_present {
    double context[LYAP_MAX_CONTEXTS], setpoint[LYAP_MAX_INPUTS];
    struct lyap_constants constants;
};

/* Sets all but the paces, and the expected path. It allocates, and takes milliseconds. */
void lyap_forecast_run(struct lyap_life_forecast *forecast, const struct lyap_plant *plant,
                       const struct lyap_rate_model *model, const struct lyap_present *present,
                       struct lyap_context_path *path);

/* The name of the reason that the end will raise; NULL for none. */
const char *lyap_life_end_name(enum lyap_life_end end);

#endif
