/* What each symptom means: the reason that it raises, and its words. */
#ifndef LYAP_SUPERVISOR_SYMPTOM_H
#define LYAP_SUPERVISOR_SYMPTOM_H

#include "base/symptoms.h"
#include "plant/plant.h"

#define LYAP_SYMPTOM_ROOM 400

/* The set of reasons that they raise. Real-time safe. */
uint32_t lyap_symptom_reasons(const struct lyap_symptoms *symptoms);
/* The first that raises the reason, or NULL. */
const struct lyap_symptom *lyap_symptom_of(const struct lyap_symptoms *symptoms,
                                           enum lyap_reason reason);
/* As lyap_symptom_text(). */
char *lyap_symptom_describe(const struct lyap_plant *plant, const struct lyap_symptom *symptom,
                            char *text, size_t room);

#endif
