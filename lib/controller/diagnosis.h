/* Finds what is to blame for an alarm, and raises it with that symptom. */
#ifndef LYAP_CONTROLLER_DIAGNOSIS_H
#define LYAP_CONTROLLER_DIAGNOSIS_H

#include "controller/tick.h"

/* These raise nothing where all is well. */
void lyap_check_sensors(struct lyap_tick_parts *tick);
void lyap_check_ranges(struct lyap_tick_parts *tick);

/* These are called once their alarm is certain. */
void lyap_diagnose_undefined(struct lyap_tick_parts *tick);
void lyap_diagnose_setpoint(struct lyap_tick_parts *tick);
/* `promised` is what V should have stayed under. */
void lyap_diagnose_envelope(struct lyap_tick_parts *tick, enum lyap_cause cause);
void lyap_diagnose_saturation(struct lyap_tick_parts *tick, const struct lyap_box *box,
                              const double *u);

#endif
