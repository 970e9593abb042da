/* A shadow policy: another model's, evaluated at each tick's estimate and never applied. */
#ifndef LYAP_TELEMETRY_SHADOW_H
#define LYAP_TELEMETRY_SHADOW_H

#include "controller/query.h"
#include "telemetry/tick.h"

struct lyap_shadow {
    struct lyap_model *model;
    struct lyap_controller *controller;
    struct lyap_query *query;
    double *point;
    double command[LYAP_MAX_INPUTS];
};

/* Borrows the settings and plant of the controller in charge. Close it after a failure too. */
int lyap_shadow_open(struct lyap_shadow *shadow, const struct lyap_controller *in_charge,
                     const char *model_path, struct lyap_error *error);
void lyap_shadow_close(struct lyap_shadow *shadow);

/* Its command, NaN while there is no estimate; NULL if it is not open. */
const double *lyap_shadow_ask(struct lyap_shadow *shadow, const struct lyap_tick *tick);

#endif
