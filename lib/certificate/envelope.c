#include "certificate/envelope.h"

#include "base/number.h"

/* The size of the error, the square root of V, may pass its bound by this factor. */
#define LEEWAY 1.1
/* To stop the loop, V must have grown by this factor, and the error be ten times its bound. */
#define GROWN 2.0
#define FAR 100.0

static double decayed(double bound, struct lyap_envelope_sample sample)
{
    return sample.level + sample.shrink * (bound - sample.level);
}

static enum lyap_growth breach(struct lyap_envelope *envelope, struct lyap_envelope_sample sample)
{
    if (envelope->onset == 0)
        envelope->onset = sample.V;
    bool growing = sample.V > envelope->peak && sample.V > GROWN * envelope->onset &&
                   sample.V > FAR * sample.level;
    envelope->peak = lyap_max(envelope->peak, sample.V);
    envelope->breach = sample.V;
    return growing ? LYAP_GROWING : LYAP_BREACHED;
}

enum lyap_growth lyap_envelope_check(struct lyap_envelope *envelope,
                                     struct lyap_envelope_sample sample)
{
    double size = sqrt(sample.V), greatest = lyap_square(size + sample.error);
    if (!envelope->started) {
        *envelope = (struct lyap_envelope){.started = true, .bound = sample.V, .tight = greatest};
        return LYAP_WITHIN;
    }
    envelope->bound = decayed(envelope->bound, sample);
    if (envelope->unmet)
        envelope->bound = lyap_max(envelope->bound, sample.V);
    else
        envelope->tight = decayed(envelope->tight, sample);
    envelope->tight = lyap_min(envelope->tight, greatest);
    if (size - sample.error > LEEWAY * sqrt(lyap_max(envelope->tight, sample.level))) {
        /* Start again from here, so that one knock raises one short alarm. */
        envelope->tight = greatest;
        return breach(envelope, sample);
    }
    /* However slowly V runs away, the breach lasts until it turns back. */
    if (envelope->breach > 0 && sample.V * LEEWAY >= envelope->breach)
        return LYAP_BREACHED;
    envelope->breach = 0;
    if (sample.alarmed || envelope->onset == 0)
        return LYAP_WITHIN;
    envelope->bound = lyap_max(envelope->bound, sample.V);
    if (sample.V < envelope->onset)
        envelope->onset = envelope->peak = 0;
    return LYAP_WITHIN;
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
