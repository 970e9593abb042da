#include "guard/envelope.h"

#include "base/number.h"

/* The size of the error, the square root of V, may pass its bound by this factor. */
#define LEEWAY 1.1
#define GROWN 2.0

static double decayed(double bound, struct lyap_envelope_sample sample)
{
    return sample.level + sample.shrink * (bound - sample.level);
}

enum lyap_growth lyap_envelope_check(struct lyap_envelope *envelope,
                                     struct lyap_envelope_sample sample)
{
    double size = sqrt(sample.V), greatest = lyap_square(size + sample.error);
    if (!envelope->started) {
        envelope->started = true;
        envelope->bound = sample.V;
        envelope->tight = greatest;
        envelope->onset = envelope->peak = 0;
        return LYAP_WITHIN;
    }
    envelope->bound = decayed(envelope->bound, sample);
    envelope->tight = lyap_min(decayed(envelope->tight, sample), greatest);
    if (!sample.alarmed && envelope->onset > 0) {
        envelope->bound = lyap_max(envelope->bound, sample.V);
        envelope->onset = envelope->peak = 0;
    }
    if (size - sample.error <= LEEWAY * sqrt(lyap_max(envelope->tight, sample.level)))
        return LYAP_WITHIN;

    /* Start again from here, so that one knock raises one short alarm. */
    envelope->tight = greatest;
    if (envelope->onset == 0)
        envelope->onset = sample.V;
    bool growing = sample.V > envelope->peak && sample.V > GROWN * envelope->onset;
    envelope->peak = lyap_max(envelope->peak, sample.V);
    return growing ? LYAP_GROWING : LYAP_BREACHED;
}

bool lyap_envelope_renew(struct lyap_envelope *envelope, double V)
{
    double jump = V - envelope->expected;
    bool covered = jump <= envelope->credit;
    envelope->credit = lyap_max(envelope->credit - jump, 0) / 2;
    /* Conditions 1 and 2 say nothing of this jump, so it is no evidence against the model. */
    envelope->tight += lyap_max(jump, 0);
    if (!covered)
        envelope->bound += jump;
    return covered;
}
