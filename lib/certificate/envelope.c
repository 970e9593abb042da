#include "certificate/envelope.h"

#include "base/number.h"

/* V runs away once it has doubled outside the envelope, and is far from the reference. */
#define GROWN 2.0

double lyap_envelope_decayed(double inner, double shrink)
{
    return LYAP_INNER_FLOOR + shrink * (inner - LYAP_INNER_FLOOR);
}

double lyap_envelope_width(double inner)
{
    return sqrt(inner) + (1 - LYAP_INNER_SHARE);
}

void lyap_envelope_advance(struct lyap_envelope *envelope, double shrink, double V, double step)
{
    if (!envelope->anchored) {
        *envelope =
            (struct lyap_envelope){.anchored = true, .inner = lyap_max(V, LYAP_INNER_FLOOR)};
        return;
    }
    envelope->inner = lyap_envelope_decayed(envelope->inner, shrink);
    if (step == 0)
        return;
    /* The triangle inequality. A machine that was outside stays outside, by as much. */
    double raised = lyap_square(sqrt(envelope->inner) + sqrt(step));
    envelope->inner = lyap_max(envelope->inner, lyap_min(raised, V));
    if (envelope->onset > 0)
        envelope->onset = lyap_square(sqrt(envelope->onset) + sqrt(step));
}

double lyap_envelope_shift(struct lyap_envelope *envelope, double before, double after)
{
    double shift = sqrt(after) - sqrt(before);
    if (!(shift < 0))
        return shift * shift;
    /* Room that the machine was not using is left to its policy. */
    if (envelope->anchored && envelope->inner > LYAP_INNER_FLOOR) {
        double root = sqrt(envelope->inner) + shift * lyap_min(before / envelope->inner, 1);
        envelope->inner = lyap_square(lyap_max(root, LYAP_INNER_SHARE));
    }
    return 0;
}

bool lyap_envelope_watch(struct lyap_envelope *envelope, double V, bool outside)
{
    if (!outside) {
        envelope->onset = envelope->peak = 0;
        return false;
    }
    if (envelope->onset == 0)
        envelope->onset = V;
    bool rising = V > envelope->peak;
    envelope->peak = lyap_max(envelope->peak, V);
    return rising && V > GROWN * envelope->onset && V > LYAP_FAR_LEVELS;
}
