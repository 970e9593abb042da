/* Collecting the evidence for a tick's alarms. */
#ifndef LYAP_SUPERVISOR_SYMPTOM_H
#define LYAP_SUPERVISOR_SYMPTOM_H

#include <lyap/step.h>

#define LYAP_SYMPTOM_ROOM 400

/* Real-time safe. Returns the set of reasons that the cause raises. */
uint32_t lyap_note(struct lyap_symptoms *symptoms, enum lyap_cause cause, size_t index,
                   double value, double low, double high);
/* The first that raises the reason, or NULL. */
const struct lyap_symptom *lyap_symptom_of(const struct lyap_symptoms *symptoms,
                                           enum lyap_reason reason);

#endif
