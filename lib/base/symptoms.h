/* Collecting the evidence for a tick's alarms. Real-time safe. */
#ifndef LYAP_BASE_SYMPTOMS_H
#define LYAP_BASE_SYMPTOMS_H

#include <lyap/step.h>

#define LYAP_CAUSE_BIT(cause) (UINT64_C(1) << (cause))

static inline void lyap_note(struct lyap_symptoms *symptoms, enum lyap_cause cause, size_t index,
                             double value, double low, double high)
{
    if (!(symptoms->causes & LYAP_CAUSE_BIT(cause)) && symptoms->count < LYAP_MAX_SYMPTOMS)
        symptoms->symptom[symptoms->count++] =
            (struct lyap_symptom){cause, (unsigned)index, value, low, high};
    symptoms->causes |= LYAP_CAUSE_BIT(cause);
}

#endif
