/* Holds the measured V against what the certificate promised of it. */
#ifndef LYAP_CERTIFICATE_ENVELOPE_H
#define LYAP_CERTIFICATE_ENVELOPE_H

#include <stdbool.h>

/* All zeros starts afresh at the next V. */
struct lyap_envelope {
    bool started;
    bool unmet;         /* the last command broke the conditions, so V owes no decay */
    double bound;       /* exp(-alpha t) V0 + level (1 - exp(-alpha t)) */
    double tight;       /* the least such bound from any earlier V, with that V's error */
    double onset, peak; /* V at the first breach, and at the greatest, until it is back; else 0 */
    double breach;      /* V at the last one, until it falls below that; else 0 */
    double expected;    /* V at the state predicted for this tick, by the last tick's snapshot */
    double credit;      /* how much less V has risen than the tolerance allowed */
};

struct lyap_envelope_sample {
    double V;
    double error;  /* what the estimate's error may add to the square root of V */
    double level;  /* tolerance / alpha */
    double shrink; /* exp(-alpha t) since the last sample */
    bool alarmed;  /* the last breach is still in force */
};

enum lyap_growth {
    LYAP_WITHIN,
    LYAP_BREACHED,
    LYAP_GROWING /* higher than ever in this breach, and well above where that began */
};

enum lyap_growth lyap_envelope_check(struct lyap_envelope *envelope,
                                     struct lyap_envelope_sample sample);
/* A new snapshot has changed the last tick's `expected` to `V`. False if the credit falls short. */
bool lyap_envelope_renew(struct lyap_envelope *envelope, double V);

#endif
