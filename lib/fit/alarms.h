/* Whether the daemon would have raised an alarm over a log: the log, played through lyap_step(). */
#ifndef LYAP_FIT_ALARMS_H
#define LYAP_FIT_ALARMS_H

#include "controller/setup.h"
#include "fit/dataset.h"

struct lyap_log_alarms {
    double hz; /* the controller's, or the log's if that is slower */
    size_t ticks, alarmed, dropped;
    double mismatch;  /* the greatest */
    bool contradicts; /* some alarm was `model` */
    double first_time;
    enum lyap_reason first_reason;
    struct lyap_error first_cause;
};

/* A controller file, and what is to differ from it. */
struct lyap_trial_controller {
    struct lyap_origin origin;
    const struct lyap_config *config;
    const char *plant_path, *plant_text; /* a file that need not exist yet; NULL for its own */
    double delay;                        /* sensors.delay */
};

/*
 * Only alarms about the model, the sensors and the ranges count, since the commands were not this
 * controller's. Fails if the controller cannot be made.
 */
int lyap_log_alarms_find(struct lyap_log_alarms *alarms, const struct lyap_dataset *dataset,
                         const struct lyap_trial_controller *trial, struct lyap_error *error);

#endif
