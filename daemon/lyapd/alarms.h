/* Makes events of alarms, latches and readings that were set aside, each with its cause. */
#ifndef LYAPD_ALARMS_H
#define LYAPD_ALARMS_H

#include "lyapd/flight_recorder.h"

struct alarms;

/* Release with free(). */
struct alarms *alarms_new(const struct latest *latest, struct telemetry *telemetry,
                          struct flight_recorder *flight);

void alarms_take_tick(struct alarms *alarms, const struct lyap_tick *tick);
void alarms_take_symptom(struct alarms *alarms, const struct lyap_symptom *symptom);
void alarms_take_probes(struct alarms *alarms, const struct lyap_slow_period *period);
/* For a status: those in force, and their causes. */
void alarms_write(const struct alarms *alarms, struct lyap_writer *writer);

#endif
